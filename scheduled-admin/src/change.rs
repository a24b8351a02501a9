//! Everything that changes a job passes through here, and is logged.

use std::convert::Infallible;
use std::net::SocketAddr;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::StatusCode;
use axum::http::request::Parts;
use scheduled_runtime::{Job, JobStatus, Schedule, Scheduler};
use serde_json::Value;

use crate::problem::Problem;
use crate::state::AppState;
use crate::{log, schedule};

pub(crate) enum Change {
    Pause,
    Resume,
    Run,
    Cancel,
    Reschedule(Vec<Schedule>),
    Reset,
    Remove,
    Create(NewJob),
}

pub(crate) struct NewJob {
    pub(crate) task: String,
    pub(crate) payload: Value,
    /// The triggers and the other options, under the attribute's keys.
    pub(crate) settings: Vec<(String, String)>,
}

impl NewJob {
    fn into_job(self, name: &str, scheduler: &Scheduler) -> Result<Job, Problem> {
        let settings = || self.settings.iter().map(|(key, text)| (key.as_str(), text.as_str()));
        // `zone` becomes an option of the job, so that it also applies to its calendar and to any later schedule.
        // The trigger parser gets it as well if there may be an `at`, whose local time needs a zone.
        let may_have_at = settings().any(|(key, _)| matches!(key, "at" | "trigger"));
        let timing = settings().filter(|(key, _)| Schedule::SETTINGS.contains(key) && (*key != "zone" || may_have_at));
        let options = settings().filter(|(key, _)| !Schedule::SETTINGS.contains(key) || *key == "zone");
        let triggers = Schedule::from_settings(timing)?;
        schedule::reject_past_instants(&triggers, None, scheduler)?;
        let job = Job::task(&self.task).name(name).payload(&self.payload);
        let job = options.fold(job, |job, (key, text)| job.option(key, text));
        Ok(triggers.into_iter().fold(job, Job::trigger))
    }
}

/// Whoever sent the request.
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
    pub(crate) async fn apply(&self, name: &str, change: Change) -> Result<(), Problem> {
        let (scheduler, name, from) = (self.scheduler.clone(), name.to_owned(), self.log_suffix());
        // In a task of its own, so that a client that hangs up cannot leave a change unlogged.
        let logged = tokio::spawn(async move {
            let done = apply(&scheduler, &name, change).await?;
            log::emit!(INFO, "job {name:?} {done}{from}");
            Ok(())
        });
        logged.await?
    }

    /// `, from ADDRESS` for the end of a log line, or nothing if the address is unknown.
    pub(crate) fn log_suffix(&self) -> String {
        self.address.map(|address| format!(", from {}", address.ip())).unwrap_or_default()
    }
}

pub(crate) fn is_removable(job: &JobStatus) -> bool {
    !job.is_annotated() || job.is_orphaned()
}

/// Returns what was done, for the log. A payload may be secret, so it is left out.
async fn apply(scheduler: &Scheduler, name: &str, change: Change) -> Result<String, Problem> {
    let (reply, done) = match change {
        Change::Pause => (scheduler.pause(name), "was paused".to_owned()),
        Change::Resume => (scheduler.resume(name), "was resumed".to_owned()),
        Change::Run => (scheduler.run_now(name), "was asked to run".to_owned()),
        Change::Cancel => (scheduler.cancel_runs(name), "had its runs cancelled".to_owned()),
        Change::Reset => (scheduler.reset(name), "was reset to its declared schedule".to_owned()),
        Change::Remove => {
            if !is_removable(&scheduler.status(name).await?) {
                let why = format!("job {name:?} is annotated, so its code would bring it back; pause it instead");
                return Err(Problem::new(StatusCode::CONFLICT, why));
            }
            (scheduler.remove(name), "was removed".to_owned())
        }
        Change::Reschedule(triggers) => {
            schedule::reject_past_instants(&triggers, Some(&scheduler.status(name).await?), scheduler)?;
            let done = format!("was rescheduled to {:?}", schedule::text(&triggers));
            (scheduler.set_triggers(name, triggers), done)
        }
        Change::Create(job) => {
            let done = format!("was created from the task {:?}", job.task);
            scheduler.add(job.into_job(name, scheduler)?).await.map_err(|error| match error.kind() {
                scheduled_runtime::ErrorKind::NameTaken => Problem {
                    message: format!("a job is named {name:?} already; use another name, or remove that job first"),
                    ..error.into()
                },
                _ => error.into(),
            })?;
            return Ok(done);
        }
    };
    reply.await?;
    Ok(done)
}
