use std::fmt;

use scheduled_runtime::store::StoreError;

/// A store could not be opened. The message never holds the URL, and so never its password.
#[derive(Debug)]
pub struct Error {
    message: String,
    source: Option<StoreError>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), source: None }
    }

    pub(crate) fn caused(what: impl fmt::Display, source: impl Into<StoreError>) -> Self {
        let source = source.into();
        Self { message: format!("{what}: {source}"), source: Some(source) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    /// The message already quotes the direct cause, so this is the first deeper cause that says something more.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let cause: &(dyn std::error::Error + 'static) = self.source.as_deref()?;
        std::iter::successors(Some(cause), |&cause| cause.source())
            .find(|cause| !self.message.contains(&cause.to_string()))
    }
}
