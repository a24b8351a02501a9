//! Follows a path through `use` items and re-exports, to the module that defines what it names.

use std::fmt;

use crate::source::{joined, Modules, Path};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Definition {
    pub(crate) module: Path,
    /// `None` if the path names the module itself.
    pub(crate) item: Option<String>,
}

impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.module.iter().chain(&self.item).cloned().collect::<Vec<_>>().join("::"))
    }
}

/// What `path` names when it is written in the module `from`. `None` for a local variable or another crate's item.
pub(crate) fn definition(modules: &Modules, from: &[String], path: &[String]) -> Option<Definition> {
    Resolver { modules, in_progress: Vec::new() }.path(from, path)
}

/// Like [`definition`], but also follows `type` aliases.
pub(crate) fn type_definition(modules: &Modules, from: &[String], path: &[String]) -> Option<Definition> {
    let found = definition(modules, from, path)?;
    match modules[&found.module].aliases.get(found.item.as_ref()?) {
        Some(aliased) => type_definition(modules, &found.module, aliased),
        None => Some(found),
    }
}

struct Resolver<'a> {
    modules: &'a Modules,
    /// The names that are being looked up. Without it, `use quote::quote` would be followed for ever.
    in_progress: Vec<Path>,
}

impl Resolver<'_> {
    fn path(&mut self, from: &[String], path: &[String]) -> Option<Definition> {
        let mut found = Definition { module: from.to_vec(), item: None };
        for segment in path {
            match segment.as_str() {
                // The rest of the path is a variant or an associated item.
                _ if found.item.is_some() => break,
                "crate" => found.module.clear(),
                "super" => _ = found.module.pop()?,
                "self" => {}
                name => found = self.name(&found.module, name)?,
            }
        }
        Some(found)
    }

    fn name(&mut self, within: &[String], name: &str) -> Option<Definition> {
        let (module, full_path) = (&self.modules[within], joined(within, name));
        if self.modules.contains_key(&full_path) {
            return Some(Definition { module: full_path, item: None });
        }
        if module.items.contains(name) {
            return Some(Definition { module: within.to_vec(), item: Some(name.to_owned()) });
        }
        if self.in_progress.contains(&full_path) {
            return None;
        }
        self.in_progress.push(full_path);
        let found = match module.uses.iter().find(|(used, _)| used == name) {
            Some((_, path)) => self.path(within, path),
            None => module.globs.iter().find_map(|glob| {
                let source = self.path(within, glob).filter(|source| source.item.is_none())?;
                self.name(&source.module, name)
            }),
        };
        self.in_progress.pop();
        found
    }
}
