//! The error for an invalid expression, which marks the mistake with carets.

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
pub struct CronError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    expression: String,
    /// The bytes of `expression` that are at fault.
    span: Range<usize>,
}

/// An expression of up to this many characters is shown in full.
const MAX_SHOWN: usize = 100;
/// A longer one is cut to this many characters each for the mistake, the text before it and the text after it.
const EXCERPT_LENGTH: usize = 32;

impl CronError {
    #[cold]
    pub(super) fn new(expression: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), expression: expression.to_owned(), span }))
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }
}

impl fmt::Display for CronError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, expression, span } = &*self.0;
        f.write_str(message)?;
        if expression.is_empty() {
            return Ok(());
        }
        let [mut before, mut fault, mut after] =
            [&expression[..span.start], &expression[span.clone()], &expression[span.end..]].map(escaped);
        if before.len() + fault.len() + after.len() > MAX_SHOWN {
            if before.len() > EXCERPT_LENGTH {
                before.replace_range(..before.len() - EXCERPT_LENGTH, "...");
            }
            (fault, after) = (truncate(fault, EXCERPT_LENGTH), truncate(after, EXCERPT_LENGTH));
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
    format!("`{}`", truncate(escaped(text), 2 * EXCERPT_LENGTH))
}

fn truncate(mut ascii: String, length: usize) -> String {
    if ascii.len() > length {
        ascii.replace_range(length.., "...");
    }
    ascii
}

/// Escapes all but printable ASCII, so that the carets line up, invisible characters show, and no control code reaches
/// a terminal.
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
