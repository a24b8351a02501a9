//! Evaluates the option values that are literals.

use syn::{BinOp, Error, Expr, ExprLit, Lit, UnOp};

/// The value as text, if it is a string, a boolean, a number or integer arithmetic. `None` for other expressions.
pub(crate) fn literal_text(value: &Expr) -> syn::Result<Option<String>> {
    let literal = match value {
        Expr::Group(group) => return literal_text(&group.expr),
        Expr::Lit(ExprLit { lit, .. }) => lit,
        _ => return Ok(evaluate_integer(value).map(|number| number.to_string())),
    };
    Ok(Some(match literal {
        Lit::Str(text) => text.value(),
        Lit::Bool(boolean) => boolean.value.to_string(),
        Lit::Int(number) if is_type_suffix(number.suffix()) => number.base10_digits().to_owned(),
        Lit::Float(number) if number.suffix().is_empty() => number.base10_digits().to_owned(),
        _ => {
            let source = quote::quote!(#literal).to_string();
            let message = format!("text goes in double quotes: write \"{}\"", source.trim_matches(['\'', '"']));
            return Err(Error::new(literal.span(), message));
        }
    }))
}

fn evaluate_integer(value: &Expr) -> Option<i128> {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) if is_type_suffix(number.suffix()) => {
            number.base10_parse().ok()
        }
        Expr::Group(group) => evaluate_integer(&group.expr),
        Expr::Paren(parenthesized) => evaluate_integer(&parenthesized.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => evaluate_integer(&unary.expr)?.checked_neg(),
        Expr::Binary(binary) => {
            let (left, right) = (evaluate_integer(&binary.left)?, evaluate_integer(&binary.right)?);
            match binary.op {
                BinOp::Add(_) => left.checked_add(right),
                BinOp::Sub(_) => left.checked_sub(right),
                BinOp::Mul(_) => left.checked_mul(right),
                BinOp::Div(_) => left.checked_div(right),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Whether a literal's suffix is empty or an integer type, as in `5u64`, and not a unit, as in `5s` or `5us`.
fn is_type_suffix(suffix: &str) -> bool {
    let is_width = |width| matches!(width, "8" | "16" | "32" | "64" | "128" | "size");
    suffix.is_empty() || suffix.strip_prefix(['u', 'i']).is_some_and(is_width)
}
