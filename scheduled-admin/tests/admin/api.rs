use std::time::Duration;

use scheduled_runtime::{Job, trigger};
use serde_json::json;

use crate::support::{BEARER, Site, encoded, nightly, settle};

#[tokio::test(start_paused = true)]
async fn lists_failing_jobs_first_with_search_filters_and_pages() {
    let site = Site::new();
    let broken = Job::task("complain").payload("no");
    let broken = broken.name("Zähler").trigger(trigger::fixed_rate(Duration::from_hours(1)));
    site.scheduler.add_all([nightly("a").group("billing"), nightly("c").paused(true), broken]).await.unwrap();
    settle().await;
    assert_eq!(site.names("").await, ["Zähler", "a", "backup", "c"]);
    assert_eq!(site.names("offset=1&limit=2").await, ["a", "backup"]);
    assert_eq!(site.names(&format!("search={}", encoded(" ZÄH "))).await, ["Zähler"]);
    assert_eq!(site.names("state=PAUSED&group=").await, ["c"]);
    assert_eq!(site.names("group=billing").await, ["a"]);
    assert_eq!(site.names("failing=false&pool=default&order=next_run").await, ["a", "backup", "c"]);
    assert_eq!(site.call("GET /api/jobs?limit=1").await.json(200)["total"], 4);
    site.call("GET /api/jobs?limit=501").await.says(422, "from 0 to 500");
    site.call("GET /api/jobs?offset=-1").await.says(422, "`offset`");
    site.call("GET /api/jobs?state=asleep").await.says(422, "one of scheduled, running");
    site.call("GET /api/jobs?serach=a").await.says(400, "unknown field `serach`");
}

#[tokio::test(start_paused = true)]
async fn pauses_resumes_runs_and_cancels() {
    let site = Site::new();
    assert_eq!(site.call("POST /api/jobs/backup/pause").await.json(200)["state"], "paused");
    tokio::time::sleep(Duration::from_hours(24)).await;
    assert_eq!(site.call("POST /api/jobs/backup/resume").await.json(200)["next_run"], "2027-03-02T02:00:00Z");
    site.call("POST /api/jobs/backup/run").await.json(200);
    settle().await;
    let runs = site.call("GET /api/jobs/backup/runs").await.json(200);
    assert_eq!((&runs["total"], &runs["runs"][0]["result"]), (&json!(1), &json!("succeeded")));

    site.call_with("POST /api/jobs", json!({ "name": "slow", "task": "linger", "fixed_delay": "1h" })).await.json(201);
    settle().await;
    assert_eq!(site.names("state=running").await, ["slow"]);
    site.call("POST /api/jobs/slow/cancel").await.json(200);
    settle().await;
    assert_eq!(site.call("GET /api/jobs/slow").await.json(200)["last_result"], "cancelled");
}

#[tokio::test(start_paused = true)]
async fn sets_a_schedule_and_returns_to_the_declared_one() {
    let site = Site::new();
    for (body, next) in [
        (json!({ "cron": "0 0 3 * * *", "zone": "Europe/Berlin" }), "2027-03-01T02:00:00Z"),
        (json!({ "cron": " 0  0 3 * * wednesday\r\n", "zone": null }), "2027-03-03T03:00:00Z"),
        (json!({ "cron": "0 0 12 ? * 6", "dialect": "Quartz" }), "2027-03-05T12:00:00Z"),
        (json!({ "fixed_rate": 90_000, "initial_delay": "1h" }), "2027-03-01T01:00:00Z"),
        (json!({ "at": "2027-04-01T09:00+02:00" }), "2027-04-01T07:00:00Z"),
        (json!({ "at": "2027-04-02 09:00", "zone": "Europe/Berlin" }), "2027-04-02T07:00:00Z"),
        (json!({ "trigger": "at 2027-04-03 09:00", "zone": "Europe/Berlin" }), "2027-04-03T07:00:00Z"),
        (json!({ "trigger": "@weekly; every 2 weeks from 2027-03-02 09:00" }), "2027-03-02T09:00:00Z"),
    ] {
        let job = site.call_with("PUT /api/jobs/backup/schedule", body).await.json(200);
        assert_eq!((&job["next_run"], &job["declared_schedule"]), (&json!(next), &json!("at 02:00 every day")));
        let again = site.call_with("PUT /api/jobs/backup/schedule", json!({ "trigger": job["trigger"] })).await;
        assert_eq!(again.json(200), job);
    }
    let job = site.call("DELETE /api/jobs/backup/schedule").await.json(200);
    assert_eq!((&job["overridden"], &job["schedule"]), (&json!(false), &json!("at 02:00 every day")));
}

#[tokio::test(start_paused = true)]
async fn a_bad_schedule_gets_the_parsers_message_and_changes_nothing() {
    let site = Site::new();
    let before = site.call("GET /api/jobs/backup").await.json(200);
    let refusal = site.call_with("PUT /api/jobs/backup/schedule", json!({ "cron": "0 0 25 * * *" })).await.json(422);
    assert_eq!(refusal["error"], trigger::cron("0 0 25 * * *").unwrap_err().to_string());
    for (body, status, words) in [
        (r#"{"cron": "@daily", "zone": "Berlin"}"#, 422, "Europe/Berlin"),
        (r#"{"cron": "@daily", "timezone": "UTC"}"#, 422, "did you mean `zone`"),
        (r#"{"cron": "@daily", "cron": "@hourly"}"#, 422, "given twice"),
        (r#"{"cron": "0 0 0 1 1 ? 2020"}"#, 422, "never fire"),
        (r#"{"at": "2026-04-01T09:00Z"}"#, 422, "2026-04-01T09:00:00Z has passed"),
        (r#"{"trigger": "@daily; at 2027-03-01 08:00", "zone": "Asia/Tokyo"}"#, 422, "has passed"),
        (r#"{"at": "2027-04-01 09:00"}"#, 422, "give the `zone`"),
        (r#"{"cron": ["@daily"]}"#, 422, "cannot hold a list"),
        (r#"{"fixed_rate": 0}"#, 422, "longer than zero"),
        (r#"{"trigger": ""}"#, 422, "empty"),
        ("{}", 422, "exactly one of"),
        ("[]", 422, "an object"),
        ("cron=@daily", 400, "JSON"),
        (&" ".repeat(3 << 20), 413, "limit"),
    ] {
        site.send("PUT /api/jobs/backup/schedule", &[BEARER], body).await.says(status, words);
    }
    assert_eq!(site.call("GET /api/jobs/backup").await.json(200), before);
}

#[tokio::test(start_paused = true)]
async fn creates_and_removes_a_job() {
    let site = Site::new();
    let new = json!({ "name": "new", "task": "complain", "payload": "hi", "cron": "0 9 * * *", "zone": "Asia/Tokyo", "retries": 2.0 });
    for (key, value, status, words) in [
        ("payload", json!(7), 422, "the payload is no"),
        ("payload", json!("x".repeat(1 << 20)), 422, "the limit is"),
        ("task", json!("complian"), 422, "did you mean"),
        ("pool", json!("none"), 422, "no pool"),
        ("name", json!(null), 422, "`name` is missing"),
        ("name", json!("backup"), 409, "already"),
    ] {
        let mut body = new.clone();
        body[key] = value;
        site.call_with("POST /api/jobs", body).await.says(status, words);
    }
    assert_eq!(site.names("").await, ["backup"]);
    let job = site.call_with("POST /api/jobs", new).await.json(201);
    assert_eq!((&job["next_run"], &job["payload"]), (&json!("2027-03-02T00:00:00Z"), &json!("hi")));
    assert_eq!((&job["options"]["retries"], &job["description"]), (&json!("2"), &json!("Fails with its payload.")));
    assert_eq!(site.call("DELETE /api/jobs/new").await.status, 204);
    assert_eq!(site.names("").await, ["backup"]);
}

#[tokio::test(start_paused = true)]
async fn if_exists_decides_what_happens_to_a_name_that_is_taken() {
    let site = Site::new();
    let create = async |payload: &str, if_exists: &str| {
        let job = json!({ "name": "mail", "task": "complain", "payload": payload, "initial_delay": "1h", "if_exists": if_exists });
        site.call_with("POST /api/jobs", job).await
    };
    assert_eq!(create("first", "keep_waiting").await.json(201)["payload"], "first");
    create("second", "fail").await.says(409, "already");
    create("second", "wait").await.says(422, "one of fail, keep, keep_waiting, replace");
    assert_eq!(create("second", "keep_waiting").await.json(200)["payload"], "first");
    assert_eq!(create("second", "keep").await.json(200)["payload"], "first");
    assert_eq!(create("second", "replace").await.json(201)["payload"], "second");

    // Unlike `keep`, `keep_waiting` adds a job behind one that is running.
    let slow = |if_exists| json!({ "name": "slow", "task": "linger", "initial_delay": 0, "if_exists": if_exists });
    site.call_with("POST /api/jobs", slow("fail")).await.json(201);
    settle().await;
    site.call_with("POST /api/jobs", slow("keep")).await.json(200);
    site.call_with("POST /api/jobs", slow("keep_waiting")).await.json(201);
}

#[tokio::test(start_paused = true)]
async fn an_instant_that_has_passed_is_refused_unless_it_is_now_or_the_job_has_it() {
    let site = Site::new();
    let new = |at: &str| json!({ "name": at, "task": "tidy", "at": at, "zone": "Asia/Tokyo" });
    site.call_with("POST /api/jobs", new("2026-03-02 09:00")).await.says(422, "has passed");
    site.call("GET /api/preview?at=2026-03-02T09:00Z").await.says(422, "has passed");
    site.call("GET /preview?job=backup&trigger=at+2026-03-02T09:00Z").await.says(200, "has passed");
    site.call_with("POST /api/jobs", new("2027-02-28T23:59:30Z")).await.json(201);
    let job = site.call_with("POST /api/jobs", new("2027-03-02 09:00")).await.json(201);
    assert_eq!(job["next_run"], "2027-03-02T00:00:00Z");

    let reschedule = async |cron: &str| {
        let body = json!({ "trigger": format!("at 2027-03-01T01:00Z; {cron}") });
        site.call_with("PUT /api/jobs/backup/schedule", body).await.json(200)
    };
    reschedule("@weekly").await;
    tokio::time::sleep(Duration::from_hours(2)).await;
    let job = reschedule("@daily").await;
    assert_eq!((&job["runs"], &job["next_run"]), (&json!(1), &json!("2027-03-02T00:00:00Z")));
}

#[tokio::test(start_paused = true)]
async fn what_is_unknown_is_404() {
    let site = Site::new();
    let calls =
        ["GET ", "DELETE ", "GET /runs", "POST /pause", "POST /resume", "POST /run", "POST /retry", "POST /cancel"];
    for call in calls.into_iter().chain(["PUT /schedule", "DELETE /schedule"]) {
        site.call(&call.replace(' ', " /api/jobs/ghost")).await.says(404, "no job is named");
    }
    site.call("GET /api/job").await.says(404, "openapi.json");
    site.call("GET /api/jobs/backup/pause").await.says(405, "openapi.json");
}

#[tokio::test(start_paused = true)]
async fn previews_forecasts_and_reports_health() {
    let site = Site::new();
    let preview = site.call("GET /api/preview?cron=0+3+*+*+*&zone=Asia/Tokyo&count=2").await.json(200);
    assert_eq!(preview["schedule"], "at 03:00 every day (Asia/Tokyo)");
    assert_eq!(preview["upcoming"], json!(["2027-03-01T18:00:00Z", "2027-03-02T18:00:00Z"]));
    site.call("GET /api/preview?cron=@daily&count=101").await.says(422, "`count`");
    site.call_with("POST /api/preview", json!({ "cron": "@daily", "job": "ghost" })).await.says(404, "ghost");
    let minutes = json!([{ "start": "2027-03-01T02:00:00Z", "count": 1, "examples": ["backup"] }]);
    assert_eq!(site.call("GET /api/forecast").await.json(200)["minutes"], minutes);

    assert_eq!(site.call("GET /api/health").await.json(200)["status"], "ok");
    site.scheduler.standby();
    assert_eq!(site.call("GET /api/health").await.json(200)["status"], "standby");
    _ = site.scheduler.shutdown().await;
    site.call("GET /api/health").await.says(503, "shut down");
}

#[tokio::test(start_paused = true)]
async fn no_body_gives_a_server_error() {
    let site = Site::new();
    let keys = ["cron", "fixed_rate", "at", "trigger", "zone", "initial_delay", "count", "repeat", "end_at", "payload"];
    let words = [
        "*", "0", "L", "-", ";", " ", "in ", "after ", "at ", "every ", "9999", "1ns", "d", "UTC", "é", "\0", "@reboot",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..600 {
        let mut body = if round % 3 == 0 {
            json!({ "name": round.to_string(), "task": "tidy", "paused": true })
        } else {
            json!({})
        };
        for _ in 0..random.usize(1..3) {
            let text: String = (0..random.usize(..4)).map(|_| words[random.usize(..words.len())]).collect();
            body[keys[random.usize(..keys.len())]] =
                if random.bool() { json!(text) } else { json!(random.u64(..) >> random.u32(..64)) };
        }
        let line = if round % 3 == 0 { "POST /api/jobs" } else { "POST /api/preview" };
        let answer = site.call_with(line, body.clone()).await;
        assert!([200, 201, 422].contains(&answer.status), "{body}: {answer:?}");
    }
    for page in ["GET /jobs?limit=500", "GET /timeline"] {
        assert_eq!(site.call(page).await.status, 200);
    }
}

#[scheduled_runtime::scheduled(cron = "@daily", name = "declared")]
fn declared() {}

#[tokio::test(start_paused = true)]
async fn an_annotated_job_is_not_removed_and_an_instant_is_only_an_instant() {
    let scheduler = crate::support::builder().only(["declared"]).start().unwrap();
    let site = Site::of(scheduler, scheduled_admin::Auth::token(crate::support::TOKEN));
    site.call("DELETE /api/jobs/declared").await.says(409, "pause it instead");
    let smuggled = json!({"at": "2030-01-01T09:00Z; fixed_rate 1h"});
    site.call_with("PUT /api/jobs/declared/schedule", smuggled).await.says(422, "is not a time");
}
