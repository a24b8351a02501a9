use std::io::Write;

use scheduled_runtime::jiff::SignedDuration;
use scheduled_runtime::{Job, JobEvent, RunResult, trigger};

use crate::support::{Shared, Sim, cron, rate, secs};

#[tokio::test(start_paused = true)]
async fn a_listener_hears_every_kind_of_event() {
    let heard = Shared::new();
    let log = heard.clone();
    let sim = Sim::with(|builder| {
        builder.listener(move |event| {
            assert_eq!(event.job(), "job");
            log.push(match event {
                JobEvent::Scheduled { next_run, .. } => format!("scheduled {}", next_run.unwrap()),
                JobEvent::Started(_) => "started".to_owned(),
                JobEvent::Failed(failure) => format!("failed {failure}"),
                JobEvent::Finished { result, duration, .. } => format!("finished {result:?} {duration:?}"),
                JobEvent::Skipped { count, .. } => format!("skipped {count}"),
                JobEvent::Missed { count, .. } => format!("missed {count}"),
                other => format!("{other:?}"),
            });
        })
    });
    sim.add(sim.planned(|n| if n == 0 { (15, Err("no".into())) } else { (0, Ok(())) }).trigger(cron("*/10 * * * * *")));
    sim.at(26).await;
    sim.clock.step(SignedDuration::from_secs(30));
    sim.until(27).await;
    let first = ["scheduled 2027-03-01T00:00:10Z", "started", "skipped 1", "failed no", "finished Failed(Error) 15s"];
    assert_eq!(heard.get(), [first.as_slice(), &["missed 2", "started", "finished Succeeded 0ns"]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_predicate_skips_a_run() {
    let sim = Sim::with(|builder| builder.skip_if(|cx| cx.scheduled_at().as_second() % 20 == 10));
    sim.add(sim.job().trigger(trigger::fixed_delay(secs(10))));
    sim.until(30).await;
    let status = sim.status();
    assert_eq!((sim.starts(), status.runs(), status.skipped()), (vec![0, 20], 2, 2));
    assert_eq!(status.recent_runs()[0].result(), RunResult::Skipped);
}

/// The subscriber writes each line with one call.
impl Write for Shared<String> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.push(String::from_utf8_lossy(bytes).into_owned());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// What is logged while `scenario` runs. The subscriber is global, since other tests' threads would race with a scoped
/// one over which call sites are enabled; lines are told apart by their thread's name.
async fn logged(scenario: impl Future<Output = ()>) -> Vec<String> {
    static LOG: std::sync::OnceLock<Shared<String>> = std::sync::OnceLock::new();
    let log = LOG.get_or_init(|| {
        let (log, subscriber) = (Shared::new(), tracing_subscriber::fmt().with_thread_names(true));
        let writer = log.clone();
        subscriber.with_writer(move || writer.clone()).init();
        log
    });
    scenario.await;
    let own = std::thread::current().name().unwrap().to_owned();
    log.get().concat().lines().filter(|line| line.contains(&own)).map(str::to_owned).collect()
}

#[tokio::test(start_paused = true)]
async fn a_run_has_a_span_and_its_failure_is_one_line() {
    let lines = logged(async {
        let builder = scheduled_runtime::Scheduler::builder().without_annotated_jobs();
        let scheduler = builder.clock(Sim::new().clock).start().unwrap();
        let job = Job::new(|_| async {
            tokio::time::sleep(secs(1)).await;
            tracing::info!("working");
            Err("two\nlines\x1b[2J".into())
        });
        scheduler.add(job.name("report").trigger(rate(10))).await.unwrap();
        tokio::time::sleep(secs(2)).await;
    });
    let lines = lines.await;
    assert!(
        lines.len() == 2 && lines.iter().all(|line| line.contains("job{job_name=\"report\" run_id=")),
        "{lines:#?}"
    );
    assert!(
        lines[1].contains("ERROR") && lines[1].contains(r#"job "report" failed: two\nlines\u{1b}[2J"#),
        "{lines:#?}"
    );
}

#[tokio::test(start_paused = true)]
async fn drops_are_logged_once_a_minute_and_a_stuck_pool_names_its_holder() {
    let lines = logged(async {
        let sim = Sim::with(|builder| builder.pool("tiny", 1));
        sim.add(sim.planned(|_| (999, Ok(()))).name("slow").trigger(cron("* * * * * *")));
        sim.add(sim.planned(|_| (999, Ok(()))).name("hog").pool("tiny").trigger(rate(999)));
        sim.add(sim.job().pool("tiny").trigger(trigger::after(secs(1))));
        sim.until(100).await;
    });
    let lines = lines.await;
    let count = |part: &str| lines.iter().filter(|line| line.contains(part)).count();
    assert_eq!(
        (count("\"slow\" skipped"), count("\"tiny\" has been full"), count("\"hog\" for 60 s")),
        (2, 1, 1),
        "{lines:#?}"
    );
}

#[cfg(feature = "metrics")]
#[tokio::test(start_paused = true)]
async fn metrics_count_runs_failures_and_times() {
    use metrics_util::debugging::{DebugValue, DebuggingRecorder};

    let recorder = DebuggingRecorder::new();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let sim = Sim::with(|builder| builder.pool_size(1));
    sim.occupy(1);
    sim.add(sim.planned(|n| (2, if n == 0 { Err("no".into()) } else { Ok(()) })).trigger(rate(10)).priority(-1));
    sim.until(15).await;
    let mut seen: Vec<(String, Vec<f64>)> = Vec::new();
    for (key, _, _, value) in recorder.snapshotter().snapshot().into_vec() {
        assert_eq!(
            key.key().labels().map(|label| (label.key(), label.value())).collect::<Vec<_>>(),
            [("job_name", "job")]
        );
        seen.push((
            key.key().name().to_owned(),
            match value {
                DebugValue::Counter(count) => vec![f64::from(u32::try_from(count).unwrap())],
                DebugValue::Gauge(value) => vec![value.0 - sim.wall(0).as_duration().as_secs_f64()],
                DebugValue::Histogram(values) => values.iter().map(|value| value.0).collect(),
            },
        ));
    }
    seen.sort_by(|a, b| a.0.cmp(&b.0));
    let expected = [
        ("duration_seconds", vec![2.0, 2.0]),
        ("failures_total", vec![1.0]),
        ("last_success_timestamp_seconds", vec![12.0]),
        ("lateness_seconds", vec![1.0, 0.0]),
        ("missed_total", vec![0.0]),
        ("runs_total", vec![2.0]),
        ("skipped_total", vec![0.0]),
    ];
    assert_eq!(seen, expected.map(|(name, values)| (format!("scheduled_{name}"), values)));
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_a_warning_until_it_is_given_up() {
    let lines = logged(async {
        let builder = scheduled_runtime::Scheduler::builder().without_annotated_jobs();
        let scheduler = builder.clock(Sim::new().clock).start().unwrap();
        scheduler.add(Job::new(|_| async { Err("no".into()) }).trigger(rate(10)).retries(1)).await.unwrap();
        tokio::time::sleep(secs(5)).await;
    });
    let lines = lines.await;
    assert!(lines.len() == 2 && lines[0].contains(" WARN ") && lines[1].contains(" ERROR "), "{lines:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_suspend_logs_a_hundred_lines_however_many_jobs_missed() {
    let lines = logged(async {
        let sim = Sim::new();
        for n in 0..500 {
            sim.add(sim.job().name(n.to_string()).trigger(cron("@hourly")));
        }
        sim.clock.step(SignedDuration::from_hours(5));
        sim.until(1).await;
    });
    let lines = lines.await;
    assert!(lines.len() == 100 && lines[99].contains("left out for a minute"), "{lines:#?}");
}
