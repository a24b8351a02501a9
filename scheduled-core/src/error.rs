//! The error for a bad trigger or option. Cron expressions have their own, `CronError`.

use std::fmt;

use crate::spec::Key;

/// A trigger or an option that cannot be used. The message names the value and the fix.
///
/// ```
/// let error = "Skp".parse::<scheduled_core::Overlap>().unwrap_err();
/// assert_eq!(error.to_string(), r#"unknown overlap policy "Skp"; did you mean "skip"?"#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecError {
    message: String,
    key: Option<Key>,
    is_misplaced: bool,
}

impl SpecError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), key: None, is_misplaced: false }
    }

    pub(crate) fn at(self, key: Key) -> Self {
        Self { key: Some(key), ..self }
    }

    pub(crate) fn misplaced(key: Key, message: impl Into<String>) -> Self {
        Self { is_misplaced: true, ..Self::new(message).at(key) }
    }

    /// Whether the option is not allowed here at all. If not, only its value is wrong.
    #[doc(hidden)]
    #[must_use]
    pub fn is_misplaced(&self) -> bool {
        self.is_misplaced
    }

    /// The option that caused the error, if a single one did.
    #[doc(hidden)]
    #[must_use]
    pub fn key(&self) -> Option<Key> {
        self.key
    }
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SpecError {}
