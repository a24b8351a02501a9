use std::time::Duration;

use scheduled_core::spec::{Key, Options};
use scheduled_core::{Schedule, zone};

#[test]
fn text_round_trips_and_reads_as_english() {
    let table = [
        ("cron 0 0 2 * * * in Europe/Berlin", "at 02:00 every day (Europe/Berlin)"),
        ("cron quartz 0 0 12 ? * 6", "at 12:00 every Friday"),
        ("cron @reboot", "once, at start"),
        ("fixed_rate 1m", "every minute"),
        ("fixed_rate 1h 30m after 5s", "every 1 hour 30 minutes, starting after 5 seconds"),
        ("fixed_delay 2d", "2 days after each run ends"),
        ("after 250ms", "once, after 250 milliseconds"),
        ("at 2027-03-01T09:00:00Z", "once, at 2027-03-01 09:00:00 UTC"),
        (
            "every 2 weeks from 2027-01-04T09:00:00 in Asia/Tokyo",
            "at 09:00 every 2 weeks from 4 January 2027 (Asia/Tokyo)",
        ),
        ("every 1 month from 2027-01-31T00:00:00", "at 00:00 every month from 31 January 2027"),
        ("at 2027-03-01T00:00:00Z in Asia/Tokyo", "once, at 2027-03-01 09:00:00 (Asia/Tokyo)"),
        ("-", "never (turned off)"),
    ];
    for (text, english) in table {
        let schedule: Schedule = text.parse().unwrap();
        assert_eq!((schedule.to_string().as_str(), schedule.describe().as_str()), (text, english));
    }
}

#[test]
fn text_as_people_type_it_gives_the_clean_schedule() {
    let table = [
        ("0 2 * * *\r\n", "cron 0 2 * * *"),
        (" CRON\t0 2 * * *  IN europe/berlin", "cron 0 2 * * * in Europe/Berlin"),
        ("Fixed-Rate 90 Seconds", "fixed_rate 1m 30s"),
        ("Fixed Delay 5m", "fixed_delay 5m"),
        ("every day at 09:00 europe/berlin", "cron 0 0 9 * * * in Europe/Berlin"),
        ("Every Week From 2027-01-04 09:00", "every 1 week from 2027-01-04T09:00:00"),
        ("each friday at 12:00", "cron 0 0 12 * * Friday"),
        ("Every Day At 9:30 in UTC", "cron 0 30 9 * * * in UTC"),
        ("at 2027-03-01 10:00+01:00", "at 2027-03-01T09:00:00Z"),
        ("at 2027-03-01 10:00 +01:00", "at 2027-03-01T09:00:00Z"),
        ("At 2027-7-1 9:00 in europe/berlin", "at 2027-07-01T07:00:00Z in Europe/Berlin"),
        ("at 2027-03-01 09:00 Asia/Tokyo", "at 2027-03-01T00:00:00Z"),
        ("at 2027-03-01T09:00[Asia/Tokyo]", "at 2027-03-01T00:00:00Z"),
        ("at 2027-03-01 09:00 utc", "at 2027-03-01T09:00:00Z"),
        // Berlin skips the first of these times, and repeats the second.
        ("at 2027-03-28 02:30 Europe/Berlin", "at 2027-03-28T01:00:00Z"),
        ("at 2027-10-31 02:30 Europe/Berlin", "at 2027-10-31T00:30:00Z"),
        ("every week from 2027-01-04T09:00Z", "every 1 week from 2027-01-04T09:00:00 in UTC"),
        ("every week from 2027-01-04T09:00+09:00[Asia/Tokyo]", "every 1 week from 2027-01-04T09:00:00 in Asia/Tokyo"),
    ];
    for (typed, clean) in table {
        assert_eq!(typed.parse::<Schedule>().unwrap().to_string(), clean);
    }
}

#[test]
fn a_time_is_refused_rather_than_read_in_a_zone_that_it_does_not_mean() {
    for (typed, cause) in [
        ("at 2027-03-01 09:00", "different instant in each zone"),
        ("at 2027-07-01 09:00 EST", "is not a time"),
        ("at 2027-03-01 9:00 PM in UTC", "is not a time"),
        ("every day at 9:00 EST", "every Friday at 12:00"),
        ("every day at 9:00 PM", "every Friday at 12:00"),
        ("${AT:@daily}", "resolve_placeholders"),
        ("every week from 01-03-27", "is not a time"),
        ("at 2027-02-29 09:00 in UTC", "is not a time"),
        ("at 2027-03-01 09:00 Europe/Berln", "did you mean \"Europe/Berlin\""),
        ("every week from 2027-01-04T09:00+02:00", "cannot keep the offset"),
        ("every week from 2027-01-04T09:00Z[Asia/Tokyo]", "cannot keep the offset"),
        ("every week from 2027-01-04T09:00Z in Asia/Tokyo", "two zones"),
    ] {
        let error = typed.parse::<Schedule>().unwrap_err().to_string();
        assert!(error.contains(cause), "{typed}: {error}");
    }
}

#[test]
fn a_bound_keeps_the_zone_that_it_names() {
    for (typed, clean) in [
        ("2027-03-01T09:00[Asia/Tokyo]", "2027-03-01T00:00:00Z"),
        ("2027-03-01 9:00 in Asia/Tokyo", "2027-03-01T00:00:00Z"),
        ("2027-03-01 UTC", "2027-03-01T23:59:59.999999999Z"),
        ("20270301", "2027-03-01T23:59:59.999999999"),
        ("9999-12-31", "9999-12-31T23:59:59.999999999"),
    ] {
        let mut options = Options::default();
        options.set(Key::EndAt, typed, Duration::ZERO).unwrap();
        assert_eq!(options.get(Key::EndAt).unwrap(), clean);
    }
}

#[test]
fn an_unknown_zone_suggests_the_nearest() {
    for (typed, fix) in [
        ("Europe/Berln", "Europe/Berlin"),
        ("new york", "America/New_York"),
        ("GMT+2", "IANA name"),
        ("PST", "IANA name"),
    ] {
        let error = zone::find(typed).unwrap_err().to_string();
        assert!(error.contains(fix), "{error}");
    }
}

#[test]
fn every_option_round_trips() {
    let typed = [
        (Key::Group, " billing "),
        (Key::Description, "Bills."),
        (Key::Zone, "asia/tokyo"),
        (Key::Pool, "slow"),
        (Key::Priority, "-3"),
        (Key::Overlap, "REPLACE"),
        (Key::Misfire, "All\n"),
        (Key::Timeout, "90"),
        (Key::Retries, "03"),
        (Key::Backoff, "Fixed 5s"),
        (Key::Jitter, "PT1M"),
        (Key::Repeat, "7"),
        (Key::StartAt, "2027-03-01T09:00+01:00"),
        (Key::EndAt, "2027-12-31"),
        (Key::Calendar, "sat-SUN, 25 december"),
        (Key::Paused, "Yes"),
        (Key::RunOnStart, "true"),
        (Key::Scope, "Node"),
        (Key::Recover, "FALSE"),
    ];
    let (mut options, mut again) = (Options::default(), Options::default());
    for (key, text) in typed {
        options.set(key, text, Duration::from_secs(1)).unwrap();
    }
    assert_eq!((options.entries().count(), options.timeout), (typed.len(), Some(Duration::from_secs(90))));
    for (key, text) in options.entries() {
        again.set(key, &text, Duration::from_millis(1)).unwrap();
    }
    assert_eq!(again, options);
}
