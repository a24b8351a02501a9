use std::fmt;
use std::str::FromStr;

use crate::{SpecError, parsing};

macro_rules! keys {
    ($($variant:ident $name:literal,)+) => {
        /// The name of a job's option.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Key {
            $(#[doc = concat!("`", $name, "`")] $variant,)+
        }

        impl Key {
            /// Every option.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The option's name as it is written.
            #[must_use]
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }
        }
    };
}

keys! {
    Cron "cron", FixedRate "fixed_rate", FixedDelay "fixed_delay", Trigger "trigger", InitialDelay "initial_delay",
    Zone "zone", Dialect "dialect", TimeUnit "time_unit",
    Name "name", Group "group", Description "description", Pool "pool", Priority "priority",
    Overlap "overlap", Misfire "misfire", Timeout "timeout", Retries "retries", Backoff "backoff", Jitter "jitter",
    Repeat "repeat", StartAt "start_at", EndAt "end_at", Calendar "calendar",
    Paused "paused", RunOnStart "run_on_start", OnError "on_error", Scope "scope", Recover "recover",
}

/// What other schedulers call the same thing.
const OTHER_NAMES: &[(&str, Key)] = &[
    ("timezone", Key::Zone),
    ("tz", Key::Zone),
    ("every", Key::FixedRate),
    ("interval", Key::FixedRate),
    ("period", Key::FixedRate),
    ("rate", Key::FixedRate),
    ("delay", Key::FixedDelay),
    ("schedule", Key::Cron),
    ("scheduler", Key::Pool),
    ("executor", Key::Pool),
    ("unit", Key::TimeUnit),
    ("retry", Key::Retries),
    ("id", Key::Name),
];

impl Key {
    /// The options that, with the triggers, decide when occurrences fall.
    pub const TIMING: [Self; 5] = [Self::Zone, Self::Repeat, Self::StartAt, Self::EndAt, Self::Calendar];

    /// Whether the option says when the job runs. An attribute has one of these.
    #[must_use]
    pub const fn is_trigger(self) -> bool {
        matches!(self, Self::Cron | Self::FixedRate | Self::FixedDelay | Self::Trigger)
    }

    /// Whether the option's value is a duration.
    #[must_use]
    pub const fn is_duration(self) -> bool {
        use Key::{Backoff, FixedDelay, FixedRate, InitialDelay, Jitter, Timeout};
        matches!(self, FixedRate | FixedDelay | InitialDelay | Timeout | Backoff | Jitter)
    }

    /// Whether the option is true or false.
    #[must_use]
    pub const fn is_flag(self) -> bool {
        matches!(self, Self::Paused | Self::RunOnStart | Self::Recover)
    }

    /// Whether the option belongs to its own attribute's trigger rather than to the whole job.
    pub(super) const fn is_per_trigger(self) -> bool {
        self.is_trigger() || matches!(self, Self::InitialDelay | Self::Zone | Self::Dialect | Self::TimeUnit)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Key {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let text = parsing::bounded("the option's name", text)?;
        let own_names = || Self::ALL.iter().map(|key| (key.name(), *key));
        if let Some((_, key)) = own_names().find(|(name, _)| *name == text) {
            return Ok(key);
        }
        let all_names = || own_names().chain(OTHER_NAMES.iter().copied());
        let nearest = parsing::nearest(text.trim_end_matches("String"), all_names().map(|(name, _)| name));
        let fix = match all_names().find(|(name, _)| Some(*name) == nearest) {
            Some((_, key)) => format!("did you mean `{key}`?"),
            None => format!("the options are {}", own_names().map(|(name, _)| name).collect::<Vec<_>>().join(", ")),
        };
        Err(SpecError::new(format!("unknown option `{}`; {fix}", text.escape_debug())))
    }
}
