//! A job's function, and the facts about the job that travel with each run.

use std::sync::Arc;

use super::{JobId, StoredRun};
use crate::reply::BoxFuture;
use crate::{Failure, JobContext, JobError};

pub(crate) type Handler = dyn Fn(&Failure) + Send + Sync;

/// What calling a job's function gives.
pub(crate) enum Started {
    Returned(Result<(), JobError>),
    Future(BoxFuture<Result<(), JobError>>),
}

pub(crate) trait Function: Send + Sync {
    fn call(&self, cx: JobContext) -> Started;
    fn is_blocking(&self) -> bool;
}

/// A job's function and its label, in one allocation.
pub(crate) struct Code<F: ?Sized = dyn Function> {
    /// `None` for an unnamed closure, which a program may have a million of.
    pub(super) label: Option<Box<Label>>,
    pub(crate) function: F,
}

/// What a run needs to know of its job, without taking a lock.
#[derive(Clone, Default)]
pub(crate) struct Label {
    pub(crate) name: Option<Arc<str>>,
    /// A copy of the option, for metrics.
    #[cfg(feature = "metrics")]
    pub(crate) group: Option<String>,
    pub(crate) on_error: Option<Arc<Handler>>,
    pub(crate) source: Source,
    pub(crate) task: Option<TaskCall>,
    /// The first half of a stored job's run ids, which tells it from a later job of the same name.
    pub(crate) stored_key: Option<std::num::NonZero<u64>>,
    /// Set for one run of a stored job.
    pub(crate) stored: Option<Arc<dyn StoredRun>>,
}

/// The task that a job runs, and its argument. It is all that a store keeps of such a job's code.
#[derive(Clone, Debug)]
pub(crate) struct TaskCall {
    pub(crate) name: Arc<str>,
    /// JSON.
    pub(crate) payload: Arc<str>,
}

impl TaskCall {
    /// The payload of a job that was given none.
    pub(crate) const NO_PAYLOAD: &str = "null";

    pub(crate) fn new(name: &str, payload: Option<&str>) -> Self {
        Self { name: name.into(), payload: payload.map_or(Self::NO_PAYLOAD, str::trim).into() }
    }
}

impl Label {
    /// The name that calls find the job by, even if it was given none.
    pub(crate) fn name_or(&self, id: JobId) -> String {
        self.name.as_deref().map_or_else(|| id.name(), str::to_owned)
    }

    /// The label value that metrics count the job under.
    #[cfg(feature = "metrics")]
    pub(crate) fn series(&self) -> &str {
        self.own_series().or(self.task.as_ref().map(|task| &*task.name)).unwrap_or("unnamed")
    }

    /// `None` if it is counted under its task, or with all unnamed jobs.
    #[cfg(feature = "metrics")]
    pub(crate) fn own_series(&self) -> Option<&str> {
        let name = self.name.as_deref().filter(|_| self.task.is_none());
        if self.source == Source::Attribute { name } else { self.group.as_deref().or(name) }
    }
}

/// Where a job came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Source {
    #[default]
    Closure,
    Attribute,
    /// A closure submitted to a pool. It is no job, so handlers and listeners do not hear of it.
    Submitted,
}

static NO_LABEL: Label = Label {
    name: None,
    #[cfg(feature = "metrics")]
    group: None,
    on_error: None,
    source: Source::Closure,
    task: None,
    stored_key: None,
    stored: None,
};

impl Code {
    #[inline]
    pub(crate) fn asynchronous<F, Fut>(function: F) -> Arc<Self>
    where
        F: Fn(JobContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        Self::of(Async(function))
    }

    #[inline]
    pub(crate) fn blocking(function: impl Fn(JobContext) -> Result<(), JobError> + Send + Sync + 'static) -> Arc<Self> {
        Self::of(Blocking(function))
    }

    #[inline]
    pub(crate) fn of(function: impl Function + 'static) -> Arc<Self> {
        Arc::new(Code { label: None, function })
    }

    pub(crate) fn labelled(function: impl Function + 'static, label: Label) -> Arc<Self> {
        Arc::new(Code { label: Some(Box::new(label)), function })
    }

    #[inline]
    pub(crate) fn label(&self) -> &Label {
        self.label.as_deref().unwrap_or(&NO_LABEL)
    }

    /// For building a job, before its code is shared.
    pub(crate) fn label_mut(self: &mut Arc<Self>) -> &mut Label {
        Arc::get_mut(self).expect("code is labelled before it is shared").label.get_or_insert_default()
    }
}

/// Lets the same function run under another label.
impl Function for Arc<Code> {
    fn call(&self, cx: JobContext) -> Started {
        self.function.call(cx)
    }

    fn is_blocking(&self) -> bool {
        self.function.is_blocking()
    }
}

struct Async<F>(F);

impl<F, Fut> Function for Async<F>
where
    F: Fn(JobContext) -> Fut + Send + Sync,
    Fut: Future<Output = Result<(), JobError>> + Send + 'static,
{
    fn call(&self, cx: JobContext) -> Started {
        Started::Future(Box::pin(self.0(cx)))
    }

    fn is_blocking(&self) -> bool {
        false
    }
}

struct Blocking<F>(F);

impl<F: Fn(JobContext) -> Result<(), JobError> + Send + Sync> Function for Blocking<F> {
    fn call(&self, cx: JobContext) -> Started {
        Started::Returned(self.0(cx))
    }

    fn is_blocking(&self) -> bool {
        true
    }
}
