//! The `#[scheduled]` functions as ordinary jobs.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::Arc;

use scheduled_core::spec::Spec;

use super::registration::{self, Registration, Role};
use super::{Declarations, ParameterSetup, Properties, StoreNeed, settings};
use crate::job::{Source, find_path, with_suggestion};
use crate::{Failure, Job};

/// An annotated function, ready to be added.
pub(crate) struct Annotated {
    /// Its label has its name, and `Source::Attribute`.
    pub(crate) job: Job,
    pub(crate) name: String,
    /// `file:line`.
    pub(crate) location: String,
    /// Whether it has a `name`, rather than its path.
    pub(crate) is_named: bool,
    pub(crate) store_need: StoreNeed,
}

/// One line of the error that stops a start.
pub(crate) fn job_problem(location: &str, name: &str, problem: impl Display) -> String {
    format!("{location}: job {name:?}: {problem}")
}

/// A `#[scheduled]` function whose name is known, and nothing else yet.
struct Found {
    name: String,
    function: &'static Registration,
    attributes: &'static settings::Attributes,
    on_error: Option<fn(&Failure)>,
}

impl Declarations {
    /// The annotated jobs that `only` selects, or all. Adds each mistake to `problems`, with its file and line.
    ///
    /// A job with a mistake has stand-ins for what is wrong, so that the caller's checks can add to the same list.
    pub(crate) fn jobs(
        &self,
        only: Option<&[String]>,
        properties: &Properties,
        problems: &mut Vec<String>,
    ) -> Vec<Annotated> {
        problems.extend(self.states.problems());
        let find = |function: &'static Registration| {
            let Role::Job { attributes, on_error } = function.role else { return None };
            let name = settings::name(attributes, properties).unwrap_or_else(|| function.path.to_owned());
            Some(Found { name, function, attributes, on_error })
        };
        let mut found: Vec<Found> = registration::all().into_iter().filter_map(find).collect();
        if let Some(only) = only {
            // Functions that share a name are all selected, and then refused for sharing it.
            let names = || found.iter().map(|job| &*job.name);
            let select = |name: &String| {
                find_path(name, names()).map(str::to_owned).map_err(|error| with_suggestion(error, name, names()))
            };
            let selected =
                only.iter().map(select).filter_map(|name| name.map_err(|e| problems.push(e.to_string())).ok());
            let selected: HashSet<String> = selected.collect();
            found.retain(|job| selected.contains(&job.name));
        }
        found.into_iter().map(|job| self.job(job, properties, problems)).collect()
    }

    fn job(&self, found: Found, properties: &Properties, problems: &mut Vec<String>) -> Annotated {
        let Found { name, function, attributes, on_error } = found;
        let location = function.location();
        let mut complain = |own: Vec<String>| {
            problems.extend(own.into_iter().map(|problem| job_problem(&location, &name, problem)));
        };
        let declaration = settings::read(attributes, properties).map_err(&mut complain);
        let mut setup = ParameterSetup::new(&self.states, function);
        let job = setup.bind().map_err(complain);
        let mut job = job.unwrap_or_else(|()| Job::blocking(|_| Ok(())));
        job = match declaration {
            Ok(declaration) => with_spec(job, &declaration.spec),
            Err(()) => job.trigger(crate::trigger::off()),
        };
        if let Some(handler) = on_error {
            job = job.on_error(handler);
        }
        job.code.label_mut().source = Source::Attribute;
        Annotated {
            job: function.described(job).name(&name),
            name,
            location,
            is_named: settings::name(attributes, properties).is_some(),
            store_need: setup.store_need,
        }
    }
}

fn with_spec(mut job: Job, spec: &Spec) -> Job {
    job.triggers = spec.triggers().iter().cloned().collect();
    job.options = Some(Arc::new(spec.options().clone()));
    job
}
