//! Turns instructions into steps, which name their operands.
//!
//! Operand depths are fixed, so each stack position can be a register of its activation. CONST,
//! LOCAL and a load of a private slot only push "a register plus a constant", and so they need no
//! step: whatever takes the operand reads it from there. Half of all instructions are of this kind.

use qvm_core::{
    Function, FunctionIndex, InstructionIndex, Meaning, Node, Opcode, PrivateSlot, Program, rules,
};
use std::sync::Arc;

/// As many registers as can be named, so that indexing needs no check. Windows overlap.
pub(crate) const WINDOW: usize = 1 << u16::BITS;
pub(crate) type Registers = [u32; WINDOW];

/// An activation's registers are 0, the stack pointer, its private slots, and then its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(u16);

impl Register {
    pub const ZERO: Self = Self(0);
    pub const STACK_POINTER: Self = Self(1);

    pub fn private(slot: PrivateSlot) -> Self {
        Self(2 + u16::from(slot.0))
    }

    pub fn operand(function: &Function, depth: u8) -> Self {
        Self(2 + function.private_slots + u16::from(depth))
    }

    /// This register of the function that `caller` calls next, whose window starts where its own ends.
    fn of_callee(self, caller: &Function) -> Self {
        Self(Self::operand(caller, caller.max_depth).0 + self.0)
    }

    /// Where `caller` puts an argument that it passes to a built-in by value.
    pub fn builtin_argument(caller: &Function, word: u8) -> Self {
        Self::private(PrivateSlot(word)).of_callee(caller)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    fn plus(self, constant: i32) -> Source {
        Source {
            register: self,
            constant: constant as u32,
        }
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
    /// The instruction's operand; for a branch, the step to go to; for a call, its entrance.
    pub operand: u32,
    pub at: InstructionIndex,
}

/// What ENTER needs. A function has two: for arguments in memory, and for those passed by value.
#[derive(Clone, Copy)]
pub(crate) struct Entrance {
    pub function: FunctionIndex,
    pub at: InstructionIndex,
    pub frame: u32,
    pub first_step: usize,
    /// Its private locals are the registers from here up to `operands`.
    pub locals: Register,
    pub operands: Register,
    pub end: Register,
}

impl Entrance {
    /// The operand of a CALL step whose target is not a known function.
    const NONE: u32 = u32::MAX;

    pub fn index(function: FunctionIndex, by_value: bool) -> usize {
        2 * function.index() + usize::from(by_value)
    }
}

/// A program prepared for interpretation, which its instances share.
pub struct Code {
    pub(crate) program: Arc<Program>,
    pub(crate) steps: Vec<Step>,
    pub(crate) entrances: Vec<Entrance>,
    /// The first step of each instruction.
    starts: Vec<u32>,
}

impl Code {
    /// Prepares a program.
    pub fn new(program: Arc<Program>) -> Self {
        let mut steps = Vec::with_capacity(program.nodes().len() / 2);
        let mut starts = Vec::with_capacity(program.nodes().len());
        let mut entrances = Vec::with_capacity(2 * program.functions().len());
        for (index, function) in (0..).map(FunctionIndex).zip(program.functions()) {
            let (program, at) = (&*program, function.entry);
            let mut translator = Translator {
                program,
                function,
                steps: &mut steps,
                stack: Vec::new(),
                at,
                block_start: 0,
            };
            entrances.extend(translator.load_parameters().map(|first_step| Entrance {
                function: index,
                at,
                frame: function.frame,
                first_step,
                locals: Register::private(PrivateSlot(function.parameters.len() as u8)),
                operands: Register::operand(function, 0),
                end: Register::operand(function, function.max_depth),
            }));
            let nodes = &program.nodes()[function.range()];
            for (node, next_call) in nodes.iter().zip(next_calls(nodes)) {
                if node.landing {
                    translator.settle(|_| true);
                    translator.block_start = translator.steps.len();
                }
                starts.push(translator.steps.len() as u32);
                translator.translate(node, next_call);
                translator.at.0 += 1;
            }
        }
        for step in steps.iter_mut().filter(|step| step.opcode.is_branch()) {
            step.operand = starts[step.operand as usize];
        }
        Self {
            program,
            steps,
            entrances,
            starts,
        }
    }

    #[inline]
    pub(crate) fn step_of(&self, instruction: InstructionIndex) -> usize {
        self.starts[instruction.index()] as usize
    }
}

/// For each instruction, the meaning of the next CALL.
fn next_calls(nodes: &[Node]) -> impl Iterator<Item = Meaning> {
    let runs = nodes.split_inclusive(|node| node.opcode == Opcode::Call);
    runs.flat_map(|run| std::iter::repeat_n(run[run.len() - 1].meaning, run.len()))
}

struct Translator<'a> {
    program: &'a Program,
    function: &'a Function,
    steps: &'a mut Vec<Step>,
    stack: Vec<Source>,
    at: InstructionIndex,
    /// The step that the latest label leads to.
    block_start: usize,
}

impl Translator<'_> {
    fn emit(&mut self, opcode: Opcode, to: Register, a: Source, b: Source, operand: i32) -> Source {
        self.steps.push(Step {
            opcode,
            to,
            a,
            b,
            operand: operand as u32,
            at: self.at,
        });
        to.plus(0)
    }

    fn parameter_address(&self, word: u8) -> Source {
        Register::STACK_POINTER
            .plus((self.function.frame + rules::FIRST_ARGUMENT + 4 * u32::from(word)) as i32)
    }

    /// Copies the private parameters in. Returns the step to start at, and the one for a call that
    /// has put the leading arguments in their registers.
    fn load_parameters(&mut self) -> [usize; 2] {
        let (first, parameters) = (self.steps.len(), &self.function.parameters);
        for parameter in parameters {
            let address = self.parameter_address(parameter.word);
            self.emit(
                Opcode::Load4,
                Register::private(parameter.slot),
                address,
                address,
                0,
            );
        }
        self.block_start = self.steps.len();
        [
            first,
            first
                + parameters.partition_point(|parameter| {
                    usize::from(parameter.word) < rules::VALUE_ARGUMENTS
                }),
        ]
    }

    /// Copies out the private parameters that the function may have changed.
    fn store_parameters(&mut self) {
        for parameter in self
            .function
            .parameters
            .iter()
            .filter(|parameter| parameter.written)
        {
            let slot = Register::private(parameter.slot);
            self.emit(
                Opcode::Store4,
                slot,
                self.parameter_address(parameter.word),
                slot.plus(0),
                0,
            );
        }
    }

    /// Where a call takes an argument from, if it takes it by value.
    fn argument_register(&self, call: Meaning, offset: i32) -> Option<Register> {
        let word = (offset as u32).checked_sub(rules::FIRST_ARGUMENT)? / 4;
        let word = (word < rules::VALUE_ARGUMENTS as u32).then_some(word as u8)?;
        match call {
            Meaning::Builtin { by_value: true, .. } => {
                Some(Register::builtin_argument(self.function, word))
            }
            Meaning::Call {
                callee,
                by_value: true,
            } => {
                let mut parameters = self.program.function(callee).parameters.iter();
                let slot = parameters.find(|parameter| parameter.word == word)?.slot;
                Some(Register::private(slot).of_callee(self.function))
            }
            _ => None,
        }
    }

    /// Puts an operand that has just been popped in a register that is no operand's.
    fn assign(&mut self, register: Register, value: Source) {
        let popped = Register::operand(self.function, self.stack.len() as u8).0
            ..Register::ZERO.of_callee(self.function).0;
        match self.steps[self.block_start..].last_mut() {
            // The step that has just made the value can put it there itself.
            Some(last)
                if last.opcode.pushes() > 0
                    && last.to.plus(0) == value
                    && popped.contains(&last.to.0) =>
            {
                last.to = register
            }
            _ => _ = self.emit(Opcode::Const, register, value, value, 0),
        }
    }

    /// Moves the chosen operands to their own registers.
    fn settle(&mut self, chosen: impl Fn(Source) -> bool) {
        for depth in 0..self.stack.len() {
            let (source, own) = (
                self.stack[depth],
                Register::operand(self.function, depth as u8),
            );
            if chosen(source) && source != own.plus(0) {
                self.stack[depth] = self.emit(Opcode::Const, own, source, source, 0);
            }
        }
    }

    fn translate(&mut self, node: &Node, next_call: Meaning) {
        let Node {
            opcode,
            operand,
            meaning,
            ..
        } = *node;
        let zero = Source::constant(0);
        let mut pop = |wanted: bool| wanted.then(|| self.stack.pop()).flatten().unwrap_or(zero);
        let (b, a) = (pop(opcode.pops() > 0), pop(opcode.pops() > 1));
        let to = Register::operand(self.function, self.stack.len() as u8);
        if opcode.is_branch() || opcode == Opcode::Jump {
            self.settle(|_| true);
        }
        let pushed = match (opcode, meaning) {
            (
                Opcode::Undef
                | Opcode::Ignore
                | Opcode::Break
                | Opcode::Enter
                | Opcode::Pop
                | Opcode::Push,
                _,
            ) => zero,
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
                    self.emit(
                        Opcode::Store4,
                        to,
                        Register::STACK_POINTER.plus(operand),
                        b,
                        0,
                    );
                }
                if let Some(register) = self.argument_register(next_call, operand) {
                    self.assign(register, b);
                }
                zero
            }
            (_, Meaning::Call { callee, by_value }) => {
                self.emit(opcode, to, a, b, Entrance::index(callee, by_value) as i32)
            }
            (Opcode::Call, _) => self.emit(opcode, to, a, b, Entrance::NONE as i32),
            (Opcode::Leave, _) => {
                self.store_parameters();
                self.emit(opcode, to, a, b, operand)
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
        let mask = if opcode.access_width() == Some(1) {
            0xff
        } else {
            0xffff
        };
        match opcode {
            Opcode::Load4 => slot.plus(0),
            Opcode::Store4 => {
                self.assign(slot, value);
                value
            }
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
