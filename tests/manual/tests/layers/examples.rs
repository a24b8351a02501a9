//! Small crates that show what the check catches, and what it lets pass.

use crate::check::Layout;
use crate::source;

fn violations(layout: &Layout, files: &[(&str, &str)]) -> Vec<String> {
    let open = |wanted: &str| files.iter().find(|(file, _)| *file == wanted).map(|(_, text)| (*text).to_owned());
    layout.violations(&source::read(&open))
}

const TWO_LAYERS: Layout = Layout::of(&[&["low"], &["high"]]);

/// Checks a crate in which `low/file.rs` has this text.
fn with_low_file(layout: &Layout, text: &str) -> Vec<String> {
    let files = [
        ("lib.rs", "mod low; mod high; pub use high::{Top, Top as Renamed}; pub use other::Foreign; fn start() {}"),
        ("low/mod.rs", "mod file; pub struct Bottom;"),
        ("low/file.rs", text),
        ("high/mod.rs", "mod top; pub use top::*; use crate::low::Bottom;"),
        ("high/top.rs", "pub struct Top;"),
    ];
    violations(layout, &files)
}

#[test]
fn an_upward_import_is_caught_however_it_is_written() {
    for text in [
        "use crate::high::top::Top;",
        "use crate::high::Top;",
        "use crate::Top;",
        "use crate::Renamed;",
        "use crate::{low::Bottom, high::{Top as _}};",
        "use super::super::Top;",
        "pub use crate::Top;",
        "use crate::*; fn f(_: Top) {}",
        "use crate as root; fn f(_: root::Top) {}",
        "fn f() { use crate::Top; }",
        "fn f() { crate::Top::new(); }",
        "fn f() { let super::super::Top { .. } = g(); }",
        "fn f() { g::<crate::Top>(); }",
        "fn f() { <u8 as crate::Top>::g(); }",
        "fn f<T: crate::Top>() {}",
        "struct S(Vec<Option<crate::Top>>);",
        "impl crate::Top {}",
        "mod inline { type T = super::super::super::Top; }",
        "#[cfg(feature = \"store\")] use crate::Top;",
        "#[derive(crate::Top)] struct S;",
        "fn f() { assert!(g(S { field: crate::Top::new() })); }",
        "macro_rules! m { () => { $crate::Top } }",
        "m! { use crate::{low::Bottom, Top}; }",
    ] {
        let expected = "low/file.rs imports `high::top::Top` from a higher layer";
        assert_eq!(with_low_file(&TWO_LAYERS, text), [expected], "{text}");
    }
}

#[test]
fn a_higher_module_and_an_item_of_the_root_are_upward_too() {
    for (text, target) in [
        ("use crate::high;", "high"),
        ("use crate::high::{self as h};", "high"),
        ("use crate::high::*;", "high"),
        ("fn f() { crate::start() }", "start"),
    ] {
        let expected = format!("low/file.rs imports `{target}` from a higher layer");
        assert_eq!(with_low_file(&TWO_LAYERS, text), [expected], "{text}");
    }
}

#[test]
fn what_only_looks_like_an_upward_import_passes() {
    for text in [
        "use super::Bottom;",
        "use crate::Foreign;",
        "use quote::quote;",
        "use ::high::Top; fn f() { m!(1, ::high::Top); }",
        "struct Top; fn f(_: Top) {}",
        "use crate::*; fn f(high: u8) -> u8 { high }",
        "/// See [`crate::Top`].\npub(crate) fn f() -> &'static str { \"crate::Top\" }",
        "#[cfg(test)] mod tests { use crate::Top; }",
    ] {
        assert_eq!(with_low_file(&TWO_LAYERS, text), [""; 0], "{text}");
    }
}

#[test]
fn only_the_named_file_may_import_upwards() {
    let allowing = |file| with_low_file(&Layout { may_import_upwards: Some(file), ..TWO_LAYERS }, "use crate::Top;");
    assert_eq!(allowing("low/file.rs"), [""; 0]);
    assert_eq!(allowing("low/mod.rs"), ["low/file.rs imports `high::top::Top` from a higher layer"]);
}

#[test]
fn a_submodule_can_have_a_layer_of_its_own() {
    let layout = Layout::of(&[&["high::top"], &["low"], &["high"]]);
    assert_eq!(with_low_file(&layout, "use crate::Top;"), [""; 0]);
}

#[test]
fn the_table_lists_exactly_the_modules_that_exist() {
    let found = with_low_file(&Layout::of(&[&["low", "gone"]]), "");
    assert_eq!(found, ["`high` is in no layer", "`gone` is listed, but is no module"]);
}

#[test]
fn a_circle_between_folders_of_one_layer_is_caught() {
    let with_c = |text| {
        let files = [
            ("lib.rs", "mod a; mod b; mod c; pub use a::A;"),
            ("a/mod.rs", "mod x; pub struct A;"),
            ("a/x.rs", "use crate::b::B;"),
            ("b/mod.rs", "mod y; pub struct B;"),
            ("b/y.rs", "fn f() { super::super::c::f() }"),
            ("c.rs", text),
        ];
        violations(&Layout::of(&[&["a", "b", "c"]]), &files)
    };
    assert_eq!(with_c("fn f() {}"), [""; 0]);
    assert_eq!(with_c("fn f(_: crate::A) {}"), ["a circle: a/x.rs imports `b`, b/y.rs imports `c`, c.rs imports `a`"]);
}

#[test]
fn a_circle_between_nested_folders_is_caught_but_not_one_between_files() {
    let with_modules = |a: &str, b: &str| {
        let (a, b) = (format!("{a} pub struct A(super::B);"), format!("{b} pub struct B(super::A, super::Shared);"));
        let files = [
            ("lib.rs", "mod outer;"),
            ("outer/mod.rs", "mod a; mod b; use a::A; use b::B; struct Shared;"),
            ("outer/a.rs", &a),
            ("outer/a/x.rs", ""),
            ("outer/b.rs", &b),
            ("outer/b/y.rs", ""),
        ];
        violations(&Layout::of(&[&["outer"]]), &files)
    };
    assert_eq!(with_modules("", "mod inline {}"), [""; 0]);
    let expected = "a circle: outer/a.rs imports `outer::b`, outer/b.rs imports `outer::a`";
    assert_eq!(with_modules("mod x;", "mod y;"), [expected]);
}

/// Checks a crate in which `Node` has `impl` blocks in five files, and a sixth file has this text.
fn with_sixth_file(may_spread: Option<&'static str>, text: &str) -> Vec<String> {
    let block = "impl super::Node {} impl Clone for super::Node {}";
    let files = [
        ("lib.rs", "mod n; pub use n::Node;"),
        ("n/mod.rs", "mod a; mod b; mod c; mod d; mod e; pub struct Node; impl Node {}"),
        ("n/a.rs", block),
        ("n/b.rs", block),
        ("n/c.rs", block),
        ("n/d.rs", block),
        ("n/e.rs", text),
    ];
    violations(&Layout { may_spread, ..Layout::of(&[&["n"]]) }, &files)
}

#[test]
fn a_type_with_impl_blocks_in_six_files_is_caught() {
    for text in [
        "impl crate::Node {}",
        "use super::*; impl<T> Node<T> {}",
        "use crate::Node as Renamed; impl Renamed {}",
        "type Alias = crate::Node; impl Alias {}",
        "impl Drop for super::Node {}",
        "impl Trait for &super::Node {}",
        "impl Trait for std::sync::Arc<super::Node> {}",
        "mod inline { impl crate::Node {} }",
        "fn f() { impl crate::Node {} }",
    ] {
        let expected = "`n::Node` has impl blocks in 6 files: n/a.rs, n/b.rs, n/c.rs, n/d.rs, n/e.rs, n/mod.rs";
        assert_eq!(with_sixth_file(Some("Scheduler"), text), [expected], "{text}");
    }
}

#[test]
fn five_files_a_namesake_and_the_excepted_type_pass() {
    assert_eq!(with_sixth_file(None, ""), [""; 0]);
    assert_eq!(with_sixth_file(None, "struct Node; impl Node {} impl From<super::Node> for Node {}"), [""; 0]);
    assert_eq!(with_sixth_file(Some("Node"), "impl crate::Node {}"), [""; 0]);
}
