//! Calling a user's code, which may panic or ask for shutdown.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::job::{Attempt, current};
use crate::log::must_see;

thread_local! {
    /// The address of the executor that this thread is working for.
    static WORKS_FOR: Cell<usize> = const { Cell::new(0) };
}

#[inline]
pub(super) fn inside<R>(executor: usize, work: impl FnOnce() -> R) -> R {
    let outer = WORKS_FOR.replace(executor);
    let result = work();
    WORKS_FOR.set(outer);
    result
}

pub(super) fn is_inside(executor: usize) -> bool {
    WORKS_FOR.get() == executor
}

/// A panic becomes its message.
#[inline]
pub(crate) fn catch<R>(call: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(call)).map_err(describe_panic)
}

/// Like [`catch`], for a job's own code.
#[inline]
pub(super) fn catch_job<R>(attempt: &Attempt, call: impl FnOnce() -> R) -> Result<R, String> {
    current::enter(attempt, || catch(call))
}

#[cold]
fn describe_panic(panic: Box<dyn Any + Send>) -> String {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    let text = format!("panicked: {}", message.unwrap_or("(no message)"));
    // The value may panic again when it is dropped, and so may the value of that panic.
    _ = catch_unwind(AssertUnwindSafe(|| drop(panic))).map_err(std::mem::forget);
    text
}

/// For code whose panic no error handler would get. It is logged instead.
pub(super) fn guard<R>(who: &str, call: impl FnOnce() -> R) -> Option<R> {
    catch(call).map_err(|panic| must_see!(ERROR, "{who} {panic}")).ok()
}
