//! A job that names a task.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use serde::Serialize;

use super::payload::NO_PAYLOAD;
use super::typed::{Function, Takes};
use crate::declare::registration::{self, Registration, Role};
use crate::job::Checked;
use crate::{Error, ErrorKind, Job, Scheduler, Scope};

const MAX_PAYLOAD_BYTES: usize = 1024 * 1024;

/// All that a store must keep of a task job's code.
#[derive(Clone, Debug)]
pub(crate) struct TaskCall {
    pub(crate) name: Arc<str>,
    /// JSON.
    pub(crate) payload: Arc<str>,
}

#[cfg(feature = "store")]
impl TaskCall {
    pub(crate) fn new(name: &str, payload: Option<&str>) -> Self {
        Self { name: name.into(), payload: payload.map_or(NO_PAYLOAD, str::trim).into() }
    }
}

/// Each task's name, by the type of its function.
static NAMES: LazyLock<HashMap<TypeId, &str>> = LazyLock::new(|| {
    let entry = |registration: &Registration| match registration.role {
        Role::Task { name, function } => Some((<dyn Any>::type_id(function), name)),
        Role::Job { .. } => None,
    };
    registration::all().into_iter().filter_map(entry).collect()
});

impl Job {
    /// A job that runs the [`task`](crate::task) with this name. [`add`](Scheduler::add) refuses an unknown one.
    pub fn task(name: impl Into<String>) -> Self {
        let mut job = Self::blocking(|_| unreachable!("a task job gets its function when it is added"));
        job.code.label_mut().task = Some(TaskCall { name: name.into().trim().into(), payload: NO_PAYLOAD.into() });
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

    /// The value for the task's [`Payload`](crate::Payload). [`add`](Scheduler::add) refuses one that the task cannot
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
        self.with_mistake(Error::new(ErrorKind::Invalid, message))
    }
}

impl Scheduler {
    /// Checks a job made by [`Job::task`], and gives it its task's function.
    pub(crate) fn check_task_job(&self, job: Job) -> Result<Checked, Error> {
        let declarations = &self.0.declarations;
        let mut job = declarations.tasks.described(job).check()?;
        let label = std::mem::take(job.code.label_mut());
        job.code = declarations.bind_task(label.task.as_ref().expect("the job names a task"))?.code;
        *job.code.label_mut() = label;
        if job.spec.options().scope == Some(Scope::Cluster) && !self.clock().is_simulated() && !self.has_store() {
            let message = "`Scope::Cluster` needs a store; start with `.start_with(store)`";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        #[cfg(feature = "store")]
        self.check_place(&job)?;
        Ok(job)
    }
}
