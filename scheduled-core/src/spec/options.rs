use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Time;
use jiff::tz::TimeZone;

use super::{Backoff, Bound, Key, Misfire, Overlap, Scope, check_name};
use crate::{Calendar, SpecError, duration, parsing, zone};

/// Everything about a job but its name, its code and its triggers. Each field is the option of the same name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the attribute's documentation describes each option")]
#[expect(clippy::struct_excessive_bools, reason = "each is an option of its own")]
pub struct Options {
    pub group: Option<String>,
    pub description: Option<String>,
    pub zone: Option<TimeZone>,
    pub pool: Option<String>,
    pub priority: i32,
    pub overlap: Option<Overlap>,
    pub misfire: Misfire,
    pub timeout: Option<Duration>,
    pub retries: u32,
    pub backoff: Option<Backoff>,
    pub jitter: Option<Duration>,
    pub repeat: Option<u64>,
    pub start_at: Option<Bound>,
    pub end_at: Option<Bound>,
    pub calendar: Option<Box<Calendar>>,
    pub paused: bool,
    pub run_on_start: bool,
    pub scope: Option<Scope>,
    pub recover: bool,
    /// One bit for each [`Key`] that was set, even to its default.
    given: u64,
    /// See [`Spec::retry_by_default`](super::Spec::retry_by_default).
    pub(super) retries_by_default: bool,
}

pub(super) static DEFAULT: Options = Options {
    group: None,
    description: None,
    zone: None,
    pool: None,
    priority: 0,
    overlap: None,
    misfire: Misfire::Once,
    timeout: None,
    retries: 0,
    backoff: None,
    jitter: None,
    repeat: None,
    start_at: None,
    end_at: None,
    calendar: None,
    paused: false,
    run_on_start: false,
    scope: None,
    recover: true,
    given: 0,
    retries_by_default: false,
};

impl Default for Options {
    fn default() -> Self {
        DEFAULT.clone()
    }
}

impl Options {
    /// Sets an option from its text. Bare numbers in a duration count `unit`s.
    ///
    /// # Errors
    ///
    /// The text is not a value of that option, or the key is not one of this type's fields.
    pub fn set(&mut self, key: Key, text: &str, unit: Duration) -> Result<(), SpecError> {
        self.assign(key, text, unit).map(|()| self.mark(key)).map_err(|error| error.at(key))
    }

    /// Notes that the option was set, so that it is stored even if it equals today's default.
    pub fn mark(&mut self, key: Key) {
        self.given |= 1 << key as u8;
    }

    #[inline]
    pub(super) fn is_given(&self, key: Key) -> bool {
        self.given & 1 << key as u8 != 0
    }

    fn assign(&mut self, key: Key, text: &str, unit: Duration) -> Result<(), SpecError> {
        match key {
            Key::Group => self.group = Some(parsing::trim(text).to_owned()),
            Key::Description => self.description = Some(parsing::trim(text).to_owned()),
            Key::Zone => self.zone = Some(zone::find(text)?),
            Key::Pool => self.pool = Some(parsing::trim(text).to_owned()),
            Key::Priority => self.priority = number(key, text, "a whole number")?,
            Key::Overlap => self.overlap = Some(text.parse()?),
            Key::Misfire => self.misfire = text.parse()?,
            Key::Timeout => self.timeout = Some(duration::parse(text, unit)?),
            Key::Retries => self.retries = number(key, text, "a whole number from 0 up")?,
            Key::Backoff => self.backoff = Some(Backoff::parse(text, unit)?),
            Key::Jitter => self.jitter = Some(duration::parse(text, unit)?),
            Key::Repeat => self.repeat = Some(number(key, text, "a whole number from 1 up")?),
            Key::StartAt => self.start_at = Some(Bound::parse(text, Time::MIN)?),
            Key::EndAt => self.end_at = Some(Bound::parse(text, Time::MAX)?),
            Key::Calendar => self.calendar = Some(Box::new(text.parse()?)),
            Key::Paused => self.paused = parse_flag(text)?,
            Key::RunOnStart => self.run_on_start = parse_flag(text)?,
            Key::Scope => self.scope = Some(text.parse()?),
            Key::Recover => self.recover = parse_flag(text)?,
            _ => return Err(SpecError::new(format!("`{key}` cannot be set here"))),
        }
        Ok(())
    }

    /// The text that [`set`](Self::set) reads back, or `None` where the option was never set.
    #[must_use]
    pub fn get(&self, key: Key) -> Option<String> {
        let if_set = |value: &dyn ToString, differs: bool| (differs || self.is_given(key)).then(|| value.to_string());
        match key {
            Key::Group => self.group.clone(),
            Key::Description => self.description.clone(),
            Key::Zone => self.zone.as_ref()?.iana_name().map(str::to_owned),
            Key::Pool => self.pool.clone(),
            Key::Priority => if_set(&self.priority, self.priority != DEFAULT.priority),
            Key::Overlap => self.overlap.map(|overlap| overlap.to_string()),
            Key::Misfire => if_set(&self.misfire, self.misfire != DEFAULT.misfire),
            Key::Timeout => self.timeout.map(duration::format),
            Key::Retries => if_set(&self.retries, self.retries != DEFAULT.retries),
            Key::Backoff => self.backoff.map(|backoff| backoff.to_string()),
            Key::Jitter => self.jitter.map(duration::format),
            Key::Repeat => self.repeat.map(|repeat| repeat.to_string()),
            Key::StartAt => self.start_at.map(|bound| bound.to_string()),
            Key::EndAt => self.end_at.map(|bound| bound.to_string()),
            Key::Calendar => self.calendar.as_ref().map(ToString::to_string),
            Key::Paused => if_set(&self.paused, self.paused != DEFAULT.paused),
            Key::RunOnStart => if_set(&self.run_on_start, self.run_on_start != DEFAULT.run_on_start),
            Key::Scope => self.scope.map(|scope| scope.to_string()),
            Key::Recover => if_set(&self.recover, self.recover != DEFAULT.recover),
            _ => None,
        }
    }

    /// Each option that was set, as text.
    pub fn entries(&self) -> impl Iterator<Item = (Key, String)> {
        Key::ALL.iter().filter_map(|key| Some((*key, self.get(*key)?)))
    }

    pub(super) fn check(&self) -> Result<(), SpecError> {
        let refuse = |key, why: &str| Err(SpecError::new(why).at(key));
        for (key, name) in [(Key::Group, &self.group), (Key::Pool, &self.pool)] {
            name.as_ref().map_or(Ok(()), |name| check_name(key, name))?;
        }
        parsing::bounded("the description", self.description.as_deref().unwrap_or_default())
            .map_err(|error| error.at(Key::Description))?;
        if self.timeout == Some(Duration::ZERO) {
            return refuse(Key::Timeout, "`timeout` must be longer than zero; leave it out for no timeout");
        }
        if self.repeat == Some(0) {
            return refuse(Key::Repeat, "`repeat` counts all scheduled runs, so it must be at least 1");
        }
        let zone = self.zone.clone().unwrap_or(TimeZone::UTC);
        if self.start_at.zip(self.end_at).is_some_and(|(start, end)| end.in_zone(&zone) < start.in_zone(&zone)) {
            return refuse(Key::EndAt, "`end_at` is before `start_at`, so the job would never run");
        }
        if let Some(fault) = self.calendar.as_ref().and_then(|calendar| calendar.problem(&zone)) {
            return refuse(Key::Calendar, &fault);
        }
        if self.scope == Some(Scope::Cluster) && self.run_on_start {
            return refuse(Key::RunOnStart, "`run_on_start` belongs to a process, so it needs `scope = \"node\"`");
        }
        Ok(())
    }
}

fn number<T: FromStr>(key: Key, text: &str, expected: &str) -> Result<T, SpecError> {
    let text = parsing::bounded("the number", text)?;
    text.parse().map_err(|_| SpecError::new(format!("`{key}` takes {expected}, not {text:?}")))
}

/// Reads `true` or `false`, or `yes`, `on` or `1` and their opposites, in any letter case.
///
/// # Errors
///
/// The text is none of them.
pub fn parse_flag(text: &str) -> Result<bool, SpecError> {
    let spellings = [("yes", true), ("no", false), ("on", true), ("off", false), ("1", true), ("0", false)];
    let read = |choices| parsing::choose("truth value", text, choices);
    read(&spellings[..]).or_else(|_| read(&[("true", true), ("false", false)]))
}
