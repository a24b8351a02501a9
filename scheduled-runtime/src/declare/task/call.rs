//! A job that names a task.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Serialize;

use super::typed::{Function, Takes};
use crate::declare::registration::{self, Registration, Role};
use crate::job::TaskCall;
use crate::{Error, Job};

const MAX_PAYLOAD_BYTES: usize = 1024 * 1024;

/// Each task's name, by the type of its function.
static NAMES: LazyLock<HashMap<TypeId, &str>> = LazyLock::new(|| {
    let entry = |registration: &Registration| match registration.role {
        Role::Task { name, function } => Some((<dyn Any>::type_id(function), name)),
        Role::Job { .. } => None,
    };
    registration::all().into_iter().filter_map(entry).collect()
});

impl Job {
    /// A job that runs the [`task`](crate::task) with this name. [`add`](crate::Scheduler::add) refuses an unknown one.
    pub fn task(name: impl Into<String>) -> Self {
        let mut job = Self::blocking(|_| unreachable!("a task job gets its function when it is added"));
        job.code.label_mut().task = Some(TaskCall::new(name.into().trim(), None));
        job
    }

    /// A job that runs this [`task`](crate::task) function with this payload, whose type the compiler checks.
    ///
    /// ```standalone_crate
    /// use scheduled_runtime::{Job, Payload, task};
    ///
    /// #[task]
    /// async fn cancel_order(Payload(id): Payload<u64>) {}
    ///
    /// let typed = Job::call(cancel_order, &42);
    /// let the_same = Job::task("cancel_order").payload(&42);
    /// ```
    pub fn call<F, Parameters, T, Position>(_task: F, payload: &T) -> Self
    where
        F: Function<Parameters>,
        Parameters: Takes<T, Position>,
        T: Serialize,
    {
        match NAMES.get(&TypeId::of::<F>()) {
            Some(name) => Self::task(*name).payload(payload),
            None => Self::task("").invalid(format!("`{}` is no task; put `#[task]` on it", type_name::<F>())),
        }
    }

    /// The value for the task's [`Payload`](crate::Payload). [`add`](crate::Scheduler::add) refuses one that the task cannot
    /// read, or whose JSON is over 1 MiB.
    pub fn payload(mut self, payload: &(impl Serialize + ?Sized)) -> Self {
        let Some(task) = &mut self.code.label_mut().task else {
            return self.invalid("only a task takes a payload; use `Job::task(..)`, or capture the value".to_owned());
        };
        match serde_json::to_string(payload) {
            Ok(json) if json.len() <= MAX_PAYLOAD_BYTES => {
                task.payload = json.into();
                self
            }
            Ok(json) => self.invalid(format!(
                "the payload is {} bytes of JSON; the limit is {MAX_PAYLOAD_BYTES}, so pass a key to the data instead",
                json.len()
            )),
            Err(error) => self.invalid(format!("the payload cannot be written as JSON: {error}")),
        }
    }

    fn invalid(self, message: String) -> Self {
        self.with_mistake(Error::invalid(message))
    }
}
