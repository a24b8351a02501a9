//! The control calls, as values.

use scheduled_core::spec::Triggers;

use super::JobId;

/// Which job a call is for.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Name(&'a str),
    Id(JobId),
}

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Pause,
    Resume,
    RunNow,
    Cancel,
    End,
    Remove,
    Reschedule(Triggers),
    Reset,
}
