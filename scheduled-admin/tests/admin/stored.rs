use std::time::Duration;

use scheduled_admin::Auth;
use scheduled_runtime::Builder;
use scheduled_sql::{SqlStore, sqlx};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Site, TOKEN, builder, nightly, settle};

pub(crate) async fn stored_site(folder: &TempDir, configure: impl FnOnce(Builder) -> Builder) -> Site {
    let store = SqlStore::connect(format!("sqlite://{}", folder.path().join("jobs.db").display())).await.unwrap();
    Site::of(configure(builder().node_name("web-1")).start_with(store).await.unwrap(), Auth::token(TOKEN))
}

#[tokio::test(start_paused = true)]
async fn shows_nodes_and_what_another_node_did_and_left_behind() {
    let folder = tempfile::tempdir().unwrap();
    let other = stored_site(&folder, |builder| builder.node_name("worker-2").pool("reports", 1)).await;
    let site = stored_site(&folder, |builder| builder).await;
    other.scheduler.add(nightly("report").pool("reports")).await.unwrap();
    site.call_with("PUT /api/jobs/report/schedule", json!({ "cron": "0 5 * * *" })).await.json(200);
    other.call("POST /api/jobs/report/run").await.json(200);
    settle().await;
    site.call("GET /nodes").await.says(200, "worker-2").says(200, "this node");
    assert_eq!(site.call("GET /api/jobs/report/runs").await.json(200)["runs"][0]["node"], "worker-2");
    assert_eq!(site.call("GET /api/jobs/report").await.json(200)["orphaned"], false);

    _ = other.scheduler.shutdown().await;
    site.call("GET /jobs").await.says(200, ">orphaned<").says(200, ">overridden<");
    site.call("GET /job?name=report").await.says(200, "Orphaned.").says(200, "Overridden.").says(200, "worker-2");
    assert_eq!(site.call("DELETE /api/jobs/report").await.status, 204);
}

#[tokio::test]
async fn a_broken_row_shows_its_problem_and_no_made_up_schedule() {
    let folder = tempfile::tempdir().unwrap();
    let site = stored_site(&folder, |builder| builder).await;
    site.scheduler.add(nightly("report")).await.unwrap();
    let url = format!("sqlite://{}", folder.path().join("jobs.db").display());
    let database = sqlx::SqlitePool::connect(&url).await.unwrap();
    sqlx::query("UPDATE scheduled_jobs SET schedule = 'cron 0 25 * * *'").execute(&database).await.unwrap();

    let job = site.call("GET /api/jobs/report").await.json(200);
    assert!(job["problem"].as_str().unwrap().contains("hour `25`"));
    assert_eq!((&job["state"], &job["failing"], &job["upcoming"]), (&json!("broken"), &json!(true), &json!([])));
    for key in ["schedule", "trigger", "zone", "next_run", "options"] {
        assert_eq!(job[key], Value::Null, "{key}");
    }
    for page in ["GET /jobs", "GET /job?name=report"] {
        let page = site.call(page).await;
        page.says(200, ">broken<").says(200, "hour `25`");
        assert!(!page.text.contains("turned off") && !page.text.contains("value=\"-\""), "{page:?}");
    }
    let job = site.call_with("PUT /api/jobs/report/schedule", json!({ "cron": "0 5 * * *" })).await.json(200);
    assert_eq!((&job["state"], &job["problem"]), (&json!("scheduled"), &Value::Null));
}

#[tokio::test]
async fn health_fails_while_the_node_can_read_but_has_no_lease() {
    let folder = tempfile::tempdir().unwrap();
    let site = stored_site(&folder, |builder| builder.lease(Duration::from_secs(1))).await;
    let url = format!("sqlite://{}", folder.path().join("jobs.db").display());
    let database = sqlx::SqlitePool::connect(&url).await.unwrap();
    let shut_out = "CREATE TRIGGER full BEFORE INSERT ON scheduled_nodes BEGIN SELECT RAISE(FAIL, 'full'); END; \
                    DELETE FROM scheduled_nodes";
    for (change, status) in [(shut_out, 503), ("DROP TRIGGER full", 200)] {
        sqlx::raw_sql(change).execute(&database).await.unwrap();
        let follows = async {
            while site.call("GET /api/health").await.status != status {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_mins(1), follows).await.expect(change);
    }
}
