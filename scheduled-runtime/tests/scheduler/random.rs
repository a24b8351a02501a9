//! Random commands and clock steps must keep every invariant. `SCHEDULED_SEEDS` sets how many seeds are tried.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use scheduled_runtime::jiff::{SignedDuration, Timestamp};
use scheduled_runtime::{ErrorKind, Job, JobContext, JobQuery, JobState, Misfire, Overlap, RunId, Schedule, trigger};

use crate::support::{Sim, cron, rate, secs};

const POOLS: [(&str, usize); 2] = [("default", 3), ("narrow", 1)];

#[derive(Default)]
struct Ledger {
    in_pool: [usize; 2],
    /// These are by the job's serial number, since names are used again.
    in_progress: HashMap<u32, usize>,
    removed: HashSet<u32>,
    paused: HashSet<u32>,
    on_wall_clock: HashSet<u32>,
    occurrences: HashSet<(u32, Timestamp)>,
    attempts: HashSet<(RunId, u32)>,
    /// The instants of `run_now` calls, which are off the whole seconds that cron fires at.
    requests: HashSet<Timestamp>,
    /// The jobs whose next repeated attempt `run_now` has asked for. For a failed job, attempts then count from 1 again.
    requested_retries: HashSet<String>,
    /// Until when a step back may have put something that was due into the future again.
    stepped_back_from: Option<Timestamp>,
    faults: Vec<String>,
}

#[derive(Clone, Copy)]
struct Traits {
    serial: u32,
    pool: usize,
    may_overlap: bool,
}

struct InProgress(Arc<Mutex<Ledger>>, Traits);

impl InProgress {
    fn begin(shared: &Arc<Mutex<Ledger>>, job: Traits, cx: &JobContext) -> Self {
        let ledger = &mut *shared.lock().unwrap();
        ledger.in_pool[job.pool] += 1;
        *ledger.in_progress.entry(job.serial).or_default() += 1;
        let is_repeat = ledger.attempts.contains(&(cx.run_id(), 1));
        let is_requested_retry = is_repeat && ledger.requested_retries.remove(cx.name());
        if is_requested_retry && cx.attempt() == 1 {
            ledger.attempts.retain(|(run, _)| *run != cx.run_id());
        }
        let (due, is_requested) =
            (cx.scheduled_at(), is_requested_retry || ledger.requests.contains(&cx.scheduled_at()));
        let is_occurrence = cx.attempt() == 1 && !is_requested && ledger.on_wall_clock.contains(&job.serial);
        let checks = [
            ("early", due > cx.scheduler().clock().now() && Some(due) > ledger.stepped_back_from),
            ("an attempt twice", !ledger.attempts.insert((cx.run_id(), cx.attempt()))),
            ("an occurrence twice", is_occurrence && !ledger.occurrences.insert((job.serial, due))),
            ("overlapping", !job.may_overlap && ledger.in_progress[&job.serial] > 1),
            ("past the pool's size", ledger.in_pool[job.pool] > POOLS[job.pool].1),
            ("after its removal", ledger.removed.contains(&job.serial)),
            ("while paused", ledger.paused.contains(&job.serial) && !is_requested),
        ];
        ledger
            .faults
            .extend(checks.iter().filter(|(_, is_broken)| *is_broken).map(|(what, _)| format!("{what}: {cx:?}")));
        Self(shared.clone(), job)
    }
}

impl Drop for InProgress {
    fn drop(&mut self) {
        let mut ledger = self.0.lock().unwrap();
        ledger.in_pool[self.1.pool] -= 1;
        *ledger.in_progress.get_mut(&self.1.serial).unwrap() -= 1;
    }
}

/// Also says whether it is on the wall clock.
fn any_trigger(rng: &mut Rng) -> (Schedule, bool) {
    match rng.u8(..6) {
        0 => (rate(rng.u64(1..20)), false),
        1 => (trigger::fixed_delay(secs(rng.u64(1..20))), false),
        2 => (trigger::after(secs(rng.u64(..30))), false),
        _ => (cron(&format!("*/{} * * * * *", rng.u8(1..30))), true),
    }
}

fn any_job(rng: &mut Rng, serial: u32, ledger: &Arc<Mutex<Ledger>>) -> Job {
    let (trigger, is_on_wall_clock) = any_trigger(rng);
    let overlap = rng.choice([Overlap::Skip, Overlap::Queue, Overlap::Allow, Overlap::Replace]);
    let overlap = overlap.filter(|_| !trigger.to_string().starts_with("fixed_delay"));
    let traits = Traits { serial, pool: rng.usize(..2), may_overlap: overlap == Some(Overlap::Allow) };
    ledger.lock().unwrap().on_wall_clock.extend(is_on_wall_clock.then_some(serial));
    let (ledger, own) = (ledger.clone(), Mutex::new(rng.fork()));
    let mut job = Job::new(move |cx| {
        let (in_progress, mut own) = (InProgress::begin(&ledger, traits, &cx), own.lock().unwrap());
        let (length, fails) = (own.choice([0, 0, 1, 3, 25]).unwrap(), own.u8(..4) == 0);
        async move {
            let _in_progress = in_progress;
            if length > 0 {
                tokio::time::sleep(secs(length)).await;
            }
            if fails { Err("failed".into()) } else { Ok(()) }
        }
    });
    job = job.trigger(trigger).pool(POOLS[traits.pool].0).priority(rng.i32(-1..2)).retries(rng.u32(..3));
    job = job.misfire(rng.choice([Misfire::Once, Misfire::Skip, Misfire::All]).unwrap());
    job = overlap.into_iter().fold(job, Job::overlap);
    match rng.u8(..5) {
        0 => job.timeout(secs(rng.u64(1..10))),
        1 => job.jitter(secs(rng.u64(1..10))),
        2 if is_on_wall_clock => job.trigger(cron("*/7 * * * * *")),
        _ => job,
    }
}

async fn play(seed: u64) -> usize {
    let (mut rng, shared) = (Rng::with_seed(seed), Arc::new(Mutex::new(Ledger::default())));
    let sim = Sim::with(|builder| POOLS.iter().fold(builder, |builder, (name, size)| builder.pool(*name, *size)));
    let (scheduler, mut serials, mut stepped_back) = (&sim.scheduler, HashMap::new(), 0);
    for serial in 0..300 {
        tokio::time::sleep(Duration::from_millis(rng.u64(..3) * rng.u64(..4000))).await;
        let name = format!("job-{}", rng.u8(..6));
        let Some(&job) = serials.get(&name) else {
            sim.add(any_job(&mut rng, serial, &shared).name(&name).group("all"));
            serials.insert(name, serial);
            continue;
        };
        let (mut ledger, now) = (shared.lock().unwrap(), sim.clock.now());
        let reply = match rng.u8(..14) {
            0 => {
                ledger.removed.extend(serials.remove(&name));
                scheduler.remove(name)
            }
            1 => {
                ledger.paused.insert(job);
                scheduler.pause(name)
            }
            2 | 3 => {
                ledger.paused.remove(&job);
                scheduler.resume(name)
            }
            4 if now.subsec_nanosecond() != 0 => {
                ledger.requests.insert(now);
                ledger.requested_retries.insert(name.clone());
                scheduler.run_now(name)
            }
            5 => scheduler.cancel_runs(name),
            6 => {
                let (trigger, is_on_wall_clock) = any_trigger(&mut rng);
                if !is_on_wall_clock {
                    ledger.on_wall_clock.remove(&job);
                }
                scheduler.reschedule(name, trigger)
            }
            7 => scheduler.reset(name),
            8 => {
                let by = rng.i64(-90..300).max(stepped_back - 3 * 3600);
                stepped_back -= by.min(0);
                ledger.stepped_back_from = ledger.stepped_back_from.max((by < 0).then_some(now));
                sim.clock.step(SignedDuration::from_secs(by));
                continue;
            }
            choice => {
                if choice == 9 {
                    scheduler.standby();
                } else {
                    scheduler.activate();
                }
                continue;
            }
        };
        assert!(reply.wait().err().is_none_or(|error| error.kind() == ErrorKind::UnknownJob));
    }

    // Whatever came before, no job is stuck: given room and time, each runs or has ended.
    scheduler.activate();
    shared.lock().unwrap().paused.clear();
    for (name, serial) in serials.iter().collect::<std::collections::BTreeMap<_, _>>() {
        scheduler.group("all").pause().await.unwrap();
        scheduler.resume(name).await.unwrap();
        let attempts = || scheduler.status(name).wait().map(|job| (job.runs(), job.state())).unwrap();
        let before = attempts().0;
        tokio::time::sleep(secs(900)).await;
        assert!(
            attempts().0 > before || matches!(attempts().1, JobState::Finished | JobState::Failed),
            "seed {seed}: {serial} {:?}",
            scheduler.status(name).await
        );
    }
    scheduler.group("all").remove().await.unwrap();
    tokio::time::sleep(Duration::from_millis(1)).await;
    assert_eq!(scheduler.jobs(JobQuery::new()).await.unwrap().total(), 0, "seed {seed}");
    assert!(scheduler.pools().all(|pool| pool.active() + pool.waiting() == 0), "seed {seed}");
    let ledger = Arc::into_inner(shared).expect("every job's closure has been dropped").into_inner().unwrap();
    assert_eq!(ledger.faults, [""; 0], "seed {seed}");
    ledger.attempts.len()
}

#[tokio::test(start_paused = true)]
async fn random_commands_and_clock_steps_keep_the_invariants() {
    let seeds = std::env::var("SCHEDULED_SEEDS").map_or(60, |count| count.parse().unwrap());
    for seed in 0..seeds {
        assert!(play(seed).await > 20, "seed {seed} ran too little to prove anything");
    }
}
