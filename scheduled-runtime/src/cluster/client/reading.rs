//! Reading stored jobs: their status, listings and forecasts.

use std::collections::HashMap;
use std::sync::Arc;

use scheduled_core::rules::{Env, State};

use super::Client;
use super::control::{find, names};
use crate::cluster::membership::Member;
use crate::cluster::record::{StoredJob, outcome_of, shortened, status_word};
use crate::cluster::time::{duration, micros, moment};
use crate::cluster::{Catalog, NodeStatus};
use crate::config::DEFAULT_POOL;
use crate::job::{JobId, StoredJobRef, StoredStatus, Summary};
use crate::store::{ForecastGroup, Listing, Order, RunRow, Selection, store_failed};
use crate::{Error, Forecast, JobOrder, JobQuery, JobStatus, RunId, RunRecord};

/// A database may need a parameter for each id, and limits their number.
const IDS_PER_READ: usize = 10_000;

impl Client {
    pub(crate) async fn status(&self, job: &StoredJobRef) -> Result<JobStatus, Error> {
        let rows = self.read(self.db.store.read(Selection::Names(&names(job)))).await?;
        Ok(self.with_history(vec![find(&self.db, job, rows)?]).await?.swap_remove(0))
    }

    pub(crate) async fn statuses(&self, selection: Selection<'_>) -> Result<Vec<JobStatus>, Error> {
        self.with_history(self.db.load(self.read(self.db.store.read(selection)).await?)).await
    }

    /// The stored jobs among these that have not finished, and so hold their names.
    pub(crate) async fn holders(&self, names: &[String]) -> Result<Vec<(String, u64)>, Error> {
        self.db.lease.holder().ok_or_else(|| store_failed("it is out of reach".into()))?;
        let jobs = self.db.load(self.read(self.db.store.read(Selection::Names(names))).await?);
        let holds = |job: &StoredJob| !job.has_ended() || job.state.rules.is_failed();
        Ok(jobs.into_iter().filter(holds).map(|job| (job.row.name, job.state.key)).collect())
    }

    /// Part of a listing, each job with the id of its row, and how many match in all.
    pub(crate) async fn list(
        &self,
        query: &JobQuery,
        offset: usize,
        limit: usize,
    ) -> Result<(Vec<(i64, Summary)>, usize), Error> {
        let (listed, total) = self.read(self.db.store.list(&listing(query, offset, limit))).await?;
        let summaries = listed.into_iter().map(|job| {
            let (name, next_run) = (Some(job.name.into()), job.next_run_at.map(moment));
            (job.id, Summary { id: JobId::STORED, name, is_failing: job.is_failing, next_run })
        });
        Ok((summaries.collect(), total.try_into().unwrap_or(usize::MAX)))
    }

    pub(crate) async fn nodes(&self) -> Result<Vec<NodeStatus>, Error> {
        let members = Member::all(self.read(self.db.store.nodes()).await?);
        Ok(members.into_iter().map(|member| member.status(self.db.lease.node())).collect())
    }

    /// Adds the stored jobs to the forecast of those in memory.
    pub(crate) async fn forecast(&self, mut forecast: Forecast) -> Result<Forecast, Error> {
        let groups = self.read(self.db.store.forecast_groups(micros(forecast.end()))).await?;
        let id = |group: &ForecastGroup| if let ForecastGroup::Alone(id) = group { Some(*id) } else { None };
        let mut rows = Vec::new();
        for ids in groups.iter().filter_map(id).collect::<Vec<_>>().chunks(IDS_PER_READ) {
            rows.extend(self.read(self.db.store.read(Selection::Ids(ids))).await?);
        }
        let db = self.db.clone();
        // Off the threads that claim jobs.
        let counted = tokio::task::spawn_blocking(move || {
            for job in db.load(rows).into_iter().filter(|job| job.problem.is_none()) {
                forecast.add(&job.state.rules, job.env(), 1, &[job.row.name.as_str().into()]);
            }
            for group in groups {
                let ForecastGroup::Alike { like, count, names } = group else { continue };
                let (Ok(stored), Some(next)) = (db.catalog.read_spec("", &like.definition), like.progress.next_run_at)
                else {
                    continue;
                };
                let misfire_threshold = db.catalog.config.misfire_threshold;
                let env =
                    Env { spec: &stored.spec, now: moment(db.now()), zone: &stored.zone, misfire_threshold, seed: 0 };
                forecast.add(
                    &State::next_at(moment(next)),
                    env,
                    count,
                    &names.into_iter().map(Into::into).collect::<Vec<_>>(),
                );
            }
            forecast
        });
        counted.await.map_err(|error| store_failed(error.into()))
    }

    async fn with_history(&self, jobs: Vec<StoredJob>) -> Result<Vec<JobStatus>, Error> {
        let ids: Vec<i64> = jobs.iter().filter(|job| job.state.recorded > 0).map(|job| job.row.id).collect();
        let mut runs: HashMap<i64, Vec<RunRow>> = HashMap::new();
        if !ids.is_empty() {
            for (job, run) in self.read(self.db.store.history(&ids)).await? {
                runs.entry(job).or_default().push(run);
            }
        }
        let members = Member::all(self.read(self.db.store.nodes()).await?);
        let status =
            |job: StoredJob| status_of(runs.remove(&job.row.id).unwrap_or_default(), job, &members, &self.db.catalog);
        Ok(jobs.into_iter().map(status).collect())
    }
}

fn status_of(mut runs: Vec<RunRow>, job: StoredJob, members: &[Member], catalog: &Catalog) -> JobStatus {
    let names =
        |test: &dyn Fn(&Member) -> bool| members.iter().filter(|m| test(m)).map(|m| m.row.name.clone()).collect();
    let (label, declared, name) = (job.label(), job.declared_spec(), &job.row.name);
    let newest = members.iter().filter_map(|member| member.declaration_of(name)).max();
    let task = job.row.definition.task.as_ref().filter(|_| job.stored.spec.options().description.is_none());
    let stored = StoredStatus {
        task_description: task.and_then(|task| Some(catalog.tasks.task(task)?.description()?.to_owned())),
        is_orphaned: !members.iter().any(|member| member.has_code_for(&job.row) && member.has_pool(job.pool())),
        running_on: names(&|member| job.state.claims.iter().any(|claim| claim.node == member.row.id)),
        outdated_nodes: names(&|member| member.declaration_of(name).is_some_and(|own| Some(own) < newest)),
        problem: job.problem.clone().or_else(|| job.state.refusal.clone()),
    };
    let StoredJob { row, state, stored: spec, now, .. } = job;
    // The history has only the start of an error that followed another.
    let errors = runs.iter_mut().filter_map(|run| Some((run.error.as_mut()?, row.progress.last_error.as_ref()?)));
    for (error, latest) in errors.filter(|(error, latest)| **error == shortened(latest)) {
        error.clone_from(latest);
    }
    JobStatus {
        key: state.key,
        source: label.source,
        task: label.task,
        spec: spec.spec,
        declared,
        default_zone: spec.zone,
        now: moment(now),
        is_failing: row.progress.failing || stored.problem.is_some(),
        last_error: stored.problem.clone().or(row.progress.last_error).map(Into::into),
        recent: runs.into_iter().take(catalog.config.history).map(|run| record(state.key, run)).collect(),
        rules: state.rules,
        name: row.name,
        stored: Some(Box::new(stored)),
    }
}

pub(super) fn listing(query: &JobQuery, offset: usize, limit: usize) -> Listing {
    Listing {
        search: Some(query.search.clone()).filter(|search| !search.is_empty()),
        group: query.group.clone(),
        pool: query.pool.clone().map(|pool| (pool, DEFAULT_POOL)),
        task: query.task.clone(),
        error: query.error.clone(),
        status: query.state.map(status_word),
        failing: query.failing,
        order: match query.order {
            JobOrder::Name => Order::Name,
            JobOrder::FailingFirst => Order::FailingFirst,
            JobOrder::NextRun => Order::NextRun,
        },
        offset,
        limit,
    }
}

fn record(key: u64, run: RunRow) -> RunRecord {
    RunRecord {
        id: RunId { job: key, number: run.run.cast_unsigned() },
        scheduled_at: moment(run.scheduled_at),
        started_at: moment(run.started_at),
        nanos: crate::clock::ticks(duration(run.finished_at.saturating_sub(run.started_at))),
        attempt: run.attempt.try_into().unwrap_or(u32::MAX),
        result: outcome_of(&run.outcome),
        error: run.error.map(Into::into),
        node: Some(Arc::new(run.node)),
    }
}
