//! From `key = value` settings to a checked job.

mod attribute;

use std::sync::Arc;
use std::time::Duration;

use super::{Bound, Key, Options, Scope, Spec, Triggers, check_name};
use crate::trigger::Kind;
use crate::{Schedule, SpecError, duration, parsing};
use attribute::Attribute;

/// One `key = value` of an attribute.
pub type Setting = (Key, Value);

/// The value of a setting.
#[derive(Clone, Debug)]
pub enum Value {
    /// Text, a number or a truth value, as it stands in the source.
    Literal(String),
    /// The same from a placeholder or an expression. It may differ at the next start.
    Computed(String),
    /// The value of `trigger`.
    Trigger(Schedule),
    /// Not known until the program runs. What depends on it is checked then.
    Unknown,
}

impl Value {
    /// The value's text, where it has one.
    #[must_use]
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Literal(text) | Self::Computed(text) => Some(text),
            Self::Trigger(_) | Self::Unknown => None,
        }
    }
}

/// What is wrong with a declaration, and where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mistake {
    /// The index of the attribute.
    pub attribute: usize,
    /// The message. Its [`key`](SpecError::key) is the setting at fault, or `None` for the whole attribute.
    pub error: SpecError,
}

/// A job as its attributes declare it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Declaration {
    /// The `name` option.
    pub name: Option<String>,
    /// The triggers and the other options. Stand-ins take the place of unknown values.
    pub spec: Spec,
}

impl Declaration {
    /// Reads a job's attributes, each a trigger with its settings.
    ///
    /// # Errors
    ///
    /// Each value that is wrong by itself or, if none is, the first that does not fit the others.
    pub fn read(attributes: &[Vec<Setting>]) -> Result<Self, Vec<Mistake>> {
        let mut reader = Reader::default();
        let job_zone = attributes.iter().find_map(|settings| Attribute(settings).value(Key::Zone));
        for (index, settings) in attributes.iter().enumerate() {
            reader.read(index, Attribute(settings), job_zone);
        }
        if !reader.mistakes.is_empty() {
            return Err(reader.mistakes);
        }
        reader.finish(attributes).map_err(|mistake| vec![mistake])
    }
}

#[derive(Default)]
struct Reader {
    name: Option<String>,
    triggers: Triggers,
    options: Options,
    /// The job's options that an earlier attribute has set.
    seen: Vec<Key>,
    belongs_to_process: bool,
    mistakes: Vec<Mistake>,
}

impl Reader {
    fn read(&mut self, index: usize, attribute: Attribute<'_>, job_zone: Option<&Value>) {
        let mut errors = Vec::new();
        let unit = attribute.parsed(Key::TimeUnit, duration::unit).map_err(|error| errors.push(error));
        let unit = unit.ok().flatten().unwrap_or(Duration::from_millis(1));
        for (position, (key, value)) in attribute.0.iter().enumerate() {
            if Attribute(&attribute.0[..position]).has(*key) {
                let error = SpecError::misplaced(*key, format!("`{key}` is given twice; remove one"));
                return self.mistakes.push(Mistake { attribute: index, error });
            }
            if !key.is_per_trigger() {
                errors.extend(self.set(*key, value, unit).err());
            }
        }
        let zone = attribute.parsed(Key::Zone, crate::zone::find).map_err(|error| errors.push(error)).ok().flatten();
        match attribute.trigger(unit, job_zone) {
            Ok(trigger) => {
                let runs_once_after_start = attribute.trigger_key() == Ok(None);
                self.belongs_to_process |= runs_once_after_start || matches!(trigger.kind, Kind::Reboot);
                // The first zone is the job's. A trigger carries its own only where it differs.
                let own = zone.filter(|zone| self.options.zone.get_or_insert_with(|| zone.clone()) != zone);
                self.triggers.push(own.map_or(trigger.clone(), |zone| trigger.with_zone(zone)));
            }
            Err(error) => errors.push(error),
        }
        self.mistakes.extend(errors.into_iter().map(|error| Mistake { attribute: index, error }));
    }

    fn set(&mut self, key: Key, value: &Value, unit: Duration) -> Result<(), SpecError> {
        let current = |reader: &Self| if key == Key::Name { reader.name.clone() } else { reader.options.get(key) };
        let Some(text) = value.text() else { return Ok(()) };
        let earlier = self.seen.contains(&key).then(|| current(self));
        if key == Key::Name {
            check_name(key, parsing::trim(text))?;
            self.name = Some(parsing::trim(text).to_owned());
        } else {
            self.options.set(key, text, unit)?;
        }
        self.seen.push(key);
        if earlier.is_some_and(|earlier| earlier != current(self)) {
            let message =
                format!("stacked attributes make one job, and another of them has a different `{key}`; keep one");
            return Err(SpecError::new(message).at(key));
        }
        Ok(())
    }

    fn finish(mut self, attributes: &[Vec<Setting>]) -> Result<Declaration, Mistake> {
        let attributes = || attributes.iter().map(|settings| Attribute(settings));
        let has = |key| attributes().any(|attribute| attribute.has(key));
        let locate = |error: SpecError| {
            let holder = error.key().and_then(|key| attributes().rposition(|attribute| attribute.has(key)));
            Mistake { attribute: holder.unwrap_or_default(), error }
        };
        let refuse = |key, why: &str| Err(locate(SpecError::misplaced(key, why)));

        let is_civil = |key, bound| {
            matches!(bound, Some(Bound::Civil(_)))
                || attributes().any(|a| matches!(a.value(key), Some(Value::Computed(_) | Value::Unknown)))
        };
        let reads_clock_faces = [Key::Cron, Key::Trigger, Key::Calendar].into_iter().any(has)
            || is_civil(Key::StartAt, self.options.start_at)
            || is_civil(Key::EndAt, self.options.end_at);
        if has(Key::Zone) && !reads_clock_faces {
            return refuse(Key::Zone, "`zone` does not apply to a rate or a delay; remove it or use `cron`");
        }
        for (index, attribute) in attributes().enumerate() {
            let refuse = |key, why: &str| Err(Mistake { attribute: index, error: SpecError::misplaced(key, why) });
            if attribute.has(Key::Dialect) && !attribute.has(Key::Cron) {
                return refuse(Key::Dialect, "`dialect` applies only to `cron`; remove it");
            }
            if attribute.has(Key::TimeUnit) && !attribute.has_use_for_a_unit() {
                return refuse(
                    Key::TimeUnit,
                    "`time_unit` applies only to a duration that is a bare number; remove it",
                );
            }
        }
        if has(Key::Backoff) && !has(Key::Retries) {
            return refuse(Key::Backoff, "`backoff` is the wait between retries; add `retries`");
        }
        if self.options.scope == Some(Scope::Cluster) {
            if self.belongs_to_process {
                return refuse(Key::Scope, "`@reboot` and a lone `initial_delay` belong to a process; remove `scope`");
            }
            if !has(Key::Name) {
                let why = "a cluster job needs a `name`, so that renaming its function cannot make it run twice";
                return refuse(Key::Scope, why);
            }
        } else if self.belongs_to_process || self.options.run_on_start {
            self.options.scope = Some(Scope::Node);
        }
        if self.options.scope == Some(Scope::Node) && !self.options.recover {
            return refuse(Key::Recover, "`recover` applies only to `scope = \"cluster\"`; remove it");
        }
        let spec = Spec::new(self.triggers, Some(Arc::new(self.options))).map_err(locate)?;
        Ok(Declaration { name: self.name, spec })
    }
}
