use scheduled_runtime::jiff::SignedDuration;
use scheduled_runtime::{Misfire, Overlap, trigger};

use crate::support::{DAY, HOUR, Sim, cron, rate, secs};

fn step(sim: &Sim, seconds: u64) {
    sim.clock.step(SignedDuration::from_secs(seconds.cast_signed()));
}

#[tokio::test(start_paused = true)]
async fn hours_of_suspend_under_each_policy() {
    let table: [(Misfire, &[i64], u64); 3] =
        [(Misfire::Once, &[3], 2), (Misfire::Skip, &[], 3), (Misfire::All, &[1, 2, 3], 0)];
    for (misfire, hours, missed) in table {
        let sim = Sim::new();
        sim.add(sim.job().trigger(cron("@hourly")).misfire(misfire));
        step(&sim, 3 * HOUR + 600);
        sim.until(1).await;
        let scheduled: Vec<i64> = sim.scheduled().iter().map(|second| second / 3600).collect();
        assert_eq!((&*scheduled, sim.status().missed()), (hours, missed), "{misfire}");
        assert_eq!(sim.status().next_run(), Some(sim.wall(4 * HOUR)));
    }
}

#[tokio::test(start_paused = true)]
async fn skip_keeps_a_run_within_the_threshold() {
    for (threshold, late, runs) in [(None, 60, 1), (None, 61, 0), (Some(5), 6, 0), (Some(600), 599, 1)] {
        let sim = Sim::with(|builder| threshold.into_iter().fold(builder, |b, limit| b.misfire_threshold(secs(limit))));
        sim.add(sim.job().trigger(cron("@hourly")).misfire(Misfire::Skip));
        step(&sim, 2 * HOUR + late);
        sim.until(1).await;
        assert_eq!(sim.status().runs(), runs, "{threshold:?} {late}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_full_pool_is_a_misfire() {
    let table: [(Misfire, &[i64]); 3] = [(Misfire::Once, &[200]), (Misfire::Skip, &[]), (Misfire::All, &[0, 100, 200])];
    for (misfire, scheduled) in table {
        let sim = Sim::with(|builder| builder.pool_size(1));
        sim.occupy(290);
        sim.add(sim.job().trigger(rate(100)).misfire(misfire).priority(-1));
        sim.until(299).await;
        assert_eq!(sim.scheduled(), scheduled, "{misfire}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fixed_delay_goes_on_after_a_dropped_run() {
    let sim = Sim::with(|builder| builder.pool_size(1));
    sim.occupy(100);
    sim.add(sim.job().trigger(trigger::fixed_delay(secs(10))).misfire(Misfire::Skip).priority(-1));
    sim.until(120).await;
    assert_eq!(sim.starts(), [110, 120]);
}

#[tokio::test(start_paused = true)]
async fn all_runs_its_backlog_in_single_file_whatever_overlap_says() {
    for overlap in [Overlap::Skip, Overlap::Queue, Overlap::Allow, Overlap::Replace] {
        let sim = Sim::new();
        sim.add(sim.taking(&[4, 4, 4, 4]).trigger(cron("0 * * * * *")).misfire(Misfire::All).overlap(overlap));
        step(&sim, 235);
        sim.until(65).await;
        // The occurrence at 240 falls due in the middle of the backlog, and is not lost to it.
        assert_eq!(sim.scheduled(), [60, 120, 180, 240, 300], "{overlap}");
        assert_eq!((sim.starts(), sim.ends()), (vec![0, 4, 8, 12, 65], vec![4, 8, 12, 16, 65]), "{overlap}");
    }
}

#[tokio::test(start_paused = true)]
async fn after_its_backlog_a_slow_job_overlaps_again_if_it_may() {
    let sim = Sim::new();
    let slow = sim.planned(|_| (25, Ok(()))).trigger(cron("*/10 * * * * *"));
    sim.add(slow.misfire(Misfire::All).overlap(Overlap::Allow));
    step(&sim, 30);
    sim.until(300).await;
    assert_eq!(sim.scheduled(), (1..=33).map(|n| n * 10).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn run_now_costs_a_backlog_nothing() {
    let sim = Sim::new();
    sim.add(sim.taking(&[2, 2, 2, 2]).trigger(cron("@hourly")).misfire(Misfire::All));
    step(&sim, 3 * HOUR);
    sim.at(1).await;
    sim.scheduler.run_now("job").await.unwrap();
    sim.until(20).await;
    assert_eq!(sim.scheduled(), [3600, 10_801, 7200, 10_800]);
}

#[tokio::test(start_paused = true)]
async fn a_year_of_seconds_is_dropped_quickly_and_counted() {
    let year = 365 * DAY;
    for (misfire, kept) in [(Misfire::Once, 1), (Misfire::All, 1000)] {
        let sim = Sim::new();
        sim.add(sim.job().trigger(cron("* * * * * *")).misfire(misfire));
        step(&sim, year);
        sim.until(0).await;
        assert_eq!(sim.scheduled(), (year - kept + 1..=year).map(u64::cast_signed).collect::<Vec<_>>());
        assert_eq!(sim.status().missed(), year - kept);
    }
}

#[tokio::test(start_paused = true)]
async fn time_spent_paused_is_not_missed() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(rate(10)).misfire(Misfire::All));
    sim.at(5).await;
    sim.scheduler.pause("job").await.unwrap();
    sim.at(95).await;
    sim.scheduler.resume("job").await.unwrap();
    sim.until(110).await;
    assert_eq!((sim.starts(), sim.status().missed()), (vec![0, 100, 110], 0));
}

#[tokio::test(start_paused = true)]
async fn a_late_run_waits_for_the_calendar_to_open() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(cron("0 0 17 * * *")).calendar("18:00-09:00".parse().unwrap()));
    step(&sim, 23 * HOUR);
    sim.until(11 * HOUR).await;
    assert_eq!((sim.starts(), sim.instants()), (vec![10 * HOUR], vec!["2027-03-01 17:00".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn skip_drops_a_queued_run_that_then_finds_the_pool_full() {
    let sim = Sim::with(|builder| builder.pool_size(1));
    sim.add(sim.taking(&[150]).trigger(cron("40 1 0 * * *")).run_on_start(true).misfire(Misfire::Skip).priority(-1));
    sim.at(1).await;
    sim.occupy(70);
    sim.until(999).await;
    assert_eq!((sim.starts(), sim.status().missed()), (vec![0], 1));
}
