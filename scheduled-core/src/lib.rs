//! Cron expressions, triggers, a job's options and its rules, for the `scheduled` job scheduler.
//!
//! This crate only decides: it reads no clock and runs nothing. Programs use it through `scheduled-runtime`, which
//! re-exports what they need. On its own it is a cron library: see [`Cron`].
//!
//! The hidden items serve the project's other crates, and may change in any version.

mod calendar;
mod cron;
#[doc(hidden)]
pub mod duration;
mod error;
mod few;
mod forecast;
mod moment;
#[doc(hidden)]
pub mod placeholder;
mod preview;
#[doc(hidden)]
pub mod queue;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod spec;
pub mod trigger;
mod words;
mod written_time;
#[doc(hidden)]
pub mod zone;

pub use calendar::Calendar;
pub use cron::{Cron, CronError, Dialect};
pub use error::SpecError;
#[doc(hidden)]
pub use few::Few;
#[doc(hidden)]
pub use forecast::ForecastBuilder;
pub use forecast::{Forecast, ForecastMinute};
#[doc(hidden)]
pub use moment::Moment;
pub use preview::Preview;
pub use spec::{Backoff, IfExists, Misfire, Overlap, Scope};
pub use trigger::{Schedule, Trigger, TriggerContext};
#[doc(hidden)]
pub use words::nearest;
