//! The list of jobs.

use axum::Form;
use axum::extract::Query;
use axum::extract::rejection::{FormRejection, QueryRejection};
use axum::response::Redirect;
use maud::{Markup, html};
use scheduled_runtime::{JobPage, JobStatus};

use crate::command::Operator;
use crate::error::HttpError;
use crate::params::{ListParams, non_blank};
use crate::ui::controls::{self, ControlForm};
use crate::ui::layout::Layout;
use crate::ui::links::{job_link, link};
use crate::ui::viewer::Viewer;
use crate::ui::{components, format};

const ORDERS: [(&str, &str); 3] = [("", "Failing first"), ("next_run", "By next run"), ("name", "By name")];

const TABS: [Tab; 5] = [
    Tab { label: "All", class: "", state: "", failing: "" },
    Tab { label: "Failing", class: "bad", state: "", failing: "true" },
    Tab { label: "Failed", class: "bad", state: "failed", failing: "" },
    Tab { label: "Running", class: "busy", state: "running", failing: "" },
    Tab { label: "Paused", class: "warn", state: "paused", failing: "" },
];

struct Tab {
    label: &'static str,
    class: &'static str,
    state: &'static str,
    failing: &'static str,
}

impl Tab {
    fn params(&self) -> ListParams {
        ListParams { state: self.state.to_owned(), failing: self.failing.to_owned(), ..ListParams::default() }
    }

    fn is_current(&self, params: &ListParams) -> bool {
        params.state == self.state && params.failing == self.failing
    }
}

pub(super) async fn show(
    viewer: Viewer,
    params: Result<Query<ListParams>, QueryRejection>,
) -> Result<Markup, HttpError> {
    let Query(params) = params?;
    let (query, here) = (params.query()?, link("jobs", &params));
    let count = |tab| count(tab, &params, &viewer);
    let (page, all, failing, failed, running, paused) = tokio::try_join!(
        viewer.admin.query_blocking(|scheduler| scheduler.jobs(query)),
        count(&TABS[0]),
        count(&TABS[1]),
        count(&TABS[2]),
        count(&TABS[3]),
        count(&TABS[4]),
    )?;
    let tabs = tabs([all, failing, failed, running, paused].map(|count| count.unwrap_or(page.total())), &params);
    let content = html! {
        div.heading {
            h1 { "Jobs" }
            @if viewer.may_change() && viewer.admin.scheduler.tasks().next().is_some() { a.button href="new" { "New job" } }
        }
        div.toolbar { nav.tabs #tabs data-live aria-label="Filter by state" { (tabs) } (filters(&params)) }
        div #jobs data-live {
            (table(&page, &params, &viewer))
            (pager(&page, &params)?)
        }
    };
    let layout = Layout { title: "Jobs", section: "jobs", refresh: (&here, 3), notice: controls::notice(&params.done) };
    Ok(layout.render(&viewer, &content))
}

pub(super) async fn control(
    operator: Operator,
    params: Result<Query<ListParams>, QueryRejection>,
    form: Result<Form<ControlForm>, FormRejection>,
) -> Result<Redirect, HttpError> {
    form?.apply(&operator, &link("jobs", &params?.0)).await
}

/// How many jobs the tab has, ignoring the search. `None` if that equals the page's own total, which saves a scan.
async fn count(tab: &Tab, params: &ListParams, viewer: &Viewer) -> Result<Option<usize>, HttpError> {
    if tab.is_current(params) && [&params.search, &params.group, &params.pool].iter().all(|text| text.is_empty()) {
        return Ok(None);
    }
    let query = tab.params().query()?.limit(0);
    Ok(Some(viewer.admin.query_blocking(|scheduler| scheduler.jobs(query)).await?.total()))
}

fn tabs(counts: [usize; TABS.len()], params: &ListParams) -> Markup {
    html! {
        @for (tab, count) in TABS.iter().zip(counts) {
            a href=(link("jobs", &ListParams { order: params.order.clone(), ..tab.params() }))
                class=[(count > 0).then_some(tab.class)] aria-current=[tab.is_current(params).then_some("true")] {
                (tab.label) " " b { (format::number(count)) }
            }
        }
    }
}

fn filters(params: &ListParams) -> Markup {
    let kept = [("state", &params.state), ("failing", &params.failing), ("limit", &params.limit)];
    html! {
        form #filters role="search" action="jobs" {
            input #search type="search" name="search" value=(params.search) placeholder="Search by name"
                aria-label="Search by name" aria-keyshortcuts="/" autocomplete="off";
            select name="order" aria-label="Order" {
                @for (value, label) in ORDERS { option value=(value) selected[params.order == value] { (label) } }
            }
            @for (key, value) in kept.into_iter().chain([("group", &params.group), ("pool", &params.pool)]) {
                @if !value.is_empty() { input type="hidden" name=(key) value=(value); }
            }
            noscript { button { "Apply" } }
        }
    }
}

fn table(page: &JobPage, params: &ListParams, viewer: &Viewer) -> Markup {
    let here = link("jobs", params);
    html! {
        @for (what, value) in [("group", &params.group), ("pool", &params.pool)] {
            @if let Some(value) = non_blank(value) {
                p.banner { "Only the " (what) " " strong { bdi { (value) } } ". " a href="jobs" { "Show all jobs" } }
            }
        }
        div.card.flush {
            @if !page.jobs().is_empty() {
                table.jobs.stacked {
                    thead { tr {
                        th { "Job" } th { "Schedule" } th { "Next run" } th { "Last result" } th { "Recent runs" }
                        @if viewer.may_change() { th { span.unseen { "Controls" } } }
                    } }
                    tbody { @for job in page.jobs() { (row(job, &here, viewer)) } }
                }
            } @else if params.is_filtered() || page.total() > 0 {
                (components::empty_state("No job matches", &html! { a href="jobs" { "Show all jobs" } }))
            } @else {
                (components::empty_state("No jobs yet", &html! {
                    "Put " code { "#[scheduled]" } " on a function, or add a job to the scheduler, and it shows here."
                }))
            }
        }
    }
}

fn row(job: &JobStatus, here: &str, viewer: &Viewer) -> Markup {
    let error = components::current_error(job);
    html! {
        tr id=(job_link(job.name())) .failing[job.is_failing()] {
            td.wide {
                (components::job_name(job.name())) (components::badges(job))
                @if let Some(text) = error.or(job.description()) {
                    small.clipped.error[error.is_some()] { (format!("{text:.300}")) }
                }
            }
            td.wide { (components::schedule(job)) }
            td.tight data-label="Next run" { (components::next_run(job, viewer)) }
            td.tight data-label="Last result" { (components::last_result(job, viewer)) }
            td.middle { (components::recent_runs(job, viewer)) }
            @if viewer.may_change() { td.middle { (controls::form(job, here, true, &controls::main_buttons(job))) } }
        }
    }
}

fn pager(page: &JobPage, params: &ListParams) -> Result<Markup, HttpError> {
    let (offset, limit) = (params.offset()?, params.limit()?);
    let end = offset + page.jobs().len();
    let from = |offset: usize| link("jobs", &ListParams { offset: offset.to_string(), ..params.clone() });
    Ok(html! {
        @if (1..page.total()).contains(&page.jobs().len()) {
            nav.pager aria-label="Pages" {
                span { (format::number(offset + 1)) " to " (format::number(end)) " of " (format::jobs(page.total())) }
                @if offset > 0 { a.button #previous href=(from(offset.saturating_sub(limit))) { "Previous" } }
                @if end < page.total() { a.button #next href=(from(end)) { "Next" } }
            }
        }
    })
}
