//! From `#[scheduled]` and `#[task]` functions to jobs.

mod argument;
mod code;
mod constant;
mod given;
mod holding;
mod jobs;
mod output;
mod parameter;
pub mod private;
mod properties;
mod registration;
mod settings;
mod setup;
mod state;
mod store_need;
#[cfg(feature = "tasks")]
mod task;

use std::sync::Mutex;

pub(crate) use jobs::{Annotated, job_problem};
pub use parameter::Parameter;
pub(crate) use properties::Properties;
pub use setup::ParameterSetup;
pub(crate) use state::States;
pub(crate) use store_need::{NOT_STORED, StoreCheck, StoreNeed};
#[cfg(feature = "tasks")]
pub use task::{Payload, TaskInfo};

/// What a scheduler keeps for its annotated jobs and tasks.
#[derive(Default)]
pub(crate) struct Declarations {
    pub(crate) states: States,
    #[cfg(feature = "tasks")]
    tasks: task::Tasks,
    /// The locations and names of the jobs that this scheduler keeps others from running.
    held: Mutex<Vec<(String, String)>>,
}

#[cfg(not(feature = "tasks"))]
impl Declarations {
    #[expect(clippy::unused_self, reason = "there are no tasks without their feature")]
    pub(crate) fn find_tasks(&self, _: bool, _: &mut Vec<String>) -> bool {
        false
    }
}
