//! The timeline page: when jobs are due in the coming 24 hours.

use std::cmp::Reverse;
use std::fmt::Write;

use maud::{Markup, html};
use scheduled_runtime::{ForecastMinute, JobOrder, JobPage, JobQuery, JobStatus, Scheduler};

use crate::error::HttpError;
use crate::ui::layout::Layout;
use crate::ui::viewer::Viewer;
use crate::ui::{components, format};

/// How many jobs get a row of their own.
const JOB_ROWS: usize = 24;
/// A job that is due in this many consecutive minutes is drawn as a thin line, so that it does not dominate the chart.
const LONG_RANGE: usize = 15;
const MINUTE_FORMAT: &str = "%a %H:%M %Z";
/// How many of the busiest minutes are listed.
const PEAKS_SHOWN: usize = 6;
/// A minute is a peak if it has at least this many more jobs than the quietest one.
const PEAK_MARGIN: usize = 2;

pub(super) async fn show(viewer: Viewer) -> Result<Markup, HttpError> {
    let soonest = JobQuery::new().order(JobOrder::NextRun).limit(JOB_ROWS);
    let (forecast, soonest) = tokio::try_join!(
        viewer.admin.query_blocking(Scheduler::forecast),
        viewer.admin.query_blocking(|s| s.jobs(soonest))
    )?;
    let minutes = forecast.minutes();
    let max = minutes.iter().map(ForecastMinute::count).max().unwrap_or_default();
    // The first minute is left out: it is partly over, so its count is too low.
    let floor = minutes[1..].iter().map(ForecastMinute::count).min().unwrap_or_default();
    let content = html! {
        div.heading { div {
            h1 { "The coming 24 hours" }
            p.lead { "When jobs are due, in " (viewer.zone.iana_name().unwrap_or("UTC")) " time and before jitter." }
        } }
        div #timeline data-live {
            @if max == 0 {
                div.card { (components::empty_state("Nothing is due", &html! { "No job has an occurrence in the coming 24 hours." })) }
            } @else {
                @let (hours, peaks) = (TimeAxis::of(minutes, &viewer), peaks(minutes, floor));
                section.card.lanes {
                    h2.whole {
                        "Jobs due in each minute"
                        @if let Some(top) = peaks.first() {
                            small { "Busiest: " (viewer.format(top.start(), MINUTE_FORMAT)) ", with " (format::jobs(top.count())) }
                        }
                    }
                    div.scale { span { (format::jobs(max)) } span { "0" } }
                    (load_chart(minutes, floor, max, &hours))
                    span {} (hours.labels())
                    (job_rows(&soonest, minutes, &hours))
                }
                section.card.flush { h2 { "Where jobs pile up" } (peak_table(&peaks, &viewer)) }
            }
        }
    };
    Ok(Layout { title: "Timeline", section: "timeline", refresh: ("timeline", 30), notice: None }
        .render(&viewer, &content))
}

/// The time axis. Each even hour in the viewer's zone has a position, a label, and whether small screens show it.
struct TimeAxis(Vec<(String, String, bool)>);

impl TimeAxis {
    fn of(minutes: &[ForecastMinute], viewer: &Viewer) -> Self {
        let marked = minutes.iter().enumerate().filter_map(|(index, minute)| {
            let time = viewer.zone.to_datetime(minute.start());
            (time.minute() == 0 && time.hour() % 2 == 0).then(|| {
                let label = viewer.format(minute.start(), if time.hour() == 0 { "%a" } else { "%H:%M" });
                (format::percent(index, minutes.len()), label, time.hour() % 6 == 0)
            })
        });
        Self(marked.collect())
    }

    fn grid_lines(&self) -> Markup {
        html! { @for (x, ..) in &self.0 { line.rule x1=(x) x2=(x) y1="0" y2="100%" {} } }
    }

    fn labels(&self) -> Markup {
        html! {
            svg.hours aria-hidden="true" { @for (x, label, is_major) in &self.0 { text.minor[!is_major] x=(x) y="14" { (label) } } }
        }
    }
}

/// The bar chart of jobs due per minute. `floor`, the count that every minute reaches, is a pale band under the bars.
fn load_chart(minutes: &[ForecastMinute], floor: usize, max: usize, hours: &TimeAxis) -> Markup {
    let floor_level = 1000 - floor * 1000 / max;
    let bars = |are_highest: bool| {
        let is_wanted = |count: usize| count > floor && (count == max && count >= floor + PEAK_MARGIN) == are_highest;
        let wanted = minutes.iter().enumerate().filter(|(_, minute)| is_wanted(minute.count()));
        wanted.fold(String::new(), |mut path, (index, minute)| {
            // A bar has a minimum height, so that one job is visible beside thousands.
            _ = write!(path, "M{index} {floor_level}v-{}", ((minute.count() - floor) * 1000 / max).max(15));
            path
        })
    };
    html! {
        svg.load role="img" aria-label={ "At most " (format::jobs(max)) " in one minute" } {
            (hours.grid_lines())
            svg viewBox={ "0 0 " (minutes.len()) " 1000" } preserveAspectRatio="none" {
                rect.busy.floor y=(floor_level) width=(minutes.len()) height=(1000 - floor_level) {
                    title { "At least " (format::jobs(floor)) " in every minute" }
                }
                path.busy d=(bars(false)) {}
                path.warn d=(bars(true)) {}
            }
        }
    }
}

fn job_rows(soonest: &JobPage, minutes: &[ForecastMinute], hours: &TimeAxis) -> Markup {
    let mut rows: Vec<_> = soonest.jobs().iter().map(|job| (job, due_path(job, minutes))).collect();
    rows.retain(|(_, path)| !path.is_empty());
    rows.sort_by_key(|(job, _)| job.name());
    html! {
        @for (job, path) in &rows {
            div.lane-name { (components::job_name(job.name())) }
            svg.lane role="img" aria-label=(job.schedule()) {
                title { (format::capitalize(&job.schedule())) }
                (hours.grid_lines())
                svg viewBox={ "0 0 " (minutes.len()) " 10" } preserveAspectRatio="none" {
                    path class=(if job.is_failing() { "bad" } else { "busy" }) d=(path) {}
                }
            }
        }
        @if soonest.total() > JOB_ROWS {
            p.whole.faint { "The chart counts all " (format::jobs(soonest.total())) ". The rows are those due soonest." }
        }
    }
}

/// An SVG path with one rectangle for each range of minutes in which the job is due.
fn due_path(job: &JobStatus, minutes: &[ForecastMinute]) -> String {
    let indexes = job.upcoming_minutes().map(|minute| minute.duration_since(minutes[0].start()).as_mins().max(0));
    let indexes: Vec<usize> = indexes.map_while(|index| index.try_into().ok().filter(|i| *i < minutes.len())).collect();
    indexes.chunk_by(|a, b| a + 1 == *b).fold(String::new(), |mut path, range| {
        let (top, height) = if range.len() < LONG_RANGE { (2, 6) } else { (4, 2) };
        _ = write!(path, "M{} {top}v{height}h{}V{top}z", range[0], range.len() - 1);
        path
    })
}

/// The busiest minutes first. Among equally busy ones, the earliest comes first.
fn peaks(minutes: &[ForecastMinute], floor: usize) -> Vec<&ForecastMinute> {
    let mut busiest: Vec<&ForecastMinute> =
        minutes.iter().filter(|minute| minute.count() >= floor + PEAK_MARGIN).collect();
    busiest.sort_by_key(|minute| Reverse(minute.count()));
    busiest.truncate(PEAKS_SHOWN);
    busiest
}

fn peak_table(peaks: &[&ForecastMinute], viewer: &Viewer) -> Markup {
    html! {
        @if peaks.is_empty() {
            (components::empty_state("Nowhere", &html! { "The jobs are spread out." }))
        } @else {
            table.stacked {
                thead { tr { th { "When" } th.number { "Due" } th { "Which" } } }
                tbody { @for minute in peaks { tr {
                    td.tight {
                        time datetime=(minute.start()) { (viewer.format(minute.start(), MINUTE_FORMAT)) }
                        small { (viewer.relative(minute.start().max(viewer.now))) }
                    }
                    td.number { b { (format::jobs(minute.count())) } }
                    td.wide.names {
                        @for name in minute.examples() { (components::job_name(name)) " " }
                        @let more = minute.count() - minute.examples().count();
                        @if more > 0 { span.faint { "and " (format::number(more)) " more" } }
                    }
                } } }
            }
        }
    }
}
