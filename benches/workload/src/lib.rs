//! The work that every contender does, and how it is measured. `java/Workload.java` is the same for the JVM.
//!
//! A contender is a program that takes `VARIANT WORK JOBS [PERIOD_MS ROUNDS]` and prints one JSON object of figures.

pub mod cron;
mod ledger;
mod process;

use std::time::{Duration, Instant};

pub use ledger::{Ledger, Slot};
pub use process::resident_bytes;

/// Longer than any benchmark lasts.
pub const HOUR: Duration = Duration::from_secs(3600);
pub const NAP: Duration = Duration::from_millis(1);

/// What a job does besides noting when it started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Body {
    /// Nothing, in an async function.
    Async,
    /// Nothing, in a sync function.
    Sync,
    /// It yields once, so it needs a second poll.
    Yield,
    /// It waits for [`NAP`] on tokio's timer, as it would for a socket.
    Wait,
}

/// A scheduler under test.
pub trait Contender {
    /// Adds a job that runs when its slot is first due, and then once a period.
    fn add_recurring(&mut self, slot: Slot, body: Body);
    /// Adds a job that runs once, when its slot is due in this round.
    fn add_once(&mut self, slot: Slot, round: usize);
    /// Adds a job with a cron expression and a zone of its own.
    fn add_cron(&mut self, slot: Slot, expression: &str, zone: &str);
    /// Adds a job that does nothing, after `delay` and then each hour if it `recurs`.
    fn add_waiting(&mut self, delay: Duration, recurs: bool);
}

/// The command line.
pub struct Task {
    pub variant: String,
    pub work: String,
    pub numbers: Vec<usize>,
}

impl Task {
    pub fn from_args() -> Self {
        let mut args = std::env::args().skip(1);
        let (variant, work) = args.next().zip(args.next()).expect("usage: VARIANT WORK JOBS [PERIOD_MS ROUNDS]");
        Self { variant, work, numbers: args.map(|number| number.parse().expect("a whole number")).collect() }
    }

    /// Does the work, prints its figures and ends the process.
    pub fn run(&self, contender: &mut impl Contender) -> ! {
        match self.numbers[..] {
            [jobs] => wait(contender, &self.work, jobs),
            [jobs, period, rounds] => fire(contender, &self.work, jobs, Duration::from_millis(period as u64), rounds),
            _ => panic!("expected JOBS, or JOBS PERIOD_MS ROUNDS"),
        }
        std::process::exit(0)
    }
}

/// Adds jobs that are not due for an hour or more, in no order.
///
/// `add` and `idle` add recurring jobs to a new process. `add-again` adds one-shots once as many have come and gone.
fn wait(contender: &mut impl Contender, work: &str, jobs: usize) {
    let delays: Vec<Duration> =
        (0..jobs as u64).map(|job| HOUR + Duration::from_millis(job * 7919 % 3_600_000)).collect();
    let recurs = work != "add-again";
    (0..if recurs { 1 } else { jobs }).for_each(|_| contender.add_waiting(Duration::from_millis(300), false));
    std::thread::sleep(Duration::from_millis(600));
    let (before, began) = (resident_bytes(), Instant::now());
    delays.iter().for_each(|delay| contender.add_waiting(*delay, recurs));
    let add_ns = began.elapsed().as_nanos() as f64 / jobs as f64;
    std::thread::sleep(Duration::from_millis(300));
    let mut figures = vec![("add_ns", add_ns), ("bytes", (resident_bytes() - before) / jobs as f64)];
    if work == "idle" {
        let (switches, cpu, seconds) = (process::context_switches(), process::cpu_time(), 3);
        std::thread::sleep(Duration::from_secs(seconds));
        // This thread's own sleep is one of the switches.
        figures.push(("wakeups", (process::context_switches() - switches - 1) as f64 / seconds as f64));
        figures.push(("idle_cpu_ns", (process::cpu_time() - cpu).as_nanos() as f64 / seconds as f64));
    }
    print(&figures);
}

fn fire(contender: &mut impl Contender, work: &str, jobs: usize, period: Duration, rounds: usize) {
    let ledger = Ledger::new(jobs, period, rounds, work == "spread");
    for (job, slot) in ledger.slots().enumerate() {
        match work {
            "together" | "spread" => contender.add_recurring(slot, Body::Async),
            "sync" => contender.add_recurring(slot, Body::Sync),
            "yield" => contender.add_recurring(slot, Body::Yield),
            "wait" => contender.add_recurring(slot, Body::Wait),
            "cron" => contender.add_cron(slot, &cron::every_second(job), cron::ZONES[job % cron::ZONES.len()]),
            "once" => {}
            _ => panic!("unknown work {work:?}"),
        }
    }
    // One-shots need the rest of the period to be added again.
    print(&ledger.watch(if work == "once" { 0.6 } else { 0.98 }, |round| {
        if work == "once" {
            ledger.slots().for_each(|slot| contender.add_once(slot, round));
        }
    }));
}

/// Prints figures in the form that the driver reads.
pub fn print(figures: &[(impl AsRef<str>, f64)]) {
    let fields: Vec<String> = figures.iter().map(|(name, value)| format!("\"{}\": {value}", name.as_ref())).collect();
    println!("{{{}}}", fields.join(", "));
}

/// The value that this share of `values` does not exceed.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}
