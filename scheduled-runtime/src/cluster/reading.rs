//! The status of stored jobs.

use std::collections::HashMap;
use std::sync::Arc;

use super::control::Address;
use super::job::StoredJob;
use super::members::Member;
use super::memory::{outcome_of, status_word};
use super::store::{Definition, JobRow, Listing, Order, RunRow, Selection};
use super::time::{duration, moment};
use super::{Node, lock};
use crate::config::DEFAULT_POOL;
use crate::job::{JobId, Source, StoredStatus, Summary, Target};
use crate::{Error, ErrorKind, JobOrder, JobPage, JobQuery, JobStatus, Reply, RunId, RunRecord};

impl Node {
    pub(crate) fn status(&self, address: Address) -> Reply<JobStatus> {
        self.reply(|node| async move {
            match (node.stored_status(&address).await, address) {
                (Err(error), Address::Name(name)) if error.kind() == ErrorKind::UnknownJob => {
                    match node.find_by_suffix(&name)? {
                        Some(name) => node.stored_status(&Address::Name(name)).await,
                        None => node.scheduler.status_in_memory(Target::Name(&name)),
                    }
                }
                (answer, _) => answer,
            }
        })
    }

    async fn stored_status(&self, address: &Address) -> Result<JobStatus, Error> {
        let rows = self.read(Selection::Names(&[address.name().to_owned()])).await?;
        Ok(self.statuses(vec![self.addressed(address, rows)?]).await?.swap_remove(0))
    }

    /// The status of each job that this node declares.
    pub(crate) fn declared_statuses(&self) -> Reply<Vec<JobStatus>> {
        self.reply(|node| async move {
            let jobs = node.load_all(node.read(Selection::Names(&node.handlers.jobs)).await?);
            Ok(jobs.into_iter().map(|job| node.status_of(job, Vec::new(), &[])).collect())
        })
    }

    /// One page of the stored jobs and those in `local` together.
    pub(crate) fn jobs(&self, query: JobQuery, mut local: Vec<Summary>) -> Reply<JobPage> {
        self.reply(|node| async move {
            // However the two lists interleave, the stored jobs before this one come before the page.
            let passed = query.offset.saturating_sub(local.len());
            let wanted = (query.offset - passed).saturating_add(query.limit);
            let listing = listing(&query, passed, wanted);
            let (stored, total) = node.read_in_turn(node.store.list(&listing)).await?;
            let total = local.len().saturating_add(total.try_into().unwrap_or(usize::MAX));
            let ids: HashMap<Arc<str>, i64> = stored.iter().map(|job| (job.name.as_str().into(), job.id)).collect();
            local.extend(stored.into_iter().map(|job| Summary {
                id: JobId::STORED,
                name: Some(job.name.into()),
                is_failing: job.is_failing,
                next_run: job.next_run_at.map(moment),
            }));
            let page = query.page(&mut local, query.offset - passed);

            let on_page =
                page.iter().filter(|job| job.id == JobId::STORED).filter_map(|job| ids.get(job.name.as_ref()?));
            let rows = node.read(Selection::Ids(&on_page.copied().collect::<Vec<_>>())).await?;
            let statuses = node.statuses(node.load_all(rows)).await?;
            let mut stored: HashMap<_, _> = statuses.into_iter().map(|status| (status.name.clone(), status)).collect();
            let status = |job: &Summary| match job.id {
                JobId::STORED => stored.remove(job.name.as_deref()?),
                id => node.scheduler.status_in_memory(Target::Id(id)).ok(),
            };
            Ok(JobPage { jobs: page.iter().filter_map(status).collect(), total })
        })
    }

    async fn read(&self, selection: Selection<'_>) -> Result<Vec<JobRow>, Error> {
        self.read_in_turn(self.store.read(selection)).await
    }

    async fn statuses(&self, jobs: Vec<StoredJob>) -> Result<Vec<JobStatus>, Error> {
        let ids: Vec<i64> = jobs.iter().filter(|job| job.memory.recorded > 0).map(|job| job.row.id).collect();
        let mut runs: HashMap<i64, Vec<RunRow>> = HashMap::new();
        if !ids.is_empty() {
            for (job, run) in self.read_in_turn(self.store.history(&ids)).await? {
                runs.entry(job).or_default().push(run);
            }
        }
        let members = self.members().await?;
        let status = |job: StoredJob| {
            let runs = runs.remove(&job.row.id).unwrap_or_default();
            self.status_of(job, runs, &members)
        };
        Ok(jobs.into_iter().map(status).collect())
    }

    fn status_of(&self, job: StoredJob, runs: Vec<RunRow>, members: &[Member]) -> JobStatus {
        let can_run = |member: &Member| {
            member.has_code_for(&job.row) && member.abilities.pools.iter().any(|pool| pool == job.pool())
        };
        let is_orphaned = !members.iter().any(can_run);
        let StoredJob { row, memory, plan, now, .. } = job;
        let names =
            |test: &dyn Fn(&Member) -> bool| members.iter().filter(|m| test(m)).map(|m| m.row.name.clone()).collect();
        let newest = members.iter().filter_map(|member| member.declaration_of(&row.name)).max();
        let task = row.definition.task.as_ref().and_then(|task| self.scheduler.0.declarations.task(task));
        let stored = StoredStatus {
            task_description: task
                .filter(|_| plan.spec.options().description.is_none())
                .and_then(|task| Some(task.description()?.to_owned())),
            is_orphaned,
            running_on: names(&|member| memory.claims.iter().any(|claim| claim.node == member.row.id)),
            outdated_nodes: names(&|member| member.declaration_of(&row.name).is_some_and(|own| Some(own) < newest)),
            problem: row.progress.problem.clone(),
        };
        let declared = row.definition.schedule_override.as_ref().and_then(|_| {
            let row = JobRow {
                definition: Definition { schedule_override: None, ..row.definition.clone() },
                ..JobRow::default()
            };
            Some(lock(&self.plans).read(&row, None, &plan.zone).ok()?.spec)
        });
        let recent = runs.into_iter().take(self.scheduler.0.config.history).map(|run| record(memory.key, run));
        JobStatus {
            key: memory.key,
            source: if row.definition.task.is_some() { Source::Closure } else { Source::Attribute },
            task: row.definition.task.map(|name| crate::job::TaskCall {
                name: name.into(),
                payload: row.payload.as_deref().unwrap_or("null").into(),
            }),
            spec: plan.spec,
            declared,
            default_zone: plan.zone,
            now: moment(now),
            is_failing: row.progress.failing || stored.problem.is_some(),
            last_error: row.progress.problem.or(row.progress.last_error).map(Into::into),
            recent: recent.collect(),
            rules: memory.rules,
            name: row.name,
            stored: Some(Box::new(stored)),
        }
    }
}

fn listing(query: &JobQuery, offset: usize, limit: usize) -> Listing {
    Listing {
        search: Some(query.search.clone()).filter(|search| !search.is_empty()),
        group: query.group.clone(),
        pool: query.pool.clone().map(|pool| (pool, DEFAULT_POOL)),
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
