//! The connection of a job's transaction.

use std::ops::{Deref, DerefMut};

use sqlx::Pool;
use sqlx::pool::PoolConnection;

use super::RETRY_PAUSE;
use super::set::Checkout;
use crate::driver::Driver;

/// Dropping it closes it, which rolls back. sqlx's MySQL driver loses its place in the server's answers if a query is
/// dropped, so only a connection whose transaction has ended in order may be used again.
pub(crate) enum JobConnection<DB: Driver> {
    Own(Checkout<DB::Connection>),
    Program(ProgramConnection<DB>),
}

pub(crate) struct ProgramConnection<DB: Driver>(Option<PoolConnection<DB>>);

impl<DB: Driver> JobConnection<DB> {
    pub(super) async fn from_program(pool: &Pool<DB>) -> sqlx::Result<Self> {
        // Once sqlx has decided on a new connection, it keeps asking a server that is full, even when one comes back.
        let returned = async {
            loop {
                tokio::time::sleep(RETRY_PAUSE).await;
                if let Some(connection) = pool.try_acquire() {
                    return connection;
                }
            }
        };
        let connection = tokio::select! {
            acquired = pool.acquire() => acquired?,
            connection = returned => connection,
        };
        Ok(Self::Program(ProgramConnection(Some(connection))))
    }

    pub(crate) fn give_back(self) {
        match self {
            Self::Own(checkout) => checkout.give_back(),
            Self::Program(mut connection) => connection.0 = None,
        }
    }
}

impl<DB: Driver> Deref for JobConnection<DB> {
    type Target = DB::Connection;

    fn deref(&self) -> &DB::Connection {
        match self {
            Self::Own(checkout) => checkout.get(),
            Self::Program(connection) => connection.0.as_ref().expect("it is held until it is given back"),
        }
    }
}

impl<DB: Driver> DerefMut for JobConnection<DB> {
    fn deref_mut(&mut self) -> &mut DB::Connection {
        match self {
            Self::Own(checkout) => checkout.get_mut(),
            Self::Program(connection) => connection.0.as_mut().expect("it is held until it is given back"),
        }
    }
}

impl<DB: Driver> Drop for ProgramConnection<DB> {
    fn drop(&mut self) {
        drop(self.0.take().map(PoolConnection::detach));
    }
}
