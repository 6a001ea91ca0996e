//! Removes the copies that Cranelift leaves, and uses x86-64 forms that it does not know.
//!
//! Cranelift copies the pinned register before each use. Here each use gets the register itself.

use super::liveness::{self, Effects, FLAGS, Registers, bit};
use super::parse::{Kind, Piece};
use iced_x86::{Code, Instruction, InstructionInfoFactory, MemoryOperand, OpKind, Register};

pub(super) struct Peephole<'a> {
    pieces: &'a mut [Piece],
    effects: Vec<Effects>,
    factory: InstructionInfoFactory,
}

/// Marks pieces as rewritten or removed.
pub(super) fn improve(pieces: &mut [Piece]) {
    let mut factory = InstructionInfoFactory::new();
    let effects = pieces.iter().map(|piece| match piece.kind {
        Kind::Data | Kind::TableEntry { .. } => Effects::default(),
        _ => Effects::of(&piece.instruction, piece.arguments, &mut factory),
    });
    let effects = effects.collect();
    let mut peephole = Peephole { pieces, effects, factory };
    peephole.bypass_copies();
    let live = liveness::live_after(peephole.pieces, &peephole.effects);
    for at in (0..live.len()).rev() {
        peephole.simplify(at, live[at]);
    }
}

/// The destination and source of a copy of a whole register.
fn copy(instruction: &Instruction) -> Option<(Register, Register)> {
    let (to, from) = (instruction.op0_register(), instruction.op1_register());
    let is_copy = matches!(instruction.code(), Code::Mov_rm64_r64 | Code::Mov_r64_rm64);
    (is_copy && to.is_gpr64() && from.is_gpr64() && from != Register::RSP).then_some((to, from))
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
        self.effects[at] = Effects::of(&instruction, piece.arguments, &mut self.factory);
    }

    fn remove(&mut self, at: usize) {
        (self.pieces[at].kind, self.pieces[at].instruction) = (Kind::Removed, Instruction::new());
        self.effects[at] = Effects::default();
    }

    /// Within each straight run, makes addresses use a register itself and not its copy.
    fn bypass_copies(&mut self) {
        let mut copies: Vec<(Register, Register)> = Vec::new();
        for at in 0..self.pieces.len() {
            if self.pieces[at].is_target {
                copies.clear();
            }
            let original = |register| {
                copies.iter().find(|copy| copy.0 == register).map_or(register, |copy| copy.1)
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
        run[1..].iter().all(|piece| !piece.is_target).then(|| run.map(|piece| piece.instruction))
    }

    fn simplify(&mut self, at: usize, live: Registers) {
        let instruction = self.pieces[at].instruction;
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
        } else if let Some((length, fused)) = self.scaled_sum(at, live) {
            (at + 1 - length..at).for_each(|earlier| self.remove(earlier));
            self.rewrite(at, fused);
        } else if let Some(short) = with_short_constant(instruction) {
            self.rewrite(at, short);
        }
    }

    /// `shl x, n; add x, c`, and a copy to `x` before it, as one `lea`.
    fn scaled_sum(&self, at: usize, live: Registers) -> Option<(usize, Instruction)> {
        let [shift, add] = self.run_ending(at).filter(|_| live & FLAGS == 0)?;
        let sums = [Code::Add_rm32_imm32, Code::Add_EAX_imm32, Code::Add_rm32_imm8];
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
        Some((length, Instruction::with2(Code::Lea_r32_m, to, address).ok()?))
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
