//! How many jobs start in each minute of the coming day.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Moment;
use crate::preview::preview_env;
use crate::rules::{Env, Rhythm, State};
use crate::spec::Spec;

const MINUTES: usize = 24 * 60;
const NAMES_KEPT: usize = 6;

/// The coming 24 hours, minute by minute, from `Scheduler::forecast`.
#[derive(Clone, Debug)]
pub struct Forecast {
    minutes: Vec<ForecastMinute>,
}

/// The jobs that have an occurrence in one minute.
#[derive(Clone, Debug)]
pub struct ForecastMinute {
    start: Moment,
    count: usize,
    /// Job names, each with the number of minutes in which that job fires. The lowest number comes first.
    examples: Vec<(usize, Arc<str>)>,
}

impl Forecast {
    /// All 1,440 minutes, from the present one on.
    #[must_use]
    pub fn minutes(&self) -> &[ForecastMinute] {
        &self.minutes
    }

    fn starting(now: Moment) -> Self {
        let first = Moment::MIN.after(Duration::from_mins(now.since(Moment::MIN).as_secs() / 60));
        let starts = (0..).map(|minute| first.after(Duration::from_mins(minute))).take(MINUTES);
        Self { minutes: starts.map(|start| ForecastMinute { start, count: 0, examples: Vec::new() }).collect() }
    }

    /// When its last minute ends.
    #[doc(hidden)]
    #[must_use]
    pub fn end(&self) -> Moment {
        self.minutes[MINUTES - 1].start.after(Duration::from_mins(1))
    }

    /// Adds `count` jobs that all have the occurrences of this one. `names` has some of their names.
    #[doc(hidden)]
    pub fn add(&mut self, state: &State, env: Env<'_>, count: usize, names: &[Arc<str>]) {
        let first = self.minutes[0].start;
        let index = |minute: Moment| usize::try_from(minute.since(first).as_secs() / 60).ok().filter(|i| *i < MINUTES);
        let indexes: Vec<usize> = state.upcoming_minutes(env).map_while(index).collect();
        for index in &indexes {
            self.minutes[*index].count += count;
            self.minutes[*index].add_examples(indexes.len(), names);
        }
    }
}

impl ForecastMinute {
    /// When the minute starts.
    #[must_use]
    pub fn start(&self) -> Timestamp {
        self.start.timestamp()
    }

    /// How many jobs are due in it. A job that fires several times in the minute counts once.
    #[must_use]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The names of up to six of them. Jobs that fire least often come first, because they explain a peak best.
    pub fn examples(&self) -> impl Iterator<Item = &str> {
        self.examples.iter().map(|(_, name)| &**name)
    }

    fn add_examples(&mut self, frequency: usize, names: &[Arc<str>]) {
        for name in names {
            if self.examples.get(NAMES_KEPT - 1).is_some_and(|(highest, _)| *highest <= frequency) {
                return;
            }
            let place = self.examples.partition_point(|(other, _)| *other <= frequency);
            self.examples.insert(place, (frequency, name.clone()));
            self.examples.truncate(NAMES_KEPT);
        }
    }
}

/// Jobs that have the same occurrences.
#[derive(Debug)]
struct AlikeJobs {
    spec: Spec,
    state: State,
    count: usize,
    names: Vec<Arc<str>>,
}

/// Builds a [`Forecast`] from many jobs, and works out the occurrences once for all those that fire together.
#[derive(Debug)]
pub struct ForecastBuilder {
    forecast: Forecast,
    now: Moment,
    zone: TimeZone,
    alike: HashMap<Rhythm, AlikeJobs>,
}

impl ForecastBuilder {
    /// `zone` is for jobs that name none.
    #[must_use]
    pub fn new(now: Moment, zone: TimeZone) -> Self {
        Self { forecast: Forecast::starting(now), now, zone, alike: HashMap::new() }
    }

    /// Counts one job.
    pub fn add(&mut self, name: Arc<str>, spec: Spec, state: State) {
        let env = preview_env(&spec, self.now, &self.zone);
        let Some(rhythm) = state.rhythm(&env) else { return self.forecast.add(&state, env, 1, &[name]) };
        let jobs = self.alike.entry(rhythm).or_insert_with(|| AlikeJobs { spec, state, count: 0, names: Vec::new() });
        jobs.count += 1;
        jobs.names.extend((jobs.count <= NAMES_KEPT).then_some(name));
    }

    /// The forecast of all the jobs that were added.
    #[must_use]
    pub fn finish(mut self) -> Forecast {
        // In a fixed order, so that the examples do not change from one call to the next.
        let mut alike: Vec<&AlikeJobs> = self.alike.values().collect();
        alike.sort_unstable_by_key(|jobs| &jobs.names[0]);
        for jobs in alike {
            self.forecast.add(&jobs.state, preview_env(&jobs.spec, self.now, &self.zone), jobs.count, &jobs.names);
        }
        self.forecast
    }
}
