//! Authentication, and the read-only mode.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::api;
use crate::error::HttpError;
use crate::state::AppState;
use crate::ui::sign_in_form;

/// Answers 401 to a request with neither the token nor a session, and 403 to a change in read-only mode.
pub(crate) async fn require_auth(State(admin): State<AppState>, request: Request, next: Next) -> Response {
    let (headers, path) = (request.headers(), request.uri().path());
    if let Some(why) = admin.auth.rejection_reason(headers, admin.scheduler.clock().now()) {
        let response = if api::is_api_path(path) {
            HttpError::new(StatusCode::UNAUTHORIZED, why).into_response()
        } else {
            let page = request.uri().path_and_query().map_or("", |page| page.as_str());
            sign_in_form::response(page.trim_start_matches('/'), admin.auth.config_error())
        };
        return ([(WWW_AUTHENTICATE, "Bearer")], response).into_response();
    }
    if admin.auth.is_read_only() && !request.method().is_safe() && path != api::PREVIEW_PATH {
        return HttpError::new(StatusCode::FORBIDDEN, "the admin is read-only").into_response();
    }
    next.run(request).await
}
