//! Which general registers and flags each instruction uses, and which are needed after it.

use super::parse::{Kind, Piece};
use crate::emit::Label;
use iced_x86::{InstructionInfoFactory, Mnemonic, OpAccess, Register, RflagsBits};

/// A bit for each general register, and [`FLAGS`].
pub(super) type Registers = u32;

pub(super) const FLAGS: Registers = 1 << 16;
const ALL: Registers = !0;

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

pub(super) fn bit(register: Register) -> Registers {
    if register.is_gpr() {
        1 << register.full_register().number()
    } else {
        0
    }
}

fn bits(registers: &[Register]) -> Registers {
    registers
        .iter()
        .fold(0, |all, &register| all | bit(register))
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
    pub fn of(
        Piece {
            instruction, label, ..
        }: &Piece,
        factory: &mut InstructionInfoFactory,
    ) -> Self {
        let mut effects = Self::default();
        for used in factory.info(instruction).used_registers() {
            let register = bit(used.register());
            if !matches!(used.access(), OpAccess::Write | OpAccess::CondWrite) {
                effects.reads |= register;
            }
            if !matches!(used.access(), OpAccess::Read | OpAccess::CondRead) {
                effects.changes |= register;
            }
            if used.access() == OpAccess::Write && used.register().size() >= 4 {
                effects.replaces |= register;
            }
        }
        let flags_if = |holds: bool| if holds { FLAGS } else { 0 };
        let tested = RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::CF;
        // A shift by zero leaves the flags alone.
        let surely = instruction.op_count() < 2 || instruction.op1_register() != Register::CL;
        effects.reads |= flags_if(instruction.rflags_read() != 0);
        effects.changes |= flags_if(instruction.rflags_modified() != 0);
        effects.replaces |= flags_if(surely && instruction.rflags_modified() & tested == tested);

        let kept = bits(&STANDING) | bits(&CALLEE_SAVED);
        match instruction.mnemonic() {
            Mnemonic::Call => {
                let passed = match *label {
                    Some(Label::Call(_, count)) => &ARGUMENTS[..count.into()],
                    _ => &ARGUMENTS,
                };
                let reads = effects.reads | bits(passed) | bits(&STANDING);
                Self {
                    reads,
                    changes: !kept,
                    replaces: !kept,
                }
            }
            Mnemonic::Ret => Self {
                reads: kept | bit(Register::RAX),
                ..effects
            },
            _ => effects,
        }
    }

    fn live_before(self, after: Registers) -> Registers {
        after & !self.replaces | self.reads
    }
}

/// What is live before each piece, and after it.
pub(super) fn live(pieces: &[Piece], effects: &[Effects]) -> (Vec<Registers>, Vec<Registers>) {
    let (mut before, mut after) = (vec![0; pieces.len()], vec![0; pieces.len()]);
    for _ in 0..MAX_ROUNDS {
        let (mut changed, mut next) = (false, 0);
        for (at, piece) in pieces.iter().enumerate().rev() {
            let target = piece.target.filter(|_| piece.jumps());
            // A jump through a table flows into its entries, and each of those into the next.
            after[at] = target.map_or(0, |(target, _)| before[target as usize])
                | if matches!(piece.kind, Kind::Branch(None) | Kind::End) {
                    0
                } else {
                    next
                };
            next = effects[at].live_before(after[at]);
            changed |= piece.is_loop_head && before[at] != next;
            before[at] = next;
        }
        if !changed {
            return (before, after);
        }
    }
    (vec![ALL; pieces.len()], vec![ALL; pieces.len()])
}
