//! Nodes in real time, and a task whose `Transaction` does as its payload says.

use std::sync::{Arc, Mutex};

use scheduled_runtime::{Builder, ErrorKind, Job, JobContext, JobError, JobState, Payload, Scheduler, task};
use tokio::sync::Semaphore;

use crate::support::{Db, Kind};
use crate::world::{Log, eventually, trigger};

pub(crate) struct Site {
    pub(crate) db: Db,
    pub(crate) log: Arc<Log>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) failures: Arc<Mutex<Vec<String>>>,
}

/// Runs wait at it until the test lets them pass.
pub(crate) struct Gate(pub(crate) Semaphore);

impl Gate {
    async fn pass(&self) {
        self.0.acquire().await.unwrap().forget();
    }
}

#[task]
async fn gated(gate: &Gate, log: &Log, cx: JobContext) {
    log.start(&cx);
    gate.pass().await;
}

pub(crate) fn in_real_time(kind: Kind, test: impl AsyncFnOnce(&Site)) {
    at(Db::new(kind), test);
}

pub(crate) fn at(db: Db, test: impl AsyncFnOnce(&Site)) {
    let gate = Arc::new(Gate(Semaphore::new(0)));
    let site = Site { db, log: Arc::default(), gate, failures: Arc::default() };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        site.db.sql("CREATE TABLE scheduled_paid (n BIGINT)").await;
        test(&site).await;
    });
}

impl Site {
    pub(crate) fn builder(&self) -> Builder {
        let failures = self.failures.clone();
        let builder = Scheduler::builder().without_annotated_jobs().shared_state(self.log.clone());
        let builder = builder.shared_state(self.gate.clone());
        builder.error_handler(move |failure| failures.lock().unwrap().push(failure.to_string()))
    }

    pub(crate) async fn node(&self) -> Scheduler {
        self.builder().start_with(self.db.open().await.unwrap()).await.unwrap()
    }

    /// A job whose `Transaction` takes these steps: `pay`, `wait`, `cancel`, `prepare` for ever, or SQL.
    pub(crate) fn steps(&self, name: &str, steps: &[&str]) -> Job {
        let sql = |step: &&str| step.replace("pay", "INSERT INTO scheduled_paid VALUES (1)");
        let steps: Vec<_> = steps.iter().map(|step| sql(step).replace("scheduled_", &self.db.prefix)).collect();
        Job::task(format!("steps-{:?}", self.db.kind)).payload(&steps).name(name).trigger(trigger("after 0s"))
    }

    pub(crate) async fn started(&self, job: &str, times: usize) {
        eventually(async || self.log.of(job).len() >= times).await;
    }

    pub(crate) async fn paid(&self) -> i64 {
        self.db.sql("SELECT count(*) FROM scheduled_paid").await[0]
    }
}

pub(crate) async fn finished(node: &Scheduler, job: &str) {
    eventually(async || matches!(node.status(job).await.unwrap().state(), JobState::Finished | JobState::Failed)).await;
}

pub(crate) async fn removed(node: &Scheduler, job: &str) {
    eventually(async || node.status(job).await.is_err_and(|error| error.kind() == ErrorKind::UnknownJob)).await;
}

macro_rules! steps {
    ($feature:literal, $function:ident, $name:literal, $database:ty) => {
        #[cfg(feature = $feature)]
        #[task(name = $name)]
        async fn $function(
            mut tx: scheduled_sql::Transaction<$database>,
            Payload(steps): Payload<Vec<String>>,
            gate: &Gate,
            log: &Log,
            cx: JobContext,
        ) -> Result<(), JobError> {
            let earlier = log.start(&cx);
            for step in steps {
                match step.as_str() {
                    "wait" => gate.pass().await,
                    "prepare" => loop {
                        sqlx::query("SELECT 1, 2").persistent(false).execute(&mut *tx).await?;
                    },
                    "cancel" => cx.handle().cancel(),
                    // More often than the three crashes that lose a run.
                    sql if (sql.contains("KILL") || sql.contains("terminate")) && earlier >= 4 => {}
                    _ => _ = sqlx::Executor::execute(&mut *tx, sqlx::raw_sql(sqlx::AssertSqlSafe(step))).await?,
                }
            }
            Ok(())
        }
    };
}
steps!("sqlite", sqlite_steps, "steps-Sqlite", sqlx::Sqlite);
steps!("postgres", postgres_steps, "steps-Postgres", sqlx::Postgres);
steps!("mysql", mysql_steps, "steps-MySql", sqlx::MySql);
