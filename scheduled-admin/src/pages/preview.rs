//! The HTML fragment that the schedule editor fetches as the operator types.

use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use maud::Markup;
use serde::Deserialize;

use crate::error::HttpError;
use crate::ui::schedule_editor::ScheduleForm;
use crate::ui::viewer::Viewer;

#[derive(Deserialize)]
pub(super) struct PreviewParams {
    job: Option<String>,
    #[serde(flatten)]
    draft: ScheduleForm,
}

pub(super) async fn show(
    viewer: Viewer,
    params: Result<Query<PreviewParams>, QueryRejection>,
) -> Result<Markup, HttpError> {
    let Query(params) = params?;
    let job = viewer.admin.job_if_named(params.job.as_deref()).await?;
    Ok(params.draft.preview(job.as_ref(), &viewer))
}
