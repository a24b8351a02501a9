//! What the attributes' expansions name. It is no part of the public API.

pub use jiff::Timestamp;
pub use jiff::tz::TimeZone;
pub use scheduled_core::spec::Key;
pub use scheduled_core::{Backoff, Calendar, Dialect, Misfire, Overlap, Schedule, Scope};

pub use super::argument::{NoParameter, Wanted};
pub use super::code::{asynchronous, blocking};
pub use super::constant::{Constant, NoDuration};
pub use super::given::{Given, evaluate};
pub use super::output::finish;
pub use super::registration::linked::*;
pub use super::registration::{Registration, Role};
pub use crate::__register_beside as register_beside;

/// Puts a registration beside a function that has no receiver.
///
/// An attribute cannot see whether it stands in an `impl` block, but a pattern can: there the bare name of the constant
/// is not in scope, so it is a new variable and matches anything. The compiler drops a trait in that place, which keeps
/// the registration from adding errors of its own.
#[doc(hidden)]
#[macro_export]
macro_rules! __register_beside {
    ($holder:ident $($registration:tt)+) => {
        const $holder: bool = {
            const _: () = if let $holder = true {
                ::core::panic!("a job in an `impl` block needs a receiver, as in `self: &Tokens`; add one, or move the function out of the block")
            };
            false
        };
        trait $holder {
            const REGISTERED: () = { $($registration)+ };
        }
    };
}
