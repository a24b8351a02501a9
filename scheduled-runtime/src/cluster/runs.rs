//! The attempts that this node has claimed, on their way through the executor.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use scheduled_core::rules::{Effect, Run};

use super::ending::Verdict;
use super::job::StoredJob;
use super::memory::Claim;
use super::{Node, Ticket, lock};
use crate::JobHandle;
use crate::config::PoolIndex;
use crate::executor::Report;
use crate::job::JobId;
use crate::memory::ExternalRun;

#[derive(Default)]
pub(super) struct Runs {
    /// By token. It is locked after the engine, never before.
    held: Mutex<HashMap<u64, Held>>,
    tokens: AtomicU64,
}

#[derive(Clone, Copy)]
pub(super) struct Held {
    pub(super) job: i64,
    pub(super) claim: Claim,
    guest: JobId,
    pool: PoolIndex,
}

impl Runs {
    pub(super) fn next_token(&self) -> u64 {
        self.tokens.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn count_in(&self, pool: PoolIndex) -> usize {
        lock(&self.held).values().filter(|held| held.pool == pool).count()
    }

    pub(super) fn all(&self) -> Vec<Held> {
        lock(&self.held).values().copied().collect()
    }
}

impl StoredJob {
    pub(super) fn starting_run(&self) -> Option<Run> {
        self.effects.iter().find_map(|effect| if let Effect::Start(run) = effect { Some(*run) } else { None })
    }

    pub(super) fn ticket(&self) -> Arc<Ticket> {
        Ticket::new(&self.row.name, self.memory.key, None)
    }
}

impl Node {
    /// Hands each job's newest claim to the executor.
    pub(super) fn start_runs(&self, jobs: Vec<(Run, Box<StoredJob>)>) {
        self.endings.expect(jobs.len());
        let guests: Vec<_> = jobs.into_iter().map(|(run, job)| self.guest(run, job)).collect();
        let has_lapsed = self.scheduler.with_engine(|engine, now| {
            let (mut held, holder) = (lock(&self.runs.held), self.lease.holder());
            for (job, claim, guest) in guests {
                let (pool, guest) = (guest.pool, engine.enqueue(guest, now));
                held.insert(claim.token, Held { job, claim, guest, pool });
                if holder != Some(claim.node) {
                    engine.cancel_external(guest);
                }
            }
            holder.is_none()
        });
        if has_lapsed {
            self.agenda.poll();
        }
    }

    fn guest(&self, run: Run, mut job: Box<StoredJob>) -> (i64, Claim, ExternalRun) {
        let claim = *job.memory.claims.last().expect("a run that starts has been claimed");
        let ticket = Ticket::new(&job.row.name, job.memory.key, job.row.kept.take());
        let payload = job.row.payload.take();
        let code = self.code_of(&job, payload.as_deref(), ticket.clone());
        let (id, key, options) = (job.row.id, job.memory.key, job.plan.spec.options());
        let (priority, timeout, has_retry) =
            (options.priority, options.timeout, job.plan.spec.retries_after(run.attempt));
        let pool = self.scheduler.0.config.pool_index(job.pool()).expect("it was claimed for one of this node's pools");
        let (node, zone) = (self.clone(), Some(job.plan.spec.zone().unwrap_or(&job.plan.zone).clone()));
        let class = scheduled_core::rules::Class::of(&job.plan.spec);
        let done = Box::new(move |report| node.end_run(job, claim, ticket, report));
        (id, claim, ExternalRun { code, key, run, zone, pool, priority, class, timeout, has_retry, done })
    }

    fn end_run(&self, job: Box<StoredJob>, claim: Claim, ticket: Arc<Ticket>, mut report: Option<Report>) {
        if let Some((cx, record)) =
            report.as_mut().and_then(|report| Some((report.unannounced.take()?, &report.record)))
        {
            self.scheduler.0.executor.reporter.finished(&cx, record.result, record.duration());
        }
        // Shutdown has given it up already if it is missing.
        if lock(&self.runs.held).remove(&claim.token).is_some() {
            let verdict = report.map_or(Verdict::Unstarted, Verdict::Reported);
            self.finish(self.ending(job.row.id, claim, verdict), ticket, job);
        }
        self.agenda.slot_freed();
    }

    pub(super) fn handle(&self, ticket: Arc<Ticket>) -> JobHandle {
        JobHandle::stored(self.scheduler.clone(), ticket.name.clone(), ticket)
    }

    /// Returns how many runs were told to stop for the first time.
    pub(super) fn cancel_runs(&self, is_chosen: impl Fn(&Held) -> bool) -> usize {
        let chosen: Vec<JobId> =
            lock(&self.runs.held).values().filter(|held| is_chosen(held)).map(|held| held.guest).collect();
        self.scheduler
            .with_engine(|engine, _| chosen.into_iter().filter(|guest| engine.cancel_external(*guest)).count())
    }

    /// Gives up the runs that outlasted shutdown's grace, so that other nodes can start them at once.
    pub(super) fn abandon_runs(&self) {
        let abandoned: Vec<(u64, Held)> = self.scheduler.read_engine(|engine| {
            lock(&self.runs.held).extract_if(|_, held| engine.has_external(held.guest)).collect()
        });
        for (_, held) in abandoned {
            self.endings.push(self.ending(held.job, held.claim, Verdict::Abandoned), None);
        }
    }

    /// Gives back the claims of a transaction that failed, in case it committed after all.
    pub(super) fn give_back(&self, jobs: &[StoredJob]) {
        for job in jobs.iter().filter(|job| job.starting_run().is_some()) {
            if let Some(claim) = job.memory.claims.last() {
                self.endings.expect(1);
                self.endings.push(self.ending(job.row.id, *claim, Verdict::Unstarted), None);
            }
        }
    }
}
