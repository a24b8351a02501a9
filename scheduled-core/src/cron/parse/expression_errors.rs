//! Error messages for an expression that is wrong as a whole.

use std::sync::Arc;

use super::field_errors::short_name;
use super::{MAX_BYTES, NICKNAMES, field_spans, nearest};
use crate::cron::dates::{ALL_WEEKDAYS, Dates};
use crate::cron::describe::describe_dates;
use crate::cron::error::quoted;
use crate::cron::field::WEEKDAYS;
use crate::cron::{CronError, Dialect};

#[cold]
pub(super) fn too_long(text: &str) -> CronError {
    let message = format!("the cron expression is {} bytes long, and the limit is {MAX_BYTES}", text.len());
    CronError::new("", 0..0, message)
}

/// For text that starts with `@` and is none of the nicknames.
#[cold]
pub(super) fn nickname(text: &str) -> CronError {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    let names = NICKNAMES.map(|(name, _)| name);
    let message = if word.eq_ignore_ascii_case("@reboot") {
        "`@reboot` is a job's trigger, and has no instants: give it alone as the job's `cron`, to run once at start"
            .to_owned()
    } else if word.eq_ignore_ascii_case("@every") {
        let period = if rest.is_empty() { "5m" } else { rest };
        format!("`@every` is a period, not a cron expression: use {}", quoted(&format!("fixed_rate = \"{period}\"")))
    } else if names.iter().any(|name| name.eq_ignore_ascii_case(word)) {
        let message = format!("{} is a whole schedule: remove what follows it", quoted(word));
        return CronError::new(text, word.len() + 1..text.len(), message);
    } else if let Some(meant) = nearest(word, names.into_iter()) {
        format!("{} is not a known schedule: did you mean `{meant}`?", quoted(word))
    } else {
        format!("{} is not a known schedule: use one of {}, or write the fields", quoted(word), names.join(", "))
    };
    CronError::new(text, 0..word.len(), message)
}

#[cold]
pub(super) fn field_count(text: &str, count: usize, named: Option<Dialect>) -> CronError {
    const FIVE: &str = "minute hour day-of-month month weekday";
    let (takes, most) = match named {
        None => (format!("cron takes 5 ({FIVE}), 6 (with the second first) or 7 (with the year last)"), 7),
        Some(Dialect::Unix) => (format!("the unix dialect takes 5 ({FIVE})"), 5),
        Some(Dialect::Spring) => (format!("the spring dialect takes 6 (second {FIVE})"), 6),
        Some(Dialect::Quartz) => (format!("the quartz dialect takes 6 (second {FIVE}) or 7 (with the year last)"), 7),
    };
    let fix = match (named, Dialect::for_field_count(count)) {
        (Some(_), Some(Dialect::Unix)) => ": put `0` in front, or use the unix dialect".to_owned(),
        (Some(_), Some(other)) => format!(": remove what is extra, or use the {other} dialect"),
        _ if count < 5 => {
            format!(", as in `{}30 2 * * *` for 02:30 every day", if named.is_none() || most == 5 { "" } else { "0 " })
        }
        _ => ": remove what is extra".to_owned(),
    };
    let found = match count {
        0 => "is empty".to_owned(),
        1 => "has 1 field".to_owned(),
        _ => format!("has {count} fields"),
    };
    let start = field_spans(text).get(most).map_or(0, |extra| extra.start);
    CronError::new(text, start..text.len(), format!("the expression {found}, but {takes}{fix}"))
}

/// For six fields whose weekdays mean one thing to Spring and another to Quartz.
#[cold]
pub(super) fn ambiguous_weekdays(text: &str, spring: &Dates, quartz: &Dates) -> CronError {
    let span = field_spans(text).swap_remove(5);
    let message = format!(
        "weekday {} is ambiguous: Spring runs it {}, and Quartz {}. Write {} or {}, or set `dialect` to \"spring\" \
         or \"quartz\"",
        quoted(&text[span.clone()]),
        describe_dates(spring),
        describe_dates(quartz),
        quoted(&weekday_names(spring)),
        quoted(&weekday_names(quartz)),
    );
    CronError::new(text, span, message)
}

/// The weekday field written with names, which mean the same in every dialect.
fn weekday_names(dates: &Dates) -> String {
    let days = |mask: u8| (0..7).filter(move |day| mask >> day & 1 == 1);
    let name = |day: usize| short_name(WEEKDAYS[day]);
    let plain: Vec<usize> = days(dates.weekdays).collect();
    let run = |run: &[usize]| match run {
        [first, _, .., last] => format!("{}-{}", name(*first), name(*last)),
        _ => run.iter().copied().map(name).collect::<Vec<_>>().join(","),
    };
    let mut items: Vec<String> = plain.chunk_by(|a, b| a + 1 == *b).map(run).collect();
    if let Some(special) = &dates.special {
        for (mask, suffix) in special.counted_weekdays().zip(["#1", "#2", "#3", "#4", "#5", "L"]) {
            items.extend(days(mask).map(|day| name(day) + suffix));
        }
    }
    items.join(",")
}

#[cold]
pub(super) fn never_fires(text: &str, dialect: Dialect, dates: &Dates) -> CronError {
    let spans = field_spans(text);
    let spans = &spans[usize::from(dialect != Dialect::Unix) + 2..];
    let [day, month, weekday] = [0, 1, 2].map(|field| quoted(&text[spans[field].clone()]));
    let mut any_year = dates.clone();
    if let Some(special) = &mut any_year.special {
        Arc::make_mut(special).years = None;
    }
    let any_weekday = Dates { weekdays: ALL_WEEKDAYS, ..any_year.clone() };
    let (last, cause) = if !any_year.is_empty() {
        let year = quoted(&text[spans[3].clone()]);
        (3, format!("year {year} has no date that the other fields match: change the year or the date"))
    } else if !any_weekday.is_empty() {
        (2, format!("day-of-month {day} never falls on weekday {weekday}, and both must match: make one of them `*`"))
    } else {
        (1, format!("month {month} has no day-of-month {day}: change one of them, or use `L` for the last day"))
    };
    CronError::new(text, spans[0].start..spans[last].end, format!("the schedule never fires, because {cause}"))
}
