//! What the scheduler asks a store for.

use super::{JobRow, Micros, Queue};

/// Which jobs to read or lock. Payloads and kept values are left out, except where it says otherwise.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// Those with these ids.
    Ids(&'a [i64]),
    /// Those with these ids that no other transaction has locked.
    Unlocked(&'a [i64]),
    /// Those with these ids, with their payloads and kept values.
    Payloads(&'a [i64]),
    /// Those with these names. A read, though not a lock, includes their payloads.
    Names(&'a [String]),
    /// Those in this group.
    Group(&'a str),
    /// Those with an attempt in progress.
    Running,
    /// Those that are due, with their payloads and kept values where these are small.
    Due(Due<'a>),
    /// Up to this many task jobs of format 1 that ended with a failure, which that format does not protect from pruning.
    UnmarkedFailures(usize),
    /// The first that match, by id, up to the listing's limit.
    Matching {
        /// The conditions. Its order and offset are ignored.
        listing: &'a Listing,
        /// The id before the first.
        after: i64,
    },
    /// Those that have a `wake_at` or are running, by id.
    Active {
        /// The id before the first.
        after: i64,
        /// The most rows to take.
        limit: usize,
    },
}

/// Jobs that are due, the earliest of each queue first.
#[derive(Clone, Copy, Debug)]
pub struct Due<'a> {
    /// How many from which queues.
    pub takes: &'a [Take],
    /// The latest `wake_at`.
    pub by: Micros,
    /// A node's annotated jobs. If they are given, other annotated jobs and rows of a newer format are passed over.
    pub declared: Option<&'a [String]>,
}

/// The part of a [`Due`] that is for one queue.
#[derive(Clone, Debug)]
pub struct Take {
    /// The queue.
    pub queue: Queue,
    /// The earliest `wake_at`.
    pub from: Micros,
    /// The most rows.
    pub limit: usize,
}

/// The work that is due and in progress, at one instant.
#[derive(Clone, Debug, Default)]
pub struct Backlog {
    /// For each [`Take`], the `wake_at` of its rows.
    pub due: Vec<Vec<Micros>>,
    /// How many jobs are running on all nodes, by their `pool`.
    pub running: Vec<(Option<String>, usize)>,
}

/// Which jobs to list. Each condition that is set must hold.
#[derive(Clone, Debug)]
pub struct Listing {
    /// Text that the name holds when it is in lower case.
    pub search: Option<String>,
    /// The group.
    pub group: Option<String>,
    /// The pool, and the pool of jobs that name none.
    pub pool: Option<(String, &'static str)>,
    /// The task.
    pub task: Option<String>,
    /// Text that `last_error` holds.
    pub error: Option<String>,
    /// The `status`.
    pub status: Option<&'static str>,
    /// Whether it is failing, or its row cannot be used.
    pub failing: Option<bool>,
    /// What comes first. Ties go by the bytes of the name.
    pub order: Order,
    /// How many jobs to pass over.
    pub offset: usize,
    /// The most jobs to return.
    pub limit: usize,
}

/// The order of a listing.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    /// By name.
    Name,
    /// Failing jobs first.
    FailingFirst,
    /// The soonest next run first, and jobs without one last.
    NextRun,
}

/// A job in a listing, with what it is sorted by.
#[derive(Clone, Debug)]
pub struct Listed {
    /// Its id.
    pub id: i64,
    /// Its name.
    pub name: String,
    /// Whether it is failing, or its row cannot be used.
    pub is_failing: bool,
    /// Its next occurrence.
    pub next_run_at: Option<Micros>,
}

/// Jobs in a forecast.
#[derive(Clone, Debug)]
pub enum ForecastGroup {
    /// Jobs with one trigger and no `repeat`, whose occurrences follow from the next one.
    Alike {
        /// A schedule, options, a zone and a `next_run_at` that fire in the same minutes as theirs.
        like: Box<JobRow>,
        /// How many they are.
        count: usize,
        /// Some of their names.
        names: Vec<String>,
    },
    /// The id of any other job.
    Alone(i64),
}

/// What to delete. Rows of a newer format always stay.
#[derive(Clone, Copy, Debug)]
pub enum Prune {
    /// Task jobs that have finished and are not remembered, if that was before a time or they are not among the latest.
    EndedJobs {
        /// The time.
        before: Micros,
        /// How many may stay.
        keep: u64,
    },
    /// Task jobs that failed before this time.
    FailedJobs(Micros),
    /// Each `remembered_until` that has passed at this time. Its job is then like any other that has ended.
    Remembered(Micros),
    /// Records of runs that ended before a time, except those of failed jobs.
    Runs {
        /// The time.
        before: Micros,
        /// The id of the last job that has been dealt with, or 0.
        after_job: i64,
    },
}
