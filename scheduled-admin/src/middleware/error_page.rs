//! Errors as HTML, for the dashboard.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use maud::html;

use crate::api;
use crate::problem::Problem;
use crate::ui::{components, layout};

/// Outside the API, replaces the JSON body of a [`Problem`] with an error page.
pub(crate) async fn render_error_page(request: Request, next: Next) -> Response {
    let is_api = api::is_api_path(request.uri().path());
    let response = next.run(request).await;
    let Some(problem) = response.extensions().get::<Problem>().filter(|_| !is_api) else { return response };
    let title = problem.status.canonical_reason().unwrap_or("Refused");
    let content = html! {
        h1 { (title) }
        div #notice { (components::error_banner(&problem.message)) }
        p { a href="jobs" { "Back to the jobs" } }
    };
    (problem.status, layout::standalone(title, &content)).into_response()
}
