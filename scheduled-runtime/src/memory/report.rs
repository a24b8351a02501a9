//! What a shutdown reports.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use scheduled_core::rules::Run;

use crate::RunId;

/// What became of the runs that were in progress when shutdown began.
#[derive(Clone, Debug, Default)]
pub struct ShutdownReport {
    pub(crate) finished: usize,
    pub(crate) cut_off: Vec<CutOffRun>,
    pub(crate) not_started: usize,
    pub(crate) duration: Duration,
}

/// A run that outlasted the grace period, or was waiting for a retry.
#[derive(Clone, Debug)]
pub struct CutOffRun {
    job: String,
    id: RunId,
    scheduled_at: Timestamp,
}

impl ShutdownReport {
    /// Whether nothing was cut off or left unstarted.
    #[must_use]
    pub fn is_clean(&self) -> bool {
        self.cut_off.is_empty() && self.not_started == 0
    }

    /// How many attempts ended within the grace period.
    #[must_use]
    pub fn finished(&self) -> usize {
        self.finished
    }

    /// The runs that did not. An async one has been told to drop; a sync one goes on until it returns or the process
    /// exits.
    #[must_use]
    pub fn cut_off(&self) -> &[CutOffRun] {
        &self.cut_off
    }

    /// How many one-shots, `run_now` calls and submitted closures were due and still waiting, and so never ran.
    #[must_use]
    pub fn not_started(&self) -> usize {
        self.not_started
    }

    /// How long the shutdown took.
    #[must_use]
    pub fn duration(&self) -> Duration {
        self.duration
    }
}

impl fmt::Display for ShutdownReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, finished, cut_off) = (self.duration.as_secs_f64(), self.finished, self.cut_off.len());
        write!(f, "shut down in {seconds:.1} s: {finished} run(s) finished, {cut_off} cut off")?;
        let names: Vec<&str> = self.cut_off.iter().take(20).map(CutOffRun::job).collect();
        if !names.is_empty() {
            write!(f, " ({})", names.join(", "))?;
        }
        if self.not_started == 0 { Ok(()) } else { write!(f, ", {} due and never started", self.not_started) }
    }
}

impl CutOffRun {
    pub(crate) fn new(job: String, id: RunId, run: &Run) -> Self {
        Self { job, id, scheduled_at: run.scheduled_at.timestamp() }
    }

    /// The job's name.
    #[must_use]
    pub fn job(&self) -> &str {
        &self.job
    }

    /// The run's id.
    #[must_use]
    pub fn run_id(&self) -> RunId {
        self.id
    }

    /// The run's occurrence.
    #[must_use]
    pub fn scheduled_at(&self) -> Timestamp {
        self.scheduled_at
    }
}
