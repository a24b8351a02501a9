//! Emits the function and its registration, which is static data plus one closure that calls the function.

mod call;
mod docs;
mod setting;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use scheduled_core::spec::Key;
use syn::Path;
use syn::ext::IdentExt;

use crate::parse::Function;
use crate::validate::{Call, Job, Task};

pub(crate) fn job(job: &Job<'_>, function: &mut Function) -> TokenStream {
    let runtime = RuntimePath(job.runtime);
    let attributes = job.attributes.iter().map(|settings| {
        let settings = settings.iter().filter(|setting| setting.key != Key::OnError);
        let settings = settings.map(|setting| setting::expand(setting, runtime));
        quote!(&[#(#settings),*])
    });
    let handler = job.attributes.iter().flatten().find(|setting| setting.key == Key::OnError);
    let handler = handler.and_then(|setting| setting.entry.value.as_ref());
    let on_error = handler.map_or(quote!(None), |handler| quote!(Some(#handler)));
    let role = quote!(Job { attributes: &[#(#attributes),*], on_error: ::core::option::Option::#on_error });
    let registration = registration(function, &job.call, runtime, &role);
    docs::add_schedule(job, function);
    emit(registration, function, runtime, "scheduled")
}

pub(crate) fn task(task: &Task<'_>, function: &mut Function) -> TokenStream {
    let (name, path) = (&task.name, call::path(&task.call, &function.signature));
    let role = quote!(Task { name: #name, function: &#path });
    let runtime = RuntimePath(task.runtime);
    emit(registration(function, &task.call, runtime, &role), function, runtime, "task")
}

fn registration(function: &Function, call: &Call, runtime: RuntimePath<'_>, role: &TokenStream) -> TokenStream {
    let ident = function.signature.ident.unraw();
    let name =
        call.self_type_name().map_or_else(|| ident.to_string(), |self_type| format!("{}::{ident}", self_type.unraw()));
    let (summary, is_async, bind) = (function.summary(), call.is_async, call::bind(call, &function.signature, runtime));
    quote! {
        #runtime::register! {
            #runtime::Registration {
                path: ::core::concat!(::core::module_path!(), "::", #name),
                file: ::core::file!(),
                line: ::core::line!(),
                summary: #summary,
                role: #runtime::Role::#role,
                is_async: #is_async,
                bind: #bind,
            }
        }
    }
}

fn emit(registration: TokenStream, function: &mut Function, runtime: RuntimePath<'_>, macro_name: &str) -> TokenStream {
    if function.signature.receiver().is_some() {
        // An `impl` block cannot hold a registration, but a method's body can.
        function.body = [registration, function.body.clone()].into_iter().collect();
        return function.to_token_stream();
    }
    // With no receiver, the registration goes beside the function. Inside an associated function's body, the bare name
    // would compile, and could call a free function of the same name.
    let ident = function.signature.ident.unraw();
    let span = generated_at(ident.span());
    let (runtime, holder) = (runtime.at(span), format_ident!("__{macro_name}_{ident}", span = span));
    quote_spanned!(span=> #function #runtime::register_beside! { #holder #registration })
}

/// A span that reports errors at `place`, but that lints still treat as generated code.
fn generated_at(place: Span) -> Span {
    Span::call_site().located_at(place)
}

/// Expands to the path of the runtime's `__private` module. It holds the `crate = path` option, if that was given.
#[derive(Clone, Copy)]
struct RuntimePath<'a>(Option<&'a Path>);

impl RuntimePath<'_> {
    /// The same path with its tokens located at `span`, so that errors in it are reported there.
    fn at(self, span: Span) -> TokenStream {
        let root = self.0.map_or_else(|| quote!(::scheduled_runtime), Path::to_token_stream);
        let moved = root.into_iter().map(|mut token| {
            token.set_span(token.span().located_at(span));
            token
        });
        quote_spanned!(span=> #(#moved)*::__private)
    }
}

impl ToTokens for RuntimePath<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.at(Span::call_site()));
    }
}
