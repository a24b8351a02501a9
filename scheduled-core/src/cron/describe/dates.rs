//! The dates in English.

use super::english::{constant_step, followed_by, joined, list, numbers, ordinal, plural, ranges};
use crate::cron::dates::{ALL_DAYS, ALL_MONTHS, ALL_WEEKDAYS, Dates, Special, Years};
use crate::cron::field::{MONTHS, WEEKDAYS};

/// The parts of a phrase about dates. A part is empty if its field matches every value.
pub(super) struct Phrases {
    /// "the 1st", "the last day"
    days: Vec<String>,
    /// Plain weekdays, where Monday is 0.
    weekdays: Vec<u32>,
    /// "the second Tuesday"
    counted_weekdays: Vec<String>,
    /// "January", "June to August"
    months: Vec<String>,
    /// "in 2030"
    years: Option<String>,
    /// "25 December", if there is only one day and one month.
    one_date: Option<String>,
    either_day_field: bool,
}

impl Phrases {
    pub(super) fn of(dates: &Dates) -> Self {
        let mut special = dates.special.as_deref().cloned().unwrap_or_default();
        let (mut day_mask, mut weekday_mask) = (dates.days, dates.weekdays);
        if let Some(week) = counted_week(dates, &special) {
            special.nth_weekdays[week] = weekday_mask;
            (day_mask, weekday_mask) = (ALL_DAYS, 0);
        }
        let (every_day, every_weekday) = (day_mask == ALL_DAYS, weekday_mask == ALL_WEEKDAYS);
        let days = if every_day { Vec::new() } else { days(day_mask, &special) };
        let months = if dates.months == ALL_MONTHS { Vec::new() } else { numbers(dates.months, 0) };
        let one_date = match (&numbers(day_mask, 1)[..], &months[..]) {
            ([day], [month]) if days.len() == 1 => Some(format!("{day} {}", MONTHS[*month as usize])),
            _ => None,
        };
        Self {
            days,
            weekdays: if every_weekday { Vec::new() } else { from_monday(weekday_mask) },
            counted_weekdays: if every_weekday { Vec::new() } else { counted_weekdays(&special) },
            months: ranges(&months, Some(12), |month| MONTHS[month as usize].to_owned()),
            years: special.years.as_ref().map(years),
            one_date,
            either_day_field: dates.either_day_field,
        }
    }

    /// The phrase that follows listed times such as "at 09:00".
    pub(super) fn after_listed_times(&self) -> String {
        self.phrase(true).unwrap_or_else(|| "every day".to_owned())
    }

    /// The phrase that follows a rule such as "every 5 minutes". `None` if every day matches.
    pub(super) fn after_repeating_times(&self) -> Option<String> {
        self.phrase(false)
    }

    fn phrase(&self, say_every: bool) -> Option<String> {
        let by_weekday = !self.weekdays.is_empty() || !self.counted_weekdays.is_empty();
        let dates = match (self.days.is_empty(), by_weekday) {
            (true, false) if self.months.is_empty() && self.years.is_none() => return None,
            (true, false) => format!("{}{}", if say_every { "every day" } else { "" }, self.in_months()),
            (true, true) => self.by_weekday(say_every),
            (false, false) => self.by_day(),
            (false, true) if self.either_day_field => {
                format!("{}, and also {}", self.by_day(), self.by_weekday(say_every))
            }
            (false, true) => format!("{}, if it falls on {}", self.by_day(), self.weekday_condition()),
        };
        let phrase = match &self.years {
            Some(years) => followed_by(&dates, years),
            None => dates,
        };
        Some(phrase.trim_start().to_owned())
    }

    fn by_day(&self) -> String {
        match &self.one_date {
            Some(date) => format!("on {date}"),
            None => format!("on {} {}", list(&self.days), self.of_months()),
        }
    }

    fn by_weekday(&self, say_every: bool) -> String {
        let counted = format!("on {} {}", list(&self.counted_weekdays), self.of_months());
        if self.weekdays.is_empty() {
            return counted;
        }
        let names = ranges(&self.weekdays, Some(7), |day| plural(&weekday_name(day), !say_every));
        let plain = format!("{} {}{}", if say_every { "every" } else { "on" }, list(&names), self.in_months());
        if self.counted_weekdays.is_empty() { plain } else { format!("{plain}, and {counted}") }
    }

    fn weekday_condition(&self) -> String {
        let mut names = ranges(&self.weekdays, Some(7), weekday_name);
        if let Some(first) = names.first_mut() {
            first.insert_str(0, "a ");
        }
        names.extend_from_slice(&self.counted_weekdays);
        joined(&names, "or")
    }

    fn of_months(&self) -> String {
        match &self.months[..] {
            [] => "of every month".to_owned(),
            [range] if range.contains(' ') => format!("of every month from {range}"),
            months => format!("of {}", list(months)),
        }
    }

    fn in_months(&self) -> String {
        match &self.months[..] {
            [] => String::new(),
            [range] if range.contains(' ') => format!(" from {range}"),
            months => format!(" in {}", list(months)),
        }
    }
}

/// Detects a pair such as `1-7` and `SAT`, a common way to say "the first Saturday". Returns the week, from 0.
fn counted_week(dates: &Dates, special: &Special) -> Option<usize> {
    let is_plain = *special == Special { years: special.years.clone(), ..Special::default() };
    (0..4)
        .find(|week| dates.days == 0x7f << (week * 7))
        .filter(|_| is_plain && !dates.either_day_field && dates.weekdays.is_power_of_two())
}

fn days(plain: u32, special: &Special) -> Vec<String> {
    let plain = numbers(plain, 1);
    let mut days = match constant_step(&plain) {
        Some(step) if step > 1 && plain.len() > 5 => {
            let (first, last) = (ordinal(plain[0]), ordinal(plain[plain.len() - 1]));
            vec![format!("every {} day from the {first} to the {last}", ordinal(step))]
        }
        _ => {
            let mut days = ranges(&plain, None, ordinal);
            if let Some(first) = days.first_mut() {
                first.insert_str(0, "the ");
            }
            days
        }
    };
    let from_end =
        |back| if back == 0 { "the last day".to_owned() } else { format!("the {}-to-last day", ordinal(back + 1)) };
    days.extend(numbers(special.from_end, 0).into_iter().rev().map(from_end));
    days.extend(numbers(special.nearest, 1).into_iter().map(|day| match day {
        1 => "the first weekday".to_owned(),
        _ => format!("the weekday nearest the {}", ordinal(day)),
    }));
    days.extend(numbers(special.nearest_from_end, 0).into_iter().rev().map(|back| match back {
        0 => "the last weekday".to_owned(),
        _ => format!("the weekday nearest {}", from_end(back)),
    }));
    days
}

/// A phrase such as "the first and third Monday" for each weekday that has `#` or `L`.
fn counted_weekdays(special: &Special) -> Vec<String> {
    let counts = special.counted_weekdays().zip(["first", "second", "third", "fourth", "fifth", "last"]);
    let phrase = |weekday| {
        let counts = counts.clone().filter(|(mask, _)| from_monday(*mask).contains(&weekday));
        let counts: Vec<_> = counts.map(|(_, count)| count.to_owned()).collect();
        (!counts.is_empty()).then(|| format!("the {} {}", list(&counts), weekday_name(weekday)))
    };
    (0..7).filter_map(phrase).collect()
}

fn years(years: &Years) -> String {
    let years: Vec<u32> = years.iter().collect();
    let (first, last) = (years[0], years[years.len() - 1]);
    match constant_step(&years) {
        Some(1) if years.len() > 2 => format!("in the years {first} to {last}"),
        Some(step) if years.len() > 4 => format!("in every {} year from {first} to {last}", ordinal(step)),
        _ => format!("in {}", list(&ranges(&years, None, |year| year.to_string()))),
    }
}

/// The weekdays in a mask, renumbered so that Monday is 0, because descriptions start the week on Monday.
fn from_monday(weekdays: u8) -> Vec<u32> {
    numbers(weekdays >> 1 | (weekdays & 1) << 6, 0)
}

fn weekday_name(from_monday: u32) -> String {
    WEEKDAYS[(from_monday as usize + 1) % 7].to_owned()
}
