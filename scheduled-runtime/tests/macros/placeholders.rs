//! `${KEY}` and `${KEY:default}`.

use scheduled_runtime::{Builder, JobContext, JobState, scheduled};

use crate::{Log, builder, problems};

fn with(builder: Builder, properties: &'static [(&str, &str)]) -> Builder {
    builder.properties(|key| properties.iter().find(|(own, _)| *own == key).map(|(_, value)| (*value).to_owned()))
}

#[scheduled(fixed_rate = "${poll.rate:${default.rate:30}}", time_unit = "seconds", name = "poll-${region:eu}")]
fn poll(cx: &JobContext, log: &Log) {
    log.due(cx);
}

async fn polls(name: &str, properties: &'static [(&str, &str)]) -> Vec<String> {
    let (builder, log) = builder(&[name]);
    with(builder, properties).start().unwrap();
    log.after(59).await
}

#[tokio::test(start_paused = true)]
async fn a_property_takes_the_place_of_the_default() {
    assert_eq!(polls("poll-eu", &[]).await, ["0", "30"]);
    assert_eq!(polls("poll-us", &[("region", "us"), ("poll.rate", " 25S\r\n")]).await, ["0", "25", "50"]);
    assert_eq!(polls("poll-eu", &[("poll.rate", " "), ("default.rate", "40")]).await, ["0", "40"]);
    assert_eq!(polls("poll-eu", &[("poll.rate", "-")]).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_value_names_the_place_the_job_the_key_and_the_value() {
    let line = include_str!("placeholders.rs").lines().position(|line| line.starts_with("#[scheduled")).unwrap() + 1;
    let job = format!("{}:{line}: job \"poll-eu\"", file!());
    assert_eq!(
        problems(with(builder(&["poll-eu"]).0, &[("poll.rate", "0s")])),
        [format!("{job}: `fixed_rate` with poll.rate = \"0s\": `fixed_rate` must be longer than zero, such as \"1s\"")]
    );
}

/// Cargo sets this variable for the tests that it runs.
#[scheduled(cron = "@daily", group = "${cargo.pkg-name}")]
fn from_the_environment() {}

#[tokio::test(start_paused = true)]
async fn the_environment_answers_before_the_properties() {
    let group = |properties| {
        let scheduler = with(builder(&["from_the_environment"]).0, properties).start().unwrap();
        scheduler.status("from_the_environment").wait().unwrap().group().unwrap().to_owned()
    };
    assert_eq!(group(&[]), "scheduled-runtime");
    assert_eq!(group(&[("cargo.pkg-name", "")]), "scheduled-runtime");
    assert_eq!(group(&[("cargo.pkg-name", "own")]), "scheduled-runtime");
}

const CRON: &str = "${report.cron}";

#[scheduled(cron = CRON, zone = "${report.zone}", paused = "${report.paused:no}", retries = "${report.retries:0}")]
fn report() {}

#[tokio::test(start_paused = true)]
async fn a_placeholder_with_no_default_needs_a_value() {
    let [cron, zone, retries] = problems(with(builder(&["report"]).0, &[("report.retries", "x")])).try_into().unwrap();
    assert!(cron.contains("`cron` needs a value for report.cron; set the environment variable REPORT_CRON"), "{cron}");
    assert!(zone.contains("REPORT_ZONE"), "{zone}");
    assert!(retries.contains("report.retries = \"x\""), "{retries}");

    let given = &[("report.cron", "0 3 * * *"), ("report.zone", "Asia/Tokyo"), ("report.paused", "TRUE")];
    let status = with(builder(&["report"]).0, given).start().unwrap().status("report").await.unwrap();
    assert_eq!((&*status.schedule(), status.state()), ("at 03:00 every day (Asia/Tokyo)", JobState::Paused));
}

#[scheduled(initial_delay = "${warm.delay:-}", priority = "${warm.priority:-5}")]
fn warm_up() {}

#[tokio::test(start_paused = true)]
async fn a_lone_initial_delay_can_be_turned_off() {
    let scheduler = builder(&["warm_up"]).0.start().unwrap();
    assert_eq!(scheduler.status("warm_up").await.unwrap().next_run(), None);
}
