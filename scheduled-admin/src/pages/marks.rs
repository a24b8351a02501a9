//! The small signs that several pages share. None relies on colour alone.

use maud::{Markup, html};
use scheduled_runtime::{JobState, JobStatus, RunResult, Schedule};

use super::viewer::Viewer;
use super::{job_link, wording};
use crate::names::{BROKEN, RESULTS, STATES, name_of};

const STRIP: usize = 20;

pub(super) fn job_name(name: &str) -> Markup {
    html! { a.name href=(job_link(name)) { (breakable(name)) } }
}

/// A long path wraps at its separators.
pub(super) fn breakable(name: &str) -> Markup {
    html! { bdi { @for part in name.split_inclusive("::") { (part) @if part.ends_with("::") { wbr; } } } }
}

/// The English names a zone only where the job does, so the scheduler's is added to times of day.
pub(super) fn schedule(job: &JobStatus) -> Markup {
    if job.problem().is_some() {
        return html! { span.faint { "Cannot be read" } };
    }
    let goes_by_default = |trigger: &Schedule| trigger.zone().is_none() && trigger.reads_local_time();
    let lacks_zone = job.triggers().iter().any(goes_by_default) && job.options().all(|(key, _)| key != "zone");
    html! {
        (wording::sentence(&job.schedule()))
        @if lacks_zone { " (" (job.zone().iana_name().unwrap_or("the system's zone")) ")" }
    }
}

/// Whatever sets the job apart from one that is waiting for its next run.
pub(super) fn badges(job: &JobStatus) -> Markup {
    let state = job.state();
    html! {
        @if job.is_failing() { " " span.badge.bad { @if job.problem().is_some() { (BROKEN) } @else { "failing" } } }
        @if job.problem().is_none() && !matches!(state, JobState::Scheduled | JobState::Paused) {
            " " span.badge.busy[state == JobState::Running].warn[state == JobState::Retrying] { (name_of(STATES, &state)) }
        }
        @if job.is_paused() { " " span.badge.warn { "paused" } }
        @if job.is_overridden() { " " span.badge.note { "overridden" } }
        @if job.is_orphaned() { " " span.badge.warn { "orphaned" } }
    }
}

/// Why the job cannot run, or else why it is failing.
pub(super) fn current_error(job: &JobStatus) -> Option<&str> {
    job.problem().or(job.last_error().filter(|_| job.is_failing()))
}

pub(super) fn tone(result: RunResult) -> &'static str {
    match result {
        RunResult::Succeeded => "good",
        RunResult::Failed(_) => "bad",
        _ => "neutral",
    }
}

pub(super) fn result_name(result: RunResult) -> String {
    wording::sentence(&name_of(RESULTS, &result).replace('_', " "))
}

pub(super) fn result(result: RunResult) -> Markup {
    html! { span class={ "result " (tone(result)) } { (result_name(result)) } }
}

pub(super) fn last_result(job: &JobStatus, viewer: &Viewer) -> Markup {
    html! {
        @if let Some(run) = job.recent_runs().first() {
            (result(run.result()))
            small title=(viewer.clock_time(run.started_at())) {
                (viewer.relative(run.started_at())) ", took " (wording::measured(run.duration()))
            }
        } @else if let Some(started) = job.last_run() {
            "Started " (viewer.when(started))
        } @else {
            span.faint { "Not run yet" }
        }
    }
}

pub(super) fn next_run(job: &JobStatus, viewer: &Viewer) -> Markup {
    html! {
        @match job.next_run() {
            _ if job.problem().is_some() => span.faint { "When it is repaired" },
            _ if job.is_orphaned() && !job.is_paused() => span.faint { "When a node can run it" },
            Some(next) if viewer.now.duration_since(next).as_secs() > 0 => {
                span.overdue { "due " (viewer.relative(next)) } small { (viewer.time(next)) }
            }
            Some(next) => (viewer.when(next.max(viewer.now))),
            None if job.is_paused() => span.faint { "When resumed" },
            None if job.active_runs() > 0 => span.faint { "Not before this run ends" },
            None => span.faint { "None" },
        }
    }
}

/// The latest runs, oldest first. A failure is taller.
pub(super) fn strip(job: &JobStatus, viewer: &Viewer) -> Markup {
    let runs = &job.recent_runs()[..job.recent_runs().len().min(STRIP)];
    let failed = runs.iter().filter(|run| matches!(run.result(), RunResult::Failed(_))).count();
    html! {
        span.strip role="img" aria-label={ (failed) " of the last " (runs.len()) " runs failed" } {
            @for run in runs.iter().rev() {
                i class=(tone(run.result()))
                    title={ (result_name(run.result())) ", " (viewer.clock_time(run.started_at())) } {}
            }
        }
    }
}

/// In fixed width, since a cron error draws a caret under the expression.
pub(super) fn refusal(message: &str) -> Markup {
    html! { pre.banner.bad role="alert" { (message) } }
}

pub(super) fn empty(title: &str, advice: &Markup) -> Markup {
    html! { div.empty { strong { (title) } p { (advice) } } }
}
