//! `${KEY}` and `${KEY:default}` in an option's text.

use crate::{SpecError, parsing};

/// An option's text with its placeholders filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resolved {
    /// The text after substitution. It is incomplete unless `missing` is empty.
    pub text: String,
    /// The keys that `lookup` found, with their values.
    pub found: Vec<(String, String)>,
    /// The keys that have neither a value nor a default.
    pub missing: Vec<String>,
}

/// Whether `text` holds a placeholder.
#[must_use]
pub fn is_present(text: &str) -> bool {
    text.contains("${")
}

/// Fills in each placeholder from `lookup`, or else from its default, which may hold placeholders too.
///
/// Placeholders inside a value are not expanded. A blank value counts as unset, because containers pass an unset
/// variable on as an empty one.
///
/// # Errors
///
/// A placeholder is not closed, has no key, or is written as in a shell: `${KEY:-default}`.
pub fn resolve(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<Resolved, SpecError> {
    let mut resolved = Resolved::default();
    substitute(text, lookup, &mut resolved, 0)?;
    Ok(resolved)
}

/// Whether a value counts as unset.
#[must_use]
pub fn is_blank(value: &str) -> bool {
    parsing::trim(value).is_empty()
}

/// The environment variable that stands for `key`: `REPORT_CRON` for `report.cron`.
#[must_use]
pub fn variable_name(key: &str) -> String {
    key.replace(['.', '-'], "_").to_uppercase()
}

const MAX_DEPTH: usize = 16;

fn substitute(
    text: &str,
    lookup: &dyn Fn(&str) -> Option<String>,
    out: &mut Resolved,
    depth: usize,
) -> Result<(), SpecError> {
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("${") {
        let refuse = |why: &str| {
            let shown: String = opened.chars().take(60).collect();
            SpecError::new(format!(
                "the placeholder {:?} {why}; write \"${{KEY}}\" or \"${{KEY:default}}\"",
                format!("${{{shown}")
            ))
        };
        if depth == MAX_DEPTH {
            return Err(refuse("is nested too deeply"));
        }
        let end = closing_brace(opened).ok_or_else(|| refuse("is not closed"))?;
        let inside = &opened[..end];
        let (key, default) = inside.split_once(':').map_or((inside, None), |(key, default)| (key, Some(default)));
        let key = key.trim();
        if key.is_empty() || key.contains(['{', '=', '\0']) {
            return Err(refuse("has no usable key"));
        }
        if default.is_some_and(has_shell_dash) {
            return Err(refuse("has a shell's `:-` before its default"));
        }
        out.text.push_str(before);
        match (lookup(key).filter(|value| !is_blank(value)), default) {
            (Some(value), _) => {
                out.text.push_str(parsing::trim(&value));
                out.found.push((key.to_owned(), value));
            }
            (None, Some(default)) => substitute(default, lookup, out, depth + 1)?,
            (None, None) => out.missing.push(key.to_owned()),
        }
        rest = &opened[end + 1..];
    }
    out.text.push_str(rest);
    Ok(())
}

/// Detects the shell's `${KEY:-default}`, whose dash would become part of the value here. Two defaults may start with a
/// dash: `-` alone, which turns a trigger off, and a negative number.
fn has_shell_dash(default: &str) -> bool {
    default.trim_end().strip_prefix('-').is_some_and(|rest| !rest.bytes().all(|byte| byte.is_ascii_digit()))
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1_usize;
    text.bytes().position(|byte| {
        open = open + usize::from(byte == b'{') - usize::from(byte == b'}');
        open == 0
    })
}
