//! From a row's text to its spec, and back.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use scheduled_core::spec::{Key, Options, Spec, Triggers};
use scheduled_core::{Schedule, Trigger, TriggerContext, zone};

use crate::TaskInfo;
use crate::store::Definition;

/// How many texts of each kind stay parsed.
const CACHED: usize = 4096;

/// A row's schedule and options, read.
#[derive(Clone, Debug)]
pub(crate) struct StoredSpec {
    pub(crate) spec: Spec,
    pub(crate) zone: TimeZone,
    /// Changes with anything that moves the occurrences.
    pub(crate) timing: u64,
    /// Whether it has a custom trigger whose code this node lacks.
    pub(crate) lacks_trigger_code: bool,
}

/// Reads specs, remembering the texts that it has met.
#[derive(Debug, Default)]
pub(crate) struct SpecCache {
    triggers: HashMap<String, Triggers>,
    options: HashMap<String, (Spec, u64)>,
    zones: HashMap<String, TimeZone>,
}

impl SpecCache {
    /// `declared` is this node's declaration of the job, for its custom triggers. A row with no zone goes by
    /// `own_zone`.
    pub(crate) fn read(
        &mut self,
        definition: &Definition,
        declared: Option<&Spec>,
        own_zone: &TimeZone,
    ) -> Result<StoredSpec, String> {
        let Definition { task, schedule, schedule_override, options, zone, .. } = definition;
        let text = schedule_override.as_ref().unwrap_or(schedule);
        let is_custom = task.is_none() && schedule_override.is_none() && text.split("; ").any(names_custom);
        let own = declared.filter(|spec| is_custom && spec.triggers_text() == *text);
        let triggers = match own {
            Some(spec) => Ok(spec.triggers().iter().cloned().collect()),
            None if is_custom => text
                .split("; ")
                .map(|one| if names_custom(one) { Ok(missing_trigger()) } else { one.parse() })
                .collect(),
            // Each one-shot has an instant of its own, which would only crowd out the rest.
            None if text.starts_with("at ") => Spec::parse_triggers(text),
            None => cached(&mut self.triggers, text, Spec::parse_triggers),
        };
        let (base, timing) = cached(&mut self.options, options.as_deref().unwrap_or("{}"), read_options)
            .map_err(|error| format!("the stored options cannot be used: {error}"))?;
        let spec = triggers.and_then(|triggers| base.with_triggers(triggers));
        let found =
            zone.as_deref().map_or_else(|| Ok(own_zone.clone()), |name| cached(&mut self.zones, name, zone::find));
        Ok(StoredSpec {
            spec: spec.map_err(|error| format!("the stored schedule cannot be used: {error}"))?,
            zone: found.map_err(|error| format!("the stored zone cannot be used: {error}"))?,
            timing: (digest([text, zone.as_deref().unwrap_or_default()]) ^ timing).max(1),
            lacks_trigger_code: is_custom && own.is_none(),
        })
    }
}

impl StoredSpec {
    /// Stands in for a spec that cannot be read, so that runs in progress can still end.
    pub(crate) fn unusable() -> Self {
        Self {
            spec: never(None).expect("the defaults are valid"),
            zone: TimeZone::UTC,
            timing: 0,
            lacks_trigger_code: false,
        }
    }
}

/// The columns for a job that is stored for the first time.
pub(crate) fn define(spec: &Spec, task: Option<&TaskInfo>) -> Definition {
    // `paused` goes into the job's state, and the row is in the cluster by being there. A task's description is in its code.
    let is_needed = |(key, text): &(Key, String)| match key {
        Key::Paused | Key::Scope => false,
        Key::Description => task.and_then(TaskInfo::description) != Some(text),
        _ => true,
    };
    let entries = spec.options().entries().filter(is_needed);
    let options: BTreeMap<_, _> = entries.map(|(key, text)| (key.name(), text)).collect();
    Definition {
        task: task.map(|task| task.name().to_owned()),
        schedule: spec.triggers_text(),
        options: (!options.is_empty()).then(|| serde_json::json!(options).to_string()),
        ..Definition::default()
    }
}

/// FNV-1a. It is stored, so it cannot be the standard library's hash, which may change.
pub(crate) fn digest(texts: impl IntoIterator<Item = impl AsRef<str>>) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    texts.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, text| text.as_ref().bytes().chain([0]).fold(hash, mix))
}

fn cached<T: Clone, E>(cache: &mut HashMap<String, T>, text: &str, read: fn(&str) -> Result<T, E>) -> Result<T, E> {
    if let Some(known) = cache.get(text) {
        return Ok(known.clone());
    }
    let value = read(text)?;
    if cache.len() >= CACHED {
        cache.clear();
    }
    cache.insert(text.to_owned(), value.clone());
    Ok(value)
}

fn read_options(json: &str) -> Result<(Spec, u64), crate::store::StoreError> {
    let mut options = Options::default();
    let values: BTreeMap<String, serde_json::Value> = serde_json::from_str(json)?;
    let text = |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    for (key, value) in &values {
        options.set(key.parse()?, &text(value), Duration::from_millis(1))?;
    }
    // From the text as it is stored, so that a later version's way of writing it cannot reschedule the job.
    let timing = digest(Key::TIMING.map(|key| values.get(key.name()).map(text).unwrap_or_default()));
    Ok((never(Some(Arc::new(options)))?, timing))
}

fn never(options: Option<Arc<Options>>) -> Result<Spec, scheduled_core::SpecError> {
    Spec::new(Spec::parse_triggers("-")?, options)
}

fn names_custom(trigger: &str) -> bool {
    trigger.starts_with("custom")
}

fn missing_trigger() -> Schedule {
    struct Missing;

    impl Trigger for Missing {
        fn next(&self, _: &TriggerContext) -> Option<jiff::Timestamp> {
            None
        }
    }
    Missing.into_schedule()
}
