//! Checks one option, as far as its value is known at compile time.

use scheduled_core::placeholder;
use scheduled_core::spec::{Key, Value};
use syn::{Error, Expr};

use crate::parse::{Entry, literal_text};

/// One option of a `#[scheduled]` attribute.
pub(crate) struct Setting<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) key: Key,
    pub(crate) source: Source<'a>,
    /// As much of the value as is known at compile time.
    pub(crate) value: Value,
}

/// The value as it was written, which the expansion passes to the runtime.
pub(crate) enum Source<'a> {
    Text(String),
    Expression(&'a Expr),
}

impl<'a> Setting<'a> {
    pub(super) fn read(entry: &'a Entry) -> syn::Result<Self> {
        let key: Key = entry.name.to_string().parse().map_err(|error| Error::new(entry.name.span(), error))?;
        let source = match &entry.value {
            None if key.is_flag() => Source::Text("true".to_owned()),
            None => return Err(entry.error(format!("write this option as `{key} = value`"))),
            Some(value) => literal_text(value)?.map_or(Source::Expression(value), Source::Text),
        };
        let value = match &source {
            Source::Text(_) if key == Key::OnError => {
                return Err(entry.error("`on_error` takes the path of a `fn(&Failure)`, with no quotes"));
            }
            Source::Text(text) if placeholder::is_present(text) => {
                let defaults = placeholder::resolve(text, &|_| None).map_err(|error| entry.error(error))?;
                if defaults.missing.is_empty() { Value::Computed(defaults.text) } else { Value::Unknown }
            }
            Source::Text(text) => Value::Literal(text.clone()),
            Source::Expression(expression) => match unquoted_word(key, expression) {
                Some(word) => return Err(entry.error(format!("write \"{word}\" for text, or `{word}()` for a call"))),
                None => Value::Unknown,
            },
        };
        Ok(Self { entry, key, source, value })
    }

    pub(crate) fn has_placeholder(&self) -> bool {
        matches!(&self.source, Source::Text(text) if placeholder::is_present(text))
    }
}

/// Detects text with its quotes forgotten, as in `overlap = skip`. Options that take a function's name are exempt.
fn unquoted_word(key: Key, expression: &Expr) -> Option<String> {
    let Expr::Path(path) = expression else { return None };
    let word = path.path.get_ident()?.to_string();
    let takes_function = matches!(key, Key::Trigger | Key::Calendar | Key::OnError | Key::StartAt | Key::EndAt);
    (!takes_function && word.starts_with(char::is_lowercase)).then_some(word)
}
