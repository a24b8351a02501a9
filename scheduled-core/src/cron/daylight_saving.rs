//! Converts matches in local time to instants, allowing for daylight saving.
//!
//! Instants are seconds since 1970 in UTC, and a local time is an instant plus its offset.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Cron;
use super::dates::{ALL_DAYS, DAY};
use super::times::ALL_HOURS;

/// No offset from UTC is as large as this.
const OFFSET_LIMIT: i64 = 26 * 3600;
/// An upper bound on the time that one clock change skips or repeats.
const CHANGE_LIMIT: i64 = 2 * OFFSET_LIMIT;

/// The first instant, not before `from`, at which `cron` fires.
#[inline]
pub(super) fn first_instant(cron: &Cron, from: i64, zone: &TimeZone) -> Option<i64> {
    if *zone == TimeZone::UTC { first_local(cron, from) } else { in_zone(cron, from, zone) }
}

/// The fast path. If the clocks change near neither the start nor the match, one offset lookup for each is enough.
fn in_zone(cron: &Cron, from: i64, zone: &TimeZone) -> Option<i64> {
    // If the match is far from the start under every possible offset, the offset at the start is not needed.
    if cron.dates.days != ALL_DAYS
        && let Some(local) = first_local(cron, from - OFFSET_LIMIT).filter(|local| *local >= from + OFFSET_LIMIT)
    {
        return stable_offset(zone, local).map(|offset| local - offset).or_else(|| across_changes(cron, from, zone));
    }
    let Some(offset) = stable_offset(zone, from) else { return across_changes(cron, from, zone) };
    let local = first_local(cron, from + offset)?;
    if local - offset - from < CHANGE_LIMIT {
        return Some(local - offset);
    }
    match stable_offset(zone, local - offset) {
        Some(offset) => Some(local - offset),
        None => across_changes(cron, from, zone),
    }
}

/// The offset at an instant, if the clocks do not change within [`CHANGE_LIMIT`] of it.
#[inline]
fn stable_offset(zone: &TimeZone, at: i64) -> Option<i64> {
    let end = Timestamp::from_second(at + CHANGE_LIMIT).ok()?;
    let offset = match zone.preceding(end).next() {
        Some(change) if change.timestamp().as_second() > at - CHANGE_LIMIT => return None,
        Some(change) => change.offset(),
        None => zone.to_offset(end),
    };
    Some(offset.seconds().into())
}

/// The slow path. It goes through the clock changes in order, until it finds a match before the next change.
fn across_changes(cron: &Cron, mut from: i64, zone: &TimeZone) -> Option<i64> {
    let every_hour = cron.times.hours == ALL_HOURS;
    let fires_when_repeated = every_hour || !cron.times.minutes.is_power_of_two();
    'walk: loop {
        // Start before `from`, because `from` may lie in the time that an earlier change repeats.
        let start = Timestamp::from_second(from - CHANGE_LIMIT).unwrap_or(Timestamp::MIN);
        let mut offset = i64::from(zone.to_offset(start).seconds());
        for change in zone.following(start) {
            let (at, new_offset) = (change.timestamp().as_second(), i64::from(change.offset().seconds()));
            if from < at {
                let local = first_local(cron, from + offset);
                if let Some(local) = local
                    && local - offset < at
                {
                    return Some(local - offset);
                }
                if at - from > CHANGE_LIMIT {
                    // Later changes are too far away to set the clock back before `from`, so skip ahead to just before
                    // the match.
                    from = at.max(local? - OFFSET_LIMIT);
                    continue 'walk;
                }
                from = at;
            }
            if new_offset > offset {
                let skips_a_match = || first_local(cron, at + offset).is_some_and(|local| local < at + new_offset);
                if from == at && !every_hour && skips_a_match() {
                    return Some(at);
                }
            } else if !fires_when_repeated {
                from = from.max(at + offset - new_offset);
            }
            offset = new_offset;
        }
        return Some(first_local(cron, from + offset)? - offset);
    }
}

/// The first matching local time that is not before `from`.
#[inline]
fn first_local(cron: &Cron, from: i64) -> Option<i64> {
    let today = from.div_euclid(DAY);
    let later_today = cron.times.first_from(u32::try_from(from - today * DAY).ok()?);
    let date = cron.dates.first_from(today + i64::from(later_today.is_none()))?;
    let time = later_today.filter(|_| date == today).unwrap_or_else(|| cron.times.first());
    Some(date * DAY + i64::from(time))
}
