//! Signing in with the token, and signing out.

use axum::Form;
use axum::extract::State;
use axum::extract::rejection::FormRejection;
use axum::http::HeaderMap;
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::auth::SessionKey;
use crate::command::Operator;
use crate::error::HttpError;
use crate::log;
use crate::state::AppState;
use crate::ui::sign_in_form;

#[derive(Deserialize)]
pub(super) struct Credentials {
    token: String,
    /// The page to go to after signing in.
    #[serde(default)]
    next: String,
}

pub(super) async fn sign_in(
    State(admin): State<AppState>,
    operator: Operator,
    headers: HeaderMap,
    credentials: Result<Form<Credentials>, FormRejection>,
) -> Result<Response, HttpError> {
    let Form(Credentials { token, next }) = credentials?;
    let Some(key) = admin.auth.key().filter(|key| key.is_token(&token)) else {
        log::emit!(WARN, "a sign-in was refused{}", operator.log_suffix());
        return Ok(sign_in_form::response(&next, admin.auth.config_error().or(Some("That is not the token."))));
    };
    log::emit!(INFO, "someone signed in{}", operator.log_suffix());
    let is_https = headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let cookie = key.start_session(admin.scheduler.clock().now(), is_https);
    Ok(([(SET_COOKIE, cookie)], Redirect::to(safe_redirect(&next))).into_response())
}

/// Deletes the cookie only if there is a session: its name is derived from the token, so others must not see it.
pub(super) async fn sign_out(State(admin): State<AppState>, headers: HeaderMap) -> impl IntoResponse {
    let key = admin.auth.key().filter(|key| key.has_session(&headers, admin.scheduler.clock().now()));
    (AppendHeaders(key.map(SessionKey::end_session).map(|cookie| (SET_COOKIE, cookie))), Redirect::to("jobs"))
}

/// `next` comes from the request, so only the dashboard's own pages are allowed. This prevents an open redirect.
fn safe_redirect(next: &str) -> &str {
    let is_page = matches!(next.split('?').next(), Some("jobs" | "job" | "timeline" | "nodes" | "new"));
    if is_page && next.bytes().all(|byte| byte.is_ascii_graphic()) { next } else { "jobs" }
}
