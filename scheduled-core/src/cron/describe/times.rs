//! The times of day in English.

use super::english::{constant_step, cyclic_step, every, list, numbers, ordinal, plural, ranges, runs};
use crate::cron::times::Times;

/// Up to this many values are easier to read one by one than as a rule.
const FEW: usize = 4;
/// Up to this many times are listed when no simple rule covers them.
const SEVERAL: usize = 8;

pub(super) enum Phrase {
    /// "at 09:00 and 17:00"
    Listed(String),
    /// "every 5 minutes from 09:00 to 17:55"
    Repeating(String),
}

/// A range of hours is described as crossing midnight only if the schedule fires `every_day`.
pub(super) fn phrase(times: &Times, every_day: bool) -> Phrase {
    let (hours, minutes, seconds) = (numbers(times.hours, 0), numbers(times.minutes, 0), numbers(times.seconds, 0));
    let fields = TimeFields {
        hour_runs: runs(&hours, every_day.then_some(24)),
        within_hour: minutes.iter().flat_map(|minute| seconds.iter().map(move |second| minute * 60 + second)).collect(),
        hours,
        minutes,
        seconds,
    };
    let count = fields.hours.len() * fields.within_hour.len();
    let rule = fields.all_day_rate().or_else(|| if count > FEW { fields.rate_within_spans() } else { None });
    match rule {
        Some(rule) => Phrase::Repeating(rule),
        None if count <= SEVERAL => Phrase::Listed(fields.listed()),
        None => Phrase::Repeating(fields.field_by_field()),
    }
}

/// The matching values of each time field, in ascending order.
struct TimeFields {
    hours: Vec<u32>,
    minutes: Vec<u32>,
    seconds: Vec<u32>,
    hour_runs: Vec<(u32, u32)>,
    /// The matches within an hour, in seconds from its start.
    within_hour: Vec<u32>,
}

impl TimeFields {
    /// "every 15 minutes", or "every hour at 17 minutes past".
    fn all_day_rate(&self) -> Option<String> {
        if self.within_hour == [0] {
            return step_from_zero(&self.hours, 24).filter(|_| self.hours.len() > 2).map(|step| every(step, "hour"));
        }
        if self.hours.len() < 24 {
            return None;
        }
        if let Some(step) = step_from_zero(&self.within_hour, 3600) {
            return Some(every_so_many_seconds(step));
        }
        let past = match (&self.minutes[..], &self.seconds[..]) {
            (minutes, [0]) if minutes.len() <= FEW => amount(minutes, "minute"),
            ([0], seconds @ [_]) => amount(seconds, "second"),
            (minutes @ [_], seconds @ [_]) => format!("{} {}", amount(minutes, "minute"), amount(seconds, "second")),
            _ => return None,
        };
        Some(format!("every hour at {past} past"))
    }

    /// "every 15 minutes from 09:00 to 17:45"
    fn rate_within_spans(&self) -> Option<String> {
        let (rate, spans) = if self.within_hour.len() == 1 {
            let (step, spans) = self.hour_step()?;
            (every(step, "hour"), spans)
        } else {
            let spans = match cyclic_step(&self.within_hour, 3600) {
                Some(_) if self.hours.len() < 24 && self.hour_runs.len() <= 3 => self.hour_runs.clone(),
                None if self.hours.len() <= 2 => self.hours.iter().map(|&hour| (hour, hour)).collect(),
                _ => return None,
            };
            (every_so_many_seconds(constant_step(&self.within_hour)?), spans)
        };
        Some(format!("{rate} {}", self.first_to_last(&spans)))
    }

    /// "at 09:00 and 17:00"
    fn listed(&self) -> String {
        let times = self.hours.iter().flat_map(|&hour| self.within_hour.iter().map(move |&at| self.time(hour, at)));
        format!("at {}", list(&times.collect::<Vec<_>>()))
    }

    /// "at second 30 of minutes 1 and 2 of every hour"
    fn field_by_field(&self) -> String {
        let within_hour = match &self.seconds[..] {
            [0] => leading(&self.minutes, "minute"),
            seconds => format!("{} of {}", leading(seconds, "second"), following(&self.minutes, "minute")),
        };
        let hours = match self.hour_step() {
            _ if self.hours.len() == 24 && step_from_zero(&self.minutes, 60).is_some() => return within_hour,
            _ if self.hours.len() == 24 => "every hour".to_owned(),
            Some((step, spans)) => format!("{} {}", every_nth(step, "hour"), self.first_to_last(&spans)),
            None => enumerated(&self.hours, "hour"),
        };
        format!("{within_hour} of {hours}")
    }

    /// The step between the hours, and the first and last hour of each span that has that step.
    fn hour_step(&self) -> Option<(u32, Vec<(u32, u32)>)> {
        if self.hour_runs.len() <= 3 && self.hour_runs.iter().all(|(first, last)| last > first) {
            return Some((1, self.hour_runs.clone()));
        }
        let step = constant_step(&self.hours).filter(|_| self.hours.len() > FEW)?;
        Some((step, vec![ends(&self.hours)]))
    }

    /// "from 09:00 to 17:45", with the first and last match of each span of hours.
    fn first_to_last(&self, spans: &[(u32, u32)]) -> String {
        let (early, late) = ends(&self.within_hour);
        let span =
            |&(first, last): &(u32, u32)| format!("from {} to {}", self.time(first, early), self.time(last, late));
        list(&spans.iter().map(span).collect::<Vec<_>>())
    }

    fn time(&self, hour: u32, within_hour: u32) -> String {
        let time = format!("{:02}:{:02}", hour % 24, within_hour / 60);
        if self.seconds == [0] { time } else { format!("{time}:{:02}", within_hour % 60) }
    }
}

fn ends(values: &[u32]) -> (u32, u32) {
    (values[0], values[values.len() - 1])
}

/// The step, if the values are those of `*/step` and it divides `length`.
fn step_from_zero(values: &[u32], length: u32) -> Option<u32> {
    cyclic_step(values, length).filter(|_| values[0] == 0)
}

fn every_so_many_seconds(seconds: u32) -> String {
    if seconds.is_multiple_of(60) { every(seconds / 60, "minute") } else { every(seconds, "second") }
}

/// "every minute" or "every 5th minute".
fn every_nth(step: u32, unit: &str) -> String {
    if step == 1 { format!("every {unit}") } else { format!("every {} {unit}", ordinal(step)) }
}

/// "15 and 45 minutes"
fn amount(values: &[u32], unit: &str) -> String {
    format!("{} {}", list(&values.iter().map(u32::to_string).collect::<Vec<_>>()), plural(unit, values != [1]))
}

/// "minutes 1, 5 and 10 to 20"
fn enumerated(values: &[u32], unit: &str) -> String {
    format!("{} {}", plural(unit, values.len() > 1), list(&ranges(values, None, |value| value.to_string())))
}

/// Seconds or minutes at the start of a phrase.
fn leading(values: &[u32], unit: &str) -> String {
    by_rule(values, unit, every).unwrap_or_else(|| format!("at {}", enumerated(values, unit)))
}

/// Minutes in the middle of a phrase, after "of".
fn following(values: &[u32], unit: &str) -> String {
    by_rule(values, unit, every_nth).unwrap_or_else(|| enumerated(values, unit))
}

fn by_rule(values: &[u32], unit: &str, rate: fn(u32, &str) -> String) -> Option<String> {
    if let Some(step) = step_from_zero(values, 60) {
        return Some(rate(step, unit));
    }
    let (step, (first, last)) = (constant_step(values).filter(|step| *step > 1 && values.len() > FEW)?, ends(values));
    Some(format!("{} from {unit} {first} to {last}", rate(step, unit)))
}
