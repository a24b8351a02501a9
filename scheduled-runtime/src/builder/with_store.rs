//! Starting as a node of a cluster.

use std::sync::Arc;
use std::time::Duration;

use scheduled_core::spec::{self, Key};

use super::Builder;
use super::starting::log_schedule;
use crate::cluster::{TRANSACTION_POOL, Touches, check_zone};
use crate::config::Config;
use crate::declare::{Annotated, job_problem};
use crate::job::Checked;
use crate::store::{Selection, Store};
use crate::{Error, Scheduler, Scope};

const LEASES: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(24);
const POLL_INTERVALS: std::ops::RangeInclusive<Duration> = Duration::from_millis(10)..=Duration::from_hours(8);

impl Builder {
    /// Like [`start`](Self::start), with a store that keeps jobs across restarts and shares them among nodes.
    ///
    /// Task jobs, and annotated jobs with `scope = "cluster"`, go into the store. Closures stay on their node.
    ///
    /// # Errors
    ///
    /// Those of `start`, an annotated job has no `scope` and there is no [`default_scope`](Self::default_scope), or the
    /// store fails.
    pub async fn start_with(mut self, store: impl Store) -> Result<Scheduler, Error> {
        self = self.with_transaction_pool(store.transactions_at_once());
        self.store = Some(Arc::new(store));
        let prepared = self.prepare()?;
        let Some(node) = prepared.scheduler().node().cloned() else { return prepared.start() };
        node.join().await?;
        let names = node.catalog.declared_names.clone();
        let declared =
            node.client.call(Touches::Nothing, |client| async move { client.statuses(Selection::Names(&names)).await });
        let declared = declared.await?;
        let scheduler = prepared.start()?;
        for status in &declared {
            match status.problem() {
                Some(problem) => {
                    scheduler.0.executor.reporter.warn_limited(status.name(), format_args!("cannot run: {problem}"));
                }
                None => log_schedule(status),
            }
        }
        node.start_services();
        Ok(scheduler)
    }

    /// What this node is called in the list of nodes and in the history of runs. The default is the host's name and the
    /// process's id. It need not be unique.
    pub fn node_name(mut self, name: impl Into<String>) -> Self {
        self.cluster.node_name = Some(name.into().trim().to_owned());
        self
    }

    /// How long this node may be silent before others take over its runs: 10 s by default, and from 1 s to a day.
    ///
    /// The node renews it in the background, so runs may last much longer. A node that cannot reach the database for
    /// this long cancels its stored runs.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.cluster.lease = Some(lease);
        self
    }

    /// How often this node asks the database what other nodes have added: every second by default, and from 10 ms to 8 hours.
    ///
    /// A long interval lets a serverless database sleep. Jobs that this node knows of still start on time, but one that
    /// another process adds may wait this long. Unless a [`lease`](Self::lease) is set, it grows to three intervals, so
    /// a dead node's runs wait that long.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.cluster.poll_interval = interval;
        self
    }

    /// The scope of annotated jobs that name none, when there is a store.
    pub fn default_scope(mut self, scope: Scope) -> Self {
        self.cluster.default_scope = Some(scope);
        self
    }

    /// How long the store keeps the record of a run, and a task job that has finished. The default is 90 days.
    ///
    /// Failed jobs and their records stay: see [`failed_age`](Self::failed_age).
    pub fn history_age(mut self, age: Duration) -> Self {
        self.cluster.history_age = age;
        self
    }

    /// Without a pool of their own, a backlog of jobs that take the store's transaction would use up the program's
    /// connections, and then their timeouts in waiting for one.
    ///
    /// A node with no such job has it too, to take back rows from when their function took one.
    fn with_transaction_pool(self, size: usize) -> Self {
        if self.pools.iter().any(|pool| pool.name == TRANSACTION_POOL) {
            self
        } else {
            self.pool(TRANSACTION_POOL, size)
        }
    }

    /// Takes the jobs that belong in the store out of `annotated`, each with whether it takes the store's transaction.
    pub(super) fn stored_jobs(
        &self,
        annotated: &mut Vec<Annotated>,
        config: &Config,
        problems: &mut Vec<String>,
    ) -> Vec<(Checked, bool)> {
        let store = self.store.clone();
        let stored = if store.is_some() { self.take_stored(annotated, problems) } else { Vec::new() };
        for (job, store) in
            annotated.iter().map(|job| (job, None)).chain(stored.iter().map(|job| (job, store.as_deref())))
        {
            problems.extend(
                job.store_need
                    .check(store.map(|store| store as _))
                    .err()
                    .map(|problem| job_problem(&job.location, &job.name, problem)),
            );
        }
        if let Some(lease) = self.cluster.lease.filter(|lease| !LEASES.contains(lease)) {
            problems.push(format!("the lease is {lease:?}; it must be from 1 s to a day"));
        }
        if !POLL_INTERVALS.contains(&self.cluster.poll_interval) {
            problems.push(format!(
                "the poll interval is {:?}; it must be from 10 ms to 8 hours",
                self.cluster.poll_interval
            ));
        }
        let name = self.cluster.node_name.as_deref().map(|name| spec::check_name(Key::Name, name));
        problems.extend(name.and_then(Result::err).map(|error| format!("`node_name`: {error}")));
        let check = |Annotated { job, name, location, store_need, .. }| {
            let checked =
                job.check().and_then(|job| check_zone(&job.spec, config).map(|()| (job, store_need.is_some())));
            checked.map_err(|error| problems.push(job_problem(&location, &name, error))).ok()
        };
        stored.into_iter().filter_map(check).collect()
    }

    fn take_stored(&self, annotated: &mut Vec<Annotated>, problems: &mut Vec<String>) -> Vec<Annotated> {
        let is_stored = |job: &mut Annotated| {
            let own = job.job.options.as_ref().map(|options| options.scope);
            let scope = own.flatten().or(self.cluster.default_scope);
            let problem = match scope {
                // A job with no options has a mistake in them, which has been reported.
                _ if own.is_none() => return false,
                None => {
                    "with a store it needs `scope = \"cluster\"`, to run once among all nodes, or `scope = \"node\"`, to \
                     run in every process; or call `.default_scope(..)` on the builder"
                }
                Some(Scope::Cluster) if own == Some(None) && !job.is_named => {
                    "a cluster job needs a `name`, so that renaming its function cannot make it run twice"
                }
                Some(scope) => return scope == Scope::Cluster,
            };
            problems.push(job_problem(&job.location, &job.name, problem));
            false
        };
        annotated.extract_if(.., is_stored).collect()
    }
}
