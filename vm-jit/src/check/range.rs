//! What each operation and comparison tells of a word, read as a signed integer.
//!
//! The ends are 64 bits wide, so that no sum or product of two words overflows here.

use qvm_core::Opcode;

const MIN: i64 = i32::MIN as i64;
const MAX: i64 = i32::MAX as i64;

/// The integers from `low` to `high`. An empty range describes code that cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const WORD: Self = Self::new(MIN, MAX);
    pub const EMPTY: Self = Self::new(MAX, MIN);

    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub fn only(word: i32) -> Self {
        Self::new(word.into(), word.into())
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn contains(self, other: Self) -> bool {
        other.is_empty() || (self.low <= other.low && other.high <= self.high)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    /// The least range that holds both.
    pub fn union(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(self.low.min(other.low), self.high.max(other.high)),
        }
    }

    /// A result that does not fit in a word wraps, and may then be anything.
    fn wrapped(self) -> Self {
        if Self::WORD.contains(self) {
            self
        } else {
            Self::WORD
        }
    }

    /// From 0 up to this range's top, if it holds nothing negative. Otherwise anything.
    fn or_nearer_zero(self) -> Self {
        if self.low >= 0 {
            Self::new(0, self.high)
        } else {
            Self::WORD
        }
    }

    pub fn of_load(bytes: u32) -> Self {
        match bytes {
            1 => Self::new(0, u8::MAX.into()),
            2 => Self::new(0, u16::MAX.into()),
            _ => Self::WORD,
        }
    }

    pub fn of_unary(opcode: Opcode, a: Self) -> Self {
        match opcode {
            _ if a.is_empty() => Self::EMPTY,
            Opcode::Sex8 => Self::new(i8::MIN.into(), i8::MAX.into()),
            Opcode::Sex16 => Self::new(i16::MIN.into(), i16::MAX.into()),
            Opcode::NegI => Self::new(-a.high, -a.low).wrapped(),
            Opcode::BCom => Self::new(-1 - a.high, -1 - a.low),
            _ => Self::WORD,
        }
    }

    pub fn of_binary(opcode: Opcode, a: Self, b: Self) -> Self {
        let count = (b.low == b.high).then_some(b.low.rem_euclid(32));
        let exact = match (opcode, count) {
            _ if a.is_empty() || b.is_empty() => Self::EMPTY,
            (Opcode::Add, _) => Self::new(a.low + b.low, a.high + b.high),
            (Opcode::Sub, _) => Self::new(a.low - b.high, a.high - b.low),
            (Opcode::MulI, _) => a.times(b.low).union(a.times(b.high)),
            (Opcode::Lsh, Some(count)) => a.times(1 << count),
            (Opcode::RshU, Some(count)) if a.low < 0 => Self::new(0, i64::from(u32::MAX) >> count),
            (Opcode::RshI | Opcode::RshU, Some(count)) => {
                Self::new(a.low >> count, a.high >> count)
            }
            (Opcode::RshI | Opcode::RshU | Opcode::DivU, _) => a.or_nearer_zero(),
            (Opcode::BAnd, _) => a.or_nearer_zero().intersection(b.or_nearer_zero()),
            (Opcode::BOr | Opcode::BXor, _) if a.low >= 0 && b.low >= 0 => {
                let bits = i64::BITS - (a.high | b.high).leading_zeros();
                Self::new(0, (1 << bits) - 1)
            }
            (Opcode::DivI, _) if b.low > 0 => {
                Self::new(a.low / b.low, a.high / b.low).union(Self::only(0))
            }
            (Opcode::ModU | Opcode::ModI, _) if b.low >= 0 => {
                // A division by zero has no result.
                let largest = (b.high - 1).max(0);
                let least = if opcode == Opcode::ModI { -largest } else { 0 };
                Self::new(least, largest).intersection(a.or_nearer_zero())
            }
            (Opcode::ModU | Opcode::ModI, _) => a.or_nearer_zero(),
            _ => Self::WORD,
        };
        exact.wrapped()
    }

    fn times(self, factor: i64) -> Self {
        let (a, b) = (self.low * factor, self.high * factor);
        Self::new(a.min(b), a.max(b))
    }

    /// What is left of the two sides of a comparison, once its outcome is known.
    pub fn compared(opcode: Opcode, outcome: bool, a: Self, b: Self) -> [Self; 2] {
        use Opcode::{Eq, GeI, GeU, GtI, GtU, LeI, LeU, LtI, LtU, Ne};
        let flip = |[b, a]: [Self; 2]| [a, b];
        match (opcode, outcome) {
            (Eq, true) | (Ne, false) => [a.intersection(b); 2],
            (Ne, true) | (Eq, false) => [a.without(b), b.without(a)],
            (LtI, true) | (GeI, false) => a.below(b, 1),
            (LeI, true) | (GtI, false) => a.below(b, 0),
            (GtI, true) | (LeI, false) => flip(b.below(a, 1)),
            (GeI, true) | (LtI, false) => flip(b.below(a, 0)),
            (LtU, true) | (GeU, false) => a.below_unsigned(b, 1),
            (LeU, true) | (GtU, false) => a.below_unsigned(b, 0),
            (GtU, true) | (LeU, false) => flip(b.below_unsigned(a, 1)),
            (GeU, true) | (LtU, false) => flip(b.below_unsigned(a, 0)),
            _ => [a, b],
        }
    }

    /// Both ranges, given that `self + gap <= other`.
    fn below(self, other: Self, gap: i64) -> [Self; 2] {
        let lesser = self.intersection(Self::new(MIN, other.high - gap));
        let greater = other.intersection(Self::new(self.low + gap, MAX));
        [lesser, greater]
    }

    /// The same for unsigned words. Only a word whose top bit is clear bounds those below it.
    fn below_unsigned(self, other: Self, gap: i64) -> [Self; 2] {
        if other.low < 0 {
            return [self, other];
        }
        self.intersection(Self::new(0, MAX)).below(other, gap)
    }

    /// This range, given that it differs from `other`. Only an end can be cut off.
    fn without(self, other: Self) -> Self {
        if other.low != other.high {
            return self;
        }
        let low = self.low + i64::from(self.low == other.low);
        let high = self.high - i64::from(self.high == other.low);
        Self::new(low, high)
    }
}
