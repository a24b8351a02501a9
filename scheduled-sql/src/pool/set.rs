//! The connections for one use.
//!
//! sqlx's pool will not do here. It pings a connection twice for each use and sets that no time limit, it hides why the
//! server refused one, and it cannot be opened again once it is closed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sqlx::Connection;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use crate::driver::ANSWER_TIMEOUT;

/// A connection that has been idle for longer is pinged before it is used.
const WARM: Duration = Duration::from_secs(5);
/// How long a set stays smaller after the server has refused it a connection.
pub(super) const SHRINK_TIME: Duration = Duration::from_secs(30);

pub(super) struct ConnectionSet<C> {
    /// One for each connection that may be open. Callers get them in the order they asked.
    permits: Arc<Semaphore>,
    state: Mutex<State<C>>,
}

struct State<C> {
    /// The one that was used last comes last, and is taken first.
    idle: Vec<Idle<C>>,
    in_use: usize,
    /// Counts the calls of `close`, so that a connection that was in use meanwhile is not kept.
    generation: u64,
}

struct Idle<C> {
    connection: C,
    since: Instant,
    is_suspect: bool,
}

/// A connection in use. Dropping it closes it.
pub(crate) struct Checkout<C: Connection + 'static> {
    connection: Option<C>,
    set: Arc<ConnectionSet<C>>,
    generation: u64,
    _permit: OwnedSemaphorePermit,
}

impl<C: Connection + 'static> ConnectionSet<C> {
    pub(super) fn new(size: usize) -> Arc<Self> {
        let state = Mutex::new(State { idle: Vec::new(), in_use: 0, generation: 0 });
        Arc::new(Self { permits: Arc::new(Semaphore::new(size)), state })
    }

    pub(super) async fn permit(&self) -> OwnedSemaphorePermit {
        self.permits.clone().acquire_owned().await.expect("it is never closed")
    }

    /// An idle connection that works, if there is one.
    pub(super) async fn take_idle(&self) -> Option<C> {
        let Idle { mut connection, since, is_suspect } = self.state().idle.pop()?;
        let is_warm = !is_suspect && since.elapsed() < WARM;
        if is_warm || matches!(timeout(ANSWER_TIMEOUT, connection.ping()).await, Ok(Ok(()))) {
            return Some(connection);
        }
        // A firewall that dropped this one has also dropped those that were idle for longer.
        self.state().idle.retain(|idle| idle.since > since);
        None
    }

    pub(super) fn check_out(self: &Arc<Self>, connection: C, permit: OwnedSemaphorePermit) -> Checkout<C> {
        let mut state = self.state();
        state.in_use += 1;
        Checkout { connection: Some(connection), set: self.clone(), generation: state.generation, _permit: permit }
    }

    pub(super) fn add_idle(&self, connection: C) {
        self.state().idle.push(Idle::new(connection));
    }

    /// Withholds a permit for which the server has no room, so that callers queue for the connections in use. If there
    /// are none, it gives the permit back.
    pub(super) fn shrink(&self, permit: OwnedSemaphorePermit) -> Option<OwnedSemaphorePermit> {
        if self.state().in_use == 0 {
            return Some(permit);
        }
        tokio::spawn(async move {
            sleep(SHRINK_TIME).await;
            drop(permit);
        });
        None
    }

    pub(super) fn is_empty(&self) -> bool {
        let state = self.state();
        state.idle.is_empty() && state.in_use == 0
    }

    /// Closes the connections that have been idle for this long, as far as `keep` stay open.
    pub(super) fn trim(&self, idle_for: Duration, keep: usize) {
        let mut state = self.state();
        let spare = (state.idle.len() + state.in_use).saturating_sub(keep);
        let count = state.idle.iter().take(spare).take_while(|idle| idle.since.elapsed() >= idle_for).count();
        for idle in state.idle.drain(..count) {
            tokio::spawn(close(idle.connection));
        }
    }

    /// Closes the idle connections now, and the others when they are given back.
    pub(super) async fn close(&self) {
        let closing: Vec<_> = {
            let mut state = self.state();
            state.generation += 1;
            state.idle.drain(..).map(|idle| tokio::spawn(close(idle.connection))).collect()
        };
        for closed in closing {
            _ = closed.await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State<C>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn close(connection: impl Connection) {
    _ = timeout(ANSWER_TIMEOUT, connection.close()).await;
}

impl<C> Idle<C> {
    fn new(connection: C) -> Self {
        Self { connection, since: Instant::now(), is_suspect: false }
    }
}

impl<C: Connection + 'static> Checkout<C> {
    pub(super) fn get(&self) -> &C {
        self.connection.as_ref().expect("it is held until it is given back")
    }

    pub(super) fn get_mut(&mut self) -> &mut C {
        self.connection.as_mut().expect("it is held until it is given back")
    }

    /// Takes the connection out of its set.
    pub(super) fn detach(mut self) -> C {
        self.connection.take().expect("it is held until it is given back")
    }

    pub(super) fn give_back(mut self) {
        let mut state = self.set.state();
        if state.generation == self.generation {
            state.idle.extend(self.connection.take().map(Idle::new));
        }
    }
}

impl<C: Connection + 'static> Drop for Checkout<C> {
    fn drop(&mut self) {
        let mut state = self.set.state();
        state.in_use -= 1;
        if self.connection.is_some() {
            // If this one broke, the server may have restarted.
            state.idle.iter_mut().for_each(|idle| idle.is_suspect = true);
        }
    }
}
