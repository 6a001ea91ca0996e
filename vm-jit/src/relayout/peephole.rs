//! Removes the copies that Cranelift leaves, and uses x86-64 forms that it does not know.
//!
//! Cranelift copies the pinned register before each use. Here each use gets the register itself.

use super::liveness::{self, Effects, FLAGS, Registers, bit};
use super::parse::{Kind, Piece};
use crate::emit::Label;
use iced_x86::{
    Code, Instruction, InstructionInfoFactory, MemoryOperand, Mnemonic, OpKind, Register,
};

struct Peephole<'a> {
    pieces: &'a mut [Piece],
    effects: Vec<Effects>,
    /// What is live before each piece, and after it. No simplification adds to either at a label.
    live_before: Vec<Registers>,
    live: Vec<Registers>,
    factory: InstructionInfoFactory,
}

/// Marks pieces as rewritten or removed.
pub(super) fn improve(pieces: &mut [Piece]) {
    let mut factory = InstructionInfoFactory::new();
    let effects = pieces.iter().map(|piece| match piece.kind {
        Kind::Data | Kind::TableEntry { .. } => Effects::default(),
        _ => Effects::of(piece, &mut factory),
    });
    let effects = effects.collect();
    let mut peephole = Peephole {
        pieces,
        effects,
        live_before: Vec::new(),
        live: Vec::new(),
        factory,
    };
    peephole.bypass_copies();
    (peephole.live_before, peephole.live) = liveness::live(peephole.pieces, &peephole.effects);
    (0..peephole.live.len())
        .rev()
        .for_each(|at| peephole.simplify(at));
}

/// The destination and source of a copy of a whole register.
fn copy(instruction: &Instruction) -> Option<(Register, Register)> {
    let (to, from) = (instruction.op0_register(), instruction.op1_register());
    let is_copy = matches!(instruction.code(), Code::Mov_rm64_r64 | Code::Mov_r64_rm64);
    (is_copy && to.is_gpr64() && from.is_gpr64() && from != Register::RSP).then_some((to, from))
}

/// An address `distance` bytes on from the one that an instruction's last operand reads.
fn source_address(instruction: &Instruction, distance: i32) -> Option<MemoryOperand> {
    let last = instruction.op_kinds().last()?;
    (last == OpKind::Memory && !instruction.is_ip_rel_memory_operand()).then_some(())?;
    let offset = (instruction.memory_displacement32() as i32).checked_add(distance)?;
    let (base, index, scale) = (
        instruction.memory_base(),
        instruction.memory_index(),
        instruction.memory_index_scale(),
    );
    Some(MemoryOperand::with_base_index_scale_displ_size(
        base,
        index,
        scale,
        offset.into(),
        u32::from(offset != 0),
    ))
}

/// The prefetch that goes before a piece, if it asks for one. It never faults.
pub(super) fn prefetch(piece: &Piece) -> Option<Instruction> {
    let Some(Label::Prefetch(distance)) = piece.label else {
        return None;
    };
    let address = source_address(&piece.instruction, distance)
        .filter(|address| address.base != Register::RSP)?;
    Instruction::with1(Code::Prefetcht0_m8, address).ok()
}

/// The operands of a comparison of two registers.
fn compared(instruction: &Instruction) -> Option<(Register, Register)> {
    let (a, b) = (instruction.op0_register(), instruction.op1_register());
    (instruction.mnemonic() == Mnemonic::Cmp && a.is_gpr() && b.is_gpr()).then_some((a, b))
}

/// The register and the constant of `code register, constant`.
fn with_constant(instruction: &Instruction, codes: &[Code]) -> Option<(Register, i32)> {
    (codes.contains(&instruction.code()) && instruction.op0_kind() == OpKind::Register)
        .then(|| (instruction.op0_register(), instruction.immediate(1) as i32))
}

impl Peephole<'_> {
    fn rewrite(&mut self, at: usize, instruction: Instruction) {
        let piece = &mut self.pieces[at];
        (piece.instruction, piece.is_rewritten) = (instruction, true);
        self.effects[at] = Effects::of(piece, &mut self.factory);
    }

    fn remove(&mut self, at: usize) {
        (self.pieces[at].kind, self.pieces[at].instruction) = (Kind::Removed, Instruction::new());
        self.effects[at] = Effects::default();
    }

    /// Within a straight run, makes addresses and comparisons use a register and not its copy.
    fn bypass_copies(&mut self) {
        let mut copies: Vec<(Register, Register)> = Vec::new();
        for at in 0..self.pieces.len() {
            if self.pieces[at].is_target {
                copies.clear();
            }
            let original = |register| {
                copies
                    .iter()
                    .find(|copy| copy.0 == register)
                    .map_or(register, |copy| copy.1)
            };
            let mut instruction = self.pieces[at].instruction;
            let address = (instruction.memory_base(), instruction.memory_index());
            if (original(address.0), original(address.1)) != address {
                instruction.set_memory_base(original(address.0));
                instruction.set_memory_index(original(address.1));
                // Some bases need a displacement, even of 0.
                instruction
                    .set_memory_displ_size(u32::from(instruction.memory_displacement64() != 0));
                self.rewrite(at, instruction);
            }
            if let Some((a, b)) =
                compared(&instruction).filter(|&(a, b)| (original(a), original(b)) != (a, b))
            {
                instruction.set_op0_register(original(a));
                instruction.set_op1_register(original(b));
                self.rewrite(at, instruction);
            }
            let made = copy(&instruction);
            if made.is_some_and(|(to, from)| original(to) == original(from)) {
                self.remove(at);
                continue;
            }
            let changes = self.effects[at].changes;
            copies.retain(|&(to, from)| (bit(to) | bit(from)) & changes == 0);
            copies.extend(made.filter(|&(to, _)| to != Register::RSP));
        }
    }

    /// The `N` instructions that end at `at`, if nothing jumps in between them.
    fn run_ending<const N: usize>(&self, at: usize) -> Option<[Instruction; N]> {
        let run = self.pieces[..=at].last_chunk::<N>()?;
        run[1..]
            .iter()
            .all(|piece| !piece.is_target)
            .then(|| run.map(|piece| piece.instruction))
    }

    fn simplify(&mut self, at: usize) {
        let (instruction, live) = (self.pieces[at].instruction, self.live[at]);
        let only_sets_registers = instruction.op0_kind() == OpKind::Register
            && matches!(
                instruction.code(),
                Code::Mov_rm64_r64
                    | Code::Mov_r64_rm64
                    | Code::Mov_r32_imm32
                    | Code::Xor_r32_rm32
                    | Code::Xor_rm32_r32
                    | Code::Add_rm64_imm8
                    | Code::Add_rm64_imm32
            );
        if only_sets_registers && self.effects[at].changes & live == 0 {
            self.remove(at);
        } else if let Some((length, fused)) = self
            .scaled_sum(at, live)
            .or_else(|| self.comparison_with_memory(at))
        {
            (at + 1 - length..at).for_each(|earlier| self.remove(earlier));
            self.rewrite(at, fused);
        } else if let Some(subtraction) = self.checked_subtraction(at) {
            self.rewrite(at - 2, subtraction);
            self.remove(at);
        } else if let Some(short) = with_short_constant(instruction) {
            self.rewrite(at, short);
        }
    }

    /// A load and the comparison that alone uses it, as one.
    fn comparison_with_memory(&self, at: usize) -> Option<(usize, Instruction)> {
        let [load, comparison] = self.run_ending(at)?;
        let ((a, b), loaded) = (compared(&comparison)?, load.op0_register());
        let (first, second) = match load.code() {
            Code::Mov_r32_rm32 => (Code::Cmp_rm32_r32, Code::Cmp_r32_rm32),
            Code::Mov_r64_rm64 => (Code::Cmp_rm64_r64, Code::Cmp_r64_rm64),
            _ => return None,
        };
        let movable = self.pieces[at - 1].label.is_none();
        (movable && a != b && bit(loaded) & self.live[at] == 0).then_some(())?;
        let address = source_address(&load, 0)?;
        let fused = match (a == loaded, b == loaded) {
            (true, _) => Instruction::with2(first, address, b),
            (_, true) => Instruction::with2(second, a, address),
            _ => return None,
        };
        Some((2, fused.ok()?))
    }

    /// The `sub x, c` that does the work of `cmp x, c` and, after a branch, `add x, -c`. This is
    /// how fuel is charged.
    fn checked_subtraction(&self, at: usize) -> Option<Instruction> {
        let [comparison, _, add] = self.run_ending(at).filter(|_| self.live[at] & FLAGS == 0)?;
        let (register, constant) = with_constant(&comparison, &[Code::Cmp_rm64_imm8])?;
        let (Kind::Branch(Some(_)), Some((target, _))) =
            (self.pieces[at - 1].kind, self.pieces[at - 1].target)
        else {
            return None;
        };
        let needed = self.live_before[target as usize];
        let sums = [
            Code::Add_rm64_imm32,
            Code::Add_RAX_imm32,
            Code::Add_rm64_imm8,
        ];
        (with_constant(&add, &sums)? == (register, -constant) && needed & bit(register) == 0)
            .then_some(())?;
        Instruction::with2(Code::Sub_rm64_imm8, register, constant).ok()
    }

    /// `shl x, n; add x, c`, and a copy to `x` before it, as one `lea`.
    fn scaled_sum(&self, at: usize, live: Registers) -> Option<(usize, Instruction)> {
        let [shift, add] = self.run_ending(at).filter(|_| live & FLAGS == 0)?;
        let sums = [
            Code::Add_rm32_imm32,
            Code::Add_EAX_imm32,
            Code::Add_rm32_imm8,
        ];
        let (to, constant) = with_constant(&add, &sums)?;
        let (_, count) = with_constant(&shift, &[Code::Shl_rm32_imm8, Code::Shl_rm32_1])
            .filter(|&(shifted, count)| shifted == to && (1..=3).contains(&count))?;
        let copied = self.run_ending(at).and_then(|[first, _, _]| copy(&first));
        let (length, from) = match copied {
            Some((copy, from)) if copy == to.full_register() => (3, from),
            _ => (2, to.full_register()),
        };
        let address =
            MemoryOperand::with_index_scale_displ_size(from, 1 << count, constant.into(), 8);
        Some((
            length,
            Instruction::with2(Code::Lea_r32_m, to, address).ok()?,
        ))
    }
}

/// Cranelift gives most additions a constant of four bytes.
fn with_short_constant(instruction: Instruction) -> Option<Instruction> {
    let (code, found) = match instruction.code() {
        code @ (Code::Add_rm32_imm32 | Code::Add_EAX_imm32) => (Code::Add_rm32_imm8, code),
        code @ (Code::Add_rm64_imm32 | Code::Add_RAX_imm32) => (Code::Add_rm64_imm8, code),
        _ => return None,
    };
    let (register, constant) = with_constant(&instruction, &[found])?;
    Instruction::with2(code, register, i32::from(i8::try_from(constant).ok()?)).ok()
}
