//! The schedule editor, which shows what the text means as one types.

use maud::{Markup, html};
use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::jiff::tz::TimeZone;
use scheduled_runtime::{JobStatus, Schedule};
use serde::Deserialize;

use super::viewer::Viewer;
use super::{components, format};
use crate::error::HttpError;
use crate::params::non_blank;
use crate::schedule::{self, UPCOMING_SHOWN};

const EXAMPLES: [(&str, &str); 8] = [
    ("0 30 2 * * *", "02:30 daily; seconds come first"),
    ("*/15 9-17 * * MON-FRI", "five fields, as in crontab"),
    ("fixed_rate 90s", "from start to start"),
    ("fixed_delay 5m", "from finish to start"),
    ("after 30m", "once"),
    ("at 2030-01-01 09:00 UTC", "once"),
    ("every 2 weeks from 2030-01-07 09:00", "by the calendar"),
    ("@hourly; 0 45 8 * * *", "both"),
];

/// What is in the editor's fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ScheduleForm {
    trigger: String,
    zone: String,
}

impl ScheduleForm {
    pub(crate) fn of(job: &JobStatus) -> Self {
        if job.problem().is_some() || job.triggers().iter().any(Schedule::is_custom) {
            return Self::default();
        }
        let text = schedule::text(job.triggers());
        let [only] = job.triggers() else { return Self { trigger: text, zone: String::new() } };
        let zone = only.zone().and_then(TimeZone::iana_name).unwrap_or_default();
        let text = text.strip_suffix(&format!(" in {zone}")).unwrap_or(&text);
        Self { trigger: text.strip_prefix("cron ").unwrap_or(text).to_owned(), zone: zone.to_owned() }
    }

    pub(crate) fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        [("trigger", self.trigger.as_str())].into_iter().chain(non_blank(&self.zone).map(|zone| ("zone", zone)))
    }

    pub(crate) fn triggers(&self) -> Result<Vec<Schedule>, HttpError> {
        Ok(Schedule::from_settings(self.settings())?)
    }

    pub(crate) fn editor(&self, job: Option<&JobStatus>, viewer: &Viewer) -> Markup {
        let default_zone = job.and_then(|job| job.zone().iana_name()).unwrap_or("The scheduler's");
        html! {
            label {
                "Cron expression or interval"
                input #trigger .code name="trigger" value=(self.trigger) required maxlength="4096"
                    placeholder="such as 0 0 3 * * *" autocomplete="off" autocapitalize="off" spellcheck="false";
            }
            label {
                "Zone"
                input #zone name="zone" value=(self.zone) list="zones" placeholder={ (default_zone) " (default)" }
                    autocomplete="off" spellcheck="false";
            }
            datalist #zones {}
            div #preview aria-live="polite" data-job=[job.map(JobStatus::name)] { (self.preview(job, viewer)) }
            details {
                summary { "What can I type?" }
                dl.examples { @for (text, meaning) in EXAMPLES { dt { code { (text) } } dd { (meaning) } } }
            }
        }
    }

    pub(crate) fn preview(&self, job: Option<&JobStatus>, viewer: &Viewer) -> Markup {
        if non_blank(&self.trigger).is_none() {
            return html! { p.faint { "Type a schedule to see what it means and when it would run." } };
        }
        match self.triggers().and_then(|triggers| schedule::preview(triggers, job, &viewer.admin.scheduler)) {
            Ok(preview) => schedule_summary(&preview.describe(), preview.upcoming(), preview.zone(), viewer),
            Err(error) => components::error_banner(&error.message),
        }
    }
}

/// A schedule in English and its next runs, in the schedule's own zone so that their times match the description.
pub(crate) fn schedule_summary(
    english: &str,
    upcoming: impl Iterator<Item = Timestamp>,
    zone: &TimeZone,
    viewer: &Viewer,
) -> Markup {
    html! {
        div.meaning {
            strong { (format::capitalize(english)) }
            ol {
                @for instant in upcoming.take(UPCOMING_SHOWN) {
                    li {
                        time datetime=(format!("{instant:.0}")) title=(viewer.clock_time(instant)) {
                            (instant.to_zoned_datetime(zone.clone()).strftime("%a %-d %b %Y, %T %Z"))
                        }
                        " " span.faint aria-hidden="true" { (viewer.relative(instant)) }
                    }
                }
            }
        }
    }
}
