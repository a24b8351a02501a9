//! The `wake_queue` column, such as `o:0:send_mail`: a class, a priority and a task. For suspects in a crash, their
//! limit follows the class, as in `o4:0:send_mail`.
//!
//! Jobs in one queue differ only in when they are due, so one index serves both their order and the question of which
//! nodes can run them.

use scheduled_core::rules::{Class, SuspectLimit};

#[derive(Clone, Copy, Debug)]
pub(crate) struct QueueKind<'a> {
    pub(crate) class: Class,
    /// Set for runs that were in a crash.
    pub(crate) suspect: Option<SuspectLimit>,
    pub(crate) priority: i32,
    /// `None` for annotated jobs.
    pub(crate) task: Option<&'a str>,
}

impl<'a> QueueKind<'a> {
    /// `None` for a row that was written by SQL or in format 1.
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        let (kind, rest) = name.split_once(':')?;
        let (priority, task) = rest.split_once(':')?;
        let (class, limit) = kind.split_at_checked(1)?;
        let suspect = limit.parse().ok().map(SuspectLimit::at_most);
        let class = if class == "o" { Class::OneShot } else { Class::Recurring };
        Some(Self {
            class,
            suspect,
            priority: priority.parse().ok()?,
            task: Some(task).filter(|task| !task.is_empty()),
        })
    }

    /// The class that it takes turns with. Suspects were running already, so they do not wait behind a backlog.
    pub(crate) fn turn(self) -> Class {
        if self.suspect.is_some() { Class::Recurring } else { self.class }
    }

    pub(super) fn name(self) -> String {
        let (priority, task) = (self.priority, self.task.unwrap_or_default());
        let class = if self.class == Class::OneShot { 'o' } else { 'r' };
        match self.suspect {
            Some(limit) => format!("{class}{}:{priority}:{task}", limit.count()),
            None => format!("{class}:{priority}:{task}"),
        }
    }
}
