//! Bytecode to IR, inlining as it goes. Nothing is optimised here.

mod calls;
mod guesses;
mod inlining;
mod jumps;
mod liveness;
mod operations;
mod plan;
mod refuted;
mod resume;
mod switches;

use crate::budget::{Budget, OverBudget};
use crate::ir::{
    BlockId, Body, Effort, Exit, Op, Place, Site, SiteId, Value, Variable, Zone, outside_frame,
    register_arguments, variable_count,
};
use inlining::{Frequency, Inliner};
use plan::Plan;
use qvm_core::{Function, FunctionIndex, InstructionIndex, Opcode, PrivateSlot, Program, rules};
pub(crate) use refuted::{Mistakes, Refuted};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;

/// The leading arguments of a call.
type Passed = [Option<Value>; rules::VALUE_ARGUMENTS];

/// What the builder has to go on. With the default, it builds just what is there.
#[derive(Clone, Copy, Default)]
pub(crate) struct Guide<'a> {
    /// Without this, the code is to be frugal.
    pub effort: Option<Effort>,
    /// Has the profile of each function.
    pub interpreted: Option<&'a qvm_interp::Code>,
    /// The guesses not to make again. Without this, none is made, and no instruction is left out.
    pub refuted: Option<&'a Refuted>,
}

impl<'a> Guide<'a> {
    fn is_frugal(self) -> bool {
        self.effort.is_none()
    }

    fn plan(
        self,
        program: &'a Program,
        index: FunctionIndex,
        head: Option<InstructionIndex>,
    ) -> Plan<'a> {
        let may_omit = self.refuted.is_some_and(|it| !it.has_omission(index));
        match self.interpreted.and_then(|code| code.profile(index)) {
            Some(profile) if may_omit => Plan::pruned(program, index, profile, head),
            profile => Plan::whole(program, index, profile),
        }
    }
}

/// With a `head`, the body starts there, with the variables that the interpreter has.
pub(crate) fn build(
    program: &Program,
    index: FunctionIndex,
    head: Option<InstructionIndex>,
    guide: Guide<'_>,
    budget: Budget<'_>,
) -> Result<Body, OverBudget> {
    let plan = guide.plan(program, index, head);
    let function = plan.function;
    let inliner = guide.effort.map(|effort| Inliner::new(plan.length, effort));
    let mut builder = Builder {
        program,
        guide,
        body: Body::default(),
        block: Body::ENTRY,
        inliner,
        plans: FxHashMap::default(),
        saves: 0,
        budget,
        planned: 0,
    };
    builder.body.new_block();
    let arguments = std::array::from_fn(|word| {
        (word < register_arguments(function)).then(|| builder.op(Op::Parameter(word as u8)))
    });
    let mut root = Activation::new(plan.into());
    builder.function(&mut root, arguments);
    builder.check_budget()?;
    if let Some(head) = head {
        let Variable(variables) = root.operand(program.nodes()[head.index()].depth.into());
        let mut head = root.landings[&head];
        if !guide.is_frugal() {
            head = resume::peel(&mut builder.body, head, budget)?;
        }
        resume::start_at(&mut builder.body, head, variables);
    }
    builder.check_budget()?;
    Ok(builder.body)
}

/// The compiled function, or one inlined call.
struct Activation<'a> {
    function: &'a Function,
    plan: Rc<Plan<'a>>,
    /// The site of the instruction being translated.
    site: Site,
    /// Its private slots come first, then a variable for each operand depth.
    first_variable: u32,
    /// For an inlined call, the variable for its result and the block to go on with.
    returns: Option<(Variable, BlockId)>,
    /// How often an inlined call is made.
    frequency: Frequency,
    /// What the functions that it is inlined into need once it returns.
    live_in_callers: SmallVec<[Variable; 8]>,
    /// Where a pointer from a caller can point, given which callers let an address escape.
    outside: Zone,
    /// The instruction from which the interpreter could go on, if nothing has changed since one.
    restart: Option<InstructionIndex>,
    stack: Vec<Value>,
    passed: Passed,
    landings: FxHashMap<InstructionIndex, BlockId>,
    /// The block that open jumps go through, for each operand depth.
    dispatchers: FxHashMap<u8, BlockId>,
}

impl<'a> Activation<'a> {
    fn new(plan: Rc<Plan<'a>>) -> Self {
        let function = plan.function;
        Self {
            function,
            frequency: Frequency::of_entries(&plan),
            site: Site {
                function: plan.index,
                at: function.entry,
                caller: None,
                depth: 0,
                stack: 0,
            },
            plan,
            first_variable: 0,
            returns: None,
            live_in_callers: SmallVec::new(),
            outside: outside_frame(function, 0),
            restart: None,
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

    /// A variable that the interpreter does not have.
    fn spare(&self) -> Variable {
        self.operand(self.function.max_depth.into())
    }

    fn end_of_variables(&self) -> Variable {
        Variable(self.first_variable + variable_count(self.function))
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
    guide: Guide<'a>,
    body: Body,
    block: BlockId,
    inliner: Option<Inliner>,
    /// Those of the callees that were considered for inlining.
    plans: FxHashMap<FunctionIndex, Rc<Plan<'a>>>,
    /// How many variables all the ways back to the interpreter hand it.
    saves: usize,
    budget: Budget<'a>,
    /// How many instructions those callees have.
    planned: u64,
}

impl<'a> Builder<'a> {
    /// Once this has failed, it always does.
    fn check_budget(&self) -> Result<(), OverBudget> {
        if self.has_saved_too_much() {
            return Err(OverBudget);
        }
        self.budget
            .less_planning(self.planned)?
            .less_body(&self.body)?;
        Ok(())
    }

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
        self.body.new_site(active.site)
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
        active.restart = None;
        active.stack.clear();
        for depth in 0..depth {
            let value = self.op(Op::Get(active.operand(depth)));
            active.stack.push(value);
        }
    }

    /// A point that charges one unit of fuel, and perhaps polls.
    fn charge(&mut self, active: &Activation<'_>, poll: bool) {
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

    /// Counts the block that starts here, if one does. Starting again would then count it twice.
    fn count(&mut self, active: &mut Activation<'_>) {
        if let Some(block) = self.program.blocks().starting_at(active.site.at) {
            self.op(Op::Count(block as u32));
            active.restart = None;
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
        self.count(active);
        self.enter(active, arguments);
        if active.returns.is_none() {
            self.mark_entered(active);
        }
        let nodes = &self.program.nodes()[function.range()];
        let repeating = inlining::repeating(self.program, function);
        let mut reachable = true;
        for (node, repeats) in nodes.iter().zip(repeating).skip(1) {
            if self.check_budget().is_err() {
                return;
            }
            active.site.at.0 += 1;
            let at = active.site.at;
            if !active.plan.is_built(at) {
                reachable = false;
                continue;
            }
            if node.landing {
                let block = self.landing(active, at);
                if reachable {
                    self.save_operands(active);
                    self.end(Exit::Jump, [block]);
                }
                self.start(active, block, node.depth.into());
                reachable = true;
            }
            let starts_statement = active.stack.is_empty() && active.passed == Passed::default();
            if node.landing || starts_statement {
                active.restart = Some(at);
            }
            if reachable {
                self.count(active);
                self.instruction(active, node, repeats);
                reachable = !node.opcode.is_terminator();
            }
        }
    }

    fn enter(&mut self, active: &Activation<'_>, arguments: Passed) {
        let function = active.function;
        // A function that is inlined, or that calls nothing, cannot recurse, and need not poll
        // here.
        let calls = || {
            self.program.nodes()[function.range()]
                .iter()
                .any(|node| node.opcode == Opcode::Call)
        };
        self.charge(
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
}
