//! The closure that prepares a function's parameters at start, and calls it for each run.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Index, ReturnType, Signature, Type};

use super::{RuntimePath, generated_at};
use crate::validate::{Call, last_segment};

pub(super) fn path(call: &Call, signature: &Signature) -> TokenStream {
    let name = &signature.ident;
    call.self_type.as_ref().map_or_else(|| quote!(#name), |self_type| quote!(<#self_type>::#name))
}

pub(super) fn bind(call: &Call, signature: &Signature, runtime: RuntimePath<'_>) -> TokenStream {
    let [setup, sources, cx] = ["__setup", "__sources", "__cx"].map(|name| Ident::new(name, Span::mixed_site()));
    let (mut statements, mut prepared, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
    for parameter in &call.parameters {
        let (cfgs, ty) = (&parameter.cfgs, &parameter.ty);
        if parameter.is_borrowed_context() {
            arguments.push(quote!(#(#cfgs)* &#cx));
            continue;
        }
        let index = Index::from(prepared.len());
        let source = format_ident!("__source{}", index, span = Span::mixed_site());
        if !cfgs.is_empty() {
            // Keeps the parameter's place in the tuple when it is compiled out.
            statements.push(quote!(let #source = ::core::option::Option::Some(());));
        }
        let prepare = Ident::new("prepare", type_span(ty));
        statements.push(quote!(#(#cfgs)* let #source = #runtime::Wanted::<#ty>::NEW.#prepare(#setup);));
        prepared.push(source);
        let extract = if call.is_async { quote!(extract(&#cx).await) } else { quote!(extract_at_once(&#cx)) };
        arguments.push(quote!(#(#cfgs)* #sources.#index.#extract?));
    }
    let fallback = (!prepared.is_empty()).then(|| quote!(use #runtime::NoParameter as _;));

    let run = run(call, signature, &arguments, runtime);
    let (kind, run) = if call.is_async {
        let at_name = generated_at(signature.ident.span());
        (quote!(asynchronous), quote_spanned!(at_name=> ::std::boxed::Box::pin(async move #run)))
    } else {
        (quote!(blocking), run)
    };
    quote!(|#setup| {
        #fallback
        #(#statements)*
        ::core::option::Option::Some(#runtime::#kind((#(#prepared?,)*), |#sources, #cx| #run))
    })
}

/// A block that calls the function and gives the run's outcome.
fn run(call: &Call, signature: &Signature, arguments: &[TokenStream], runtime: RuntimePath<'_>) -> TokenStream {
    let returned = match &signature.output {
        ReturnType::Type(_, ty) => type_span(ty),
        ReturnType::Default => generated_at(signature.ident.span()),
    };
    let [function, output] = ["__function", "__output"].map(|n| Ident::new(n, Span::mixed_site().located_at(returned)));
    let (path, runtime) = (path(call, signature), runtime.at(returned));
    let wait = call.is_async.then(|| quote_spanned!(returned=> .await));
    let finish = quote_spanned!(returned=> #runtime::finish(#output));
    // Using the function as a value stops clippy from suggesting changes to its signature, such as removing `async`.
    quote_spanned!(generated_at(signature.ident.span())=> {
        let #function = #path;
        let #output = #function(#(#arguments),*)#wait;
        #finish
    })
}

/// The span for errors about a type. Stable Rust cannot join spans, so this is its name, or else its first token.
fn type_span(ty: &Type) -> Span {
    match ty {
        Type::Reference(reference) => type_span(&reference.elem),
        _ => generated_at(last_segment(ty).map_or_else(|| ty.span(), |last| last.ident.span())),
    }
}
