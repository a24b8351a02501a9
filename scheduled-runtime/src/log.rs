//! Messages that must be seen even in a program that has installed no logger.

use std::borrow::Cow;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

use crate::clock::{Tick, ticks};
use crate::mutex::lock;

/// Logs through tracing or, when nothing listens at that level, to standard error.
macro_rules! must_see {
    ($level:ident, $(job = $job:expr,)? $format:literal $($argument:tt)*) => {{
        let message = format!($format $($argument)*);
        let message = $crate::log::one_line(&message);
        if tracing::event_enabled!(target: "scheduled", tracing::Level::$level) {
            tracing::event!(target: "scheduled", tracing::Level::$level, $(job = $job,)? "{message}");
        } else {
            $crate::log::to_stderr(tracing::Level::$level, &message);
        }
    }};
}
pub(crate) use must_see;

pub(crate) fn to_stderr(level: tracing::Level, message: &str) {
    // With standard error closed there is nowhere left to report to.
    let _ = std::io::stderr().write_all(format!("scheduled: {level}: {message}\n").as_bytes());
}

/// Escapes control characters, so that an error's text cannot forge a log line or drive a terminal.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() };
    text.chars().map(escape).collect::<String>().into()
}

/// Limits how many lines are logged in a minute.
#[derive(Default)]
pub(crate) struct RateLimit(Mutex<(Tick, u32)>);

impl RateLimit {
    const LINES: u32 = 100;

    /// How many more lines are allowed after this one, if this one is.
    pub(crate) fn take(&self, now: Tick) -> Option<u32> {
        let (ends_at, left) = &mut *lock(&self.0);
        if now >= *ends_at {
            (*ends_at, *left) = (now + ticks(Duration::from_mins(1)), Self::LINES);
        }
        *left = left.checked_sub(1)?;
        Some(*left)
    }
}
