//! Reads a crate's source into what each module defines, imports and mentions. Macros are not expanded.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{GenericArgument, Item, ItemImpl, ItemMod, ItemUse, PathArguments, Type, TypeParamBound, UseTree};

/// The segments of a path, such as `["super", "store", "Row"]`.
pub(crate) type Path = Vec<String>;

/// Every module by its path from the crate's root, whose own path is empty.
pub(crate) type Modules = BTreeMap<Path, Module>;

/// The paths in it are as they were written.
#[derive(Default)]
pub(crate) struct Module {
    /// Relative to `src`. An inline module has its parent's file.
    pub(crate) file: String,
    /// The names of the items that it defines.
    pub(crate) items: BTreeSet<String>,
    /// Each name that a `use` brings in, with its path.
    pub(crate) uses: Vec<(String, Path)>,
    /// The path before each `::*`.
    pub(crate) globs: Vec<Path>,
    /// The type that each `type` alias stands for.
    pub(crate) aliases: BTreeMap<String, Path>,
    /// Every path: in a `use`, an expression, a type, a pattern, an attribute or a macro's tokens.
    pub(crate) paths: BTreeSet<Path>,
    /// The type of each `impl` block.
    pub(crate) impls: Vec<Path>,
}

/// Reads `lib.rs` and every module under it, apart from unit tests. `open` gives the text of a file, if it exists.
pub(crate) fn read(open: &dyn Fn(&str) -> Option<String>) -> Modules {
    let mut reader = Reader { open, modules: Modules::new(), current: Path::new() };
    reader.read_file(&["lib.rs".to_owned()]);
    reader.modules
}

struct Reader<'a> {
    open: &'a dyn Fn(&str) -> Option<String>,
    modules: Modules,
    current: Path,
}

impl Reader<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn read_file(&mut self, candidates: &[String]) {
        let found = candidates.iter().find_map(|file| Some((file, (self.open)(file)?)));
        let (file, text) = found.unwrap_or_else(|| panic!("none of {candidates:?} exists"));
        let syntax = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"));
        self.read_items(file.clone(), &syntax.items);
    }

    fn read_items(&mut self, file: String, items: &[Item]) {
        self.module().file = file;
        for item in items {
            self.module().items.extend(defined_name(item).map(ToString::to_string));
            if let Item::Type(alias) = item {
                self.module().aliases.extend(type_path(&alias.ty).map(|path| (alias.ident.to_string(), path)));
            }
            self.visit_item(item);
        }
    }

    fn read_use(&mut self, mut path: Path, tree: &UseTree) {
        let (last, rename) = match tree {
            UseTree::Path(step) => return self.read_use(joined(&path, &step.ident), &step.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.read_use(path.clone(), tree)),
            UseTree::Glob(_) => {
                self.module().globs.push(path.clone());
                self.module().paths.insert(path);
                return;
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        let name = rename.or_else(|| path.last().cloned()).unwrap_or_default();
        self.module().uses.push((name, path.clone()));
        self.module().paths.insert(path);
    }

    /// Finds the paths in tokens that have no known grammar. `prefix` is the `a::b` before a `::{..}`.
    fn read_tokens(&mut self, prefix: &[String], tokens: &TokenStream) {
        let (mut path, mut colons) = (Path::new(), 0);
        for token in tokens.clone() {
            let continues = colons == 2;
            match &token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if continues => path.push(name.to_string()),
                TokenTree::Group(group) if continues => self.read_tokens(&path, &group.stream()),
                _ => {
                    self.module().paths.insert(std::mem::take(&mut path));
                    match &token {
                        TokenTree::Ident(name) => path = joined(prefix, name),
                        TokenTree::Group(group) => self.read_tokens(&[], &group.stream()),
                        // No module has this name, so a `::other_crate` that follows resolves to nothing.
                        _ => path = vec![String::new()],
                    }
                }
            }
            colons = 0;
        }
        self.module().paths.insert(path);
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        let mut lists = item.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
        if lists.any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test") {
            return;
        }
        let parent_file = self.module().file.clone();
        self.current.push(item.ident.to_string());
        if let Some((_, items)) = &item.content {
            self.read_items(parent_file, items);
        } else {
            let stem = self.current.join("/");
            self.read_file(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]);
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        if item.leading_colon.is_none() {
            self.read_use(Path::new(), &item.tree);
        }
    }

    fn visit_item_impl(&mut self, item: &ItemImpl) {
        self.module().impls.extend(type_path(&item.self_ty));
        visit::visit_item_impl(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.module().paths.insert(segments(path));
        }
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.read_tokens(&[], tokens);
    }

    /// `pub(in crate::a)` imports nothing.
    fn visit_vis_restricted(&mut self, _: &syn::VisRestricted) {}
}

pub(crate) fn joined(path: &[String], name: &(impl ToString + ?Sized)) -> Path {
    path.iter().cloned().chain([name.to_string()]).collect()
}

fn segments(path: &syn::Path) -> Path {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn defined_name(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}

/// The path of `T` in `T<..>`, `&T`, `Arc<T>`, `Box<T>` or `dyn T`.
fn type_path(written: &Type) -> Option<Path> {
    match written {
        Type::Reference(reference) => type_path(&reference.elem),
        Type::Paren(inner) => type_path(&inner.elem),
        Type::TraitObject(object) => object.bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(bound) => Some(segments(&bound.path)),
            _ => None,
        }),
        Type::Path(named) => {
            let last = named.path.segments.last()?;
            match &last.arguments {
                PathArguments::AngleBracketed(generics) if last.ident == "Arc" || last.ident == "Box" => {
                    let GenericArgument::Type(inner) = generics.args.first()? else { return None };
                    type_path(inner)
                }
                _ => Some(segments(&named.path)),
            }
        }
        _ => None,
    }
}
