//! The buttons that change a job, and what their forms send.

use axum::response::Redirect;
use maud::{Markup, html};
use scheduled_runtime::{JobState, JobStatus};
use serde::Deserialize;

use super::links::job_link;
use super::schedule_editor::ScheduleForm;
use crate::command::{Command, Operator};
use crate::error::HttpError;

#[derive(Deserialize)]
pub(crate) struct ControlForm {
    pub(crate) name: String,
    pub(crate) action: Action,
    #[serde(flatten)]
    pub(crate) draft: ScheduleForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) enum Action {
    Run,
    Retry,
    Pause,
    Resume,
    Cancel,
    Reschedule,
    Reset,
    Remove,
}

impl ControlForm {
    /// Applies the command, then redirects to `page`, which shows a confirmation.
    pub(crate) async fn apply(&self, operator: &Operator, page: &str) -> Result<Redirect, HttpError> {
        let command = match self.action {
            Action::Run => Command::Run,
            Action::Retry => Command::Retry,
            Action::Pause => Command::Pause,
            Action::Resume => Command::Resume,
            Action::Cancel => Command::Cancel,
            Action::Reschedule => Command::Reschedule(self.draft.triggers()?),
            Action::Reset => Command::Reset,
            Action::Remove => Command::Remove,
        };
        operator.apply(&self.name, command).await?;
        let separator = if page.contains('?') { '&' } else { '?' };
        Ok(Redirect::to(&format!("{page}{separator}done={:?}", self.action)))
    }
}

/// The confirmation for the `done` query parameter.
pub(crate) fn notice(done: &str) -> Option<Markup> {
    let text = match done {
        "Run" => "Asked the job to run.",
        "Retry" => "Gave the job a fresh set of attempts.",
        "Pause" => "Paused. A run in progress goes on.",
        "Resume" => "Resumed.",
        "Cancel" => "Cancelled the runs in progress.",
        "Reschedule" => "Saved the new schedule.",
        "Reset" => "Returned to the declared schedule.",
        "Remove" => "Removed the job.",
        "Create" => "Created the job.",
        _ => return None,
    };
    Some(html! { p.toast { (text) } })
}

/// The buttons that a job has both in the list and on its page.
pub(crate) fn main_buttons(job: &JobStatus) -> Markup {
    let is_failed = job.state() == JobState::Failed;
    html! {
        @if is_failed { (button(job, Action::Retry, "Retry")) } @else { (button(job, Action::Run, "Run now")) }
        // A failed job has nothing to pause, but an earlier pause would hold back its retry.
        @if job.is_paused() {
            (button(job, Action::Resume, "Resume"))
        } @else if !is_failed {
            (button(job, Action::Pause, "Pause"))
        }
    }
}

/// The id includes the job's name, so that the script can keep the focus on this button when the page refreshes.
pub(crate) fn button(job: &JobStatus, action: Action, label: &str) -> Markup {
    // Pause and Resume replace each other, so they share an id.
    let id = if action == Action::Resume { Action::Pause } else { action };
    let question = match action {
        Action::Cancel => Some("Cancel the runs in progress of"),
        Action::Remove => Some("Remove for good the job"),
        _ => None,
    };
    html! {
        button id=(format!("{id:?}-{}", job_link(job.name()))) .danger[question.is_some()]
            name="action" value=(format!("{action:?}")) aria-label={ (label) ": " (job.name()) }
            data-confirm=[question.map(|question| format!("{question} {}?", job.name()))] { (label) }
    }
}

/// With `in_place`, the script sends the form without leaving the page.
pub(crate) fn form(job: &JobStatus, page: &str, in_place: bool, content: &Markup) -> Markup {
    html! {
        form.controls method="post" action=(page) data-in-place[in_place] {
            input type="hidden" name="name" value=(job.name());
            (content)
        }
    }
}
