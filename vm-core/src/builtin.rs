//! The traps that backends treat as instructions.

use crate::{TrapNumber, rules, sine};

/// A pure maths or memory trap. Maths is done in double precision and then rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Builtin {
    /// `memset(to, byte, length)`; returns a [`MemsetResult`](crate::MemsetResult).
    Memset,
    /// `memmove(to, from, length)`; returns the same.
    Memcpy,
    /// `strncpy(to, from, length)`, defined for overlapping buffers; returns `to`.
    Strncpy,
    /// `sin(x)`.
    Sin,
    /// `cos(x)`.
    Cos,
    /// `atan2(y, x)`.
    Atan2,
    /// `sqrt(x)`.
    Sqrt,
    /// `floor(x)`.
    Floor,
    /// `ceil(x)`.
    Ceil,
    /// `acos(x)`.
    Acos,
}

impl Builtin {
    /// Every built-in, in the order of their discriminants, which stored files rely on.
    pub const ALL: &[Self] = &[
        Self::Memset,
        Self::Memcpy,
        Self::Strncpy,
        Self::Sin,
        Self::Cos,
        Self::Atan2,
        Self::Sqrt,
        Self::Floor,
        Self::Ceil,
        Self::Acos,
    ];

    /// How many argument words it reads.
    #[inline]
    pub const fn arity(self) -> usize {
        match self {
            Self::Memset | Self::Memcpy | Self::Strncpy => 3,
            Self::Atan2 => 2,
            _ => 1,
        }
    }

    /// The result's bits, if this is a maths trap. A NaN is always the canonical one.
    #[inline]
    pub fn maths(self, first: f32, second: f32) -> Option<u32> {
        let x = f64::from(first);
        let result = match self {
            Self::Memset | Self::Memcpy | Self::Strncpy => return None,
            Self::Sin => sine::sin(first).into(),
            Self::Cos => sine::cos(first).into(),
            Self::Atan2 => libm::atan2(x, second.into()),
            Self::Sqrt => x.sqrt(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Acos => libm::acos(x),
        };
        Some(rules::canonical_bits(result as f32))
    }
}

/// Which trap numbers are built in. It is fixed when a module is loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Builtins(Vec<(TrapNumber, Builtin)>);

impl Builtins {
    /// The built-in with this number.
    #[inline]
    pub fn get(&self, number: TrapNumber) -> Option<Builtin> {
        // They lie close together, and most traps are elsewhere.
        let (lowest, highest) = (self.0.first()?.0, self.0.last()?.0);
        if number < lowest || number > highest {
            return None;
        }
        self.0
            .binary_search_by_key(&number, |entry| entry.0)
            .ok()
            .map(|at| self.0[at].1)
    }

    /// Every built-in, by rising number.
    pub fn iter(&self) -> impl Iterator<Item = (TrapNumber, Builtin)> + '_ {
        self.0.iter().copied()
    }
}

/// Of two entries with one number, the later wins.
impl FromIterator<(TrapNumber, Builtin)> for Builtins {
    fn from_iter<I: IntoIterator<Item = (TrapNumber, Builtin)>>(entries: I) -> Self {
        Self(
            std::collections::BTreeMap::from_iter(entries)
                .into_iter()
                .collect(),
        )
    }
}
