//! Creating a job from a task.

use axum::Form;
use axum::extract::rejection::FormRejection;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use scheduled_runtime::IfExists;
use serde::Deserialize;

use crate::command::{Command, NewJob, Operator};
use crate::error::HttpError;
use crate::params::non_blank;
use crate::ui::components;
use crate::ui::layout::Layout;
use crate::ui::links::link;
use crate::ui::schedule_editor::ScheduleForm;
use crate::ui::viewer::Viewer;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct NewJobForm {
    name: String,
    task: String,
    payload: String,
    #[serde(flatten)]
    draft: ScheduleForm,
}

impl NewJobForm {
    async fn create(&self, operator: &Operator) -> Result<(), HttpError> {
        let payload = serde_json::from_str(non_blank(&self.payload).unwrap_or("null")).map_err(|error| {
            HttpError::invalid(format!("the payload is not JSON: {error}; text needs double quotes"))
        })?;
        let settings = self.draft.settings().map(|(key, text)| (key.to_owned(), text.to_owned())).collect();
        let job = NewJob { task: self.task.clone(), payload, if_exists: IfExists::Fail, settings };
        operator.apply(self.name.trim(), Command::Create(job)).await.map(drop)
    }
}

pub(super) async fn show(viewer: Viewer) -> Markup {
    page(&NewJobForm::default(), None, &viewer)
}

pub(super) async fn create(
    viewer: Viewer,
    operator: Operator,
    fields: Result<Form<NewJobForm>, FormRejection>,
) -> Result<Response, HttpError> {
    let Form(fields) = fields?;
    Ok(match fields.create(&operator).await {
        Ok(()) => Redirect::to(&link("job", &[("name", fields.name.trim()), ("done", "Create")])).into_response(),
        Err(error) => {
            (error.status, page(&fields, Some(components::error_banner(&error.message)), &viewer)).into_response()
        }
    })
}

fn page(fields: &NewJobForm, notice: Option<Markup>, viewer: &Viewer) -> Markup {
    let content = html! {
        div.heading { h1 { "New job" } }
        div.card.narrow {
            @if !viewer.may_change() {
                (components::empty_state("Read-only", &html! { "No job can be created from here." }))
            } @else if viewer.admin.scheduler.tasks().next().is_none() {
                (components::empty_state("No tasks", &html! { "A new job runs a function that has " code { "#[task]" } " on it." }))
            } @else {
                (form(fields, viewer))
            }
        }
    };
    Layout { title: "New job", section: "jobs", refresh: ("new", 30), notice }.render(viewer, &content)
}

fn form(fields: &NewJobForm, viewer: &Viewer) -> Markup {
    html! {
        form.fields method="post" action="new" {
            fieldset {
                legend { "Task" }
                @for task in viewer.admin.scheduler.tasks() {
                    label.choice {
                        input type="radio" name="task" value=(task.name()) required checked[task.name() == fields.task];
                        span {
                            b { (task.name()) }
                            @if let Some(description) = task.description() { small { (description) } }
                            small { @if let Some(payload) = task.payload_type() { "Takes " code { (payload) } } @else { "Takes no payload" } }
                        }
                    }
                }
            }
            label { "Name" input name="name" value=(fields.name) required autocomplete="off" autocapitalize="off"; }
            label { "Payload, as JSON" textarea.code name="payload" rows="3" spellcheck="false" { (fields.payload) } }
            (fields.draft.editor(None, viewer))
            div { button.primary { "Create job" } }
        }
    }
}
