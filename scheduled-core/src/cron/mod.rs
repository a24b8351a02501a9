//! Cron expressions: parsing them, finding their next instants, and describing them in English.
//!
//! `parse` turns the text into two sets of bit masks, `times` and `dates`. Those find the next match in local time, and
//! `daylight_saving` converts it to an instant.

mod dates;
mod daylight_saving;
mod describe;
mod dialect;
mod error;
mod field;
mod months;
mod parse;
mod times;

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use smol_str::SmolStr;

use dates::Dates;
pub use dialect::Dialect;
pub use error::CronError;
use times::Times;

/// A cron expression that is known to be valid.
///
/// It reads the crontab, Spring and Quartz forms. [`str::parse`] picks the [`Dialect`] by the number of fields, and
/// [`Cron::parse_as`] takes the one you name.
///
/// ```
/// use jiff::{Timestamp, tz::TimeZone};
/// use scheduled_core::Cron;
///
/// let cron: Cron = "0 0 2 * * *".parse()?;
/// assert_eq!(cron.describe(), "at 02:00 every day");
///
/// let noon: Timestamp = "2027-01-15T12:00Z".parse()?;
/// let next = cron.next_after(noon, &TimeZone::get("Europe/Berlin")?);
/// assert_eq!(next, Some("2027-01-16T02:00+01:00".parse()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Two values are equal when they have the same dialect and the same text, white space aside. Cloning does not
/// allocate.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cron {
    times: Times,
    dates: Dates,
    text: SmolStr,
    dialect: Dialect,
}

impl Cron {
    /// Reads an expression in the given dialect.
    ///
    /// ```
    /// use scheduled_core::{Cron, Dialect};
    ///
    /// assert_eq!(Cron::parse_as("0 0 12 ? * 6", Dialect::Spring)?.describe(), "at 12:00 every Saturday");
    /// assert_eq!(Cron::parse_as("0 0 12 ? * 6", Dialect::Quartz)?.describe(), "at 12:00 every Friday");
    /// # Ok::<(), scheduled_core::CronError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the text is not an expression of that dialect, matches no date, or is longer than 4 KiB.
    pub fn parse_as(text: &str, dialect: Dialect) -> Result<Self, CronError> {
        parse::parse(text, Some(dialect))
    }

    /// The dialect that the expression was read in. A nickname such as `@daily` is unix unless one was named.
    #[must_use]
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The first instant strictly later than `after` at which the schedule fires in `zone`, or `None` if it has ended.
    ///
    /// When the zone's clocks change:
    /// - Matches in the skipped time become one run at its end, unless the schedule fires in all 24 hours.
    /// - Matches in the repeated time fire twice only if the schedule fires in all 24 hours, or in more than one
    ///   minute of the hour. Otherwise they fire only the first time.
    ///
    /// ```
    /// use jiff::tz::TimeZone;
    /// use scheduled_core::Cron;
    ///
    /// // On this night Zurich goes from 02:00 straight to 03:00.
    /// let cron: Cron = "30 2 * * *".parse()?;
    /// let next = cron.next_after("2027-03-28T00:00+01:00".parse()?, &TimeZone::get("Europe/Zurich")?);
    /// assert_eq!(next, Some("2027-03-28T03:00+02:00".parse()?));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        // The search starts at the next whole second. `as_second` rounds toward zero, so for a fractional time before
        // 1970 it has rounded up already.
        let from = after.as_second() + i64::from(after.subsec_nanosecond() >= 0);
        Timestamp::from_second(daylight_saving::first_instant(self, from, zone)?).ok()
    }

    /// Every instant strictly later than `after` at which the schedule fires in `zone`, in order.
    ///
    /// ```
    /// use jiff::tz::TimeZone;
    /// use scheduled_core::Cron;
    ///
    /// let month_end: Cron = "0 18 L * *".parse()?;
    /// let runs = month_end.iter_after("2028-01-01T00:00Z".parse()?, &TimeZone::UTC);
    /// let runs: Vec<String> = runs.take(2).map(|at| at.to_string()).collect();
    /// assert_eq!(runs, ["2028-01-31T18:00:00Z", "2028-02-29T18:00:00Z"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn iter_after(&self, after: Timestamp, zone: &TimeZone) -> impl Iterator<Item = Timestamp> + use<> {
        let (cron, zone, mut last) = (self.clone(), zone.clone(), after);
        std::iter::from_fn(move || {
            last = cron.next_after(last, &zone)?;
            Some(last)
        })
    }

    /// The schedule in plain English, as a phrase that can follow "runs". The wording is for people, and may change.
    ///
    /// ```
    /// use scheduled_core::Cron;
    ///
    /// assert_eq!("*/15 * * * *".parse::<Cron>()?.describe(), "every 15 minutes");
    /// assert_eq!("0 9 * * FRIL".parse::<Cron>()?.describe(), "at 09:00 on the last Friday of every month");
    /// # Ok::<(), scheduled_core::CronError>(())
    /// ```
    #[must_use]
    pub fn describe(&self) -> String {
        describe::describe(&self.times, &self.dates)
    }
}

impl FromStr for Cron {
    type Err = CronError;

    /// Reads five fields as unix, six as spring and seven as quartz. It refuses six fields as ambiguous if the day of
    /// the month is `?` and Spring and Quartz would read the weekdays differently.
    fn from_str(text: &str) -> Result<Self, CronError> {
        parse::parse(text, None)
    }
}

/// The expression as it was written, with single spaces between its fields.
impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cron").field(&self.text).field(&self.dialect).finish()
    }
}
