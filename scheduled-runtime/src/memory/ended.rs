//! The jobs that have ended and are kept, and the bounds on how many those are.

use std::collections::BTreeMap;
use std::time::Duration;

use scheduled_core::Moment;
use scheduled_core::rules::Retention;

use super::entry::Entry;
use crate::job::JobId;

const MOST_FAILED: usize = 10_000;
const MOST_REMEMBERED: usize = 1_000_000;
const MOST_IN_HISTORY: usize = 1000;
/// Expiries are handled this late, so that those that are close together share one wake-up.
const EXPIRY_SLACK: Duration = Duration::from_secs(1);

/// When a job ended or, if it is remembered, until when. A serial number keeps equal instants in order.
type Key = (Moment, u64);

/// Where a job is in [`EndedJobs`].
#[derive(Clone, Copy)]
pub(super) struct Listed {
    pub(super) ended_at: Moment,
    retention: Retention,
    serial: u64,
}

#[derive(Default)]
pub(super) struct EndedJobs {
    failed: BTreeMap<Key, JobId>,
    remembered: BTreeMap<Key, JobId>,
    history: BTreeMap<Key, JobId>,
    next_serial: u64,
}

/// A job that must be removed to keep a bound.
pub(super) struct Overflow {
    pub(super) id: JobId,
    /// What to log, if something is lost with it.
    pub(super) warning: Option<String>,
}

impl EndedJobs {
    /// Lists a job that has ended, or moves it to the list where it now belongs.
    pub(super) fn insert(&mut self, id: JobId, entry: &mut Entry, now: Moment) -> Option<Overflow> {
        let (ended_at, serial) = self.remove(entry).map_or((now, self.next_serial), |old| (old.ended_at, old.serial));
        self.next_serial += 1;
        let listed = Listed { ended_at, retention: Retention::of(&entry.state, ended_at, now), serial };
        (entry.details_mut().listed, entry.is_listed) = (Some(listed), true);
        let (list, key, most) = self.list_of(listed);
        list.insert(key, id);
        let (_, &id) = list.first_key_value().filter(|_| list.len() > most)?;
        let warning = match listed.retention {
            Retention::Failed => {
                Some(format!("had failed, and is dropped: memory keeps the latest {most} failed jobs"))
            }
            Retention::Remembered(_) => Some(format!("can be added again early: memory remembers {most} names")),
            Retention::Active | Retention::History => None,
        };
        Some(Overflow { id, warning })
    }

    /// For a job that is removed, or has work again.
    #[inline]
    pub(super) fn remove(&mut self, entry: &mut Entry) -> Option<Listed> {
        let listed = std::mem::take(&mut entry.is_listed).then(|| entry.details_mut().listed.take())??;
        let (list, key, _) = self.list_of(listed);
        list.remove(&key);
        Some(listed)
    }

    #[inline]
    pub(super) fn may_expire(&self, failed_age: Option<Duration>) -> bool {
        !self.remembered.is_empty() || (failed_age.is_some() && !self.failed.is_empty())
    }

    /// When to look for jobs that have expired.
    pub(super) fn next_expiry(&self, failed_age: Option<Duration>) -> Option<Moment> {
        self.first_to_expire(failed_age).map(|(at, _)| at.after(EXPIRY_SLACK))
    }

    /// A remembered job whose time is up, or a failed one that is too old.
    pub(super) fn expired(&self, failed_age: Option<Duration>, now: Moment) -> Option<JobId> {
        self.first_to_expire(failed_age).filter(|(at, _)| *at <= now).map(|(_, id)| id)
    }

    fn first_to_expire(&self, failed_age: Option<Duration>) -> Option<(Moment, JobId)> {
        let failed = self.failed.first_key_value().zip(failed_age).map(|(((at, _), id), age)| (at.after(age), *id));
        let remembered = self.remembered.first_key_value().map(|((until, _), id)| (*until, *id));
        failed.into_iter().chain(remembered).min()
    }

    /// The job's list, its key in that, and the list's bound.
    fn list_of(&mut self, listed: Listed) -> (&mut BTreeMap<Key, JobId>, Key, usize) {
        let Listed { ended_at, retention, serial } = listed;
        match retention {
            Retention::Failed => (&mut self.failed, (ended_at, serial), MOST_FAILED),
            Retention::Remembered(until) => (&mut self.remembered, (until, serial), MOST_REMEMBERED),
            Retention::Active | Retention::History => (&mut self.history, (ended_at, serial), MOST_IN_HISTORY),
        }
    }
}
