use std::fmt::Write;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Request};
use scheduled_admin::Auth;
use scheduled_runtime::{Builder, Clock, Job, Payload, Scheduler, task, trigger};
use serde_json::Value;
use tower::ServiceExt;

pub(crate) const TOKEN: &str = "the one right token";
pub(crate) const BEARER: (&str, &str) = ("authorization", "Bearer the one right token");
pub(crate) const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

/// Fails with its payload.
#[task]
fn complain(Payload(text): Payload<String>) -> Result<(), String> {
    Err(text)
}

#[task]
async fn linger() {
    tokio::time::sleep(Duration::from_hours(1)).await;
}

#[task]
async fn tidy() {}

/// Starts on Monday 1 March 2027, at midnight in UTC.
pub(crate) fn builder() -> Builder {
    let clock = Clock::simulated("2027-03-01T00:00Z".parse().unwrap());
    Scheduler::builder().without_annotated_jobs().zone("UTC").clock(clock).error_handler(|_| {})
}

pub(crate) fn nightly(name: &str) -> Job {
    Job::task("tidy").name(name).trigger(trigger::cron("0 0 2 * * *").unwrap())
}

pub(crate) fn encoded(text: &str) -> String {
    text.bytes().fold(String::new(), |mut encoded, byte| {
        write!(encoded, "%{byte:02X}").unwrap();
        encoded
    })
}

/// Lets what is due now happen.
pub(crate) async fn settle() {
    tokio::time::sleep(Duration::from_millis(10)).await;
}

pub(crate) struct Site {
    pub(crate) scheduler: Scheduler,
    pub(crate) router: Router,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Site {
    /// With one job, `backup`.
    pub(crate) fn new() -> Self {
        Self::with(Auth::token(TOKEN))
    }

    pub(crate) fn with(auth: Auth) -> Self {
        let site = Self::of(builder().start().unwrap(), auth);
        site.scheduler.add(nightly("backup")).wait().unwrap();
        site
    }

    pub(crate) fn of(scheduler: Scheduler, auth: Auth) -> Self {
        Self { router: scheduled_admin::router(scheduler.clone(), auth), scheduler }
    }

    /// `line` is a method and a path.
    pub(crate) async fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(path);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value.as_bytes()));
        let response = self.router.clone().oneshot(request.body(Body::from(body.to_owned())).unwrap()).await.unwrap();
        let (parts, body) = response.into_parts();
        let text = String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        Answer { status: parts.status.as_u16(), headers: parts.headers, text }
    }

    pub(crate) async fn call(&self, line: &str) -> Answer {
        self.send(line, &[BEARER], "").await
    }

    pub(crate) async fn call_with(&self, line: &str, body: Value) -> Answer {
        self.send(line, &[BEARER], &body.to_string()).await
    }

    pub(crate) async fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        self.send(&format!("POST {path}"), &[BEARER, FORM], &serde_urlencoded::to_string(fields).unwrap()).await
    }

    pub(crate) async fn names(&self, query: &str) -> Vec<String> {
        let page = self.call(&format!("GET /api/jobs?{query}")).await.json(200);
        page["jobs"].as_array().unwrap().iter().map(|job| job["name"].as_str().unwrap().to_owned()).collect()
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub(crate) fn says(&self, status: u16, words: &str) -> &Self {
        assert!(self.status == status && self.text.contains(words), "no {status} with {words:?} in {self:?}");
        self
    }

    #[track_caller]
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}
