//! The calls that read many jobs, or look ahead.

use scheduled_core::ForecastBuilder;
use scheduled_core::spec::Spec;

use crate::job::{Summary, Target, never_runs};
use crate::{Error, Forecast, JobPage, JobQuery, Preview, Reply, Schedule, Scheduler};

impl Scheduler {
    /// One page of the jobs that match. Jobs keep running meanwhile, so it is not a snapshot of one instant.
    #[cfg_attr(not(feature = "store"), expect(clippy::needless_pass_by_value, reason = "a query is built in the call"))]
    pub fn jobs(&self, query: JobQuery) -> Reply<JobPage> {
        let (mut found, mut batch, mut next) = (Vec::new(), Vec::new(), Some(0));
        while let Some(from) = next {
            next = self.0.executor.scan(|engine, _| engine.reader().summaries(&query, from, &mut batch));
            found.extend(batch.drain(..).filter(|job| query.finds(job)));
        }
        #[cfg(feature = "store")]
        if let Some(node) = self.node() {
            return self.list_with_store(node, query, found);
        }
        let total = found.len();
        let status = |job: &Summary| self.status_in_memory(Target::Id(job.id)).ok();
        Ok(JobPage { jobs: query.page(&mut found, query.offset).iter().filter_map(status).collect(), total }).into()
    }

    /// When jobs will start in the coming 24 hours, which shows where they pile up.
    ///
    /// Every run is taken to be instant, jitter is left out, and a custom trigger counts only for the instant that it
    /// has named. This reads every job, those in memory on the calling thread, while they keep running.
    ///
    /// ```
    /// # use scheduled_runtime::{Job, Scheduler, trigger};
    /// # #[tokio::main] async fn main() -> Result<(), scheduled_runtime::Error> {
    /// # let scheduler = Scheduler::builder().without_annotated_jobs().start()?;
    /// for name in ["backup", "report"] {
    ///     scheduler.add(Job::blocking(|_| Ok(())).name(name).trigger(trigger::cron("@hourly")?)).await?;
    /// }
    /// let forecast = scheduler.forecast().await?;
    /// let busiest = forecast.minutes().iter().max_by_key(|minute| minute.count()).unwrap();
    /// assert_eq!(busiest.examples().collect::<Vec<_>>(), ["backup", "report"]);
    /// # Ok(()) }
    /// ```
    pub fn forecast(&self) -> Reply<Forecast> {
        let mut forecast = ForecastBuilder::new(self.with_engine(|_, now| now.wall), self.0.config.zone.clone());
        let (mut batch, mut next) = (Vec::new(), Some(0));
        while let Some(from) = next {
            next = self.0.executor.scan(|engine, _| engine.reader().snapshots(from, &mut batch));
            for job in batch.drain(..) {
                forecast.add(job.name.unwrap_or_else(|| job.id.name().into()), job.spec, job.state);
            }
        }
        #[cfg(feature = "store")]
        if let Some(node) = self.node() {
            let forecast = forecast.finish();
            return node
                .client
                .call(crate::cluster::Touches::Nothing, |client| async move { client.forecast(forecast).await });
        }
        Ok(forecast.finish()).into()
    }

    /// What a job that was added now with these triggers would do.
    ///
    /// ```
    /// # use scheduled_runtime::{Scheduler, trigger};
    /// # let scheduler = Scheduler::builder().without_annotated_jobs().start()?;
    /// let preview = scheduler.preview([trigger::cron("0 3 * * *")?])?;
    /// assert_eq!(preview.describe(), "at 03:00 every day");
    /// assert_eq!(preview.upcoming().take(5).count(), 5);
    /// # Ok::<(), scheduled_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`add`](Self::add) would refuse the triggers.
    pub fn preview(&self, triggers: impl IntoIterator<Item = Schedule>) -> Result<Preview, Error> {
        let spec = Spec::new(triggers.into_iter().collect(), None)?;
        Preview::of_new_job(&spec, self.clock().wall(), &self.0.config.zone).ok_or_else(never_runs)
    }
}
