//! The list of jobs.

use axum::Form;
use axum::extract::Query;
use axum::extract::rejection::{FormRejection, QueryRejection};
use axum::response::Redirect;
use maud::{Markup, html};
use scheduled_runtime::{JobPage, JobStatus};

use crate::change::Operator;
use crate::params::{ListParams, non_blank};
use crate::problem::Problem;
use crate::ui::controls::{self, ControlForm};
use crate::ui::layout::Layout;
use crate::ui::links::{job_link, link};
use crate::ui::viewer::Viewer;
use crate::ui::{components, format};

const ORDERS: [(&str, &str); 3] = [("", "Failing first"), ("next_run", "By next run"), ("name", "By name")];

const TABS: [Tab; 4] = [
    Tab { label: "All", class: "", state: "", failing: "" },
    Tab { label: "Failing", class: "bad", state: "", failing: "true" },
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
    fn listing(&self) -> ListParams {
        ListParams { state: self.state.to_owned(), failing: self.failing.to_owned(), ..ListParams::default() }
    }

    fn is_current(&self, listing: &ListParams) -> bool {
        listing.state == self.state && listing.failing == self.failing
    }
}

pub(super) async fn show(
    viewer: Viewer,
    listing: Result<Query<ListParams>, QueryRejection>,
) -> Result<Markup, Problem> {
    let Query(listing) = listing?;
    let (query, here) = (listing.query()?, link("jobs", &listing));
    let count = |tab| count(tab, &listing, &viewer);
    let (page, all, failing, running, paused) = tokio::try_join!(
        viewer.admin.scan(|scheduler| scheduler.jobs(query)),
        count(&TABS[0]),
        count(&TABS[1]),
        count(&TABS[2]),
        count(&TABS[3]),
    )?;
    let tabs = tabs([all, failing, running, paused].map(|count| count.unwrap_or(page.total())), &listing);
    let content = html! {
        div.heading {
            h1 { "Jobs" }
            @if viewer.may_change() && viewer.admin.scheduler.tasks().next().is_some() { a.button href="new" { "New job" } }
        }
        div.toolbar { nav.tabs #tabs data-live aria-label="Filter by state" { (tabs) } (filters(&listing)) }
        div #jobs data-live {
            (table(&page, &listing, &viewer))
            (pager(&page, &listing)?)
        }
    };
    let frame = Layout { title: "Jobs", section: "jobs", refresh: (&here, 3), notice: controls::notice(&listing.done) };
    Ok(frame.render(&viewer, &content))
}

pub(super) async fn control(
    operator: Operator,
    listing: Result<Query<ListParams>, QueryRejection>,
    form: Result<Form<ControlForm>, FormRejection>,
) -> Result<Redirect, Problem> {
    form?.apply(&operator, &link("jobs", &listing?.0)).await
}

/// How many jobs the tab has, ignoring the search. `None` if that equals the page's own total, which saves a scan.
async fn count(tab: &Tab, listing: &ListParams, viewer: &Viewer) -> Result<Option<usize>, Problem> {
    if tab.is_current(listing) && [&listing.search, &listing.group, &listing.pool].iter().all(|text| text.is_empty()) {
        return Ok(None);
    }
    let query = tab.listing().query()?.limit(0);
    Ok(Some(viewer.admin.scan(|scheduler| scheduler.jobs(query)).await?.total()))
}

fn tabs(counts: [usize; TABS.len()], listing: &ListParams) -> Markup {
    html! {
        @for (tab, count) in TABS.iter().zip(counts) {
            a href=(link("jobs", &ListParams { order: listing.order.clone(), ..tab.listing() }))
                class=[(count > 0).then_some(tab.class)] aria-current=[tab.is_current(listing).then_some("true")] {
                (tab.label) " " b { (format::number(count)) }
            }
        }
    }
}

fn filters(listing: &ListParams) -> Markup {
    let kept = [("state", &listing.state), ("failing", &listing.failing), ("limit", &listing.limit)];
    html! {
        form #filters role="search" action="jobs" {
            input #search type="search" name="search" value=(listing.search) placeholder="Search by name"
                aria-label="Search by name" aria-keyshortcuts="/" autocomplete="off";
            select name="order" aria-label="Order" {
                @for (value, label) in ORDERS { option value=(value) selected[listing.order == value] { (label) } }
            }
            @for (key, value) in kept.into_iter().chain([("group", &listing.group), ("pool", &listing.pool)]) {
                @if !value.is_empty() { input type="hidden" name=(key) value=(value); }
            }
            noscript { button { "Apply" } }
        }
    }
}

fn table(page: &JobPage, listing: &ListParams, viewer: &Viewer) -> Markup {
    let here = link("jobs", listing);
    html! {
        @for (what, value) in [("group", &listing.group), ("pool", &listing.pool)] {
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
            } @else if listing.is_filtered() || page.total() > 0 {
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
            @if viewer.may_change() { td.middle { (controls::form(job, here, true, &controls::run_and_pause(job))) } }
        }
    }
}

fn pager(page: &JobPage, listing: &ListParams) -> Result<Markup, Problem> {
    let (offset, limit) = (listing.offset()?, listing.limit()?);
    let end = offset + page.jobs().len();
    let from = |offset: usize| link("jobs", &ListParams { offset: offset.to_string(), ..listing.clone() });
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
