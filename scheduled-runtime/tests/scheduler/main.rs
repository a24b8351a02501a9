//! The scheduler's behaviour in one process, through its public API, in simulated time where it can be.

mod clocks;
mod control;
mod crowds;
mod custom_triggers;
mod failures;
mod forecast;
mod listing;
mod misfire;
mod observing;
mod overlap;
mod pools;
mod random;
mod real_time;
mod shutdown;
mod support;
mod tokio_tasks;
mod triggers;
