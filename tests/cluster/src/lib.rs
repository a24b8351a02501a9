//! The jobs of the nodes under test. Each prints what it does, for the test to count.

use std::env::var;
use std::time::Duration;

use scheduled_runtime::{Builder, JobContext, Payload, Scheduler, scheduled, task};
use scheduled_sql::{SqlStore, Transaction};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

/// Ends the process when standard input closes, so that a test that is killed leaves nothing behind.
pub fn exit_with_the_test() {
    std::thread::spawn(|| {
        _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(1);
    });
}

/// Starts a node with the name, lease and store that the environment gives.
///
/// # Errors
///
/// A variable is missing, or the node cannot start.
pub async fn join(builder: Builder) -> anyhow::Result<Scheduler> {
    let builder = builder.node_name(var("NAME")?).lease(Duration::from_millis(var("LEASE_MILLIS")?.parse()?));
    let store = SqlStore::builder().table_prefix(var("PREFIX")?).connect(var("URL")?).await?;
    Ok(builder.start_with(store).await?)
}

/// Prints a line in the shape of [`say`]'s, for something that is no run.
pub fn announce(what: &str) {
    println!("{what} - - 0");
}

/// Prints `WHAT JOB RUN_ID OCCURRENCE`.
pub fn say(what: &str, cx: &JobContext) {
    println!("{what} {} {} {}", cx.name(), cx.run_id(), cx.scheduled_at().as_millisecond());
}

/// Takes `millis`, unless the node has its own length for every run.
async fn spend(millis: u64, cx: &JobContext) {
    say("start", cx);
    let millis = var("RUN_MILLIS").map_or(millis, |millis| millis.parse().expect("a number"));
    tokio::time::sleep(Duration::from_millis(millis)).await;
    say("end", cx);
}

#[task]
async fn work(Payload(millis): Payload<u64>, cx: JobContext) {
    spend(millis, &cx).await;
}

#[task]
fn crash(cx: &JobContext) {
    say("start", cx);
    std::process::exit(1);
}

/// Waits first, so that the runs that were claimed with it are in progress.
#[task]
async fn abort(Payload(millis): Payload<u64>, cx: JobContext) {
    spend(millis, &cx).await;
    std::process::abort();
}

/// Its first attempt queries the database until that fails. Later ones query it once.
#[task]
async fn query(cx: JobContext) -> anyhow::Result<()> {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(&var("URL")?).await?;
    say("start", &cx);
    loop {
        sqlx::query("SELECT 1").execute(&mut connection).await?;
        if cx.attempt() > 1 {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[scheduled(cron = "${REPORT_CRON:-}", scope = "cluster", name = "report", misfire = "all", overlap = "allow")]
async fn report(cx: JobContext) {
    spend(0, &cx).await;
}

#[scheduled(cron = "${BEAT_CRON:-}", scope = "node", name = "beat")]
async fn beat(cx: JobContext) {
    say("beat", &cx);
}

macro_rules! payment {
    ($task:ident, $database:ty) => {
        /// Writes its occurrence to a table, in the store's transaction.
        #[task]
        async fn $task(
            mut tx: Transaction<$database>,
            Payload((table, millis)): Payload<(String, u64)>,
            cx: JobContext,
        ) -> sqlx::Result<()> {
            let (job, occurrence) = (cx.name(), cx.scheduled_at().as_millisecond());
            let insert = format!("INSERT INTO {table} VALUES ('{job}', {occurrence})");
            sqlx::query(AssertSqlSafe(insert)).execute(&mut *tx).await?;
            spend(millis, &cx).await;
            Ok(())
        }
    };
}

payment!(pay_sqlite, sqlx::Sqlite);
#[cfg(feature = "postgres")]
payment!(pay_postgres, sqlx::Postgres);
#[cfg(feature = "mysql")]
payment!(pay_mysql, sqlx::MySql);
