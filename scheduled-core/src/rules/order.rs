//! Which due job gets a free slot in a pool.
//!
//! The highest priority goes first. At equal priority, recurring jobs and one-shots take turns, so that neither kind can
//! hold the other back. Within a kind, the job that has been due longest goes first.

use std::cmp::Ordering;

use crate::spec::Spec;

/// The two kinds of job that take turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// Any job that is not a one-shot.
    #[default]
    Recurring,
    /// No trigger of the job fires more than once.
    OneShot,
}

impl Class {
    /// The job's kind.
    #[inline]
    #[must_use]
    pub fn of(spec: &Spec) -> Self {
        if spec.is_one_shot() { Self::OneShot } else { Self::Recurring }
    }
}

/// Whose turn it is in one pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Turns(Class);

impl Turns {
    /// The kind that gets the next slot, from the highest priority that is due in each.
    #[inline]
    pub fn take(&mut self, recurring: Option<i32>, one_shot: Option<i32>) -> Option<Class> {
        Some(match recurring.cmp(&one_shot) {
            Ordering::Greater => Class::Recurring,
            Ordering::Less => Class::OneShot,
            Ordering::Equal if recurring.is_none() => return None,
            Ordering::Equal => {
                let other = if self.0 == Class::Recurring { Class::OneShot } else { Class::Recurring };
                std::mem::replace(&mut self.0, other)
            }
        })
    }
}
