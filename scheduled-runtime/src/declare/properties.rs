use std::env;

use scheduled_core::placeholder;

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

/// Where placeholders get their values: the environment, then the builder's sources in order.
#[derive(Default)]
pub(crate) struct Properties(pub(crate) Vec<Box<Lookup>>);

impl Properties {
    pub(crate) fn get(&self, key: &str) -> Option<String> {
        let is_set = |value: &String| !placeholder::is_blank(value);
        // A value that is not Unicode is kept, to be refused by name rather than taken for unset.
        let variable = |name: &str| Some(env::var_os(name)?.to_string_lossy().into_owned()).filter(is_set);
        let property = || self.0.iter().find_map(|lookup| lookup(key).filter(is_set));
        let spellings =
            [key.to_owned(), placeholder::variable_name(key), placeholder::variable_name(&key.replace('-', ""))];
        spellings.iter().find_map(|name| variable(name)).or_else(property)
    }

    /// `text` with its placeholders filled in, or why they cannot be.
    pub(crate) fn fill(&self, text: &str) -> Result<placeholder::Resolved, String> {
        let filled = placeholder::resolve(text, &|key| self.get(key)).map_err(|error| format!("is wrong: {error}"))?;
        if filled.missing.is_empty() {
            return Ok(filled);
        }
        let variables: Vec<String> = filled.missing.iter().map(|name| placeholder::variable_name(name)).collect();
        Err(format!(
            "needs a value for {}; set the environment variable {}, answer it from the builder's `.properties(..)`, or \
             write a default, as in \"${{KEY:default}}\"",
            filled.missing.join(" and "),
            variables.join(" and "),
        ))
    }
}
