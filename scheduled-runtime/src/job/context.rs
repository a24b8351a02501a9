use std::fmt;
use std::sync::Arc;

use jiff::{Timestamp, ZonedDateTime};

use super::{Attempt, RunId};

/// What a run knows about itself. It is cheap to clone.
///
/// ```
/// use scheduled_runtime::{Job, JobContext};
///
/// let export = Job::blocking(|cx: JobContext| {
///     for page in 0..1000 {
///         if cx.is_cancelled() {
///             break;
///         }
///         println!("{} writes page {page} for {}", cx.name(), cx.scheduled_at());
///     }
///     Ok(())
/// });
/// ```
#[derive(Clone)]
pub struct JobContext(pub(crate) Arc<Attempt>);

impl JobContext {
    /// The job's name.
    #[must_use]
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The occurrence that this run is for, without jitter. For `run_now`, it is when that was called.
    #[inline]
    #[must_use]
    pub fn scheduled_at(&self) -> Timestamp {
        self.0.plan.run.scheduled_at.timestamp()
    }

    /// The same on the clocks of the job's zone. Take a day or a month from this: a [`Timestamp`] prints in UTC.
    ///
    /// Where triggers have zones of their own, it is the first one's.
    #[must_use]
    pub fn scheduled_at_local(&self) -> ZonedDateTime {
        let zone = self.0.plan.zone.as_ref().unwrap_or(self.0.scheduler.zone());
        self.scheduled_at().to_zoned_datetime(zone.clone())
    }

    /// When this attempt started.
    #[inline]
    #[must_use]
    pub fn started_at(&self) -> Timestamp {
        self.0.started.wall.timestamp()
    }

    /// Which attempt this is, from 1.
    #[must_use]
    pub fn attempt(&self) -> u32 {
        self.0.plan.run.attempt
    }

    /// Identifies the run. It stays the same across retries and takeovers, so it serves as an idempotency key.
    #[must_use]
    pub fn run_id(&self) -> RunId {
        self.0.run_id()
    }

    /// Whether the run has timed out, or was cancelled, replaced, removed or cut off by shutdown.
    ///
    /// An async job is dropped at its next `.await` anyway. A sync job cannot be stopped, so a long one should check.
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.0.stop_reason().is_some()
    }

    /// Completes when [`is_cancelled`](Self::is_cancelled) becomes true.
    pub async fn cancelled(&self) {
        self.0.stopped().await;
    }
}

impl fmt::Debug for JobContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobContext")
            .field("name", &self.name())
            .field("run_id", &self.run_id())
            .field("scheduled_at", &self.scheduled_at())
            .field("attempt", &self.attempt())
            .finish()
    }
}
