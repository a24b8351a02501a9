//! What follows a commit: starting and cancelling runs, asking triggers, and telling listeners.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use scheduled_core::Moment;
use scheduled_core::rules::{Effect, Event, Question};

use super::control::Address;
use super::job::StoredJob;
use super::store::{self, Selection, Session};
use super::time::length;
use super::upkeep::POLL;
use super::{Node, Ticket, lock};
use crate::executor::{Drops, Reporter};
use crate::job::{Code, JobId};
use crate::{FailureKind, JobEvent};

/// What wakes later than this, the other nodes' polls find in time.
const URGENT: Duration = POLL.saturating_mul(2);

impl Node {
    /// A hint costs PostgreSQL a lock that orders all such commits, so it is sent only where a poll would be late.
    pub(super) async fn hint_if_urgent(&self, session: &mut dyn Session, jobs: &[StoredJob]) -> store::Result<()> {
        let soon = self.now().saturating_add(length(URGENT));
        if jobs.iter().any(|job| job.row.progress.wake_at.is_some_and(|at| at < soon)) {
            return session.notify().await;
        }
        self.hint_of_cancellations(session, jobs).await
    }

    pub(super) async fn hint_of_cancellations(
        &self,
        session: &mut dyn Session,
        jobs: &[StoredJob],
    ) -> store::Result<()> {
        if jobs.iter().any(StoredJob::cancels_a_run) { session.notify().await } else { Ok(()) }
    }

    pub(super) fn carry_out(&self, jobs: Vec<StoredJob>) {
        self.note_wakes(&jobs);
        if jobs.iter().any(|job| job.row.progress.ended_at.is_some()) {
            self.upkeep.job_ended();
        }
        let (mut starting, mut cancelled) = (Vec::with_capacity(jobs.len()), HashSet::new());
        for mut job in jobs {
            let run = job.starting_run();
            if job.cancels_a_run() {
                let is_cancelled = |claim: &&_| job.changed.is_removed || job.memory.is_cancelled(claim);
                cancelled.extend(job.memory.claims.iter().filter(is_cancelled).map(|claim| (claim.node, claim.token)));
            }
            self.tell_of(&mut job);
            starting.extend(run.map(|run| (run, Box::new(job))));
        }
        if !cancelled.is_empty() {
            self.cancel_runs(|held| cancelled.contains(&(held.claim.node, held.claim.token)));
        }
        if !starting.is_empty() {
            self.start_runs(starting);
        }
    }

    fn tell_of(&self, job: &mut StoredJob) {
        if std::mem::take(&mut job.changed.is_rescheduled) && self.scheduler.0.config.has_listeners {
            let next_run = job.memory.rules.next_run().map(Moment::timestamp);
            self.later(job, move |reporter, ticket, code| {
                reporter.emit(&JobEvent::Scheduled { job: &ticket.name, next_run }, code);
            });
        }
        for effect in std::mem::take(&mut job.effects) {
            match effect {
                Effect::Skipped(dropped) | Effect::Missed(dropped) => {
                    let is_missed = matches!(effect, Effect::Missed(_));
                    let total = if is_missed { job.memory.rules.missed() } else { job.memory.rules.skipped() };
                    let logged_total = job.changed.logs_drops.then_some(total);
                    let drops = Drops { job: job.row.name.clone(), is_missed, count: dropped.count, logged_total };
                    self.later(job, move |reporter, _, code| reporter.report_drops(&drops, code));
                }
                Effect::Lost(_) => {
                    let error = job.row.progress.last_error.clone().unwrap_or_default();
                    self.report_failure(job, FailureKind::Lost, error, false);
                }
                Effect::Ask(question) if !job.plan.is_foreign => {
                    let (node, ticket) = (self.clone(), job.ticket());
                    let code = self.code_of(job, None, ticket.clone());
                    // Not behind the notices: the job's next run waits for the answer.
                    self.scheduler
                        .with_engine(|engine, _| engine.deferred.push(move |_| node.ask(&question, ticket, &code)));
                }
                Effect::Ask(_) | Effect::Start(_) | Effect::Cancel(_) => {}
            }
        }
    }

    /// For a failure that no attempt has reported itself.
    pub(super) fn report_failure(&self, job: &StoredJob, kind: FailureKind, error: String, will_retry: bool) {
        self.later(job, move |reporter, _, code| {
            _ = reporter.report_outside_run(JobId::STORED, code, kind, error, will_retry);
        });
    }

    /// The user's code runs on the executor's threads, never on the store's.
    fn later(&self, job: &StoredJob, call: impl FnOnce(&Reporter, Arc<Ticket>, &Code) + Send + 'static) {
        let ticket = job.ticket();
        let code = self.code_of(job, None, ticket.clone());
        self.scheduler
            .with_engine(|engine, _| engine.deferred.notify(move |executor| call(&executor.reporter, ticket, &code)));
    }

    /// An answer that fails to commit is asked for again after a lease.
    fn ask(&self, question: &Question, ticket: Arc<Ticket>, code: &Code) {
        let answered = self.scheduler.0.executor.reporter.ask(question, JobId::STORED, code);
        let argument = (Address::Ticket(ticket), Mutex::new(Some(answered)));
        drop(self.reply(|node| async move {
            let stored = node.transact_now(1, argument, |node, session, (address, answered)| {
                Box::pin(async move {
                    let rows = session.lock(Selection::Names(&[address.name().to_owned()])).await?;
                    let mut job = node.addressed(address, rows)?;
                    job.check_format()?;
                    if let Some((answer, error)) = lock(answered).take() {
                        error.inspect(|error| job.fail(error));
                        job.step(Event::Answered(Box::new(answer)), node);
                    }
                    let mut jobs = vec![job];
                    node.write_back(session, &mut jobs).await?;
                    Ok(((), jobs))
                })
            });
            stored.await
        }));
    }
}

impl StoredJob {
    fn cancels_a_run(&self) -> bool {
        let is_cancelling = || self.effects.iter().any(|effect| matches!(effect, Effect::Cancel(_)));
        !self.memory.claims.is_empty() && (self.changed.is_removed || is_cancelling())
    }
}
