//! Each control call, beside a given number of waiting jobs.

use std::hint::black_box;

use scheduled_runtime::{Job, JobQuery, Scheduler, trigger};
use workload::HOUR;
use workload::cron::fastest;

const CALLS: usize = 1000;
const GROUP: usize = 10;

fn job(name: &str) -> Job {
    Job::new(|_| async { Ok(()) }).name(name).trigger(trigger::fixed_rate(HOUR)).initial_delay(HOUR)
}

pub fn time_calls(scheduler: &Scheduler, jobs: usize) {
    let names: Vec<String> = (0..jobs).map(|number| format!("job-{number}")).collect();
    let (grouped, others) = names.split_at(GROUP);
    scheduler.add_all(grouped.iter().map(|name| job(name).group("few"))).wait().unwrap();
    scheduler.add_all(others.iter().map(|name| job(name))).wait().unwrap();

    let mut picked = (0..).map(|call| names[call * 7919 % jobs].as_str());
    let mut time = |calls, call: &dyn Fn(&str)| fastest(calls, || picked.by_ref().take(calls).for_each(call));
    let pause_and_resume = |name: &str| {
        scheduler.pause(name).wait().unwrap();
        scheduler.resume(name).wait().unwrap();
    };
    let reschedule_and_reset = |name: &str| {
        scheduler.reschedule(name, trigger::after(HOUR)).wait().unwrap();
        scheduler.reset(name).wait().unwrap();
    };
    let add_and_remove = |_: &str| {
        scheduler.add(job("extra")).wait().unwrap();
        scheduler.remove("extra").wait().unwrap();
    };
    let standby_and_activate = |_: &str| {
        scheduler.standby();
        scheduler.activate();
    };
    let pool = scheduler.pool("default").unwrap();
    workload::print(&[
        ("`add` and `remove`_ns", time(CALLS, &add_and_remove)),
        ("`pause` and `resume`_ns", time(CALLS, &pause_and_resume)),
        ("`reschedule` and `reset`_ns", time(CALLS, &reschedule_and_reset)),
        ("`cancel_runs`_ns", time(CALLS, &|name| scheduler.cancel_runs(name).wait().unwrap())),
        ("`status`_ns", time(CALLS, &|name| drop(black_box(scheduler.status(name).wait().unwrap())))),
        ("`standby` and `activate`_ns", time(CALLS, &standby_and_activate)),
        ("A pool's `active` and `waiting`_ns", time(CALLS, &|_| _ = black_box((pool.active(), pool.waiting())))),
        ("`submit`, and wait for the result_ns", time(CALLS / 10, &|_| pool.submit(async {}).wait().unwrap())),
        (
            "`cancel_runs` on a group of ten_ns",
            time(1, &|_| assert_eq!(scheduler.group("few").cancel_runs().wait().unwrap(), GROUP)),
        ),
        (
            "`jobs`, a page of ten_ns",
            time(1, &|_| assert_eq!(scheduler.jobs(JobQuery::new().limit(10)).wait().unwrap().total(), jobs)),
        ),
        ("`run_now`_ns", time(CALLS, &|name| scheduler.run_now(name).wait().unwrap())),
    ]);
}
