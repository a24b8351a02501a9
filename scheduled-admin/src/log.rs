//! The audit and error log, which is written even if the program has installed no logger.

/// Logs through tracing or, when nothing listens at that level, to standard error.
///
/// Format text from a request with `{:?}`, so that a newline in it cannot forge a log line.
macro_rules! emit {
    ($level:ident, $($message:tt)+) => {
        if tracing::event_enabled!(target: "scheduled::admin", tracing::Level::$level) {
            tracing::event!(target: "scheduled::admin", tracing::Level::$level, $($message)+);
        } else {
            let line = format!("scheduled::admin: {}: {}\n", tracing::Level::$level, format_args!($($message)+));
            _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
        }
    };
}
pub(crate) use emit;
