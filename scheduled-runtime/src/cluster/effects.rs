//! What follows a commit: waking the poller, cancelling runs, asking custom triggers, and telling listeners.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use scheduled_core::Moment;
use scheduled_core::rules::{Effect, Event, Question};

use super::Local;
use super::db::{Db, write_back};
use super::in_flight::InFlight;
use super::record::StoredJob;
use super::time::moment;
use super::wakeups::{SIMULATED_COMMITS, Wakeups};
use crate::executor::{Drops, Reporter};
use crate::job::{Code, JobId};
use crate::store::{self, Micros, Selection};
use crate::{Error, FailureKind, JobContext, JobEvent, RunResult};

pub(super) struct Effects {
    db: Arc<Db>,
    local: Local,
    wakeups: Arc<Wakeups>,
    in_flight: Arc<InFlight>,
    /// Whether a job has ended since the janitor last looked.
    pub(super) has_ended_jobs: AtomicBool,
}

impl Effects {
    pub(super) fn new(db: Arc<Db>, local: Local, wakeups: Arc<Wakeups>, in_flight: Arc<InFlight>) -> Self {
        Self { db, local, wakeups, in_flight, has_ended_jobs: AtomicBool::new(true) }
    }

    /// Follows the commit that wrote these jobs. Starting their runs is left to the poller.
    pub(super) fn apply(self: &Arc<Self>, jobs: &mut [StoredJob]) {
        let progress = || jobs.iter().map(|job| &job.row.progress);
        self.wakeups.note(progress().filter_map(|progress| Some((&progress.queue, progress.wake_at?))));
        self.wakeups.changed.notify_one();
        if self.db.simulated.is_some() && !jobs.is_empty() {
            SIMULATED_COMMITS.send_replace(());
        }
        self.has_ended_jobs.fetch_or(progress().any(|progress| progress.ended_at.is_some()), Ordering::Relaxed);

        let concerns_a_run = |job: &&StoredJob| {
            job.cancels_a_run() || job.state.claims.iter().any(|claim| job.state.rules.is_superseded(claim.run))
        };
        let changed: HashMap<_, _> = jobs.iter().filter(concerns_a_run).map(|job| (job.row.id, job)).collect();
        if !changed.is_empty() {
            self.in_flight.cancel(|run| {
                let job = changed.get(&run.job).filter(|job| job.state.claims.contains(&run.claim));
                job.is_some_and(|job| !run.follow((!job.changed.is_removed).then_some(&job.state)))
            });
        }
        for job in jobs {
            self.report(job);
        }
    }

    /// A claim passes over locked rows and relies on their holder to note them, even if it has left them as they were.
    pub(super) fn rows_unlocked(&self) {
        self.wakeups.mark_stale();
        if self.db.simulated.is_some() {
            SIMULATED_COMMITS.send_replace(());
        }
    }

    fn report(self: &Arc<Self>, job: &mut StoredJob) {
        let name = |job: &StoredJob| job.row.name.clone();
        if std::mem::take(&mut job.changed.is_rescheduled) && self.db.catalog.config.has_listeners {
            let (name, next_run) = (name(job), job.state.rules.next_run().map(Moment::timestamp));
            self.notify(job, move |reporter, code| reporter.emit(&JobEvent::Scheduled { job: &name, next_run }, code));
        }
        for effect in job.effects.extract_if(.., |effect| !matches!(effect, Effect::Start(_))).collect::<Vec<_>>() {
            match effect {
                Effect::Skipped(dropped) | Effect::Missed(dropped) => {
                    let is_missed = matches!(effect, Effect::Missed(_));
                    let total = if is_missed { job.state.rules.missed() } else { job.state.rules.skipped() };
                    let logged_total = job.changed.logs_drops.then_some(total);
                    let drops = Drops { job: name(job), is_missed, count: dropped.count, logged_total };
                    self.notify(job, move |reporter, code| reporter.report_drops(&drops, code));
                }
                Effect::Lost(_) => {
                    let error = job.row.progress.last_error.clone().unwrap_or_default();
                    self.report_failure(job, FailureKind::Lost, error, false);
                }
                Effect::Ask(question) if !job.stored.lacks_trigger_code => {
                    let (this, job, code) = (self.clone(), (name(job), job.state.key), code_to_report_with(job));
                    // Not behind the listeners: the job's next run waits for the answer.
                    self.local.update(|engine, _| engine.deferred.push(move |_| this.ask(&question, job, &code)));
                }
                Effect::Ask(_) | Effect::Start(_) | Effect::Cancel(_) => {}
            }
        }
    }

    /// For a failure that no attempt has reported itself.
    pub(super) fn report_failure(&self, job: &StoredJob, kind: FailureKind, error: String, will_retry: bool) {
        self.notify(job, move |reporter, code| {
            _ = reporter.report_outside_run(JobId::STORED, code, kind, error, will_retry);
        });
    }

    pub(super) fn log_problem(&self, job: &str, problem: &str) {
        self.local.reporter.warn_limited(job, format_args!("cannot run: {problem}"));
    }

    /// Tells listeners what became of attempts that returned a success.
    pub(super) fn announce_ends(&self, ends: Vec<(JobContext, RunResult, Duration)>) {
        let announce = move |reporter: &Reporter| {
            for (run, result, took) in ends {
                reporter.finished(&run, result, took);
            }
        };
        self.local.update(|engine, _| engine.deferred.notify(move |executor| announce(&executor.reporter)));
    }

    /// Sets the gauges of the last success from the store, so that a scrape right after a restart finds them.
    pub(super) async fn restore_metrics(&self) -> store::Result<()> {
        let db = &self.db;
        let tasks: HashMap<i64, Micros> = db.bounded(db.store.last_successes()).await?.into_iter().collect();
        let mut rows = db.read(Selection::Ids(&tasks.keys().copied().collect::<Vec<_>>())).await?;
        rows.extend(db.read(Selection::Names(&db.catalog.declared_names)).await?);
        let mut jobs: Vec<_> = db
            .load(rows)
            .into_iter()
            .map(|job| (tasks.get(&job.row.id).copied().unwrap_or(job.state.succeeded_at), job))
            .collect();
        // Several may share a gauge, and the latest must be set last.
        jobs.sort_unstable_by_key(|(at, _)| *at);
        for (at, job) in jobs.iter().filter(|(at, _)| *at > 0) {
            self.local.reporter.restore_last_success(&code_to_report_with(job), moment(*at).timestamp());
        }
        Ok(())
    }

    /// The user's code runs on the executor's threads, never on the store's.
    fn notify(&self, job: &StoredJob, call: impl FnOnce(&Reporter, &Code) + Send + 'static) {
        let code = code_to_report_with(job);
        self.local.update(|engine, _| engine.deferred.notify(move |executor| call(&executor.reporter, &code)));
    }

    /// An answer that fails to commit is asked for again after a lease.
    fn ask(self: Arc<Self>, question: &Question, (name, key): (String, u64), code: &Code) {
        let (answer, error) = self.local.reporter.ask(question, JobId::STORED, code);
        let accept = move |job: &mut StoredJob| {
            if job.state.key == key {
                error.as_ref().inspect(|error| job.set_failing(error));
                job.step(Event::Answered(Box::new(answer.clone())));
            }
        };
        drop(self.db.clone().spawn(async move { self.change_jobs(Selection::Names(&[name]), accept).await }));
    }

    /// Locks the jobs, changes each, commits, and applies what follows. Returns how many there were.
    pub(super) async fn change_jobs(
        self: &Arc<Self>,
        selection: Selection<'_>,
        change: impl Fn(&mut StoredJob) + Sync,
    ) -> Result<usize, Error> {
        let written = self.db.transact(1, (selection, change), |db, session, (selection, change)| {
            Box::pin(async move {
                let mut jobs = db.load(session.lock(*selection).await?);
                jobs.iter_mut().for_each(change);
                Ok(write_back(session, &mut jobs).await.map(|()| ((), jobs))?)
            })
        });
        let ((), mut jobs) = written.await?;
        self.apply(&mut jobs);
        Ok(jobs.len())
    }
}

fn code_to_report_with(job: &StoredJob) -> Arc<Code> {
    Code::labelled(Code::blocking(|_| Ok(())), job.label())
}
