//! The tasks that a scheduler can run.

use std::collections::BTreeMap;

use crate::declare::registration::{self, Registration, Role};
use crate::declare::{Declarations, ParameterSetup, StoreNeed};
use crate::job::{Checked, TaskCall};
use crate::{Error, Job};

/// A [`task`](crate::task) that jobs can name, from [`Scheduler::tasks`](crate::Scheduler::tasks).
#[derive(Clone, Debug)]
pub struct TaskInfo {
    name: &'static str,
    payload_type: Option<&'static str>,
    function: &'static Registration,
    pub(crate) store_need: StoreNeed,
}

impl TaskInfo {
    /// What [`Job::task`] calls it.
    #[must_use]
    pub fn name(&self) -> &str {
        self.name
    }

    /// The first paragraph of its doc comment.
    #[must_use]
    pub fn description(&self) -> Option<&str> {
        Some(self.function.summary).filter(|summary| !summary.is_empty())
    }

    pub(crate) fn is_async(&self) -> bool {
        self.function.is_async
    }

    /// The Rust type of its payload, if it takes one. The text is for people, and may change with the compiler.
    #[must_use]
    pub fn payload_type(&self) -> Option<&str> {
        self.payload_type
    }
}

/// Each task by name, or why it cannot run in this scheduler.
#[derive(Default)]
pub(in crate::declare) struct Tasks(BTreeMap<&'static str, Result<TaskInfo, Vec<String>>>);

impl Tasks {
    /// Gives a job that has no description that of its task.
    fn described(&self, job: Job) -> Job {
        match job.code.label().task.as_ref().and_then(|call| self.0.get(&*call.name)) {
            Some(Ok(task)) => task.function.described(job),
            _ => job,
        }
    }

    fn find(&self, name: &str) -> Result<&TaskInfo, String> {
        let Some(task) = self.0.get(name) else {
            let name: String = name.chars().take(300).collect();
            return Err(match scheduled_core::nearest(&name, self.0.keys().copied()) {
                Some(nearest) => format!("no task is named {name:?}; did you mean {nearest:?}?"),
                None => format!("no task is named {name:?}; put `#[task]` on a function of that name"),
            });
        };
        task.as_ref().map_err(|problems| problems.join("\n"))
    }
}

impl Declarations {
    /// Checks the program's tasks, and says whether there are any.
    ///
    /// What is wrong with one goes to `problems` if `all_must_work`. Otherwise it refuses the jobs that name that task.
    pub(crate) fn find_tasks(&mut self, all_must_work: bool, problems: &mut Vec<String>) -> bool {
        let mut locations = BTreeMap::new();
        for function in registration::all() {
            let Role::Task { name, .. } = function.role else { continue };
            let mut setup = ParameterSetup::new(&self.states, function);
            let mut faults = setup.bind().err().unwrap_or_default();
            let location = function.location();
            if let Some(first) = locations.insert(name, location.clone()) {
                faults.push(format!("the task at {first} has the same name; give one of them another `name`"));
            }
            let faults: Vec<_> = faults.iter().map(|fault| format!("{location}: task {name:?}: {fault}")).collect();
            if all_must_work {
                problems.extend_from_slice(&faults);
            }
            let task = TaskInfo { name, payload_type: setup.payload_type, function, store_need: setup.store_need };
            self.tasks.0.insert(name, if faults.is_empty() { Ok(task) } else { Err(faults) });
        }
        !self.tasks.0.is_empty()
    }

    pub(crate) fn task(&self, name: &str) -> Option<&TaskInfo> {
        self.tasks.0.get(name)?.as_ref().ok()
    }

    /// The tasks that can run in this scheduler.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = &TaskInfo> {
        self.tasks.0.values().flatten()
    }

    /// Checks a job made by [`Job::task`], and gives it its task's function.
    pub(crate) fn check_task_job(&self, job: Job) -> Result<Checked, Error> {
        let mut job = self.tasks.described(job).check()?;
        let label = std::mem::take(job.code.label_mut());
        job.code = self.bind_task(label.task.as_ref().expect("the job names a task"))?.code;
        *job.code.label_mut() = label;
        Ok(job)
    }

    /// The task's function with this payload, as a job with no name, trigger or options.
    pub(crate) fn bind_task(&self, call: &TaskCall) -> Result<Job, Error> {
        let task = self.tasks.find(&call.name).map_err(Error::invalid)?;
        let refuse = |why: &str| Error::invalid(format!("task {:?}: {why}", task.name));
        if task.payload_type.is_none() && *call.payload != *TaskCall::NO_PAYLOAD {
            return Err(refuse("it takes no payload; leave it out, or give the function a `Payload` parameter"));
        }
        let mut setup = ParameterSetup::new(&self.states, task.function);
        setup.payload = Some(call.payload.clone());
        setup.bind().map_err(|problems| refuse(&problems.join("; ")))
    }
}
