//! This project as a contender. The variant is how many runs of history it keeps, or the zone of a cron search.

mod control;
mod search;
mod simulated;

use std::time::Duration;

use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::{Job, Scheduler, trigger};
use workload::{Body, Contender, HOUR, NAP, Slot, Task};

fn main() {
    let task = Task::from_args();
    match task.work.as_str() {
        "search" => workload::cron::run(&search::InZone::new(&task.variant)),
        "year" => simulated::year(task.numbers[0]),
        "control" => control::time_calls(&start(&task), task.numbers[0]),
        _ => task.run(&mut Ours(start(&task))),
    }
}

fn start(task: &Task) -> Scheduler {
    let history = task.variant.parse().expect("the variant is a number of runs");
    let builder = Scheduler::builder().without_annotated_jobs().history(history);
    // The peers let any number of jobs wait at once.
    if task.work == "wait" { builder.pool_size(task.numbers[0]) } else { builder }.start().unwrap()
}

struct Ours(Scheduler);

fn due(slot: Slot, round: usize) -> Timestamp {
    slot.due_on_wall(round).try_into().unwrap()
}

fn job(slot: Slot, body: Body) -> Job {
    match body {
        Body::Async => Job::new(move |_| async move {
            slot.record();
            Ok(())
        }),
        Body::Sync => Job::blocking(move |_| {
            slot.record();
            Ok(())
        }),
        Body::Yield => Job::new(move |_| async move {
            slot.record();
            tokio::task::yield_now().await;
            Ok(())
        }),
        Body::Wait => Job::new(move |_| async move {
            slot.record();
            tokio::time::sleep(NAP).await;
            Ok(())
        }),
    }
}

impl Contender for Ours {
    fn add_recurring(&mut self, slot: Slot, body: Body) {
        self.0.add(job(slot, body).trigger(trigger::fixed_rate(slot.period())).start_at(due(slot, 0))).wait().unwrap();
    }

    fn add_once(&mut self, slot: Slot, round: usize) {
        self.0.add(job(slot, Body::Async).trigger(trigger::at(due(slot, round)))).wait().unwrap();
    }

    fn add_cron(&mut self, slot: Slot, expression: &str, zone: &str) {
        let trigger = trigger::cron(expression).unwrap().in_zone(zone).unwrap();
        self.0.add(job(slot, Body::Async).trigger(trigger)).wait().unwrap();
    }

    fn add_waiting(&mut self, delay: Duration, recurs: bool) {
        let trigger = if recurs { trigger::fixed_rate(HOUR).initial_delay(delay) } else { trigger::after(delay) };
        self.0.schedule(trigger, |_| async { Ok(()) }).unwrap();
    }
}
