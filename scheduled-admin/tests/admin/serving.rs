use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use axum::Router;
use scheduled_admin::Auth;
use scheduled_runtime::Scheduler;
use serde_json::json;
use tracing::{Event, Metadata, span};

use crate::support::{FORM, Site, TOKEN};

#[tokio::test(start_paused = true)]
async fn works_under_any_prefix_and_leaves_the_apps_routes_alone() {
    let Site { scheduler, router } = Site::new();
    let app = Router::new().nest("/a/{name}/ops", router.clone()).nest_service("/b", router.clone());
    let site = Site { scheduler, router: app.fallback(async || "the app's own").merge(router) };
    for (entrance, onward) in [("/a/7/ops", "./ops/jobs"), ("/b", "./b/jobs"), ("/b/", "./jobs"), ("/", "./jobs")] {
        assert_eq!(site.call(&format!("GET {entrance}")).await.header("location"), onward);
    }
    for prefix in ["/a/7/ops", "/b", ""] {
        let page = site.call(&format!("GET {prefix}/jobs")).await;
        page.says(200, "backup");
        assert!(["href", "src", "action"].iter().all(|link| !page.text.contains(&format!("{link}=\"/"))));
        site.call(&format!("POST {prefix}/api/jobs/backup/pause")).await.says(200, "backup");
        site.send(&format!("GET {prefix}/api/jobs"), &[], "").await.json(401);
        site.send(&format!("GET {prefix}/dashboard.css"), &[], "").await.says(200, ":root");
    }
    site.send("GET /elsewhere", &[], "").await.says(200, "the app's own");
}

#[test]
fn serves_from_a_plain_main() {
    let scheduler = Scheduler::builder().without_annotated_jobs().start().unwrap();
    let serve = |auth, address: &str| scheduled_admin::serve(scheduler.clone(), auth, address);
    let server = serve(Auth::token(TOKEN), "127.0.0.1:0").unwrap();
    let (mut stream, mut answer) = (TcpStream::connect(server.address()).unwrap(), String::new());
    write!(stream, "GET /api/health HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.contains(r#""status":"ok""#), "{answer}");

    assert_eq!(serve(Auth::token(TOKEN), &server.address().to_string()).unwrap_err().kind(), ErrorKind::AddrInUse);
    assert!(serve(Auth::token("secret"), "127.0.0.1:0").unwrap_err().to_string().contains("under 16"));
    assert!(serve(Auth::handled_by_app(), "127.0.0.1:0").unwrap_err().to_string().contains("needs `Auth::token`"));
    server.stop();
}

/// Keeps the admin's lines, from every test.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl tracing::Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "scheduled::admin"
    }
    fn event(&self, event: &Event<'_>) {
        let mut lines = self.0.lock().unwrap();
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| lines.push(format!("{value:?}")));
    }
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[tokio::test(start_paused = true)]
async fn logs_every_change_and_no_secret() {
    let (log, site) = (Log::default(), Site::new());
    tracing::subscriber::set_global_default(log.clone()).unwrap();
    site.send("POST /sign-in", &[FORM], "token=a+secret+guess").await;
    site.send("POST /sign-in", &[FORM], "token=the+one+right+token").await;
    let job = json!({ "name": "audited", "task": "complain", "payload": "a secret payload", "cron": "@daily" });
    site.call_with("POST /api/jobs", job).await;
    site.submit("/job", &[("name", "audited"), ("action", "Pause")]).await;
    site.call_with("PUT /api/jobs/audited/schedule", json!({ "cron": "0 3 * * *" })).await;
    site.call_with("PUT /api/jobs/audited/schedule", json!({ "cron": "wrong" })).await;
    site.call("DELETE /api/jobs/audited").await;

    let lines = log.0.lock().unwrap();
    let changes: Vec<&str> = lines.iter().filter_map(|line| line.strip_prefix("job \"audited\" was ")).collect();
    assert_eq!(
        changes,
        ["created from the task \"complain\"", "paused", "rescheduled to \"cron 0 3 * * *\"", "removed"]
    );
    assert!(lines.iter().any(|line| line == "a sign-in was refused"));
    assert!(
        !lines.iter().any(|line| line.contains(TOKEN) || line.contains("secret guess") || line.contains("payload"))
    );
    assert!(!format!("{:?}", Auth::token(TOKEN)).contains(TOKEN));
}
