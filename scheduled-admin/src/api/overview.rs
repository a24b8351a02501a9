//! The calls that are not about one job. A handler's doc comment is its summary in the OpenAPI document.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use scheduled_runtime::{Schedule, Scheduler};

use super::body::JsonObject;
use super::openapi::Errors;
use super::requests::PreviewRequest;
use super::responses::{Forecast, Health, HealthStatus, NodeList, PoolList, Preview, TaskList};
use crate::error::HttpError;
use crate::params::parse_number;
use crate::schedule::{self, MAX_PREVIEW_COUNT, UPCOMING_SHOWN};
use crate::state::AppState;

/// The only path where a `POST` changes nothing, and so is allowed in read-only mode.
pub(crate) const PREVIEW_PATH: &str = "/api/preview";

/// List the tasks that a new job can name
#[utoipa::path(
    get, path = "/api/tasks", operation_id = "listTasks",
    responses((status = 200, description = "The tasks.", body = TaskList), Errors),
)]
pub(super) async fn tasks(State(admin): State<AppState>) -> Json<TaskList> {
    Json(TaskList { tasks: admin.scheduler.tasks().map(Into::into).collect() })
}

/// List this node's pools
#[utoipa::path(
    get, path = "/api/pools", operation_id = "listPools",
    responses((status = 200, description = "The pools.", body = PoolList), Errors),
)]
pub(super) async fn pools(State(admin): State<AppState>) -> Json<PoolList> {
    Json(PoolList { pools: admin.scheduler.pools().map(Into::into).collect() })
}

/// List the nodes that share the store
#[utoipa::path(
    get, path = "/api/nodes", operation_id = "listNodes",
    responses((status = 200, description = "The nodes. With no store there are none.", body = NodeList), Errors),
)]
pub(super) async fn nodes(State(admin): State<AppState>) -> Result<Json<NodeList>, HttpError> {
    Ok(Json(NodeList { nodes: admin.scheduler.nodes().await?.iter().map(Into::into).collect() }))
}

/// List the minutes of the coming 24 hours in which jobs are due
#[utoipa::path(
    get, path = "/api/forecast", operation_id = "getForecast",
    responses((status = 200, description = "The minutes, in order.", body = Forecast), Errors),
)]
pub(super) async fn forecast(State(admin): State<AppState>) -> Result<Json<Forecast>, HttpError> {
    let forecast = admin.query_blocking(Scheduler::forecast).await?;
    let busy = forecast.minutes().iter().filter(|minute| minute.count() > 0);
    Ok(Json(Forecast { minutes: busy.map(Into::into).collect() }))
}

/// Preview the schedule in the query string
#[utoipa::path(
    get, path = PREVIEW_PATH, operation_id = "previewQuery", params(PreviewRequest),
    responses((status = 200, description = "The preview.", body = Preview), Errors),
)]
pub(super) async fn preview_query(
    State(admin): State<AppState>,
    query: Result<Query<Vec<(String, String)>>, QueryRejection>,
) -> Result<Json<Preview>, HttpError> {
    preview(&admin, &query?.0).await
}

/// Preview the schedule in the body
#[utoipa::path(
    post, path = PREVIEW_PATH, operation_id = "previewBody", request_body = PreviewRequest,
    responses((status = 200, description = "The preview.", body = Preview), Errors),
)]
pub(super) async fn preview_body(State(admin): State<AppState>, body: JsonObject) -> Result<Json<Preview>, HttpError> {
    preview(&admin, &body.settings()?).await
}

async fn preview(admin: &AppState, settings: &[(String, String)]) -> Result<Json<Preview>, HttpError> {
    let settings = || settings.iter().map(|(key, text)| (key.as_str(), text.as_str()));
    let get = |wanted| settings().find_map(|(key, text)| (key == wanted).then_some(text));
    let count = parse_number("count", get("count").unwrap_or_default(), UPCOMING_SHOWN, MAX_PREVIEW_COUNT)?;
    let triggers = Schedule::from_settings(settings().filter(|(key, _)| !matches!(*key, "job" | "count")))?;
    let job = admin.job_if_named(get("job")).await?;
    Ok(Json(Preview::new(&schedule::preview(triggers, job.as_ref(), &admin.scheduler)?, count)))
}

/// Check that the scheduler and its store work
#[utoipa::path(
    get, path = "/api/health", operation_id = "getHealth",
    responses((status = 200, description = "The scheduler is running or in standby.", body = Health), Errors),
)]
pub(super) async fn health(State(admin): State<AppState>) -> Result<Json<Health>, HttpError> {
    if admin.scheduler.is_shut_down() {
        return Err(HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "the scheduler has been shut down"));
    }
    if admin.scheduler.has_lost_lease() {
        return Err(HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "this node cannot renew its lease in the store"));
    }
    // Fails if there is a store and it does not answer.
    admin.scheduler.nodes().await?;
    Ok(Json(Health {
        status: if admin.scheduler.is_in_standby() { HealthStatus::Standby } else { HealthStatus::Ok },
        node: admin.scheduler.node_name().map(str::to_owned),
        time: admin.scheduler.clock().now().into(),
        read_only: admin.auth.is_read_only(),
    }))
}
