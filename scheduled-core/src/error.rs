//! The error of every parser and check but cron's own.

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

    /// Whether the option should not be there at all, as opposed to having a wrong value.
    #[doc(hidden)]
    #[must_use]
    pub fn is_misplaced(&self) -> bool {
        self.is_misplaced
    }

    /// The option at fault, where one is.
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
