//! Protection against cross-site request forgery (CSRF).

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{HOST, ORIGIN};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::error::HttpError;

/// Answers 403 to a change that a browser sends on behalf of another site, even with a valid session cookie.
pub(crate) async fn reject_cross_site(request: Request, next: Next) -> Response {
    if request.method().is_safe() || is_same_origin(&request) {
        next.run(request).await
    } else {
        HttpError::new(StatusCode::FORBIDDEN, "a request from another site cannot change anything").into_response()
    }
}

/// Browsers send `Sec-Fetch-Site` only to HTTPS and loopback addresses, but `Origin` with every change. A request with
/// neither header does not come from a browser, so no other site can have forged it.
fn is_same_origin(request: &Request) -> bool {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header(ORIGIN.as_str())) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            let host = header(HOST.as_str()).or(request.uri().authority().map(axum::http::uri::Authority::as_str));
            origin.split_once("://").zip(host).is_some_and(|((_, origin), host)| origin.eq_ignore_ascii_case(host))
        }
        (None, None) => true,
    }
}
