use super::{JobRow, Micros};

/// Which jobs to read or lock.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// Those with these ids.
    Ids(&'a [i64]),
    /// Those with these ids that no other transaction has locked.
    Unlocked(&'a [i64]),
    /// Those with these names.
    Names(&'a [String]),
    /// Those in this group.
    Group(&'a str),
    /// Those with an attempt in progress.
    Running,
    /// Those that are due and of a known format, the earliest first.
    Due {
        /// Their `wake_pool`.
        pool: &'a str,
        /// The code that the node has.
        handlers: &'a Handlers,
        /// The earliest `wake_at`.
        from: Micros,
        /// The latest.
        by: Micros,
        /// The most rows to take.
        limit: usize,
    },
    /// Like [`Self::Due`], but those that `handlers` cannot run, and those of a newer format.
    #[expect(missing_docs, reason = "as there")]
    Orphaned { pool: &'a str, handlers: &'a Handlers, by: Micros, limit: usize },
    /// Those that have a `wake_at` or are running, by id.
    Active {
        /// The id before the first.
        after: i64,
        /// The most rows to take.
        limit: usize,
    },
}

/// The stored jobs that a node has code for.
#[derive(Clone, Debug, Default)]
pub struct Handlers {
    /// The names of its tasks.
    pub tasks: Vec<String>,
    /// The names of its annotated cluster jobs.
    pub jobs: Vec<String>,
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

/// What is past keeping.
#[derive(Clone, Copy, Debug)]
pub enum Retention {
    /// Task jobs that ended before a time, or are not among the latest to end.
    EndedJobs {
        /// The time.
        before: Micros,
        /// How many may stay.
        keep: u64,
    },
    /// Records of runs that ended before this time.
    Runs(Micros),
}
