//! The commands that change a job. The API and the dashboard both apply them here, so each is checked and logged alike.

use std::convert::Infallible;
use std::net::SocketAddr;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::StatusCode;
use axum::http::request::Parts;
use scheduled_runtime::{IfExists, Job, JobStatus, Schedule, Scheduler};
use serde_json::Value;

use crate::error::HttpError;
use crate::state::AppState;
use crate::{log, schedule};

pub(crate) enum Command {
    Pause,
    Resume,
    Run,
    Retry,
    Cancel,
    Reschedule(Vec<Schedule>),
    Reset,
    Remove,
    Create(NewJob),
}

pub(crate) enum Outcome {
    Applied,
    /// A new job's name was taken, and its `if_exists` kept the old job.
    KeptExisting,
}

pub(crate) struct NewJob {
    pub(crate) task: String,
    pub(crate) payload: Value,
    pub(crate) if_exists: IfExists,
    /// The triggers and the other options, under the attribute's keys.
    pub(crate) settings: Vec<(String, String)>,
}

impl NewJob {
    fn into_job(self, name: &str, scheduler: &Scheduler) -> Result<Job, HttpError> {
        let settings = || self.settings.iter().map(|(key, text)| (key.as_str(), text.as_str()));
        // `zone` becomes an option of the job, so that it also applies to its calendar and to any later schedule.
        // The trigger parser gets it as well if there may be an `at`, whose local time needs a zone.
        let may_have_at = settings().any(|(key, _)| matches!(key, "at" | "trigger"));
        let timing = settings().filter(|(key, _)| Schedule::SETTINGS.contains(key) && (*key != "zone" || may_have_at));
        let options = settings().filter(|(key, _)| !Schedule::SETTINGS.contains(key) || *key == "zone");
        let triggers = Schedule::from_settings(timing)?;
        schedule::reject_past_instants(&triggers, None, scheduler)?;
        let job = Job::task(&self.task).name(name).payload(&self.payload).if_exists(self.if_exists);
        let job = options.fold(job, |job, (key, text)| job.option(key, text));
        Ok(triggers.into_iter().fold(job, Job::trigger))
    }
}

/// The sender of a request, who is named in the log of each command.
pub(crate) struct Operator {
    pub(crate) scheduler: Scheduler,
    /// The peer's address, if the server provides `ConnectInfo`.
    address: Option<SocketAddr>,
}

impl FromRequestParts<AppState> for Operator {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, admin: &AppState) -> Result<Self, Infallible> {
        let address = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|info| info.0);
        Ok(Self { scheduler: admin.scheduler.clone(), address })
    }
}

impl Operator {
    pub(crate) async fn apply(&self, name: &str, command: Command) -> Result<Outcome, HttpError> {
        let (scheduler, name, from) = (self.scheduler.clone(), name.to_owned(), self.log_suffix());
        // Spawned, because axum drops a handler when its client disconnects, which could leave a change unlogged.
        let logged = tokio::spawn(async move {
            let (outcome, done) = apply(&scheduler, &name, command).await?;
            log::emit!(INFO, "job {name:?} {done}{from}");
            Ok(outcome)
        });
        logged.await?
    }

    /// `, from ADDRESS` for the end of a log line, or nothing if the address is unknown.
    pub(crate) fn log_suffix(&self) -> String {
        self.address.map(|address| format!(", from {}", address.ip())).unwrap_or_default()
    }
}

/// A job from `#[scheduled]` would come back at the next start, so it can be removed only once no node declares it.
pub(crate) fn is_removable(job: &JobStatus) -> bool {
    !job.is_annotated() || job.is_orphaned()
}

/// Also returns what was done, for the log. A payload may be secret, so it is left out.
async fn apply(scheduler: &Scheduler, name: &str, command: Command) -> Result<(Outcome, String), HttpError> {
    let (reply, done) = match command {
        Command::Pause => (scheduler.pause(name), "was paused".to_owned()),
        Command::Resume => (scheduler.resume(name), "was resumed".to_owned()),
        Command::Run => (scheduler.run_now(name), "was asked to run".to_owned()),
        Command::Retry => (scheduler.retry(name), "was retried".to_owned()),
        Command::Cancel => (scheduler.cancel_runs(name), "had its runs cancelled".to_owned()),
        Command::Reset => (scheduler.reset(name), "was reset to its declared schedule".to_owned()),
        Command::Remove => {
            if !is_removable(&scheduler.status(name).await?) {
                let why = format!("job {name:?} is annotated, so its code would bring it back; pause it instead");
                return Err(HttpError::new(StatusCode::CONFLICT, why));
            }
            (scheduler.remove(name), "was removed".to_owned())
        }
        Command::Reschedule(triggers) => {
            schedule::reject_past_instants(&triggers, Some(&scheduler.status(name).await?), scheduler)?;
            let done = format!("was rescheduled to {:?}", schedule::text(&triggers));
            (scheduler.set_triggers(name, triggers), done)
        }
        Command::Create(job) => {
            let done = format!("was created from the task {:?}", job.task);
            let handle = scheduler.add(job.into_job(name, scheduler)?).await.map_err(|error| match error.kind() {
                scheduled_runtime::ErrorKind::NameTaken => HttpError {
                    message: format!("a job is named {name:?} already; use another name, or remove that job first"),
                    ..error.into()
                },
                _ => error.into(),
            })?;
            return Ok(if handle.was_added() {
                (Outcome::Applied, done)
            } else {
                (Outcome::KeptExisting, "was kept in place of a new job with its name".to_owned())
            });
        }
    };
    reply.await?;
    Ok((Outcome::Applied, done))
}
