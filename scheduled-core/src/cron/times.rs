//! The times of day that an expression matches.

pub(super) const ALL_HOURS: u32 = (1 << 24) - 1;

/// Bit `n` of each mask is the value `n`. No mask is empty.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Times {
    pub(super) seconds: u64,
    pub(super) minutes: u64,
    pub(super) hours: u32,
}

impl Times {
    /// The first match of a day, in seconds since midnight.
    pub(super) fn first(&self) -> u32 {
        self.hours.trailing_zeros() * 3600 + self.first_of_hour()
    }

    fn first_of_hour(&self) -> u32 {
        self.minutes.trailing_zeros() * 60 + self.seconds.trailing_zeros()
    }

    /// The first match at or after `time` on the same day, both in seconds since midnight.
    pub(super) fn first_from(&self, time: u32) -> Option<u32> {
        let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
        if self.hours >> hour & 1 == 1 {
            if self.minutes >> minute & 1 == 1
                && let Some(second) = first_bit_from(self.seconds, second)
            {
                return Some(hour * 3600 + minute * 60 + second);
            }
            if let Some(minute) = first_bit_from(self.minutes, minute + 1) {
                return Some(hour * 3600 + minute * 60 + self.seconds.trailing_zeros());
            }
        }
        Some(first_bit_from(self.hours.into(), hour + 1)? * 3600 + self.first_of_hour())
    }
}

/// The position of the lowest set bit at or above `from`.
pub(super) fn first_bit_from(mask: u64, from: u32) -> Option<u32> {
    let rest = mask >> from;
    (rest != 0).then(|| from + rest.trailing_zeros())
}
