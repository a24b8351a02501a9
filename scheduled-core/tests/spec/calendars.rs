use std::sync::Arc;

use jiff::civil::{date, time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use scheduled_core::spec::{Options, Spec};
use scheduled_core::{Calendar, trigger};

#[test]
fn an_ambiguous_date_is_refused() {
    for text in
        ["01-02", "01/02/2027", "Feb 30", "09:00-09:00", "weekends", "2027-02-02..2027-02-01", "2027-01-01..9999-01-01"]
    {
        assert!(text.parse::<Calendar>().unwrap_err().to_string().contains(text));
    }
}

#[test]
fn the_next_allowed_instant_matches_a_minute_by_minute_search() {
    let (mut rng, zone) = (fastrand::Rng::with_seed(7), TimeZone::get("Europe/Berlin").unwrap());
    for _ in 0..300 {
        let (from, to, weekday) = (rng.i8(0..4), rng.i8(1..24), rng.choice(["Sat", "Mon", "Fri"]).unwrap());
        let (from, to) = if rng.bool() { (from, to) } else { (to, from) };
        let calendar: Calendar = format!("{from}:30-{to}:00, {weekday}, Oct 29, 2027-03-26").parse().unwrap();
        let is_allowed = |instant: &Timestamp| {
            let now = zone.to_datetime(*instant);
            let (minute, from, to) =
                (i32::from(now.hour()) * 60 + i32::from(now.minute()), i32::from(from) * 60 + 30, i32::from(to) * 60);
            let is_closed_day = [weekday, "Oct 29", "2027-03-26"]
                .iter()
                .any(|day| now.strftime("%a %b %d %F").to_string().contains(day));
            !is_closed_day && (minute - from).rem_euclid(1440) >= (to - from).rem_euclid(1440)
        };
        let change: Timestamp = rng.choice(["2027-03-28T01:00Z", "2027-10-31T01:00Z"]).unwrap().parse().unwrap();
        let start = change + SignedDuration::from_mins(rng.i64(-20..20) * rng.choice([10, 200]).unwrap());
        let expected = (0..9999).map(|n| start + SignedDuration::from_mins(n * 10)).find(is_allowed);
        assert_eq!(calendar.next_allowed(start, &zone), expected, "{calendar} from {start}");
    }
}

#[test]
fn a_range_of_dates_includes_both_ends() {
    assert_eq!("2027-12-31 .. 2028-01-02".parse::<Calendar>(), "2027-12-31, 2028-01-01, 2028-01-02".parse());
}

#[track_caller]
fn assert_opens(calendar: &Calendar, from: &str, expected: &str) {
    let berlin = TimeZone::get("Europe/Berlin").unwrap();
    assert_eq!(calendar.next_allowed(from.parse().unwrap(), &berlin), expected.parse().ok(), "{calendar} from {from}");
    assert_eq!(calendar.to_string().parse().as_ref(), Ok(calendar));
}

#[test]
fn a_window_goes_by_the_clocks_over_midnight_and_through_daylight_saving() {
    for ((from, to), start, expected) in [
        (((22, 0), (6, 0)), "2027-01-10T21:59:59+01:00", "2027-01-10T21:59:59+01:00"),
        (((22, 0), (6, 0)), "2027-01-10T22:00+01:00", "2027-01-11T06:00+01:00"),
        (((22, 0), (6, 0)), "2027-01-11T00:00+01:00", "2027-01-11T06:00+01:00"),
        (((22, 0), (6, 0)), "2027-01-11T06:00+01:00", "2027-01-11T06:00+01:00"),
        (((22, 0), (0, 0)), "2027-12-31T23:00+01:00", "2028-01-01T00:00+01:00"),
        (((9, 0), (9, 0)), "2027-01-10T09:00+01:00", "2027-01-10T09:00+01:00"),
        // 02:00 to 03:00 is skipped.
        (((22, 0), (6, 0)), "2027-03-27T23:00+01:00", "2027-03-28T06:00+02:00"),
        (((1, 0), (2, 30)), "2027-03-28T01:30+01:00", "2027-03-28T03:00+02:00"),
        (((2, 30), (4, 0)), "2027-03-28T03:00+02:00", "2027-03-28T04:00+02:00"),
        // 02:00 to 03:00 is repeated.
        (((22, 0), (6, 0)), "2027-10-30T23:00+02:00", "2027-10-31T06:00+01:00"),
        (((1, 0), (2, 30)), "2027-10-31T01:30+02:00", "2027-10-31T02:30+02:00"),
        (((1, 0), (2, 30)), "2027-10-31T02:10+01:00", "2027-10-31T02:30+01:00"),
        (((2, 0), (3, 0)), "2027-10-31T02:10+02:00", "2027-10-31T03:00+01:00"),
        (((2, 30), (4, 0)), "2027-10-31T02:40+02:00", "2027-10-31T02:00+01:00"),
    ] {
        let calendar = Calendar::new().except_between(time(from.0, from.1, 0, 0), time(to.0, to.1, 0, 0));
        assert_opens(&calendar, start, expected);
    }
}

#[test]
fn a_yearly_date_is_that_day_in_the_zone_and_no_other() {
    for ((month, day), start, expected) in [
        ((2, 29), "2028-02-29T00:00+01:00", "2028-03-01T00:00+01:00"),
        ((2, 29), "2027-02-28T12:00+01:00", "2027-02-28T12:00+01:00"),
        ((2, 29), "2027-03-01T00:00+01:00", "2027-03-01T00:00+01:00"),
        ((2, 28), "2027-02-28T12:00+01:00", "2027-03-01T00:00+01:00"),
        ((2, 28), "2028-02-28T12:00+01:00", "2028-02-29T00:00+01:00"),
        ((1, 1), "2027-12-31T23:30Z", "2028-01-02T00:00+01:00"),
        ((10, 31), "2027-10-31T00:00+02:00", "2027-11-01T00:00+01:00"),
    ] {
        assert_opens(&Calendar::new().except_yearly(month, day).unwrap(), start, expected);
    }
    for (month, day) in [(2, 30), (13, 1), (0, 1), (4, 31), (1, -1)] {
        assert!(Calendar::new().except_yearly(month, day).unwrap_err().to_string().starts_with("no year has"));
    }
}

/// A store keeps the text, and a job whose text cannot be read back never runs.
#[test]
fn a_calendar_that_a_job_accepts_can_be_read_back() {
    let days = |count| Calendar::new().except_dates(date(1969, 12, 31).series(1.day()).take(count));
    let check = |calendar: Calendar| {
        let mut options = Options::default();
        options.calendar = Some(Box::new(calendar));
        Spec::new([trigger::off()].into_iter().collect(), Some(Arc::new(options)))
    };
    check(days(10_001)).unwrap();
    assert_opens(&days(10_001), "1970-01-01T00:00Z", "1997-05-19T00:00+02:00");
    assert_eq!(check(days(30_001)).unwrap_err().to_string(), "the calendar has 30000 dates; the limit is 10000");
}
