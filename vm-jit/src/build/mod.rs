//! Bytecode to IR, inlining as it goes. Nothing is optimised here.

mod calls;
mod inlining;
mod jumps;
mod resume;

use crate::ir::{BlockId, Body, Exit, Failure, Op, Place, Site, SiteId, Test, Value, Variable};
use inlining::Inliner;

pub(crate) use inlining::{MAX_INLINE_DEPTH, MAX_INLINE_STACK, remaining_calls};
use qvm_core::{
    Bounds, Builtin, Function, FunctionIndex, InstructionIndex, Meaning, Node, Opcode, PrivateSlot,
    Program, rules,
};
use rustc_hash::FxHashMap;

/// The leading arguments of a call.
type Passed = [Option<Value>; rules::VALUE_ARGUMENTS];

/// How many arguments a function takes in registers.
pub(crate) fn register_arguments(function: &Function) -> usize {
    usize::from(function.argument_words).min(rules::VALUE_ARGUMENTS)
}

/// The bytes from a function's stack pointer to the end of its parameters.
pub(crate) fn own_stack(function: &Function) -> u32 {
    function.frame + rules::FIRST_ARGUMENT + 4 * u32::from(function.argument_words)
}

/// With a `head`, the body starts there, with the variables that the interpreter has.
pub(crate) fn build(
    program: &Program,
    index: FunctionIndex,
    head: Option<InstructionIndex>,
    inline: bool,
) -> Body {
    let function = program.function(index);
    let inliner = if inline {
        Inliner::new(function)
    } else {
        Inliner::never()
    };
    let mut builder = Builder {
        program,
        body: Body::default(),
        block: Body::ENTRY,
        inliner,
    };
    builder.body.new_block();
    let arguments = std::array::from_fn(|word| {
        (word < register_arguments(function)).then(|| builder.op(Op::Parameter(word as u8)))
    });
    let mut root = Activation::new(function);
    builder.function(&mut root, arguments);
    if let Some(head) = head {
        let Variable(variables) = root.operand(program.nodes()[head.index()].depth.into());
        resume::start_at(&mut builder.body, root.landings[&head], variables, inline);
    }
    builder.body
}

/// The compiled function, or one inlined call.
struct Activation<'a> {
    function: &'a Function,
    /// The site of the instruction being translated.
    site: Site,
    /// Its private slots come first, then a variable for each operand depth.
    first_variable: u32,
    /// For an inlined call, the variable for its result and the block to go on with.
    returns: Option<(Variable, BlockId)>,
    /// Whether an inlined call is itself likely to repeat.
    repeats: bool,
    stack: Vec<Value>,
    passed: Passed,
    landings: FxHashMap<InstructionIndex, BlockId>,
    /// The block that open jumps go through, for each operand depth.
    dispatchers: FxHashMap<u8, BlockId>,
}

impl<'a> Activation<'a> {
    fn new(function: &'a Function) -> Self {
        Self {
            function,
            site: Site {
                at: function.entry,
                caller: None,
                depth: 0,
                stack: 0,
            },
            first_variable: 0,
            returns: None,
            repeats: false,
            stack: Vec::new(),
            passed: Passed::default(),
            landings: FxHashMap::default(),
            dispatchers: FxHashMap::default(),
        }
    }

    fn private(&self, slot: PrivateSlot) -> Variable {
        Variable(self.first_variable + u32::from(slot.0))
    }

    fn operand(&self, depth: usize) -> Variable {
        Variable(self.first_variable + u32::from(self.function.private_slots) + depth as u32)
    }

    fn end_of_variables(&self) -> Variable {
        self.operand(self.function.max_depth.into())
    }

    /// The frame offset of one of its parameters.
    fn parameter_offset(&self, word: usize) -> i32 {
        (self.function.frame + rules::FIRST_ARGUMENT) as i32 + 4 * word as i32
    }

    fn pop(&mut self) -> Value {
        self.stack.pop().expect("the verifier rules out underflow")
    }
}

struct Builder<'a> {
    program: &'a Program,
    body: Body,
    block: BlockId,
    inliner: Inliner,
}

impl<'a> Builder<'a> {
    fn op(&mut self, op: Op) -> Value {
        self.body.append(self.block, op)
    }

    fn constant(&mut self, value: i32) -> Value {
        self.op(Op::Const(value))
    }

    fn with_constant(&mut self, opcode: Opcode, a: Value, constant: i32) -> Value {
        let b = self.constant(constant);
        self.op(Op::Binary(opcode, a, b))
    }

    fn site(&mut self, active: &Activation<'_>) -> SiteId {
        self.body.sites.push(active.site);
        SiteId(self.body.sites.len() as u32 - 1)
    }

    fn frame_address(&mut self, active: &Activation<'_>, offset: i32) -> Value {
        self.op(Op::Frame(active.site.stack.wrapping_add(offset)))
    }

    fn frame_word(&mut self, active: &Activation<'_>, offset: i32) -> Place {
        Place::at(self.frame_address(active, offset), 4)
    }

    fn end(&mut self, exit: Exit, targets: impl IntoIterator<Item = BlockId>) {
        self.body[self.block].exit = exit;
        self.body[self.block].edges = targets.into_iter().map(Into::into).collect();
    }

    /// Puts the operands in variables, as they must be when a block ends.
    fn save_operands(&mut self, active: &Activation<'_>) {
        for (depth, &value) in active.stack.iter().enumerate() {
            self.op(Op::Set(active.operand(depth), value));
        }
    }

    fn start(&mut self, active: &mut Activation<'_>, block: BlockId, depth: usize) {
        self.block = block;
        active.passed = Passed::default();
        active.stack.clear();
        for depth in 0..depth {
            let value = self.op(Op::Get(active.operand(depth)));
            active.stack.push(value);
        }
    }

    /// A point that charges one unit of fuel, and perhaps polls.
    fn checkpoint(&mut self, active: &Activation<'_>, poll: bool) {
        let config = self.program.config();
        if config.fuel {
            let site = self.site(active);
            self.op(Op::Charge(1, site));
        }
        if poll && (config.interruptible || config.observable) {
            let site = self.site(active);
            self.op(Op::Poll(site));
        }
    }

    /// Polling before control leaves a function gives a sample to the code that just ran.
    fn offer_sample(&mut self, active: &Activation<'_>) {
        if self.program.config().observable {
            let site = self.site(active);
            self.op(Op::Poll(site));
        }
    }

    fn function(&mut self, active: &mut Activation<'a>, arguments: Passed) {
        let function = active.function;
        self.body.variables = self.body.variables.max(active.end_of_variables().0);
        self.enter(active, arguments);
        let repeating = inlining::repeating(self.program, function);
        let mut reachable = true;
        for (node, repeats) in self.program.nodes()[function.range()]
            .iter()
            .zip(repeating)
            .skip(1)
        {
            active.site.at.0 += 1;
            if node.landing {
                let at = active.site.at;
                let block = self.landing(active, at);
                if reachable {
                    self.save_operands(active);
                    self.end(Exit::Jump, [block]);
                }
                self.start(active, block, node.depth.into());
                reachable = true;
            }
            if reachable {
                self.instruction(active, node, repeats);
                reachable = !node.opcode.is_terminator();
            }
        }
    }

    fn enter(&mut self, active: &Activation<'_>, arguments: Passed) {
        let function = active.function;
        // A function that is inlined, or that calls nothing, cannot recurse, and need not poll here.
        let calls = || {
            self.program.nodes()[function.range()]
                .iter()
                .any(|node| node.opcode == Opcode::Call)
        };
        self.checkpoint(
            active,
            active.returns.is_none() && (function.entry.0 == 0 || calls()),
        );
        let zero = self.constant(0);
        for slot in function.parameters.len()..function.private_slots.into() {
            self.op(Op::Set(active.private(PrivateSlot(slot as u8)), zero));
        }
        for parameter in &function.parameters {
            let word = usize::from(parameter.word);
            let value = arguments.get(word).copied().flatten().unwrap_or_else(|| {
                let place = self.frame_word(active, active.parameter_offset(word));
                self.op(Op::Load(place))
            });
            self.op(Op::Set(active.private(parameter.slot), value));
        }
        if function.parameters.is_empty() {
            // The caller read these from memory.
            for (word, &value) in arguments.iter().flatten().enumerate() {
                let place = self.frame_word(active, active.parameter_offset(word));
                self.op(Op::Assume(place, value));
            }
        }
    }

    fn leave(&mut self, active: &Activation<'_>, result: Value) {
        self.offer_sample(active);
        for parameter in active
            .function
            .parameters
            .iter()
            .filter(|parameter| parameter.written)
        {
            let place = self.frame_word(active, active.parameter_offset(parameter.word.into()));
            let value = self.op(Op::Get(active.private(parameter.slot)));
            self.op(Op::Store(place, value));
        }
        match active.returns {
            Some((variable, block)) => {
                self.op(Op::Set(variable, result));
                self.op(Op::Forget(Variable(active.first_variable)));
                self.end(Exit::Jump, [block]);
            }
            None => self.end(Exit::Return(result), []),
        }
    }

    fn instruction(&mut self, active: &mut Activation<'a>, node: &Node, repeats: bool) {
        let Node {
            opcode,
            operand,
            meaning,
            ..
        } = *node;
        let result = match (opcode, opcode.pops()) {
            (Opcode::Push, _) => Some(self.constant(0)),
            (Opcode::Const, _) => Some(self.constant(operand)),
            (Opcode::Local, _) => Some(self.frame_address(active, operand)),
            (_, 0) => None,
            (_, 1) => {
                let value = active.pop();
                self.one_operand(active, node, value, repeats)
            }
            _ => {
                let (b, a) = (active.pop(), active.pop());
                self.two_operands(active, opcode, operand, meaning, a, b)
            }
        };
        active.stack.extend(result);
    }

    fn one_operand(
        &mut self,
        active: &mut Activation<'a>,
        node: &Node,
        a: Value,
        repeats: bool,
    ) -> Option<Value> {
        match node.opcode {
            Opcode::Pop => {}
            Opcode::Leave => self.leave(active, a),
            Opcode::Jump => self.jump(active, node.meaning, a),
            Opcode::Arg => self.argument(active, node, a),
            Opcode::Call => return Some(self.call(active, node.meaning, a, repeats)),
            opcode => {
                return Some(match opcode.access_width() {
                    Some(bytes) => self.load(active, node.meaning, a, bytes.into()),
                    None => self.op(Op::Unary(opcode, a)),
                });
            }
        }
        None
    }

    fn two_operands(
        &mut self,
        active: &mut Activation<'_>,
        opcode: Opcode,
        operand: i32,
        meaning: Meaning,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        if opcode.is_branch() {
            self.branch(active, Test(opcode, a, b), InstructionIndex(operand as u32));
        } else if let Some(bytes) = opcode.access_width() {
            self.store(active, meaning, a, b, bytes.into());
        } else if opcode == Opcode::BlockCopy {
            let (length, site) = (self.constant(operand), self.site(active));
            self.op(Op::Bulk(Builtin::Memcpy, [a, b, length], site));
        } else {
            if matches!(
                opcode,
                Opcode::DivI | Opcode::DivU | Opcode::ModI | Opcode::ModU
            ) {
                let (zero, site) = (self.constant(0), self.site(active));
                self.op(Op::Guard(
                    Test(Opcode::Eq, b, zero),
                    Failure::DivisionByZero,
                    site,
                ));
            }
            return Some(self.op(Op::Binary(opcode, a, b)));
        }
        None
    }

    fn checked_place(&mut self, active: &Activation<'_>, address: Value, bytes: u32) -> Place {
        if self.program.config().bounds == Bounds::Fault {
            let (last, site) = (
                self.constant((self.program.memory_size() - bytes) as i32),
                self.site(active),
            );
            self.op(Op::Guard(
                Test(Opcode::GtU, address, last),
                Failure::OutOfBounds(address),
                site,
            ));
        }
        Place::at(address, bytes)
    }

    fn load(
        &mut self,
        active: &Activation<'_>,
        meaning: Meaning,
        address: Value,
        bytes: u32,
    ) -> Value {
        let Meaning::Private(slot, byte) = meaning else {
            let place = self.checked_place(active, address, bytes);
            return self.op(Op::Load(place));
        };
        let word = self.op(Op::Get(active.private(slot)));
        if bytes == 4 {
            return word;
        }
        let shifted = self.with_constant(Opcode::RshU, word, 8 * i32::from(byte));
        self.with_constant(Opcode::BAnd, shifted, low_bytes(bytes))
    }

    fn store(
        &mut self,
        active: &Activation<'_>,
        meaning: Meaning,
        address: Value,
        mut value: Value,
        bytes: u32,
    ) {
        let Meaning::Private(slot, byte) = meaning else {
            let place = self.checked_place(active, address, bytes);
            self.op(Op::Store(place, value));
            return;
        };
        if bytes < 4 {
            let shift = 8 * i32::from(byte);
            let low = self.with_constant(Opcode::BAnd, value, low_bytes(bytes));
            let placed = self.with_constant(Opcode::Lsh, low, shift);
            let old = self.op(Op::Get(active.private(slot)));
            let kept = self.with_constant(Opcode::BAnd, old, !(low_bytes(bytes) << shift));
            value = self.op(Op::Binary(Opcode::BOr, kept, placed));
        }
        self.op(Op::Set(active.private(slot), value));
    }
}

/// A mask of the lowest `bytes` bytes of a word.
pub(crate) fn low_bytes(bytes: u32) -> i32 {
    (u32::MAX >> (32 - 8 * bytes)) as i32
}
