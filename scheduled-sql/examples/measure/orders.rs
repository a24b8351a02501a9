//! Jobs that do what real ones do: wait, or write through their transaction.

use std::time::{Duration, Instant};

use anyhow::Result;
use scheduled_runtime::{Job, Payload, task, trigger};
use scheduled_sql::{SchedulerExt, Transaction};
use sqlx::{AssertSqlSafe, PgPool, Postgres};

use crate::bench::{Bench, Tally, add};
use crate::rates::rate;

#[task]
async fn pay(mut tx: Transaction<Postgres>, Payload(table): Payload<String>, tally: &Tally) -> sqlx::Result<()> {
    sqlx::query(AssertSqlSafe(format!("INSERT INTO {table} VALUES (1)"))).execute(&mut *tx).await?;
    tally.count();
    Ok(())
}

#[task]
async fn wait(tally: &Tally) {
    tokio::time::sleep(Duration::from_millis(1)).await;
    tally.count();
}

/// With the default settings. PostgreSQL only.
#[expect(clippy::cast_precision_loss)]
pub(crate) async fn orders(url: &str) -> Result<()> {
    const ORDERS: usize = 20_000;
    for (task, words) in [("wait", "wait 1 ms"), ("pay", "insert a row through their transaction")] {
        let mut bench = Bench::new(url);
        bench.sql("CREATE TABLE scheduled_paid (n BIGINT)").await?;
        let (node, table) = (bench.node(|builder| builder.standby(true)).await?, format!("{}paid", bench.prefix));
        let job = |number| {
            let job = if task == "pay" { Job::task(task).payload(&table) } else { Job::task(task) };
            job.name(format!("order-{number}")).trigger(trigger::after(Duration::ZERO))
        };
        let (pool, began) = (PgPool::connect(url).await?, Instant::now());
        for number in 0..ORDERS / 10 {
            let mut transaction = pool.begin().await?;
            node.add_in(&mut transaction, job(number)).await?;
            transaction.commit().await?;
        }
        let adding = began.elapsed().div_f64((ORDERS / 10) as f64);
        add(&node, ORDERS - ORDERS / 10, |number| job(number + ORDERS)).await?;
        let rate = rate(&mut bench, &[node], ORDERS).await?;
        println!("one-shots that {words}: {adding:.1?} to begin, add_in and commit; {rate:.0} runs a second");
        bench.sql("DROP TABLE scheduled_paid").await?;
        bench.clean_up().await?;
    }
    Ok(())
}
