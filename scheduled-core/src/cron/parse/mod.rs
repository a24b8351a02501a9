//! Parses an expression into a [`Cron`].

mod expression_errors;
mod field_errors;
mod field_parser;
mod hints;

use std::ops::Range;
use std::sync::Arc;

use super::dates::{ALL_DAYS, ALL_WEEKDAYS, Dates};
use super::field::Field;
use super::times::Times;
use super::{Cron, CronError, Dialect};
use field_parser::FieldParser;

const MAX_BYTES: usize = 4096;

const NICKNAMES: [(&str, &str); 7] = [
    ("@hourly", "0 * * * *"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@weekly", "0 0 * * 0"),
    ("@monthly", "0 0 1 * *"),
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
];

pub(super) fn parse(text: &str, dialect: Option<Dialect>) -> Result<Cron, CronError> {
    if text.len() > MAX_BYTES {
        return Err(expression_errors::too_long(text));
    }
    // Most text already has single spaces, so try it as it is. Text that needs normalising fails this first try.
    parse_normalized(text.trim_ascii_end(), dialect).or_else(|_| normalize_and_parse(text, dialect))
}

#[cold]
fn normalize_and_parse(text: &str, dialect: Option<Dialect>) -> Result<Cron, CronError> {
    // Pasted text may have a byte order mark or zero-width space. Those are removed around a field, but not inside one.
    let fields = text.split_whitespace().map(|field| field.trim_matches(['\u{feff}', '\u{200b}']));
    let text = fields.filter(|field| !field.is_empty()).collect::<Vec<_>>().join(" ");
    parse_normalized(&text, dialect).map_err(|error| hints::improve(&text, dialect, error))
}

/// Parses normalised text, which has single spaces between its fields. `named` is the dialect, if one was given.
fn parse_normalized(text: &str, named: Option<Dialect>) -> Result<Cron, CronError> {
    if text.starts_with('@') {
        let nickname = NICKNAMES.iter().find(|(nickname, _)| nickname.eq_ignore_ascii_case(text));
        let (_, meaning) = nickname.ok_or_else(|| expression_errors::nickname(text))?;
        let (times, dates) = parse_fields(meaning, 5, Dialect::Unix)?;
        return Ok(Cron { times, dates, text: text.into(), dialect: named.unwrap_or(Dialect::Unix) });
    }
    let count = text.bytes().filter(|&byte| byte == b' ').count() + usize::from(!text.is_empty());
    let dialect = named.or(Dialect::for_field_count(count)).filter(|dialect| dialect.takes_field_count(count));
    let dialect = dialect.ok_or_else(|| expression_errors::field_count(text, count, named))?;
    let (times, dates) = parse_fields(text, count, dialect)?;
    if named.is_none()
        && dialect == Dialect::Spring
        && may_be_quartz(text)
        && let Ok((_, quartz)) = parse_fields(text, count, Dialect::Quartz)
        && quartz != dates
    {
        return Err(expression_errors::ambiguous_weekdays(text, &dates, &quartz));
    }
    if dates.is_empty() {
        return Err(expression_errors::never_fires(text, dialect, &dates));
    }
    Ok(Cron { times, dates, text: text.into(), dialect })
}

/// Whether six valid fields have `?` as the day of the month, and a number in the weekday field.
fn may_be_quartz(text: &str) -> bool {
    let mut fields = text.as_bytes().rsplit(|&byte| byte == b' ');
    fields.next().is_some_and(|weekday| weekday.iter().any(u8::is_ascii_digit)) && fields.nth(1) == Some(b"?")
}

#[expect(clippy::cast_possible_truncation, reason = "each mask is as wide as its field")]
fn parse_fields(text: &str, count: usize, dialect: Dialect) -> Result<(Times, Dates), CronError> {
    let mut parser = FieldParser::new(text);
    let seconds = if dialect == Dialect::Unix { 1 } else { parser.field(Field::Second)? };
    let times = Times { seconds, minutes: parser.field(Field::Minute)?, hours: parser.field(Field::Hour)? as u32 };
    let day_is_star = parser.at_star();
    let mut days = parser.field(Field::Day)? as u32;
    let months = parser.field(Field::Month)? as u16;
    let weekday_is_star = parser.at_star();
    let mut weekdays = parser.field(Field::Weekday(dialect))? as u8;
    if count == 7 && !text.ends_with(" *") {
        parser.field(Field::Year)?;
    }
    let mut special = parser.into_special();
    let mut either_day_field = dialect == Dialect::Unix && !day_is_star && !weekday_is_star;
    if either_day_field && (days == ALL_DAYS || weekdays == ALL_WEEKDAYS) {
        (days, weekdays, either_day_field, special) = (ALL_DAYS, ALL_WEEKDAYS, false, None);
    }
    Ok((times, Dates { days, months, weekdays, either_day_field, special: special.map(Arc::new) }))
}

/// The candidate that `word` is most likely a typo of, if any is close.
fn nearest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.get(..word.len().min(16))?.to_ascii_lowercase();
    let scored = candidates.map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_ascii_lowercase()), candidate));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// The byte range of each field of a normalised expression.
fn field_spans(text: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let span = |field: &str| {
        let span = start..start + field.len();
        start = span.end + 1;
        span
    };
    text.split(' ').map(span).collect()
}
