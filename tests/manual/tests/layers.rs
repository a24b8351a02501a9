//! Holds each crate to its layers.
//!
//! - A module imports only from its own layer and from those below it.
//! - No import circle passes through a folder. Single files may import each other, and their parent module.
//! - No type has `impl` blocks in more than five files.

#[path = "layers/check.rs"]
mod check;
#[path = "layers/examples.rs"]
mod examples;
#[path = "layers/resolve.rs"]
mod resolve;
#[path = "layers/source.rs"]
mod source;

use std::fs;
use std::path::Path;

use check::Layout;

const CRATES: &[(&str, Layout)] = &[
    (
        "scheduled-core",
        Layout::of(&[
            // An error names the option at fault, so `Key` is as low as the error is.
            &["error", "moment", "parsing", "small_list", "spec::key"],
            &["calendar", "datetime", "duration", "placeholder", "zone"],
            &["cron"],
            &["trigger"],
            &["spec"],
            &["rules"],
            &["forecast", "preview", "queue"],
        ]),
    ),
    ("scheduled-macros", Layout::of(&[&["errors"], &["parse"], &["validate"], &["expand"]])),
    (
        "scheduled-runtime",
        Layout {
            layers: &[
                &["clock", "config", "error", "log", "mutex", "reply"],
                &["job"],
                &["declare"],
                &["executor"],
                &["memory"],
                &["store"],
                &["cluster"],
                &["builder", "scheduler"],
            ],
            // A job's way back to its scheduler.
            may_import_upwards: Some("job/link.rs"),
            may_spread: Some("Scheduler"),
        },
    ),
    (
        "scheduled-sql",
        Layout::of(&[
            &["error", "statement"],
            &["error_class"],
            &["driver"],
            &["galera"],
            &["pool", "tables"],
            &["migration", "node_locks", "server"],
            &["builder", "session", "store"],
            &["repeatable_read", "transaction"],
            &["scheduler_ext"],
        ]),
    ),
    (
        "scheduled-admin",
        Layout::of(&[
            &["cookie", "error", "log"],
            &["auth", "names", "schedule"],
            &["params", "state"],
            &["command"],
            &["api", "ui"],
            &["middleware", "pages"],
            &["router"],
            &["server"],
        ]),
    ),
];

#[test]
fn each_crate_keeps_to_its_layers() {
    let mut report = Vec::new();
    for (name, layout) in CRATES {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name).join("src");
        let modules = source::read(&|file| fs::read_to_string(folder.join(file)).ok());
        report.extend(layout.violations(&modules).iter().map(|violation| format!("{name}: {violation}")));
    }
    assert!(report.is_empty(), "\n{}\n\nThe layers are listed in {}.", report.join("\n"), file!());
}
