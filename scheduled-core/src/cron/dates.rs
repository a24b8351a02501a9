//! The dates that an expression matches. A date is a count of days since 1 January 1970.

use std::sync::Arc;

use super::field::FIRST_YEAR;
use super::months;
use super::times::first_bit_from;

pub(super) const DAY: i64 = 86_400;
pub(super) const ALL_DAYS: u32 = (1 << 31) - 1;
pub(super) const ALL_MONTHS: u16 = (1 << 12) - 1;
pub(super) const ALL_WEEKDAYS: u8 = (1 << 7) - 1;

/// One bit mask for each date field. Bit 0 is the 1st in `days`, January in `months` and Sunday in `weekdays`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Dates {
    pub(super) days: u32,
    pub(super) months: u16,
    pub(super) weekdays: u8,
    /// Whether a date needs to match only one of `days` and `weekdays`, as in crontab. Otherwise it must match both.
    pub(super) either_day_field: bool,
    /// Behind a pointer, to keep `Dates` small. Most expressions have none.
    pub(super) special: Option<Arc<Special>>,
}

/// The parts of an expression that plain masks cannot hold: `L`, `W`, `#` and the year.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Special {
    /// Bit `n` is `L-n`.
    pub(super) from_end: u32,
    /// Bit `n` is the weekday nearest day `n + 1`, so bit 0 is `1W`.
    pub(super) nearest: u32,
    /// Bit `n` is `L-nW`.
    pub(super) nearest_from_end: u32,
    /// A mask of weekdays for each of `#1` to `#5`.
    pub(super) nth_weekdays: [u8; 5],
    /// A mask of the weekdays that have `L` after them, as in `FRIL`.
    pub(super) last_weekdays: u8,
    pub(super) years: Option<Years>,
}

/// A bit set of years. Bit 0 of the first word is 1970.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Years([u64; 4]);

impl Years {
    pub(super) fn insert(&mut self, bit: u32) {
        self.0[bit as usize / 64] |= 1 << (bit % 64);
    }

    /// The first year that is not before `from`, both counted from 1970.
    fn first_from(&self, from: u32) -> Option<u32> {
        (from / 64..4)
            .find_map(|word| Some(word * 64 + first_bit_from(self.0[word as usize], from.saturating_sub(word * 64))?))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        std::iter::successors(self.first_from(0), |year| self.first_from(year + 1)).map(|year| FIRST_YEAR + year)
    }
}

impl Dates {
    /// The first matching date that is not before `from`.
    #[inline]
    pub(super) fn first_from(&self, from: i64) -> Option<i64> {
        if self.days == ALL_DAYS && self.months == ALL_MONTHS && self.special.is_none() {
            return Some(from + i64::from(days_on_weekdays(self.weekdays, weekday(from)).trailing_zeros()));
        }
        self.search_months(from)
    }

    /// Whether no date ever matches.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        // A shortcut: every month has days 1 to 28, and each of them falls on every weekday sooner or later.
        let surely_matches = self.days & whole_month(28) != 0 && self.weekdays != 0 && self.years().is_none();
        !surely_matches && self.first_from(0).is_none()
    }

    fn years(&self) -> Option<&Years> {
        self.special.as_ref()?.years.as_ref()
    }

    fn search_months(&self, from: i64) -> Option<i64> {
        let years = self.years();
        let (cycle_start, from) = match years {
            Some(_) if from >= months::CYCLE_DAYS => return None,
            Some(_) => months::split_cycle(from.max(0)),
            None => months::split_cycle(from),
        };
        let two_years = u32::from(self.months) << 12 | u32::from(self.months);
        let mut month = months::containing(from);
        loop {
            month += (two_years >> (month % 12)).trailing_zeros();
            if let Some(years) = years {
                let year = years.first_from(month / 12)?;
                if year != month / 12 {
                    month = year * 12;
                    continue;
                }
            }
            let (start, length) = months::start_and_length(month)?;
            if let Some(day) = first_bit_from(self.days_of_month(start, length).into(), from.saturating_sub(start)) {
                return Some(cycle_start + i64::from(start + day));
            }
            month += 1;
        }
    }

    /// A mask of the matching days in the month that starts on the date `start` and has `length` days.
    fn days_of_month(&self, start: u32, length: u32) -> u32 {
        if self.weekdays == ALL_WEEKDAYS && self.special.is_none() {
            return self.days & whole_month(length);
        }
        let starts_on = weekday(start.into());
        let (mut by_day, mut by_weekday) = (self.days, days_on_weekdays(self.weekdays, starts_on));
        if let Some(special) = &self.special {
            by_day |= special.by_day(length, starts_on);
            by_weekday |= special.by_weekday(length, starts_on);
        }
        (if self.either_day_field { by_day | by_weekday } else { by_day & by_weekday }) & whole_month(length)
    }
}

impl Special {
    /// The masks in `nth_weekdays`, and then `last_weekdays`.
    pub(super) fn counted_weekdays(&self) -> impl Iterator<Item = u8> + Clone {
        self.nth_weekdays.into_iter().chain([self.last_weekdays])
    }

    fn by_day(&self, length: u32, starts_on: u32) -> u32 {
        let counted_back = |mask: u32| mask.reverse_bits() >> (32 - length);
        let targets = (self.nearest & whole_month(length)) | counted_back(self.nearest_from_end);
        if targets == 0 {
            return counted_back(self.from_end);
        }
        let (saturdays, sundays) =
            (targets & days_on_weekdays(1 << 6, starts_on), targets & days_on_weekdays(1, starts_on));
        // `W` never leaves the month: a Saturday on the 1st moves on to Monday, and a Sunday on the last day moves back
        // to Friday.
        let last = 1 << (length - 1);
        let from_saturdays = saturdays >> 1 | (saturdays & 1) << 2;
        let from_sundays = (sundays & !last) << 1 | (sundays & last) >> 2;
        counted_back(self.from_end) | (targets & !(saturdays | sundays)) | from_saturdays | from_sundays
    }

    fn by_weekday(&self, length: u32, starts_on: u32) -> u32 {
        if self.nth_weekdays == [0; 5] && self.last_weekdays == 0 {
            return 0;
        }
        let in_week = |weekdays: u8, first_day: u32| days_on_weekdays(weekdays, starts_on) & 0x7f << first_day;
        let last = in_week(self.last_weekdays, length - 7);
        (0..5).zip(self.nth_weekdays).fold(last, |days, (week, weekdays)| days | in_week(weekdays, week * 7))
    }
}

fn whole_month(length: u32) -> u32 {
    (1 << length) - 1
}

/// A mask of the days, among 32 in a row, that fall on one of `weekdays`. The first day's weekday is `starts_on`.
fn days_on_weekdays(weekdays: u8, starts_on: u32) -> u32 {
    let weekdays = u32::from(weekdays);
    let week = (weekdays << 7 | weekdays) >> starts_on & 0x7f;
    week.wrapping_mul(1 | 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28)
}

/// Sunday is 0.
#[expect(clippy::cast_possible_truncation, reason = "a remainder of 7")]
fn weekday(date: i64) -> u32 {
    const THURSDAY: i64 = 4;
    (date + THURSDAY).rem_euclid(7) as u32
}
