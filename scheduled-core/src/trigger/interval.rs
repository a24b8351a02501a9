//! The trigger behind `trigger::every`: an interval of calendar days or months.

use std::fmt;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::{SpecError, zone};

/// Every so many days or months, counted from one date.
pub(crate) struct Interval {
    step: Step,
    from: DateTime,
}

#[derive(Clone, Copy)]
enum Step {
    Days(i64),
    Months(i64),
}

impl Interval {
    pub(super) fn new(span: Span, from: DateTime) -> Result<Self, SpecError> {
        let refuse = |why: &str| Err(SpecError::new(format!("the interval \"{span:#}\" {why}")));
        if !span.is_positive() {
            return refuse("must be longer than zero");
        }
        if !span.years(0).months(0).weeks(0).days(0).is_zero() {
            return refuse("holds hours or less; use `fixed_rate` for those");
        }
        let days = i64::from(span.get_weeks()) * 7 + i64::from(span.get_days());
        match (days, i64::from(span.get_years()) * 12 + i64::from(span.get_months())) {
            (days, 0) => Ok(Self { step: Step::Days(days), from }),
            (0, months) => Ok(Self { step: Step::Months(months), from }),
            _ => refuse("mixes days and months; use one of them"),
        }
    }

    pub(super) fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let (from, today) = (self.from.date(), zone.to_datetime(after).date());
        let month_number = |date: Date| i64::from(date.year()) * 12 + i64::from(date.month());
        let passed = match self.step {
            Step::Days(days) => today.duration_since(from).as_hours() / 24 / days,
            Step::Months(months) => (month_number(today) - month_number(from)) / months,
        };
        (passed.max(0)..).map_while(|n| self.nth(n, zone)).find(|instant| *instant > after)
    }

    fn nth(&self, n: i64, zone: &TimeZone) -> Option<Timestamp> {
        let span = match self.step {
            Step::Days(days) => Span::new().try_days(days * n),
            Step::Months(months) => Span::new().try_months(months * n),
        };
        zone::first_instant(zone, self.from.checked_add(span.ok()?).ok()?)
    }

    pub(super) fn describe(&self) -> String {
        let time = if self.from.second() == 0 { "%H:%M" } else { "%T" };
        let step = self.step.to_string();
        let step = step.strip_prefix("1 ").unwrap_or(&step);
        format!("at {} every {step} from {}", self.from.strftime(time), self.from.strftime("%-d %B %Y"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, unit) = match *self {
            Self::Days(days) if days % 7 == 0 => (days / 7, "week"),
            Self::Days(days) => (days, "day"),
            Self::Months(months) if months % 12 == 0 => (months / 12, "year"),
            Self::Months(months) => (months, "month"),
        };
        write!(f, "{count} {unit}{}", if count == 1 { "" } else { "s" })
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}", self.step, self.from)
    }
}
