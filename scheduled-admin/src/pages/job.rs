//! One job's page.

use axum::Form;
use axum::extract::Query;
use axum::extract::rejection::{FormRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use scheduled_runtime::{JobState, JobStatus, RunRecord, Scope};
use serde::Deserialize;

use crate::command::{self, Operator};
use crate::error::HttpError;
use crate::ui::controls::{self, Action, ControlForm};
use crate::ui::layout::Layout;
use crate::ui::links::{job_link, link};
use crate::ui::schedule_editor::{self, ScheduleForm};
use crate::ui::viewer::Viewer;
use crate::ui::{charts, components, format};

/// The most runs that the page lists. The API has the rest.
const RUNS_SHOWN: usize = 100;
/// How many characters of the payload the page shows. The API has all of it.
const PAYLOAD_SHOWN: usize = 1000;

#[derive(Deserialize)]
pub(super) struct JobParams {
    name: String,
    #[serde(default)]
    done: String,
}

pub(super) async fn show(
    viewer: Viewer,
    params: Result<Query<JobParams>, QueryRejection>,
) -> Result<Markup, HttpError> {
    let Query(params) = params?;
    let job = viewer.admin.scheduler.status(params.name).await?;
    Ok(page(&job, &ScheduleForm::of(&job), controls::notice(&params.done), &viewer))
}

pub(super) async fn control(
    viewer: Viewer,
    operator: Operator,
    form: Result<Form<ControlForm>, FormRejection>,
) -> Result<Response, HttpError> {
    let Form(form) = form?;
    let next = if form.action == Action::Remove { "jobs".to_owned() } else { job_link(&form.name) };
    match form.apply(&operator, &next).await {
        Err(error) if error.status == StatusCode::UNPROCESSABLE_ENTITY => {
            let job = viewer.admin.scheduler.status(&form.name).await?;
            let notice = components::error_banner(&format!("Nothing has changed: {}", error.message));
            Ok((error.status, page(&job, &form.draft, Some(notice), &viewer)).into_response())
        }
        done => Ok(done?.into_response()),
    }
}

fn page(job: &JobStatus, draft: &ScheduleForm, notice: Option<Markup>, viewer: &Viewer) -> Markup {
    let (here, runs) = (job_link(job.name()), &job.recent_runs()[..job.recent_runs().len().min(RUNS_SHOWN)]);
    let content = html! {
        div #summary data-live { (heading(job, &here, viewer)) (warnings(job, &here, viewer)) (statistics(job, viewer)) }
        div.columns {
            div #runs data-live {
                @if !runs.is_empty() { section.card { h2 { "Duration and lateness" } (charts::runs(runs, viewer)) } }
                section.card.flush { h2 { "Run history" } (history(job, runs, viewer)) }
            }
            div {
                section.card {
                    h2 { "Schedule" }
                    @if may_reschedule(job, viewer) {
                        form.fields method="post" action=(here) {
                            input type="hidden" name="name" value=(job.name());
                            (draft.editor(Some(job), viewer))
                            div { button.primary name="action" value="Reschedule" { "Save schedule" } }
                        }
                    } @else if job.problem().is_some() {
                        (components::schedule(job))
                    } @else {
                        div #coming data-live { (schedule_editor::schedule_summary(&job.schedule(), job.upcoming(), job.zone(), viewer)) }
                    }
                }
                section.card #details data-live { h2 { "Details" } (details(job, &here, viewer)) }
            }
        }
    };
    Layout { title: job.name(), section: "jobs", refresh: (&here, 2), notice }.render(viewer, &content)
}

/// The scheduler refuses a new schedule for a failed job whose name another job has taken.
fn may_reschedule(job: &JobStatus, viewer: &Viewer) -> bool {
    viewer.may_change() && !(job.is_superseded() && job.state() == JobState::Failed)
}

fn heading(job: &JobStatus, here: &str, viewer: &Viewer) -> Markup {
    html! {
        div.heading {
            div {
                h1 { (components::breakable(job.name())) (components::badges(job)) }
                @if let Some(description) = job.description() { p.lead { (description) } }
            }
            @if viewer.may_change() {
                (controls::form(job, here, true, &html! {
                    @if job.active_runs() > 0 { (controls::button(job, Action::Cancel, "Cancel run")) }
                    (controls::main_buttons(job))
                }))
            }
        }
    }
}

fn warnings(job: &JobStatus, here: &str, viewer: &Viewer) -> Markup {
    html! {
        @if let Some(error) = components::current_error(job) {
            div.banner.bad #error {
                strong { @if job.problem().is_some() { "It cannot run" } @else { "Latest failure" } }
                pre { (error) }
            }
        }
        @if job.state() == JobState::Failed {
            p.banner.bad #failed {
                strong { "Failed." } " It has no attempts left. It is kept with its payload, so that it can be retried."
            }
        }
        @if job.is_superseded() {
            p.banner.note #superseded {
                strong { "Superseded." } " After this job failed, a newer one took its name, and may have done its work."
            }
        }
        @if job.is_orphaned() {
            p.banner.warn #orphaned {
                strong { "Orphaned." } " No live node has this job's code and pool, so it does not run. It is kept until you remove it."
            }
        }
        @if !job.outdated_nodes().is_empty() {
            p.banner.warn #outdated {
                strong { "Nodes disagree." } " An older declaration is on " (job.outdated_nodes().join(", ")) ". The newer one holds."
            }
        }
        @if let Some(declared) = job.declared_schedule() {
            div.banner.note.split #overridden {
                span {
                    strong { "Overridden." } " The declared schedule is " em { (declared) } "."
                    @if job.scope() == Scope::Node { " It returns when this process restarts." }
                }
                @if may_reschedule(job, viewer) {
                    (controls::form(job, here, false, &controls::button(job, Action::Reset, "Return to it")))
                }
            }
        }
    }
}

fn statistics(job: &JobStatus, viewer: &Viewer) -> Markup {
    html! {
        dl.figures #figures {
            div { dt { "Schedule" } dd { (components::schedule(job)) } }
            div { dt { "Next run" } dd { (components::next_run(job, viewer)) } }
            div { dt { "Last result" } dd { (components::last_result(job, viewer)) } }
            div {
                dt { "Runs" }
                dd {
                    (format::number(job.runs()))
                    small {
                        (format::number(job.failures())) " failed attempts, " (format::number(job.skipped())) " skipped, "
                        (format::number(job.missed())) " missed"
                    }
                }
            }
        }
    }
}

fn history(job: &JobStatus, runs: &[RunRecord], viewer: &Viewer) -> Markup {
    let has_nodes = runs.iter().any(|run| run.node().is_some());
    html! {
        @if runs.is_empty() {
            (components::empty_state("No runs to show", &html! {
                @if job.last_run().is_some() && job.active_runs() == 0 { "The scheduler keeps no history." }
                @else { "Each attempt shows here when it ends." }
            }))
        } @else {
            table.stacked.history {
                thead { tr {
                    th { "Started" } th { "Result" } th.number { "Took" } th.number { "Late by" }
                    @if has_nodes { th { "Node" } }
                } }
                @for run in runs {
                    tbody id={ "run-" (run.run_id()) "-" (run.attempt()) "-" (run.started_at().as_microsecond()) } {
                        tr {
                            td.tight title={ "Run " (run.run_id()) } { (viewer.time(run.started_at())) }
                            td {
                                (components::result(run.result()))
                                @if run.attempt() > 1 { span.faint { ", attempt " (run.attempt()) } }
                            }
                            td.number data-label="Took" { (format::precise_duration(run.duration())) }
                            td.number data-label="Late by" { (format::precise_duration(run.lateness())) }
                            @if has_nodes { td data-label="Node" { (run.node().unwrap_or_default()) } }
                        }
                        @if let Some(error) = run.error() { tr.cause { td.wide colspan="5" { pre.error { (error) } } } }
                    }
                }
            }
        }
    }
}

fn details(job: &JobStatus, here: &str, viewer: &Viewer) -> Markup {
    let filter = |key: &str, value: &str| html! { a href=(link("jobs", &[(key, value)])) { bdi { (value) } } };
    let others = job.options().filter(|(key, _)| !["description", "group", "pool", "scope", "zone"].contains(key));
    html! {
        dl.details {
            dt { "Runs on" }
            dd { @if job.scope() == Scope::Cluster { "One node of the cluster" } @else { "This process" } }
            @if !job.running_on().is_empty() { dt { "Running on" } dd { (job.running_on().join(", ")) } }
            @if let Some(task) = job.task() { dt { "Task" } dd { code { (task) } } }
            @if let Some(payload) = job.payload() {
                dt { "Payload" }
                dd { pre { (format!("{payload:.PAYLOAD_SHOWN$}")) @if payload.chars().nth(PAYLOAD_SHOWN).is_some() { "…" } } }
            }
            dt { "Pool" } dd { (filter("pool", job.pool())) }
            @if let Some(group) = job.group() { dt { "Group" } dd { (filter("group", group)) } }
            @if job.problem().is_none() { dt { "Zone" } dd { (job.zone().iana_name().unwrap_or("The system's")) } }
            @for (key, value) in others { dt { (format::capitalize(&key.replace('_', " "))) } dd { (value) } }
        }
        @if viewer.may_change() && command::is_removable(job) {
            (controls::form(job, here, false, &controls::button(job, Action::Remove, "Remove job")))
        }
    }
}
