//! A REST API and a dashboard for a [`Scheduler`]: see every job, and start, stop or change it.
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

mod access;
mod api;
mod change;
mod listing;
mod log;
mod names;
mod pages;
mod problem;
mod schedule;
mod server;

use axum::extract::DefaultBodyLimit;
use axum::{Router, middleware};
use scheduled_runtime::{JobStatus, Reply, Scheduler};

pub use access::Auth;
pub use server::{Server, serve};

/// Room for a payload of 1 MiB and the rest of its job.
const MAX_BODY_BYTES: usize = 2 * 1024 * 1024;

/// The dashboard at `/` and the API at `/api`.
///
/// Every link in it is relative, so it works under any prefix, also one that a proxy strips. `nest_service` answers
/// both `/admin` and `/admin/`; `nest` answers only the spelling that it was given.
pub fn router(scheduler: Scheduler, auth: Auth) -> Router {
    if let Some(fault) = auth.fault() {
        log::must_see!(ERROR, "{fault}");
    }
    let admin = Admin { scheduler, auth };
    Router::new()
        .merge(api::routes())
        .merge(pages::routes())
        .route_layer(middleware::from_fn_with_state(admin.clone(), access::admit))
        .merge(pages::public_routes())
        .route_layer(middleware::from_fn(pages::explain))
        .route_layer(middleware::from_fn(access::isolate))
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(admin)
}

/// What every handler has.
#[derive(Clone)]
struct Admin {
    scheduler: Scheduler,
    auth: Auth,
}

impl Admin {
    async fn job_if_named(&self, name: Option<&str>) -> Result<Option<JobStatus>, problem::Problem> {
        let Some(name) = name else { return Ok(None) };
        Ok(Some(self.scheduler.status(name).await?))
    }

    /// Makes a call that reads every job. On the async threads, it would hold up the jobs that run there.
    async fn scan<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Scheduler) -> Reply<T> + Send + 'static,
    ) -> Result<T, problem::Problem> {
        let scheduler = self.scheduler.clone();
        Ok(tokio::task::spawn_blocking(move || call(&scheduler)).await?.await?)
    }
}
