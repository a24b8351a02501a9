//! A table of the first day of each month. Dates and months are both counted from 1 January 1970.
//!
//! Every search for a date needs this, and a table lookup is much faster than a date conversion.

/// The calendar, weekdays included, repeats after this many days: 400 years.
pub(super) const CYCLE_DAYS: i64 = 146_097;

/// The months in the table: one cycle, plus the longest that a search can run past it. That is 40 years, the longest
/// gap between leap Februaries that start on the same weekday, which happens around a year such as 2100.
const COUNT: usize = (400 + 41) * 12;

static STARTS: [u32; COUNT + 1] = {
    let mut starts = [0; COUNT + 1];
    let mut month = 0;
    while month < COUNT {
        let year = 1970 + month / 12;
        let length = match month % 12 + 1 {
            2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
            2 => 28,
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        starts[month + 1] = starts[month] + length;
        month += 1;
    }
    starts
};

/// The start of the cycle that holds `date`, and the same date in the first cycle.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "less than one cycle")]
pub(super) fn split_cycle(date: i64) -> (i64, u32) {
    let within = if (0..CYCLE_DAYS).contains(&date) { date } else { date.rem_euclid(CYCLE_DAYS) };
    (date - within, within as u32)
}

/// The month of a date in the first cycle.
pub(super) fn containing(date: u32) -> u32 {
    // 4800 months make a cycle. Each starts within days of its average position, so the guess is right or one too high.
    let guess = (date + 15) * 4800 / 146_097;
    guess - u32::from(date < STARTS[guess as usize])
}

/// A month's first date and its length. `None` past the end of the table: a search that gets there has no match.
pub(super) fn start_and_length(month: u32) -> Option<(u32, u32)> {
    let &[start, end] = STARTS.get(month as usize..)?.first_chunk()?;
    Some((start, end - start))
}
