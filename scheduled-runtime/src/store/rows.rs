use super::Micros;

/// The newest format of a job that this version knows. It leaves a job of a higher format alone.
///
/// A job has the lowest format whose nodes would treat it rightly. Format 2 adds default retries, failed jobs,
/// remembered names and suspects in a crash.
pub const FORMAT: i64 = 2;

/// A stored job.
#[derive(Clone, Debug, Default)]
pub struct JobRow {
    /// Never used again, even by a later job of the same name.
    pub id: i64,
    /// Starts at 1, and grows with each write.
    pub revision: i64,
    /// Unique, compared byte by byte.
    pub name: String,
    /// What the job is.
    pub definition: Definition,
    /// Where it stands.
    pub progress: Progress,
    /// A task's payload, as JSON.
    pub payload: Option<String>,
    /// The value that the job keeps between runs, as JSON.
    pub kept: Option<String>,
    /// The size in bytes of `payload` and `kept`, if a claim left them out for being large. Otherwise 0.
    pub bytes_left_out: usize,
}

impl JobRow {
    /// Whether a newer version has written it. Such a row is never written back.
    pub(crate) fn is_newer(&self) -> bool {
        self.progress.format > FORMAT
    }

    pub(crate) fn version(&self) -> Version {
        Version { id: self.id, revision: self.revision, wake_at: self.progress.wake_at }
    }
}

/// The columns that a program or an operator sets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    /// The task that runs it. `None` for an annotated function, which is found by the job's name.
    pub task: Option<String>,
    /// The triggers it was declared or added with, as text.
    pub schedule: String,
    /// The triggers that an operator put in their place.
    pub schedule_override: Option<String>,
    /// The options that were set, as a JSON object.
    pub options: Option<String>,
    /// Its zone, unless its options or triggers name one.
    pub zone: Option<String>,
    /// A copy of the `group` option.
    pub group: Option<String>,
    /// A copy of the `pool` option.
    pub pool: Option<String>,
    /// The name in lower case, if that differs, for searches.
    pub folded_name: Option<String>,
    /// Whether it is paused.
    pub paused: bool,
}

/// The columns that change with each run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The [`FORMAT`] that a node must know to change the row.
    pub format: i64,
    /// What the rules remember and which nodes hold its runs, as JSON. `None` until a node has seen the row.
    pub state: Option<String>,
    /// When a node must next look at the job.
    pub wake_at: Option<Micros>,
    /// Where it waits for that.
    pub queue: Queue,
    /// The next occurrence.
    pub next_run_at: Option<Micros>,
    /// When the schedule ended.
    pub ended_at: Option<Micros>,
    /// Until when it must be kept although it has ended, or 0.
    pub remembered_until: Micros,
    /// What it is doing, in one word. It is `running` while an attempt is in progress.
    pub status: String,
    /// Whether the latest attempt failed, or there is a `problem`.
    pub failing: bool,
    /// The message of the latest failure.
    pub last_error: Option<String>,
    /// Why the row cannot be used.
    pub problem: Option<String>,
}

/// Jobs that wait together, in the order of their `wake_at`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Queue {
    /// `wake_pool`: the pool in which they need room. Empty if they need none.
    pub pool: String,
    /// `wake_queue`: what else they have in common. Empty until a node of format 2 has written the row.
    pub name: String,
}

/// What a row must still hold for a change to apply. An operator announces an edit through `wake_at` alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the columns of the same names")]
pub struct Version {
    pub id: i64,
    pub revision: i64,
    pub wake_at: Option<Micros>,
}

/// A change to one job.
#[derive(Debug)]
pub struct Change {
    /// The row as it was read.
    pub version: Version,
    /// What to do to it.
    pub write: Write,
}

/// What to do to a row.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "most are updates")]
pub enum Write {
    /// Update it, and add one to its revision.
    Update {
        /// Its new progress.
        progress: Progress,
        /// Its name and its definition, if either has changed.
        definition: Option<Box<(String, Definition)>>,
        /// Its payload, if that has changed.
        payload: Option<String>,
        /// Its kept value, if that has changed.
        kept: Option<String>,
        /// Attempts that have ended.
        runs: Vec<RunRow>,
    },
    /// Delete it.
    Delete {
        /// Whether it may have recorded runs to delete too.
        has_history: bool,
    },
}

/// An attempt that has ended.
#[derive(Clone, Debug, Default)]
pub struct RunRow {
    /// Counts the job's recorded attempts.
    pub position: i64,
    /// It replaces the job's earlier record in this slot, which bounds the history.
    pub slot: i64,
    /// The run's number.
    pub run: i64,
    /// Counts from 1.
    pub attempt: i64,
    /// Its occurrence.
    pub scheduled_at: Micros,
    /// When it was claimed.
    pub started_at: Micros,
    /// When it ended.
    pub finished_at: Micros,
    /// How it ended, in one word.
    pub outcome: String,
    /// The name of the node that ran it.
    pub node: String,
    /// What went wrong.
    pub error: Option<String>,
}

/// A node of the cluster.
#[derive(Clone, Debug)]
pub struct NodeRow {
    /// Never used again.
    pub id: i64,
    /// The name its builder gave it.
    pub name: String,
    /// When it joined.
    pub started_at: Micros,
    /// When it last renewed its lease.
    pub heartbeat_at: Micros,
    /// The tasks, pools and declarations it has, as JSON.
    pub abilities: String,
    /// Whether it is alive.
    pub liveness: Liveness,
    /// What it was doing at its last heartbeat.
    pub activity: Activity,
    /// When another node found it silent. That holds only if it is after `heartbeat_at`.
    pub silent_since: Micros,
}

/// Whether a node takes work. The numbers are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// It claims jobs.
    #[default]
    Active = 0,
    /// It claims none for now.
    Standby = 1,
    /// Its shutdown has begun, so its end is no crash.
    Stopping = 2,
}

/// What a store knows of a node's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// It is taken to be alive for this long after its heartbeat.
    Lease(Micros),
    /// The operating system says that its process lives.
    Alive,
    /// The operating system says that its process is gone.
    Dead,
}

/// The answer to a renewal.
#[derive(Clone, Debug)]
pub struct Heartbeat {
    /// The time on the database's clock.
    pub now: Micros,
    /// Every node, perhaps without its name and abilities. The caller is missing if it has been evicted.
    pub nodes: Vec<NodeRow>,
}
