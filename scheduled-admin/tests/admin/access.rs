use std::time::Duration;

use scheduled_admin::Auth;
use scheduled_runtime::jiff::SignedDuration;
use serde_json::json;

use crate::support::{Answer, BEARER, FORM, Site, TOKEN, encoded};

const PAGES: [&str; 6] = ["/jobs", "/job?name=backup", "/timeline", "/nodes", "/new", "/preview?trigger=@daily"];
const CHANGES: [&str; 12] = [
    "POST /api/jobs",
    "DELETE /api/jobs/backup",
    "POST /api/jobs/backup/pause",
    "POST /api/jobs/backup/resume",
    "POST /api/jobs/backup/run",
    "POST /api/jobs/backup/retry",
    "POST /api/jobs/backup/cancel",
    "PUT /api/jobs/backup/schedule",
    "DELETE /api/jobs/backup/schedule",
    "POST /jobs",
    "POST /job",
    "POST /new",
];
const PAUSE: &str = "name=backup&action=Pause";

async fn sign_in(site: &Site, token: &str, next: &str) -> Answer {
    site.send("POST /sign-in", &[FORM], &format!("token={}&next={}", encoded(token), encoded(next))).await
}

fn cookie(answer: &Answer) -> &str {
    answer.header("set-cookie").split(';').next().unwrap()
}

async fn assert_untouched(site: &Site) {
    tokio::time::sleep(Duration::from_secs(1)).await;
    let job = site.scheduler.status("backup").await.unwrap();
    assert!(!job.is_paused() && job.runs() == 0);
}

#[tokio::test(start_paused = true)]
async fn nothing_shows_or_changes_without_the_token() {
    let site = Site::new();
    for wrong in [
        "",
        "Bearer",
        "Bearer ",
        "Bearer the one right toke",
        "Bearer the one right tokens",
        "Basic the one right token",
    ] {
        let answer = site.send("GET /api/jobs", &[("authorization", wrong)], "").await;
        assert_eq!((answer.status, answer.header("www-authenticate")), (401, "Bearer"));
    }
    for line in PAGES.map(|page| format!("GET {page}")).iter().map(String::as_str).chain(CHANGES) {
        let answer = site.send(line, &[FORM], PAUSE).await;
        assert!(answer.status == 401 && !answer.text.contains("02:00"), "{line}: {answer:?}");
    }
    assert_untouched(&site).await;
    site.send("GET /api/jobs", &[], "").await.says(401, "send the admin's token");
    site.send("GET /api/jobs", &[("authorization", "Bearer a guess")], "").await.says(401, "not the admin's token");
    site.send("GET /api/jobs", &[("authorization", "bearer  the one right token ")], "").await.says(200, "backup");
}

#[tokio::test(start_paused = true)]
async fn a_short_token_lets_nobody_in() {
    for token in ["", " \n", "admin", "fifteen letters   "] {
        let site = Site::with(Auth::token(token));
        site.send("GET /api/jobs", &[("authorization", &format!("Bearer {}", token.trim()))], "")
            .await
            .says(401, "under 16 characters");
        sign_in(&site, token, "").await.says(401, "under 16 characters");
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_holds_on_every_node_until_it_ends() {
    let (site, other_node, other_token) = (Site::new(), Site::new(), Site::with(Auth::token("another long token")));
    sign_in(&site, "a guess", "").await.says(401, "not the token");
    assert_eq!(sign_in(&site, &"x".repeat(20_000), "").await.status, 413);
    let signed_in = sign_in(&site, &format!(" {TOKEN}\n"), "").await;
    assert!(
        signed_in.header("set-cookie").ends_with("HttpOnly; SameSite=Lax") && !cookie(&signed_in).contains("token")
    );
    let status = async |site: &Site, cookie: &str| {
        site.send("GET /jobs", &[("cookie", &format!("a=é; {cookie}"))], "").await.status
    };

    assert_eq!(status(&site, cookie(&signed_in)).await, 200);
    assert_eq!(status(&other_node, cookie(&signed_in)).await, 200);
    assert_eq!(status(&other_token, cookie(&signed_in)).await, 401);
    assert_eq!(status(&site, &cookie(&signed_in).replace("=1", "=2")).await, 401);
    site.scheduler.clock().step(SignedDuration::from_hours(12));
    assert_eq!(status(&site, cookie(&signed_in)).await, 401);

    let over_https = [FORM, ("origin", "https://app.test"), ("host", "app.test")];
    let answer = site.send("POST /sign-in", &over_https, &format!("token={}", encoded(TOKEN))).await;
    assert!(answer.header("set-cookie").ends_with("Secure"));
}

#[tokio::test(start_paused = true)]
async fn a_sign_in_leads_only_to_the_dashboard() {
    let site = Site::new();
    assert_eq!(sign_in(&site, TOKEN, "job?name=a%2Fb").await.header("location"), "job?name=a%2Fb");
    for next in ["//other.test", "https://other.test/jobs", "../jobs", "job?\r\nx: y", ""] {
        assert_eq!(sign_in(&site, TOKEN, next).await.header("location"), "jobs");
    }
}

#[tokio::test(start_paused = true)]
async fn another_site_changes_nothing() {
    for auth in [Auth::token(TOKEN), Auth::handled_by_app()] {
        let site = Site::with(auth);
        let from =
            async |line, header| site.send(line, &[BEARER, FORM, ("host", "app.test:8080"), header], PAUSE).await;
        for header in [
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-site", "same-site"),
            ("origin", "http://other.test:8080"),
            ("origin", "http://app.test:9090"),
            ("origin", "null"),
        ] {
            for line in CHANGES.into_iter().chain(["POST /sign-in", "POST /sign-out"]) {
                from(line, header).await.says(403, "another site");
            }
        }
        assert_untouched(&site).await;
        assert_eq!(from("POST /job", ("origin", "http://app.test:8080")).await.status, 303);
        let linked = from("GET /jobs", ("sec-fetch-site", "cross-site")).await;
        assert!(linked.says(200, "backup").header("content-security-policy").contains("frame-ancestors 'none'"));
    }
}

#[tokio::test(start_paused = true)]
async fn signing_out_tells_a_stranger_nothing() {
    assert_eq!(Site::new().send("POST /sign-out", &[], "").await.headers.get("set-cookie"), None);
}

#[tokio::test(start_paused = true)]
async fn read_only_shows_everything_and_changes_nothing() {
    let site = Site::with(Auth::handled_by_app().read_only());
    for line in CHANGES {
        site.send(line, &[FORM], PAUSE).await.says(403, "read-only");
    }
    assert_untouched(&site).await;
    for page in PAGES {
        let answer = site.send(&format!("GET {page}"), &[], "").await;
        assert!(answer.status == 200 && !answer.text.contains("method=\"post\""), "{page}");
    }
    site.call_with("POST /api/preview", json!({ "cron": "@daily" })).await.says(200, "every day");
}
