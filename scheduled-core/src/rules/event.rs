use std::time::Duration;

use jiff::SignedDuration;

use super::{Answer, Blame, Question, Run};
use crate::Moment;

/// Something that happened to a job.
#[derive(Debug)]
pub enum Event {
    /// The job is new, or replaces one whose runs go on. Its schedule starts now, and nothing before now was missed.
    Added,
    /// A recurring job was added in its place. [`Conflict::redeclared`](super::Conflict::redeclared) makes this event.
    Replaced {
        /// Whether the triggers in force are as before.
        same_triggers: bool,
        /// Whether the options that move occurrences are as before, too.
        same_timing: bool,
    },
    /// Its name stays taken for this long after it ends, unless it has such a time already.
    Remember(Duration),
    /// It has failed, and a newer job has taken its name.
    Superseded,
    /// Its [`Wake`] has come. At most one run starts.
    Due {
        /// Whether its pool has a free slot.
        room: bool,
    },
    /// An attempt has ended.
    Finished {
        /// The run's number.
        run: u64,
        /// How it ended.
        outcome: Outcome,
    },
    /// Puts a run's retry off by up to a tenth of its wait, so that jobs that failed together do not return together.
    SpreadRetry {
        /// The run's number.
        run: u64,
    },
    /// An attempt was lost with its process, and will never report.
    CutOff {
        /// The run's number.
        run: u64,
        /// Whether it may have caused that.
        blame: Blame,
    },
    /// An attempt was handed out, and never began. It is due again, whatever `recover` says.
    Unstarted {
        /// The run's number.
        run: u64,
    },
    /// A custom trigger has answered a [`Question`].
    Answered(Box<Answer>),
    /// An answer was lost with its process, so its question must be put again.
    AskAgain,
    /// Start no occurrence and no retry until `Resume`.
    Pause,
    /// Undo `Pause`. Time spent paused was not missed.
    Resume,
    /// Like `Pause`, for the whole scheduler's standby. It is independent of the job's own pause.
    Hold,
    /// Undo `Hold`.
    Release,
    /// Start the attempt that waits for a retry or, with none, run once as soon as overlap allows. A pause holds neither.
    RunNow,
    /// Give a failed job's run a fresh set of attempts.
    Retry,
    /// The job has finished, and its last attempt failed, but its state was stored in a format that does not say so.
    MarkFailed,
    /// End the runs in progress.
    Cancel,
    /// End the schedule. Runs in progress go on.
    End,
    /// The spec has other triggers now.
    Rescheduled,
    /// Like `Rescheduled`, but a deploy did it, so the new triggers also cover the time that no node was running.
    Redeclared {
        /// When the job was first declared. An `initial_delay` counts from then.
        since: Moment,
    },
    /// The wall clock was set, or the machine slept, by this much.
    ClockStepped(SignedDuration),
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It returned without an error.
    Succeeded,
    /// It returned an error, panicked or timed out.
    Failed {
        /// Whether another attempt could help.
        retryable: bool,
    },
    /// It was replaced, cancelled or removed.
    Cancelled,
    /// The program declined to run it. It counts as skipped.
    Vetoed,
}

/// What the timetable must do after a step.
#[derive(Debug)]
pub enum Effect {
    /// Start this attempt, and report its end as [`Event::Finished`].
    Start(Run),
    /// Cancel the attempt in progress of the run with this number.
    Cancel(u64),
    /// Occurrences were dropped because the job was running.
    Skipped(Dropped),
    /// Occurrences were dropped because they were late.
    Missed(Dropped),
    /// This run was cut off and will not run again. Report it.
    Lost(Run),
    /// Ask a custom trigger, outside any lock, and report [`Event::Answered`].
    Ask(Box<Question>),
}

/// Occurrences that will not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dropped {
    /// How many. Past a thousand at once, it is estimated from the first ones.
    pub count: u64,
}

/// When a job next needs [`Event::Due`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wake {
    /// It may have passed.
    pub at: Moment,
    /// Whether the event can wait until the job's pool has a free slot. It cannot when it cancels the job's own run.
    pub needs_room: bool,
}
