//! Arguments, calls and traps.

use super::{Activation, Builder, Passed, register_arguments};
use crate::ir::{Callee, Op, Site, Value, Variable};
use qvm_core::{Builtin, FunctionIndex, Meaning, Node, TrapNumber, rules};

impl<'a> Builder<'a> {
    pub(super) fn argument(&mut self, active: &mut Activation<'_>, node: &Node, value: Value) {
        if node.meaning != Meaning::PrivateArgument {
            let place = self.frame_word(active, node.operand);
            self.op(Op::Store(place, value));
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
        let result = match meaning {
            Meaning::Call { callee, by_value } => {
                self.direct_call(active, callee, by_value, repeats)
            }
            Meaning::Builtin { builtin, by_value } => self.builtin(active, builtin, by_value),
            Meaning::Trap(number) => {
                let place = self.frame_word(active, rules::FIRST_ARGUMENT as i32);
                let first = self.op(Op::Load(place));
                let site = self.site(active);
                self.op(Op::Trap(number, first, site))
            }
            _ => {
                let (arguments, site) = (
                    self.arguments(active, rules::VALUE_ARGUMENTS, false),
                    self.site(active),
                );
                self.op(Op::Call(Callee::Indirect(target), arguments, site))
            }
        };
        active.passed = Passed::default();
        result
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
        if builtin.arity() < 3 {
            return self.op(Op::Maths(builtin, arguments[0], arguments[1]));
        }
        let site = self.site(active);
        self.op(Op::Bulk(builtin, arguments, site));
        if builtin == Builtin::Strncpy {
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
        repeats: bool,
    ) -> Value {
        let callee = self.program.function(index);
        let (arguments, site) = (
            self.arguments(active, register_arguments(callee), by_value),
            self.site(active),
        );
        let Site { depth, stack, .. } = active.site;
        let repeats = repeats || active.repeats;
        if !self
            .inliner
            .admit(callee, repeats, depth, stack.unsigned_abs())
        {
            return self.op(Op::Call(Callee::Function(index), arguments, site));
        }

        let waiting = Vec::from_iter(active.stack.iter().map(|&value| self.body[value]));
        self.save_operands(active);
        let (result, after) = (active.operand(active.stack.len()), self.body.new_block());
        let stack = stack - callee.frame as i32;
        self.body.inlined_stack = self.body.inlined_stack.max(stack.unsigned_abs());
        let Variable(first_variable) = active.end_of_variables();
        let mut inlined = Activation {
            site: Site {
                at: callee.entry,
                caller: Some(site),
                depth: depth + 1,
                stack,
            },
            first_variable,
            returns: Some((result, after)),
            repeats,
            ..Activation::new(callee)
        };
        self.function(&mut inlined, arguments);
        self.start(active, after, active.stack.len() + 1);
        // Jump threading must be able to see which local the result is stored in.
        for (operand, op) in active.stack.iter_mut().zip(waiting) {
            if matches!(op, Op::Const(_) | Op::Frame(_)) {
                *operand = self.op(op);
            }
        }
        active.pop()
    }
}
