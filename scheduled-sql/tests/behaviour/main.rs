//! One suite for every store, in simulated time. What needs no store runs in memory too.

mod cluster;
mod connecting;
mod connections;
mod contention;
mod control;
mod declarations;
mod fixture;
mod forecast;
mod links;
mod listing;
mod migrating;
mod mysql;
mod operator;
mod policies;
mod postgres;
mod relay;
mod restarts;
mod settling;
mod sharing;
mod site;
mod sqlite;
mod storing;
#[path = "../support/mod.rs"]
mod support;
mod transactions;
mod upgrade;
mod world;
