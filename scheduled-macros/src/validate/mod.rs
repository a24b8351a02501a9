//! Checks the options and the signature. Each error points at the token that caused it.

mod setting;
mod signature;

use scheduled_core::spec::{Declaration, Key, Mistake, Spec, check_name};
use syn::ext::IdentExt;
use syn::{Error, Path};

pub(crate) use setting::{Setting, Source};
pub(crate) use signature::{Call, last_segment};

use crate::errors::{collect_all, combine};
use crate::parse::{Attribute, Function, literal_text};

/// A `#[scheduled]` function that has passed the compile-time checks.
pub(crate) struct Job<'a> {
    pub(crate) runtime: Option<&'a Path>,
    pub(crate) attributes: Vec<Vec<Setting<'a>>>,
    /// Built from each placeholder's default, and from dummy values for options that are known only at run time.
    pub(crate) spec: Spec,
    pub(crate) call: Call,
}

/// A `#[task]` function that has passed the compile-time checks.
pub(crate) struct Task<'a> {
    pub(crate) runtime: Option<&'a Path>,
    pub(crate) name: String,
    pub(crate) call: Call,
}

pub(crate) fn job<'a>(attributes: &'a [Attribute], function: &Function) -> syn::Result<Job<'a>> {
    let settings =
        collect_all(attributes.iter().map(|attribute| collect_all(attribute.entries.iter().map(Setting::read))))?;
    let values = |settings: &Vec<Setting<'_>>| settings.iter().map(|s| (s.key, s.value.clone())).collect();
    let locate = |mistake: &Mistake| locate(mistake, &attributes[mistake.attribute], &settings[mistake.attribute]);
    let declaration = Declaration::read(&settings.iter().map(values).collect::<Vec<_>>())
        .map_err(|mistakes| combine(mistakes.iter().map(locate)))?;
    if let Some(second) = settings.iter().flatten().filter(|setting| setting.key == Key::OnError).nth(1) {
        let message = "stacked attributes make one job, and another of them has an `on_error`; keep one";
        return Err(Error::new(second.entry.name.span(), message));
    }
    let call = Call::read(&function.signature)?;
    if let Some(payload) = call.payloads().next() {
        let message = "a scheduled function gets no `Payload`; make it a `#[task]`, or take state as `&T`";
        return Err(Error::new_spanned(&payload.ty, message));
    }
    let runtime = attributes.iter().find_map(|attribute| attribute.runtime.as_ref());
    Ok(Job { runtime, attributes: settings, spec: declaration.spec, call })
}

/// Converts an error from the core into a compile error at the option's name or value.
fn locate(mistake: &Mistake, attribute: &Attribute, settings: &[Setting<'_>]) -> Error {
    match settings.iter().rfind(|setting| Some(setting.key) == mistake.error.key()) {
        None => Error::new(attribute.span, &mistake.error),
        Some(setting) if mistake.error.is_misplaced() => Error::new(setting.entry.name.span(), &mistake.error),
        Some(setting) if setting.has_placeholder() => {
            setting.entry.error(format!("with the placeholder's default, {}", mistake.error))
        }
        Some(setting) => setting.entry.error(&mistake.error),
    }
}

pub(crate) fn task<'a>(attribute: &'a Attribute, function: &Function) -> syn::Result<Task<'a>> {
    let mut name = None;
    for entry in &attribute.entries {
        if entry.name != "name" {
            let message =
                "`#[task]` takes only `name`; a trigger and other options go on the `Job` that names the task";
            return Err(Error::new(entry.name.span(), message));
        }
        let text = entry.value.as_ref().map(literal_text).transpose()?.flatten();
        let text = text.filter(|text| !scheduled_core::placeholder::is_present(text));
        let text = text.ok_or_else(|| entry.error("stored jobs keep a task's name, so write it as plain text"))?;
        check_name(Key::Name, text.trim()).map_err(|error| entry.error(error))?;
        if name.replace(text.trim().to_owned()).is_some() {
            return Err(Error::new(entry.name.span(), "`name` is given twice; remove one"));
        }
    }
    let call = Call::read(&function.signature)?;
    if let Some(second) = call.payloads().nth(1) {
        return Err(Error::new_spanned(&second.ty, "a task has one `Payload`; put both values in a tuple or struct"));
    }
    let name = name.unwrap_or_else(|| function.signature.ident.unraw().to_string());
    Ok(Task { runtime: attribute.runtime.as_ref(), name, call })
}
