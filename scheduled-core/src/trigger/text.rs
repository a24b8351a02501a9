//! The text form of a trigger: `KIND VALUE [after DURATION] [in ZONE]`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Time;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::{Kind, Schedule};
use crate::datetime::{ParsedDateTime, split_zone};
use crate::{Cron, SpecError, duration, parsing, trigger, zone};

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = |nanos: &u64| duration::format(Duration::from_nanos(*nanos));
        match &self.kind {
            Kind::Cron(cron) if cron.to_string().parse::<Cron>().is_ok_and(|read| read == **cron) => {
                write!(f, "cron {cron}")
            }
            Kind::Cron(cron) => write!(f, "cron {} {cron}", cron.dialect()),
            Kind::Every(interval) => write!(f, "every {interval}"),
            #[cfg(feature = "cron")]
            Kind::CronCrate(schedule) => write!(f, "custom {schedule}"),
            Kind::FixedRate(period) => write!(f, "fixed_rate {}", length(period)),
            Kind::FixedDelay(delay) => write!(f, "fixed_delay {}", length(delay)),
            Kind::After(delay) => write!(f, "after {}", length(delay)),
            Kind::At(instant) => write!(f, "at {}", instant.timestamp()),
            Kind::Reboot => f.write_str("cron @reboot"),
            Kind::Off => f.write_str("-"),
            Kind::Custom(_) => f.write_str("custom"),
        }?;
        if let Some(delay) = self.delay() {
            write!(f, " after {}", duration::format(delay))?;
        }
        self.zone().and_then(TimeZone::iana_name).map_or(Ok(()), |zone| write!(f, " in {zone}"))
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schedule({self})")
    }
}

impl FromStr for Schedule {
    type Err = SpecError;

    /// Text that starts with no known word is read as a cron expression.
    fn from_str(text: &str) -> Result<Self, SpecError> {
        Self::read(text, None, Duration::from_millis(1))
    }
}

impl Schedule {
    /// Parses the text form. `job_zone` applies to an `at` that names no zone, and a bare number is multiplied by
    /// `unit`.
    pub(crate) fn read(text: &str, job_zone: Option<&TimeZone>, unit: Duration) -> Result<Self, SpecError> {
        let text = parsing::bounded("the schedule", text)?;
        // A fast path: every stored one-shot job has this form.
        if let Some(Ok(instant)) = text.strip_prefix("at ").map(str::parse) {
            return Ok(trigger::at(instant));
        }
        let text = parsing::single_spaced(text);
        let (text, zone) = split_at_word(&text, " in ");
        let (text, delay) = split_at_word(text, " after ");
        // The kind ends at the first space, except in "fixed rate" and "fixed delay".
        let start = if text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("fixed ")) { 6 } else { 0 };
        let (kind, value) =
            text[start..].find(' ').map_or((text, ""), |at| (&text[..start + at], &text[start + at + 1..]));
        let (zone, length) = (zone.map(zone::find), |text| duration::parse(text, unit));
        let mut schedule = match kind.to_ascii_lowercase().replace(['-', ' '], "_").as_str() {
            "cron" => cron(value)?,
            "fixed_rate" => trigger::fixed_rate(length(value)?),
            "fixed_delay" => trigger::fixed_delay(length(value)?),
            "after" => trigger::after(length(value)?),
            "at" => trigger::at(instant(value, zone.clone().transpose()?.as_ref().or(job_zone))?),
            "every" | "each" => daily_or_weekly(value).unwrap_or_else(|| interval(value))?,
            _ => cron(text)?,
        };
        if let Some(delay) = delay {
            schedule = schedule.initial_delay(length(delay)?);
        }
        match zone.transpose()? {
            Some(zone) if schedule.zone().is_some_and(|own| *own != zone) => {
                Err(SpecError::new("the schedule names two zones; keep the one after \"in\""))
            }
            Some(zone) => Ok(schedule.with_zone(zone)),
            None => Ok(schedule),
        }
    }
}

fn split_at_word<'a>(text: &'a str, word: &str) -> (&'a str, Option<&'a str>) {
    text.to_ascii_lowercase().rfind(word).map_or((text, None), |at| (&text[..at], Some(&text[at + word.len()..])))
}

fn cron(text: &str) -> Result<Schedule, SpecError> {
    match text.split_once(' ').map(|(first, rest)| (first.parse(), rest)) {
        Some((Ok(dialect), expression)) => trigger::cron_as(expression, dialect),
        _ => trigger::cron(text),
    }
}

/// Parses an instant. `zone` applies if the text has no offset or zone of its own.
pub(crate) fn instant(text: &str, zone: Option<&TimeZone>) -> Result<Timestamp, SpecError> {
    ParsedDateTime::parse(text, Time::MIN)?.instant(zone).ok_or_else(|| {
        let fix = "give the `zone`, or write \"2027-03-01 09:00 in Europe/Berlin\" or \"2027-03-01T09:00Z\"";
        SpecError::new(format!("{text:?} is a different instant in each zone; {fix}"))
    })
}

/// `day at 09:00` or `Friday at 12:00 Europe/Berlin`.
fn daily_or_weekly(text: &str) -> Option<Result<Schedule, SpecError>> {
    let (day, time) = split_at_word(text, " at ");
    let (time, zone) = split_zone(time?);
    let time = Time::strptime("%H:%M", time).or_else(|_| Time::strptime("%T", time)).ok()?;
    let weekday = || ["%A", "%a"].iter().find_map(|format| BrokenDownTime::parse(format, day).ok()?.weekday());
    let schedule =
        if day.eq_ignore_ascii_case("day") { trigger::daily(time) } else { trigger::weekly(weekday()?, time) };
    Some(zone.into_iter().try_fold(schedule, Schedule::in_zone))
}

fn interval(text: &str) -> Result<Schedule, SpecError> {
    let (span, from) = split_at_word(text, " from ");
    let span = span.to_ascii_lowercase();
    let read = span.parse::<Span>().or_else(|_| format!("1 {span}").parse());
    let (Ok(span), Some(from)) = (read, from) else {
        return Err(SpecError::new(format!(
            "\"every\" needs an interval and a time to count from, and {text:?} is not that; write \"every 2 weeks from \
             2027-01-04 09:00\" or \"every Friday at 12:00\", or use \"fixed_rate\""
        )));
    };
    let ParsedDateTime { civil, offset, zone } = ParsedDateTime::parse(from, Time::MIN)?;
    let schedule = trigger::every(span, civil)?;
    match (zone, offset) {
        (Some(zone), None) => Ok(schedule.with_zone(zone)),
        (Some(zone), Some(offset)) if offset.to_timestamp(civil).is_ok_and(|at| zone.to_offset(at) == offset) => {
            Ok(schedule.with_zone(zone))
        }
        (None, None) => Ok(schedule),
        (_, Some(_)) => Err(SpecError::new(format!(
            "\"every\" follows a zone's clocks, so it cannot keep the offset in {from:?}; write \"2027-01-04 09:00 in \
             Europe/Berlin\""
        ))),
    }
}
