//! Where an active function keeps its operands and private slots.

use qvm_core::{Function, PrivateSlot};

/// As many registers as can be named, so that indexing needs no check. Windows overlap.
pub(crate) const WINDOW: usize = 1 << u16::BITS;
pub(crate) type Registers = [u32; WINDOW];

/// An activation's registers are 0, the stack pointer, its private slots, and then its operands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Register(u16);

impl Register {
    pub const ZERO: Self = Self(0);
    pub const STACK_POINTER: Self = Self(1);
    pub const FIRST_PRIVATE: Self = Self(2);

    #[inline]
    pub fn private(slot: PrivateSlot) -> Self {
        Self(Self::FIRST_PRIVATE.0 + u16::from(slot.0))
    }

    #[inline]
    pub fn operand(function: &Function, depth: u8) -> Self {
        Self(Self::FIRST_PRIVATE.0 + function.private_slots + u16::from(depth))
    }

    /// The register after a function's last.
    #[inline]
    pub fn end(function: &Function) -> Self {
        Self::operand(function, function.max_depth)
    }

    /// This register of the function that `caller` calls next, whose window starts where its own
    /// ends.
    #[inline]
    pub fn of_callee(self, caller: &Function) -> Self {
        Self(Self::end(caller).0 + self.0)
    }

    /// Where `caller` puts an argument that it passes to a built-in by value.
    #[inline]
    pub fn builtin_argument(caller: &Function, word: u8) -> Self {
        Self::private(PrivateSlot(word)).of_callee(caller)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn plus(self, constant: i32) -> Operand {
        Operand {
            home: Home::Register(self),
            constant,
        }
    }

    /// Its value as it is.
    pub fn value(self) -> Operand {
        self.plus(0)
    }
}

/// Where a step can read or write a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Register(Register),
    /// At this offset from the stack pointer, which surely lies within memory.
    Frame(u16),
}

impl Home {
    pub fn is_in_frame(self) -> bool {
        matches!(self, Self::Frame(_))
    }

    /// The register's number, or the offset.
    pub fn index(self) -> u16 {
        match self {
            Self::Register(Register(index)) | Self::Frame(index) => index,
        }
    }

    /// Its value as it is.
    pub fn value(self) -> Operand {
        Operand {
            home: self,
            constant: 0,
        }
    }
}

/// Where an operand's value is: in a home, plus a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Operand {
    pub home: Home,
    pub constant: i32,
}

impl Operand {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(constant: i32) -> Self {
        Self {
            home: Home::Register(Register::ZERO),
            constant,
        }
    }

    pub fn as_constant(self) -> Option<i32> {
        self.is_in(Register::ZERO).then_some(self.constant)
    }

    pub fn is_in(self, register: Register) -> bool {
        self.home == Home::Register(register)
    }

    /// Whether it is a constant or a frame address, which nothing can change.
    pub fn is_fixed(self) -> bool {
        self.is_in(Register::ZERO) || self.is_in(Register::STACK_POINTER)
    }

    pub fn plus(self, constant: i32) -> Self {
        Self {
            constant: self.constant.wrapping_add(constant),
            ..self
        }
    }
}
