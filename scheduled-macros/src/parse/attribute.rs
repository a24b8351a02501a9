//! Parses the arguments of an attribute.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, LitStr, Meta, Path, Token};

/// The arguments in an attribute's parentheses.
pub(crate) struct Attribute {
    pub(crate) span: Span,
    /// The path of the runtime, from `crate = path`.
    pub(crate) runtime: Option<Path>,
    pub(crate) entries: Vec<Entry>,
}

/// `name = value`, or a name alone.
pub(crate) struct Entry {
    pub(crate) name: Ident,
    pub(crate) value: Option<Expr>,
}

impl Attribute {
    pub(crate) fn parse(arguments: TokenStream, span: Span) -> syn::Result<Self> {
        let mut attribute = Self { span, runtime: None, entries: Vec::new() };
        let entries = |input: ParseStream<'_>| {
            while !input.is_empty() {
                attribute.parse_entry(input)?;
            }
            Ok(())
        };
        entries.parse2(arguments)?;
        Ok(attribute)
    }

    /// Parses a further `#[scheduled]` on the same function.
    pub(crate) fn parse_stacked(attribute: &syn::Attribute) -> syn::Result<Self> {
        match &attribute.meta {
            Meta::Path(path) => Self::parse(TokenStream::new(), path.span()),
            meta => Self::parse(meta.require_list()?.tokens.clone(), meta.path().span()),
        }
    }

    fn parse_entry(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        if let Some(text) = input.parse::<Option<LitStr>>()? {
            let message = "a value needs the name of its option, as in `cron = \"0 0 2 * * *\"` or `name = \"backup\"`";
            return Err(Error::new(text.span(), message));
        }
        let name = Ident::parse_any(input).map_err(|error| Error::new(error.span(), "expected `option = value`"))?;
        let at_end = || input.is_empty() || input.peek(Token![,]);
        if name != "crate" && at_end() {
            self.entries.push(Entry { name, value: None });
        } else if input.parse::<Option<Token![=]>>()?.is_none() || at_end() {
            return Err(Error::new(name.span(), format!("write this option as `{name} = value`")));
        } else if name == "crate" {
            let quoted = input.parse::<Option<LitStr>>()?;
            self.runtime = Some(quoted.map_or_else(|| Path::parse_mod_style(input), |text| text.parse())?);
        } else {
            self.entries.push(Entry { name, value: Some(input.parse()?) });
        }
        if !at_end() {
            return Err(input.error("expected a comma before the next option; a value that is text needs quotes"));
        }
        input.parse::<Option<Token![,]>>().map(drop)
    }
}

impl Entry {
    /// An error that points at the value, or at the name if there is no value.
    pub(crate) fn error(&self, message: impl std::fmt::Display) -> Error {
        let at_fault = self.value.as_ref().map_or_else(|| self.name.to_token_stream(), Expr::to_token_stream);
        Error::new_spanned(at_fault, message)
    }
}
