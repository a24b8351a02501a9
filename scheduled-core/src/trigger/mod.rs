//! The built-in triggers.
//!
//! ```
//! use std::time::Duration;
//! use jiff::{ToSpan, civil::{Weekday, date, time}};
//! use scheduled_core::trigger;
//!
//! let nightly = trigger::cron("0 0 2 * * *")?.in_zone("Europe/Berlin")?;
//! let poll = trigger::fixed_rate(Duration::from_secs(5));
//! let lunch = trigger::weekly(Weekday::Friday, time(12, 0, 0, 0));
//! let payday = trigger::every(1.month(), date(2027, 1, 31).at(9, 0, 0, 0))?;
//! assert_eq!(poll.describe(), "every 5 seconds");
//! # Ok::<(), scheduled_core::SpecError>(())
//! ```

#[cfg(feature = "cron")]
mod cron_crate;
mod custom;
mod interval;
mod schedule;
mod text;

use std::sync::Arc;
use std::time::Duration;

use jiff::civil::{DateTime, Time, Weekday};
use jiff::{Span, Timestamp};

pub use custom::{Trigger, TriggerContext};
pub(crate) use schedule::Kind;
pub use schedule::Schedule;
pub(crate) use text::instant;

use crate::moment::saturating_nanos;
use crate::{Cron, Dialect, SpecError, parsing};

/// Fires when the cron expression matches. `"@reboot"` fires once at start, and `"-"` never.
///
/// # Errors
///
/// The expression is wrong, ambiguous or can never fire.
pub fn cron(expression: &str) -> Result<Schedule, SpecError> {
    cron_in(expression, None)
}

/// Like [`cron()`], in the given dialect.
///
/// # Errors
///
/// The expression is wrong in that dialect or can never fire.
pub fn cron_as(expression: &str, dialect: Dialect) -> Result<Schedule, SpecError> {
    cron_in(expression, Some(dialect))
}

pub(crate) fn cron_in(expression: &str, dialect: Option<Dialect>) -> Result<Schedule, SpecError> {
    let cron = match (parsing::trim(expression), dialect) {
        ("-", _) => return Ok(off()),
        (word, _) if word.eq_ignore_ascii_case("@reboot") => return Ok(Kind::Reboot.into()),
        (_, Some(dialect)) => Cron::parse_as(expression, dialect),
        (_, None) => expression.parse(),
    };
    match cron {
        Ok(cron) => Ok(cron.into()),
        Err(_) if expression.contains("${") => {
            let fix = "only the attribute does that by itself, so in code call `resolve_placeholders` first";
            Err(SpecError::new(format!("the expression has a placeholder that is not filled in; {fix}")))
        }
        Err(error) => Err(error.into()),
    }
}

/// Fires at once, then every `period`. Occurrences are counted from the first, so late runs cause no drift.
///
/// A period of zero is refused when the job is added.
pub fn fixed_rate(period: Duration) -> Schedule {
    Kind::FixedRate(saturating_nanos(period)).into()
}

/// Fires at once, then `delay` after each run has finished.
///
/// A delay of zero is refused when the job is added.
pub fn fixed_delay(delay: Duration) -> Schedule {
    Kind::FixedDelay(saturating_nanos(delay)).into()
}

/// Fires once, `delay` after the job is added.
pub fn after(delay: Duration) -> Schedule {
    Kind::After(saturating_nanos(delay)).into()
}

/// Fires once, at `instant`. If that has passed, the job's misfire policy decides whether it runs.
pub fn at(instant: Timestamp) -> Schedule {
    Kind::At(instant.into()).into()
}

/// Never fires. The job can still be run with `run_now`.
pub fn off() -> Schedule {
    Kind::Off.into()
}

/// Fires at `from`, then every `interval` of the calendar: days and weeks, or months and years.
///
/// Each occurrence is counted from `from`, so a month after 31 January is 28 February and the next is 31 March.
///
/// # Errors
///
/// The interval is not positive, holds hours or less, or mixes days with months.
pub fn every(interval: Span, from: impl Into<DateTime>) -> Result<Schedule, SpecError> {
    Ok(Kind::Every(Arc::new(interval::Interval::new(interval, from.into())?)).into())
}

/// Fires every day at `time`, to the second.
pub fn daily(time: Time) -> Schedule {
    on_days("*", time)
}

/// Fires every `weekday` at `time`, to the second.
pub fn weekly(weekday: Weekday, time: Time) -> Schedule {
    on_days(&format!("{weekday:?}"), time)
}

fn on_days(weekdays: &str, time: Time) -> Schedule {
    let expression = format!("{} {} {} * * {weekdays}", time.second(), time.minute(), time.hour());
    cron(&expression).expect("a time of day and a weekday always make a valid expression")
}
