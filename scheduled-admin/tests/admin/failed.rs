//! Failed jobs in the API and the dashboard, in memory and with a store.

use scheduled_admin::Auth;
use serde_json::json;

use crate::stored::stored_site;
use crate::support::{Site, encoded, nightly, settle};

async fn in_memory_and_stored(check: impl AsyncFn(Site)) {
    check(Site::new()).await;
    let folder = tempfile::tempdir().unwrap();
    let site = stored_site(&folder, |builder| builder).await;
    site.scheduler.add(nightly("backup")).await.unwrap();
    check(site).await;
}

/// Adds the one-shot `refund`, and lets its only attempt fail.
async fn fail_refund(site: &Site) {
    let job = json!({ "name": "refund", "task": "complain", "payload": "502", "initial_delay": 0, "retries": 0 });
    site.call_with("POST /api/jobs", job).await.json(201);
    settle().await;
}

#[tokio::test(start_paused = true)]
async fn the_api_lists_and_retries_a_failed_job() {
    in_memory_and_stored(async |site| {
        fail_refund(&site).await;
        let job = site.call("GET /api/jobs/refund").await.json(200);
        assert_eq!((&job["state"], &job["superseded"]), (&json!("failed"), &json!(false)));
        assert_eq!((&job["payload"], &job["last_error"]), (&json!("502"), &json!("502")));
        assert_eq!(site.names("state=failed").await, ["refund"]);
        assert_eq!(site.names("state=finished").await, [""; 0]);

        site.call("POST /api/jobs/backup/retry").await.says(409, "has not failed");
        site.call("POST /api/jobs/refund/retry").await.json(200);
        settle().await;
        let runs = site.call("GET /api/jobs/refund/runs").await.json(200);
        assert_eq!(runs["total"], 2);
        assert_eq!(runs["runs"][0]["run_id"], runs["runs"][1]["run_id"]);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_dashboard_marks_a_failed_job_and_retries_it() {
    in_memory_and_stored(async |site| {
        fail_refund(&site).await;
        site.call("GET /jobs").await.says(200, "Failed <b>1<").says(200, "href=\"jobs?state=failed\"");
        for (path, here, failures) in
            [("/jobs?state=failed", "jobs?state=failed", 2), ("/job?name=refund", "job?name=refund", 3)]
        {
            let page = site.call(&format!("GET {path}")).await;
            page.says(200, "badge bad\">failed<").says(200, "Retry: refund").says(200, "When it is retried");
            for absent in [">failing<", "Run now", "Pause:", "backup"] {
                assert!(!page.text.contains(absent), "{absent} in {page:?}");
            }
            let retried = site.submit(path, &[("name", "refund"), ("action", "Retry")]).await;
            assert_eq!(retried.header("location"), format!("{here}&done=Retry"));
            settle().await;
            assert_eq!(site.scheduler.status("refund").await.unwrap().failures(), failures);
        }
        site.call("GET /job?name=refund&done=Retry").await.says(200, "fresh set of attempts");
        assert!(!site.call("GET /job?name=backup").await.says(200, "Run now").text.contains("Retry"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_superseded_job_is_marked_and_only_a_retry_runs_it() {
    in_memory_and_stored(async |site| {
        fail_refund(&site).await;
        let newer = json!({ "name": "refund", "task": "tidy", "initial_delay": "1h" });
        assert_eq!(site.call_with("POST /api/jobs", newer).await.json(201)["superseded"], false);
        let [name] = &site.names("state=failed").await[..] else { panic!("one job has failed") };
        let path = format!("/api/jobs/{}", encoded(name));
        assert_eq!(site.call(&format!("GET {path}")).await.json(200)["superseded"], true);
        site.call("GET /jobs").await.says(200, ">superseded<");
        let page = site.call(&format!("GET /job?name={}", encoded(name))).await;
        assert!(!page.says(200, "Superseded.").says(200, "Retry: ").text.contains("Save schedule"));

        site.call(&format!("POST {path}/run")).await.says(409, "only `retry`");
        site.call(&format!("POST {path}/retry")).await.json(200);
        settle().await;
        assert_eq!(site.call(&format!("GET {path}")).await.json(200)["failures"], 2);
        assert_eq!(site.call("GET /api/jobs/refund").await.json(200)["runs"], 0);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_read_only_admin_shows_a_failed_job_and_does_not_retry_it() {
    let site = Site::new();
    fail_refund(&site).await;
    let site = Site::of(site.scheduler, Auth::handled_by_app().read_only());
    for page in ["GET /jobs", "GET /job?name=refund"] {
        assert!(!site.call(page).await.says(200, ">failed<").text.contains("Retry"), "{page}");
    }
    site.call("POST /api/jobs/refund/retry").await.says(403, "read-only");
    site.submit("/job", &[("name", "refund"), ("action", "Retry")]).await.says(403, "read-only");
    settle().await;
    assert_eq!(site.scheduler.status("refund").await.unwrap().failures(), 1);
}
