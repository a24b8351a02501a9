//! The calls that are not about one job.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use scheduled_runtime::{Schedule, Scheduler};
use serde_json::{Value, json};

use super::body::Body;
use super::{Answer, shapes};
use crate::params::parse_number;
use crate::problem::Problem;
use crate::schedule::{self, UPCOMING_SHOWN};
use crate::state::AppState;

pub(super) const MAX_PREVIEWED: usize = 100;

pub(super) async fn tasks(State(admin): State<AppState>) -> Json<Value> {
    Json(json!({ "tasks": admin.scheduler.tasks().map(shapes::task).collect::<Vec<_>>() }))
}

pub(super) async fn pools(State(admin): State<AppState>) -> Json<Value> {
    Json(json!({ "pools": admin.scheduler.pools().map(|pool| shapes::pool(&pool)).collect::<Vec<_>>() }))
}

pub(super) async fn nodes(State(admin): State<AppState>) -> Answer {
    Ok(Json(json!({ "nodes": admin.scheduler.nodes().await?.iter().map(shapes::node).collect::<Vec<_>>() })))
}

pub(super) async fn forecast(State(admin): State<AppState>) -> Answer {
    let forecast = admin.scan(Scheduler::forecast).await?;
    let busy = forecast.minutes().iter().filter(|minute| minute.count() > 0);
    Ok(Json(json!({ "minutes": busy.map(shapes::minute).collect::<Vec<_>>() })))
}

pub(super) async fn preview_query(
    State(admin): State<AppState>,
    query: Result<Query<Vec<(String, String)>>, QueryRejection>,
) -> Answer {
    preview(&admin, &query?.0).await
}

pub(super) async fn preview_body(State(admin): State<AppState>, body: Body) -> Answer {
    preview(&admin, &body.settings()?).await
}

async fn preview(admin: &AppState, settings: &[(String, String)]) -> Answer {
    let settings = || settings.iter().map(|(key, text)| (key.as_str(), text.as_str()));
    let get = |wanted| settings().find_map(|(key, text)| (key == wanted).then_some(text));
    let count = parse_number("count", get("count").unwrap_or_default(), UPCOMING_SHOWN, MAX_PREVIEWED)?;
    let triggers = Schedule::from_settings(settings().filter(|(key, _)| !matches!(*key, "job" | "count")))?;
    let job = admin.job_if_named(get("job")).await?;
    Ok(Json(shapes::preview(&schedule::preview(triggers, job.as_ref(), &admin.scheduler)?, count)))
}

pub(super) async fn health(State(admin): State<AppState>) -> Answer {
    if admin.scheduler.is_shut_down() {
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the scheduler has been shut down"));
    }
    if admin.scheduler.has_lost_lease() {
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "this node cannot renew its lease in the store"));
    }
    // Fails if there is a store and it does not answer.
    admin.scheduler.nodes().await?;
    Ok(Json(json!({
        "node": admin.scheduler.node_name(),
        "status": if admin.scheduler.is_in_standby() { "standby" } else { "ok" },
        "time": admin.scheduler.clock().now().to_string(),
        "read_only": admin.auth.is_read_only(),
    })))
}
