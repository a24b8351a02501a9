//! Helpers that put lists, ranges and ordinals into English.

/// The numbers whose bits are set, where bit 0 is the number `first`.
pub(super) fn numbers(mask: impl Into<u64>, first: u32) -> Vec<u32> {
    let mask = mask.into();
    (0..64).filter(|bit| mask >> bit & 1 == 1).map(|bit| bit + first).collect()
}

/// The difference between consecutive values, if there are at least two and it is always the same.
pub(super) fn constant_step(values: &[u32]) -> Option<u32> {
    let step = values.get(1)? - values[0];
    values.windows(2).all(|pair| pair[1] - pair[0] == step).then_some(step)
}

/// Like [`constant_step`], but the step must also hold where the values wrap around after `length`.
pub(super) fn cyclic_step(values: &[u32], length: u32) -> Option<u32> {
    constant_step(values).filter(|step| values[0] + length - values[values.len() - 1] == *step)
}

/// The first and last of each run of consecutive values. With a `cycle` length, a run may wrap around to 0.
pub(super) fn runs(values: &[u32], cycle: Option<u32>) -> Vec<(u32, u32)> {
    let mut runs: Vec<_> = values.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1])).collect();
    if let (Some(cycle), [(0, early), .., (_, late)]) = (cycle, &mut runs[..])
        && *late == cycle - 1
    {
        *late = *early + cycle;
        runs.remove(0);
    }
    runs
}

/// Each value by name, with three or more in a row as "first to last".
pub(super) fn ranges(values: &[u32], cycle: Option<u32>, name: impl Fn(u32) -> String) -> Vec<String> {
    let name = |value| name(cycle.map_or(value, |cycle| value % cycle));
    let mut runs = runs(values, cycle);
    // Two values that are adjacent only by wrapping read best in order: "January and December".
    if runs.last().is_some_and(|&(first, last)| Some(last) == cycle && last - first < 2) {
        runs = self::runs(values, None);
    }
    let words = |(first, last)| match last - first {
        0 | 1 => (first..=last).map(name).collect(),
        _ => vec![format!("{} to {}", name(first), name(last))],
    };
    runs.into_iter().flat_map(words).collect()
}

/// "a, b and c", or with another word for "and".
pub(super) fn joined(items: &[String], word: &str) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} {word} {last}", most.join(", ")),
        _ => items.concat(),
    }
}

pub(super) fn list(items: &[String]) -> String {
    joined(items, "and")
}

pub(super) fn ordinal(number: u32) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

pub(super) fn plural(word: &str, many: bool) -> String {
    if many { format!("{word}s") } else { word.to_owned() }
}

/// "every minute" or "every 5 minutes".
pub(super) fn every(step: u32, unit: &str) -> String {
    if step == 1 { format!("every {unit}") } else { format!("every {step} {unit}s") }
}

/// Two phrases in a row. After a list, a comma shows where the second starts.
pub(super) fn followed_by(first: &str, second: &str) -> String {
    format!("{first}{} {second}", if first.contains(',') { "," } else { "" })
}
