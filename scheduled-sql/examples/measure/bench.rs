//! Tables for one measurement, and the nodes on them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::{Builder, Job, JobContext, Scheduler, task, trigger};
use scheduled_sql::SqlStore;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

pub(crate) struct Bench {
    pub(crate) url: String,
    pub(crate) prefix: String,
    pub(crate) tally: Arc<Tally>,
    nodes: Vec<Scheduler>,
}

#[derive(Default)]
pub(crate) struct Tally {
    runs: AtomicUsize,
    pub(crate) lateness: Mutex<Vec<Duration>>,
}

impl Tally {
    pub(crate) fn count(&self) {
        self.runs.fetch_add(1, Ordering::Relaxed);
    }
}

#[task]
async fn nothing(tally: &Tally) {
    tally.count();
}

#[task]
async fn slow(tally: &Tally) {
    tokio::time::sleep(Duration::from_millis(50)).await;
    tally.count();
}

#[task]
async fn timed(tally: &Tally, cx: JobContext) {
    tally.lateness.lock().unwrap().push(Timestamp::now().duration_since(cx.scheduled_at()).unsigned_abs());
    tally.count();
}

#[task]
async fn failing() -> Result<()> {
    anyhow::bail!("the partner answered 502")
}

impl Bench {
    /// The median time that a new node takes to open the store and join.
    pub(crate) async fn start_up(&mut self) -> Result<Duration> {
        let mut starts = Vec::new();
        for _ in 0..9 {
            self.stop_nodes().await;
            let began = Instant::now();
            self.node(|builder| builder).await?;
            starts.push(began.elapsed());
        }
        self.stop_nodes().await;
        starts.sort_unstable();
        Ok(starts[starts.len() / 2])
    }

    /// Takes out the median and the greatest lateness of the `timed` runs so far.
    pub(crate) fn take_lateness(&self) -> (Duration, Duration) {
        let mut lateness = std::mem::take(&mut *self.tally.lateness.lock().unwrap());
        lateness.sort_unstable();
        (lateness[lateness.len() / 2], lateness[lateness.len() - 1])
    }

    pub(crate) fn new(url: &str) -> Self {
        let prefix = format!("m{:x}_", fastrand::u32(..));
        Self { url: url.to_owned(), prefix, tally: Arc::default(), nodes: Vec::new() }
    }

    pub(crate) async fn node(&mut self, settings: impl FnOnce(Builder) -> Builder) -> Result<Scheduler> {
        let store = SqlStore::builder().table_prefix(&self.prefix).connect(&self.url).await?;
        let builder = Scheduler::builder().without_annotated_jobs().shared_state(self.tally.clone());
        self.nodes.push(settings(builder).start_with(store).await?);
        Ok(self.nodes[self.nodes.len() - 1].clone())
    }

    pub(crate) fn runs(&self) -> usize {
        self.tally.runs.load(Ordering::Relaxed)
    }

    pub(crate) async fn until_runs(&self, runs: usize) {
        while self.runs() < runs {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    /// Returns once every completion is written.
    pub(crate) async fn stop_nodes(&mut self) {
        for stopping in self.nodes.drain(..).map(|node| node.shutdown()).collect::<Vec<_>>() {
            stopping.await;
        }
    }

    pub(crate) async fn sql(&self, sql: &str) -> Result<()> {
        sqlx::any::install_default_drivers();
        let mut connection = AnyConnection::connect(&self.url).await?;
        sqlx::raw_sql(AssertSqlSafe(sql.replace("scheduled_", &self.prefix))).execute(&mut connection).await?;
        Ok(connection.close().await?)
    }

    pub(crate) async fn clean_up(mut self) -> Result<()> {
        self.stop_nodes().await;
        let tables = ["jobs", "runs", "nodes", "declarations", "schema", "clock"];
        self.sql(&tables.map(|table| format!("DROP TABLE scheduled_{table}")).join("; ")).await
    }
}

/// Adds jobs `0..count`, in calls of 10,000.
pub(crate) async fn add(node: &Scheduler, count: usize, job: impl Fn(usize) -> Job) -> Result<()> {
    for from in (0..count).step_by(10_000) {
        node.add_all((from..count.min(from + 10_000)).map(&job)).await?;
    }
    Ok(())
}

/// A job that is not due for a long time.
pub(crate) fn waiting(number: usize) -> Job {
    Job::task("nothing").name(format!("order-{number}")).trigger(trigger::after(Duration::from_hours(1000)))
}
