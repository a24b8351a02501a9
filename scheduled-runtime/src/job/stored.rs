//! What a stored job has, and a job in memory lacks. The cluster fills these in.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

/// The stored job that a call is for.
#[derive(Clone, Debug)]
pub(crate) struct StoredJobRef {
    pub(crate) name: Arc<str>,
    /// A handle has one, so that it does not reach a later job of the same name.
    pub(crate) key: Option<u64>,
    /// The run that makes the call, if one does.
    pub(crate) run: Option<Arc<dyn StoredRun>>,
}

impl StoredJobRef {
    pub(crate) fn named(name: &str) -> Self {
        Self { name: name.into(), key: None, run: None }
    }
}

/// The cluster's side of a stored job's run, or of a handle to that job. The cluster downcasts it to its own type.
pub(crate) trait StoredRun: Any + Debug + Send + Sync {
    /// The JSON that the job had kept when the attempt was claimed.
    fn kept(&self) -> Option<&str>;

    /// Whether the job still wants the run, so that a failure with retries left gets another attempt.
    fn can_retry(&self) -> bool;
}

#[derive(Clone, Debug)]
pub(crate) struct StoredStatus {
    /// Its task's, if it has none of its own.
    pub(crate) task_description: Option<String>,
    pub(crate) is_orphaned: bool,
    pub(crate) problem: Option<String>,
    pub(crate) running_on: Vec<String>,
    pub(crate) outdated_nodes: Vec<String>,
}

#[cfg(feature = "store")]
impl super::JobStatus {
    /// Whether it is stored, and no live node has both its code and its pool. It is kept, and waits for one.
    #[must_use]
    pub fn is_orphaned(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.is_orphaned)
    }

    /// Why its row in the store cannot be used, such as a mistyped schedule. It does not run until that is repaired.
    #[must_use]
    pub fn problem(&self) -> Option<&str> {
        self.stored.as_ref()?.problem.as_deref()
    }

    /// The nodes that hold its attempts in progress, if it is stored.
    #[must_use]
    pub fn running_on(&self) -> &[String] {
        self.stored.as_ref().map_or(&[], |stored| &stored.running_on)
    }

    /// The live nodes whose code declares it differently from the newer declaration in force, as during a deploy.
    #[must_use]
    pub fn outdated_nodes(&self) -> &[String] {
        self.stored.as_ref().map_or(&[], |stored| &stored.outdated_nodes)
    }
}
