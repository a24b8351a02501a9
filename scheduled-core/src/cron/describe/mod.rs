//! An expression in plain English. It is worked out from the sets of values, so spelling makes no difference.

mod dates;
mod times;
mod words;

use super::dates::Dates;
use super::times::Times;
use dates::Phrases;
use times::Phrase;
use words::followed_by;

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
