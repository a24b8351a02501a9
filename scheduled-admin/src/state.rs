//! The state that the router gives to every handler.

use scheduled_runtime::{JobStatus, Reply, Scheduler};

use crate::auth::Auth;
use crate::error::HttpError;

#[derive(Clone)]
pub(crate) struct AppState {
    pub(crate) scheduler: Scheduler,
    pub(crate) auth: Auth,
}

impl AppState {
    pub(crate) async fn job_if_named(&self, name: Option<&str>) -> Result<Option<JobStatus>, HttpError> {
        let Some(name) = name else { return Ok(None) };
        Ok(Some(self.scheduler.status(name).await?))
    }

    /// Runs a query that reads every job. It uses a blocking thread, so that it does not delay async jobs.
    pub(crate) async fn query_blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Scheduler) -> Reply<T> + Send + 'static,
    ) -> Result<T, HttpError> {
        let scheduler = self.scheduler.clone();
        Ok(tokio::task::spawn_blocking(move || call(&scheduler)).await?.await?)
    }
}
