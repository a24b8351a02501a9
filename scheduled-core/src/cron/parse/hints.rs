//! Recognises common mistakes, such as a pasted crontab line. Naming the mistake helps more than naming a bad field.

use std::ops::Range;

use super::{field_spans, nearest, parse_normalized};
use crate::cron::error::quoted;
use crate::cron::field::{FIRST_YEAR, WEEKDAYS};
use crate::cron::{CronError, Dialect};

/// The span of the mistake and a message, if the text has that mistake.
type Hint = Option<(Range<usize>, String)>;

/// Replaces `error` with a more helpful one, if the text has one of the common mistakes.
#[cold]
pub(super) fn improve(text: &str, dialect: Option<Dialect>, error: CronError) -> CronError {
    let hint = in_quotes(text)
        .or_else(|| switched_off(text))
        .or_else(|| aws(text))
        .or_else(|| with_comment(text, dialect))
        .or_else(|| with_command(text, &error))
        .or_else(|| with_zone(text))
        .or_else(|| not_ascii(text, dialect))
        .or_else(|| split_field(text, dialect));
    hint.map_or(error, |(span, message)| CronError::new(text, span, message))
}

fn is_valid(text: &str, dialect: Option<Dialect>) -> bool {
    parse_normalized(text, dialect).is_ok()
}

fn in_quotes(text: &str) -> Hint {
    let quote = text.chars().next().filter(|c| "\"'`\u{2018}\u{201c}".contains(*c))?;
    Some((0..quote.len_utf8(), "the quotes are part of the text: remove them".to_owned()))
}

fn switched_off(text: &str) -> Hint {
    (text == "-").then(|| (0..1, "`-` turns a job's trigger off, and has no instants".to_owned()))
}

fn with_zone(text: &str) -> Hint {
    let (span, zone) = field_spans(text).into_iter().find_map(|span| {
        let field = &text[span.clone()];
        let bare =
            || (field == "UTC" || field.starts_with(char::is_uppercase) && is_region_and_city(field)).then_some(field);
        Some((span, field.strip_prefix("CRON_TZ=").or_else(|| field.strip_prefix("TZ=")).or_else(bare)?))
    })?;
    let option = quoted(&format!("zone = \"{zone}\""));
    Some((span, format!("the zone is not part of the expression: remove it, and set {option}")))
}

fn is_region_and_city(field: &str) -> bool {
    field.split_once('/').is_some_and(|(region, city)| region.len() > 3 && city.starts_with(char::is_uppercase))
}

/// Amazon's six fields start at the minute and end with the year. They number weekdays as Quartz does.
fn aws(text: &str) -> Hint {
    let inside = |call: &str| text.strip_prefix(call)?.strip_suffix(')');
    if let Some(period) = inside("rate(") {
        let option = quoted(&format!("fixed_rate = \"{period}\""));
        return Some((0..text.len(), format!("this is an AWS rate, not a cron expression: use {option}")));
    }
    let fields = inside("cron(").unwrap_or(text);
    let [_, _, day, _, weekday, year] = fields.split(' ').collect::<Vec<_>>()[..] else { return None };
    let quartz = format!("0 {fields}");
    ((day == "?" || weekday == "?" || year.parse().is_ok_and(|year: u32| year >= FIRST_YEAR))
        && is_valid(&quartz, None))
    .then(|| {
        let cause = "these look like AWS's six fields, which start with the minute and end with the year";
        (0..text.len(), format!("{cause}: put the second in front, as in the quartz expression {}", quoted(&quartz)))
    })
}

fn with_comment(text: &str, dialect: Option<Dialect>) -> Hint {
    let (schedule, comment) = text.split_once(" #")?;
    (!comment.starts_with(|c: char| c.is_ascii_digit()) && is_valid(schedule, dialect))
        .then(|| (schedule.len() + 1..text.len(), "an expression cannot hold a comment: remove it".to_owned()))
}

fn with_command(text: &str, error: &CronError) -> Hint {
    let spans = field_spans(text);
    let sixth = spans.get(5)?;
    let (schedule, word) = (&text[..sixth.start - 1], &text[sixth.clone()]);
    // The sixth field could also be a mistyped weekday.
    let program = word.trim_start_matches(['/', '.', '~', '$', '(', '{', '[', '"']);
    let letters = program.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let is_path = program.len() < word.len() && !letters.is_empty();
    let is_word =
        letters.len() > 1 && nearest(letters, WEEKDAYS.into_iter().flat_map(|day| [day, &day[..3]])).is_none();
    let is_program = is_word && (word.contains('=') || letters.bytes().all(|letter| letter.is_ascii_lowercase()));
    if !(is_path || is_program) || !is_valid(schedule, Some(Dialect::Unix)) {
        return None;
    }
    let keep = format!("keep only the schedule, {}", quoted(schedule));
    let message = if word == letters && error.span() == *sixth {
        format!("{} is not a weekday: use SUN to SAT or, if it is a crontab line's command, {keep}", quoted(word))
    } else {
        format!("this looks like a crontab line with its command still on it: {keep}")
    };
    Some((sixth.start..text.len(), message))
}

fn not_ascii(text: &str, dialect: Option<Dialect>) -> Hint {
    let (at, odd) = text.char_indices().find(|(_, c)| !matches!(c, ' '..='~'))?;
    let code = format!("U+{:04X}", u32::from(odd));
    let message = match ascii_equivalent(odd) {
        Some((ascii, kind)) => {
            let plain: String = text.chars().map(|c| ascii_equivalent(c).map_or(c, |(ascii, _)| ascii)).collect();
            let fix = if is_valid(&plain, dialect) { quoted(&plain) } else { "it in plain ASCII".to_owned() };
            format!("`{odd}` ({code}) is a {kind} `{ascii}`: write {fix}")
        }
        None => format!("the character {code} has no meaning in a cron expression, which is plain ASCII: remove it"),
    };
    Some((at..at + odd.len_utf8(), message))
}

/// The ASCII character that `c` looks like, and the kind of `c`. Input methods and word processors produce these.
fn ascii_equivalent(c: char) -> Option<(char, &'static str)> {
    match c {
        '\u{ff01}'..='\u{ff5e}' => Some((char::from_u32(u32::from(c) - 0xfee0)?, "full-width")),
        '\u{3001}' => Some((',', "full-width")),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some(('-', "typographic")),
        '\u{2217}' | '\u{204e}' => Some(('*', "typographic")),
        _ => None,
    }
}

/// A space inside a field, as in `MON, WED`. Removing it could shift every field, so the fix is only suggested.
fn split_field(text: &str, dialect: Option<Dialect>) -> Hint {
    let splits = |at: usize| text[..at].ends_with([',', '-', '/']) || text[at + 1..].starts_with([',', '-']);
    let splits = |at: usize| splits(at) || text[at + 1..].starts_with("/ ");
    let (at, _) = text.match_indices(' ').find(|(at, _)| splits(*at))?;
    let closed: String = text.char_indices().filter(|&(at, c)| c != ' ' || !splits(at)).map(|(_, c)| c).collect();
    is_valid(&closed, dialect).then(|| {
        let fix = format!("remove the stray `,`, `-` or `/` or, if one field was meant, write {}", quoted(&closed));
        (at..at + 1, format!("a space ends a field, and this one is left unfinished: {fix}"))
    })
}
