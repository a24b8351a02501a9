use scheduled_runtime::{Job, JobOrder, JobQuery, JobState, trigger};

use crate::support::{Sim, cron, rate, secs};

async fn names(sim: &Sim, query: JobQuery) -> (Vec<String>, usize) {
    let page = sim.scheduler.jobs(query).await.unwrap();
    (page.jobs().iter().map(|job| job.name().to_owned()).collect(), page.total())
}

#[tokio::test(start_paused = true)]
async fn status_tells_the_schedule_and_recent_runs() {
    let sim = Sim::with(|builder| builder.pool_size(1).history(3));
    sim.occupy(2);
    sim.add(sim.planned(|_| (4, Ok(()))).trigger(rate(10)).description("Polls.").group("polls").priority(-1));
    sim.until(7).await;
    let first = sim.status().recent_runs()[0].clone();
    assert_eq!((first.scheduled_at(), first.lateness(), first.duration()), (sim.wall(0), secs(2), secs(4)));
    sim.until(51).await;
    let status = sim.status();
    assert_eq!(
        (status.schedule().as_str(), status.description(), status.group()),
        ("every 10 seconds", Some("Polls."), Some("polls"))
    );
    assert_eq!((status.state(), status.runs(), status.active_runs()), (JobState::Running, 6, 1));
    assert_eq!((status.last_run(), status.next_run()), (Some(sim.wall(50)), Some(sim.wall(60))));
    let recent: Vec<_> = status.recent_runs().iter().map(scheduled_runtime::RunRecord::started_at).collect();
    assert_eq!(recent, [40, 30, 20].map(|second| sim.wall(second)));
}

#[tokio::test(start_paused = true)]
async fn history_keeps_twenty_by_default_and_none_at_zero() {
    for (sim, kept) in [(Sim::new(), 20), (Sim::with(|builder| builder.history(0)), 0)] {
        sim.add(sim.failing(1).trigger(rate(1)).repeat(50));
        tokio::time::sleep(secs(99)).await;
        let status = sim.status();
        assert_eq!((status.recent_runs().len(), status.runs(), status.last_error()), (kept, 50, Some("attempt 0")));
    }
}

#[tokio::test(start_paused = true)]
async fn finished_one_shots_leave_a_bounded_trace() {
    let sim = Sim::new();
    for n in 0..1500 {
        let once = || Job::new(|_| async { Ok(()) }).trigger(trigger::after(secs(n)));
        sim.add(once());
        sim.add(once().name(format!("order-{n:04}")));
    }
    sim.until(1500).await;
    assert_eq!(names(&sim, JobQuery::new().limit(1)).await, (vec!["order-0500".to_owned()], 1000));
}

#[tokio::test(start_paused = true)]
async fn pages_cover_every_job_once_in_order() {
    let sim = Sim::new();
    let mut all: Vec<String> = (0..1234).map(|n| format!("job-{}", n * 7919 % 10_007)).collect();
    sim.scheduler.add_all(all.iter().map(|name| sim.job().name(name).trigger(cron("@daily")))).await.unwrap();
    let mut listed = Vec::new();
    for offset in (0..1400).step_by(100) {
        listed.extend(names(&sim, JobQuery::new().offset(offset)).await.0);
    }
    all.sort();
    assert_eq!(listed, all);
    assert_eq!(names(&sim, JobQuery::new().offset(usize::MAX).limit(usize::MAX)).await, (vec![], 1234));
}

#[tokio::test(start_paused = true)]
async fn a_listing_searches_filters_and_orders() {
    let sim = Sim::with(|builder| builder.pool("slow", 1));
    sim.add(sim.job().name("Ärger").trigger(cron("@daily")).group("g"));
    sim.add(sim.job().name("b").trigger(cron("@hourly")).pool("slow"));
    sim.add(sim.job().name("a").trigger(rate(1)).paused(true));
    sim.add(sim.failing(1).name("z").trigger(rate(5000)));
    sim.until(1).await;
    let query = JobQuery::new;
    let table: [(JobQuery, &[&str]); 7] = [
        (query().order(JobOrder::FailingFirst), &["z", "a", "b", "Ärger"]),
        (query().order(JobOrder::NextRun), &["b", "z", "Ärger", "a"]),
        (query().search(" äRG "), &["Ärger"]),
        (query().group("g"), &["Ärger"]),
        (query().pool("slow"), &["b"]),
        (query().state(JobState::Paused), &["a"]),
        (query().failing(true), &["z"]),
    ];
    for (query, expected) in table {
        assert_eq!(names(&sim, query.clone()).await.0, expected, "{query:?}");
    }
}
