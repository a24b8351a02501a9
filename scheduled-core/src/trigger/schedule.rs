//! `Schedule`: a trigger of any kind, with its zone and initial delay.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::interval::Interval;
use crate::{Cron, Moment, SpecError, Trigger, TriggerContext, duration, zone};

/// One trigger of a job, as the functions in [`trigger`](crate::trigger) make it.
///
/// A built-in one has a text form that round-trips through `Display` and `FromStr`:
///
/// ```
/// use scheduled_core::Schedule;
///
/// let schedule: Schedule = "cron 0 0 3 * * * in Europe/Berlin".parse()?;
/// assert_eq!(schedule.describe(), "at 03:00 every day (Europe/Berlin)");
/// assert_eq!(schedule.to_string(), "cron 0 0 3 * * * in Europe/Berlin");
/// # Ok::<(), scheduled_core::SpecError>(())
/// ```
///
/// | Text | Same as |
/// |---|---|
/// | `cron 0 3 * * *`, `cron quartz 0 0 3 ? * 6`, or an expression alone | [`cron`](super::cron()), [`cron_as`](super::cron_as) |
/// | `fixed_rate 90s`, `fixed_delay 5m` | [`fixed_rate`](super::fixed_rate), [`fixed_delay`](super::fixed_delay) |
/// | `after 30m` | [`after`](super::after) |
/// | `at 2030-01-01T09:00Z`, `at 2030-01-01 09:00 in Asia/Tokyo` | [`at`](super::at) |
/// | `every 2 weeks from 2030-01-07 09:00` | [`every`](super::every) |
/// | `every day at 09:00`, `every Friday at 12:00` | [`daily`](super::daily), [`weekly`](super::weekly) |
/// | `-` | [`off`](super::off) |
///
/// Any of them may be followed by `after DURATION` for an initial delay, and then by `in ZONE`.
#[derive(Clone)]
#[must_use]
pub struct Schedule {
    pub(crate) kind: Kind,
    /// Boxed to keep `Schedule` small, because most triggers have neither a zone nor a delay.
    modifiers: Option<Box<Modifiers>>,
}

/// Durations are in nanoseconds.
#[derive(Clone)]
pub(crate) enum Kind {
    Cron(Arc<Cron>),
    Every(Arc<Interval>),
    #[cfg(feature = "cron")]
    CronCrate(Arc<::cron::Schedule>),
    FixedRate(u64),
    FixedDelay(u64),
    After(u64),
    At(Moment),
    Reboot,
    Off,
    Custom(Arc<Box<dyn Trigger>>),
}

#[derive(Clone, Default)]
struct Modifiers {
    zone: Option<TimeZone>,
    /// A duration, stored as that long after [`Moment::MIN`], because a `Moment` is half the size of a `Duration`.
    initial_delay: Option<Moment>,
}

impl Schedule {
    /// Gives the trigger its own IANA zone, which overrides the job's.
    ///
    /// # Errors
    ///
    /// The zone is unknown.
    pub fn in_zone(self, name: &str) -> Result<Self, SpecError> {
        Ok(self.with_zone(zone::find(name)?))
    }

    pub(crate) fn with_zone(mut self, zone: TimeZone) -> Self {
        self.modifiers.get_or_insert_default().zone = Some(zone);
        self
    }

    /// The same trigger in its job's zone, if it reads local time and has no zone of its own.
    pub(crate) fn in_job_zone(&self, zone: Option<&TimeZone>) -> Self {
        match zone {
            Some(zone) if self.zone().is_none() && self.reads_local_time() => self.clone().with_zone(zone.clone()),
            _ => self.clone(),
        }
    }

    /// Fires nothing until `delay` has passed since the job was added.
    pub fn initial_delay(mut self, delay: Duration) -> Self {
        self.modifiers.get_or_insert_default().initial_delay = Some(Moment::MIN.after(delay));
        self
    }

    /// The trigger's own zone, if it has one.
    #[inline]
    #[must_use]
    pub fn zone(&self) -> Option<&TimeZone> {
        self.modifiers.as_ref()?.zone.as_ref()
    }

    #[inline]
    pub(crate) fn delay(&self) -> Option<Duration> {
        Some(self.modifiers.as_ref()?.initial_delay?.since(Moment::MIN))
    }

    /// Whether its occurrences depend on the zone. Those of cron do, and those of a fixed rate or an instant do not.
    #[must_use]
    pub fn reads_local_time(&self) -> bool {
        !self.kind.is_monotonic() && !self.kind.is_one_shot() && !matches!(self.kind, Kind::Off)
    }

    /// Whether the trigger is code, which has no text form and cannot be stored.
    #[must_use]
    pub fn is_custom(&self) -> bool {
        #[cfg(feature = "cron")]
        if matches!(self.kind, Kind::CronCrate(_)) {
            return true;
        }
        matches!(self.kind, Kind::Custom(_))
    }

    /// The schedule in plain English. For a custom trigger, this calls its [`Trigger::describe`].
    #[must_use]
    pub fn describe(&self) -> String {
        let length = |nanos: &u64| duration::describe(Duration::from_nanos(*nanos));
        let what = match &self.kind {
            Kind::Cron(cron) => cron.describe(),
            Kind::Every(interval) => interval.describe(),
            #[cfg(feature = "cron")]
            Kind::CronCrate(schedule) => format!("on the cron schedule {schedule}"),
            Kind::FixedRate(period) => match length(period).split_once(' ') {
                Some(("1", unit)) if !unit.contains(' ') => format!("every {unit}"),
                _ => format!("every {}", length(period)),
            },
            Kind::FixedDelay(delay) => format!("{} after each run ends", length(delay)),
            Kind::After(delay) => format!("once, after {}", length(delay)),
            Kind::At(instant) => match self.zone() {
                Some(zone) => format!("once, at {}", zone.to_datetime(instant.timestamp()).strftime("%F %T")),
                None => format!("once, at {}", instant.timestamp().strftime("%F %T UTC")),
            },
            Kind::Reboot => "once, at start".to_owned(),
            Kind::Off => return "never (turned off)".to_owned(),
            Kind::Custom(trigger) => trigger.describe(),
        };
        let zone = self.zone().and_then(TimeZone::iana_name).map(|name| format!(" ({name})"));
        let delay = self.delay().map(|delay| format!(", starting after {}", duration::describe(delay)));
        format!("{what}{}{}", zone.unwrap_or_default(), delay.unwrap_or_default())
    }
}

impl Kind {
    /// The first occurrence after `after`, for cron and calendar intervals. `None` for the other kinds.
    #[inline]
    pub(crate) fn on_calendar_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match self {
            Self::Cron(cron) => cron.next_after(after, zone),
            Self::Every(interval) => interval.next_after(after, zone),
            #[cfg(feature = "cron")]
            Self::CronCrate(schedule) => super::cron_crate::next_after(schedule, after, zone),
            _ => None,
        }
    }

    /// Whether the kind measures elapsed time, so that setting the wall clock does not move it.
    pub(crate) fn is_monotonic(&self) -> bool {
        matches!(self, Self::FixedRate(_) | Self::FixedDelay(_) | Self::After(_) | Self::Reboot)
    }

    pub(crate) fn is_one_shot(&self) -> bool {
        matches!(self, Self::After(_) | Self::At(_) | Self::Reboot)
    }

    /// Whether it repeats at times that are known in advance, and do not depend on when runs end.
    pub(crate) fn is_recurring(&self) -> bool {
        !self.is_one_shot() && !matches!(self, Self::FixedDelay(_) | Self::Custom(_) | Self::Off)
    }
}

/// Lets a custom trigger build on a built-in one.
impl Trigger for Schedule {
    fn next(&self, cx: &TriggerContext) -> Option<Timestamp> {
        let start = Moment::from(cx.now()).after(self.delay().unwrap_or_default());
        let next = match (&self.kind, cx.last_scheduled().map(Moment::from)) {
            (Kind::Custom(trigger), _) => return trigger.next(cx),
            (Kind::FixedRate(period), Some(last)) => last.plus(*period),
            (Kind::FixedDelay(delay), Some(last)) => cx.last_finished().map_or(last, Moment::from).plus(*delay),
            (Kind::FixedRate(_) | Kind::FixedDelay(_) | Kind::Reboot, None) => start,
            (Kind::After(delay), None) => start.plus(*delay),
            (Kind::At(instant), None) => *instant,
            (kind, last) => {
                return kind.on_calendar_after(last.unwrap_or(start).timestamp(), self.zone().unwrap_or(cx.zone()));
            }
        };
        Some(next.timestamp())
    }

    fn describe(&self) -> String {
        Self::describe(self)
    }

    #[inline]
    fn into_schedule(self) -> Schedule {
        self
    }
}

impl From<Kind> for Schedule {
    #[inline]
    fn from(kind: Kind) -> Self {
        Self { kind, modifiers: None }
    }
}

impl From<Cron> for Schedule {
    fn from(cron: Cron) -> Self {
        Kind::Cron(Arc::new(cron)).into()
    }
}

impl Trigger for Cron {
    fn next(&self, cx: &TriggerContext) -> Option<Timestamp> {
        self.next_after(cx.last_scheduled().unwrap_or(cx.now()), cx.zone())
    }

    fn describe(&self) -> String {
        Self::describe(self)
    }

    fn into_schedule(self) -> Schedule {
        self.into()
    }
}
