//! Each decision of the rules, as a table.

mod adding;
mod commands;
mod endings;
mod job;
mod order;
