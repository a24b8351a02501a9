//! Days and hours that are excluded from a job's schedule.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::{SpecError, parsing};

/// Yearly dates are stored as dates of this leap year, so that 29 February can be one.
const LEAP_YEAR: i16 = 2000;
/// Low enough that a calendar's text form stays within [`MAX_TEXT_BYTES`].
const MAX_DATES: usize = 10_000;
const MAX_TEXT_BYTES: usize = 256 * 1024;

/// Days and hours at which a job does not run, read in the job's zone.
///
/// An occurrence of a recurring schedule that falls in them is skipped. A one-shot or a fixed delay has no later
/// occurrence to use instead, so its run waits until the excluded time ends.
///
/// ```
/// use jiff::civil::{Weekday, date, time};
/// use scheduled_core::Calendar;
///
/// let closed = Calendar::new()
///     .except_weekdays([Weekday::Saturday, Weekday::Sunday])
///     .except_dates([date(2027, 3, 26)])
///     .except_yearly(12, 25)?
///     .except_between(time(18, 0, 0, 0), time(9, 0, 0, 0));
/// assert_eq!(closed, "Sat, Sun, 2027-03-26, Dec 25, 18:00-09:00".parse()?);
/// # Ok::<(), scheduled_core::SpecError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Calendar {
    dates: BTreeSet<Date>,
    yearly: BTreeSet<Date>,
    /// Monday is 0.
    weekdays: BTreeSet<i8>,
    windows: BTreeSet<(Time, Time)>,
}

impl Calendar {
    /// A calendar that leaves nothing out.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves out these whole days. A job's calendar holds at most 10,000.
    pub fn except_dates(mut self, dates: impl IntoIterator<Item = Date>) -> Self {
        // The text form rejects a year before 1970 as a typo. No job runs then, so such dates can be dropped.
        self.dates.extend(dates.into_iter().filter(|date| date.year() >= 1970));
        self
    }

    /// Leaves out this day in every year. 29 February has an effect only in leap years.
    ///
    /// # Errors
    ///
    /// No year has that day.
    pub fn except_yearly(mut self, month: i8, day: i8) -> Result<Self, SpecError> {
        let date = Date::new(LEAP_YEAR, month, day);
        self.yearly.insert(date.map_err(|_| SpecError::new(format!("no year has a day {day} in month {month}")))?);
        Ok(self)
    }

    /// Leaves out these days of every week.
    pub fn except_weekdays(mut self, weekdays: impl IntoIterator<Item = Weekday>) -> Self {
        self.weekdays.extend(weekdays.into_iter().map(Weekday::to_monday_zero_offset));
        self
    }

    /// Leaves out `from` up to, but not including, `to` on every day. The window may span midnight, and is
    /// empty if the two are equal.
    ///
    /// The times are wall-clock times, so the window applies both times that daylight saving repeats an hour.
    pub fn except_between(mut self, from: Time, to: Time) -> Self {
        if from != to {
            self.windows.insert((from, to));
        }
        self
    }

    /// Joins two calendars. The result leaves out everything that either one does.
    pub fn and(mut self, other: Self) -> Self {
        self.dates.extend(other.dates);
        self.yearly.extend(other.yearly);
        self.weekdays.extend(other.weekdays);
        self.windows.extend(other.windows);
        self
    }

    /// The first instant at or after `from` that is not left out, or `None` if all time is left out.
    #[must_use]
    pub fn next_allowed(&self, from: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        // Bounds the search. If the weekly, yearly and daily rules allow any time, they do so within eight years.
        let limit = (self.dates.len() + 8 * 366) * (self.windows.len().min(8) + 1);
        let mut instant = from;
        for _ in 0..limit {
            let offset = zone.to_offset(instant);
            let Some(end) = self.excluded_until(offset.to_datetime(instant)) else { return Some(instant) };
            let end = offset.to_timestamp(end).ok()?;
            // Stop at a clock change that comes first, because it may move the local time out of the excluded range.
            instant = zone.following(instant).next().map_or(end, |change| change.timestamp().min(end));
        }
        None
    }

    /// Why a job cannot use this calendar, or `None` if it can.
    pub(crate) fn problem(&self, zone: &TimeZone) -> Option<String> {
        if self.dates.len() > MAX_DATES {
            return Some(format!("the calendar has {} dates; the limit is {MAX_DATES}", self.dates.len()));
        }
        let excludes_all = self.next_allowed(Timestamp::UNIX_EPOCH, zone).is_none();
        excludes_all.then(|| "the calendar leaves out all time; list only when the job must not run".to_owned())
    }

    /// If a rule excludes `now`, the local time at which that exclusion ends.
    fn excluded_until(&self, now: DateTime) -> Option<DateTime> {
        let (date, time) = (now.date(), now.time());
        let tomorrow = date.tomorrow().ok()?;
        if self.dates.contains(&date)
            || self.weekdays.contains(&date.weekday().to_monday_zero_offset())
            || date.with().year(LEAP_YEAR).build().is_ok_and(|day| self.yearly.contains(&day))
        {
            return Some(tomorrow.into());
        }
        let inside = |(from, to): &&(Time, Time)| {
            if from < to { (*from..*to).contains(&time) } else { !(*to..*from).contains(&time) }
        };
        let (_, to) = self.windows.iter().find(inside)?;
        Some(if *to > time { date } else { tomorrow }.to_datetime(*to))
    }

    /// Adds one item of the text form, such as `Sat-Sun`. `None` if it is not valid.
    fn except_item(self, item: &str) -> Option<Self> {
        if let Ok(date) = Date::strptime("%F", item) {
            return (date.year() >= 1970).then(|| self.except_dates([date]));
        }
        if let Some((first, last)) = item.split_once("..") {
            let (first, last) = (Date::strptime("%F", first.trim()).ok()?, Date::strptime("%F", last.trim()).ok()?);
            let days = first.series(Span::new().days(1)).take_while(|day| *day <= last);
            let is_valid = first.year() >= 1970 && (0..=366 * 24).contains(&last.duration_since(first).as_hours());
            return is_valid.then(|| self.except_dates(days)).filter(|calendar| calendar.dates.len() <= MAX_DATES);
        }
        let fields = |text: &str, formats: &[&str]| formats.iter().find_map(|f| BrokenDownTime::parse(f, text).ok());
        if let Some(day) = fields(item, &["%b %d", "%B %d", "%d %b", "%d %B"]) {
            return self.except_yearly(day.month()?, day.day()?).ok();
        }
        let (from, to) = item.split_once(['-', '–']).map_or((item, item), |(from, to)| (from.trim(), to.trim()));
        let weekday = |text| fields(text, &["%a", "%A"])?.weekday();
        if let (Some(from), Some(to)) = (weekday(from), weekday(to)) {
            return Some(self.except_weekdays(from.cycle_forward().take_while(|day| *day != to).chain([to])));
        }
        let time = |text: &str| match text {
            "24:00" => Some(Time::midnight()),
            _ => fields(text, &["%H:%M", "%H:%M:%S%.f"])?.to_time().ok(),
        };
        let (from, to) = (time(from)?, time(to)?);
        (from != to).then(|| self.except_between(from, to))
    }
}

impl FromStr for Calendar {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(SpecError::new(format!("the calendar is longer than {MAX_TEXT_BYTES} bytes")));
        }
        let items = parsing::trim(text).split([',', ';', '\n']).map(parsing::single_spaced);
        items.filter(|item| !item.is_empty()).try_fold(Self::new(), |calendar, item| {
            calendar.except_item(&item).ok_or_else(|| {
                SpecError::new(format!(
                    "the calendar cannot leave out {item:?}; list dates (\"2027-03-26\"), ranges of up to a year \
                     (\"2027-12-24..2027-12-31\"), yearly dates (\"Dec 25\"), \
                     weekdays (\"Sat-Sun\") and daily windows (\"22:00-06:00\"), with commas between"
                ))
            })
        })
    }
}

impl fmt::Display for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weekdays = self.weekdays.iter().map(|day| format!("{:?}", Weekday::Monday.wrapping_add(*day)));
        let yearly = self.yearly.iter().map(|date| date.strftime("%B %-d").to_string());
        let windows = self.windows.iter().map(|(from, to)| format!("{from}-{to}"));
        let items: Vec<String> =
            weekdays.chain(yearly).chain(self.dates.iter().map(Date::to_string)).chain(windows).collect();
        f.write_str(&items.join(", "))
    }
}
