//! The REST API. Each handler's `#[utoipa::path]` gives both its route and its entry in the OpenAPI document.

mod body;
mod jobs;
mod openapi;
mod overview;
mod requests;
mod responses;

use axum::http::StatusCode;
use axum::routing::any;
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::error::HttpError;
use crate::state::AppState;
use openapi::{BaseDocument, Errors};
pub(crate) use overview::PREVIEW_PATH;

pub(crate) fn is_api_path(path: &str) -> bool {
    path.starts_with("/api/")
}

pub(crate) fn routes() -> Router<AppState> {
    let unknown = |status| async move { HttpError::new(status, "the API has no such call; see /api/openapi.json") };
    Router::from(documented_routes())
        .method_not_allowed_fallback(move || unknown(StatusCode::METHOD_NOT_ALLOWED))
        .route("/api/{*unknown}", any(move || unknown(StatusCode::NOT_FOUND)))
}

/// The handlers in one `routes!` share a path.
fn documented_routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::with_openapi(BaseDocument::openapi())
        .routes(routes!(jobs::list, jobs::create))
        .routes(routes!(jobs::show, jobs::remove))
        .routes(routes!(jobs::runs))
        .routes(routes!(jobs::pause))
        .routes(routes!(jobs::resume))
        .routes(routes!(jobs::run))
        .routes(routes!(jobs::retry))
        .routes(routes!(jobs::cancel))
        .routes(routes!(jobs::reschedule, jobs::reset))
        .routes(routes!(overview::tasks))
        .routes(routes!(overview::pools))
        .routes(routes!(overview::nodes))
        .routes(routes!(overview::forecast))
        .routes(routes!(overview::preview_query, overview::preview_body))
        .routes(routes!(overview::health))
        .routes(routes!(document))
}

/// Read this document
#[utoipa::path(
    get, path = "/api/openapi.json", operation_id = "getOpenApi",
    responses((status = 200, description = "The document.", body = Object), Errors),
)]
async fn document() -> Json<utoipa::openapi::OpenApi> {
    Json(documented_routes().into_openapi())
}
