//! One suite for every store, in simulated time. What needs no store runs in memory too.

mod cluster;
mod connecting;
mod contention;
mod control;
mod declarations;
mod fixture;
mod forecast;
mod listing;
mod migrating;
mod operator;
mod policies;
mod restarts;
mod settling;
mod site;
#[path = "../support/mod.rs"]
mod support;
mod transactions;
mod world;
