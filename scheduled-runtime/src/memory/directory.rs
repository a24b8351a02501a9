//! Finding a job by its name.

use std::collections::HashMap;
use std::sync::Arc;

use scheduled_core::queue::SlotIndex;

use crate::Error;
use crate::job::{JobId, find_path, last_segment, with_suggestion};

#[derive(Default)]
pub(crate) struct Directory {
    names: HashMap<Arc<str>, SlotIndex>,
    /// Annotated jobs' names by their last segment.
    paths: HashMap<String, Vec<Arc<str>>>,
}

impl Directory {
    pub(super) fn insert(&mut self, name: &Arc<str>, slot: SlotIndex, is_annotated: bool) {
        self.names.insert(name.clone(), slot);
        if is_annotated {
            self.paths.entry(last_segment(name).to_owned()).or_default().push(name.clone());
        }
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.names.remove(name);
        if let Some(paths) = self.paths.get_mut(last_segment(name)) {
            paths.retain(|path| **path != *name);
        }
    }

    pub(super) fn exact(&self, name: &str) -> Option<SlotIndex> {
        self.names.get(name).copied()
    }

    /// Whether the name is exactly that of a job in memory, or is kept for an unnamed one.
    pub(crate) fn owns(&self, name: &str) -> bool {
        self.exact(name).is_some() || JobId::from_name(name).is_some()
    }

    pub(super) fn find(&self, name: &str) -> Result<SlotIndex, Error> {
        if let Some(slot) = self.exact(name) {
            return Ok(slot);
        }
        let found = find_path(name, self.paths_like(name).map(|path| &**path));
        Ok(self.names[found.map_err(|error| with_suggestion(error, name, self.paths.keys().map(String::as_str)))?])
    }

    /// The names of the annotated jobs that may end in `name`.
    pub(crate) fn paths_like(&self, name: &str) -> impl Iterator<Item = &Arc<str>> {
        self.paths.get(last_segment(name)).into_iter().flatten()
    }
}
