//! Removes the copies that Cranelift leaves, and uses x86-64 forms that it does not know.
//!
//! ```text
//! mov rcx, r15; mov eax, [rcx+64]       mov eax, [r15+64]
//! mov eax, [rdx]; cmp eax, esi          cmp [rdx], esi
//! shl eax, 2; add eax, 64               lea eax, [rax*4+64]
//! cmp rbx, 1; jl out; add rbx, -1       sub rbx, 1; jl out
//! ```

use super::liveness::{Effects, Liveness, Registers};
use super::piece::{Kind, Piece};
use crate::emit::Label;
use iced_x86::{
    Code, Instruction, InstructionInfoFactory, MemoryOperand, Mnemonic, OpKind, Register,
};

/// The ways to add a constant to a register of 32 bits, and of 64.
const ADD_32: [Code; 3] = [
    Code::Add_rm32_imm32,
    Code::Add_EAX_imm32,
    Code::Add_rm32_imm8,
];
const ADD_64: [Code; 3] = [
    Code::Add_rm64_imm32,
    Code::Add_RAX_imm32,
    Code::Add_rm64_imm8,
];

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

/// One instruction that does the work of several in a row.
struct Fused {
    instruction: Instruction,
    replaces: usize,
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

/// The register and the constant of `code register, constant`.
fn with_constant(instruction: &Instruction, codes: &[Code]) -> Option<(Register, i32)> {
    if !codes.contains(&instruction.code()) || instruction.op0_kind() != OpKind::Register {
        return None;
    }
    Some((instruction.op0_register(), instruction.immediate(1) as i32))
}

/// Cranelift gives most additions a constant of four bytes.
fn with_short_constant(instruction: &Instruction) -> Option<Instruction> {
    let short = match instruction.code() {
        Code::Add_rm32_imm32 | Code::Add_EAX_imm32 => Code::Add_rm32_imm8,
        Code::Add_rm64_imm32 | Code::Add_RAX_imm32 => Code::Add_rm64_imm8,
        _ => return None,
    };
    let (register, constant) = with_constant(instruction, &[instruction.code()])?;
    let byte = i8::try_from(constant).ok()?;
    Instruction::with2(short, register, i32::from(byte)).ok()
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

    /// The `N` instructions that end at `at`, if nothing jumps in between them.
    fn run_ending<const N: usize>(&self, at: usize) -> Option<[Instruction; N]> {
        let run = self.pieces[..=at].last_chunk::<N>()?;
        if run[1..].iter().any(|piece| piece.is_target) {
            return None;
        }
        Some(run.map(|piece| piece.instruction))
    }

    fn flags_are_needed_after(&self, at: usize) -> bool {
        self.live.after[at].overlaps(Registers::FLAGS)
    }

    fn simplify(&mut self, at: usize) {
        if self.is_dead(at) {
            self.remove(at);
        } else if let Some(fused) = self
            .scaled_sum(at)
            .or_else(|| self.comparison_with_memory(at))
        {
            for earlier in at + 1 - fused.replaces..at {
                self.remove(earlier);
            }
            self.rewrite(at, fused.instruction);
        } else if let Some(subtraction) = self.checked_subtraction(at) {
            self.rewrite(at - 2, subtraction);
            self.remove(at);
        } else if let Some(short) = with_short_constant(&self.pieces[at].instruction) {
            self.rewrite(at, short);
        }
    }

    fn is_dead(&self, at: usize) -> bool {
        let instruction = &self.pieces[at].instruction;
        instruction.op0_kind() == OpKind::Register
            && DROPPABLE.contains(&instruction.code())
            && !self.effects[at].changes.overlaps(self.live.after[at])
    }

    /// A load and the comparison that alone uses it, as one.
    fn comparison_with_memory(&self, at: usize) -> Option<Fused> {
        let [a, b] = compared(&self.pieces[at].instruction)?;
        let [load, _] = self.run_ending(at)?;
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
        Some(Fused {
            instruction: fused.ok()?,
            replaces: 2,
        })
    }

    /// The `sub x, c` that does the work of `cmp x, c` and, after a branch, `add x, -c`. This is
    /// how fuel is charged.
    fn checked_subtraction(&self, at: usize) -> Option<Instruction> {
        let added = with_constant(&self.pieces[at].instruction, &ADD_64)?;
        let [comparison, _, _] = self.run_ending(at)?;
        let (register, constant) = with_constant(&comparison, &[Code::Cmp_rm64_imm8])?;
        let branch = &self.pieces[at - 1];
        if added != (register, -constant) || !matches!(branch.kind, Kind::Branch(_)) {
            return None;
        }
        // The branch is now taken with the register changed, and the flags are the comparison's.
        if self.live.before[branch.destination()?].contains(register)
            || self.flags_are_needed_after(at)
        {
            return None;
        }
        Instruction::with2(Code::Sub_rm64_imm8, register, constant).ok()
    }

    /// `shl x, n; add x, c`, and a copy to `x` before it, as one `lea`.
    fn scaled_sum(&self, at: usize) -> Option<Fused> {
        let (to, constant) = with_constant(&self.pieces[at].instruction, &ADD_32)?;
        let [shift, _] = self.run_ending(at)?;
        let (shifted, count) = with_constant(&shift, &[Code::Shl_rm32_imm8, Code::Shl_rm32_1])?;
        if shifted != to || !(1..=3).contains(&count) || self.flags_are_needed_after(at) {
            return None;
        }
        let copy = self
            .run_ending(at)
            .and_then(|[first, _, _]| Move::of(&first));
        let (replaces, from) = match copy {
            Some(copy) if copy.to == to.full_register() => (3, copy.from),
            _ => (2, to.full_register()),
        };
        let address =
            MemoryOperand::with_index_scale_displ_size(from, 1 << count, constant.into(), 8);
        let instruction = Instruction::with2(Code::Lea_r32_m, to, address).ok()?;
        Some(Fused {
            instruction,
            replaces,
        })
    }
}
