use std::time::Duration;

use scheduled_runtime::jiff::civil::{Weekday, date, time};
use scheduled_runtime::jiff::{Timestamp, ToSpan};
use scheduled_runtime::{Calendar, ErrorKind, Job, JobState, Overlap, Schedule, trigger};

use crate::support::{DAY, HOUR, Shared, Sim, cron, rate, secs};

async fn starts(until: u64, job: impl FnOnce(&Sim) -> Job) -> Vec<u64> {
    let sim = Sim::new();
    sim.add(job(&sim));
    sim.until(until).await;
    sim.starts()
}

async fn instants(start: &str, days: u64, configure: impl FnOnce(Job) -> Job) -> Vec<String> {
    let sim = Sim::starting(start, |builder| builder);
    sim.add(configure(sim.job()));
    sim.until(days * DAY).await;
    sim.instants()
}

fn calendar(text: &str) -> Calendar {
    text.parse().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_rate_starts_at_once_and_keeps_its_grid() {
    assert_eq!(starts(30, |sim| sim.taking(&[3, 7, 9]).trigger(rate(10))).await, [0, 10, 20, 30]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_that_is_no_whole_number_of_timer_ticks_never_drifts() {
    let (sim, period) = (Sim::new(), secs(1) / 3);
    sim.add(sim.job().trigger(trigger::fixed_rate(period)));
    sim.until(1000).await;
    assert_eq!(sim.status().next_run(), Some(sim.wall(0) + period * 3001));
    assert_eq!(sim.status().runs(), 3001);
}

#[tokio::test(start_paused = true)]
async fn a_delay_counts_from_the_finish() {
    assert_eq!(starts(60, |sim| sim.taking(&[35]).trigger(trigger::fixed_delay(secs(10)))).await, [0, 45, 55]);
}

#[tokio::test(start_paused = true)]
async fn an_initial_delay_holds_back_every_kind_and_alone_runs_once() {
    assert_eq!(starts(30, |sim| sim.job().trigger(rate(10)).initial_delay(secs(7))).await, [7, 17, 27]);
    assert_eq!(starts(50, |sim| sim.job().trigger(cron("*/10 * * * * *")).initial_delay(secs(25))).await, [30, 40, 50]);
    assert_eq!(
        starts(20, |sim| sim.job().trigger(trigger::fixed_delay(secs(9))).initial_delay(secs(5))).await,
        [5, 14]
    );
    assert_eq!(starts(99, |sim| sim.job().initial_delay(secs(7))).await, [7]);
}

#[tokio::test(start_paused = true)]
async fn one_shots_run_once() {
    assert_eq!(starts(99, |sim| sim.job().trigger(trigger::after(secs(30)))).await, [30]);
    assert_eq!(starts(99, |sim| sim.job().trigger(trigger::at(sim.wall(40)))).await, [40]);
    assert_eq!(starts(99, |sim| sim.job().trigger(trigger::at(sim.wall(0) - secs(DAY)))).await, [0]);
    assert_eq!(starts(99, |sim| sim.job().trigger(cron(" @Reboot\n"))).await, [0]);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_is_turned_off_runs_only_when_asked() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(cron("-")).run_on_start(true));
    sim.at(DAY).await;
    sim.scheduler.run_now("job").await.unwrap();
    sim.until(2 * DAY).await;
    assert_eq!((sim.starts(), sim.status().state()), (vec![DAY], JobState::Off));
}

#[tokio::test(start_paused = true)]
async fn several_triggers_make_one_run_of_equal_instants() {
    let both = |sim: &Sim| sim.job().trigger(cron("*/20 * * * * *")).trigger(rate(30));
    assert_eq!(starts(60, both).await, [0, 20, 30, 40, 60]);
}

#[tokio::test(start_paused = true)]
async fn several_triggers_queue_by_default() {
    let both = |sim: &Sim| sim.taking(&[15]).trigger(cron("10 * * * * *")).trigger(cron("20 * * * * *"));
    assert_eq!(starts(60, both).await, [10, 25]);
}

#[tokio::test(start_paused = true)]
async fn repeat_counts_scheduled_runs_only() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(rate(10)).repeat(3));
    sim.at(5).await;
    sim.scheduler.run_now("job").await.unwrap();
    sim.until(99).await;
    assert_eq!((sim.starts(), sim.status().state()), (vec![0, 5, 10, 20], JobState::Finished));
}

#[tokio::test(start_paused = true)]
async fn bounds_are_inclusive_and_anchor_a_rate() {
    let bounded =
        |trigger: Schedule| move |sim: &Sim| sim.job().trigger(trigger).start_at(sim.wall(20)).end_at(sim.wall(40));
    assert_eq!(starts(99, bounded(cron("*/10 * * * * *"))).await, [20, 30, 40]);
    assert_eq!(starts(99, bounded(rate(7))).await, [20, 27, 34]);
    assert_eq!(starts(99, bounded(trigger::fixed_delay(secs(15)))).await, [20, 35]);
    assert_eq!(starts(20, |sim| sim.job().trigger(rate(10)).start_at(sim.wall(0) - secs(97))).await, [3, 13]);
}

#[tokio::test(start_paused = true)]
async fn a_date_as_a_bound_is_that_whole_day_in_the_jobs_zone() {
    let job = |job: Job| {
        job.trigger(cron("0 0 0,23 * * *"))
            .zone("Asia/Tokyo")
            .option("start_at", "2027-03-03")
            .option("end_at", "2027-03-03")
    };
    assert_eq!(instants("2027-03-01T00:00Z", 9, job).await, ["2027-03-02 15:00", "2027-03-03 14:00"]);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_could_never_run_is_refused() {
    let sim = Sim::new();
    let never = [
        sim.job(),
        sim.job().trigger(rate(0)),
        sim.job().trigger(cron("0 0 0 1 1 ? 2020")),
        sim.job().trigger(rate(1)).end_at(sim.wall(0) - secs(1)),
        sim.job().trigger(cron("0 0 12 * * SAT")).calendar(calendar("Sat")),
        sim.job().trigger(rate(1)).calendar(calendar("Mon-Sun")),
        sim.job().trigger(rate(1)).trigger(trigger::fixed_delay(secs(1))),
        sim.job().trigger(trigger::fixed_delay(secs(1))).overlap(Overlap::Allow),
        sim.job().trigger(rate(1)).zone("Mars/Olympus"),
        sim.job().trigger(rate(1)).pool("none"),
        sim.job().trigger(rate(1)).name("line\nbreak"),
        sim.job().trigger(rate(1)).name("x".repeat(256)),
    ];
    for job in never {
        let shown = format!("{job:?}");
        assert_eq!(sim.scheduler.add(job).await.map(drop).map_err(|e| e.kind()), Err(ErrorKind::Invalid), "{shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn months_from_the_31st_do_not_drift() {
    let monthly = |job: Job| job.trigger(trigger::every(1.month(), date(2027, 1, 31).at(9, 0, 0, 0)).unwrap());
    let expected = ["2027-01-31 09:00", "2027-02-28 09:00", "2027-03-31 09:00", "2027-04-30 09:00"];
    assert_eq!(instants("2027-01-01T00:00Z", 125, monthly).await, expected);
}

#[tokio::test(start_paused = true)]
async fn weeks_keep_their_time_of_day_through_a_clock_change() {
    let fortnightly = trigger::every(2.weeks(), date(2027, 2, 28).at(2, 30, 0, 0)).unwrap();
    let job = |job: Job| job.trigger(fortnightly).zone("Europe/Berlin");
    // 02:30 is skipped on 28 March, so that run comes at the end of the gap.
    let expected = ["2027-03-14 01:30", "2027-03-28 01:00", "2027-04-11 00:30"];
    assert_eq!(instants("2027-03-01T00:00Z", 45, job).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_weekday_and_a_time_need_no_cron_text() {
    let friday = trigger::weekly(Weekday::Friday, time(12, 0, 0, 0)).in_zone("America/New_York").unwrap();
    assert_eq!(
        instants("2027-03-08T00:00Z", 14, |job| job.trigger(friday)).await,
        ["2027-03-12 17:00", "2027-03-19 16:00"]
    );
}

#[tokio::test(start_paused = true)]
async fn calendars_combine() {
    let job = |job: Job| {
        let daily = job.trigger(trigger::daily(time(9, 0, 0, 0)));
        daily.calendar(calendar("Sat, Sun")).calendar(calendar("Dec 24, 2027-12-27"))
    };
    assert_eq!(
        instants("2027-12-23T00:00Z", 7, job).await,
        ["2027-12-23 09:00", "2027-12-28 09:00", "2027-12-29 09:00"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_calendar_leaves_out_a_rate_and_postpones_what_has_no_next_time() {
    let closed = |trigger: Schedule| move |sim: &Sim| sim.job().trigger(trigger).calendar(calendar("00:01-00:03"));
    assert_eq!(starts(250, closed(rate(50))).await, [0, 50, 200, 250]);
    assert_eq!(starts(250, closed(trigger::fixed_delay(secs(50)))).await, [0, 50, 180, 230]);
    assert_eq!(starts(250, closed(trigger::after(secs(100)))).await, [180]);
}

#[tokio::test(start_paused = true)]
async fn a_daily_window_is_read_in_the_jobs_zone() {
    let job = |job: Job| job.trigger(rate(6 * HOUR)).zone("Asia/Tokyo").calendar(calendar("20:00-08:00"));
    assert_eq!(
        instants("2027-03-01T00:00Z", 1, job).await,
        ["2027-03-01 00:00", "2027-03-01 06:00", "2027-03-02 00:00"]
    );
}

#[tokio::test(start_paused = true)]
async fn jitter_delays_runs_without_shifting_or_dropping_any() {
    for jitter in [5, 10, 500] {
        let sim = Sim::new();
        sim.add(sim.job().trigger(rate(10)).jitter(secs(jitter)).repeat(200));
        sim.until(3000).await;
        assert_eq!(sim.scheduled(), (0..200).map(|n| n * 10).collect::<Vec<_>>());
        let delays: Vec<Duration> =
            sim.exact_starts().iter().zip(0..).map(|(at, n)| at.saturating_sub(secs(n * 10))).collect();
        let range = secs(jitter.min(10));
        assert!(delays.iter().all(|delay| *delay <= range));
        assert!(delays.iter().any(|delay| *delay < range / 4) && delays.iter().any(|delay| *delay > range * 3 / 4));
    }
}

#[tokio::test(start_paused = true)]
async fn run_on_start_runs_once_unless_something_is_due() {
    assert_eq!(starts(60, |sim| sim.job().trigger(cron("0 * * * * *")).run_on_start(true)).await, [0, 60]);
    assert_eq!(starts(10, |sim| sim.job().trigger(rate(10)).run_on_start(true)).await, [0, 10]);
}

#[tokio::test(start_paused = true)]
async fn a_simulated_year_has_a_run_each_day_through_both_clock_changes() {
    let sim = Sim::starting("2027-01-01T00:00Z", |builder| builder);
    sim.add(Job::blocking(|_| Ok(())).name("job").trigger(cron("0 30 2 * * *")).zone("Europe/Berlin"));
    sim.until(365 * DAY).await;
    assert_eq!((sim.status().runs(), sim.status().missed()), (365, 0));
}

#[tokio::test(start_paused = true)]
async fn distant_runs_and_huge_durations_wait() {
    let sim = Sim::new();
    let huge = [trigger::after(Duration::MAX), trigger::at(Timestamp::MAX), rate(1).initial_delay(Duration::MAX)];
    for (n, trigger) in huge.into_iter().enumerate() {
        sim.add(sim.job().name(n.to_string()).trigger(trigger).jitter(Duration::MAX));
    }
    let once = sim.failing(1).name("once").trigger(trigger::fixed_rate(Duration::MAX));
    sim.add(once.timeout(Duration::MAX).retries(u32::MAX).backoff(Duration::MAX));
    sim.add(sim.job().trigger(cron("0 0 0 1 1 ? 2035")));
    sim.until(10 * 365 * DAY).await;
    assert_eq!(sim.instants(), ["2027-03-01 00:00", "2035-01-01 00:00"]);
}

#[tokio::test(start_paused = true)]
async fn upcoming_runs_follow_the_calendar_and_repeat() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(cron("@daily")).calendar(calendar("Wed")).repeat(3));
    assert_eq!(sim.status().upcoming().collect::<Vec<_>>(), [1, 3, 4].map(|day| sim.wall(day * DAY)));
}

#[cfg(feature = "cron")]
#[tokio::test(start_paused = true)]
async fn a_schedule_from_the_cron_crate_is_a_trigger() {
    let schedule: ::cron::Schedule = "0 30 2 * * *".parse().unwrap();
    let job = |job: Job| job.trigger(schedule).zone("Europe/Berlin");
    assert_eq!(
        instants("2027-03-27T00:00Z", 3, job).await,
        ["2027-03-27 01:30", "2027-03-28 01:00", "2027-03-29 00:30"]
    );
}

#[tokio::test(start_paused = true)]
async fn jitter_stops_short_of_closed_hours_and_is_no_reason_to_run_on_start() {
    let sim = Sim::new();
    let job = sim.job().trigger(rate(DAY)).jitter(secs(9 * HOUR)).run_on_start(true);
    sim.add(job.calendar(calendar("01:00-24:00")));
    sim.until(20 * DAY - 1).await;
    assert_eq!(
        sim.starts().iter().map(|start| start / HOUR).collect::<Vec<_>>(),
        (0..20).map(|day| day * 24).collect::<Vec<_>>()
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_knows_its_local_time_wherever_the_zone_was_given() {
    let (sim, seen) = (Sim::with(|builder| builder.zone("Europe/Berlin")), Shared::new());
    let job = || {
        let seen = seen.clone();
        Job::new(move |cx| {
            seen.push(cx.scheduled_at_local().strftime("%F %R %Q").to_string());
            async { Ok(()) }
        })
    };
    sim.add(job().trigger(cron("0 1 1 4 *")));
    sim.add(job().trigger(cron("0 1 1 4 *")).zone("Asia/Tokyo"));
    sim.add(job().trigger(cron("0 1 1 4 *").in_zone("Pacific/Auckland").unwrap()).zone("Asia/Tokyo"));
    sim.until(32 * DAY).await;
    let zones = ["Pacific/Auckland", "Asia/Tokyo", "Europe/Berlin"];
    assert_eq!(seen.get(), zones.map(|zone| format!("2027-04-01 01:00 {zone}")));
}
