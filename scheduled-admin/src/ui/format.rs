//! Formats numbers and durations compactly, for tables.

use std::time::Duration;

/// Such as `100,000`.
pub(crate) fn number(number: impl ToString + Copy) -> String {
    let mut text = number.to_string();
    for place in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(place, ',');
    }
    text
}

pub(crate) fn jobs(count: usize) -> String {
    format!("{} {}", number(count), if count == 1 { "job" } else { "jobs" })
}

/// To the second, in at most two units.
pub(crate) fn short_duration(length: Duration) -> String {
    let seconds = length.as_secs();
    let (large, unit, small, small_unit) = match seconds {
        0..60 => (seconds, "s", 0, ""),
        60..600 => (seconds / 60, "min", seconds % 60, "s"),
        600..3600 => (seconds / 60, "min", 0, ""),
        3600..86_400 => (seconds / 3600, "h", seconds / 60 % 60, "min"),
        _ => (seconds / 86_400, "d", seconds / 3600 % 24, "h"),
    };
    if small == 0 {
        format!("{} {unit}", number(large))
    } else {
        format!("{} {unit} {small} {small_unit}", number(large))
    }
}

/// A measured duration, down to the microsecond.
pub(crate) fn precise_duration(length: Duration) -> String {
    match length.as_micros() {
        micros @ 0..1000 => format!("{micros} µs"),
        1000..10_000 => format!("{:.1} ms", length.as_secs_f64() * 1000.0),
        10_000..1_000_000 => format!("{} ms", length.as_millis()),
        1_000_000..60_000_000 => format!("{:.1} s", length.as_secs_f64()),
        _ => short_duration(length),
    }
}

/// Upper-cases the first letter. The runtime's descriptions start in lower case.
pub(crate) fn capitalize(phrase: &str) -> String {
    let mut letters = phrase.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `part` of `whole` as an SVG length.
#[expect(clippy::cast_precision_loss, reason = "a drawing needs no more precision")]
pub(crate) fn percent(part: usize, whole: usize) -> String {
    format!("{:.3}%", 100.0 * part as f64 / whole.max(1) as f64)
}
