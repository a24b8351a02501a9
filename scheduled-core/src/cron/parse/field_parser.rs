//! The grammar of a field.
//!
//! ```text
//! field   = "?" | item ("," item)*
//! item    = ("*" | value | value "-" value) ["/" number] | "/" number | day | weekday
//! day     = number "W" | "L" ["-" number] ["W"]
//! weekday = "L" | value "L" | value "#" number
//! ```

use super::field_errors::{self, Expected};
use crate::cron::CronError;
use crate::cron::dates::Special;
use crate::cron::field::Field;

/// Parses the fields of a normalised expression from left to right.
pub(super) struct FieldParser<'a> {
    text: &'a str,
    at: usize,
    special: Option<Special>,
}

// The `inline(always)` methods are compiled once for each field, with its bounds as constants.
#[expect(clippy::inline_always)]
impl<'a> FieldParser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0, special: None }
    }

    /// The `L`, `W`, `#` and years that were found, which the fields' masks cannot hold.
    pub(super) fn into_special(self) -> Option<Special> {
        self.special
    }

    /// Whether the next field starts with `*`, or with `?` or `/`, which imply it.
    pub(super) fn at_star(&self) -> bool {
        matches!(self.peek(), b'*' | b'?' | b'/')
    }

    /// Reads the next field into a mask of its plain values.
    #[inline(always)]
    pub(super) fn field(&mut self, field: Field) -> Result<u64, CronError> {
        if matches!(field, Field::Day | Field::Weekday(_)) && matches!(self.rest(), [b'?'] | [b'?', b' ', ..]) {
            self.at += 2;
            return Ok((1 << field.length()) - 1);
        }
        let mut mask = 0;
        loop {
            mask |= self.item(field)?;
            if self.eat(b' ') {
                return Ok(mask);
            }
            if !self.eat(b',') {
                return Err(self.error(field, self.at, Expected::Separator));
            }
        }
    }

    #[inline(always)]
    fn item(&mut self, field: Field) -> Result<u64, CronError> {
        let (start, max) = (self.at, field.bounds().1);
        if self.eat(b'*') || self.peek() == b'/' {
            let step = self.step(field)?.unwrap_or(1);
            return Ok(self.range(field, field.wildcard_start(), max, step));
        }
        if field == Field::Day && self.eat_letter(b'L') {
            return self.last_day();
        }
        if matches!(field, Field::Weekday(_)) && self.eat_letter(b'L') {
            const SATURDAY: u64 = 1 << 6;
            return Ok(SATURDAY);
        }
        let first = self.value(field)?;
        if self.eat(b'-') {
            let mut last = self.value(field)?;
            if last < first {
                if field == Field::Year {
                    return Err(self.error(field, start, Expected::AscendingYears));
                }
                last += field.length();
            }
            let step = self.step(field)?.unwrap_or(1);
            return Ok(self.range(field, first, last, step));
        }
        if let Some(step) = self.step(field)? {
            return Ok(self.range(field, first, max, step));
        }
        match field {
            Field::Year => return Ok(self.range(field, first, first, 1)),
            Field::Day if self.eat_letter(b'W') => self.special().nearest |= 1 << field.bit(first),
            Field::Weekday(_) if self.eat_letter(b'L') => self.special().last_weekdays |= 1 << field.bit(first),
            Field::Weekday(_) if self.eat(b'#') => {
                let nth = self.number_in(1, 5, field, Expected::Nth)?;
                self.special().nth_weekdays[nth as usize - 1] |= 1 << field.bit(first);
            }
            _ => return Ok(1 << field.bit(first)),
        }
        Ok(0)
    }

    /// Parses what follows `L` in the day of the month.
    fn last_day(&mut self) -> Result<u64, CronError> {
        let back = if self.eat(b'-') { self.number_in(0, 30, Field::Day, Expected::DaysBack)? } else { 0 };
        if self.eat_letter(b'W') {
            self.special().nearest_from_end |= 1 << back;
        } else {
            self.special().from_end |= 1 << back;
        }
        Ok(0)
    }

    /// The mask of every `step`th number from `first` to `last`, which may lie past the end of the field.
    #[inline(always)]
    fn range(&mut self, field: Field, first: u32, last: u32, step: u32) -> u64 {
        let bits = (first..=last).step_by(step as usize).map(|number| field.bit(number));
        if field == Field::Year {
            let years = self.special().years.get_or_insert_default();
            bits.for_each(|bit| years.insert(bit));
            0
        } else if step == 1 {
            let (run, start, length) = ((2_u64 << (last - first)) - 1, field.bit(first), field.length());
            (run << start | run >> (length - start)) & ((1 << length) - 1)
        } else {
            bits.fold(0, |mask, bit| mask | 1 << bit)
        }
    }

    #[inline(always)]
    fn step(&mut self, field: Field) -> Result<Option<u32>, CronError> {
        if self.eat(b'/') { self.number_in(1, field.length(), field, Expected::Step).map(Some) } else { Ok(None) }
    }

    #[inline(always)]
    fn value(&mut self, field: Field) -> Result<u32, CronError> {
        if self.peek().is_ascii_alphabetic()
            && let Some((number, length)) = field.leading_name(self.rest())
        {
            self.at += length;
            return Ok(number);
        }
        let (min, max) = field.bounds();
        self.number_in(min, max, field, Expected::Value)
    }

    #[inline(always)]
    fn number_in(&mut self, min: u32, max: u32, field: Field, expected: Expected) -> Result<u32, CronError> {
        const TOO_LARGE: u32 = 10_000;
        let (start, mut number) = (self.at, 0);
        while self.peek().is_ascii_digit() {
            number = (number * 10 + u32::from(self.peek() - b'0')).min(TOO_LARGE);
            self.at += 1;
        }
        if self.at > start && (min..=max).contains(&number) {
            Ok(number)
        } else {
            Err(self.error(field, start, expected))
        }
    }

    fn special(&mut self) -> &mut Special {
        self.special.get_or_insert_default()
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// At the end of the text this returns a space, so the last field ends like any other.
    fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(b' ')
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.at += 1;
        }
        found
    }

    fn eat_letter(&mut self, capital: u8) -> bool {
        self.eat(capital) || self.eat(capital.to_ascii_lowercase())
    }

    #[inline(always)]
    fn error(&self, field: Field, start: usize, expected: Expected) -> CronError {
        field_errors::error(self.text, field, start..self.at, expected)
    }
}
