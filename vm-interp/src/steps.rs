//! Turns instructions into steps, which name their operands.
//!
//! Operand depths are fixed, so each stack position can be a register of its activation. CONST,
//! LOCAL and a load of a private slot only push "a register plus a constant", and so they need no
//! step: whatever takes the operand reads it from there. Half of all instructions are of this kind.

use qvm_core::{Function, InstructionIndex, Meaning, Node, Opcode, PrivateSlot, Program, rules};
use std::sync::Arc;

/// As many registers as can be named, so that indexing needs no check. Windows overlap.
pub(crate) const WINDOW: usize = 1 << u16::BITS;
pub(crate) type Registers = [u32; WINDOW];

/// An activation's registers are 0, the stack pointer, its private slots, and then its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(u16);

impl Register {
    const ZERO: Self = Self(0);
    pub const STACK_POINTER: Self = Self(1);

    pub fn private(slot: PrivateSlot) -> Self {
        Self(2 + u16::from(slot.0))
    }

    pub fn operand(function: &Function, depth: u8) -> Self {
        Self(2 + function.private_slots + u16::from(depth))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    fn plus(self, constant: i32) -> Source {
        Source { register: self, constant: constant as u32 }
    }
}

/// Where an operand's value is: in a register, plus a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Source {
    register: Register,
    constant: u32,
}

impl Source {
    fn constant(value: i32) -> Self {
        Register::ZERO.plus(value)
    }

    #[inline]
    pub fn read(self, registers: &Registers) -> u32 {
        registers[self.register.index()].wrapping_add(self.constant)
    }
}

/// `to = a opcode b`. A step with one operand uses `b`, and CONST copies `b`.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Step {
    pub opcode: Opcode,
    pub to: Register,
    pub a: Source,
    pub b: Source,
    /// The instruction's operand; for a branch, the step to go to.
    pub operand: u32,
    pub at: InstructionIndex,
}

/// A program prepared for interpretation, which its instances share.
pub struct Code {
    pub(crate) program: Arc<Program>,
    pub(crate) steps: Vec<Step>,
    /// The first step of each instruction.
    starts: Vec<u32>,
}

impl Code {
    /// Prepares a program.
    pub fn new(program: Arc<Program>) -> Self {
        let mut steps = Vec::with_capacity(program.nodes().len() / 2);
        let mut starts = Vec::with_capacity(program.nodes().len());
        for function in program.functions() {
            let at = function.entry;
            let mut translator =
                Translator { function, steps: &mut steps, stack: Vec::new(), at, block_start: 0 };
            let nodes = &program.nodes()[function.range()];
            for (node, by_value) in nodes.iter().zip(before_calls_by_value(nodes)) {
                if node.landing {
                    translator.settle(|_| true);
                    translator.block_start = translator.steps.len();
                }
                starts.push(translator.steps.len() as u32);
                translator.translate(node, by_value);
                translator.at.0 += 1;
            }
        }
        for step in steps.iter_mut().filter(|step| step.opcode.is_branch()) {
            step.operand = starts[step.operand as usize];
        }
        Self { program, steps, starts }
    }

    #[inline]
    pub(crate) fn step_of(&self, instruction: InstructionIndex) -> usize {
        self.starts[instruction.index()] as usize
    }
}

/// For each instruction, whether the next CALL takes its arguments by value.
fn before_calls_by_value(nodes: &[Node]) -> impl Iterator<Item = bool> {
    nodes.split_inclusive(|node| node.opcode == Opcode::Call).flat_map(|run| {
        let meaning = run[run.len() - 1].meaning;
        let by_value = matches!(
            meaning,
            Meaning::Call { by_value: true, .. } | Meaning::Builtin { by_value: true, .. }
        );
        std::iter::repeat_n(by_value, run.len())
    })
}

struct Translator<'a> {
    function: &'a Function,
    steps: &'a mut Vec<Step>,
    stack: Vec<Source>,
    at: InstructionIndex,
    /// The step that the latest label leads to.
    block_start: usize,
}

impl Translator<'_> {
    fn emit(&mut self, opcode: Opcode, to: Register, a: Source, b: Source, operand: i32) -> Source {
        self.steps.push(Step { opcode, to, a, b, operand: operand as u32, at: self.at });
        to.plus(0)
    }

    /// Moves the chosen operands to their own registers.
    fn settle(&mut self, chosen: impl Fn(Source) -> bool) {
        for depth in 0..self.stack.len() {
            let (source, own) = (self.stack[depth], Register::operand(self.function, depth as u8));
            if chosen(source) && source != own.plus(0) {
                self.stack[depth] = self.emit(Opcode::Const, own, source, source, 0);
            }
        }
    }

    fn translate(&mut self, node: &Node, by_value: bool) {
        let Node { opcode, operand, meaning, .. } = *node;
        let zero = Source::constant(0);
        let mut pop = |wanted: bool| wanted.then(|| self.stack.pop()).flatten().unwrap_or(zero);
        let (b, a) = (pop(opcode.pops() > 0), pop(opcode.pops() > 1));
        let to = Register::operand(self.function, self.stack.len() as u8);
        if opcode.is_branch() || opcode == Opcode::Jump {
            self.settle(|_| true);
        }
        let pushed = match (opcode, meaning) {
            (Opcode::Undef | Opcode::Ignore | Opcode::Break | Opcode::Pop | Opcode::Push, _) => {
                zero
            }
            (Opcode::Const, _) => Source::constant(operand),
            (Opcode::Local, _) => Register::STACK_POINTER.plus(operand),
            (Opcode::Add, _) if b.register == Register::ZERO => {
                a.register.plus(a.constant.wrapping_add(b.constant) as i32)
            }
            (_, Meaning::Private(slot, byte)) => {
                self.private(opcode, Register::private(slot), byte, to, b)
            }
            (_, Meaning::Goto(target)) => self.emit(Opcode::Eq, to, zero, zero, target.0 as i32),
            (Opcode::Arg, _) => {
                if meaning != Meaning::PrivateArgument {
                    self.emit(Opcode::Store4, to, Register::STACK_POINTER.plus(operand), b, 0);
                }
                let word = (operand - rules::FIRST_ARGUMENT as i32) / 4;
                if by_value && (0..rules::VALUE_ARGUMENTS as i32).contains(&word) {
                    self.emit(Opcode::Arg, to, a, b, word);
                }
                zero
            }
            _ => self.emit(opcode, to, a, b, operand),
        };
        if opcode.pushes() > 0 {
            self.stack.push(pushed);
        }
    }

    /// A load or store of a private word, or of some of its bytes.
    fn private(
        &mut self,
        opcode: Opcode,
        slot: Register,
        byte: u8,
        to: Register,
        value: Source,
    ) -> Source {
        if opcode.pushes() == 0 {
            // Operands that were loaded from the slot keep its old value.
            self.settle(|source| source.register == slot);
        }
        let shift = Source::constant(8 * i32::from(byte));
        let mask = if opcode.access_width() == Some(1) { 0xff } else { 0xffff };
        match opcode {
            Opcode::Load4 => slot.plus(0),
            Opcode::Store4 => match self.steps[self.block_start..].last_mut() {
                // The step that has just made the value can put it in the slot itself.
                Some(last)
                    if last.opcode.pushes() > 0 && last.to.plus(0) == value && last.to.0 > to.0 =>
                {
                    last.to = slot;
                    value
                }
                _ => self.emit(Opcode::Const, slot, value, value, 0),
            },
            Opcode::Load1 | Opcode::Load2 => {
                let shifted = self.emit(Opcode::RshU, to, slot.plus(0), shift, 0);
                self.emit(Opcode::BAnd, to, shifted, Source::constant(mask), 0)
            }
            _ => {
                let low = self.emit(Opcode::BAnd, to, value, Source::constant(mask), 0);
                let placed = self.emit(Opcode::Lsh, to, low, shift, 0);
                let others = Source::constant(!(mask << (8 * byte)));
                let kept = self.emit(Opcode::BAnd, slot, slot.plus(0), others, 0);
                self.emit(Opcode::BOr, slot, kept, placed, 0)
            }
        }
    }
}
