//! Turns instructions into steps.
//!
//! Operand depths are fixed, so each stack position can be a register of its activation. CONST,
//! LOCAL and a load of a local only push "a register or a word of the frame, plus a constant", and
//! so they need no step: whatever takes the operand reads it from there. Nor does a store to a
//! local, as the step that made the value can write it there. Three instructions in four are of
//! these kinds.
//!
//! ```text
//! LOCAL 12; LOCAL 16; LOAD4; LOCAL 20; LOAD4; SUB; STORE4     [12] = [16] SUB [20]
//! LOCAL 8; LOAD4; CONST 2; LSH; CONST 64; ADD; LOAD4          r2 = load [8] * 4 + 64
//! ```
//!
//! A load that is put off so is made before anything else can write memory.

use crate::operation::Operation;
use crate::registers::{Home, Operand, Register};
use qvm_core::{Function, InstructionIndex, Meaning, Node, Opcode, Program, rules};

/// A step that later instructions may still change.
#[derive(Clone, Copy)]
pub(crate) struct Draft {
    pub operation: Operation,
    pub to: Home,
    pub a: Operand,
    pub b: Operand,
    pub operand: u32,
    pub at: InstructionIndex,
}

pub(crate) struct Translation {
    pub steps: Vec<Draft>,
    /// The first step of each instruction.
    pub starts: Vec<u32>,
    /// The step to start at when the leading arguments are already in their registers.
    pub by_value_start: u32,
}

pub(crate) fn function(program: &Program, function: &Function) -> Translation {
    let nodes = &program.nodes()[function.range()];
    let mut translator = Translator {
        program,
        function,
        steps: Vec::with_capacity(nodes.len() / 3),
        starts: Vec::with_capacity(nodes.len()),
        stack: Vec::new(),
        at: function.entry,
        block_start: 0,
    };
    let by_value_start = translator.load_parameters();
    for (node, next_call) in nodes.iter().zip(next_calls(nodes)) {
        // Generated code leaves a jump through a table to the interpreter if it goes astray.
        if node.landing || matches!(node.meaning, Meaning::Table(_)) {
            translator.settle(|_| true);
            translator.block_start = translator.steps.len();
        }
        translator.start_instruction(node);
        translator.translate(node, next_call);
        translator.at.0 += 1;
    }
    let Translator {
        mut steps, starts, ..
    } = translator;
    for step in steps.iter_mut().filter(|step| step.operation.is_branch()) {
        step.operand = starts[step.operand as usize - function.entry.index()];
    }
    Translation {
        steps,
        starts,
        by_value_start,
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
    steps: Vec<Draft>,
    starts: Vec<u32>,
    stack: Vec<Operand>,
    at: InstructionIndex,
    /// The step that the latest label leads to.
    block_start: usize,
}

impl Translator<'_> {
    /// A step of the present instruction, whose result is the next operand.
    fn step(&self, operation: Operation, a: Operand, b: Operand) -> Draft {
        Draft {
            operation,
            to: Home::Register(self.next_operand()),
            a,
            b,
            operand: 0,
            at: self.at,
        }
    }

    /// Adds a step, and gives its result.
    fn push(&mut self, step: Draft) -> Operand {
        self.steps.push_mut(step).to.value()
    }

    fn emit(&mut self, operation: Operation, to: Home, a: Operand, b: Operand) -> Operand {
        self.push(Draft {
            to,
            ..self.step(operation, a, b)
        })
    }

    fn emit_move(&mut self, to: Home, from: Operand) -> Operand {
        self.emit(Operation::Move, to, Operand::ZERO, from)
    }

    /// Notes the instruction's first step, and counts its block if it starts one.
    fn start_instruction(&mut self, node: &Node) {
        let mut start = self.steps.len();
        let block = self.program.blocks().starting_at(self.at);
        // An ENTER is counted before it can fail, and so before any step.
        if let Some(block) = block.filter(|_| node.opcode != Opcode::Enter) {
            self.push(Draft {
                operand: block as u32,
                ..self.step(Operation::Count, Operand::ZERO, Operand::ZERO)
            });
            // Generated code has counted a jump that it hands over.
            start += usize::from(matches!(node.meaning, Meaning::Table(_)));
        }
        self.starts.push(start as u32);
    }

    /// Removes the last step, whose work the next one takes over.
    fn take_back(&mut self) {
        self.steps.pop();
        let next = self.steps.len() as u32;
        let latest = self.starts.iter_mut().rev();
        for start in latest.take_while(|start| **start > next) {
            *start = next;
        }
    }

    /// The word at an address, if that is a local or a parameter that cannot lie outside memory.
    fn frame_word(&self, address: Operand) -> Option<Home> {
        let offset = u16::try_from(address.constant).ok()?;
        // Even the outermost frame has `vmMain`'s arguments above it.
        let is_in_memory = u32::from(offset) + 4 <= self.function.frame + rules::ENTRY_BYTES;
        (address.is_in(Register::STACK_POINTER) && is_in_memory).then_some(Home::Frame(offset))
    }

    fn store_word(&mut self, address: Operand, value: Operand) {
        self.finish_loads();
        match self.frame_word(address) {
            Some(word) => self.assign(word, value),
            None => _ = self.push(self.step(Operation::Store4, address, value)),
        }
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
            let slot = Home::Register(Register::private(parameter.slot));
            let address = self.parameter_address(parameter.word);
            self.emit(Operation::Load4, slot, Operand::ZERO, address);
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
            self.store_word(self.parameter_address(parameter.word), slot.value());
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

    fn is_popped_operand(&self, home: Home) -> bool {
        let popped = self.next_operand()..Register::end(self.function);
        matches!(home, Home::Register(register) if popped.contains(&register))
    }

    /// The step that has just made a popped operand, less its constant, if nothing else needs the
    /// result where that step puts it.
    fn maker_of(&self, value: Operand) -> Option<Draft> {
        let last = *self.steps[self.block_start..].last()?;
        let made_it = last.operation.has_result() && last.to == value.home;
        (made_it && self.is_popped_operand(last.to)).then_some(last)
    }

    /// Puts an operand that has just been popped in a home that is no operand's.
    fn assign(&mut self, home: Home, value: Operand) {
        // A call's result goes only to a register.
        let can_write = |maker: Draft| !(maker.operation.is_call() && home.is_in_frame());
        if let Some(element) = self.take_element(value) {
            self.push(Draft {
                to: home,
                ..element
            });
        } else if value.constant == 0 && self.maker_of(value).is_some_and(can_write) {
            let maker = self.steps.len() - 1;
            self.steps[maker].to = home;
        } else {
            self.emit_move(home, value);
        }
    }

    /// Takes back the sum that has just made a popped operand, with the operand's constant in it.
    fn take_element(&mut self, value: Operand) -> Option<Draft> {
        let maker = self.maker_of(value)?;
        if !matches!(maker.operation, Operation::Add | Operation::Element) {
            return None;
        }
        self.take_back();
        Some(Draft {
            operand: maker.operand,
            ..self.step(maker.operation, maker.a, maker.b.plus(value.constant))
        })
    }

    /// Moves the chosen operands to their own registers.
    fn settle(&mut self, chosen: impl Fn(Operand) -> bool) {
        for depth in 0..self.stack.len() {
            let source = self.stack[depth];
            let own = Register::operand(self.function, depth as u8);
            if chosen(source) && source != own.value() {
                self.stack[depth] = self.emit_move(Home::Register(own), source);
            }
        }
    }

    /// Makes the loads that have been put off, as memory is about to change.
    fn finish_loads(&mut self) {
        self.settle(|source| source.home.is_in_frame());
    }

    fn pop_if(&mut self, wanted: bool) -> Operand {
        if !wanted {
            return Operand::ZERO;
        }
        self.stack.pop().expect("the verifier rules out underflow")
    }

    fn translate(&mut self, node: &Node, next_call: Meaning) {
        let opcode = node.opcode;
        if opcode == Opcode::Leave && self.function.parameters.iter().any(|it| it.written) {
            self.finish_loads();
        }
        let b = self.pop_if(opcode.pops() > 0);
        let a = self.pop_if(opcode.pops() > 1);
        if opcode.is_branch() || opcode == Opcode::Jump {
            self.settle(|_| true);
        } else if opcode == Opcode::Call {
            // Generated code may hand back a function in mid-call, without its dead slots.
            self.settle(|source| !source.is_fixed());
        }
        let pushed = match (opcode, Operation::of(opcode)) {
            (_, Some(operation)) => {
                let plain = Draft {
                    operand: node.operand as u32,
                    ..self.step(operation, a, b)
                };
                self.operate(plain, node.meaning)
            }
            (Opcode::Const, _) => Operand::constant(node.operand),
            (Opcode::Local, _) => Register::STACK_POINTER.plus(node.operand),
            (Opcode::Arg, _) => self.argument(node, b, next_call),
            _ => Operand::ZERO,
        };
        if opcode.pushes() > 0 {
            self.stack.push(pushed);
        }
    }

    fn argument(&mut self, node: &Node, mut value: Operand, call: Meaning) -> Operand {
        if let Some(register) = self.argument_register(call, node.operand) {
            self.assign(Home::Register(register), value);
            value = register.value();
        }
        if node.meaning != Meaning::PrivateArgument {
            self.store_word(Register::STACK_POINTER.plus(node.operand), value);
        }
        value
    }

    /// Does the work of a step, in as few as it can, and gives its result if it has one.
    fn operate(&mut self, plain: Draft, meaning: Meaning) -> Operand {
        use Operation::*;
        let Draft { a, b, .. } = plain;
        match (plain.operation, meaning) {
            (_, Meaning::Private(slot, byte)) => self.private(plain, Register::private(slot), byte),
            (_, Meaning::Goto(target)) => self.push(Draft {
                operand: target.0,
                ..self.step(Goto, Operand::ZERO, Operand::ZERO)
            }),
            (_, Meaning::ZeroTest) => self.zero_test(plain),
            (_, Meaning::Call { callee, by_value }) => self.push(Draft {
                operation: if by_value { CallByValue } else { CallKnown },
                operand: callee.0,
                ..plain
            }),
            (Add, _) => self.add(a, b),
            (Sub, _) if let Some(constant) = b.as_constant() => a.plus(constant.wrapping_neg()),
            (Lsh, _) if let Some(count) = b.as_constant() => {
                self.scale(a, 1_i32.wrapping_shl(count as u32))
            }
            (MulI, _) if let Some(size) = b.as_constant() => self.scale(a, size),
            (MulI, _) if let Some(size) = a.as_constant() => self.scale(b, size),
            (Load4, _) if let Some(word) = self.frame_word(b) => word.value(),
            (Load1 | Load2 | Load4, _) => self.load(plain),
            (Sex8 | Sex16, _) => self.extend(plain),
            (Store4, _) => {
                self.store_word(a, b);
                b
            }
            (Store1 | Store2 | BlockCopy, _) => {
                self.finish_loads();
                self.push(plain)
            }
            (Leave, _) => {
                self.store_parameters();
                self.push(plain)
            }
            _ => self.push(plain),
        }
    }

    fn scale(&mut self, index: Operand, size: i32) -> Operand {
        self.push(Draft {
            operand: size.cast_unsigned(),
            ..self.step(Operation::Element, index, Operand::ZERO)
        })
    }

    fn add(&mut self, a: Operand, b: Operand) -> Operand {
        if let Some(constant) = b.as_constant() {
            return a.plus(constant);
        }
        for (scaled, base) in [(a, b), (b, a)] {
            if let Some(maker) = self.maker_of(scaled)
                && maker.operation == Operation::Element
                && let Some(offset) = maker.b.as_constant()
            {
                self.take_back();
                let base = base.plus(offset).plus(scaled.constant);
                return self.push(Draft {
                    operand: maker.operand,
                    ..self.step(Operation::Element, maker.a, base)
                });
            }
        }
        // A load may take it for an element of one byte.
        self.push(Draft {
            operand: 1,
            ..self.step(Operation::Add, a, b)
        })
    }

    fn load(&mut self, plain: Draft) -> Operand {
        if let Some(operation) = plain.operation.of_element()
            && let Some(element) = self.take_element(plain.b)
        {
            return self.push(Draft {
                operation,
                ..element
            });
        }
        self.push(plain)
    }

    fn extend(&mut self, plain: Draft) -> Operand {
        if let Some(load) = self.maker_of(plain.b)
            && let Some(signed) = load.operation.extended_by(plain.operation)
            && plain.b.constant == 0
        {
            let maker = self.steps.len() - 1;
            self.steps[maker].operation = signed;
            return plain.b;
        }
        self.push(plain)
    }

    fn zero_test(&mut self, branch: Draft) -> Operand {
        let mask = Operand::constant(rules::MAGNITUDE_BITS as i32);
        let magnitude = self.emit(Operation::BAnd, branch.to, branch.a, mask);
        let operation = match branch.operation {
            Operation::EqF => Operation::Eq,
            _ => Operation::Ne,
        };
        self.push(Draft {
            operation,
            a: magnitude,
            ..branch
        })
    }

    /// A load or store of a private word, or of some of its bytes.
    fn private(&mut self, access: Draft, slot: Register, byte: u8) -> Operand {
        let Draft { operation, to, .. } = access;
        let stored = access.b;
        if operation.is_store() {
            // Operands that were loaded from the slot keep its old value.
            self.settle(|source| source.is_in(slot));
        }
        let slot = Home::Register(slot);
        let shift = 8 * i32::from(byte);
        let mask = match operation {
            Operation::Load1 | Operation::Store1 => 0xff,
            _ => 0xffff,
        };
        match operation {
            Operation::Load4 => slot.value(),
            Operation::Store4 => {
                self.assign(slot, stored);
                stored
            }
            Operation::Load1 | Operation::Load2 => {
                let shifted =
                    self.emit(Operation::RshU, to, slot.value(), Operand::constant(shift));
                self.emit(Operation::BAnd, to, shifted, Operand::constant(mask))
            }
            _ => {
                let low = self.emit(Operation::BAnd, to, stored, Operand::constant(mask));
                let placed = self.emit(Operation::Lsh, to, low, Operand::constant(shift));
                let others = Operand::constant(!(mask << shift));
                let kept = self.emit(Operation::BAnd, slot, slot.value(), others);
                self.emit(Operation::BOr, slot, kept, placed)
            }
        }
    }
}
