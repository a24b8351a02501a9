//! Parses the annotated function.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Expr, ExprLit, Lit, Signature, Visibility, braced, token};

/// The summary becomes the job's description, so it is cut to stay within that option's limit.
const MAX_SUMMARY_CHARS: usize = 1000;

/// An annotated function. Its body is not parsed: that is faster, and leaves syntax errors to the compiler.
pub(crate) struct Function {
    pub(crate) attributes: Vec<Attribute>,
    visibility: Visibility,
    pub(crate) signature: Signature,
    braces: token::Brace,
    inner_attributes: Vec<Attribute>,
    pub(crate) body: TokenStream,
}

impl Function {
    /// Removes and returns the attributes whose path ends in `name`.
    pub(crate) fn take_attributes(&mut self, name: &str) -> Vec<Attribute> {
        let is_named = |attribute: &mut Attribute| attribute.path().segments.last().is_some_and(|s| s.ident == name);
        self.attributes.extract_if(.., is_named).collect()
    }

    /// The first paragraph of the doc comment, on one line.
    pub(crate) fn summary(&self) -> String {
        let docs = self.attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
        let texts = docs.filter_map(|doc| match &doc.meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        });
        let text = texts.collect::<Vec<_>>().join("\n");
        // Each line of a block comment may start with a star.
        let lines =
            text.lines().map(|line| line.trim().trim_start_matches("* ")).map(|l| if l == "*" { "" } else { l });
        let paragraph = lines.skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty());
        let prose = paragraph.take_while(|line| !line.starts_with("# ") && !line.starts_with("```"));
        prose.collect::<Vec<_>>().join(" ").chars().take(MAX_SUMMARY_CHARS).collect()
    }
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (attributes, visibility) = (Attribute::parse_outer(input)?, input.parse()?);
        let signature = input.parse().ok().filter(|_| input.peek(token::Brace));
        let signature =
            signature.ok_or_else(|| Error::new(Span::call_site(), "put this attribute on a function with a body"))?;
        let body;
        let braces = braced!(body in input);
        let inner_attributes = Attribute::parse_inner(&body)?;
        Ok(Self { attributes, visibility, signature, braces, inner_attributes, body: body.parse()? })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, signature, braces, inner_attributes, body } = self;
        tokens.extend(quote::quote!(#(#attributes)* #visibility #signature));
        braces.surround(tokens, |tokens| tokens.extend(quote::quote!(#(#inner_attributes)* #body)));
    }
}
