//! Adds the schedule, in English, to the function's rustdoc.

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
    let timing = || {
        job.attributes.iter().flatten().filter(|setting| defines_trigger(setting.key) || limits_schedule(setting.key))
    };
    // If the zone is not known yet, the description could name a wrong one: another attribute's, or UTC for an `at`.
    let needs_zone = job.attributes.len() > 1 || timing().any(|setting| setting.key == Key::Trigger);
    let is_needed = |key| defines_trigger(key) || (key == Key::Zone && needs_zone);
    if timing().any(|setting| is_needed(setting.key) && matches!(setting.value, Value::Unknown)) {
        return format!("Runs by {}.", as_written(timing()));
    }
    let english = if job.spec.is_off() { "only when asked to".to_owned() } else { job.spec.describe() };
    let unresolved = as_written(timing().filter(|setting| !matches!(setting.value, Value::Literal(_))));
    if unresolved.is_empty() { format!("Runs {english}.") } else { format!("Runs {english}, subject to {unresolved}.") }
}

/// Whether the trigger cannot be described until this option's value is known.
fn defines_trigger(key: Key) -> bool {
    key.is_trigger() || matches!(key, Key::InitialDelay | Key::Dialect | Key::TimeUnit)
}

fn limits_schedule(key: Key) -> bool {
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
