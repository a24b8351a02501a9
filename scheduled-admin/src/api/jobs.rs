//! The calls under `/api/jobs`. A handler's doc comment is its summary in the OpenAPI document.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use scheduled_runtime::Schedule;
use utoipa::IntoParams;

use super::body::JsonObject;
use super::openapi::Errors;
use super::requests;
use super::responses::{Job, JobList, Run, RunList};
use crate::command::{Command, NewJob, Operator, Outcome};
use crate::error::HttpError;
use crate::names::{IF_EXISTS, parse_name};
use crate::params::{ListParams, PageParams};
use crate::state::AppState;

/// The job after a change. It is `null` if the job has ended and been deleted since, as the change did succeed.
type ChangedJob = Json<Option<Job>>;

/// The `{name}` in the path.
#[derive(IntoParams)]
#[into_params(names("name"), parameter_in = Path)]
pub(super) struct JobName(
    /// The job's name, percent-encoded.
    String,
);

impl FromRequestParts<AppState> for JobName {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, admin: &AppState) -> Result<Self, HttpError> {
        // The prefix that the app nests the admin under may have parameters too, so the name is the last one.
        let Path(mut parameters) = Path::<Vec<(String, String)>>::from_request_parts(parts, admin).await?;
        Ok(Self(parameters.pop().unwrap_or_default().1))
    }
}

/// List jobs
#[utoipa::path(
    get, path = "/api/jobs", operation_id = "listJobs", params(ListParams),
    responses((status = 200, description = "The jobs, without their payloads.", body = JobList), Errors),
)]
pub(super) async fn list(
    State(admin): State<AppState>,
    params: Result<Query<ListParams>, QueryRejection>,
) -> Result<Json<JobList>, HttpError> {
    let Query(params) = params?;
    let query = params.query()?;
    let page = admin.query_blocking(|scheduler| scheduler.jobs(query)).await?;
    let jobs = page.jobs().iter().map(Job::without_payload).collect();
    Ok(Json(JobList { jobs, total: page.total(), offset: params.offset()?, limit: params.limit()? }))
}

/// Create a job from a task
#[utoipa::path(
    post, path = "/api/jobs", operation_id = "createJob", request_body = requests::NewJob,
    responses(
        (status = 201, description = "The job, or null if it has ended and is gone.", body = Option<Job>),
        (status = 200, description = "The old job, which `if_exists` kept, or null if it is gone.", body = Option<Job>),
        Errors,
    ),
)]
pub(super) async fn create(operator: Operator, mut body: JsonObject) -> Result<(StatusCode, ChangedJob), HttpError> {
    let (name, task, payload) = (body.take_text("name")?, body.take_text("task")?, body.take("payload"));
    let if_exists = body.take_optional_text("if_exists")?.map(|text| parse_name(IF_EXISTS, "if_exists", &text));
    let job =
        NewJob { task, payload, if_exists: if_exists.transpose()?.unwrap_or_default(), settings: body.settings()? };
    let status = match operator.apply(name.trim(), Command::Create(job)).await? {
        Outcome::Applied => StatusCode::CREATED,
        Outcome::KeptExisting => StatusCode::OK,
    };
    Ok((status, changed_job(&operator, name.trim()).await))
}

/// Read a job
#[utoipa::path(
    get, path = "/api/jobs/{name}", operation_id = "getJob", params(JobName),
    responses((status = 200, description = "The job, with its payload.", body = Job), Errors),
)]
pub(super) async fn show(State(admin): State<AppState>, name: JobName) -> Result<Json<Job>, HttpError> {
    Ok(Json(Job::with_payload(&admin.scheduler.status(name.0).await?)))
}

/// Remove a job, and cancel its runs
#[utoipa::path(
    delete, path = "/api/jobs/{name}", operation_id = "removeJob", params(JobName),
    responses((status = 204, description = "Removed."), Errors),
)]
pub(super) async fn remove(operator: Operator, name: JobName) -> Result<StatusCode, HttpError> {
    operator.apply(&name.0, Command::Remove).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a job's ended attempts
#[utoipa::path(
    get, path = "/api/jobs/{name}/runs", operation_id = "listRuns", params(JobName, PageParams),
    responses((status = 200, description = "The attempts, newest first.", body = RunList), Errors),
)]
pub(super) async fn runs(
    State(admin): State<AppState>,
    name: JobName,
    params: Result<Query<ListParams>, QueryRejection>,
) -> Result<Json<RunList>, HttpError> {
    let Query(params) = params?;
    if params.is_filtered() {
        return Err(HttpError::invalid("runs cannot be filtered; they take only `offset` and `limit`"));
    }
    let (offset, limit, job) = (params.offset()?, params.limit()?, admin.scheduler.status(name.0).await?);
    let runs = job.recent_runs().iter().skip(offset).take(limit).map(Run::from).collect();
    Ok(Json(RunList { runs, total: job.recent_runs().len(), offset, limit }))
}

/// Start no more runs
#[utoipa::path(
    post, path = "/api/jobs/{name}/pause", operation_id = "pauseJob", params(JobName),
    responses((status = 200, description = "The job, or null if it has ended and is gone.", body = Option<Job>), Errors),
)]
pub(super) async fn pause(operator: Operator, name: JobName) -> Result<ChangedJob, HttpError> {
    apply(&operator, &name.0, Command::Pause).await
}

/// Let a paused job fire again
#[utoipa::path(
    post, path = "/api/jobs/{name}/resume", operation_id = "resumeJob", params(JobName),
    responses((status = 200, description = "The job, or null if it has ended and is gone.", body = Option<Job>), Errors),
)]
pub(super) async fn resume(operator: Operator, name: JobName) -> Result<ChangedJob, HttpError> {
    apply(&operator, &name.0, Command::Resume).await
}

/// Ask for a run now, without waiting for it
#[utoipa::path(
    post, path = "/api/jobs/{name}/run", operation_id = "runJob", params(JobName),
    responses((status = 200, description = "The job, or null if it has ended and is gone.", body = Option<Job>), Errors),
)]
pub(super) async fn run(operator: Operator, name: JobName) -> Result<ChangedJob, HttpError> {
    apply(&operator, &name.0, Command::Run).await
}

/// Give a failed job a fresh set of attempts
#[utoipa::path(
    post, path = "/api/jobs/{name}/retry", operation_id = "retryJob", params(JobName),
    responses((status = 200, description = "The job, or null if it has ended and is gone.", body = Option<Job>), Errors),
)]
pub(super) async fn retry(operator: Operator, name: JobName) -> Result<ChangedJob, HttpError> {
    apply(&operator, &name.0, Command::Retry).await
}

/// Cancel the runs in progress
#[utoipa::path(
    post, path = "/api/jobs/{name}/cancel", operation_id = "cancelRuns", params(JobName),
    responses((status = 200, description = "The job, or null if it has ended and is gone.", body = Option<Job>), Errors),
)]
pub(super) async fn cancel(operator: Operator, name: JobName) -> Result<ChangedJob, HttpError> {
    apply(&operator, &name.0, Command::Cancel).await
}

/// Replace the job's triggers
#[utoipa::path(
    put, path = "/api/jobs/{name}/schedule", operation_id = "setSchedule", params(JobName),
    request_body = requests::Schedule,
    responses((status = 200, description = "The job, or null if it has ended and is gone.", body = Option<Job>), Errors),
)]
pub(super) async fn reschedule(
    operator: Operator,
    name: JobName,
    body: Result<JsonObject, HttpError>,
) -> Result<ChangedJob, HttpError> {
    // An unknown job is reported before a bad body.
    let job = operator.scheduler.status(name.0).await?;
    let triggers = Schedule::from_settings(body?.settings()?.iter().map(|(key, text)| (&**key, &**text)))?;
    apply(&operator, job.name(), Command::Reschedule(triggers)).await
}

/// Return to the declared schedule
#[utoipa::path(
    delete, path = "/api/jobs/{name}/schedule", operation_id = "resetSchedule", params(JobName),
    responses((status = 200, description = "The job, or null if it has ended and is gone.", body = Option<Job>), Errors),
)]
pub(super) async fn reset(operator: Operator, name: JobName) -> Result<ChangedJob, HttpError> {
    apply(&operator, &name.0, Command::Reset).await
}

async fn apply(operator: &Operator, name: &str, command: Command) -> Result<ChangedJob, HttpError> {
    operator.apply(name, command).await?;
    Ok(changed_job(operator, name).await)
}

async fn changed_job(operator: &Operator, name: &str) -> ChangedJob {
    Json(operator.scheduler.status(name).await.ok().as_ref().map(Job::with_payload))
}
