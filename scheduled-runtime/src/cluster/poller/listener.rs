//! Learning that other nodes have written: from the store's notifications, and otherwise by polling.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;

use crate::cluster::db::Db;
use crate::cluster::in_flight::InFlight;
use crate::cluster::wakeups::Wakeups;

/// Notifications that come closer together than this share one look at the runs in progress.
const CHECK_GAP: Duration = Duration::from_millis(20);
/// The longest before a run in progress learns that another node has cancelled it.
const LONGEST_RUN_CHECK: Duration = Duration::from_secs(1);

pub(crate) struct Listener {
    db: Arc<Db>,
    wakeups: Arc<Wakeups>,
    in_flight: Arc<InFlight>,
    notified: Notify,
}

impl Listener {
    pub(crate) fn new(db: Arc<Db>, wakeups: Arc<Wakeups>, in_flight: Arc<InFlight>) -> Self {
        Self { db, wakeups, in_flight, notified: Notify::new() }
    }

    pub(crate) async fn keep_listening(self: Arc<Self>) {
        let interval = self.db.catalog.settings.poll_interval;
        let on_notify = || {
            self.wakeups.mark_stale();
            self.notified.notify_one();
        };
        let listen = async {
            // Polls find all that a notification would, so a failure to listen is not worth a warning.
            while self.db.store.listen(&on_notify).await.is_err() {
                sleep(interval).await;
            }
        };
        let poll = async {
            loop {
                sleep(interval).await;
                self.wakeups.mark_stale();
            }
        };
        let follow_runs = async {
            loop {
                _ = tokio::time::timeout(LONGEST_RUN_CHECK, self.notified.notified()).await;
                self.in_flight.follow_the_store().await.unwrap_or_else(|error| self.db.log_error(&error));
                sleep(CHECK_GAP).await;
            }
        };
        tokio::join!(listen, poll, follow_runs);
    }
}
