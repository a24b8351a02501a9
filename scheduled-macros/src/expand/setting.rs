//! Expands one option to the key and value that the runtime reads.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use scheduled_core::spec::Key;
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use super::{RuntimePath, generated_at};
use crate::validate::{Setting, Source};

pub(super) fn expand(setting: &Setting<'_>, runtime: RuntimePath<'_>) -> TokenStream {
    let given = match &setting.source {
        Source::Text(text) => quote!(#runtime::Given::Text(#text)),
        Source::Expression(value) if setting.key.is_duration() && setting.key != Key::Backoff => {
            constant_duration(setting.key, value, runtime)
        }
        Source::Expression(value) => computed(setting.key, value, runtime),
    };
    let key = format_ident!("{}", format!("{:?}", setting.key));
    quote!((#runtime::Key::#key, #given))
}

/// A duration that is evaluated as a constant, so that a zero is a compile error.
fn constant_duration(key: Key, value: &Expr, runtime: RuntimePath<'_>) -> TokenStream {
    let may_be_zero = matches!(key, Key::InitialDelay | Key::Jitter);
    let requirement = if may_be_zero { "cannot be negative" } else { "must be longer than zero" };
    let message = format!("`{key}` {requirement}; change this constant");
    let span = generated_at(value.span());
    let runtime = runtime.at(span);
    quote_spanned!(span=> {
        use #runtime::NoDuration as _;
        #runtime::Constant(#value).duration().checked(#may_be_zero, #message)
    })
}

/// An expression that is evaluated when the scheduler starts.
fn computed(key: Key, value: &Expr, runtime: RuntimePath<'_>) -> TokenStream {
    let span = generated_at(value.span());
    let runtime = runtime.at(span);
    let expected = match key {
        Key::Trigger => quote!(#runtime::Schedule),
        Key::Zone => quote!(#runtime::TimeZone),
        Key::StartAt | Key::EndAt => quote!(#runtime::Timestamp),
        Key::Priority | Key::Retries | Key::Repeat => quote!(::core::primitive::i64),
        Key::Dialect | Key::Overlap | Key::Misfire | Key::Backoff | Key::Calendar | Key::Scope => {
            let same_name = Ident::new(&format!("{key:?}"), Span::call_site());
            quote!(#runtime::#same_name)
        }
        _ if key.is_flag() => quote!(::core::primitive::bool),
        _ => quote!(::std::string::String),
    };
    quote_spanned!(span=> #runtime::Given::Computed(|| #runtime::evaluate::<#expected, _>(#value)))
}
