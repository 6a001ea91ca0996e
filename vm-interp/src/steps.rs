//! Turns instructions into steps, which name their operands.
//!
//! Operand depths are fixed, so each stack position can be a register of its activation. CONST,
//! LOCAL and a load of a private slot only push "a register plus a constant", and so they need no
//! step: whatever takes the operand reads it from there. Half of all instructions are of this kind.
//!
//! ```text
//! LOCAL 12; LOCAL 16; LOAD4; CONST 3; MULI; STORE4     slot0 = slot1 MULI zero+3
//! ```

use crate::registers::{Operand, Register};
use crate::tally::{Counter, Tally};
use qvm_core::{
    Function, FunctionIndex, InstructionIndex, Meaning, Node, Opcode, PrivateSlot, Program, rules,
};
use std::sync::OnceLock;

/// `to = a opcode b`. A step with one operand uses `b`, and CONST copies `b`.
#[repr(align(32))]
pub(crate) struct RegisterStep {
    pub opcode: Opcode,
    /// For a call of a known function, whether the leading arguments are in its registers.
    pub by_value: bool,
    pub to: Register,
    pub a: Operand,
    pub b: Operand,
    /// The instruction's operand. For a branch it is the step to go to, and for a call the function
    /// or [`RegisterStep::UNKNOWN_CALLEE`].
    pub operand: u32,
    pub at: InstructionIndex,
    pub tally: Tally,
}

// Two share a cache line.
const _: () = assert!(size_of::<RegisterStep>() == 32);

impl RegisterStep {
    pub const UNKNOWN_CALLEE: u32 = u32::MAX;
}

/// One function's steps, and what its ENTER needs.
pub(crate) struct Steps {
    pub steps: Box<[RegisterStep]>,
    /// The first step of each instruction.
    starts: Box<[u32]>,
    pub entry: InstructionIndex,
    pub frame: u32,
    /// The frame offset at which its parameters end.
    pub parameters_end: u32,
    /// The step to start at when the leading arguments are already in their registers.
    pub by_value_start: u32,
    /// Its private locals are the registers from here up to `operands`.
    pub locals: Register,
    pub operands: Register,
    pub end: Register,
    /// How many calls of it have been profiled.
    pub entries: Counter,
    /// For each instruction, how often it was come to by neither a branch nor the one before.
    pub arrivals: OnceLock<Box<[Counter]>>,
}

impl Steps {
    #[cold]
    pub fn of(program: &Program, index: FunctionIndex) -> Self {
        let function = program.function(index);
        let nodes = &program.nodes()[function.range()];
        let mut translator = Translator {
            program,
            function,
            steps: Vec::with_capacity(nodes.len() / 2),
            stack: Vec::new(),
            at: function.entry,
            block_start: 0,
        };
        let by_value_start = translator.load_parameters();
        let mut starts = Vec::with_capacity(nodes.len());
        for (node, next_call) in nodes.iter().zip(next_calls(nodes)) {
            // Generated code leaves a jump through a table to the interpreter if it goes astray.
            if node.landing || matches!(node.meaning, Meaning::Table(_)) {
                translator.settle(|_| true);
                translator.block_start = translator.steps.len();
            }
            starts.push(translator.steps.len() as u32);
            translator.translate(node, next_call);
            translator.at.0 += 1;
        }
        let mut steps = translator.steps;
        for step in steps.iter_mut().filter(|step| step.opcode.is_branch()) {
            step.operand = starts[step.operand as usize - function.entry.index()];
        }
        Self {
            steps: steps.into(),
            starts: starts.into(),
            entry: function.entry,
            frame: function.frame,
            parameters_end: function.frame
                + rules::FIRST_ARGUMENT
                + 4 * u32::from(function.argument_words),
            by_value_start,
            locals: Register::private(PrivateSlot(function.parameters.len() as u8)),
            operands: Register::operand(function, 0),
            end: Register::end(function),
            entries: Counter::default(),
            arrivals: OnceLock::new(),
        }
    }

    #[inline]
    pub fn offset_of(&self, instruction: InstructionIndex) -> usize {
        instruction.index() - self.entry.index()
    }

    /// The step from which to run an instruction.
    #[inline]
    pub fn step_of(&self, instruction: InstructionIndex) -> usize {
        self.starts[self.offset_of(instruction)] as usize
    }

    /// The step that does an instruction's own work, after any that move its operands.
    pub fn own_step(&self, at: InstructionIndex, is_wanted: impl Fn(Opcode) -> bool) -> usize {
        let mut later = self.step_of(at)..self.steps.len();
        let found = later.find(|&step| is_wanted(self.steps[step].opcode));
        found.expect("such an instruction has a step")
    }

    #[inline]
    pub fn note_arrival(&self, at: InstructionIndex) {
        self.all_arrivals()[self.offset_of(at)].increment();
    }

    #[inline]
    pub fn all_arrivals(&self) -> &[Counter] {
        let zeros = || self.starts.iter().map(|_| Counter::default()).collect();
        self.arrivals.get_or_init(zeros)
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
    steps: Vec<RegisterStep>,
    stack: Vec<Operand>,
    at: InstructionIndex,
    /// The step that the latest label leads to.
    block_start: usize,
}

impl Translator<'_> {
    /// A step of the present instruction that has no operand of its own.
    fn step(&self, opcode: Opcode, to: Register, a: Operand, b: Operand) -> RegisterStep {
        RegisterStep {
            opcode,
            by_value: false,
            to,
            a,
            b,
            operand: 0,
            at: self.at,
            tally: Tally::default(),
        }
    }

    /// Adds a step, and gives its result.
    fn push(&mut self, step: RegisterStep) -> Operand {
        self.steps.push_mut(step).to.value()
    }

    fn emit(&mut self, opcode: Opcode, to: Register, a: Operand, b: Operand) -> Operand {
        self.push(self.step(opcode, to, a, b))
    }

    fn emit_move(&mut self, to: Register, from: Operand) -> Operand {
        self.emit(Opcode::Const, to, Operand::ZERO, from)
    }

    fn emit_store(&mut self, address: Operand, value: Operand) {
        self.emit(Opcode::Store4, Register::ZERO, address, value);
    }

    fn parameter_address(&self, word: u8) -> Operand {
        let offset = self.function.frame + rules::FIRST_ARGUMENT + 4 * u32::from(word);
        Register::STACK_POINTER.plus(offset as i32)
    }

    /// Copies the private parameters in. Returns the step after those that a call can pass by
    /// value.
    fn load_parameters(&mut self) -> u32 {
        let parameters = &self.function.parameters;
        for parameter in parameters {
            let slot = Register::private(parameter.slot);
            let address = self.parameter_address(parameter.word);
            self.emit(Opcode::Load4, slot, Operand::ZERO, address);
        }
        self.block_start = self.steps.len();
        let by_value = parameters
            .partition_point(|parameter| usize::from(parameter.word) < rules::VALUE_ARGUMENTS);
        by_value as u32
    }

    /// Copies out the private parameters that the function may have changed.
    fn store_parameters(&mut self) {
        let parameters = self.function.parameters.iter();
        for parameter in parameters.filter(|parameter| parameter.written) {
            let slot = Register::private(parameter.slot);
            self.emit_store(self.parameter_address(parameter.word), slot.value());
        }
    }

    /// Where a call takes an argument from, if it takes it by value.
    fn argument_register(&self, call: Meaning, offset: i32) -> Option<Register> {
        let word = (offset as u32).checked_sub(rules::FIRST_ARGUMENT)? / 4;
        if word >= rules::VALUE_ARGUMENTS as u32 {
            return None;
        }
        let word = word as u8;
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

    /// The register of the next operand to be pushed.
    fn next_operand(&self) -> Register {
        Register::operand(self.function, self.stack.len() as u8)
    }

    fn is_popped_operand(&self, register: Register) -> bool {
        (self.next_operand()..Register::end(self.function)).contains(&register)
    }

    /// The step that has just made `value`, if nothing else needs it where that step puts it.
    fn maker_of(&self, value: Operand) -> Option<usize> {
        let last = self.steps[self.block_start..].last()?;
        let made_it = last.opcode.pushes() > 0 && last.to.value() == value;
        (made_it && self.is_popped_operand(last.to)).then(|| self.steps.len() - 1)
    }

    /// Puts an operand that has just been popped in a register that is no operand's.
    fn assign(&mut self, register: Register, value: Operand) {
        match self.maker_of(value) {
            Some(maker) => self.steps[maker].to = register,
            None => _ = self.emit_move(register, value),
        }
    }

    /// Moves the chosen operands to their own registers.
    fn settle(&mut self, chosen: impl Fn(Operand) -> bool) {
        for depth in 0..self.stack.len() {
            let source = self.stack[depth];
            let own = Register::operand(self.function, depth as u8);
            if chosen(source) && source != own.value() {
                self.stack[depth] = self.emit_move(own, source);
            }
        }
    }

    fn pop_if(&mut self, wanted: bool) -> Operand {
        if !wanted {
            return Operand::ZERO;
        }
        self.stack.pop().expect("the verifier rules out underflow")
    }

    fn translate(&mut self, node: &Node, next_call: Meaning) {
        use Opcode::{Break, Enter, Ignore, Pop, Push, Undef};
        let opcode = node.opcode;
        let b = self.pop_if(opcode.pops() > 0);
        let a = self.pop_if(opcode.pops() > 1);
        let plain = RegisterStep {
            operand: node.operand as u32,
            ..self.step(opcode, self.next_operand(), a, b)
        };
        if opcode.is_branch() || opcode == Opcode::Jump {
            self.settle(|_| true);
        } else if opcode == Opcode::Call {
            // Generated code may hand back a function in mid-call, without its dead slots.
            self.settle(|source| source.register >= Register::FIRST_PRIVATE);
        }
        let pushed = match (opcode, node.meaning) {
            (Undef | Ignore | Break | Enter | Pop | Push, _) => Operand::ZERO,
            (Opcode::Const, _) => Operand::constant(node.operand),
            (Opcode::Local, _) => Register::STACK_POINTER.plus(node.operand),
            (Opcode::Add, _) if b.register == Register::ZERO => {
                a.register.plus(a.constant.wrapping_add(b.constant))
            }
            (_, Meaning::Private(slot, byte)) => self.private(plain, Register::private(slot), byte),
            (_, Meaning::Goto(target)) => self.push(RegisterStep {
                operand: target.0,
                ..self.step(Opcode::Eq, plain.to, Operand::ZERO, Operand::ZERO)
            }),
            (_, Meaning::ZeroTest) => self.zero_test(plain),
            (Opcode::Arg, _) => {
                if node.meaning != Meaning::PrivateArgument {
                    self.emit_store(Register::STACK_POINTER.plus(node.operand), b);
                }
                if let Some(register) = self.argument_register(next_call, node.operand) {
                    self.assign(register, b);
                }
                Operand::ZERO
            }
            (_, Meaning::Call { callee, by_value }) => self.push(RegisterStep {
                operand: callee.0,
                by_value,
                ..plain
            }),
            (Opcode::Call, _) => self.push(RegisterStep {
                operand: RegisterStep::UNKNOWN_CALLEE,
                ..plain
            }),
            (Opcode::Leave, _) => {
                self.store_parameters();
                self.push(plain)
            }
            _ => self.push(plain),
        };
        if opcode.pushes() > 0 {
            self.stack.push(pushed);
        }
    }

    fn zero_test(&mut self, branch: RegisterStep) -> Operand {
        let mask = Operand::constant(rules::MAGNITUDE_BITS as i32);
        let magnitude = self.emit(Opcode::BAnd, branch.to, branch.a, mask);
        let opcode = match branch.opcode {
            Opcode::EqF => Opcode::Eq,
            _ => Opcode::Ne,
        };
        self.push(RegisterStep {
            opcode,
            a: magnitude,
            ..branch
        })
    }

    /// A load or store of a private word, or of some of its bytes.
    fn private(&mut self, access: RegisterStep, slot: Register, byte: u8) -> Operand {
        let RegisterStep { opcode, to, .. } = access;
        let stored = access.b;
        if opcode.pushes() == 0 {
            // Operands that were loaded from the slot keep its old value.
            self.settle(|source| source.register == slot);
        }
        let shift = 8 * i32::from(byte);
        let mask = match opcode.access_width() {
            Some(1) => 0xff,
            _ => 0xffff,
        };
        match opcode {
            Opcode::Load4 => slot.value(),
            Opcode::Store4 => {
                self.assign(slot, stored);
                stored
            }
            Opcode::Load1 | Opcode::Load2 => {
                let shifted = self.emit(Opcode::RshU, to, slot.value(), Operand::constant(shift));
                self.emit(Opcode::BAnd, to, shifted, Operand::constant(mask))
            }
            _ => {
                let low = self.emit(Opcode::BAnd, to, stored, Operand::constant(mask));
                let placed = self.emit(Opcode::Lsh, to, low, Operand::constant(shift));
                let others = Operand::constant(!(mask << shift));
                let kept = self.emit(Opcode::BAnd, slot, slot.value(), others);
                self.emit(Opcode::BOr, slot, kept, placed)
            }
        }
    }
}
