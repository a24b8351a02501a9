//! The schedule in the function's rustdoc.

use quote::ToTokens;
use scheduled_core::spec::{Key, Value};
use syn::parse_quote;

use crate::parse::Function;
use crate::validate::{Job, Setting, Source};

pub(super) fn add_schedule(job: &Job<'_>, function: &mut Function) {
    let is_documented = function.attributes.iter().any(|attribute| attribute.path().is_ident("doc"));
    let heading = if is_documented { &["", " # Schedule", ""][..] } else { &[] };
    let schedule = format!(" {}", schedule(job));
    for line in heading.iter().chain([&schedule.as_str()]) {
        function.attributes.push(parse_quote!(#[doc = #line]));
    }
}

fn schedule(job: &Job<'_>) -> String {
    let timing =
        || job.attributes.iter().flatten().filter(|setting| shapes_trigger(setting.key) || limits(setting.key));
    // For an unknown zone, another attribute's would stand in, or UTC in the time of an `at`.
    let needs_zone = job.attributes.len() > 1 || timing().any(|setting| setting.key == Key::Trigger);
    let is_needed = |key| shapes_trigger(key) || (key == Key::Zone && needs_zone);
    if timing().any(|setting| is_needed(setting.key) && matches!(setting.value, Value::Unknown)) {
        return format!("Runs by {}.", as_written(timing()));
    }
    let english = if job.spec.is_off() { "only when asked to".to_owned() } else { job.spec.describe() };
    let open = as_written(timing().filter(|setting| !matches!(setting.value, Value::Literal(_))));
    if open.is_empty() { format!("Runs {english}.") } else { format!("Runs {english}, subject to {open}.") }
}

/// Without this option's value, the spec holds a stand-in for the trigger.
fn shapes_trigger(key: Key) -> bool {
    key.is_trigger() || matches!(key, Key::InitialDelay | Key::Dialect | Key::TimeUnit)
}

fn limits(key: Key) -> bool {
    matches!(key, Key::Zone | Key::Repeat | Key::StartAt | Key::EndAt | Key::Calendar)
}

fn as_written<'a>(settings: impl Iterator<Item = &'a Setting<'a>>) -> String {
    let code = |setting: &Setting<'_>| {
        let value = match &setting.source {
            Source::Text(text) => format!("{text:?}"),
            Source::Expression(expression) => expression.to_token_stream().to_string().replace(" :: ", "::"),
        };
        format!("`{} = {}`", setting.key, value.replace('`', "'").replace('\n', " "))
    };
    settings.map(code).collect::<Vec<_>>().join(", ")
}
