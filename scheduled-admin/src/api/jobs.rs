//! The calls under `/api/jobs`.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use scheduled_runtime::Schedule;
use serde_json::{Value, json};

use super::body::Body;
use super::{Answer, shapes};
use crate::change::{Change, NewJob, Operator};
use crate::params::ListParams;
use crate::problem::Problem;
use crate::state::AppState;

type Paging = Result<Query<ListParams>, QueryRejection>;

/// The path's last parameter. The prefix that the app has chosen may have others.
pub(super) struct Name(String);

impl FromRequestParts<AppState> for Name {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, admin: &AppState) -> Result<Self, Problem> {
        let Path(mut parameters) = Path::<Vec<(String, String)>>::from_request_parts(parts, admin).await?;
        Ok(Self(parameters.pop().unwrap_or_default().1))
    }
}

pub(super) async fn list(State(admin): State<AppState>, listing: Paging) -> Answer {
    let Query(listing) = listing?;
    let query = listing.query()?;
    let page = admin.scan(|scheduler| scheduler.jobs(query)).await?;
    let jobs: Vec<Value> = page.jobs().iter().map(shapes::job).collect();
    Ok(Json(json!({ "jobs": jobs, "total": page.total(), "offset": listing.offset()?, "limit": listing.limit()? })))
}

pub(super) async fn show(State(admin): State<AppState>, name: Name) -> Answer {
    Ok(Json(shapes::job_with_payload(&admin.scheduler.status(name.0).await?)))
}

pub(super) async fn runs(State(admin): State<AppState>, name: Name, listing: Paging) -> Answer {
    let Query(listing) = listing?;
    if listing.is_filtered() {
        return Err(Problem::invalid("runs cannot be filtered; they take only `offset` and `limit`"));
    }
    let (offset, limit, job) = (listing.offset()?, listing.limit()?, admin.scheduler.status(name.0).await?);
    let runs: Vec<Value> = job.recent_runs().iter().skip(offset).take(limit).map(shapes::run).collect();
    Ok(Json(json!({ "runs": runs, "total": job.recent_runs().len(), "offset": offset, "limit": limit })))
}

pub(super) async fn control(operator: Operator, name: Name, change: Change) -> Answer {
    changed(&operator, &name.0, change).await
}

pub(super) async fn reschedule(operator: Operator, name: Name, body: Result<Body, Problem>) -> Answer {
    let job = operator.scheduler.status(name.0).await?;
    let triggers = Schedule::from_settings(body?.settings()?.iter().map(|(key, text)| (&**key, &**text)))?;
    changed(&operator, job.name(), Change::Reschedule(triggers)).await
}

pub(super) async fn create(operator: Operator, mut body: Body) -> Result<(StatusCode, Json<Value>), Problem> {
    let (name, task, payload) = (body.take_text("name")?, body.take_text("task")?, body.take("payload"));
    let job = NewJob { task, payload, settings: body.settings()? };
    Ok((StatusCode::CREATED, changed(&operator, name.trim(), Change::Create(job)).await?))
}

pub(super) async fn remove(operator: Operator, name: Name) -> Result<StatusCode, Problem> {
    operator.apply(&name.0, Change::Remove).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The job after the change. One that has ended and been forgotten since is `null`: the change itself did succeed.
async fn changed(operator: &Operator, name: &str, change: Change) -> Answer {
    operator.apply(name, change).await?;
    Ok(Json(operator.scheduler.status(name).await.map_or(Value::Null, |job| shapes::job_with_payload(&job))))
}
