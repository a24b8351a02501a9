//! Triggers from named values, as a request or a configuration file gives them.

use jiff::tz::TimeZone;

use super::{Declaration, Key, Setting, Value};
use crate::{Schedule, SpecError, parsing, trigger, zone};

impl Schedule {
    /// The keys that [`from_settings`](Self::from_settings) takes.
    pub const SETTINGS: &[&str] =
        &["cron", "fixed_rate", "fixed_delay", "at", "trigger", "initial_delay", "zone", "dialect"];

    /// Reads triggers as the attribute would. `at` is one time, with an offset or in `zone`, and `trigger` is the text form of one or more
    /// triggers, with `;` between them.
    ///
    /// ```
    /// use scheduled_core::Schedule;
    ///
    /// let triggers = Schedule::from_settings([("cron", "0 0 3 * * *"), ("zone", "Europe/Berlin")])?;
    /// assert_eq!(triggers[0].describe(), "at 03:00 every day (Europe/Berlin)");
    /// # Ok::<(), scheduled_core::SpecError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A key is unknown, a value is wrong, or the settings name no schedule or two.
    pub fn from_settings<'a>(settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Vec<Self>, SpecError> {
        let settings: Vec<_> = settings.into_iter().collect();
        let zone = settings.iter().find(|(key, _)| *key == "zone").map(|(_, name)| zone::find(name)).transpose()?;
        let settings = settings.into_iter().map(|(key, text)| setting(key, text, zone.as_ref()));
        let settings = settings.collect::<Result<Vec<_>, _>>()?;
        let (triggers, rest): (Vec<_>, Vec<_>) = settings.into_iter().partition(|(key, _)| key.is_trigger());
        let attribute = |trigger: Option<(Key, &str)>| -> Vec<Setting> {
            let rest = rest.iter().map(|(key, text)| (*key, text.as_str()));
            trigger.into_iter().chain(rest).map(|(key, text)| (key, Value::Literal(text.to_owned()))).collect()
        };
        let attributes = match &triggers[..] {
            [] if rest.iter().any(|(key, _)| *key == Key::InitialDelay) => vec![attribute(None)],
            [(Key::Trigger, list)] => {
                let list = parsing::bounded("the schedule", list)?.trim_end_matches(';');
                list.split(';').map(|text| attribute(Some((Key::Trigger, text)))).collect()
            }
            [(key, text)] => vec![attribute(Some((*key, text)))],
            _ => {
                return Err(SpecError::new(
                    "give exactly one of `cron`, `fixed_rate`, `fixed_delay`, `at` and `trigger`",
                ));
            }
        };
        let spec = Declaration::read(&attributes).map_err(|mut mistakes| mistakes.remove(0).error)?.spec;
        let in_zone = |trigger: &Self| trigger.in_job_zone(spec.options().zone.as_ref());
        Ok(spec.triggers().iter().map(in_zone).collect())
    }
}

fn setting(key: &str, text: &str, zone: Option<&TimeZone>) -> Result<(Key, String), SpecError> {
    if key == "at" {
        return Ok((Key::Trigger, format!("at {}", trigger::instant(text, zone)?)));
    }
    let known = key.parse::<Key>()?;
    if !Schedule::SETTINGS.contains(&known.name()) {
        let keys = Schedule::SETTINGS.join(", ");
        return Err(SpecError::new(format!("`{known}` is not part of a schedule; the keys are {keys}")));
    }
    Ok((known, text.to_owned()))
}
