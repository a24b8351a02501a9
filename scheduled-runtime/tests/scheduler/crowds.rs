//! Many jobs at once: the timetable sorts them in stages, and a worker uses one run's memory for the next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use scheduled_runtime::{Clock, Job, JobContext, JobQuery, Scheduler, trigger};
use tokio::time::sleep;

fn start() -> Scheduler {
    let clock = Clock::simulated("2027-01-01T00:00Z".parse().unwrap());
    Scheduler::builder().without_annotated_jobs().clock(clock).start().unwrap()
}

#[tokio::test(start_paused = true)]
async fn jobs_due_from_milliseconds_to_a_year_ahead_run_on_time_unless_cancelled() {
    let (scheduler, mut random) = (start(), fastrand::Rng::with_seed(7));
    let (started, mut expected, mut waiting) = (Arc::new(Mutex::new(Vec::new())), Vec::new(), Vec::new());
    let any_length = |random: &mut fastrand::Rng, bits: u32| {
        Duration::from_millis(1 + (random.u64(..) >> random.u32(64 - bits..64)))
    };
    for job in 0..3000 {
        let (due, started) = (scheduler.clock().now() + any_length(&mut random, 35), started.clone());
        let note = move |cx: JobContext| {
            started.lock().unwrap().push((job, cx.started_at()));
            async { Ok(()) }
        };
        waiting.push((job, due, scheduler.schedule(trigger::at(due), note).unwrap()));
        if job % 3 == 0 {
            sleep(any_length(&mut random, 26)).await;
            let (job, due, handle) = waiting.swap_remove(random.usize(..waiting.len()));
            if due > scheduler.clock().now() { handle.cancel() } else { expected.push((job, due)) }
        }
    }
    sleep(Duration::from_millis(1 << 35)).await;

    expected.extend(waiting.into_iter().map(|(job, due, _)| (job, due)));
    expected.sort_unstable();
    started.lock().unwrap().sort_unstable();
    assert_eq!(*started.lock().unwrap(), expected);
}

#[tokio::test(start_paused = true)]
async fn each_run_in_a_burst_has_its_own_context_even_if_it_is_kept() {
    let (scheduler, seen) = (start(), Arc::new(Mutex::new(Vec::new())));
    let names: Vec<String> = (0..10)
        .map(|job| {
            let seen = seen.clone();
            let note = Job::new(move |cx| {
                seen.lock().unwrap().push((cx.name().to_owned(), (job % 3 == 0).then_some(cx)));
                async { Ok(()) }
            });
            scheduler.add(note.trigger(trigger::after(Duration::from_secs(1)))).wait().unwrap().name()
        })
        .collect();
    sleep(Duration::from_secs(2)).await;

    let seen = seen.lock().unwrap();
    assert_eq!(seen.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>(), names);
    assert!(seen.iter().all(|(name, kept)| kept.as_ref().is_none_or(|cx| cx.name() == name)));
}

#[tokio::test(start_paused = true)]
async fn jobs_added_in_a_row_keep_their_own_options() {
    let scheduler = start();
    for (index, group) in [Some("a"), Some("a"), None, Some("b"), Some("a")].into_iter().enumerate() {
        let job = Job::blocking(|_| Ok(())).name(index.to_string()).trigger(trigger::off());
        let handle = scheduler.add(group.into_iter().fold(job, Job::group)).await.unwrap();
        assert_eq!(handle.status().await.unwrap().group(), group);
    }
}

#[tokio::test(start_paused = true)]
async fn the_last_job_of_a_burst_sees_how_all_the_others_ended() {
    const JOBS: usize = 5000;
    let clock = Clock::simulated("2027-01-01T00:00Z".parse().unwrap());
    let builder = Scheduler::builder().without_annotated_jobs().clock(clock).error_handler(|_| {});
    let (scheduler, seen) = (builder.start().unwrap(), Arc::new(Mutex::new(None)));
    let job = |number: usize| {
        Job::new(move |_| async move { if number.is_multiple_of(2) { Ok(()) } else { Err("odd".into()) } })
    };
    let noted = seen.clone();
    let looks = Job::new(move |cx| {
        let page = |query: JobQuery| cx.scheduler().jobs(query.limit(JOBS + 1)).wait().unwrap();
        let failing = page(JobQuery::new().failing(true)).total();
        let recorded: usize = page(JobQuery::new()).jobs().iter().map(|job| job.recent_runs().len()).sum();
        *noted.lock().unwrap() = Some((failing, recorded));
        async { Ok(()) }
    });
    let hourly = |job: Job| job.trigger(trigger::fixed_rate(Duration::from_hours(1)));
    scheduler.add_all((0..JOBS).map(job).chain([looks]).map(hourly)).await.unwrap();
    sleep(Duration::from_secs(1)).await;
    assert_eq!(*seen.lock().unwrap(), Some((JOBS / 2, JOBS)));
}
