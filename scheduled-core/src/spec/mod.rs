//! A job's triggers and options: one parser and one validator for the attribute, `Job`, the admin and the store.

mod bound;
mod declaration;
mod key;
mod options;
mod policy;
mod settings;

use std::sync::Arc;

use jiff::tz::TimeZone;

pub use bound::Bound;
pub use declaration::{Declaration, Mistake, Setting, Value};
pub use key::Key;
pub use options::{Options, parse_flag};
pub use policy::{Backoff, IfExists, Misfire, Overlap, Scope};

use crate::trigger::Kind;
use crate::{Schedule, SmallList, SpecError, parsing};

/// The longest name of a job, group, pool or task, in bytes.
pub(crate) const MAX_NAME_BYTES: usize = 255;
const MAX_TRIGGERS: usize = 100;
/// The default backoff spreads this many retries over about two hours.
const ONE_SHOT_RETRIES: u32 = 20;

/// A job's triggers. Nearly every job has one.
pub type Triggers = SmallList<Schedule>;

/// When and how a job runs, checked.
#[derive(Clone, Debug)]
pub struct Spec {
    triggers: Triggers,
    /// `None` stands for the defaults, and costs a job no allocation.
    options: Option<Arc<Options>>,
}

impl Spec {
    /// Checks the triggers and the options, alone and together.
    ///
    /// # Errors
    ///
    /// The first mistake found, with the option at fault.
    #[inline]
    pub fn new(triggers: Triggers, options: Option<Arc<Options>>) -> Result<Self, SpecError> {
        check_triggers(&triggers)?;
        let spec = Self { triggers, options };
        if let Some(options) = &spec.options {
            options.check()?;
            spec.check_options_apply(options)?;
        }
        Ok(spec)
    }

    /// The same job with other triggers. An option that means nothing to them is kept, and has no effect.
    ///
    /// # Errors
    ///
    /// There is no trigger, a period is zero, or a fixed delay is not alone.
    pub fn with_triggers(&self, triggers: Triggers) -> Result<Self, SpecError> {
        check_triggers(&triggers)?;
        Ok(Self { triggers, options: self.options.clone() })
    }

    /// Puts the job on this pool, unless it names one.
    pub fn default_to_pool(&mut self, pool: &str) {
        Arc::make_mut(self.options.get_or_insert_default()).pool.get_or_insert_with(|| pool.to_owned());
    }

    /// For a task's job, with the triggers that it was added with: a one-shot that sets no `retries` gets some.
    pub fn retry_by_default(&mut self) {
        let options = self.options();
        if self.is_one_shot() && options.recover && options.retries == 0 && !options.is_given(Key::Retries) {
            Arc::make_mut(self.options.get_or_insert_default()).retries_by_default = true;
        }
    }

    /// Sets the `paused` option, which a store keeps apart from the others.
    pub fn start_paused(&mut self) {
        Arc::make_mut(self.options.get_or_insert_default()).paused = true;
    }

    /// Whether the job's `retries` leave a run another attempt after this one.
    #[inline]
    #[must_use]
    pub fn retries_after(&self, attempt: u32) -> bool {
        let options = self.options();
        let retries = if options.retries_by_default && self.is_one_shot() { ONE_SHOT_RETRIES } else { options.retries };
        attempt <= retries && attempt < u32::MAX
    }

    /// Whether both have the same triggers. Custom ones are code, and never count as the same.
    pub(crate) fn has_triggers_of(&self, other: &Self) -> bool {
        !self.triggers.iter().any(Schedule::is_custom) && self.triggers_text() == other.triggers_text()
    }

    /// Whether its occurrences depend on the scheduler's zone.
    #[must_use]
    pub fn needs_default_zone(&self) -> bool {
        let options = self.options();
        let is_civil = [options.start_at, options.end_at].iter().any(|bound| matches!(bound, Some(Bound::Civil(_))));
        let is_local = |trigger: &Schedule| trigger.reads_local_time() || options.calendar.is_some();
        options.zone.is_none()
            && (is_civil || self.triggers.iter().any(|trigger| trigger.zone().is_none() && is_local(trigger)))
    }

    /// The same job, once this much of each `initial_delay` has passed.
    pub(crate) fn with_delays_served(&self, served: std::time::Duration) -> Self {
        let shorten = |trigger: &Schedule| match trigger.delay() {
            Some(delay) => trigger.clone().initial_delay(delay.saturating_sub(served)),
            None => trigger.clone(),
        };
        Self { triggers: self.triggers.iter().map(shorten).collect(), options: self.options.clone() }
    }

    /// Reads the text that [`triggers_text`](Self::triggers_text) gives: triggers with `;` between them.
    ///
    /// # Errors
    ///
    /// One of them cannot be read.
    pub fn parse_triggers(text: &str) -> Result<Triggers, SpecError> {
        parsing::bounded("the schedule", text)?.trim_end_matches(';').split(';').map(str::parse).collect()
    }

    /// The triggers in their text form.
    #[must_use]
    pub fn triggers_text(&self) -> String {
        self.triggers.iter().map(Schedule::to_string).collect::<Vec<_>>().join("; ")
    }

    /// The job's triggers.
    #[inline]
    pub fn triggers(&self) -> &[Schedule] {
        &self.triggers
    }

    /// The job's options.
    #[inline]
    #[must_use]
    pub fn options(&self) -> &Options {
        self.options.as_deref().unwrap_or(&options::DEFAULT)
    }

    /// Uses `latest` in place of options that are equal to it, and otherwise updates it. Jobs that are added in a loop
    /// tend to be alike, and their options are larger than all the rest of them.
    #[inline]
    pub fn share_options(&mut self, latest: &mut Option<Arc<Options>>) {
        if self.options == *latest {
            self.options.clone_from(latest);
        } else if self.options.is_some() {
            latest.clone_from(&self.options);
        }
    }

    /// The zone that the first trigger is read in, unless that is left to the scheduler.
    #[inline]
    #[must_use]
    pub fn zone(&self) -> Option<&TimeZone> {
        self.triggers.first().and_then(Schedule::zone).or(self.options().zone.as_ref())
    }

    /// The overlap policy in force.
    #[inline]
    #[must_use]
    pub fn overlap(&self) -> Overlap {
        self.options().overlap.unwrap_or_else(|| match &*self.triggers {
            // A one-shot has no later occurrence to make up for a skipped one.
            [only] if !matches!(only.kind, Kind::FixedRate(_)) && !only.kind.is_one_shot() => Overlap::Skip,
            _ => Overlap::Queue,
        })
    }

    /// Whether no trigger fires more than once.
    #[inline]
    #[must_use]
    pub fn is_one_shot(&self) -> bool {
        !self.triggers.any(|trigger| !trigger.kind.is_one_shot())
    }

    /// Whether every trigger is turned off.
    #[must_use]
    pub fn is_off(&self) -> bool {
        self.triggers.iter().all(|trigger| matches!(trigger.kind, Kind::Off))
    }

    /// The schedule in plain English, with its bounds. This calls a custom trigger's `describe`.
    #[must_use]
    pub fn describe(&self) -> String {
        let options = self.options();
        let describe = |trigger: &Schedule| trigger.in_job_zone(options.zone.as_ref()).describe();
        let triggers = self.triggers.iter().map(describe).collect::<Vec<_>>().join(", and ");
        let limits = [
            options.repeat.map(|count| if count == 1 { "once".to_owned() } else { format!("{count} times") }),
            options.start_at.map(|start| format!("from {start:.0}")),
            options.end_at.map(|end| format!("until {end:.0}")),
            options.calendar.as_ref().map(|calendar| format!("except {}", abridged(&calendar.to_string()))),
        ];
        [triggers].into_iter().chain(limits.into_iter().flatten()).collect::<Vec<_>>().join(", ")
    }

    fn check_options_apply(&self, options: &Options) -> Result<(), SpecError> {
        let refuse = |key: Key, why| Err(SpecError::misplaced(key, format!("`{key}` does not apply {why}")));
        let is_alone = |test: fn(&Kind) -> bool| matches!(&*self.triggers, [only] if test(&only.kind));
        if options.overlap.is_some() && is_alone(|kind| matches!(kind, Kind::FixedDelay(_))) {
            return refuse(Key::Overlap, "to `fixed_delay`, whose runs never overlap; remove it or use `fixed_rate`");
        }
        if options.repeat.is_some() && is_alone(Kind::is_one_shot) {
            return refuse(Key::Repeat, "to a job that runs once; remove it or add a trigger that recurs");
        }
        Ok(())
    }
}

fn abridged(list: &str) -> String {
    const SHOWN: usize = 8;
    let items: Vec<&str> = list.split(", ").collect();
    match items.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => list.to_owned(),
    }
}

#[inline]
fn check_triggers(triggers: &[Schedule]) -> Result<(), SpecError> {
    if triggers.is_empty() {
        return Err(SpecError::new("the job has no trigger; give it one, such as `trigger::cron(..)`"));
    }
    if triggers.len() > MAX_TRIGGERS {
        return Err(SpecError::new(format!("the job has {} triggers; the limit is {MAX_TRIGGERS}", triggers.len())));
    }
    let zero = |key: Key| Err(SpecError::new(format!("`{key}` must be longer than zero, such as \"1s\"")).at(key));
    triggers.iter().try_for_each(|trigger| match trigger.kind {
        Kind::FixedRate(0) => zero(Key::FixedRate),
        Kind::FixedDelay(0) => zero(Key::FixedDelay),
        Kind::FixedDelay(_) if triggers.len() > 1 => Err(SpecError::new(
            "`fixed_delay` counts from the end of each run, so it must be the job's only trigger; use `fixed_rate` or \
             a second job",
        )
        .at(Key::FixedDelay)),
        _ => Ok(()),
    })
}

/// Checks the name of a job, a group or a pool.
///
/// # Errors
///
/// The name is blank, is too long, or holds a control character.
pub fn check_name(key: Key, name: &str) -> Result<(), SpecError> {
    let fault = if name.len() > MAX_NAME_BYTES {
        format!("is {} bytes long; the limit is {MAX_NAME_BYTES}", name.len())
    } else if name.trim().is_empty() {
        "is blank".to_owned()
    } else if name.contains(char::is_control) {
        format!("{name:?} holds a control character; remove it")
    } else {
        return Ok(());
    };
    Err(SpecError::new(format!("the {key} {fault}")).at(key))
}
