//! The settings of one attribute, and the trigger that they make.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::{Setting, Value};
use crate::spec::Key;
use crate::{Schedule, SpecError, duration, parsing, trigger, zone};

#[derive(Clone, Copy)]
pub(super) struct Attribute<'a>(pub(super) &'a [Setting]);

impl<'a> Attribute<'a> {
    pub(super) fn value(self, key: Key) -> Option<&'a Value> {
        self.0.iter().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    pub(super) fn has(self, key: Key) -> bool {
        self.value(key).is_some()
    }

    fn is_unknown(self, key: Key) -> bool {
        matches!(self.value(key), Some(Value::Unknown))
    }

    pub(super) fn parsed<T>(
        self,
        key: Key,
        parse: impl FnOnce(&str) -> Result<T, SpecError>,
    ) -> Result<Option<T>, SpecError> {
        self.value(key).and_then(Value::text).map(parse).transpose().map_err(|error| error.at(key))
    }

    pub(super) fn trigger_key(self) -> Result<Option<Key>, SpecError> {
        let mut keys = self.0.iter().map(|(key, _)| *key).filter(|key| key.is_trigger());
        match (keys.next(), keys.next()) {
            (Some(first), Some(second)) => Err(SpecError::misplaced(
                second,
                format!(
                    "an attribute has one trigger, and this one has `{first}` already; stack a second \
                     `#[scheduled(..)]` attribute for `{second}`"
                ),
            )),
            (None, _) if !self.has(Key::InitialDelay) => Err(SpecError::new(
                "there is no trigger; add `cron`, `fixed_rate` or `fixed_delay`, or `initial_delay` alone to run once",
            )),
            (first, _) => Ok(first),
        }
    }

    /// `job_zone` is the first `zone` of all the stacked attributes.
    pub(super) fn trigger(self, unit: Duration, job_zone: Option<&Value>) -> Result<Schedule, SpecError> {
        let length = |text: &str| duration::parse(text, unit);
        let is_off = |key| self.value(key).and_then(Value::text).is_some_and(|text| parsing::trim(text) == "-");
        if self.trigger_key()?.is_none() && is_off(Key::InitialDelay) {
            return Ok(trigger::off());
        }
        let delay = self.parsed(Key::InitialDelay, length)?;
        let dialect = self.parsed(Key::Dialect, str::parse)?;
        let Some(key) = self.trigger_key()? else { return Ok(trigger::after(delay.unwrap_or_default())) };
        let given = match self.value(key) {
            Some(Value::Trigger(schedule)) => Some(schedule.clone()),
            _ if self.is_unknown(Key::Dialect) => None,
            _ => self.parsed(key, |text| match key {
                _ if is_off(key) => Ok(trigger::off()),
                Key::Cron => trigger::cron_in(text, dialect),
                Key::FixedRate => length(text).map(trigger::fixed_rate),
                Key::FixedDelay => length(text).map(trigger::fixed_delay),
                _ => {
                    // A zone that is not known yet, or is wrong and reported as such, has UTC stand in for it.
                    let find =
                        |zone: &Value| zone.text().and_then(|name| zone::find(name).ok()).unwrap_or(TimeZone::UTC);
                    Schedule::read(text, self.value(Key::Zone).or(job_zone).map(find).as_ref(), unit)
                }
            })?,
        };
        let stand_in = if key == Key::FixedDelay { trigger::fixed_delay } else { trigger::fixed_rate };
        let schedule = given.unwrap_or_else(|| stand_in(unit));
        Ok(match delay {
            Some(delay) => schedule.initial_delay(delay),
            None => schedule,
        })
    }

    pub(super) fn has_use_for_a_unit(self) -> bool {
        let is_bare = |text: &str| text.split("..").any(|part| part.trim_end().ends_with(|c: char| c.is_ascii_digit()));
        let mut durations = self.0.iter().filter(|(key, _)| key.is_duration());
        durations.any(|(_, value)| !matches!(value, Value::Literal(text) if !is_bare(text) && text != "-"))
    }
}
