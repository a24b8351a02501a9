//! Real processes, killed, frozen and cut off. The leases are short, and every wait is for an event.

mod crashes;
mod deploys;
mod harness;
mod outages;
mod programs;
mod proxy;
mod released;
mod scrapes;
#[path = "../../../../scheduled-sql/tests/support/mod.rs"]
mod support;
mod together;

use cluster_tests as _;
