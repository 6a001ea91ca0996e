//! Arguments, calls and traps.

use super::inlining::{self, Frequency, Nesting};
use super::plan::Plan;
use super::{Activation, Builder, Passed};
use crate::ir::{
    BlockId, Callee, Exit, Op, Site, Test, Value, Variable, outside_frame, register_arguments,
};
use qvm_core::{
    Builtin, FunctionIndex, InstructionIndex, Meaning, Node, Opcode, TrapNumber, rules,
};
use std::rc::Rc;

/// A call through a pointer is tested for its favourite target if that leads by this many calls.
const MIN_LEAD: u32 = 4;

/// How likely that test is taken to be to hold.
const FAVOURITE_CHANCE: f32 = 0.9;

/// The usual target of a call through a pointer.
struct Favoured<'a> {
    word: i32,
    callee: Known<'a>,
}

enum Known<'a> {
    Trap(TrapNumber),
    Inlined(Rc<Plan<'a>>),
}

/// Where a function goes on after a call that ends its block.
struct AfterCall {
    block: BlockId,
    /// What made each operand that waits meanwhile.
    waiting: Vec<Op>,
}

impl<'a> Builder<'a> {
    pub(super) fn argument(&mut self, active: &mut Activation<'_>, node: &Node, value: Value) {
        if node.meaning != Meaning::PrivateArgument {
            let place = self.frame_word(active, node.operand);
            self.op(Op::Store(place, value));
            active.restart = None;
        }
        let word = (node.operand as u32).wrapping_sub(rules::FIRST_ARGUMENT) / 4;
        if let Some(passed) = active.passed.get_mut(word as usize) {
            *passed = Some(value);
        }
    }

    /// The first `count` arguments of a call.
    fn arguments(&mut self, active: &Activation<'_>, count: usize, by_value: bool) -> Passed {
        std::array::from_fn(|word| {
            (word < count).then(|| {
                if by_value {
                    // A word that was not just written is one that the callee never uses.
                    return active.passed[word].unwrap_or_else(|| self.constant(0));
                }
                let place = self.frame_word(active, rules::FIRST_ARGUMENT as i32 + 4 * word as i32);
                self.op(Op::Load(place))
            })
        })
    }

    pub(super) fn call(
        &mut self,
        active: &mut Activation<'a>,
        meaning: Meaning,
        target: Value,
        repeats: bool,
    ) -> Value {
        self.offer_sample(active);
        let frequency = active
            .frequency
            .of_call(&active.plan, active.site.at, repeats);
        let result = match meaning {
            Meaning::Call { callee, by_value } => {
                self.direct_call(active, callee, by_value, frequency)
            }
            Meaning::Builtin { builtin, by_value } => self.builtin(active, builtin, by_value),
            Meaning::Trap(number) => self.trap(active, number),
            _ => self.call_through_pointer(active, target, frequency),
        };
        active.passed = Passed::default();
        active.restart = None;
        result
    }

    fn trap(&mut self, active: &Activation<'_>, number: TrapNumber) -> Value {
        let place = self.frame_word(active, rules::FIRST_ARGUMENT as i32);
        let first = self.op(Op::Load(place));
        let site = self.site(active);
        self.op(Op::Trap(number, first, site))
    }

    fn builtin(&mut self, active: &Activation<'_>, builtin: Builtin, by_value: bool) -> Value {
        let [a, b, c, _] = self.arguments(active, builtin.arity(), by_value);
        let zero = self.constant(0);
        let arguments = [a, b, c].map(|argument| argument.unwrap_or(zero));
        let target = self.program.nodes()[active.site.at.index() - 1].operand;
        if let Some(number) =
            TrapNumber::from_call_target(target).filter(|_| self.program.config().observable)
        {
            let site = self.site(active);
            return self.op(Op::Observed(number, arguments, site));
        }
        let config = self.program.config();
        if config.charges_for(builtin) {
            let site = self.site(active);
            self.op(Op::Charge(1, site));
        }
        if builtin.arity() < 3 {
            return self.op(Op::Maths(builtin, arguments[0], arguments[1]));
        }
        let site = self.site(active);
        self.hint_buffers(active);
        self.op(Op::Bulk(builtin, arguments, site));
        if config.returns_destination(builtin) {
            arguments[0]
        } else {
            zero
        }
    }

    fn direct_call(
        &mut self,
        active: &mut Activation<'a>,
        index: FunctionIndex,
        by_value: bool,
        frequency: Frequency,
    ) -> Value {
        let count = register_arguments(self.program.function(index));
        let arguments = self.arguments(active, count, by_value);
        let Some(plan) = self.admit(active, index, frequency) else {
            let site = self.site(active);
            return self.op(Op::Call(Callee::Function(index), arguments, site));
        };
        let after = self.split_at_call(active);
        self.inline(active, plan, arguments, frequency, after.block);
        self.go_on(active, after)
    }

    fn indirect_call(&mut self, active: &Activation<'_>, target: Value) -> Value {
        let arguments = self.arguments(active, rules::VALUE_ARGUMENTS, false);
        let site = self.site(active);
        self.op(Op::Call(Callee::Indirect(target), arguments, site))
    }

    /// Tests for the target that most calls went to, if that is a trap or can be inlined.
    fn call_through_pointer(
        &mut self,
        active: &mut Activation<'a>,
        target: Value,
        frequency: Frequency,
    ) -> Value {
        let Some(Favoured { word, callee }) = self.favoured(active, frequency) else {
            return self.indirect_call(active, target);
        };
        let after = self.split_at_call(active);
        let result = active.operand(active.stack.len());
        self.op(Op::Set(result, target));
        let expected = self.constant(word);
        let (usual, other) = (self.body.new_block(), self.body.new_block());
        let test = Test(Opcode::Eq, target, expected);
        self.end_with_branch(test, [usual, other], Some(FAVOURITE_CHANCE));

        self.block = other;
        let target = self.op(Op::Get(result));
        let returned = self.indirect_call(active, target);
        self.op(Op::Set(result, returned));
        self.end(Exit::Jump, [after.block]);

        self.block = usual;
        match callee {
            Known::Trap(number) => {
                let returned = self.trap(active, number);
                self.op(Op::Set(result, returned));
                self.end(Exit::Jump, [after.block]);
            }
            Known::Inlined(plan) => {
                let arguments = self.arguments(active, register_arguments(plan.function), false);
                self.inline(active, plan, arguments, frequency, after.block);
            }
        }
        self.go_on(active, after)
    }

    fn favoured(&mut self, active: &Activation<'_>, frequency: Frequency) -> Option<Favoured<'a>> {
        let favourite = active.plan.profile?.favourite(active.site.at);
        if favourite.lead < MIN_LEAD {
            return None;
        }
        let word = favourite.target;
        let callee = match TrapNumber::from_call_target(word) {
            Some(number) if self.program.config().builtins.get(number).is_some() => return None,
            Some(number) => Known::Trap(number),
            None => {
                let index = self.program.function_at(InstructionIndex(word as u32))?;
                Known::Inlined(self.admit(active, index, frequency)?)
            }
        };
        Some(Favoured { word, callee })
    }

    /// The callee's plan, if it is to be inlined.
    fn admit(
        &mut self,
        active: &Activation<'_>,
        index: FunctionIndex,
        frequency: Frequency,
    ) -> Option<Rc<Plan<'a>>> {
        let callee = self.program.function(index);
        let nesting = Nesting {
            depth: active.site.depth,
            stack: active.site.stack.unsigned_abs(),
        };
        let inliner = self.inliner.as_mut()?;
        if !inlining::is_candidate(callee, nesting) {
            return None;
        }
        let make_plan = || {
            self.planned += callee.range().len() as u64;
            self.guide.plan(self.program, index, None).into()
        };
        let plan = self.plans.entry(index).or_insert_with(make_plan);
        let is_admitted = inliner.admit(plan, frequency);
        is_admitted.then(|| Rc::clone(plan))
    }

    /// Prepares for a call that takes more than the present block.
    fn split_at_call(&mut self, active: &Activation<'_>) -> AfterCall {
        self.save_operands(active);
        AfterCall {
            waiting: active.stack.iter().map(|&value| self.body[value]).collect(),
            block: self.body.new_block(),
        }
    }

    /// Starts the block after such a call, and gives the call's result.
    fn go_on(&mut self, active: &mut Activation<'_>, after: AfterCall) -> Value {
        self.start(active, after.block, active.stack.len() + 1);
        // Jump threading must be able to see which local the result is stored in.
        for (operand, op) in active.stack.iter_mut().zip(after.waiting) {
            if matches!(op, Op::Const(_) | Op::Frame(_)) {
                *operand = self.op(op);
            }
        }
        active.pop()
    }

    fn inline(
        &mut self,
        active: &Activation<'_>,
        plan: Rc<Plan<'a>>,
        arguments: Passed,
        frequency: Frequency,
        after: BlockId,
    ) {
        let site = Site {
            function: plan.index,
            at: plan.function.entry,
            caller: Some(self.site(active)),
            depth: active.site.depth + 1,
            stack: active.site.stack - plan.function.frame as i32,
        };
        self.body.inlined_stack = self.body.inlined_stack.max(site.stack.unsigned_abs());
        let Variable(first_variable) = active.end_of_variables();
        let waiting = active.stack.len();
        let outside = if active.function.escapes {
            outside_frame(plan.function, site.stack)
        } else {
            active.outside
        };
        let mut inlined = Activation {
            site,
            first_variable,
            returns: Some((active.operand(waiting), after)),
            frequency,
            live_in_callers: active.live_variables(active.site.at, waiting),
            outside,
            ..Activation::new(plan)
        };
        self.function(&mut inlined, arguments);
    }
}
