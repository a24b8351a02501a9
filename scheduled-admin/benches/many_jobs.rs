//! Times each page and listing with 100,000 jobs, and how late a job starts meanwhile.
//!
//!     cargo bench -p scheduled-admin                  # in memory
//!     .ci/databases cargo bench -p scheduled-admin    # and on PostgreSQL
//!
//! Requests go over loopback, one at a time. No answer is cached.

use std::error::Error;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use scheduled_admin::Auth;
use scheduled_runtime::{Builder, Job, JobContext, Payload, Scheduler, task, trigger};
use scheduled_sql::SqlStore;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TOKEN: &str = "the benchmark's token";
const JOBS: u64 = 100_000;
const FAILING: u64 = 100;
const ROUNDS: usize = 20;
const PROBE_PERIOD: Duration = Duration::from_millis(20);
const PATHS: [&str; 13] = [
    "/jobs",
    "/jobs?search=77",
    "/jobs?order=next_run",
    "/jobs?offset=50000",
    "/job?name=probe",
    "/timeline",
    "/nodes",
    "/api/jobs",
    "/api/jobs?search=77",
    "/api/jobs?state=paused",
    "/api/jobs?order=name&offset=99000&limit=500",
    "/api/jobs/probe/runs",
    "/api/forecast",
];

#[derive(Default)]
struct Lateness(Mutex<Vec<Duration>>);

#[task]
async fn work(Payload(number): Payload<u64>) -> std::result::Result<(), &'static str> {
    if number < FAILING { Err("it fails on purpose") } else { Ok(()) }
}

#[task]
async fn probe(cx: JobContext, lateness: &Lateness) {
    lateness.0.lock().unwrap().push(cx.started_at().duration_since(cx.scheduled_at()).unsigned_abs());
}

/// One-shots all over the day, nightly jobs at 288 times in three zones, and hourly and quarter-hourly ones.
fn job(number: u64, scheduler: &Scheduler, random: &mut fastrand::Rng) -> Result<Job> {
    let job = Job::call(work, &number).name(format!("tenant-{number}/work")).paused(number % 100 == 99);
    let zone = ["UTC", "Europe/Berlin", "America/New_York"][random.usize(..3)];
    Ok(match number % 10 {
        0..4 => job.trigger(trigger::at(scheduler.clock().now() + Duration::from_secs(random.u64(600..86_400)))),
        4..8 => job.trigger(trigger::cron(&format!("{} {} * * *", random.u8(..12) * 5, random.u8(..24)))?).zone(zone),
        8 => job
            .trigger(trigger::fixed_rate(Duration::from_hours(1)))
            .initial_delay(Duration::from_mins(random.u64(1..60))),
        _ => job.trigger(trigger::cron(&format!("{}/15 * * * *", random.u8(..15)))?),
    })
}

fn get(address: SocketAddr, path: &str) -> Result<Duration> {
    let (began, mut answer) = (Instant::now(), String::new());
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut answer)?;
    assert!(answer.starts_with("HTTP/1.0 200"), "{path}: {answer:.500}");
    Ok(began.elapsed())
}

fn print(label: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let [median, p95, longest] = [50, 95, 100].map(|rank| times[(times.len() - 1) * rank / 100].as_secs_f64() * 1e3);
    println!("{label:<46}{median:>9.2}{p95:>9.2}{longest:>9.2}");
}

fn measure(title: &str, start: impl FnOnce(Builder) -> Result<Scheduler>) -> Result<()> {
    let lateness = Arc::new(Lateness::default());
    let scheduler = start(Scheduler::builder().shared_state(lateness.clone()).error_handler(|_| {}))?;
    let mut random = fastrand::Rng::with_seed(1);
    for first in (0..JOBS).step_by(1000) {
        let batch = (first..first + 1000).map(|number| job(number, &scheduler, &mut random));
        scheduler.add_all(batch.collect::<Result<Vec<_>>>()?).wait()?;
    }
    for number in 0..FAILING {
        scheduler.run_now(format!("tenant-{number}/work")).wait()?;
    }
    scheduler.add(Job::task("probe").name("probe").trigger(trigger::fixed_rate(PROBE_PERIOD))).wait()?;
    let server = scheduled_admin::serve(scheduler.clone(), Auth::token(TOKEN), "127.0.0.1:0")?;
    let take_lateness = || std::mem::take(&mut *lateness.0.lock().unwrap());

    println!("\n{:<46}{:>9}{:>9}{:>9}", format!("{title}, in ms"), "median", "p95", "longest");
    std::thread::sleep(Duration::from_secs(2));
    take_lateness();
    std::thread::sleep(Duration::from_secs(5));
    let undisturbed = take_lateness();
    for path in PATHS {
        print(path, (0..ROUNDS).map(|_| get(server.address(), path)).collect::<Result<_>>()?);
    }
    print("lateness of a job, with no requests", undisturbed);
    print("lateness of a job, during the requests", take_lateness());
    server.stop();
    _ = scheduler.shutdown().wait();
    Ok(())
}

fn main() -> Result<()> {
    measure("In memory", |builder| Ok(builder.start()?))?;
    let Ok(url) = std::env::var("SCHEDULED_POSTGRES_URL") else {
        println!("\nPostgreSQL was not measured: set SCHEDULED_POSTGRES_URL to an empty database.");
        return Ok(());
    };
    let runtime = tokio::runtime::Runtime::new()?;
    measure("On PostgreSQL", |builder| {
        runtime.block_on(async {
            Ok(builder.start_with(SqlStore::builder().table_prefix("admin_bench_").connect(url).await?).await?)
        })
    })
}
