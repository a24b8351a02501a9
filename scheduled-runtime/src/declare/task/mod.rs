//! `#[task]` handlers, and the jobs that name them.

mod call;
mod payload;
mod registry;
mod typed;

pub use payload::Payload;
pub use registry::TaskInfo;
pub(super) use registry::Tasks;
