//! What a handle or a run knows of its stored job.

use std::sync::{Arc, Mutex};

use super::lock;
use super::store::Transaction;
use crate::job::Command;

pub(crate) struct Ticket {
    pub(super) name: Arc<str>,
    /// Tells the job from a later one of the same name.
    pub(super) key: u64,
    /// The value that the job had kept when the attempt was claimed.
    pub(crate) kept: Option<String>,
    /// Commands that the run gave its own job and that may not have committed. They commit with its ending.
    pub(super) told: Mutex<Vec<Command>>,
    pub(super) loan: Mutex<Loan>,
}

/// Where the run's transaction is.
#[derive(Default)]
pub(super) enum Loan {
    #[default]
    None,
    WithJob,
    Returned(Box<dyn Transaction>),
    /// It could not begin, for this reason.
    Failed(String),
}

impl crate::job::StoredRun for Ticket {
    fn kept(&self) -> Option<&str> {
        self.kept.as_deref().filter(|json| !json.is_empty())
    }

    fn can_retry(&self) -> bool {
        true
    }
}

impl Ticket {
    pub(crate) fn of(stored: &Arc<dyn crate::job::StoredRun>) -> Arc<Self> {
        let stored: Arc<dyn std::any::Any + Send + Sync> = stored.clone();
        stored.downcast().expect("every stored run is a ticket")
    }

    pub(super) fn new(name: &str, key: u64, kept: Option<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), key, kept, told: Mutex::default(), loan: Mutex::default() })
    }

    pub(super) fn has_loan(&self) -> bool {
        !matches!(*lock(&self.loan), Loan::None)
    }

    pub(super) fn take_loan(&self) -> Loan {
        std::mem::take(&mut lock(&self.loan))
    }
}

impl std::fmt::Debug for Ticket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ticket").field("name", &self.name).field("key", &self.key).finish_non_exhaustive()
    }
}
