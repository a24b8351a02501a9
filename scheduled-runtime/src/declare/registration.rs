//! What the attributes write, and how the linker gathers it.

use std::any::Any;

use scheduled_core::spec::Key;

use super::ParameterSetup;
use super::given::Given;
use crate::{Failure, Job};

/// An annotated function.
#[derive(Debug)]
pub struct Registration {
    /// Such as `app::Tokens::refresh`.
    pub path: &'static str,
    /// The file of the attribute.
    pub file: &'static str,
    /// The line of the attribute.
    pub line: u32,
    /// The first paragraph of the doc comment, or nothing.
    pub summary: &'static str,
    /// Which attribute it is under.
    pub role: Role,
    /// Whether it returns a future.
    pub is_async: bool,
    /// Prepares the parameters. On `None`, the setup holds the reasons.
    pub bind: fn(&mut ParameterSetup<'_>) -> Option<Job>,
}

impl Registration {
    pub(super) fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// Gives a job that has no description that of the function.
    pub(super) fn described(&self, job: Job) -> Job {
        let has_one = job.options.as_ref().is_some_and(|options| options.description.is_some());
        if has_one || self.summary.is_empty() { job } else { job.description(self.summary) }
    }
}

/// What an attribute says.
#[derive(Debug)]
pub enum Role {
    /// `#[scheduled]`
    Job {
        /// The settings of each stacked attribute.
        attributes: &'static [&'static [(Key, Given)]],
        /// The `on_error` option.
        on_error: Option<fn(&Failure)>,
    },
    /// `#[task]`
    Task {
        /// What jobs call it.
        name: &'static str,
        /// The function item, whose type is its own.
        function: &'static (dyn Any + Send + Sync),
    },
}

/// Every annotated function in the program, in the order of the source, whatever the linker's is.
pub(super) fn all() -> Vec<&'static Registration> {
    let mut all: Vec<_> = linked::registrations().collect();
    all.sort_unstable_by_key(|registration| (registration.file, registration.line, registration.path));
    all
}

#[cfg(not(feature = "linkme"))]
pub(super) mod linked {
    pub use inventory::submit as register;

    use super::Registration;

    inventory::collect!(Registration);

    pub(super) fn registrations() -> impl Iterator<Item = &'static Registration> {
        inventory::iter::<Registration>.into_iter()
    }
}

#[cfg(feature = "linkme")]
pub(super) mod linked {
    pub use linkme;

    use super::Registration;
    pub use crate::__register_with_linkme as register;

    /// What the linker has gathered.
    #[linkme::distributed_slice]
    pub static SCHEDULED_REGISTRATIONS: [Registration];

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __register_with_linkme {
        ($registration:expr) => {
            const _: () = {
                #[$crate::__private::linkme::distributed_slice($crate::__private::SCHEDULED_REGISTRATIONS)]
                #[linkme(crate = $crate::__private::linkme)]
                static REGISTRATION: $crate::__private::Registration = $registration;
            };
        };
    }

    pub(super) fn registrations() -> impl Iterator<Item = &'static Registration> {
        SCHEDULED_REGISTRATIONS.iter()
    }
}
