//! The REST API.

mod body;
mod jobs;
mod openapi;
mod overview;
mod shapes;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{any, get, post, put};

use crate::change::Change;
use crate::problem::Problem;
use crate::state::AppState;

/// The one `POST` that changes nothing.
pub(crate) const PREVIEW_PATH: &str = "/api/preview";

type Answer = Result<axum::Json<serde_json::Value>, Problem>;

pub(crate) fn is_api_path(path: &str) -> bool {
    path.starts_with("/api/")
}

pub(crate) fn routes() -> Router<AppState> {
    let unknown = |status| async move { Problem::new(status, "the API has no such call; see /api/openapi.json") };
    Router::new()
        .route("/api/jobs", get(jobs::list).post(jobs::create))
        .route("/api/jobs/{name}", get(jobs::show).delete(jobs::remove))
        .route("/api/jobs/{name}/runs", get(jobs::runs))
        .route("/api/jobs/{name}/pause", post(|who, name| jobs::control(who, name, Change::Pause)))
        .route("/api/jobs/{name}/resume", post(|who, name| jobs::control(who, name, Change::Resume)))
        .route("/api/jobs/{name}/run", post(|who, name| jobs::control(who, name, Change::Run)))
        .route("/api/jobs/{name}/cancel", post(|who, name| jobs::control(who, name, Change::Cancel)))
        .route(
            "/api/jobs/{name}/schedule",
            put(jobs::reschedule).delete(|who, name| jobs::control(who, name, Change::Reset)),
        )
        .route("/api/tasks", get(overview::tasks))
        .route("/api/pools", get(overview::pools))
        .route("/api/nodes", get(overview::nodes))
        .route("/api/forecast", get(overview::forecast))
        .route(PREVIEW_PATH, get(overview::preview_query).post(overview::preview_body))
        .route("/api/health", get(overview::health))
        .route("/api/openapi.json", get(async || axum::Json(openapi::document())))
        .method_not_allowed_fallback(move || unknown(StatusCode::METHOD_NOT_ALLOWED))
        .route("/api/{*unknown}", any(move || unknown(StatusCode::NOT_FOUND)))
}
