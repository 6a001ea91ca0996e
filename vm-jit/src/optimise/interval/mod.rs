//! The range analysis: bounds on a word, read as a signed integer. They decide tests, simplify
//! arithmetic and show that a mask can go.
//!
//! ```text
//! v0 = load [64; 1]        0..=255
//! v1 = LSH v0, 2           0..=1020
//! branch LTI v1, 100 ? …   0..=99 one way, and 100..=1020 the other
//! ```
//!
//! The checker has rules of its own, and rejects a function if they are weaker than these. A test
//! compares the two.

#[cfg(test)]
mod tests;

use super::comparisons::{negated, swapped};
use qvm_core::Opcode;

/// The words from `low` to `high`. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub low: i32,
    pub high: i32,
}

impl Interval {
    pub const ANY: Self = Self::new(i32::MIN, i32::MAX);

    pub const fn new(low: i32, high: i32) -> Self {
        Self { low, high }
    }

    pub fn only(value: i32) -> Self {
        Self::new(value, value)
    }

    fn at_most(high: i32) -> Self {
        Self::new(i32::MIN, high)
    }

    fn at_least(low: i32) -> Self {
        Self::new(low, i32::MAX)
    }

    /// Anything at all if the bounds do not fit, as the result may then have wrapped.
    fn fitting(low: i64, high: i64) -> Self {
        match (low.try_into(), high.try_into()) {
            (Ok(low), Ok(high)) => Self { low, high },
            _ => Self::ANY,
        }
    }

    /// What a zero-extending load gives.
    pub fn of_bytes(bytes: u32) -> Self {
        Self::fitting(0, (1 << (8 * bytes)) - 1)
    }

    /// The one word in it, if there is only one.
    pub fn single(self) -> Option<i32> {
        (self.low == self.high).then_some(self.low)
    }

    /// Whether it holds nothing negative.
    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    /// Every bit that a word in it could have set. It must be natural.
    pub fn possible_bits(self) -> i32 {
        u32::MAX.unbounded_shr(self.high.leading_zeros()) as i32
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The least interval that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// What both hold. `self` is kept if that is nothing, which happens only in code that never runs.
    pub fn meet(self, other: Self) -> Self {
        let met = Self::new(self.low.max(other.low), self.high.min(other.high));
        if met.low <= met.high { met } else { self }
    }

    /// The bounds of `opcode a`.
    pub fn unary(opcode: Opcode, a: Self) -> Self {
        match opcode {
            Opcode::Sex8 => Self::new(i8::MIN.into(), i8::MAX.into()),
            Opcode::Sex16 => Self::new(i16::MIN.into(), i16::MAX.into()),
            Opcode::NegI => Self::only(0).minus(a),
            Opcode::BCom => Self::new(!a.high, !a.low),
            _ => Self::ANY,
        }
    }

    /// The bounds of `a opcode b`.
    pub fn binary(opcode: Opcode, a: Self, b: Self) -> Self {
        match opcode {
            Opcode::Add => a.plus(b),
            Opcode::Sub => a.minus(b),
            Opcode::MulI => a.times(b),
            Opcode::BAnd => a.and(b),
            Opcode::BOr | Opcode::BXor if a.is_natural() && b.is_natural() => {
                Self::new(0, a.hull(b).possible_bits())
            }
            Opcode::Lsh | Opcode::RshI | Opcode::RshU if let Some(count) = b.single() => {
                a.shifted(opcode, count & 31)
            }
            Opcode::DivI if b.low > 0 => {
                // The least divisor leaves the quotient furthest from zero.
                Self::new(a.low / b.low, a.high / b.low).hull(Self::only(0))
            }
            Opcode::ModU | Opcode::ModI if b.is_natural() && b.high > 0 => {
                let largest = b.high - 1;
                let can_be_negative = opcode == Opcode::ModI && !a.is_natural();
                Self::new(if can_be_negative { -largest } else { 0 }, largest)
            }
            // None of these makes a natural number larger, or negative.
            Opcode::RshI | Opcode::RshU | Opcode::DivU | Opcode::ModU | Opcode::ModI
                if a.is_natural() =>
            {
                Self::new(0, a.high)
            }
            _ => Self::ANY,
        }
    }

    fn plus(self, other: Self) -> Self {
        let low = i64::from(self.low) + i64::from(other.low);
        let high = i64::from(self.high) + i64::from(other.high);
        Self::fitting(low, high)
    }

    fn minus(self, other: Self) -> Self {
        let low = i64::from(self.low) - i64::from(other.high);
        let high = i64::from(self.high) - i64::from(other.low);
        Self::fitting(low, high)
    }

    fn times(self, other: Self) -> Self {
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for a in [self.low, self.high] {
            for b in [other.low, other.high] {
                let corner = i64::from(a) * i64::from(b);
                low = low.min(corner);
                high = high.max(corner);
            }
        }
        Self::fitting(low, high)
    }

    /// Clearing bits of a natural number cannot make it larger.
    fn and(self, other: Self) -> Self {
        match (self.is_natural(), other.is_natural()) {
            (true, true) => Self::new(0, self.high.min(other.high)),
            (true, false) => Self::new(0, self.high),
            (false, true) => Self::new(0, other.high),
            (false, false) => Self::ANY,
        }
    }

    fn shifted(self, opcode: Opcode, count: i32) -> Self {
        match opcode {
            Opcode::Lsh => {
                Self::fitting(i64::from(self.low) << count, i64::from(self.high) << count)
            }
            Opcode::RshU if !self.is_natural() => Self::fitting(0, i64::from(u32::MAX) >> count),
            _ => Self::new(self.low >> count, self.high >> count),
        }
    }

    /// What is known of `self` given that `self opcode other` holds.
    pub fn given(self, opcode: Opcode, other: Self) -> Self {
        let allowed = match opcode {
            Opcode::Eq => other,
            Opcode::Ne if other.single() == Some(self.low) => {
                Self::at_least(self.low.saturating_add(1))
            }
            Opcode::Ne if other.single() == Some(self.high) => {
                Self::at_most(self.high.saturating_sub(1))
            }
            Opcode::LtI => Self::at_most(other.high.saturating_sub(1)),
            Opcode::LeI => Self::at_most(other.high),
            Opcode::GtI => Self::at_least(other.low.saturating_add(1)),
            Opcode::GeI => Self::at_least(other.low),
            // As unsigned, a negative word is above every natural one.
            Opcode::LtU if other.is_natural() && other.high > 0 => Self::new(0, other.high - 1),
            Opcode::LeU if other.is_natural() => Self::new(0, other.high),
            _ => Self::ANY,
        };
        self.meet(allowed)
    }

    /// Whether `self opcode other` holds, if that is certain.
    pub fn compare(self, opcode: Opcode, other: Self) -> Option<bool> {
        match opcode {
            Opcode::Eq if self.high < other.low || other.high < self.low => Some(false),
            Opcode::Eq if self == other && self.single().is_some() => Some(true),
            Opcode::LtU if !self.is_natural() || !other.is_natural() => None,
            Opcode::LtI | Opcode::LtU if self.high < other.low => Some(true),
            Opcode::LtI | Opcode::LtU if self.low >= other.high => Some(false),
            Opcode::GtI | Opcode::GtU => other.compare(swapped(opcode), self),
            Opcode::Ne | Opcode::LeI | Opcode::LeU | Opcode::GeI | Opcode::GeU => {
                self.compare(negated(opcode), other).map(|holds| !holds)
            }
            _ => None,
        }
    }
}
