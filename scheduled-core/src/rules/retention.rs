//! How long a job is kept.

use super::State;
use crate::Moment;

/// Why a job is kept, and so what may delete it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// It has not ended. Only a call removes it.
    Active,
    /// It has failed. It stays until it is retried or removed, or is older than `failed_age`.
    Failed,
    /// It has ended, and its name stays taken until this instant. After that it is history.
    Remembered(Moment),
    /// It has ended, and is kept only for people to read. It may go at any time.
    History,
}

impl Retention {
    /// `ended_at` is read only if the job has ended.
    #[inline]
    #[must_use]
    pub fn of(state: &State, ended_at: Moment, now: Moment) -> Self {
        if !state.is_finished() {
            return Self::Active;
        }
        if state.is_failed() {
            return Self::Failed;
        }
        let until = state.rare().unique_for.map(|nanos| ended_at.plus(nanos));
        until.filter(|until| now < *until).map_or(Self::History, Self::Remembered)
    }
}
