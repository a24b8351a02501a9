//! A job that is stepped by a script of words.

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use scheduled_core::Moment;
use scheduled_core::rules::{Effect, Env, Event, Outcome, Run, State};
use scheduled_core::spec::{Options, Spec};

static UTC: TimeZone = TimeZone::UTC;

pub(crate) struct Job {
    pub(crate) spec: Spec,
    pub(crate) state: State,
    pub(crate) now: Moment,
    pub(crate) started: Vec<Run>,
    pub(crate) lost: usize,
}

/// Seconds from a midnight.
pub(crate) fn second(second: u64) -> Moment {
    Moment::MIN.after(Duration::from_hours(500_016) + Duration::from_secs(second))
}

/// Triggers, then any options: `after 1s, retries=2`.
pub(crate) fn spec(text: &str) -> Spec {
    let (mut parts, mut options) = (text.split(", "), Options::default());
    let triggers = Spec::parse_triggers(parts.next().unwrap()).unwrap();
    for (key, value) in parts.map(|option| option.split_once('=').unwrap()) {
        options.set(key.parse().unwrap(), value, Duration::from_millis(1)).unwrap();
    }
    Spec::new(triggers, Some(Arc::new(options))).unwrap()
}

impl Job {
    /// Adds the job at second 0, and plays the script.
    pub(crate) fn after(text: &str, script: &str) -> Self {
        Self::with(spec(text), script)
    }

    pub(crate) fn with(spec: Spec, script: &str) -> Self {
        let mut job = Self { spec, state: State::default(), now: second(0), started: Vec::new(), lost: 0 };
        job.step(Event::Added);
        job.play(script);
        job
    }

    pub(crate) fn env(&self) -> Env<'_> {
        Env { spec: &self.spec, now: self.now, zone: &UTC, misfire_threshold: Duration::from_mins(1), seed: 7 }
    }

    pub(crate) fn step(&mut self, event: Event) {
        let (mut state, mut effects) = (self.state.clone(), Vec::new());
        state.step(event, &self.env(), &mut effects);
        self.state = state;
        for effect in effects {
            match effect {
                Effect::Start(run) => self.started.push(run),
                Effect::Lost(_) => self.lost += 1,
                _ => {}
            }
        }
    }

    /// A number moves the clock to that second. `start` offers a slot, and the endings are of the latest attempt.
    pub(crate) fn play(&mut self, script: &str) {
        for word in script.split_whitespace() {
            let run = self.started.last().map_or(0, |run| run.number);
            let event = match word {
                "start" => Event::Due { room: true },
                "wait" => Event::Due { room: false },
                "succeed" => Event::Finished { run, outcome: Outcome::Succeeded },
                "fail" => Event::Finished { run, outcome: Outcome::Failed { retryable: true } },
                "refuse" => Event::Finished { run, outcome: Outcome::Failed { retryable: false } },
                "pause" => Event::Pause,
                "resume" => Event::Resume,
                "cancel" => Event::Cancel,
                "end" => Event::End,
                "run_now" => Event::RunNow,
                "retry" => Event::Retry,
                "replace" => Event::Added,
                "supersede" => Event::Superseded,
                "remember" => Event::Remember(Duration::from_secs(100)),
                time => {
                    self.now = second(time.parse().unwrap());
                    continue;
                }
            };
            self.step(event);
        }
    }

    /// Each attempt that has started, as `run.attempt`.
    pub(crate) fn attempts(&self) -> String {
        self.started.iter().map(|run| format!("{}.{}", run.number, run.attempt)).collect::<Vec<_>>().join(" ")
    }
}
