//! Who may see and change jobs.

mod key;

use std::fmt;

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use scheduled_runtime::jiff::Timestamp;

pub(crate) use key::SessionKey;

const SHORT_TOKEN: &str = "the admin's token is empty or under 16 characters, so it lets nobody in; give `Auth::token` \
    a long random secret, such as one from `openssl rand -hex 32`";

/// Who may use the admin. There is no default.
///
/// ```
/// use scheduled_admin::Auth;
///
/// let operators = Auth::token("a long random secret");
/// let viewers = Auth::handled_by_app().read_only();
/// ```
#[derive(Clone)]
#[must_use]
pub struct Auth {
    mode: Mode,
    is_read_only: bool,
}

#[derive(Clone)]
enum Mode {
    Token(SessionKey),
    /// The token was too short to be safe, so every request is rejected.
    ShortToken,
    HandledByApp,
}

impl Auth {
    /// The API takes this token as `Authorization: Bearer ..`, and the dashboard asks for it at sign-in. White space
    /// around it is ignored. Make it long and random, as `openssl rand -hex 32` does.
    ///
    /// A token of under 16 characters lets nobody in: [`serve`](crate::serve) returns an error, and
    /// [`router`](crate::router) logs one and answers 401.
    pub fn token(secret: impl AsRef<str>) -> Self {
        Self { mode: SessionKey::new(secret.as_ref()).map_or(Mode::ShortToken, Mode::Token), is_read_only: false }
    }

    /// Trusts every request that reaches the router, because your own middleware has checked it. Cross-site requests
    /// that would change something are still refused.
    pub fn handled_by_app() -> Self {
        Self { mode: Mode::HandledByApp, is_read_only: false }
    }

    /// Refuses every change with 403, and hides the dashboard's controls.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    pub(crate) fn key(&self) -> Option<&SessionKey> {
        if let Mode::Token(key) = &self.mode { Some(key) } else { None }
    }

    pub(crate) fn config_error(&self) -> Option<&'static str> {
        matches!(self.mode, Mode::ShortToken).then_some(SHORT_TOKEN)
    }

    /// Why the request is not authenticated, or `None` if it is.
    pub(crate) fn rejection_reason(&self, headers: &HeaderMap, now: Timestamp) -> Option<&'static str> {
        match (&self.mode, bearer(headers)) {
            (Mode::HandledByApp, _) => None,
            (Mode::ShortToken, _) => Some(SHORT_TOKEN),
            (Mode::Token(key), Some(token)) => (!key.is_token(token)).then_some("that is not the admin's token"),
            (Mode::Token(key), None) => {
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

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}
