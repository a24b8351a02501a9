//! A REST API and a dashboard for a [`Scheduler`](scheduled_runtime::Scheduler): see every job, and start, stop or
//! change it.
//!
//! Nest [`router`] in an axum app under any prefix, or let [`serve`] listen on an address of its own.
//!
//! ```
//! use scheduled_admin::Auth;
//!
//! # let scheduler = scheduled_runtime::Scheduler::builder().without_annotated_jobs().start()?;
//! # let secret = "a long random secret";
//! let admin = scheduled_admin::router(scheduler.clone(), Auth::token(secret));
//! let app: axum::Router = axum::Router::new().nest_service("/admin", admin);
//! # Ok::<(), scheduled_runtime::Error>(())
//! ```
//!
//! The API is under `/api`, and describes itself at `/api/openapi.json`.

mod api;
mod auth;
mod command;
mod cookie;
mod error;
mod log;
mod middleware;
mod names;
mod pages;
mod params;
mod router;
mod schedule;
mod server;
mod state;
mod ui;

pub use auth::Auth;
pub use router::router;
pub use server::{Server, serve};
