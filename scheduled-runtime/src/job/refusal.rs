//! The errors that calls about a job are refused with, in memory and in a store alike.

use scheduled_core::rules::Refusal;

use crate::{Error, ErrorKind};

pub(crate) fn unknown_job(name: &str) -> Error {
    let shown: String = name.chars().take(300).collect();
    Error::new(ErrorKind::UnknownJob, format!("no job is named {shown:?}"))
}

pub(crate) fn job_is_gone() -> Error {
    Error::new(ErrorKind::UnknownJob, "the job has ended or was removed")
}

pub(crate) fn never_runs() -> Error {
    let why = "its last occurrence has passed, or its bounds and calendar leave none";
    Error::invalid(format!("the job would never run: {why}"))
}

pub(crate) fn never_fires() -> Error {
    refused(&Refusal::NeverFires)
}

pub(crate) fn refused(refusal: &Refusal) -> Error {
    let kind = match refusal {
        Refusal::Invalid(_) | Refusal::NeverFires => ErrorKind::Invalid,
        Refusal::NotFailed | Refusal::Superseded => ErrorKind::Refused,
    };
    Error::new(kind, refusal.to_string())
}

pub(crate) fn name_taken(name: &str) -> Error {
    let fix = "use another name, or `.if_exists(IfExists::Replace)` or `.if_exists(IfExists::Keep)`";
    Error::new(ErrorKind::NameTaken, format!("a job is named {name:?} already; {fix}"))
}

pub(crate) fn annotated_name(name: &str) -> Error {
    Error::new(ErrorKind::NameTaken, format!("an annotated job is named {name:?}; use another name"))
}
