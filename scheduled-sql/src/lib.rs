//! Durable jobs that run once per cluster, for the `scheduled` job scheduler, on SQLite, PostgreSQL and MySQL.
//!
//! ```standalone_crate
//! use std::time::Duration;
//! use scheduled_runtime::{Job, Payload, Scheduler, scheduled, task, trigger};
//! use scheduled_sql::SqlStore;
//!
//! #[scheduled(cron = "0 0 1 1 * *", scope = "cluster", name = "invoices")]
//! async fn send_invoices() {}
//!
//! #[task]
//! async fn cancel_order(Payload(id): Payload<u64>) {}
//!
//! # #[tokio::main] async fn main() -> anyhow::Result<()> {
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! let store = SqlStore::connect("sqlite://jobs.db").await?;
//! let scheduler = Scheduler::builder().start_with(store).await?;
//!
//! let timeout = Job::call(cancel_order, &42).name("order-42").trigger(trigger::after(Duration::from_mins(30)));
//! scheduler.add(timeout).await?; // It is committed now, and outlives this process.
//! # scheduler.shutdown().await;
//! # Ok(()) }
//! ```
//!
//! | Feature | Gives |
//! |---|---|
//! | `sqlite` (default) | SQLite, compiled in |
//! | `postgres` | PostgreSQL |
//! | `mysql` | MySQL and MariaDB |
//! | `tls` | TLS to the server, through rustls |

#![cfg_attr(not(any(feature = "sqlite", feature = "postgres", feature = "mysql")), allow(unused))]

mod builder;
mod driver;
mod error;
mod error_class;
mod galera;
mod migration;
mod node_locks;
mod pool;
mod repeatable_read;
mod scheduler_ext;
mod server;
mod session;
mod statement;
mod store;
mod tables;
mod transaction;

pub use builder::Builder;
pub use driver::Backend;
pub use error::Error;
pub use scheduler_ext::{OpenTransaction, SchedulerExt};
pub use sqlx;
pub use statement::Database;
pub use store::SqlStore;
pub use transaction::Transaction;
