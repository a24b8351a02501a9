use scheduled_runtime::{CutOffRun, ErrorKind, Job, trigger};

use crate::support::{Shared, Sim, rate, secs};

#[tokio::test(start_paused = true)]
async fn shutdown_waits_for_runs_and_starts_none() {
    let sim = Sim::new();
    sim.add(sim.taking(&[25]).trigger(rate(10)));
    sim.add(sim.job().name("other").trigger(trigger::after(secs(15))));
    sim.at(12).await;
    let report = sim.scheduler.shutdown().await;
    assert_eq!((report.is_clean(), report.finished(), report.duration()), (true, 1, secs(13)));
    sim.until(99).await;
    assert_eq!((sim.starts(), sim.ends(), sim.status().runs()), (vec![0], vec![25], 1));
    assert_eq!(sim.scheduler.shutdown().await.finished(), 1);
    assert_eq!(sim.scheduler.run_now("job").await.unwrap_err().kind(), ErrorKind::ShutDown);
    assert_eq!(sim.scheduler.add(sim.job().trigger(rate(1))).await.unwrap_err().kind(), ErrorKind::ShutDown);
}

#[tokio::test(start_paused = true)]
async fn the_report_names_what_the_grace_period_cut_off() {
    let sim = Sim::new();
    sim.add(sim.failing(1).name("retrying").trigger(rate(100)).retries(1).backoff(secs(10)));
    sim.add(sim.planned(|_| (99, Ok(()))).name("slow").trigger(rate(100)));
    sim.at(1).await;
    let report = sim.scheduler.shutdown().await;
    assert_eq!(report.cut_off().iter().map(CutOffRun::job).collect::<Vec<_>>(), ["slow", "retrying"]);
    assert_eq!((report.duration(), report.finished()), (secs(25), 0));
    sim.until(200).await;
    assert_eq!((sim.ends(), sim.failures().len()), (vec![0], 1));
}

#[tokio::test(start_paused = true)]
async fn a_failure_during_shutdown_promises_no_retry() {
    let sim = Sim::with(|builder| builder.grace_period(secs(60)));
    sim.add(sim.planned(|_| (45, Err("no".into()))).trigger(rate(100)).retries(1));
    sim.at(1).await;
    assert!(sim.scheduler.shutdown().await.is_clean());
    assert!(!sim.failures()[0].2);
}

#[tokio::test(start_paused = true)]
async fn a_second_call_can_shorten_the_grace() {
    let sim = Sim::new();
    sim.add(sim.taking(&[99]).trigger(rate(100)));
    sim.at(1).await;
    let first = sim.scheduler.shutdown();
    sim.at(3).await;
    sim.scheduler.shutdown_within(secs(1));
    assert_eq!(first.await.duration(), secs(3));
}

#[tokio::test(start_paused = true)]
async fn a_job_can_ask_for_shutdown_and_finish() {
    let sim = Sim::new();
    let job = Job::new(|cx| async move {
        tokio::time::sleep(secs(1)).await;
        cx.scheduler().shutdown().await;
        Ok(())
    });
    sim.add(job.trigger(rate(10)));
    let report = sim.scheduler.run_until_signal().await;
    assert_eq!((report.is_clean(), report.finished(), sim.clock.now()), (true, 1, sim.wall(1)));
}

#[tokio::test(start_paused = true)]
async fn work_that_was_due_and_never_started_is_reported() {
    let sim = Sim::with(|builder| builder.pool_size(1));
    sim.occupy(10);
    let waiting = sim.scheduler.pool("default").unwrap().submit(async {});
    sim.add(sim.job().trigger(trigger::after(secs(0))));
    sim.add(sim.job().name("recurs").trigger(rate(1)));
    sim.at(1).await;
    let report = sim.scheduler.shutdown().await;
    assert_eq!((report.not_started(), report.is_clean()), (2, false));
    assert_eq!(waiting.await.unwrap_err().kind(), ErrorKind::ShutDown);
}

#[tokio::test(start_paused = true)]
async fn a_job_of_another_scheduler_waits_for_the_report() {
    let (sim, other, reports) = (Sim::new(), Sim::new(), Shared::new());
    sim.add(sim.taking(&[40]).trigger(rate(100)));
    let (stopped, seen) = (sim.scheduler.clone(), reports.clone());
    let stops = Job::new(move |_| {
        let (shutdown, seen) = (stopped.shutdown(), seen.clone());
        async move {
            seen.push(shutdown.await.cut_off().len());
            Ok(())
        }
    });
    other.add(stops.trigger(trigger::after(secs(1))));
    sim.until(31).await;
    assert_eq!(reports.get(), [1]);
}
