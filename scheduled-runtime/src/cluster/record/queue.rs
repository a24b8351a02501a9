//! The `wake_queue` column, such as `o:0:send_mail`: a kind, a priority and a task.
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
        let suspect = kind.strip_prefix('s').and_then(|limit| limit.parse().ok()).map(SuspectLimit::at_most);
        // Suspects were running already, so they do not go to the back of a backlog of one-shots.
        let class = if kind == "o" { Class::OneShot } else { Class::Recurring };
        Some(Self {
            class,
            suspect,
            priority: priority.parse().ok()?,
            task: Some(task).filter(|task| !task.is_empty()),
        })
    }

    pub(super) fn name(self) -> String {
        let (priority, task) = (self.priority, self.task.unwrap_or_default());
        match (self.suspect, self.class) {
            (Some(limit), _) => format!("s{}:{priority}:{task}", limit.count()),
            (None, Class::OneShot) => format!("o:{priority}:{task}"),
            (None, Class::Recurring) => format!("r:{priority}:{task}"),
        }
    }
}
