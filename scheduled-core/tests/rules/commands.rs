use scheduled_core::rules::{Command, Refusal};
use scheduled_core::spec::Spec;

use crate::job::Job;

const ONCE: &str = "after 1s, retries=1, backoff=1h";

#[test]
fn a_command_is_refused_where_it_would_do_harm_or_nothing() {
    let reschedule = |text| Command::Reschedule(Spec::parse_triggers(text).unwrap());
    let rows = [
        ("", Command::Retry, "not failed"),
        ("1 start fail", Command::Retry, "not failed"),
        ("1 start succeed", Command::Retry, "not failed"),
        ("1 start refuse", Command::Retry, "allowed"),
        ("1 start refuse", Command::RunNow, "allowed"),
        ("1 start refuse supersede", Command::Retry, "allowed"),
        ("1 start refuse supersede", Command::Remove, "allowed"),
        ("1 start refuse supersede", Command::RunNow, "superseded"),
        ("1 start refuse supersede", reschedule("after 1s"), "superseded"),
        ("", reschedule("cron 0 0 0 1 1 * 2000"), "never fires"),
        ("", reschedule("fixed_delay 1s; after 1s"), "invalid"),
    ];
    for (past, command, expected) in rows {
        let job = Job::after(ONCE, past);
        let answer = match command.decide(&job.state, &job.env()) {
            Ok(_) => "allowed",
            Err(Refusal::NotFailed) => "not failed",
            Err(Refusal::Superseded) => "superseded",
            Err(Refusal::NeverFires) => "never fires",
            Err(Refusal::Invalid(_)) => "invalid",
        };
        assert_eq!(answer, expected, "{command:?} after {past:?}");
    }
}

#[test]
fn a_call_on_many_jobs_runs_none_again_by_accident() {
    // Whether `run_now`, `pause`, `resume`, `retry` and `remove` apply.
    let rows = [
        ("", [true, true, true, false, true]),
        ("1 start succeed", [false, false, false, false, true]),
        ("1 start pause refuse", [false, false, true, true, true]),
        ("1 start refuse supersede", [false, false, false, false, true]),
    ];
    for (past, expected) in rows {
        let commands = [Command::RunNow, Command::Pause, Command::Resume, Command::Retry, Command::Remove];
        assert_eq!(
            commands.map(|command| command.applies_in_bulk(&Job::after(ONCE, past).state)),
            expected,
            "{past:?}"
        );
    }
}

#[test]
fn run_now_and_retry_start_each_attempt_once() {
    let rows = [
        (ONCE, "1 start fail run_now start succeed 9999 start", "1.1 1.2"),
        (ONCE, "1 start fail pause run_now run_now start succeed start resume start", "1.1 1.2"),
        ("after 1s, retries=2", "1 start fail pause run_now start fail 9999 start", "1.1 1.2"),
        (ONCE, "1 start refuse retry start fail 9999 start", "1.1 1.1 1.2"),
        (ONCE, "1 start refuse pause retry start", "1.1"),
        (ONCE, "1 start refuse pause run_now start", "1.1 1.1"),
        (ONCE, "1 start succeed run_now start", "1.1 2.1"),
        ("fixed_rate 1d, retries=1, backoff=1h", "start fail run_now start succeed start", "1.1 1.2"),
        ("fixed_rate 1d, retries=1, backoff=1h, overlap=allow", "start fail run_now start", "1.1 2.1"),
    ];
    for (text, script, expected) in rows {
        assert_eq!(Job::after(text, script).attempts(), expected, "{text}: {script}");
    }
}
