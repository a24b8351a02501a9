//! Errors as HTML, for the dashboard.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use maud::html;

use crate::api;
use crate::error::HttpError;
use crate::ui::{components, layout};

/// Outside the API, replaces the JSON body of a [`HttpError`] with an error page.
pub(crate) async fn render_error_page(request: Request, next: Next) -> Response {
    let is_api = api::is_api_path(request.uri().path());
    let response = next.run(request).await;
    let Some(error) = response.extensions().get::<HttpError>().filter(|_| !is_api) else { return response };
    let title = error.status.canonical_reason().unwrap_or("Refused");
    let content = html! {
        h1 { (title) }
        div #notice { (components::error_banner(&error.message)) }
        p { a href="jobs" { "Back to the jobs" } }
    };
    (error.status, layout::standalone(title, &content)).into_response()
}
