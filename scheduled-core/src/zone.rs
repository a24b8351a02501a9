//! Time zones by name.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase};

use crate::{SpecError, parsing};

/// The zone with this IANA name, in any letter case.
///
/// The system's database comes first, because it gets updates without a rebuild. The bundled database is the fallback.
///
/// # Errors
///
/// The name is unknown. The message suggests the nearest one.
pub fn find(name: &str) -> Result<TimeZone, SpecError> {
    let name = parsing::bounded("the zone's name", name)?;
    let bundled = TimeZoneDatabase::bundled();
    let found = TimeZone::get(name).or_else(|_| bundled.get(name));
    found.ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        // Never suggest `Etc/GMT+2` for `GMT+2`: its sign is inverted, so it is two hours behind UTC.
        let known: Vec<String> =
            bundled.available().map(|name| name.to_string()).filter(|n| !n.contains("GMT")).collect();
        let (places, city) = (known.iter().map(String::as_str), name.replace(' ', "_"));
        let by_city = known.iter().find(|zone| zone.rsplit('/').next().is_some_and(|c| c.eq_ignore_ascii_case(&city)));
        let fix = match by_city
            .map(String::as_str)
            .or_else(|| parsing::nearest(name, places.filter(|zone| zone.contains('/'))))
        {
            Some(zone) => format!("did you mean {zone:?}?"),
            None => "use an IANA name, such as \"Europe/Berlin\" or \"UTC\"".to_owned(),
        };
        SpecError::new(format!("unknown time zone {name:?}; {fix}"))
    })
}

/// The instant of a local time. A repeated time gives the earlier instant, and a skipped time the end of the gap.
pub(crate) fn first_instant(zone: &TimeZone, time: DateTime) -> Option<Timestamp> {
    let ambiguous = zone.to_ambiguous_timestamp(time);
    let skipped = matches!(ambiguous.offset(), AmbiguousOffset::Gap { .. });
    let earlier = ambiguous.earlier().ok()?;
    if skipped { zone.following(earlier).next().map(|change| change.timestamp()) } else { Some(earlier) }
}
