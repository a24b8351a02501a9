//! Listing jobs: the filters, the order and the page.

use std::cmp::Ordering;
use std::sync::Arc;

use scheduled_core::Moment;
use scheduled_core::spec::Options;

use super::{JobId, TaskCall};
use crate::config::DEFAULT_POOL;
use crate::{JobState, JobStatus};

/// Which jobs [`Scheduler::jobs`](crate::Scheduler::jobs) lists. The default is the first 100 of all jobs, by name.
///
/// ```
/// # use scheduled_runtime::{Job, JobQuery, Scheduler, trigger};
/// # #[tokio::main] async fn main() -> Result<(), scheduled_runtime::Error> {
/// # let scheduler = Scheduler::builder().without_annotated_jobs().start()?;
/// # scheduler.add(Job::blocking(|_| Ok(())).name("backup").trigger(trigger::cron("@daily")?)).await?;
/// let page = scheduler.jobs(JobQuery::new().search("BACK").limit(20)).await?;
/// assert_eq!((page.total(), page.jobs()[0].name()), (1, "backup"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct JobQuery {
    /// In lower case.
    pub(crate) search: String,
    pub(crate) group: Option<String>,
    pub(crate) pool: Option<String>,
    pub(crate) task: Option<String>,
    pub(crate) error: Option<String>,
    pub(crate) state: Option<JobState>,
    pub(crate) failing: Option<bool>,
    pub(crate) order: JobOrder,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

/// The order of a listing. Ties go by name, with unnamed jobs last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobOrder {
    /// By name.
    #[default]
    Name,
    /// Jobs that have failed and not succeeded since come first.
    FailingFirst,
    /// The soonest next run comes first, and jobs without one last.
    NextRun,
}

/// One page of a listing.
#[derive(Clone, Debug)]
pub struct JobPage {
    pub(crate) jobs: Vec<JobStatus>,
    pub(crate) total: usize,
}

/// What a listing sorts a job by.
pub(crate) struct Summary {
    pub(crate) id: JobId,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) is_failing: bool,
    pub(crate) next_run: Option<Moment>,
}

impl JobPage {
    /// The jobs on this page.
    #[must_use]
    pub fn jobs(&self) -> &[JobStatus] {
        &self.jobs
    }

    /// How many jobs match, on all pages.
    #[must_use]
    pub fn total(&self) -> usize {
        self.total
    }
}

impl Default for JobQuery {
    fn default() -> Self {
        let (search, order) = (String::new(), JobOrder::Name);
        Self {
            search,
            group: None,
            pool: None,
            task: None,
            error: None,
            state: None,
            failing: None,
            order,
            offset: 0,
            limit: 100,
        }
    }
}

impl JobQuery {
    /// The default query.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only jobs whose name holds this text, in any letter case.
    pub fn search(self, text: impl Into<String>) -> Self {
        Self { search: text.into().trim().to_lowercase(), ..self }
    }

    /// Only the jobs of this group.
    pub fn group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into().trim().to_owned()), ..self }
    }

    /// Only the jobs on this pool.
    pub fn pool(self, pool: impl Into<String>) -> Self {
        Self { pool: Some(pool.into().trim().to_owned()), ..self }
    }

    /// Only the jobs that run this task.
    pub fn task(self, task: impl Into<String>) -> Self {
        Self { task: Some(task.into().trim().to_owned()), ..self }
    }

    /// Only jobs whose [last error](JobStatus::last_error) holds this text, in any letter case, and that have not
    /// succeeded since.
    pub fn error_contains(self, text: impl Into<String>) -> Self {
        Self { error: Some(text.into().trim().to_owned()), ..self }
    }

    /// Only jobs in this state.
    pub fn state(self, state: JobState) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Only jobs that are failing, or only those that are not.
    pub fn failing(self, failing: bool) -> Self {
        Self { failing: Some(failing), ..self }
    }

    /// The order of the jobs.
    pub fn order(self, order: JobOrder) -> Self {
        Self { order, ..self }
    }

    /// How many matching jobs to pass over.
    pub fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// The most jobs on the page.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Whether a job passes the filters on what it is.
    pub(crate) fn admits(&self, options: &Options, task: Option<&TaskCall>) -> bool {
        (self.group.is_none() || self.group == options.group)
            && self.pool.as_deref().is_none_or(|pool| pool == options.pool.as_deref().unwrap_or(DEFAULT_POOL))
            && self.task.as_deref().is_none_or(|wanted| task.is_some_and(|task| *task.name == *wanted))
    }

    /// Whether a job passes the filters on how it fares.
    pub(crate) fn admits_state(&self, state: JobState, is_failing: bool, last_error: Option<&str>) -> bool {
        self.state.is_none_or(|wanted| wanted == state)
            && self.failing.is_none_or(|wanted| wanted == is_failing)
            && self.error.as_deref().is_none_or(|text| {
                is_failing && last_error.is_some_and(|error| error.to_lowercase().contains(&text.to_lowercase()))
            })
    }

    /// Whether it passes the search. That is slower than the other filters, so a listing does it outside the lock.
    pub(crate) fn finds(&self, job: &Summary) -> bool {
        let name = || job.name.as_deref().map_or_else(|| job.id.name(), str::to_lowercase);
        self.search.is_empty() || name().contains(&self.search)
    }

    /// The jobs on the page that begins at `offset`. Only those are sorted.
    pub(crate) fn page<'a>(&self, found: &'a mut [Summary], offset: usize) -> &'a [Summary] {
        let end = offset.saturating_add(self.limit).min(found.len());
        let start = offset.min(end);
        for (boundary, within) in [(end, found.len()), (start, end)] {
            if boundary < within {
                found[..within].select_nth_unstable_by(boundary, |a, b| self.compare(a, b));
            }
        }
        found[start..end].sort_unstable_by(|a, b| self.compare(a, b));
        &found[start..end]
    }

    fn compare(&self, a: &Summary, b: &Summary) -> Ordering {
        let first = match self.order {
            JobOrder::Name => Ordering::Equal,
            JobOrder::FailingFirst => b.is_failing.cmp(&a.is_failing),
            JobOrder::NextRun => a.next_run.unwrap_or(Moment::MAX).cmp(&b.next_run.unwrap_or(Moment::MAX)),
        };
        first.then_with(|| (a.name.is_none(), &a.name, a.id).cmp(&(b.name.is_none(), &b.name, b.id)))
    }
}
