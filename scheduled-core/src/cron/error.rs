//! A refused expression, and how it is drawn.

use std::fmt;
use std::ops::Range;

use crate::SpecError;

/// Why a cron expression was refused.
///
/// It displays as a message that gives the cause and the fix, then the expression with carets under the part at fault.
///
/// ```
/// let error = "0 24 * * *".parse::<scheduled_core::Cron>().unwrap_err();
/// assert_eq!(
///     error.to_string(),
///     "hour `24` is out of range: use 0 to 23 (midnight is 0)
///     0 24 * * *
///       ^^"
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CronError(Box<Refusal>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Refusal {
    message: String,
    expression: String,
    /// The bytes of `expression` that are at fault.
    span: Range<usize>,
}

/// An expression up to this long is drawn whole.
const WHOLE: usize = 100;
/// Of a longer one, this many characters are drawn before, in and after the part at fault.
const PART: usize = 32;

impl CronError {
    #[cold]
    pub(super) fn new(expression: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self(Box::new(Refusal { message: message.into(), expression: expression.to_owned(), span }))
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }
}

impl fmt::Display for CronError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refusal { message, expression, span } = &*self.0;
        f.write_str(message)?;
        if expression.is_empty() {
            return Ok(());
        }
        let [mut before, mut fault, mut after] =
            [&expression[..span.start], &expression[span.clone()], &expression[span.end..]].map(escaped);
        if before.len() + fault.len() + after.len() > WHOLE {
            if before.len() > PART {
                before.replace_range(..before.len() - PART, "...");
            }
            (fault, after) = (cut(fault, PART), cut(after, PART));
        }
        let (indent, carets) = (" ".repeat(before.len()), "^".repeat(fault.len().max(1)));
        write!(f, "\n    {before}{fault}{after}\n    {indent}{carets}")
    }
}

impl std::error::Error for CronError {}

impl From<CronError> for SpecError {
    fn from(error: CronError) -> Self {
        Self::new(error.to_string())
    }
}

/// A user's text in backticks, safe to put in a message.
pub(super) fn quoted(text: &str) -> String {
    format!("`{}`", cut(escaped(text), 2 * PART))
}

fn cut(mut ascii: String, length: usize) -> String {
    if ascii.len() > length {
        ascii.replace_range(length.., "...");
    }
    ascii
}

/// Printable ASCII only, so that a byte is a column, nothing is invisible, and nothing can steer a terminal.
fn escaped(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        match c {
            ' '..='~' => shown.push(c),
            _ => shown.extend(c.escape_unicode()),
        }
    }
    shown
}
