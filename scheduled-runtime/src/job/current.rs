//! The attempt whose code this thread is running, so that a call can tell that a job made it on itself.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::{Attempt, StoredRun};

thread_local! {
    /// An address, since an `Arc` would cost each run two more atomic operations.
    static ATTEMPT: Cell<usize> = const { Cell::new(0) };
    static STORED_RUN: RefCell<Option<Arc<dyn StoredRun>>> = const { RefCell::new(None) };
}

/// Calls or polls the attempt's code. `code` must catch the job's panics.
#[inline]
pub(crate) fn enter<R>(attempt: &Attempt, code: impl FnOnce() -> R) -> R {
    let outer = ATTEMPT.replace(std::ptr::from_ref(attempt).addr());
    let outer_run = attempt.plan.code.label().stored.as_ref().map(|run| STORED_RUN.replace(Some(run.clone())));
    let result = code();
    if let Some(outer_run) = outer_run {
        STORED_RUN.set(outer_run);
    }
    ATTEMPT.set(outer);
    result
}

/// Whether the caller is this attempt's code.
pub(crate) fn is(attempt: &Attempt) -> bool {
    ATTEMPT.get() == std::ptr::from_ref(attempt).addr()
}

/// The stored run whose code the caller is, if it is one's.
pub(crate) fn stored_run() -> Option<Arc<dyn StoredRun>> {
    STORED_RUN.try_with(|run| run.borrow().clone()).ok().flatten()
}
