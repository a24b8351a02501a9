//! Who may see and change jobs.

mod key;
mod origin;

use std::fmt;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use scheduled_runtime::jiff::Timestamp;

pub(crate) use key::Key;
pub(crate) use origin::isolate;

use crate::problem::Problem;
use crate::{Admin, pages};

const SHORT_TOKEN: &str = "the admin's token is empty or under 16 characters, so it lets nobody in; give `Auth::token` \
    a long random secret, such as one from `openssl rand -hex 32`";

/// Who may use the admin. There is no default.
///
/// ```
/// use scheduled_admin::Auth;
///
/// let operators = Auth::token("a long random secret");
/// let onlookers = Auth::handled_by_app().read_only();
/// ```
#[derive(Clone)]
#[must_use]
pub struct Auth {
    gate: Gate,
    is_read_only: bool,
}

#[derive(Clone)]
enum Gate {
    Token(Key),
    ShortToken,
    App,
}

impl Auth {
    /// The API takes this token as `Authorization: Bearer ..`, and the dashboard asks for it at sign-in. White space
    /// around it is ignored. Make it long and random, as `openssl rand -hex 32` does.
    ///
    /// A token of under 16 characters lets nobody in: [`serve`](crate::serve) returns an error, and
    /// [`router`](crate::router) logs one and answers 401.
    pub fn token(secret: impl AsRef<str>) -> Self {
        Self { gate: Key::new(secret.as_ref()).map_or(Gate::ShortToken, Gate::Token), is_read_only: false }
    }

    /// Trusts every request that reaches the router, because your own middleware has checked it. Changes that another
    /// site asks for are still refused.
    pub fn handled_by_app() -> Self {
        Self { gate: Gate::App, is_read_only: false }
    }

    /// Refuses every change with 403, and hides the dashboard's controls.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        if let Gate::Token(key) = &self.gate { Some(key) } else { None }
    }

    pub(crate) fn fault(&self) -> Option<&'static str> {
        matches!(self.gate, Gate::ShortToken).then_some(SHORT_TOKEN)
    }

    /// Why the request's sender is not let in.
    fn refusal(&self, headers: &HeaderMap, now: Timestamp) -> Option<&'static str> {
        match (&self.gate, bearer(headers)) {
            (Gate::App, _) => None,
            (Gate::ShortToken, _) => Some(SHORT_TOKEN),
            (Gate::Token(key), Some(token)) => (!key.is_token(token)).then_some("that is not the admin's token"),
            (Gate::Token(key), None) => {
                (!key.has_session(headers, now)).then_some("send the admin's token as `Authorization: Bearer ..`")
            }
        }
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auth").field("is_read_only", &self.is_read_only).finish_non_exhaustive()
    }
}

/// Lets a request through only with the token or a session, and a change only if changes are allowed.
pub(crate) async fn admit(State(admin): State<Admin>, request: Request, next: Next) -> Response {
    let (headers, path) = (request.headers(), request.uri().path());
    if let Some(why) = admin.auth.refusal(headers, admin.scheduler.clock().now()) {
        let refusal = if path.starts_with("/api/") {
            Problem::new(StatusCode::UNAUTHORIZED, why).into_response()
        } else {
            let page = request.uri().path_and_query().map_or("", |page| page.as_str());
            pages::ask_for_token(page.trim_start_matches('/'), admin.auth.fault())
        };
        return ([(WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    if admin.auth.is_read_only && !request.method().is_safe() && path != crate::api::PREVIEW {
        return Problem::new(StatusCode::FORBIDDEN, "the admin is read-only").into_response();
    }
    next.run(request).await
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

/// Each value of the cookie. There are several when one admin is nested under another's prefix.
pub(crate) fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = headers.get_all(COOKIE).iter().flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(move |pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
}
