//! Cron expressions, triggers, a job's options and its rules, for the `scheduled` job scheduler.
//!
//! This crate is pure logic: it reads no clock and runs no job. Programs use it through `scheduled-runtime`, which
//! re-exports what they need. On its own it is a cron library: see [`Cron`].
//!
//! The hidden items serve the project's other crates, and may change in any version.

mod calendar;
mod cron;
mod datetime;
#[doc(hidden)]
pub mod duration;
mod error;
mod forecast;
mod moment;
mod parsing;
#[doc(hidden)]
pub mod placeholder;
mod preview;
#[doc(hidden)]
pub mod queue;
#[doc(hidden)]
pub mod rules;
mod small_list;
#[doc(hidden)]
pub mod spec;
pub mod trigger;
#[doc(hidden)]
pub mod zone;

pub use calendar::Calendar;
pub use cron::{Cron, CronError, Dialect};
pub use error::SpecError;
#[doc(hidden)]
pub use forecast::ForecastBuilder;
pub use forecast::{Forecast, ForecastMinute};
#[doc(hidden)]
pub use moment::Moment;
#[doc(hidden)]
pub use parsing::nearest;
pub use preview::Preview;
#[doc(hidden)]
pub use small_list::SmallList;
pub use spec::{Backoff, IfExists, Misfire, Overlap, Scope};
pub use trigger::{Schedule, Trigger, TriggerContext};
