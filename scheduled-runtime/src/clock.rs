//! The only module that reads the time.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use scheduled_core::Moment;
use tokio::runtime::Handle;
use tokio::sync::watch;

/// Nanoseconds on the monotonic clock, from when the [`Clock`] was made.
pub(crate) type Tick = u64;

/// One instant, on both clocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Now {
    pub(crate) tick: Tick,
    pub(crate) wall: Moment,
}

impl Now {
    #[inline]
    pub(crate) fn tick_after(self, wait: Option<Duration>) -> Option<Tick> {
        wait.map(|wait| self.tick.saturating_add(ticks(wait)))
    }

    /// The tick at which the wall clock will show `instant`, or this one if it has.
    #[inline]
    pub(crate) fn tick_at(self, instant: Moment) -> Tick {
        self.tick.saturating_add(instant.nanos().saturating_sub(self.wall.nanos()))
    }
}

/// The time that a scheduler goes by: the system's, or a simulated one for tests.
///
/// ```
/// use std::time::Duration;
/// use scheduled_runtime::{Clock, Job, Scheduler, trigger};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// // In a #[tokio::test(start_paused = true)]:
/// let clock = Clock::simulated("2027-03-25T12:00Z".parse()?);
/// let scheduler = Scheduler::builder().without_annotated_jobs().clock(clock).start()?;
/// scheduler.add(Job::new(|_| async { Ok(()) }).name("nightly").trigger(trigger::cron("0 2 * * *")?)).await?;
///
/// tokio::time::sleep(Duration::from_hours(7 * 24)).await;
/// assert_eq!(scheduler.status("nightly").await?.runs(), 7);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Clock(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    source: Source,
    /// The sum of all steps, in nanoseconds.
    shift: AtomicI64,
    stepped: watch::Sender<()>,
}

#[derive(Debug)]
enum Source {
    System { origin: std::time::Instant },
    Simulated { origin: tokio::time::Instant, start: Moment, runtime: Option<Handle> },
}

impl Clock {
    /// The system's clocks. This is the default.
    #[must_use]
    pub fn system() -> Self {
        Self::new(Source::System { origin: std::time::Instant::now() })
    }

    /// A clock that shows `start` now and then follows tokio's, so that it leaps ahead when tokio's time is paused.
    ///
    /// Paused time stands still while a sync job runs.
    #[must_use]
    pub fn simulated(start: Timestamp) -> Self {
        let (origin, runtime) = (tokio::time::Instant::now(), Handle::try_current().ok());
        Self::new(Source::Simulated { origin, start: start.into(), runtime })
    }

    fn new(source: Source) -> Self {
        Self(Arc::new(Inner { source, shift: AtomicI64::new(0), stepped: watch::Sender::new(()) }))
    }

    /// The time on the wall clock.
    #[must_use]
    pub fn now(&self) -> Timestamp {
        self.wall().timestamp()
    }

    /// Moves this clock's wall time alone, as setting the system's clock or waking from suspend does.
    pub fn step(&self, by: SignedDuration) {
        let by = i64::try_from(by.as_nanos()).unwrap_or(if by.is_negative() { i64::MIN } else { i64::MAX });
        _ = self.0.shift.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |shift| Some(shift.saturating_add(by)));
        self.0.stepped.send_replace(());
    }

    pub(crate) fn is_simulated(&self) -> bool {
        matches!(self.0.source, Source::Simulated { .. })
    }

    /// Changes with each [`step`](Self::step).
    pub(crate) fn steps(&self) -> watch::Receiver<()> {
        self.0.stepped.subscribe()
    }

    #[inline]
    pub(crate) fn shift(&self) -> i64 {
        self.0.shift.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn tick(&self) -> Tick {
        ticks(match &self.0.source {
            Source::System { origin } => origin.elapsed(),
            Source::Simulated { origin, runtime, .. } => {
                // Outside its runtime, tokio's clock is the system's.
                let _inside = runtime.as_ref().map(Handle::enter);
                origin.elapsed()
            }
        })
    }

    pub(crate) fn wall(&self) -> Moment {
        let unshifted = match &self.0.source {
            Source::System { .. } => Moment::MIN.after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
            Source::Simulated { start, .. } => start.after(Duration::from_nanos(self.tick())),
        };
        Moment::from_nanos(unshifted.nanos().saturating_add_signed(self.shift()))
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::system()
    }
}

#[inline]
pub(crate) fn ticks(duration: Duration) -> Tick {
    Moment::MIN.after(duration).nanos()
}

/// The first of two instants that may not come. It is on each run's path, where an iterator's `min` is slower.
#[inline]
pub(crate) fn earliest(a: Option<Tick>, b: Option<Tick>) -> Option<Tick> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}
