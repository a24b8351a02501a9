//! The dashboard: pages rendered on the server, whose forms work without a script.
//!
//! Every page is one segment below the prefix, so that links can be relative. A job's name travels in the query string,
//! where no browser or proxy rewrites a `/` or a `..`.

mod job;
mod job_list;
mod new_job;
mod nodes;
mod preview;
mod sign_in;
mod timeline;

use axum::Router;
use axum::extract::{DefaultBodyLimit, OriginalUri};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::Redirect;
use axum::routing::{MethodRouter, get, post};

use crate::state::AppState;

/// Anyone can post to the sign-in without a token, so its body has a small limit.
const MAX_SIGN_IN_BYTES: usize = 16 * 1024;

pub(crate) fn routes() -> Router<AppState> {
    Router::new()
        .route("/jobs", get(job_list::show).post(job_list::control))
        .route("/job", get(job::show).post(job::control))
        .route("/preview", get(preview::show))
        .route("/new", get(new_job::show).post(new_job::create))
        .route("/timeline", get(timeline::show))
        .route("/nodes", get(nodes::show))
}

/// The routes that need no token. None of them reveals anything about a job.
pub(crate) fn public_routes() -> Router<AppState> {
    let sign_in = get(async || Redirect::to("jobs")).post(sign_in::sign_in);
    Router::new()
        .route("/", get(index))
        .route("/sign-in", sign_in.layer(DefaultBodyLimit::max(MAX_SIGN_IN_BYTES)))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/dashboard.css", asset("text/css; charset=utf-8", include_str!("../../assets/dashboard.css")))
        .route("/dashboard.js", asset("text/javascript; charset=utf-8", include_str!("../../assets/dashboard.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg")))
}

fn asset(content_type: &'static str, text: &'static str) -> MethodRouter<AppState> {
    get(async move || ([(CONTENT_TYPE, content_type), (CACHE_CONTROL, "max-age=600")], text))
}

/// Redirects to the list of jobs, which is at `./admin/jobs` from `/admin`, but at `./jobs` from `/admin/`.
async fn index(OriginalUri(uri): OriginalUri) -> Redirect {
    match uri.path().rsplit('/').next().filter(|last| !last.is_empty()) {
        Some(last) => Redirect::to(&format!("./{last}/jobs")),
        None => Redirect::to("./jobs"),
    }
}
