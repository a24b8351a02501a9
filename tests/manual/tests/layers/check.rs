//! Finds where a crate's modules break its layout.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::resolve::{definition, type_definition};
use crate::source::{Modules, Path};

const MAX_IMPL_FILES: usize = 5;

pub(crate) struct Layout {
    /// The modules of each layer, lowest first. `lib.rs` is above them all. A module is in its parent's layer, unless
    /// it is listed itself, as `parent::child`.
    pub(crate) layers: &'static [&'static [&'static str]],
    /// The one file that may import from a higher layer.
    pub(crate) may_import_upwards: Option<&'static str>,
    /// The one type that may have `impl` blocks in any number of files.
    pub(crate) may_spread: Option<&'static str>,
}

/// Where a module is in the layout.
struct Place {
    layer: usize,
    /// The listed module that it is in, and then each module on the way down to it.
    lineage: Vec<Path>,
}

/// For each module, the siblings that it or its submodules import, each with a file that does so.
type Graph<'a> = BTreeMap<Path, BTreeMap<Path, &'a str>>;

impl Layout {
    pub(crate) const fn of(layers: &'static [&'static [&'static str]]) -> Self {
        Self { layers, may_import_upwards: None, may_spread: None }
    }

    pub(crate) fn violations(&self, modules: &Modules) -> Vec<String> {
        let (upward, graph) = self.imports(modules);
        [self.table_mistakes(modules), upward, circles(modules, &graph), self.spread_types(modules)].concat()
    }

    fn listed(&self) -> impl Iterator<Item = (usize, Path)> {
        let split = |name: &str| name.split("::").map(str::to_owned).collect();
        let layers = self.layers.iter().enumerate();
        layers.flat_map(move |(layer, names)| names.iter().map(move |name| (layer, split(name))))
    }

    fn place(&self, module: &[String]) -> Option<Place> {
        if module.is_empty() {
            return Some(Place { layer: self.layers.len(), lineage: Vec::new() });
        }
        let ancestors = self.listed().filter(|(_, listed)| module.starts_with(listed));
        let (layer, listed) = ancestors.max_by_key(|(_, listed)| listed.len())?;
        Some(Place { layer, lineage: (listed.len()..=module.len()).map(|depth| module[..depth].to_vec()).collect() })
    }

    fn table_mistakes(&self, modules: &Modules) -> Vec<String> {
        let unlisted = modules.keys().filter(|module| module.len() == 1 && self.place(module).is_none());
        let unlisted = unlisted.map(|module| format!("`{}` is in no layer", module[0]));
        let missing = self.listed().filter(|(_, listed)| !modules.contains_key(listed));
        unlisted
            .chain(missing.map(|(_, listed)| format!("`{}` is listed, but is no module", listed.join("::"))))
            .collect()
    }

    /// The imports from a higher layer, and the graph of the others.
    fn imports<'a>(&self, modules: &'a Modules) -> (Vec<String>, Graph<'a>) {
        let (mut upward, mut graph) = (BTreeSet::new(), Graph::new());
        for (name, module) in modules {
            for path in &module.paths {
                let Some(target) = definition(modules, name, path) else { continue };
                // A bare `crate` imports nothing, and a bare word that matches a module is a local variable.
                if target.item.is_none() && (target.module.is_empty() || path.len() == 1) {
                    continue;
                }
                let (Some(from), Some(to)) = (self.place(name), self.place(&target.module)) else { continue };
                if to.layer <= from.layer {
                    if let Some((from, to)) = from.lineage.into_iter().zip(to.lineage).find(|(from, to)| from != to) {
                        graph.entry(from).or_default().entry(to).or_insert(&module.file);
                    }
                } else if self.may_import_upwards != Some(&module.file) {
                    upward.insert(format!("{} imports `{target}` from a higher layer", module.file));
                }
            }
        }
        (upward.into_iter().collect(), graph)
    }

    fn spread_types(&self, modules: &Modules) -> Vec<String> {
        let mut files = BTreeMap::<_, BTreeSet<&str>>::new();
        for (name, module) in modules {
            for target in module.impls.iter().filter_map(|path| type_definition(modules, name, path)) {
                files.entry(target).or_default().insert(&module.file);
            }
        }
        files.retain(|target, files| files.len() > MAX_IMPL_FILES && target.item.as_deref() != self.may_spread);
        let describe = |(target, files): (_, BTreeSet<_>)| {
            format!("`{target}` has impl blocks in {} files: {}", files.len(), Vec::from_iter(files).join(", "))
        };
        files.into_iter().map(describe).collect()
    }
}

/// The shortest circle through each folder that is in one. A folder that has been named is not reported again.
fn circles(modules: &Modules, graph: &Graph<'_>) -> Vec<String> {
    let is_folder = |name: &&Path| {
        modules.iter().any(|(other, module)| other.starts_with(name) && module.file != modules[*name].file)
    };
    let (mut reported, mut found) = (BTreeSet::new(), Vec::new());
    for folder in graph.keys().filter(is_folder) {
        let Some(circle) = shortest_circle(graph, folder).filter(|_| !reported.contains(folder)) else { continue };
        let step = |pair: &[&Path]| format!("{} imports `{}`", graph[pair[0]][pair[1]], pair[1].join("::"));
        found.push(format!("a circle: {}", circle.windows(2).map(step).collect::<Vec<_>>().join(", ")));
        reported.extend(circle);
    }
    found
}

/// A route that starts and ends with `start`.
fn shortest_circle<'a>(graph: &'a Graph<'_>, start: &'a Path) -> Option<Vec<&'a Path>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in graph.get(route[route.len() - 1]).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&route[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}
