//! A stored job's function, under the job's own name.

use std::sync::Arc;

use super::job::StoredJob;
use super::{Node, Ticket};
use crate::JobContext;
use crate::job::TaskCall;
use crate::job::{Code, Function, Label, Source, Started};

enum Stored {
    Annotated(Arc<Code>),
    /// It is bound when it is called, since reading a payload runs the user's code.
    Task {
        is_blocking: bool,
    },
}

impl Function for Stored {
    fn call(&self, cx: JobContext) -> Started {
        if let Self::Annotated(code) = self {
            return code.function.call(cx);
        }
        let call = cx.0.plan.code.label().task.as_ref().expect("only a job that this node has code for is claimed");
        match cx.scheduler().0.declarations.bind_task(call) {
            Ok(job) => job.code.function.call(cx),
            Err(error) => Started::Returned(Err(error.into())),
        }
    }

    fn is_blocking(&self) -> bool {
        match self {
            Self::Annotated(code) => code.function.is_blocking(),
            Self::Task { is_blocking } => *is_blocking,
        }
    }
}

impl Node {
    /// For a job that this node has no code for, the result serves only to report with.
    pub(super) fn code_of(&self, job: &StoredJob, payload: Option<&str>, ticket: Arc<Ticket>) -> Arc<Code> {
        let task = job.row.definition.task.as_deref();
        let annotated = self.declared.code(&job.row.name).filter(|_| task.is_none());
        let label = Label {
            name: Some(ticket.name.clone()),
            #[cfg(feature = "metrics")]
            group: job.row.definition.group.clone(),
            on_error: annotated.and_then(|code| code.label().on_error.clone()),
            source: if task.is_some() { Source::Closure } else { Source::Attribute },
            task: task.map(|name| TaskCall::new(name, payload)),
            stored: Some(ticket),
        };
        let is_blocking =
            task.and_then(|name| self.scheduler.0.declarations.task(name)).is_some_and(|task| !task.is_async());
        Code::labelled(annotated.cloned().map_or(Stored::Task { is_blocking }, Stored::Annotated), label)
    }
}
