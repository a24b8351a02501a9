//! The program's calls take turns, so that a burst of them neither times out nor starves claims and completions.

use std::pin::pin;
use std::time::Instant;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::store::{self, BUSY_LIMIT, ErrorClass};
use super::upkeep::POLL;
use super::{Node, store_failed};
use crate::Error;

/// A store has more connections than this for each purpose, or else one that is lent in order.
pub(super) struct Turns {
    pub(super) writing: Semaphore,
    reading: Semaphore,
}

impl Default for Turns {
    fn default() -> Self {
        Self { writing: Semaphore::new(3), reading: Semaphore::new(2) }
    }
}

impl Node {
    /// Waits for as long as the database is within reach. In an outage, calls would each time out in turn.
    pub(super) async fn turn<'a>(&self, turns: &'a Semaphore) -> Result<SemaphorePermit<'a>, Error> {
        let mut turn = pin!(turns.acquire());
        loop {
            match tokio::time::timeout(POLL, &mut turn).await {
                Ok(turn) => return Ok(turn.expect("it is never closed")),
                Err(_) if self.lease.holder().is_none() => return Err(store_failed("it is out of reach".into())),
                Err(_) => {}
            }
        }
    }

    /// Reads for one of the program's calls. The time limit starts with its turn.
    pub(super) async fn read_in_turn<T>(&self, read: impl Future<Output = store::Result<T>>) -> Result<T, Error> {
        let _turn = self.turn(&self.turns.reading).await?;
        self.bounded(read).await.map_err(store_failed)
    }

    /// Makes a call that starts a transaction, again and again while another holds the whole database.
    pub(super) async fn when_free<T, F>(&self, call: impl Fn() -> F) -> store::Result<T>
    where
        F: Future<Output = store::Result<T>>,
    {
        let asked = Instant::now();
        loop {
            match self.bounded(call()).await {
                Err(error) if self.store.classify(&error) == ErrorClass::Busy && asked.elapsed() < BUSY_LIMIT => {}
                answer => return answer,
            }
        }
    }
}
