//! Describes an expression in English. It uses the parsed values, so `*` and `0-59` get the same description.

mod dates;
mod english;
mod times;

use super::dates::Dates;
use super::times::Times;
use dates::Phrases;
use english::followed_by;
use times::Phrase;

pub(super) fn describe(times: &Times, dates: &Dates) -> String {
    let phrases = Phrases::of(dates);
    let limits = phrases.after_repeating_times();
    match (times::phrase(times, limits.is_none()), limits) {
        (Phrase::Listed(at), _) => format!("{at} {}", phrases.after_listed_times()),
        (Phrase::Repeating(every), Some(limits)) => followed_by(&every, &limits),
        (Phrase::Repeating(every), None) => every,
    }
}

/// The dates alone, such as "every Friday".
pub(super) fn describe_dates(dates: &Dates) -> String {
    Phrases::of(dates).after_listed_times()
}
