//! What is known of a word beyond its bits, and how instructions pass that on.

use qvm_core::{Address, FunctionIndex, InstructionIndex, Opcode};

/// Which of the module's globals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct GlobalIndex(pub u32);

/// What a word points into, if it is used as a pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Origin {
    #[default]
    Unknown,
    /// It is no pointer, but may be added to one.
    Number,
    /// It is zero, with numbers added.
    Null,
    Global(GlobalIndex),
    /// It was made from a constant that equals the global's address, perhaps by chance.
    Guess(GlobalIndex),
    /// It was made from a constant that equals the address of a string among the literals.
    GuessedLiteral,
    /// The frame that starts here.
    Frame(FunctionIndex, Address),
}

impl Origin {
    fn is_sure_pointer(self) -> bool {
        matches!(self, Self::Global(_) | Self::Frame(..))
    }

    fn is_guess(self) -> bool {
        matches!(self, Self::Guess(_) | Self::GuessedLiteral)
    }
}

/// The shadow of an operand, or of a word of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shadow {
    pub origin: Origin,
    /// The bits that come from a local that was never written.
    pub undefined: u32,
    /// The instruction that first read those bits, if one has.
    pub first_read: Option<InstructionIndex>,
}

impl Shadow {
    pub const UNWRITTEN: Self = Self {
        origin: Origin::Unknown,
        undefined: u32::MAX,
        first_read: None,
    };

    pub fn of(origin: Origin) -> Self {
        Self {
            origin,
            ..Self::default()
        }
    }

    pub fn is_undefined(self) -> bool {
        self.undefined != 0
    }
}

/// A word with its shadow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Value {
    pub bits: u32,
    pub shadow: Shadow,
}

impl Value {
    pub fn may_be_null(self) -> bool {
        match self.shadow.origin {
            Origin::Unknown => self.bits == 0,
            origin => origin == Origin::Null,
        }
    }
}

/// The result of an instruction that computes with `b`, and with `a` below it if it takes two.
#[inline(always)]
pub(super) fn compute(opcode: Opcode, a: Value, b: Value) -> Shadow {
    let origin = match opcode {
        Opcode::Add => origin_of_sum(a, b),
        Opcode::Sub => origin_of_difference(a, b),
        // These align pointers, and hide them.
        Opcode::BAnd | Opcode::BOr | Opcode::BXor | Opcode::BCom => Origin::Unknown,
        _ => Origin::Number,
    };
    Shadow {
        origin,
        undefined: undefined_bits(opcode, a, b),
        first_read: culprit(a.shadow, b.shadow).first_read,
    }
}

/// Whichever is undefined.
#[inline(always)]
pub(super) fn culprit(a: Shadow, b: Shadow) -> Shadow {
    if a.is_undefined() { a } else { b }
}

#[inline(always)]
fn origin_of_sum(a: Value, b: Value) -> Origin {
    let (first, second) = (a.shadow.origin, b.shadow.origin);
    match (first.is_sure_pointer(), second.is_sure_pointer()) {
        (true, true) => return Origin::Unknown,
        (true, false) => return first,
        (false, true) => return second,
        (false, false) => {}
    }
    let with_number = |other: Value| match other.may_be_null() {
        true => Origin::Null,
        false => other.shadow.origin,
    };
    if first == Origin::Number {
        return with_number(b);
    }
    if second == Origin::Number {
        return with_number(a);
    }
    // Either could be the pointer, but an index is rarely greater than an address.
    let greater = if a.bits > b.bits { first } else { second };
    if greater.is_guess() {
        return greater;
    }
    Origin::Unknown
}

#[inline(always)]
fn origin_of_difference(a: Value, b: Value) -> Origin {
    match b.shadow.origin {
        Origin::Global(_) | Origin::Frame(..) => Origin::Number,
        Origin::Number => a.shadow.origin,
        Origin::Unknown | Origin::Null if a.shadow.origin.is_sure_pointer() => a.shadow.origin,
        _ => Origin::Unknown,
    }
}

/// Bit fields and flags are set one at a time, so the bitwise instructions are followed exactly.
#[inline(always)]
fn undefined_bits(opcode: Opcode, a: Value, b: Value) -> u32 {
    let (left, right) = (a.shadow.undefined, b.shadow.undefined);
    let either = left | right;
    if either == 0 {
        return 0;
    }
    let shift = b.bits % 32;
    match opcode {
        // A bit that is surely 0 decides an AND, and one that is surely 1 an OR.
        Opcode::BAnd => either & (a.bits | left) & (b.bits | right),
        Opcode::BOr => either & (!a.bits | left) & (!b.bits | right),
        Opcode::BXor | Opcode::BCom | Opcode::NegF => either,
        Opcode::Lsh if right == 0 => left << shift,
        Opcode::RshU if right == 0 => left >> shift,
        Opcode::RshI if right == 0 => (left.cast_signed() >> shift).cast_unsigned(),
        Opcode::Sex8 => right as i8 as u32,
        Opcode::Sex16 => right as i16 as u32,
        // A carry only goes upwards.
        Opcode::Add | Opcode::Sub | Opcode::MulI | Opcode::MulU | Opcode::NegI => {
            either | either.wrapping_neg()
        }
        _ => u32::MAX,
    }
}

/// Whether undefined bits could change a branch.
#[inline(always)]
pub(super) fn is_branch_undefined(opcode: Opcode, a: Value, b: Value) -> bool {
    let undefined = a.shadow.undefined | b.shadow.undefined;
    let surely_differ = (a.bits ^ b.bits) & !undefined != 0;
    let is_settled = surely_differ && matches!(opcode, Opcode::Eq | Opcode::Ne);
    undefined != 0 && !is_settled
}
