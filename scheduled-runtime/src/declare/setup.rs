use std::any::type_name;
use std::fmt;
use std::sync::Arc;

use super::registration::Registration;
use super::{States, StoreNeed};
use crate::{Job, JobContext, JobError};

/// What a [`Parameter`](super::Parameter) may know about its function, before any run.
pub struct ParameterSetup<'a> {
    states: &'a States,
    pub(super) function: &'static Registration,
    problems: Vec<String>,
    /// The JSON that a job gives to the task. `None` at start.
    pub(super) payload: Option<Arc<str>>,
    /// The type in the function's `Payload`, once that has been prepared.
    pub(super) payload_type: Option<&'static str>,
    pub(crate) store_need: StoreNeed,
}

impl<'a> ParameterSetup<'a> {
    pub(super) fn new(states: &'a States, function: &'static Registration) -> Self {
        Self {
            states,
            function,
            problems: Vec::new(),
            payload: None,
            payload_type: None,
            store_need: StoreNeed::default(),
        }
    }

    /// Whether the function is async, so that its parameters may wait.
    #[must_use]
    pub fn is_async(&self) -> bool {
        self.function.is_async
    }

    /// The value of this type that was given to the builder.
    ///
    /// # Errors
    ///
    /// There is none. The message says how to give it.
    pub fn state<T: ?Sized + Send + Sync + 'static>(&self) -> Result<Arc<T>, JobError> {
        let fix = if JobContext::is_scheduler::<T>() {
            "take a `JobContext`, and call its `scheduler()`"
        } else {
            "give one to the builder's `.state(..)` or `.shared_state(..)`"
        };
        self.states.get().ok_or_else(|| format!("there is no state of type `{}`; {fix}", type_name::<T>()).into())
    }

    pub(super) fn refuse(&mut self, problem: &JobError) {
        self.problems.push(problem.to_string());
    }

    /// The function as a job with no name, trigger or options, or what is wrong with each of its parameters.
    pub(super) fn bind(&mut self) -> Result<Job, Vec<String>> {
        (self.function.bind)(self).ok_or_else(|| std::mem::take(&mut self.problems))
    }
}

impl fmt::Debug for ParameterSetup<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParameterSetup").field("function", &self.function.path).finish_non_exhaustive()
    }
}
