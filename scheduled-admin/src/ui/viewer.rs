//! Who is looking at a page, and how times are written for them.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use maud::{Markup, html};
use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::jiff::tz::TimeZone;

use super::format;
use crate::cookie;
use crate::state::AppState;

pub(crate) struct Viewer {
    pub(crate) admin: AppState,
    pub(crate) now: Timestamp,
    /// The browser's zone or the one chosen in the header, which the script keeps in a cookie. UTC without one.
    pub(crate) zone: TimeZone,
}

impl FromRequestParts<AppState> for Viewer {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, admin: &AppState) -> Result<Self, Infallible> {
        let zone = cookie::values(&parts.headers, "scheduled_zone").find_map(|name| TimeZone::get(name).ok());
        Ok(Self { admin: admin.clone(), now: admin.scheduler.clock().now(), zone: zone.unwrap_or(TimeZone::UTC) })
    }
}

impl Viewer {
    pub(crate) fn may_change(&self) -> bool {
        !self.admin.auth.is_read_only()
    }

    pub(crate) fn format(&self, instant: Timestamp, pattern: &str) -> String {
        instant.to_zoned_datetime(self.zone.clone()).strftime(pattern).to_string()
    }

    /// Such as `14:30:00 CET`, with as much of the date as differs from today's.
    pub(crate) fn clock_time(&self, instant: Timestamp) -> String {
        let (date, today) = (self.zone.to_datetime(instant).date(), self.zone.to_datetime(self.now).date());
        self.format(
            instant,
            match (date == today, date.year() == today.year()) {
                (true, _) => "%T %Z",
                (false, true) => "%a %-d %b, %T %Z",
                (false, false) => "%-d %b %Y, %T %Z",
            },
        )
    }

    pub(crate) fn time(&self, instant: Timestamp) -> Markup {
        html! { time datetime=(format!("{instant:.3}")) { (self.clock_time(instant)) } }
    }

    /// Such as `in 5 min` or `2 h ago`.
    pub(crate) fn relative(&self, instant: Timestamp) -> String {
        let distance = instant.duration_since(self.now);
        match (distance.as_secs(), format::short_duration(distance.unsigned_abs())) {
            (0, _) if distance.is_negative() => "just now".to_owned(),
            (0, _) => "now".to_owned(),
            (1.., length) => format!("in {length}"),
            (_, length) => format!("{length} ago"),
        }
    }

    /// Such as `in 5 min`, with the clock time below it.
    pub(crate) fn relative_and_absolute(&self, instant: Timestamp) -> Markup {
        html! { (self.relative(instant)) small { (self.time(instant)) } }
    }
}
