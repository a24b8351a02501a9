//! The examples as real processes: output, signals and exit.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

const PATIENCE: Duration = Duration::from_mins(1);

/// A running example, and the lines of its standard output and standard error.
struct Program {
    child: Child,
    lines: Receiver<String>,
    seen: Vec<String>,
}

impl Program {
    fn start(command: &mut Command) -> Self {
        let ((reader, writer), (sender, lines)) = (std::io::pipe().unwrap(), channel());
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        std::thread::spawn(move || BufReader::new(reader).lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines, seen: Vec::new() }
    }

    fn next_with(&mut self, part: &str) {
        while !self.read().contains(part) {}
    }

    fn has_printed(&mut self, part: &str) {
        if !self.seen.iter().any(|line| line.contains(part)) {
            self.next_with(part);
        }
    }

    fn read(&mut self) -> &str {
        let line =
            self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("it went silent after {:#?}", self.seen));
        assert!(self.seen.len() < 200, "{:#?}", self.seen);
        self.seen.push(line);
        &self.seen[self.seen.len() - 1]
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn backup(folder: &std::path::Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_backup"));
    command.args([folder.join("data"), folder.join("copies")]).env("BACKUP_CRON", "* * * * * *");
    command
}

#[test]
fn the_tour_fires_every_kind_and_drains_on_ctrl_c() {
    let mut tour = Program::start(&mut Command::new(env!("CARGO_BIN_EXE_tour")));
    for part in ["cron:", "fixed rate:", "will retry", "gave up"] {
        tour.has_printed(part);
    }
    tour.next_with("working for 2 s");
    tour.signal(Signal::INT);
    tour.next_with("fixed delay: done");
    tour.next_with("0 cut off");
    assert!(tour.child.wait().unwrap().success());
}

#[test]
fn a_plain_main_whose_system_lacks_its_zones_backs_up_and_ends_on_sigterm() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("data"), "precious").unwrap();
    // jiff passes over an empty TZDIR for the system's database, but takes one that holds any file.
    let mut program = Program::start(backup(folder.path()).env("TZDIR", folder.path()).env("TZ", "Asia/Tokyo"));
    program.has_printed("(Europe/Berlin)");
    program.has_printed("wrote");
    program.next_with("wrote");
    program.signal(Signal::TERM);
    assert!(program.child.wait().unwrap().success());
    let copy = std::fs::read_dir(folder.path().join("copies")).unwrap().next().unwrap().unwrap();
    assert_eq!(std::fs::read_to_string(copy.path()).unwrap(), "precious");
}

#[test]
fn a_second_signal_ends_the_grace_and_a_hung_sync_job_does_not_hold_up_exit() {
    let folder = tempfile::tempdir().unwrap();
    // Opening a named pipe blocks until someone writes to it.
    assert!(Command::new("mkfifo").arg(folder.path().join("data")).status().unwrap().success());
    let mut program = Program::start(&mut backup(folder.path()));
    while !folder.path().join("copies").exists() {
        assert_eq!(program.child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(10));
    }
    std::thread::sleep(Duration::from_millis(500));
    program.signal(Signal::TERM);
    program.signal(Signal::INT);
    program.has_printed("1 cut off (backup::backup)");
    assert!(!program.seen.concat().contains("in 30."), "{:#?}", program.seen);
    assert!(program.child.wait().unwrap().success());
}

#[test]
fn a_bad_value_in_the_environment_stops_the_start_and_is_named() {
    for (variable, value) in [("BACKUP_CRON", "0 0 25 * * *"), ("TZ", "Europe/Berln"), ("SCHEDULED_STANDBY", "perhaps")]
    {
        let output = backup("unused".as_ref()).env(variable, value).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(variable) && message.contains(value), "{message}");
    }
}

#[test]
fn with_no_logger_a_failure_shows_on_standard_error() {
    let mut program = Program::start(&mut Command::new(env!("CARGO_BIN_EXE_token_refresh")));
    program.next_with(r#"WARN: job "token_refresh::Tokens::refresh" failed, and will be retried: 503"#);
    program.next_with("requests now carry token-1");
}

#[test]
fn the_heartbeat_writes_its_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Program::start(Command::new(env!("CARGO_BIN_EXE_heartbeat")).arg(file.path())).next_with("alive");
    assert!(std::fs::read_to_string(file.path()).unwrap().ends_with('Z'));
}

#[cfg(feature = "tasks")]
#[test]
fn only_the_unpaid_order_is_cancelled() {
    let mut program = Program::start(&mut Command::new(env!("CARGO_BIN_EXE_orders")));
    program.next_with("cancelled");
    assert_eq!(program.seen, ["order 1 placed", "order 2 placed", "order 1 paid", "order 2 cancelled"]);
}
