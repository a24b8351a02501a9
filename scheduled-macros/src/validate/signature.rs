//! Checks that the scheduler can call the function.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{
    Attribute, Error, FnArg, GenericArgument, Ident, PathArguments, PathSegment, Receiver, ReceiverKind, ReturnType,
    Safety, Signature, Type, TypeParamBound,
};

use crate::errors::collect_all;

const GENERIC_FIX: &str = "the scheduler cannot choose its types; annotate a plain function that calls it";

/// How the scheduler calls a function.
pub(crate) struct Call {
    /// The type that a method belongs to.
    pub(crate) self_type: Option<Type>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) is_async: bool,
}

pub(crate) struct Parameter {
    pub(crate) ty: Type,
    /// Its `#[cfg]` attributes.
    pub(crate) cfgs: Vec<Attribute>,
}

impl Call {
    pub(super) fn read(signature: &Signature) -> syn::Result<Self> {
        if let Safety::Unsafe(keyword) = &signature.safety {
            let message = "the scheduler cannot call an `unsafe` function; annotate a safe one that calls it";
            return Err(Error::new_spanned(keyword, message));
        }
        if !signature.generics.params.is_empty() {
            let only_lifetimes = signature.generics.lifetimes().count() == signature.generics.params.len();
            let fix = if only_lifetimes { "leave its lifetimes out, as in `db: &Db`" } else { GENERIC_FIX };
            return Err(Error::new_spanned(&signature.generics, format!("a job cannot be generic: {fix}")));
        }
        let self_type = signature.receiver().map(self_type).transpose()?;
        let parameters = collect_all(signature.inputs.iter().map(Parameter::read))?;
        Ok(Self { self_type, parameters, is_async: signature.asyncness.is_some() || returns_future(&signature.output) })
    }

    pub(super) fn payloads(&self) -> impl Iterator<Item = &Parameter> {
        let unconditional = self.parameters.iter().filter(|parameter| parameter.cfgs.is_empty());
        unconditional.filter(|parameter| last_segment(&parameter.ty).is_some_and(|s| s.ident == "Payload"))
    }

    pub(crate) fn self_type_name(&self) -> Option<&Ident> {
        Some(&last_segment(self.self_type.as_ref()?)?.ident)
    }
}

impl Parameter {
    fn read(input: &FnArg) -> syn::Result<Self> {
        let (attributes, ty) = match input {
            FnArg::Receiver(receiver) => (&receiver.attrs, receiver_type(receiver)?),
            FnArg::Typed(typed) => (&typed.attrs, ungrouped(&typed.ty)),
        };
        let message = match ty {
            _ if contains_ident(ty.to_token_stream(), "impl") => format!("a job cannot be generic: {GENERIC_FIX}"),
            _ if contains_ident(ty.to_token_stream(), "Self") => {
                "the attribute cannot see which type `Self` is; write its name, as in `self: &Tokens`".to_owned()
            }
            Type::Reference(reference) if reference.lifetime.as_ref().is_some_and(|l| l.ident == "static") => {
                "state is lent for one run; remove `'static`, or take an `Arc` to keep it longer".to_owned()
            }
            _ => {
                let cfgs = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
                return Ok(Self { ty: ty.clone(), cfgs: cfgs.cloned().collect() });
            }
        };
        Err(Error::new_spanned(ty, message))
    }

    /// Whether it is a `&JobContext`. This is a special case, because any other `&T` is looked up as state.
    pub(crate) fn is_borrowed_context(&self) -> bool {
        let Type::Reference(reference) = &self.ty else { return false };
        reference.mutability.is_none() && last_segment(&reference.elem).is_some_and(|last| last.ident == "JobContext")
    }
}

fn receiver_type(receiver: &Receiver) -> syn::Result<&Type> {
    let fix = "write `self: &Tokens` with the name of this type, and give the value to the builder's `.state(..)`";
    let message = match &receiver.kind {
        ReceiverKind::Typed(_, ty) => return Ok(ungrouped(ty)),
        ReceiverKind::Reference(_, _, None) => format!("`&self` hides the type from the attribute; {fix}"),
        _ => format!("runs share `self`, so keep what changes in a `Mutex` or an atomic; {fix}"),
    };
    Err(Error::new_spanned(receiver, message))
}

fn self_type(receiver: &Receiver) -> syn::Result<Type> {
    let behind_reference = match receiver_type(receiver)? {
        Type::Reference(reference) => ungrouped(&reference.elem),
        by_value => by_value,
    };
    Ok(inside_arc(behind_reference).unwrap_or(behind_reference).clone())
}

fn inside_arc(ty: &Type) -> Option<&Type> {
    let arc = last_segment(ty).filter(|segment| segment.ident == "Arc")?;
    let PathArguments::AngleBracketed(arguments) = &arc.arguments else { return None };
    let GenericArgument::Type(inside) = arguments.args.first()? else { return None };
    Some(inside)
}

fn returns_future(output: &ReturnType) -> bool {
    let ReturnType::Type(_, ty) = output else { return false };
    let Type::ImplTrait(opaque) = ungrouped(ty) else { return false };
    opaque.bounds.iter().any(|bound| {
        matches!(bound, TypeParamBound::Trait(bound) if bound.path.segments.last().is_some_and(|s| s.ident == "Future"))
    })
}

pub(crate) fn last_segment(ty: &Type) -> Option<&PathSegment> {
    let Type::Path(path) = ungrouped(ty) else { return None };
    path.path.segments.last()
}

/// A type that came through `macro_rules!` is wrapped in an invisible group.
fn ungrouped(ty: &Type) -> &Type {
    if let Type::Group(group) = ty { ungrouped(&group.elem) } else { ty }
}

fn contains_ident(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == word,
        TokenTree::Group(group) => contains_ident(group.stream(), word),
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    })
}
