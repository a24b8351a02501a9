//! The `#[scheduled]` and `#[task]` attributes. Use them through `scheduled-runtime`, which documents them.
//!
//! Each goes through three stages: `parse` reads the tokens, `validate` checks the options and the signature, and
//! `expand` writes a registration that the runtime turns into an ordinary job.

mod errors;
mod expand;
mod parse;
mod validate;

use proc_macro::TokenStream;
use quote::ToTokens;

use errors::collect_all;
use parse::{Attribute, Function};

/// Runs a function on a schedule, once the scheduler has started.
#[proc_macro_attribute]
pub fn scheduled(arguments: TokenStream, item: TokenStream) -> TokenStream {
    annotate(item, |function| {
        let stacked = function.take_attributes("scheduled");
        let first = Attribute::parse(arguments.into(), proc_macro2::Span::call_site());
        let attributes = collect_all([first].into_iter().chain(stacked.iter().map(Attribute::parse_stacked)))?;
        let job = validate::job(&attributes, function)?;
        Ok(expand::job(&job, function))
    })
}

/// Makes a function a handler that jobs can name, and give a payload.
#[proc_macro_attribute]
pub fn task(arguments: TokenStream, item: TokenStream) -> TokenStream {
    annotate(item, |function| {
        let attribute = Attribute::parse(arguments.into(), proc_macro2::Span::call_site())?;
        let task = validate::task(&attribute, function)?;
        Ok(expand::task(&task, function))
    })
}

/// Parses the function and expands it. On an error it still emits the function, so that its callers get no errors too.
fn annotate(
    item: TokenStream,
    expand: impl FnOnce(&mut Function) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let (error, item) = match syn::parse::<Function>(item.clone()) {
        Err(error) => (error, item.into()),
        Ok(mut function) => match expand(&mut function) {
            Ok(expansion) => return expansion.into(),
            Err(error) => (error, function.into_token_stream()),
        },
    };
    [error.into_compile_error(), item].into_iter().collect::<proc_macro2::TokenStream>().into()
}
