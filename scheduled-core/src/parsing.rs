//! Helpers for parsing text that people type: trimming, size limits, names, and suggestions for typos.

use crate::SpecError;

const MAX_TEXT_BYTES: usize = 4096;

/// Trims `text`, and refuses it if it is far longer than any real value.
pub(crate) fn bounded<'a>(what: &str, text: &'a str) -> Result<&'a str, SpecError> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(SpecError::new(format!("{what} is {} bytes long; the limit is {MAX_TEXT_BYTES}", text.len())));
    }
    Ok(trim(text))
}

/// Trims white space and byte order marks. The first value read from a file may start with one.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// The words of `text`, with one space between them.
pub(crate) fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The candidate that is most similar to `typed`, for a "did you mean" hint. `None` if none is close.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |word: &str| word.to_lowercase().replace(['_', '-', ' '], "");
    let typed = fold(typed);
    let scored = candidates.into_iter().map(|word| (strsim::normalized_damerau_levenshtein(&typed, &fold(word)), word));
    scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}

/// Looks `text` up in `choices`, in any letter case. `what` names the kind of value in the error.
pub(crate) fn choose<T: Copy>(what: &str, text: &str, choices: &[(&str, T)]) -> Result<T, SpecError> {
    let text = bounded(what, text)?;
    if let Some((_, value)) = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
        return Ok(*value);
    }
    let names = || choices.iter().map(|(name, _)| *name);
    let fix = match nearest(text, names()) {
        Some(name) => format!("did you mean {name:?}?"),
        None => format!("use one of {}", names().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")),
    };
    Err(SpecError::new(format!("unknown {what} {text:?}; {fix}")))
}

/// Implements `Display` and `FromStr` from one table of names.
macro_rules! named_values {
    ($type:ident, $what:literal, $($name:literal => $variant:ident),+) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name),+ })
            }
        }

        impl std::str::FromStr for $type {
            type Err = crate::SpecError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                crate::parsing::choose($what, text, &[$(($name, Self::$variant)),+])
            }
        }
    };
}
pub(crate) use named_values;
