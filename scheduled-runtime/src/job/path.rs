//! Finding an annotated job by the end of its path, such as `refresh` for `app::Tokens::refresh`.

use super::unknown_job;
use crate::{Error, ErrorKind};

/// The one of `paths` that is `name`, or else the only one that ends in `::name`.
pub(crate) fn find_path<'a>(name: &str, paths: impl Iterator<Item = &'a str>) -> Result<&'a str, Error> {
    let has_suffix = |path: &&str| path.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"));
    let mut matches: Vec<&str> = paths.filter(has_suffix).collect();
    matches.sort_unstable_by_key(|path| (path.len(), *path));
    match matches[..] {
        [] => Err(unknown_job(name)),
        [first, ..] if first == name || matches.len() == 1 => Ok(first),
        _ => Err(Error::new(
            ErrorKind::AmbiguousName,
            format!("{name:?} could be any of {matches:?}; use more of the path"),
        )),
    }
}

/// Adds the nearest annotated job's name to the error for an unknown one.
pub(crate) fn with_suggestion<'a>(error: Error, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    // Bounded, since this runs under the lock, and removing a job that is gone is an everyday call.
    let is_short = |name: &&str| name.len() <= 64;
    let known = known.map(last_segment).filter(is_short).take(100);
    let typed = Some(last_segment(name)).filter(|name| is_short(name) && error.kind() == ErrorKind::UnknownJob);
    match typed.and_then(|typed| scheduled_core::nearest(typed, known)) {
        Some(nearest) if nearest != name => Error::new(error.kind(), format!("{error}; did you mean {nearest:?}?")),
        _ => error,
    }
}

pub(crate) fn last_segment(name: &str) -> &str {
    name.rsplit_once("::").map_or(name, |(_, last)| last)
}
