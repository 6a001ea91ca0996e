//! Which general registers and flags each instruction uses, and which are needed after it.

use super::piece::{Kind, Piece};
use crate::emit::Label;
use iced_x86::{
    Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess, Register,
    RflagsBits,
};
use std::ops::{BitOr, BitOrAssign};

const ARGUMENTS: [Register; 6] = [
    Register::RDI,
    Register::RSI,
    Register::RDX,
    Register::RCX,
    Register::R8,
    Register::R9,
];
/// The stack, the frame chain, and the base of guest memory.
const STANDING: [Register; 3] = [Register::RSP, Register::RBP, Register::R15];
const CALLEE_SAVED: [Register; 4] = [Register::RBX, Register::R12, Register::R13, Register::R14];

/// Loops nested deeper than about this leave every register live.
const MAX_ROUNDS: usize = 12;

/// A set of general registers, and perhaps the flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Registers(u32);

impl Registers {
    const FLAGS: Self = Self(1 << 16);
    const NONE: Self = Self(0);
    const ALL: Self = Self(u32::MAX);

    /// The whole of a general register. Any other kind gives the empty set.
    pub fn only(register: Register) -> Self {
        if register.is_gpr() {
            Self(1 << register.full_register().number())
        } else {
            Self::NONE
        }
    }

    fn of(registers: &[Register]) -> Self {
        let each = registers.iter().copied().map(Self::only);
        each.fold(Self::NONE, BitOr::bitor)
    }

    pub fn overlaps(self, other: Self) -> bool {
        (self.0 & other.0) != 0
    }

    pub fn contains(self, register: Register) -> bool {
        self.overlaps(Self::only(register))
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Registers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Registers {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Effects {
    pub reads: Registers,
    /// Those of which any part may change.
    pub changes: Registers,
    /// Those of whose old value nothing is left.
    pub replaces: Registers,
}

impl Effects {
    pub fn of(piece: &Piece, factory: &mut InstructionInfoFactory) -> Self {
        let mut effects = Self::default();
        if piece.is_data() {
            return effects;
        }
        effects.add_registers(&piece.instruction, factory);
        effects.add_flags(&piece.instruction);
        effects.add_convention(piece);
        effects
    }

    fn add_registers(&mut self, instruction: &Instruction, factory: &mut InstructionInfoFactory) {
        let info = factory.info_options(instruction, InstructionInfoOptions::NO_MEMORY_USAGE);
        for used in info.used_registers() {
            let register = Registers::only(used.register());
            if !matches!(used.access(), OpAccess::Write | OpAccess::CondWrite) {
                self.reads |= register;
            }
            if !matches!(used.access(), OpAccess::Read | OpAccess::CondRead) {
                self.changes |= register;
            }
            // Writing fewer than 32 bits leaves the rest as it was.
            if used.access() == OpAccess::Write && used.register().size() >= 4 {
                self.replaces |= register;
            }
        }
    }

    fn add_flags(&mut self, instruction: &Instruction) {
        const TESTED: u32 = RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::CF;
        let modified = instruction.rflags_modified();
        if instruction.rflags_read() != 0 {
            self.reads |= Registers::FLAGS;
        }
        if modified != 0 {
            self.changes |= Registers::FLAGS;
        }
        // A shift by zero leaves the flags alone.
        let may_shift_by_zero =
            instruction.op_count() >= 2 && instruction.op1_register() == Register::CL;
        if (modified & TESTED) == TESTED && !may_shift_by_zero {
            self.replaces |= Registers::FLAGS;
        }
    }

    /// Adds what the calling convention says of a call or a return.
    fn add_convention(&mut self, piece: &Piece) {
        let preserved = || Registers::of(&STANDING) | Registers::of(&CALLEE_SAVED);
        match piece.instruction.mnemonic() {
            Mnemonic::Call => {
                let passed = match piece.label {
                    Some(Label::Call(_, count)) => &ARGUMENTS[..count.into()],
                    _ => &ARGUMENTS,
                };
                self.reads |= Registers::of(passed) | Registers::of(&STANDING);
                self.changes = Registers::ALL.without(preserved());
                self.replaces = self.changes;
            }
            Mnemonic::Ret => self.reads = preserved() | Registers::only(Register::RAX),
            _ => {}
        }
    }
}

/// For each piece, the registers whose values may yet be read.
#[derive(Default)]
pub(super) struct Liveness {
    before: Vec<Registers>,
    pub after: Vec<Registers>,
}

impl Liveness {
    pub fn of(pieces: &[Piece], effects: &[Effects]) -> Self {
        let mut liveness = Self::everywhere(Registers::NONE, pieces.len());
        for _ in 0..MAX_ROUNDS {
            if !liveness.sweep(pieces, effects) {
                return liveness;
            }
        }
        Self::everywhere(Registers::ALL, pieces.len())
    }

    fn everywhere(registers: Registers, count: usize) -> Self {
        Self {
            before: vec![registers; count],
            after: vec![registers; count],
        }
    }

    /// Goes backwards over the code once. Returns whether a jump back has more to learn.
    fn sweep(&mut self, pieces: &[Piece], effects: &[Effects]) -> bool {
        let mut changed = false;
        let mut at_next = Registers::NONE;
        for (at, piece) in pieces.iter().enumerate().rev() {
            // A jump through a table flows into its entries, and each of those into the next.
            let falls_through = !matches!(piece.kind, Kind::Jump | Kind::End);
            let mut after = if falls_through {
                at_next
            } else {
                Registers::NONE
            };
            if let Some(destination) = piece.destination() {
                after |= self.before[destination];
            }
            let before = after.without(effects[at].replaces) | effects[at].reads;
            changed |= piece.is_loop_head && self.before[at] != before;
            self.before[at] = before;
            self.after[at] = after;
            at_next = before;
        }
        changed
    }
}
