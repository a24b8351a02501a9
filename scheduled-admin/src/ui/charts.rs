//! A job's runs as two bar charts, one above the other. Lengths are percentages, so that they fit any width.

use std::time::Duration;

use maud::{Markup, html};
use scheduled_runtime::RunRecord;

use super::viewer::Viewer;
use super::{components, format};

/// The chart has room for at least this many bars, so that a short history does not get very wide ones.
const MIN_BARS: usize = 12;

/// `runs` is newest first, and not empty.
pub(crate) fn runs(runs: &[RunRecord], viewer: &Viewer) -> Markup {
    html! {
        (chart("Duration", runs, RunRecord::duration, |run| components::result_class(run.result()), viewer))
        (chart("Lateness", runs, RunRecord::lateness, |_| "busy", viewer))
        p.ends {
            span { @if runs.len() > 1 { (runs.len()) " runs since " (viewer.time(runs[runs.len() - 1].started_at())) } }
            span { "latest " (viewer.time(runs[0].started_at())) }
        }
    }
}

fn chart(
    title: &str,
    runs: &[RunRecord],
    measure: fn(&RunRecord) -> Duration,
    class: fn(&RunRecord) -> &'static str,
    viewer: &Viewer,
) -> Markup {
    let mut sorted: Vec<Duration> = runs.iter().map(measure).collect();
    sorted.sort_unstable();
    let (median, longest) = (sorted[sorted.len() / 2], sorted[sorted.len() - 1]);
    let summary = format!("median {}, longest {}", format::precise_duration(median), format::precise_duration(longest));
    let slots = runs.len().max(MIN_BARS);
    html! {
        figure.plot {
            figcaption { b { (title) } span { (summary) } }
            svg role="img" aria-label={ (title) " of each run: " (summary) } {
                @for level in ["0%", "50%", "100%"] { line.rule x1="0" x2="100%" y1=(level) y2=(level) {} }
                @for (age, run) in runs.iter().enumerate() {
                    @let height = (100.0 * measure(run).div_duration_f64(longest)).max(2.0);
                    rect class=(class(run)) rx="1.5" x=(format::percent((slots - age) * 10 - 8, slots * 10))
                        width=(format::percent(7, slots * 10))
                        y=(format!("{:.1}%", 100.0 - height)) height=(format!("{height:.1}%")) {
                        title {
                            (format::precise_duration(measure(run))) ": " (components::result_name(run.result())) ", "
                            (viewer.clock_time(run.started_at()))
                        }
                    }
                }
            }
        }
    }
}
