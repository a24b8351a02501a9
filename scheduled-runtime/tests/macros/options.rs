//! Each option reaches the job, as a literal and as an expression.

use std::time::Duration;

use scheduled_runtime::jiff::civil::{Weekday, date};
use scheduled_runtime::jiff::{SignedDuration, Timestamp, tz::TimeZone};
use scheduled_runtime::{
    Backoff, Calendar, Dialect, Failure, JobContext, Misfire, Overlap, Schedule, Scope, SpecError, Trigger,
    TriggerContext, scheduled, trigger,
};

use crate::{Log, builder, problems, run};

/// One test for each attribute: the seconds at which its job is due in the first minute.
macro_rules! due {
    ($($name:ident: $(#[$attribute:meta])+ => $expected:expr;)+) => {$(
        #[tokio::test(start_paused = true)]
        async fn $name() {
            $(#[$attribute])+
            fn $name(cx: &JobContext, log: &Log) {
                log.due(cx);
            }
            let expected: &[u32] = &$expected;
            let expected: Vec<String> = expected.iter().map(u32::to_string).collect();
            assert_eq!(run(stringify!($name), 59).await, expected);
        }
    )+};
}

const PERIOD: Duration = Duration::from_secs(25);
const MILLISECONDS: u32 = 25_000;
const TEXT: &str = "25s";
const CRON: &str = "10,20 * * * * *";

struct TwoRuns;

impl Trigger for TwoRuns {
    fn next(&self, cx: &TriggerContext) -> Option<Timestamp> {
        let next = cx.last_scheduled().unwrap_or(cx.now()) + SignedDuration::from_secs(7);
        Some(next).filter(|next| next.as_second() % 60 < 20)
    }
}

fn two_runs() -> impl Trigger {
    TwoRuns
}

fn fallible() -> Result<Schedule, SpecError> {
    trigger::cron(CRON)
}

due! {
    cron: #[scheduled(cron = "10,20 * * * * *")] => [10, 20];
    cron_constant: #[scheduled(cron = CRON)] => [10, 20];
    dialect: #[scheduled(cron = "5 0 0 ? * 2", dialect = "quartz")] => [5];
    dialect_expression: #[scheduled(cron = "5 0 0 ? * 2", dialect = Dialect::Quartz)] => [5];
    zone: #[scheduled(cron = "5 0 1 * * *", zone = "Europe/Berlin")] => [5];
    zone_expression: #[scheduled(cron = "5 0 1 * * *", zone = TimeZone::get("Europe/Berlin"))] => [5];
    turned_off: #[scheduled(cron = "-")] => [];
    milliseconds: #[scheduled(fixed_rate = 25_000)] => [0, 25, 50];
    arithmetic: #[scheduled(fixed_rate = (20 + 5) * 1000u64)] => [0, 25, 50];
    time_unit: #[scheduled(fixed_delay = 25, initial_delay = 2, time_unit = "seconds")] => [2, 27, 52];
    iso_8601: #[scheduled(fixed_rate = "PT25S",)] => [0, 25, 50];
    duration_constant: #[scheduled(fixed_rate = PERIOD, initial_delay = Duration::ZERO)] => [0, 25, 50];
    number_constant: #[scheduled(fixed_rate = MILLISECONDS / 1000, time_unit = "seconds")] => [0, 25, 50];
    text_constant: #[scheduled(fixed_delay = TEXT)] => [0, 25, 50];
    untyped_number: #[scheduled(fixed_rate = if cfg!(test) { 25_000 } else { 30 * 86_400_000 })] => [0, 25, 50];
    once: #[scheduled(initial_delay = "3s")] => [3];
    cron_after_a_delay: #[scheduled(cron = "10,20 * * * * *", initial_delay = "15s")] => [20];
    stacked: #[scheduled(cron = "10,25 * * * * *")] #[scheduled(fixed_rate = "25s")] => [0, 10, 25, 50];
    at_in_the_zone: #[scheduled(trigger = "at 2027-03-01 01:00:05", zone = "Europe/Berlin")] => [5];
    at_in_a_later_zone: #[scheduled(trigger = "at 2027-03-01 09:00:05")] #[scheduled(cron = "-", zone = TimeZone::get("Asia/Tokyo"))] => [5];
    trigger_text_with_a_unit: #[scheduled(trigger = "fixed_rate 25", initial_delay = 2, time_unit = "seconds")] => [2, 27, 52];
    trigger_value: #[scheduled(trigger = TwoRuns)] => [7, 14];
    trigger_function: #[scheduled(trigger = two_runs)] => [7, 14];
    trigger_result: #[scheduled(trigger = trigger::cron(CRON))] => [10, 20];
    trigger_fallible_function: #[scheduled(trigger = fallible)] => [10, 20];
    trigger_question_mark: #[scheduled(trigger = trigger::cron("5 0 1 * * *")?.in_zone("Europe/Berlin"))] => [5];
    trigger_text: #[scheduled(trigger = "every 2 weeks from 2027-02-15 00:00:09")] => [9];
    repeat: #[scheduled(fixed_rate = "10s", repeat = 2)] => [0, 10];
    bounds: #[scheduled(cron = "*/10 * * * * *", start_at = "2027-03-01 00:00:15", end_at = "2027-03-01T00:00:35Z")] => [20, 30];
    calendar: #[scheduled(fixed_rate = "20s", calendar = "00:00:10-00:00:30")] => [0, 40];
    paused: #[scheduled(fixed_rate = "20s", paused)] => [];
    run_on_start: #[scheduled(cron = "10 * * * * *", run_on_start = true)] => [0, 10];
}

#[scheduled(
    cron = "@daily",
    zone = "asia/tokyo",
    name = "literal",
    group = "billing",
    pool = "slow",
    priority = -3,
    overlap = "Replace",
    misfire = "all",
    timeout = "90s",
    retries = 4,
    backoff = "2s..1m",
    jitter = 1500,
    repeat = 7,
    start_at = "2027-04-01",
    end_at = "2028-01-01T00:00Z",
    calendar = "Sat-Sun",
    paused,
    scope = "cluster",
    recover = false
)]
fn with_literals() {}

const GROUP: &str = "billing";
const RETRIES: u8 = 4;

fn weekends() -> Calendar {
    Calendar::new().except_weekdays([Weekday::Saturday, Weekday::Sunday])
}

#[scheduled(
    cron = concat!("@", "daily"),
    zone = String::from("Asia/Tokyo"),
    name = stringify!(computed),
    group = GROUP,
    pool = "SLOW".to_lowercase(),
    priority = -i32::from(RETRIES - 1),
    overlap = Overlap::Replace,
    misfire = Misfire::All,
    timeout = Duration::from_secs(90),
    retries = RETRIES,
    backoff = Backoff::doubling(Duration::from_secs(2), Duration::from_mins(1)),
    jitter = Duration::from_millis(1500),
    repeat = 1 << 2 | 0b11,
    start_at = date(2027, 4, 1),
    end_at = "2028-01-01T00:00Z".parse::<Timestamp>(),
    calendar = weekends,
    paused = cfg!(test),
    scope = Scope::Cluster,
    recover = !cfg!(test)
)]
fn with_expressions() {}

#[tokio::test(start_paused = true)]
async fn literals_and_expressions_set_the_same_options() {
    let scheduler = builder(&["literal", "computed"]).0.pool("slow", 1).start().unwrap();
    for job in ["literal", "computed"] {
        let options: Vec<_> = scheduler.status(job).await.unwrap().options().map(|(k, v)| format!("{k}={v}")).collect();
        assert_eq!(
            options.join("; "),
            "zone=Asia/Tokyo; group=billing; pool=slow; priority=-3; overlap=replace; misfire=all; timeout=1m 30s; \
             retries=4; backoff=2s..1m; jitter=1s 500ms; repeat=7; start_at=2027-04-01T00:00:00; \
             end_at=2028-01-01T00:00:00Z; calendar=Saturday, Sunday; paused=true; scope=cluster; recover=false"
        );
    }
}

#[scheduled(fixed_rate = "10s", on_error = Failure::pause_job)]
fn with_its_own_handler(cx: &JobContext, log: &Log) -> Result<(), &'static str> {
    log.due(cx);
    Err("no luck")
}

#[tokio::test(start_paused = true)]
async fn on_error_takes_the_place_of_the_schedulers_handler() {
    assert_eq!(run("with_its_own_handler", 59).await, ["0"]);
}

#[scheduled(trigger = trigger::cron("@dialy"), retries = -i32::from(RETRIES))]
fn with_bad_expressions() {}

#[tokio::test(start_paused = true)]
async fn a_bad_expression_fails_the_start() {
    let [trigger, retries] = problems(builder(&["with_bad_expressions"]).0).try_into().unwrap();
    assert!(trigger.contains("with_bad_expressions\": `trigger`: ") && trigger.contains("@daily"), "{trigger}");
    assert!(retries.ends_with("`retries` takes a whole number from 0 up, not \"-4\""), "{retries}");
}
