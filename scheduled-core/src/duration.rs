//! Durations as text.

use std::time::Duration;

use jiff::fmt::friendly::{Designator, Spacing, SpanPrinter};
use jiff::{SignedDuration, Span, SpanRelativeTo};

use crate::{SpecError, parsing};

/// Parses `"90s"`, `"1h 30m"`, `"1d"` or `"PT10S"`. A bare number is multiplied by `unit`. A day is 24 hours.
///
/// ```
/// use std::time::Duration;
/// use scheduled_core::duration;
///
/// let millisecond = Duration::from_millis(1);
/// assert_eq!(duration::parse("1h 30m", millisecond)?, Duration::from_secs(5400));
/// assert_eq!(duration::parse("250", millisecond)?, Duration::from_millis(250));
/// # Ok::<(), scheduled_core::SpecError>(())
/// ```
///
/// # Errors
///
/// The text is not a duration, is negative, or is ambiguous: months, years, or a capital `M` outside ISO 8601.
pub fn parse(text: &str, unit: Duration) -> Result<Duration, SpecError> {
    let text = parsing::single_spaced(parsing::bounded("the duration", text)?);
    let refuse = |why: &str| SpecError::new(format!("the duration {text:?} {why}"));
    if text.starts_with('-') || text.to_lowercase().ends_with("ago") {
        return Err(refuse("is negative; give how long to wait, such as \"30s\""));
    }
    if let Ok(count) = text.parse::<u64>() {
        return Ok(Duration::from_nanos_u128((unit.as_nanos() * u128::from(count)).min(Duration::MAX.as_nanos())));
    }
    let is_iso = text.starts_with(['P', 'p']);
    if !is_iso && text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err(refuse("is ambiguous: a capital M may be minutes or months; write \"m\" for minutes"));
    }
    if !is_iso && text.as_bytes().windows(3).any(|w| w[0].is_ascii_digit() && w[1] == b',' && w[2].is_ascii_digit()) {
        return Err(refuse("is ambiguous: its comma may be a decimal point; write \"1.5s\" or \"1500s\""));
    }
    let span: Span = text.to_lowercase().parse().map_err(|_| {
        refuse("cannot be read; write a whole number, or text such as \"90s\", \"1h 30m\", \"1d\" or \"PT10S\"")
    })?;
    if span.get_years() != 0 || span.get_months() != 0 {
        return Err(refuse("is ambiguous: months and years vary in length; use days, `cron` or `trigger::every`"));
    }
    let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(|_| refuse("is too long"))?;
    Ok(duration.unsigned_abs())
}

/// The length of the unit with this name, such as `"seconds"`.
pub(crate) fn unit(name: &str) -> Result<Duration, SpecError> {
    let units = [
        ("nanoseconds", Duration::from_nanos(1)),
        ("microseconds", Duration::from_micros(1)),
        ("milliseconds", Duration::from_millis(1)),
        ("seconds", Duration::from_secs(1)),
        ("minutes", Duration::from_mins(1)),
        ("hours", Duration::from_hours(1)),
        ("days", Duration::from_hours(24)),
    ];
    parsing::choose("time unit", name, &units).or_else(|unknown| {
        let one = parse(&format!("1{}", parsing::trim(name)), Duration::ZERO).ok();
        one.filter(|one| units.iter().any(|(_, length)| length == one)).ok_or(unknown)
    })
}

/// Text that [`parse`] reads back, such as `"1h 30m"`.
#[must_use]
pub fn format(duration: Duration) -> String {
    SpanPrinter::new().span_to_string(&to_span(duration))
}

/// Plain English, such as `"1 hour 30 minutes"`.
pub(crate) fn describe(duration: Duration) -> String {
    let printer = SpanPrinter::new().designator(Designator::Verbose).spacing(Spacing::BetweenUnitsAndDesignators);
    printer.span_to_string(&to_span(duration))
}

fn to_span(duration: Duration) -> Span {
    // The cap keeps the span in range. It changes no schedule, because a longer wait ends after `Moment::MAX`.
    let duration = duration.min(Duration::from_nanos(u64::MAX));
    let days = (duration.as_secs() / 86_400).cast_signed();
    let rest = SignedDuration::new((duration.as_secs() % 86_400).cast_signed(), duration.subsec_nanos().cast_signed());
    let (seconds, nanos) = (rest.as_secs(), rest.subsec_nanos());
    let span = Span::new().days(days).hours(seconds / 3600).minutes(seconds / 60 % 60).seconds(seconds % 60);
    span.milliseconds(nanos / 1_000_000).microseconds(nanos / 1000 % 1000).nanoseconds(nanos % 1000)
}
