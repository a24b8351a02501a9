//! Calling a user's code, which may panic or ask for shutdown.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::Scheduler;
use crate::log::must_see;

thread_local! {
    /// The address of the scheduler that this thread is working for.
    static WORKS_FOR: Cell<usize> = const { Cell::new(0) };
}

impl Scheduler {
    /// Does work that this scheduler's shutdown waits for.
    #[inline]
    pub(super) fn inside<R>(&self, work: impl FnOnce() -> R) -> R {
        let outer = WORKS_FOR.replace(Arc::as_ptr(&self.0).addr());
        let result = work();
        WORKS_FOR.set(outer);
        result
    }

    /// Whether the caller is one of this scheduler's jobs, handlers or listeners.
    pub(crate) fn is_called_from_inside(&self) -> bool {
        WORKS_FOR.get() == Arc::as_ptr(&self.0).addr()
    }
}

/// A panic becomes its message.
#[inline]
pub(super) fn catch<R>(call: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| describe_panic(&*panic))
}

#[cold]
fn describe_panic(panic: &(dyn Any + Send)) -> String {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("panicked: {}", message.unwrap_or("(no message)"))
}

/// For code that no handler answers for. A panic is logged.
pub(super) fn guard<R>(who: &str, call: impl FnOnce() -> R) -> Option<R> {
    catch(call).map_err(|panic| must_see!(ERROR, "{who} {panic}")).ok()
}
