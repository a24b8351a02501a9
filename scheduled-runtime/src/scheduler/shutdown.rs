use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::executor::Timetable;
use crate::log::must_see;
use crate::reply::BoxFuture;
use crate::{Scheduler, ShutdownReport};

/// A shutdown that has begun: `.await` its report, or [`wait`](Self::wait) for it in sync code.
pub struct Shutdown(BoxFuture<ShutdownReport>);

impl Scheduler {
    /// Starts no more runs, and gives those in progress the grace period, 25 s by default. Then it cancels them.
    ///
    /// Called from one of its own jobs, handlers or listeners, it answers at once with an empty report, since it would
    /// otherwise wait for its own caller.
    #[expect(clippy::must_use_candidate, reason = "shutdown goes on without being awaited")]
    pub fn shutdown(&self) -> Shutdown {
        self.shutdown_within(self.0.grace)
    }

    /// Like [`shutdown`](Self::shutdown), with this grace period. It can shorten that of an earlier call.
    #[expect(clippy::must_use_candidate, reason = "shutdown goes on without being awaited")]
    pub fn shutdown_within(&self, grace: Duration) -> Shutdown {
        #[cfg(feature = "store")]
        self.node().inspect(|node| node.set_activity(crate::store::Activity::Stopping));
        self.with_engine(|engine, now| engine.shut_down(grace, now));
        Shutdown(if self.0.executor.is_called_from_inside() {
            Box::pin(async { ShutdownReport::default() })
        } else {
            Box::pin(self.stopped())
        })
    }

    /// Whether shutdown has begun.
    #[must_use]
    pub fn is_shut_down(&self) -> bool {
        self.read_engine(|engine| engine.check_running().is_err())
    }

    /// Waits for Ctrl-C or SIGTERM, then shuts down. A second signal ends the grace period.
    ///
    /// It also returns when something else has shut the scheduler down. tokio never removes its signal handlers,
    /// so the program should exit afterwards.
    pub async fn run_until_signal(&self) -> ShutdownReport {
        let (scheduler, mut grace) = (self.clone(), self.0.grace);
        let listener = super::signals::listen(move || {
            tracing::info!(target: "scheduled", "shutting down on a signal, with {} s of grace", grace.as_secs());
            scheduler.shutdown_within(std::mem::take(&mut grace));
        });
        let _listener = listener.map_err(|error| must_see!(ERROR, "cannot listen for signals: {error}"));
        let report = self.stopped().await;
        self.report_lost_runtime();
        report
    }

    /// [`run_until_signal`](Self::run_until_signal) for a plain `fn main`.
    ///
    /// # Panics
    ///
    /// It is called in async code on a current-thread runtime, which could then run no async job.
    #[expect(clippy::must_use_candidate, reason = "runs that were cut off are logged too")]
    pub fn block_until_signal(&self) -> ShutdownReport {
        let runtime = &self.0.executor.runtime;
        if runtime.runtime_flavor() == tokio::runtime::RuntimeFlavor::CurrentThread {
            return runtime.block_on(self.run_until_signal());
        }
        crate::reply::block_on(self.run_until_signal())
    }

    pub(crate) fn stopped(&self) -> impl Future<Output = ShutdownReport> + use<> {
        let mut report = self.0.report.subscribe();
        async move { report.wait_for(Option::is_some).await.ok().and_then(|report| report.clone()).unwrap_or_default() }
    }

    pub(crate) fn publish(&self, report: ShutdownReport) {
        #[cfg(feature = "store")]
        if let Some(node) = self.node() {
            let this = self.clone();
            return node.leave(move || this.publish_now(report));
        }
        self.publish_now(report);
    }

    fn publish_now(&self, report: ShutdownReport) {
        self.0.declarations.release();
        if !report.is_clean() {
            must_see!(WARN, "{report}");
        }
        self.0.report.send_replace(Some(report));
    }
}

impl Shutdown {
    /// Blocks this thread until the shutdown has ended.
    #[expect(clippy::must_use_candidate, reason = "runs that were cut off are logged too")]
    pub fn wait(self) -> ShutdownReport {
        crate::reply::block_on(self)
    }
}

impl Future for Shutdown {
    type Output = ShutdownReport;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<ShutdownReport> {
        self.0.as_mut().poll(cx)
    }
}

impl fmt::Debug for Shutdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shutdown").finish_non_exhaustive()
    }
}
