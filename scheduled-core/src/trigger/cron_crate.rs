//! The `cron` crate's schedules as triggers.

use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::Kind;
use crate::{Schedule, Trigger, TriggerContext, zone};

/// The `cron` crate is given local times labelled as UTC, and daylight saving is applied here: a skipped time fires at
/// the end of the gap, and a repeated time fires only the first time.
pub(super) fn next_after(schedule: &::cron::Schedule, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let civil = after.as_second() + i64::from(zone.to_offset(after).seconds());
    let matches = schedule.after(&chrono::DateTime::from_timestamp(civil, 0)?);
    let civil_time = |time: chrono::DateTime<chrono::Utc>| {
        Some(TimeZone::UTC.to_datetime(Timestamp::from_duration(SignedDuration::from_secs(time.timestamp())).ok()?))
    };
    matches.map_while(|time| zone::first_instant(zone, civil_time(time)?)).find(|instant| *instant > after)
}

impl Trigger for ::cron::Schedule {
    fn next(&self, cx: &TriggerContext) -> Option<Timestamp> {
        next_after(self, cx.last_scheduled().unwrap_or(cx.now()), cx.zone())
    }

    fn into_schedule(self) -> Schedule {
        Kind::CronCrate(Arc::new(self)).into()
    }
}
