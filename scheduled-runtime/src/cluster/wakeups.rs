//! When each queue next has a job due, as far as this node knows, and the signals that wake the poller.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use tokio::sync::{Notify, watch};

use crate::mutex::lock;
use crate::store::{Micros, Queue};

/// Simulated time leaps past any poll, so nodes under simulated clocks tell each other of every commit.
pub(super) static SIMULATED_COMMITS: LazyLock<watch::Sender<()>> = LazyLock::new(Default::default);

#[derive(Default)]
pub(super) struct Wakeups {
    /// A time that is too early costs only an empty claim.
    pub(super) next_due: Mutex<HashMap<Queue, Micros>>,
    is_stale: AtomicBool,
    /// Any of the below has happened.
    pub(super) changed: Notify,
    pub(super) slot_freed: Notify,
}

impl Wakeups {
    /// Other nodes may have written, so the store must be asked again.
    pub(super) fn mark_stale(&self) {
        self.is_stale.store(true, Ordering::Release);
        self.changed.notify_one();
    }

    pub(super) fn take_stale(&self) -> bool {
        self.is_stale.swap(false, Ordering::AcqRel)
    }

    pub(super) fn free_slot(&self) {
        self.slot_freed.notify_one();
        self.changed.notify_one();
    }

    pub(super) fn note<'a>(&self, wakes: impl IntoIterator<Item = (&'a Queue, Micros)>) {
        let mut known = lock(&self.next_due);
        for (queue, at) in wakes {
            match known.get_mut(queue) {
                Some(known) => *known = at.min(*known),
                None => _ = known.insert(queue.clone(), at),
            }
        }
    }
}
