//! Bounds on a word, read as a signed integer. They are what proves that a mask can go.

use qvm_core::Opcode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub low: i32,
    pub high: i32,
}

impl Interval {
    pub const ANY: Self = Self {
        low: i32::MIN,
        high: i32::MAX,
    };

    pub fn only(value: i32) -> Self {
        Self {
            low: value,
            high: value,
        }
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

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    /// `self` is kept if nothing is left, which can happen only in code that never runs.
    pub fn meet(self, other: Self) -> Self {
        let met = Self {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
        };
        if met.low <= met.high { met } else { self }
    }

    fn wide(self) -> (i64, i64) {
        (self.low.into(), self.high.into())
    }

    pub fn unary(opcode: Opcode, a: Self) -> Self {
        match opcode {
            Opcode::Sex8 => Self::fitting(i8::MIN.into(), i8::MAX.into()),
            Opcode::Sex16 => Self::fitting(i16::MIN.into(), i16::MAX.into()),
            Opcode::NegI => Self::fitting(-a.wide().1, -a.wide().0),
            Opcode::BCom => Self {
                low: !a.high,
                high: !a.low,
            },
            _ => Self::ANY,
        }
    }

    pub fn binary(opcode: Opcode, a: Self, b: Self) -> Self {
        let ((a0, a1), (b0, b1)) = (a.wide(), b.wide());
        let shift = (b0 == b1).then_some(b0 & 31);
        match (opcode, shift) {
            (Opcode::Add, _) => Self::fitting(a0 + b0, a1 + b1),
            (Opcode::Sub, _) => Self::fitting(a0 - b1, a1 - b0),
            (Opcode::MulI, _) => {
                let (p, q, r, s) = (a0 * b0, a0 * b1, a1 * b0, a1 * b1);
                Self::fitting(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
            }
            (Opcode::BAnd, _) if a0 >= 0 && b0 >= 0 => Self::fitting(0, a1.min(b1)),
            (Opcode::BAnd, _) if a0 >= 0 => Self::fitting(0, a1),
            (Opcode::BAnd, _) if b0 >= 0 => Self::fitting(0, b1),
            (Opcode::BOr | Opcode::BXor, _) if a0 >= 0 && b0 >= 0 => {
                Self::fitting(0, (a1.max(b1) as u64 + 1).next_power_of_two() as i64 - 1)
            }
            (Opcode::Lsh, Some(count)) => Self::fitting(a0 << count, a1 << count),
            (Opcode::RshI, Some(count)) => Self::fitting(a0 >> count, a1 >> count),
            (Opcode::RshU, Some(count)) if a0 >= 0 => Self::fitting(a0 >> count, a1 >> count),
            (Opcode::RshU, Some(count)) => Self::fitting(0, i64::from(u32::MAX) >> count),
            (Opcode::RshI | Opcode::RshU | Opcode::DivU, _) if a0 >= 0 => Self::fitting(0, a1),
            (Opcode::DivI, _) if b0 > 0 => Self::fitting((a0 / b0).min(0), (a1 / b0).max(0)),
            (Opcode::ModU, _) if b0 >= 0 && b1 > 0 => Self::fitting(0, b1 - 1),
            (Opcode::ModU, _) if a0 >= 0 => Self::fitting(0, a1),
            (Opcode::ModI, _) if b0 >= 0 && b1 > 0 => {
                Self::fitting(if a0 >= 0 { 0 } else { 1 - b1 }, b1 - 1)
            }
            (Opcode::ModI, _) if a0 >= 0 => Self::fitting(0, a1),
            _ => Self::ANY,
        }
    }

    /// What is known of `self` given that `self opcode other` holds.
    pub fn given(self, opcode: Opcode, other: Self) -> Self {
        let Self { low, high } = other;
        self.meet(match opcode {
            Opcode::Eq => other,
            Opcode::Ne if low == high && low == self.low => Self {
                low: low.saturating_add(1),
                ..self
            },
            Opcode::Ne if low == high && high == self.high => Self {
                high: high.saturating_sub(1),
                ..self
            },
            Opcode::LtI => Self {
                high: high.saturating_sub(1),
                ..Self::ANY
            },
            Opcode::LeI => Self { high, ..Self::ANY },
            Opcode::GtI => Self {
                low: low.saturating_add(1),
                ..Self::ANY
            },
            Opcode::GeI => Self { low, ..Self::ANY },
            Opcode::LtU if low >= 0 => Self {
                low: 0,
                high: high - 1,
            },
            Opcode::LeU if low >= 0 => Self { low: 0, high },
            _ => Self::ANY,
        })
    }

    /// Whether `self opcode other` holds, if that is certain.
    pub fn compare(self, opcode: Opcode, other: Self) -> Option<bool> {
        let natural = self.is_natural() && other.is_natural();
        let less =
            || (self.high < other.low || self.low >= other.high).then_some(self.high < other.low);
        match opcode {
            Opcode::Eq if self.high < other.low || other.high < self.low => Some(false),
            Opcode::Eq => (self == other && self.low == self.high).then_some(true),
            Opcode::LtI => less(),
            Opcode::LtU if natural => less(),
            Opcode::GtI | Opcode::GtU => other.compare(swapped(opcode), self),
            Opcode::Ne | Opcode::LeI | Opcode::LeU | Opcode::GeI | Opcode::GeU => {
                self.compare(negated(opcode), other).map(|holds| !holds)
            }
            _ => None,
        }
    }
}

/// Each integer comparison, its opposite, and its mirror image.
const RELATIONS: [[Opcode; 3]; 10] = {
    use Opcode::{Eq, GeI, GeU, GtI, GtU, LeI, LeU, LtI, LtU, Ne};
    [
        [Eq, Ne, Eq],
        [Ne, Eq, Ne],
        [LtI, GeI, GtI],
        [LeI, GtI, GeI],
        [GtI, LeI, LtI],
        [GeI, LtI, LeI],
        [LtU, GeU, GtU],
        [LeU, GtU, GeU],
        [GtU, LeU, LtU],
        [GeU, LtU, LeU],
    ]
};

/// The integer comparison that holds when `opcode` does not.
pub(super) fn negated(opcode: Opcode) -> Opcode {
    RELATIONS[opcode as usize - Opcode::Eq as usize][1]
}

/// The same integer comparison, for operands in the other order.
pub(super) fn swapped(opcode: Opcode) -> Opcode {
    RELATIONS[opcode as usize - Opcode::Eq as usize][2]
}
