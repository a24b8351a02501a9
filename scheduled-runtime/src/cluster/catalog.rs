//! What a node was started with: its settings, and the code that it has.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::tz::TimeZone;
use scheduled_core::spec::Spec;

use super::stored_spec::{SpecCache, StoredSpec};
use crate::config::Config;
use crate::declare::Declarations;
use crate::job::Checked;
use crate::mutex::lock;
use crate::store::{Definition, JobRow};
use crate::{Error, Scope};

/// Where a job that takes the store's transaction runs, unless it names a pool.
pub(crate) const TRANSACTION_POOL: &str = "transactions";
const DEFAULT_LEASE: Duration = Duration::from_secs(10);

/// What the builder sets for a store.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) node_name: Option<String>,
    pub(crate) lease: Option<Duration>,
    pub(crate) poll_interval: Duration,
    pub(crate) default_scope: Option<Scope>,
    pub(crate) history_age: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let (poll_interval, history_age) = (Duration::from_secs(1), Duration::from_hours(90 * 24));
        Self { node_name: None, lease: None, poll_interval, default_scope: None, history_age }
    }
}

impl Settings {
    /// By default it is long enough that renewing it keeps the database no busier than polling does.
    pub(crate) fn lease(&self) -> Duration {
        self.lease.unwrap_or(DEFAULT_LEASE.max(self.poll_interval.saturating_mul(3)))
    }
}

pub(crate) struct Catalog {
    pub(crate) node_name: Arc<str>,
    pub(crate) settings: Settings,
    pub(crate) config: Arc<Config>,
    pub(crate) tasks: Arc<Declarations>,
    /// The annotated cluster jobs that are turned on here, and their names in order.
    pub(super) declared: BTreeMap<String, Checked>,
    pub(crate) declared_names: Vec<String>,
    /// Those that are turned off here with `"-"`. They are left to the other nodes.
    pub(super) turned_off: Vec<String>,
    /// The annotated jobs that take the store's transaction.
    transactional_jobs: HashSet<String>,
    /// The builder's zone, if it has one. Unlike the system's, it is part of each declaration.
    pub(super) declared_zone: Option<String>,
    specs: Mutex<SpecCache>,
}

impl Catalog {
    /// `jobs` are the annotated cluster jobs, each with whether it takes the store's transaction.
    pub(crate) fn new(
        settings: Settings,
        config: Arc<Config>,
        tasks: Arc<Declarations>,
        jobs: Vec<(Checked, bool)>,
    ) -> Self {
        let transactional = jobs.iter().filter(|(_, takes_transaction)| *takes_transaction);
        let transactional_jobs =
            transactional.filter_map(|(job, _)| Some(job.code.label().name.as_deref()?.to_owned())).collect();
        let named = jobs.into_iter().filter_map(|(job, _)| Some((job.code.label().name.as_deref()?.to_owned(), job)));
        let (off, declared): (BTreeMap<_, _>, BTreeMap<_, _>) = named.partition(|(_, job)| job.spec.is_off());
        let host = || format!("{}-{}", gethostname::gethostname().display(), std::process::id());
        Self {
            node_name: settings.node_name.clone().unwrap_or_else(host).into(),
            declared_names: declared.keys().cloned().collect(),
            turned_off: off.into_keys().collect(),
            declared_zone: config.zone.iana_name().filter(|_| config.is_zone_given).map(str::to_owned),
            specs: Mutex::default(),
            settings,
            config,
            tasks,
            declared,
            transactional_jobs,
        }
    }

    pub(crate) fn declares(&self, name: &str) -> bool {
        self.declared.contains_key(name)
    }

    pub(super) fn has_code_for(&self, row: &JobRow) -> bool {
        row.definition.task.as_ref().map_or_else(|| self.declares(&row.name), |task| self.tasks.task(task).is_some())
    }

    /// The definition of the job with this name, parsed.
    pub(super) fn read_spec(&self, name: &str, definition: &Definition) -> Result<StoredSpec, String> {
        let declared = self.declared.get(name).map(|job| &job.spec);
        let mut stored = lock(&self.specs).read(definition, declared, &self.config.zone)?;
        // Asked of the code and not stored, so that it also holds for rows from before the function took a transaction.
        let takes_transaction = match &definition.task {
            Some(task) => self.tasks.task(task).is_some_and(|task| task.store_need.is_some()),
            None => self.transactional_jobs.contains(name),
        };
        if takes_transaction {
            stored.spec.default_to_pool(TRANSACTION_POOL);
        }
        Ok(stored)
    }

    pub(super) fn zone_name(&self) -> Option<String> {
        zone_name(&self.config.zone)
    }
}

/// A system's copy of the UTC zone file has no name of its own.
fn zone_name(zone: &TimeZone) -> Option<String> {
    let epoch = jiff::Timestamp::UNIX_EPOCH;
    let is_utc = || zone.to_offset(epoch).seconds() == 0 && zone.following(epoch).next().is_none();
    zone.iana_name().or_else(|| is_utc().then_some("UTC")).map(str::to_owned)
}

/// Refuses a job that each node would read in a zone of its own.
pub(crate) fn check_zone(spec: &Spec, config: &Config) -> Result<(), Error> {
    if spec.needs_default_zone() && zone_name(&config.zone).is_none() {
        return Err(Error::invalid(
            "the system's time zone has no IANA name, so it cannot be stored with the job; give the job a `zone`, call \
             `.zone(..)` on the builder, or set TZ to a name such as Europe/Berlin",
        ));
    }
    Ok(())
}
