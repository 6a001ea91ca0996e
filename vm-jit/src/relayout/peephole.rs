//! Removes the copies that Cranelift leaves, and compares with memory directly, as a poll should.
//!
//! ```text
//! mov rcx, r15; mov eax, [rcx+64]       mov eax, [r15+64]
//! mov eax, [rdx]; cmp eax, esi          cmp [rdx], esi
//! ```

use super::liveness::{Effects, Liveness};
use super::piece::{Kind, Piece};
use crate::emit::Label;
use iced_x86::{
    Code, Instruction, InstructionInfoFactory, MemoryOperand, Mnemonic, OpKind, Register,
};

/// The instructions that are dropped when nothing reads the register that they set.
const DROPPABLE: [Code; 7] = [
    Code::Mov_rm64_r64,
    Code::Mov_r64_rm64,
    Code::Mov_r32_imm32,
    Code::Xor_r32_rm32,
    Code::Xor_rm32_r32,
    Code::Add_rm64_imm8,
    Code::Add_rm64_imm32,
];

/// A copy of a whole register.
#[derive(Clone, Copy)]
struct Move {
    to: Register,
    from: Register,
}

struct Peephole<'a> {
    pieces: &'a mut [Piece],
    effects: Vec<Effects>,
    /// No simplification adds to what is live at a label, so it is worked out only once.
    live: Liveness,
    factory: InstructionInfoFactory,
}

/// Marks pieces as rewritten or removed.
pub(super) fn improve(pieces: &mut [Piece]) {
    let mut factory = InstructionInfoFactory::new();
    let effects = pieces
        .iter()
        .map(|piece| Effects::of(piece, &mut factory))
        .collect();
    let mut peephole = Peephole {
        pieces,
        effects,
        live: Liveness::default(),
        factory,
    };
    peephole.bypass_copies();
    peephole.live = Liveness::of(peephole.pieces, &peephole.effects);
    for at in (0..peephole.pieces.len()).rev() {
        peephole.simplify(at);
    }
}

impl Move {
    fn of(instruction: &Instruction) -> Option<Self> {
        let to = instruction.op0_register();
        let from = instruction.op1_register();
        let is_move = matches!(instruction.code(), Code::Mov_rm64_r64 | Code::Mov_r64_rm64);
        let is_plain = to.is_gpr64() && from.is_gpr64() && from != Register::RSP;
        (is_move && is_plain).then_some(Self { to, from })
    }
}

/// The register that this one is a copy of, or else itself.
fn original(copies: &[Move], register: Register) -> Register {
    let copy = copies.iter().find(|copy| copy.to == register);
    copy.map_or(register, |copy| copy.from)
}

/// The instruction with originals in place of copies in its address, if it has any there.
fn with_original_address(mut instruction: Instruction, copies: &[Move]) -> Option<Instruction> {
    let base = original(copies, instruction.memory_base());
    let index = original(copies, instruction.memory_index());
    if base == instruction.memory_base() && index == instruction.memory_index() {
        return None;
    }
    instruction.set_memory_base(base);
    instruction.set_memory_index(index);
    // The encoder chooses the size. Some bases need a displacement, even of 0.
    instruction.set_memory_displ_size(u32::from(instruction.memory_displacement64() != 0));
    Some(instruction)
}

/// The same for the operands of a comparison.
fn with_original_operands(mut instruction: Instruction, copies: &[Move]) -> Option<Instruction> {
    let operands = compared(&instruction)?;
    let [a, b] = operands.map(|operand| original(copies, operand));
    if [a, b] == operands {
        return None;
    }
    instruction.set_op0_register(a);
    instruction.set_op1_register(b);
    Some(instruction)
}

/// An address `distance` bytes on from the one that an instruction's last operand reads.
fn source_address(instruction: &Instruction, distance: i32) -> Option<MemoryOperand> {
    if instruction.op_kinds().last()? != OpKind::Memory || instruction.is_ip_rel_memory_operand() {
        return None;
    }
    let offset = (instruction.memory_displacement32() as i32).checked_add(distance)?;
    Some(MemoryOperand::with_base_index_scale_displ_size(
        instruction.memory_base(),
        instruction.memory_index(),
        instruction.memory_index_scale(),
        offset.into(),
        u32::from(offset != 0),
    ))
}

/// The prefetch that goes before a piece, if it asks for one. It never faults.
pub(super) fn prefetch(piece: &Piece) -> Option<Instruction> {
    let Some(Label::Prefetch(distance)) = piece.label else {
        return None;
    };
    let address = source_address(&piece.instruction, distance)?;
    // A load that reloads a spilled register has the label too.
    if address.base == Register::RSP {
        return None;
    }
    Instruction::with1(Code::Prefetcht0_m8, address).ok()
}

/// The operands of a comparison of two registers.
fn compared(instruction: &Instruction) -> Option<[Register; 2]> {
    let a = instruction.op0_register();
    let b = instruction.op1_register();
    (instruction.mnemonic() == Mnemonic::Cmp && a.is_gpr() && b.is_gpr()).then_some([a, b])
}

impl Peephole<'_> {
    fn rewrite(&mut self, at: usize, instruction: Instruction) {
        let piece = &mut self.pieces[at];
        piece.instruction = instruction;
        piece.is_rewritten = true;
        self.effects[at] = Effects::of(piece, &mut self.factory);
    }

    fn remove(&mut self, at: usize) {
        self.pieces[at].kind = Kind::Removed;
        self.pieces[at].instruction = Instruction::new();
        self.effects[at] = Effects::default();
    }

    /// Within a straight run, makes addresses and comparisons use a register and not its copy.
    fn bypass_copies(&mut self) {
        let mut copies = Vec::new();
        for at in 0..self.pieces.len() {
            if self.pieces[at].is_target {
                copies.clear();
            }
            let instruction = self.pieces[at].instruction;
            let direct = with_original_address(instruction, &copies)
                .or_else(|| with_original_operands(instruction, &copies));
            if let Some(direct) = direct {
                self.rewrite(at, direct);
            }
            let made = Move::of(&instruction);
            if made.is_some_and(|made| original(&copies, made.to) == original(&copies, made.from)) {
                self.remove(at);
                continue;
            }
            let changes = self.effects[at].changes;
            copies.retain(|copy| !changes.contains(copy.to) && !changes.contains(copy.from));
            copies.extend(made.filter(|made| made.to != Register::RSP));
        }
    }

    fn simplify(&mut self, at: usize) {
        if self.is_dead(at) {
            self.remove(at);
        } else if let Some(comparison) = self.comparison_with_memory(at) {
            self.remove(at - 1);
            self.rewrite(at, comparison);
        }
    }

    fn is_dead(&self, at: usize) -> bool {
        let instruction = &self.pieces[at].instruction;
        instruction.op0_kind() == OpKind::Register
            && DROPPABLE.contains(&instruction.code())
            && !self.effects[at].changes.overlaps(self.live.after[at])
    }

    /// A load and the comparison that alone uses it, as one.
    fn comparison_with_memory(&self, at: usize) -> Option<Instruction> {
        let [a, b] = compared(&self.pieces[at].instruction)?;
        if at == 0 || self.pieces[at].is_target {
            return None;
        }
        let load = self.pieces[at - 1].instruction;
        let (memory_first, memory_second) = match load.code() {
            Code::Mov_r32_rm32 => (Code::Cmp_rm32_r32, Code::Cmp_r32_rm32),
            Code::Mov_r64_rm64 => (Code::Cmp_rm64_r64, Code::Cmp_r64_rm64),
            _ => return None,
        };
        let loaded = load.op0_register();
        if self.pieces[at - 1].label.is_some() || self.live.after[at].contains(loaded) {
            return None;
        }
        let address = source_address(&load, 0)?;
        let fused = match (a == loaded, b == loaded) {
            (true, false) => Instruction::with2(memory_first, address, b),
            (false, true) => Instruction::with2(memory_second, a, address),
            _ => return None,
        };
        fused.ok()
    }
}
