//! Work that is decided under the lock and must be done outside it, because it calls or drops a user's code.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Executor, Timetable};
use crate::job::Code;

type Call<T> = Box<dyn FnOnce(&Executor<T>) + Send>;

pub(super) struct Deferred<T: Timetable> {
    pub(super) call: Call<T>,
    /// Whether the control call that caused it makes it before returning, rather than leave it to a worker.
    by_caller: bool,
}

pub(crate) struct DeferredQueue<T: Timetable> {
    calls: VecDeque<Deferred<T>>,
    /// `Some` while a worker is delivering them, or has been asked to.
    notices: Option<Vec<Call<T>>>,
    /// A removed job's code, for whoever holds the lock to drop afterwards. It spares each one-shot a boxed call.
    pub(crate) spent_code: Option<Arc<Code>>,
}

impl<T: Timetable> DeferredQueue<T> {
    pub(crate) fn new() -> Self {
        Self { calls: VecDeque::new(), notices: None, spent_code: None }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.calls.len()
    }

    /// Leaves the call to a worker.
    pub(crate) fn push(&mut self, call: impl FnOnce(&Executor<T>) + Send + 'static) {
        self.calls.push_back(Deferred { call: Box::new(call), by_caller: false });
    }

    /// Makes a worker let go of the lock and come back, so that long work under it stalls nobody.
    pub(crate) fn yield_lock(&mut self) {
        self.push(|_| ());
    }

    /// Has whoever holds the lock make the call, once it has let go.
    pub(crate) fn after_unlock(&mut self, call: impl FnOnce(&Executor<T>) + Send + 'static) {
        self.calls.push_back(Deferred { call: Box::new(call), by_caller: true });
    }

    /// Drops the value outside the lock, since it may have a user's destructor.
    pub(crate) fn discard(&mut self, value: impl Send + 'static) {
        self.after_unlock(move |_| drop(value));
    }

    /// Like `push`, but one at a time and in order, so that a slow listener takes one thread however much it must hear.
    pub(crate) fn notify(&mut self, notice: impl FnOnce(&Executor<T>) + Send + 'static) {
        if self.notices.is_none() {
            self.push(|executor| {
                while let Some(notices) = executor.update(|timetable, _| timetable.deferred().take_notices()) {
                    for notice in notices {
                        executor.call(notice);
                    }
                }
            });
        }
        self.notices.get_or_insert_default().push(Box::new(notice));
    }

    /// `None` ends the delivery.
    fn take_notices(&mut self) -> Option<Vec<Call<T>>> {
        let notices = self.notices.take().filter(|notices| !notices.is_empty())?;
        self.notices = Some(Vec::new());
        Some(notices)
    }

    /// The next call for a worker that has no run to start.
    pub(super) fn pop(&mut self) -> Option<Deferred<T>> {
        if let Some(code) = self.spent_code.take() {
            self.discard(code);
        }
        self.calls.pop_front()
    }

    /// The calls after the first `earlier` that their caller must make. Once `stopped` there may be no worker, so all.
    pub(super) fn take_callers(&mut self, earlier: usize, stopped: bool) -> Vec<Deferred<T>> {
        let calls = self.calls.drain(if stopped { 0 } else { earlier }..);
        let (own, others): (Vec<_>, Vec<_>) = calls.partition(|call| call.by_caller || stopped);
        self.calls.extend(others);
        own
    }
}
