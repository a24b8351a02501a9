//! Error messages for a mistake inside one field.

use std::ops::Range;

use super::nearest;
use crate::cron::error::quoted;
use crate::cron::field::Field;
use crate::cron::{CronError, Dialect};

/// What the parser expected and did not find.
#[derive(Clone, Copy)]
pub(super) enum Expected {
    /// A number or a name of the field.
    Value,
    /// The number after `/`.
    Step,
    /// The number after `#`.
    Nth,
    /// The number after `L-`.
    DaysBack,
    /// A range of years that runs forward.
    AscendingYears,
    /// A comma or the end of the field.
    Separator,
}

/// `consumed` is the part of the bad token that the parser had read. It is empty unless the token is a number.
#[cold]
pub(super) fn error(text: &str, field: Field, consumed: Range<usize>, expected: Expected) -> CronError {
    let is_number = !consumed.is_empty();
    let span = if is_number { consumed } else { token_at(text, consumed.start) };
    let (name, token) = (field.name(), &text[span.clone()]);
    let shown = quoted(token);
    let instead = if token.is_empty() { String::new() } else { format!(", not {shown}") };
    let message = match expected {
        Expected::Value if is_number => format!("{name} {shown} is out of range: use {}", range(field, token)),
        Expected::Step if is_number && token.contains(|digit| digit != '0') => step_too_long(field, &shown),
        Expected::Step => format!("the {name} step after `/` must be a number from 1 to {}{instead}", field.length()),
        Expected::Nth => format!(
            "the count after `#` in the weekday field must be 1 to 5{instead}: `FRI#2` is the second Friday of the \
             month, and `FRIL` the last"
        ),
        Expected::DaysBack => format!("the number of days after `L-` in the {name} field must be 0 to 30{instead}"),
        Expected::AscendingYears => format!("the year range {shown} runs backwards: put the earlier year first"),
        Expected::Value | Expected::Separator => unexpected_token(field, &text[..span.start], token),
    };
    CronError::new(text, span, message)
}

/// The range of the word or single character at `at`. It is empty at the end of an item.
fn token_at(text: &str, at: usize) -> Range<usize> {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    match text[at..].chars().next() {
        None | Some(' ' | ',') => at..at,
        Some(c) if is_letter(c) => {
            text[..at].trim_end_matches(is_letter).len()..text.len() - text[at..].trim_start_matches(is_letter).len()
        }
        Some(c) => at..at + c.len_utf8(),
    }
}

/// The field's valid values, with a hint if `number` is a common mistake.
fn range(field: Field, number: &str) -> String {
    let note = match (field, number.trim_start_matches('0')) {
        (Field::Hour, "24") => " (midnight is 0)",
        (Field::Second | Field::Minute, "60") => " (counting starts at 0)",
        (Field::Day, "") => " (`*` is every day)",
        (Field::Day, _) => " (`L` is the last day)",
        (Field::Month, "") => " (January is 1)",
        (Field::Weekday(Dialect::Quartz), _) => " (in the quartz dialect Sunday is 1)",
        (Field::Weekday(_), _) => " (Sunday is 0 or 7)",
        _ => "",
    };
    format!("{}{note}", values(field))
}

fn values(field: Field) -> String {
    let (min, max) = field.bounds();
    match field.names() {
        [first, .., last] => format!("{min} to {max}, or {} to {}", short_name(first), short_name(last)),
        _ => format!("{min} to {max}"),
    }
}

pub(super) fn short_name(name: &str) -> String {
    name[..3].to_ascii_uppercase()
}

fn step_too_long(field: Field, shown: &str) -> String {
    let cycle = match field {
        Field::Second => "every minute",
        Field::Minute => "every hour",
        Field::Hour => "every day",
        Field::Day => "every month",
        Field::Month => "every year",
        Field::Weekday(_) => "every week",
        Field::Year => return format!("the year step {shown} is longer than its field: use 1 to {}", field.length()),
    };
    format!(
        "the {} step {shown} is longer than its field, which starts again {cycle}: use 1 to {}, or `fixed_rate` for a \
         longer period",
        field.name(),
        field.length()
    )
}

/// The message for a `token` that is not allowed after the text `before`.
fn unexpected_token(field: Field, before: &str, token: &str) -> String {
    let (name, shown) = (field.name(), quoted(token));
    let starts_item = before.is_empty() || before.ends_with([' ', ',']);
    let fix = match (token.to_ascii_uppercase().as_str(), field) {
        ("", _) if before.ends_with('-') => {
            return format!("a range in the {name} field has no end: add one, from {}", values(field));
        }
        ("", _) => return format!("the list in the {name} field has an empty item: remove the extra comma"),
        ("-", _) if starts_item => format!("a range needs a start, and the values are {}", values(field)),
        ("-", _) => "a range is two plain values, as in `1-5`, and commas join several".to_owned(),
        ("/", _) => "one step may follow `*`, a plain value or a range, as in `1-5/2`".to_owned(),
        ("?", Field::Day | Field::Weekday(_)) => "it must be the whole field, so use `*` here".to_owned(),
        ("?", _) => "only the two day fields take it, so use `*`".to_owned(),
        ("*", _) => "it stands alone or before a step, as in `*/5`, and fields need spaces between them".to_owned(),
        ("L" | "LW", Field::Day) => "write `L` for the last day, or `L-3` for three days before it".to_owned(),
        ("W", Field::Day) => "it follows one day, as in `15W` for the weekday nearest the 15th".to_owned(),
        ("L" | "#", Field::Weekday(_)) => "it follows one weekday, as in `FRIL` or `FRI#2`".to_owned(),
        ("L", _) => format!("only the two day fields take it, so use {}", values(field)),
        ("W" | "LW", _) => "only the day-of-month field takes it, as in `15W`".to_owned(),
        ("#", _) => "only the weekday field takes it, as in `FRI#2`".to_owned(),
        ("H" | "~", _) if starts_item || token == "~" => {
            "pick a value, and spread the load with the `jitter` option".to_owned()
        }
        ("\\", _) => "a step is written with `/`, as in `*/5`".to_owned(),
        (":", _) => "the minute and the hour are separate fields, minute first".to_owned(),
        ("WEEKDAY" | "WEEKDAYS", Field::Weekday(_)) => "write `MON-FRI`".to_owned(),
        ("WEEKEND" | "WEEKENDS", Field::Weekday(_)) => "write `SAT,SUN`".to_owned(),
        (word, _) if word.len() > 1 && word.is_ascii() => return unknown_word(field, token),
        _ => format!("use {}, with `*`, `,`, `-` and `/`", values(field)),
    };
    format!("{shown} does not belong here in the {name} field: {fix}")
}

fn unknown_word(field: Field, word: &str) -> String {
    let (name, shown) = (field.name(), quoted(word));
    let is_name_of = |other: &Field| other.leading_name(word.as_bytes()).is_some_and(|(_, read)| read == word.len());
    let second_name =
        field.leading_name(word.as_bytes()).and_then(|(_, read)| field.leading_name(&word.as_bytes()[read..]));
    if is_name_of(&field) || second_name.is_some() {
        return format!("{shown} does not belong here in the {name} field: put `,` or `-` between values");
    }
    if let Some(owner) = [Field::Month, Field::Weekday(Dialect::Unix)].into_iter().find(is_name_of) {
        return format!("{shown} is a {}, but this is the {name} field: use {}", owner.name(), values(field));
    }
    let shorts = field.names().iter().map(|name| &name[..3]);
    match nearest(word, shorts.chain(field.names().iter().copied())) {
        Some(meant) => format!("{shown} is not a {name}: did you mean `{}`?", short_name(meant)),
        None => format!("{shown} is not a value of the {name} field: use {}", values(field)),
    }
}
