//! A job scheduler: annotate a function, call [`start`], and it runs on time.
//!
//! ```no_run,standalone_crate
//! use scheduled_runtime::scheduled;
//!
//! #[scheduled(cron = "0 0 2 * * *", zone = "Europe/Berlin")]
//! fn backup() -> std::io::Result<()> {
//!     std::fs::copy("app.db", "app.db.bak").map(drop)
//! }
//!
//! fn main() -> Result<(), scheduled_runtime::Error> {
//!     scheduled_runtime::start()?.block_until_signal();
//!     Ok(())
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | Declare a job | [`scheduled`] |
//! | Set up pools, state and the error handler | [`Builder`] |
//! | Add, pause and inspect jobs while the program runs | [`Scheduler`], [`Job`] and [`trigger`] |
//! | Test in simulated time | [`Clock`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `tasks` | `#[task]` handlers with a serde payload |
//! | `store` | What a store such as `scheduled-sql` builds on. That crate turns it on. |
//! | `metrics` | Counters and histograms through the `metrics` facade |
//! | `cron` | The `cron` crate's `Schedule` as a trigger |
//! | `linkme` | Registration by the linker, so that no code runs before `main` |

#![cfg_attr(not(feature = "store"), allow(dead_code, unused_imports, reason = "some items serve only the cluster"))]

mod builder;
mod clock;
#[cfg(feature = "store")]
mod cluster;
mod config;
mod declare;
mod error;
mod executor;
mod job;
mod log;
mod memory;
mod mutex;
mod reply;
mod scheduler;
// For `scheduled-sql`, which requires this exact version.
#[cfg(feature = "store")]
#[doc(hidden)]
pub mod store;

pub use builder::Builder;
pub use clock::Clock;
#[cfg(feature = "store")]
pub use cluster::NodeStatus;
#[doc(hidden)]
pub use declare::private as __private;
pub use declare::{Parameter, ParameterSetup};
#[cfg(feature = "tasks")]
pub use declare::{Payload, TaskInfo};
pub use error::{Error, ErrorKind};
pub use jiff;
pub use job::{
    Failure, FailureKind, Job, JobContext, JobError, JobEvent, JobOrder, JobPage, JobQuery, JobState, JobStatus,
    Permanent, RunId, RunRecord, RunResult,
};
pub use memory::{CutOffRun, ShutdownReport};
pub use reply::Reply;
pub use scheduled_core::{
    Backoff, Calendar, Cron, CronError, Dialect, Forecast, ForecastMinute, IfExists, Misfire, Overlap, Preview,
    Schedule, Scope, SpecError, Trigger, TriggerContext, trigger,
};
/// Runs a function on a schedule, once the scheduler has started.
///
/// ```standalone_crate
/// use scheduled_runtime::{JobContext, scheduled};
///
/// struct Db;
///
/// /// Copies the database to cold storage.
/// #[scheduled(cron = "0 0 2 * * *", zone = "Europe/Berlin", retries = 3)]
/// fn backup(db: &Db) -> std::io::Result<()> {
///     Ok(())
/// }
///
/// #[scheduled(fixed_rate = "${HEARTBEAT:4s}", initial_delay = "1s")]
/// async fn heartbeat(cx: JobContext) {
///     println!("due at {}", cx.scheduled_at());
/// }
///
/// let scheduler = scheduled_runtime::Scheduler::builder().state(Db).start()?;
/// assert_eq!(scheduler.status("backup").wait()?.schedule(), "at 02:00 every day (Europe/Berlin)");
/// # Ok::<(), scheduled_runtime::Error>(())
/// ```
///
/// | Options | Say |
/// |---|---|
/// | `cron`, `fixed_rate`, `fixed_delay`, `trigger` | When it runs. An attribute has one; stack attributes for more. |
/// | `initial_delay`, `zone`, `dialect`, `time_unit` | How that trigger is read. `initial_delay` alone runs once. |
/// | `name`, `group`, `description` | What it is called. The defaults are its path and its doc comment. |
/// | `pool`, `priority`, `overlap`, `misfire`, `timeout`, `jitter` | How it runs, as on [`Job`] |
/// | `retries`, `backoff`, `on_error` | What follows a failure |
/// | `repeat`, `start_at`, `end_at`, `calendar`, `paused`, `run_on_start` | Which occurrences it keeps |
/// | `scope`, `recover` | Where it runs when there is a store |
/// | `crate` | The path of this crate, if the dependency is renamed |
///
/// Text may hold `${KEY}` or `${KEY:default}`, filled in at start from the environment or [`Builder::properties`].
///
/// The function takes any [`Parameter`]s and returns `()` or `Result<(), E>`. In an `impl` block it needs a receiver
/// that names its type, as in `self: &Tokens`.
pub use scheduled_macros::scheduled;
/// Makes a function a handler that jobs can name, and give a [`Payload`].
///
/// ```standalone_crate
/// use std::time::Duration;
/// use scheduled_runtime::{Job, Payload, task, trigger};
///
/// #[task]
/// async fn cancel_order(Payload(id): Payload<u64>) {
///     println!("cancelling order {id}");
/// }
///
/// let scheduler = scheduled_runtime::start()?;
/// let timeout = Job::call(cancel_order, &42).name("order-42").trigger(trigger::after(Duration::from_mins(30)));
/// scheduler.add(timeout).wait()?;
/// # Ok::<(), scheduled_runtime::Error>(())
/// ```
///
/// The task has its function's bare name, unless it is written `#[task(name = "..")]`. Its other parameters and its
/// return type are those of a [`scheduled`] function.
#[cfg(feature = "tasks")]
pub use scheduled_macros::task;
#[cfg(feature = "store")]
#[doc(hidden)]
pub use scheduler::transactions;
pub use scheduler::{Group, JobHandle, Pool, Scheduler, Shutdown};

/// Starts every annotated job with the default settings. Short for `Scheduler::builder().start()`.
///
/// # Errors
///
/// See [`Builder::start`].
pub fn start() -> Result<Scheduler, Error> {
    Scheduler::builder().start()
}
