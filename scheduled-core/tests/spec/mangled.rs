use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use scheduled_core::spec::{Key, Options};
use scheduled_core::{Schedule, Trigger, TriggerContext, placeholder};

const PIECES: &[&str] = &[
    "cron ",
    "every ",
    "fixed_rate ",
    "after ",
    " in ",
    " from ",
    "at ",
    "fixed",
    "..",
    "${",
    "}",
    ":",
    "-",
    ",",
    " ",
    "*",
    "0",
    "1",
    "30",
    "9999",
    "99999999999999999999",
    "2027-01-31",
    "9999-12-31",
    "-009999-01-01",
    "T23:59",
    "Z",
    "PT",
    "s",
    "M",
    "d",
    "weeks",
    "months",
    "Sat",
    "Dec ",
    "UTC",
    "é",
    "İ",
    "\0",
    "\n",
];

#[test]
fn no_text_panics_and_what_is_accepted_round_trips() {
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..20_000 {
        let text: String = (0..rng.usize(..7)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
        if let Ok(schedule) = text.parse::<Schedule>() {
            assert_eq!(schedule.to_string().parse::<Schedule>().unwrap().describe(), schedule.describe(), "{text:?}");
        }
        let key =
            rng.choice([Key::Timeout, Key::Backoff, Key::StartAt, Key::EndAt, Key::Calendar, Key::Overlap]).unwrap();
        let (mut options, mut again) = (Options::default(), Options::default());
        if options.set(key, &text, Duration::from_hours(24)).is_ok() {
            again.set(key, &options.get(key).unwrap(), Duration::ZERO).unwrap();
            assert_eq!(again.get(key), options.get(key), "{text:?}");
            accepted += 1;
        }
        let resolved = placeholder::resolve(&text, &|_| Some("x".to_owned()));
        assert!(placeholder::is_present(&text) || resolved.unwrap().text == text);
    }
    assert!(accepted > 100);
}

#[test]
fn no_time_panics_and_what_is_accepted_round_trips() {
    let dates = ["2027-03-28", "2027-3-1", "20271031", "9999-12-31", "0000-01-01", "-009999-01-01", "1969-12-31", "é"];
    let times = ["", " 2:30", "T02:30", "t23:59:60", " 24:00", " 23:59:59.999999999", " é:00", "T"];
    let offsets = ["", "Z", " Z", "+02:00", " -25:59", "-00:00"];
    let zones = ["", " UTC", " in Europe/Berlin", " Pacific/Apia", "[Asia/Tokyo]", " [+09:00]", "[u-ca=iso8601]"];
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..3000 {
        let time: String = [&dates[..], &times, &offsets, &zones].map(|parts| *rng.choice(parts).unwrap()).concat();
        for text in [format!("at {time}"), format!("every month from {time}")] {
            let Ok(schedule) = text.parse::<Schedule>() else { continue };
            assert_eq!(schedule.to_string().parse::<Schedule>().unwrap().describe(), schedule.describe(), "{text:?}");
            _ = schedule.next(&TriggerContext::new(Timestamp::UNIX_EPOCH, TimeZone::UTC));
            accepted += 1;
        }
        let (mut options, mut again) = (Options::default(), Options::default());
        if options.set(Key::EndAt, &time, Duration::ZERO).is_ok() {
            again.set(Key::EndAt, &options.get(Key::EndAt).unwrap(), Duration::ZERO).unwrap();
            assert_eq!(again, options, "{time:?}");
        }
    }
    assert!(accepted > 500);
}
