//! A list that is optimised for zero or one item.

use std::ops::{Deref, DerefMut};

/// A list that nearly always has one item or none.
///
/// Each job has three of these, so size matters. It stores no length, unlike a `SmallVec`, and so is no larger than one
/// item if the item has a niche. Its search methods handle a single item without a loop.
#[derive(Clone)]
pub struct SmallList<T>(Items<T>);

#[derive(Clone)]
#[expect(clippy::box_collection, reason = "the box keeps the rare case from widening the common one")]
enum Items<T> {
    None,
    One(T),
    Many(Box<Vec<T>>),
}

impl<T> SmallList<T> {
    /// An empty list.
    #[inline]
    #[must_use]
    pub const fn new() -> Self {
        Self(Items::None)
    }

    /// Adds an item at the end.
    #[inline]
    pub fn push(&mut self, item: T) {
        if matches!(self.0, Items::None) { self.0 = Items::One(item) } else { self.push_another(item) }
    }

    #[cold]
    fn push_another(&mut self, item: T) {
        let mut items = std::mem::take(self).into_vec();
        items.push(item);
        self.0 = Items::Many(Box::new(items));
    }

    #[inline]
    pub(crate) fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        match &mut self.0 {
            Items::One(item) if !keep(item) => self.0 = Items::None,
            Items::Many(items) => cold_path(|| items.retain(keep)),
            _ => {}
        }
    }

    /// The first `Some` that `find` returns.
    #[inline]
    pub(crate) fn find_map<R>(&self, find: impl Fn(&T) -> Option<R>) -> Option<R> {
        match &self.0 {
            Items::One(item) => find(item),
            Items::None => None,
            Items::Many(items) => cold_path(|| items.iter().find_map(find)),
        }
    }

    #[inline]
    pub(crate) fn any(&self, test: impl Fn(&T) -> bool) -> bool {
        self.find_map(|item| test(item).then_some(())).is_some()
    }

    /// The smallest `Some` that `find` returns.
    #[inline]
    pub(crate) fn min_of<R: Ord>(&self, find: impl Fn(&T) -> Option<R>) -> Option<R> {
        match &self.0 {
            Items::Many(items) => cold_path(|| items.iter().filter_map(find).min()),
            _ => self.find_map(find),
        }
    }

    /// Whether it has no item.
    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.any(|_| true)
    }

    fn into_vec(self) -> Vec<T> {
        match self.0 {
            Items::None => Vec::new(),
            Items::One(item) => vec![item],
            Items::Many(items) => *items,
        }
    }
}

/// Runs `call` out of line, so that the loops for several items do not bloat the inlined common case.
#[cold]
#[inline(never)]
fn cold_path<R>(call: impl FnOnce() -> R) -> R {
    call()
}

impl<T> Default for SmallList<T> {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for SmallList<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Items::None => &[],
            Items::One(item) => std::slice::from_ref(item),
            Items::Many(items) => items,
        }
    }
}

impl<T> DerefMut for SmallList<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Items::None => &mut [],
            Items::One(item) => std::slice::from_mut(item),
            Items::Many(items) => items,
        }
    }
}

impl<T> FromIterator<T> for SmallList<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::new();
        for item in items {
            list.push(item);
        }
        list
    }
}

impl<T, const N: usize> From<[T; N]> for SmallList<T> {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T> IntoIterator for SmallList<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.into_vec().into_iter()
    }
}

impl<T: PartialEq> PartialEq for SmallList<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq> Eq for SmallList<T> {}

impl<T: std::fmt::Debug> std::fmt::Debug for SmallList<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

#[cfg(feature = "serde")]
impl<T: serde::Serialize> serde::Serialize for SmallList<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de, T: serde::Deserialize<'de>> serde::Deserialize<'de> for SmallList<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}
