//! One seeded script of random calls, failures and restarts gives the same history in memory and in each store.
//!
//! A stored retry waits up to a tenth longer, which must not change what happens first. So each kind of event has
//! its own minutes of the hour:
//!
//! | Minute | What happens |
//! |---|---|
//! | 0 | Cron occurrences |
//! | 10 to 14 | The script's steps, each at a later second than the last, and the rates that they began |
//! | 15 to 20 | Delays run out |
//! | 30 | Attempts end |
//! | 40 to 47 | Retries start |
//!
//! Set `SCHEDULED_SEEDS` to try more seeds.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::{
    Builder, Error, IfExists, Job, JobContext, JobError, JobEvent, JobQuery, JobState, JobStatus, Overlap, Payload,
    RunRecord, Scheduler, task,
};
use serde::{Deserialize, Serialize};

use crate::support::{Kind, on_each_database};
use crate::world::{START, World, simulate, sleep, trigger};

on_each_database!(super::on: histories_agree);

const STEPS: u64 = 240;
const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const GROUPS: [&str; 2] = ["red", "blue"];
const ONE_SHOTS: [&str; 4] = ["after 0s", "after 0s", "after 5m", "after 65m"];
const RECURRING: [&str; 4] = ["0 0 * * * *", "0 0 */3 * * *", "fixed_rate 2h", "fixed_delay 50m"];

fn on(kind: Kind, test: fn(Kind)) {
    test(kind);
}

fn histories_agree(kind: Kind) {
    let default = if kind == Kind::Sqlite { 3 } else { 1 };
    let seeds = std::env::var("SCHEDULED_SEEDS").map_or(default, |count| count.parse().unwrap());
    let differences: Vec<_> = (0..seeds).filter_map(|seed| first_difference(kind, seed)).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn first_difference(kind: Kind, seed: u64) -> Option<String> {
    let (memory, stored) = (history(None, seed), history(Some(kind), seed));
    let step = memory.iter().zip(&stored).position(|(memory, stored)| memory != stored)?;
    let calls: Vec<_> = memory[..step].iter().map(|step| &*step.call).collect();
    let only = |one: &Step, other: &Step| {
        one.lines().filter(|line| !other.lines().any(|same| same == *line)).collect::<Vec<_>>().join("\n")
    };
    let (call, memory, stored) =
        (&memory[step].call, only(&memory[step], &stored[step]), only(&stored[step], &memory[step]));
    Some(format!("seed {seed}:\n{}\n{call}\nonly in memory:\n{memory}\nonly in the store:\n{stored}", calls.join("\n")))
}

/// A call with its answer, and what followed.
#[derive(Debug, PartialEq)]
struct Step {
    call: String,
    events: Vec<String>,
    jobs: Vec<String>,
}

impl Step {
    fn lines(&self) -> impl Iterator<Item = &str> {
        [&self.call].into_iter().chain(&self.events).chain(&self.jobs).map(String::as_str)
    }
}

fn history(kind: Option<Kind>, seed: u64) -> Vec<Step> {
    let mut steps = Vec::new();
    simulate(kind, async |world| {
        let journal = Arc::<Journal>::default();
        let node = world.start(journal.builder(world)).await;
        let mut script = Script { world, node, journal, random: Rng::with_seed(seed), hour: 0 };
        for step in 0..STEPS {
            world.until(script.hour * 3600 + 600 + step).await;
            let call = format!("{}: {}", seconds(world.clock.now()), script.call(step).await);
            tokio::time::sleep(Duration::from_millis(800)).await;
            let jobs = script.jobs().await.iter().map(describe).collect();
            steps.push(Step { call, events: script.journal.take(), jobs });
        }
        // Nodes that were replaced wait for their runs.
        script.node.shutdown().await;
        sleep(3 * 3600).await;
    });
    steps
}

struct Script<'a> {
    world: &'a World,
    node: Scheduler,
    journal: Arc<Journal>,
    random: Rng,
    hour: u64,
}

impl Script<'_> {
    async fn call(&mut self, step: u64) -> String {
        let (node, name, group) = (self.node.clone(), self.pick(NAMES), self.pick(GROUPS));
        match self.random.u8(..32) {
            0..8 => self.add(name, group, step).await,
            8 => answer("pause", name, node.pause(name).await),
            9 | 10 => answer("resume", name, node.resume(name).await),
            11 | 12 => answer("run_now", name, node.run_now(name).await),
            13 => answer("cancel_runs", name, node.cancel_runs(name).await),
            14 => answer("remove", name, node.remove(name).await),
            15 => {
                let schedule = self.schedule();
                answer("reschedule", (name, schedule), node.reschedule(name, trigger(schedule)).await)
            }
            16 => answer("reset", name, node.reset(name).await),
            17 => answer("retry", name, node.retry(name).await),
            18 => self.retry_a_superseded_job().await,
            19 => answer("retry_all", group, node.retry_all(JobQuery::new().group(group)).await),
            20 => {
                let (state, digit) =
                    (self.pick([JobState::Failed, JobState::Retrying]), self.pick(["1", "2", "broke"]));
                let query = JobQuery::new().state(state).task("scripted").error_contains(digit);
                answer("remove_all", (state, digit), node.remove_all(query).await)
            }
            21 | 22 => self.call_group(group).await,
            23 => self.restart().await,
            _ => {
                let hours = self.pick([1, 1, 1, 1, 1, 2, 2, 5]);
                self.hour += hours;
                format!("wait {hours} h")
            }
        }
    }

    async fn add(&mut self, name: &str, group: &str, step: u64) -> String {
        let plan =
            Plan { added_by: step, failing_attempts: self.pick([0, 0, 1, 9, 9]), extra_hours: self.pick([0, 0, 0, 1]) };
        let (schedule, retries, backoff) =
            (self.schedule(), self.pick([0, 0, 1, 2]), self.pick(["fixed 10m", "fixed 70m"]));
        let job = Job::call(scripted, &plan).name(name).group(group).trigger(trigger(schedule));
        let job = job.retries(retries).option("backoff", backoff);
        let (option, job) = match self.random.u8(..12) {
            0 => ("paused", job.paused(true)),
            1 | 2 if RECURRING.contains(&schedule) => ("repeat 2", job.repeat(2)),
            3 if schedule.starts_with('0') => ("queue", job.overlap(Overlap::Queue)),
            _ => ("", job),
        };
        let (if_exists, job) = match self.random.u8(..8) {
            0 | 1 => ("", job),
            2 => ("Keep", job.if_exists(IfExists::Keep)),
            3 => ("unique_for 2h", job.unique_for(Duration::from_hours(2))),
            4 | 5 => ("KeepWaiting", job.if_exists(IfExists::KeepWaiting)),
            _ => ("Replace", job.if_exists(IfExists::Replace)),
        };
        let added = self.node.add(job).await.map(|handle| handle.was_added());
        answer("add", (name, if_exists, schedule, option, group, retries, backoff, plan), added)
    }

    async fn call_group(&mut self, name: &str) -> String {
        let group = self.node.group(name);
        let (call, reply) = match self.random.u8(..8) {
            0 => ("group pause", group.pause()),
            1..4 => ("group resume", group.resume()),
            4 => ("group run_now", group.run_now()),
            5 => ("group cancel_runs", group.cancel_runs()),
            6 => ("group reset", group.reset()),
            _ => ("group remove", group.remove()),
        };
        answer(call, name, reply.await)
    }

    async fn retry_a_superseded_job(&self) -> String {
        match self.jobs().await.iter().find(|job| job.is_superseded()) {
            Some(job) => answer("retry", stable(job.name()), self.node.retry(job.name()).await),
            None => "no job is superseded".to_owned(),
        }
    }

    /// The old node finishes its runs, since nothing in memory is like a run that is cut off.
    async fn restart(&mut self) -> String {
        if self.world.has_store() {
            self.node.shutdown_within(Duration::from_hours(3));
            self.node = self.world.start(self.journal.builder(self.world)).await;
        }
        "restart".to_owned()
    }

    async fn jobs(&self) -> Vec<JobStatus> {
        let mut jobs = self.node.jobs(JobQuery::new().limit(1000)).await.unwrap().jobs().to_vec();
        jobs.sort_by_cached_key(describe);
        jobs
    }

    fn schedule(&mut self) -> &'static str {
        let schedules = self.pick([ONE_SHOTS, ONE_SHOTS, RECURRING]);
        self.pick(schedules)
    }

    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        self.random.choice(choices).unwrap()
    }
}

fn answer(call: &str, arguments: impl Debug, result: Result<impl Debug, Error>) -> String {
    format!("{call} {arguments:?} -> {:?}", result.map_err(|error| error.kind()))
}

fn describe(job: &JobStatus) -> String {
    let flags = [(job.is_paused(), "paused"), (job.is_failing(), "failing"), (job.is_superseded(), "superseded")];
    let flags: Vec<_> = flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).collect();
    // A store counts the occurrences that `overlap` drops when the run ends, and memory as they pass.
    let when_idle = (job.active_runs() == 0).then(|| (job.next_run().map(seconds), job.skipped(), job.missed()));
    let results: Vec<_> = job.recent_runs().iter().map(RunRecord::result).collect();
    format!(
        "{} {:?} {flags:?} {:?} {:?}, declared {:?}; {} runs, {} active, {} failures, {:?}; next, skipped, missed {when_idle:?}; {results:?}",
        stable(job.name()),
        job.state(),
        job.group(),
        job.schedule(),
        job.declared_schedule(),
        job.runs(),
        job.active_runs(),
        job.failures(),
        job.last_error(),
    )
}

/// A name without the random digits that a superseded job's ends in.
fn stable(name: &str) -> &str {
    name.split_inclusive('#').next().unwrap()
}

fn seconds(time: Timestamp) -> i64 {
    time.duration_since(START).as_secs()
}

#[derive(Debug, Serialize, Deserialize)]
struct Plan {
    added_by: u64,
    failing_attempts: u32,
    extra_hours: u64,
}

#[task]
async fn scripted(Payload(plan): Payload<Plan>, journal: &Journal, cx: JobContext) -> Result<(), JobError> {
    let now = seconds(cx.started_at());
    let is_new_run = journal.run_ids.lock().unwrap().insert(cx.run_id().to_string());
    let start = if (40..=47).contains(&(now / 60 % 60)) { now - now % 3600 + 40 * 60 } else { now };
    journal.note(&cx, format!("starts at {start} with the payload of step {}, new run: {is_new_run}", plan.added_by));
    let until_half_past = 3600 - (now + 1800) % 3600;
    sleep(until_half_past.cast_unsigned() + plan.extra_hours * 3600).await;
    if cx.attempt() <= plan.failing_attempts { Err(format!("{} broke", plan.added_by).into()) } else { Ok(()) }
}

/// What runs, the error handler and a listener have seen.
#[derive(Default)]
struct Journal {
    events: Mutex<Vec<String>>,
    run_ids: Mutex<BTreeSet<String>>,
}

impl Journal {
    fn builder(self: &Arc<Self>, world: &World) -> Builder {
        let (handler, listener) = (self.clone(), self.clone());
        let builder = world.builder().shared_state(self.clone()).error_handler(move |failure| {
            handler.note(failure.context().unwrap(), format!("fails, will retry: {}", failure.will_retry()));
        });
        builder.listener(move |event| {
            if let JobEvent::Finished { run, result, .. } = event {
                listener.note(run, format!("ends as {result:?}"));
            }
        })
    }

    fn note(&self, cx: &JobContext, what: impl Display) {
        let attempt =
            format!("{} due at {}, attempt {}, ", stable(cx.name()), seconds(cx.scheduled_at()), cx.attempt());
        self.events.lock().unwrap().push(format!("{attempt}{what}"));
    }

    /// Sorted, because what happens at one instant has no order.
    fn take(&self) -> Vec<String> {
        let mut events = std::mem::take(&mut *self.events.lock().unwrap());
        events.sort_unstable();
        events
    }
}
