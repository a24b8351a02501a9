//! What a function's parameters ask of the store that holds its job.

use std::any::Any;

pub(crate) const NOT_STORED: &str = "only a stored job can take the store's transaction, so it needs both `scope = \"cluster\"` and `start_with(store)`";

/// Says why a store will not do for a parameter.
pub(crate) type StoreCheck = fn(&dyn Any) -> Result<(), String>;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StoreNeed(pub(crate) Option<StoreCheck>);

impl StoreNeed {
    pub(crate) fn is_some(self) -> bool {
        self.0.is_some()
    }

    /// `store` is `None` for a job in memory.
    pub(crate) fn check(self, store: Option<&dyn Any>) -> Result<(), String> {
        self.0.map_or(Ok(()), |check| check(store.ok_or(NOT_STORED)?))
    }
}
