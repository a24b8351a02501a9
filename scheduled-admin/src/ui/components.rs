//! Badges, banners and other small elements that several pages share. None relies on colour alone.

use maud::{Markup, html};
use scheduled_runtime::{JobState, JobStatus, RunResult, Schedule};

use super::format;
use super::links::job_link;
use super::viewer::Viewer;
use crate::names::{BROKEN, RESULTS, STATES, name_of};

const RECENT_RUNS_SHOWN: usize = 20;

pub(crate) fn job_name(name: &str) -> Markup {
    html! { a.name href=(job_link(name)) { (breakable(name)) } }
}

/// A job's name that can wrap after each `::`.
pub(crate) fn breakable(name: &str) -> Markup {
    html! { bdi { @for part in name.split_inclusive("::") { (part) @if part.ends_with("::") { wbr; } } } }
}

/// The schedule in English. If it has a time of day but the job names no zone, the scheduler's zone is appended.
pub(crate) fn schedule(job: &JobStatus) -> Markup {
    if job.problem().is_some() {
        return html! { span.faint { "Cannot be read" } };
    }
    let uses_default_zone = |trigger: &Schedule| trigger.zone().is_none() && trigger.reads_local_time();
    let lacks_zone = job.triggers().iter().any(uses_default_zone) && job.options().all(|(key, _)| key != "zone");
    html! {
        (format::capitalize(&job.schedule()))
        @if lacks_zone { " (" (job.zone().iana_name().unwrap_or("the system's zone")) ")" }
    }
}

/// A badge for each unusual condition. A healthy job that is waiting for its next run has none.
pub(crate) fn badges(job: &JobStatus) -> Markup {
    let state = job.state();
    html! {
        @if job.problem().is_some() {
            " " span.badge.bad { (BROKEN) }
        } @else if job.is_failing() && state != JobState::Failed {
            " " span.badge.bad { "failing" }
        }
        @if job.problem().is_none() && !matches!(state, JobState::Scheduled | JobState::Paused) {
            " "
            span.badge.busy[state == JobState::Running].warn[state == JobState::Retrying].bad[state == JobState::Failed] {
                (name_of(STATES, &state))
            }
        }
        @if job.is_superseded() { " " span.badge.note { "superseded" } }
        @if job.is_paused() { " " span.badge.warn { "paused" } }
        @if job.is_overridden() { " " span.badge.note { "overridden" } }
        @if job.is_orphaned() { " " span.badge.warn { "orphaned" } }
    }
}

/// Why the job cannot run, or else why it is failing.
pub(crate) fn current_error(job: &JobStatus) -> Option<&str> {
    job.problem().or(job.last_error().filter(|_| job.is_failing()))
}

pub(crate) fn result_class(result: RunResult) -> &'static str {
    match result {
        RunResult::Succeeded => "good",
        RunResult::Failed(_) => "bad",
        _ => "neutral",
    }
}

pub(crate) fn result_name(result: RunResult) -> String {
    format::capitalize(&name_of(RESULTS, &result).replace('_', " "))
}

pub(crate) fn result(result: RunResult) -> Markup {
    html! { span class={ "result " (result_class(result)) } { (result_name(result)) } }
}

pub(crate) fn last_result(job: &JobStatus, viewer: &Viewer) -> Markup {
    html! {
        @if let Some(run) = job.recent_runs().first() {
            (result(run.result()))
            small title=(viewer.clock_time(run.started_at())) {
                (viewer.relative(run.started_at())) ", took " (format::precise_duration(run.duration()))
            }
        } @else if let Some(started) = job.last_run() {
            "Started " (viewer.relative_and_absolute(started))
        } @else {
            span.faint { "Not run yet" }
        }
    }
}

pub(crate) fn next_run(job: &JobStatus, viewer: &Viewer) -> Markup {
    html! {
        @match job.next_run() {
            _ if job.problem().is_some() => span.faint { "When it is repaired" },
            _ if job.state() == JobState::Failed => span.faint { "When it is retried" },
            _ if job.is_orphaned() && !job.is_paused() => span.faint { "When a node can run it" },
            Some(next) if viewer.now.duration_since(next).as_secs() > 0 => {
                span.overdue { "due " (viewer.relative(next)) } small { (viewer.time(next)) }
            }
            Some(next) => (viewer.relative_and_absolute(next.max(viewer.now))),
            None if job.is_paused() => span.faint { "When resumed" },
            None if job.active_runs() > 0 => span.faint { "Not before this run ends" },
            None => span.faint { "None" },
        }
    }
}

/// One small bar for each of the latest runs, oldest first. A failure has a taller bar.
pub(crate) fn recent_runs(job: &JobStatus, viewer: &Viewer) -> Markup {
    let runs = &job.recent_runs()[..job.recent_runs().len().min(RECENT_RUNS_SHOWN)];
    let failed = runs.iter().filter(|run| matches!(run.result(), RunResult::Failed(_))).count();
    html! {
        span.strip role="img" aria-label={ (failed) " of the last " (runs.len()) " runs failed" } {
            @for run in runs.iter().rev() {
                i class=(result_class(run.result()))
                    title={ (result_name(run.result())) ", " (viewer.clock_time(run.started_at())) } {}
            }
        }
    }
}

/// Set in a fixed-width font, because a cron error draws a caret under the expression.
pub(crate) fn error_banner(message: &str) -> Markup {
    html! { pre.banner.bad role="alert" { (message) } }
}

pub(crate) fn empty_state(title: &str, advice: &Markup) -> Markup {
    html! { div.empty { strong { (title) } p { (advice) } } }
}
