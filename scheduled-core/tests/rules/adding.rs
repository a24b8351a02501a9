use scheduled_core::IfExists::{Fail, Keep, KeepWaiting, Replace};
use scheduled_core::rules::{Addition, Conflict, Event, Existing, Retention, superseded_name};

use crate::job::{Job, second, spec};

const ONCE: &str = "after 1s, retries=1";
const HOURLY: &str = "cron 0 0 * * * *";
const DELETE: Conflict = Conflict::Delete { keeps_pause: false };

#[test]
fn a_taken_name_is_decided_by_what_the_old_job_is_doing() {
    use Conflict::{Keep as Kept, Redeclare, Refuse, Rename, Restart};
    let twice = "fixed_rate 1s, repeat=2";
    // The old job and its past, the new job, and the answers for `Fail`, `Keep`, `KeepWaiting` and `Replace`.
    let rows = [
        (ONCE, "", ONCE, [Refuse, Kept, Kept, Restart]),
        (ONCE, "pause 5", ONCE, [Refuse, Kept, Kept, Restart]),
        (ONCE, "1 start", ONCE, [Refuse, Kept, Restart, Restart]),
        (ONCE, "1 start replace", ONCE, [Refuse, Kept, Kept, Restart]),
        (ONCE, "1 start fail", ONCE, [Refuse, Kept, Kept, Restart]),
        (ONCE, "1 start refuse 999999", ONCE, [Rename, Kept, Rename, DELETE]),
        (ONCE, "1 start succeed 86400", ONCE, [DELETE, Kept, DELETE, DELETE]),
        (ONCE, "1 start succeed 86401", ONCE, [DELETE; 4]),
        (ONCE, "remember 1 start succeed 100", ONCE, [DELETE, Kept, DELETE, DELETE]),
        (ONCE, "remember 1 start succeed 101", ONCE, [DELETE; 4]),
        (ONCE, "1 start pause succeed", ONCE, [DELETE, Kept, DELETE, Conflict::Delete { keeps_pause: true }]),
        (ONCE, "", HOURLY, [Refuse, Kept, Kept, Restart]),
        (HOURLY, "", ONCE, [Refuse, Kept, Kept, Restart]),
        (HOURLY, "3600 start", "cron 0 30 * * * *", [Refuse, Kept, Kept, Redeclare]),
        (HOURLY, "end", HOURLY, [DELETE, Kept, DELETE, DELETE]),
        (twice, "start succeed 1 start succeed", twice, [DELETE, Kept, DELETE, Redeclare]),
        (twice, "start succeed 1 start succeed", "fixed_rate 2s, repeat=2", [DELETE, Kept, DELETE, DELETE]),
    ];
    for (old, past, new, expected) in rows {
        let (job, new) = (Job::after(old, past), spec(new));
        let decide = |is_annotated| {
            let existing = Existing { state: &job.state, declared: &job.spec, is_annotated, ended_at: second(1) };
            let addition = |if_exists| Addition { spec: &new, if_exists, unique_for: None };
            [Fail, Keep, KeepWaiting, Replace].map(|if_exists| addition(if_exists).against(&existing, &job.env()))
        };
        assert_eq!(decide(false), expected, "{old} after {past:?}");
        assert_eq!(decide(true), [Refuse, Kept, Refuse, Refuse], "{old} after {past:?}");
    }
}

#[test]
fn a_redeclared_job_keeps_what_has_not_changed() {
    let (rate, paused) = ("fixed_rate 10s after 100s, repeat=2", "fixed_rate 10s after 100s, repeat=2, paused=true");
    // The old job and its past, the new job, and the next two occurrences, of which there are none while it is paused.
    let rows: [(_, _, _, &[u64]); _] = [
        (rate, "50", rate, &[100, 110]),
        (rate, "100 start succeed", rate, &[110]),
        (rate, "100 start succeed", "fixed_rate 20s, repeat=2", &[120, 140]),
        (rate, "pause 50", rate, &[]),
        (rate, "50", paused, &[]),
        (paused, "50", rate, &[100, 110]),
        (paused, "pause 50", rate, &[]),
        ("fixed_rate 10s, repeat=1", "start succeed 5", "fixed_rate 10s, repeat=2", &[10]),
    ];
    for (old, past, new, expected) in rows {
        let mut job = Job::after(old, past);
        let before = std::mem::replace(&mut job.spec, spec(new));
        job.step(Conflict::redeclared(&before, &job.spec));
        let upcoming: Vec<_> = job.state.upcoming(job.env()).take(2).collect();
        assert_eq!(
            upcoming,
            expected.iter().copied().map(second).collect::<Vec<_>>(),
            "{old} after {past:?}, then {new}"
        );
    }
}

#[test]
fn a_deploy_runs_a_late_occurrence_only_if_the_new_schedule_names_it() {
    // The past of an hourly job, its new schedule, the next occurrence, and how many were missed.
    let rows = [
        ("3700", "cron 0 0,30 * * * *", 3600, 0),
        ("3700", "cron 0 30 * * * *", 5400, 1),
        ("3700", "cron 0 1 * * * *", 3660, 1),
        ("3600 wait 3700", "cron 0 0,30 * * * *", 3600, 0),
        ("3600 wait 3700", "cron 0 30 * * * *", 5400, 1),
        ("3500", "cron 0 30 * * * *", 5400, 0),
    ];
    for (past, new, next, missed) in rows {
        let mut job = Job::after(HOURLY, past);
        job.spec = spec(new);
        job.step(Event::Redeclared { since: second(0) });
        assert_eq!((job.state.next_run(), job.state.missed()), (Some(second(next)), missed), "{past:?}, then {new}");
    }
}

#[test]
fn a_job_is_kept_for_the_reason_that_it_has() {
    let rows = [
        (ONCE, "1 start fail", Retention::Active),
        (ONCE, "1 start succeed", Retention::History),
        (ONCE, "remember 1 start refuse 999", Retention::Failed),
        (ONCE, "remember 1 start succeed 100", Retention::Remembered(second(101))),
        (ONCE, "remember 1 start succeed 101", Retention::History),
        (ONCE, "1 start fail cancel", Retention::History),
        ("fixed_rate 1s, repeat=1", "start refuse", Retention::History),
    ];
    for (text, past, expected) in rows {
        let job = Job::after(text, past);
        assert_eq!(Retention::of(&job.state, second(1), job.now), expected, "{text} after {past:?}");
    }
}

#[test]
fn a_generated_name_fits_the_limit() {
    assert_eq!(superseded_name("refund-7", 255), "refund-7#00000000000000ff");
    assert_eq!(superseded_name(&"€".repeat(85), 1).len(), 254);
}
