//! Parses the attribute's arguments and the annotated function.

mod attribute;
mod function;
mod literal;

pub(crate) use attribute::{Attribute, Entry};
pub(crate) use function::Function;
pub(crate) use literal::literal_text;
