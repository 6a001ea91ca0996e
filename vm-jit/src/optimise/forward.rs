//! One pass in execution order that builds SSA and simplifies each operation as it goes.
//!
//! ```text
//! b0: v0 = parameter 0             b0: v0 = parameter 0
//!     set 0, v0                        branch GEU v0, 10 ? b2, b1
//!     branch GEU v0, 10 ? b2, b1
//! b1: v1 = get 0                   b1: v1 = load [v0+0; 1]
//!     v2 = load [mask v1+0; 1]         return v1
//!     branch LTI v1, 0 ? b2, b3
//! b3: return v2
//! ```
//!
//! This file walks the blocks. `merge` and `loops` start them, and `arithmetic`, `addresses`,
//! `pointers`, `locals`, `memory`, `bulk` and `traps` simplify what is in them.

use super::comparisons::{negated, swapped};
use super::interval::Interval;
use super::knowledge::{Bound, Knowledge};
use super::loops::Loops;
use super::merge::Arrival;
use super::pass::{Built, Hint, Pass, Proofs};
use crate::budget::{Budget, OverBudget};
use crate::ir::{BlockId, Body, Callee, Exit, Op, SiteId, Test, Value};
use qvm_core::{FunctionIndex, InstructionIndex, TrapNumber, rules};
use std::mem;

/// For each value as built, the one that stands for it in the new body.
struct Translation(Vec<Value>);

impl Translation {
    fn new(built: &Body) -> Self {
        Self(vec![Value(0); built.ops.len()])
    }

    /// Fills the pass's current block from the same block as built.
    fn fill_block(&mut self, pass: &mut Pass<'_>, built: &Body) {
        let original = &built[pass.block];
        for &value in &original.ops {
            let mut op = built[value];
            op.map_operands(|operand| self.0[operand.index()]);
            if let Some(result) = pass.op(op) {
                self.0[value.index()] = result;
            }
            pass.hint = match op {
                Op::Hint(guess, checkpoint) => Some(Hint { guess, checkpoint }),
                _ => None,
            };
        }
        let mut exit = original.exit;
        exit.map_operands(|operand| self.0[operand.index()]);
        if let Exit::Branch(test) = &mut exit {
            *test = pass.simplify_test(*test);
        }
        let block = &mut pass.out[pass.block];
        block.exit = exit;
        block.edges = original.edges.clone();
        block.label = original.label;
    }
}

/// Leaves variables as they are, and assumes nothing at the start of a block.
pub(super) fn within_blocks(built: Built<'_>, proofs: Proofs) -> Body {
    let mut pass = Pass::new(built, proofs);
    pass.out.variables = built.body.variables;
    let mut translation = Translation::new(built.body);
    for &block in &built.graph.order {
        pass.start(block);
        translation.fill_block(&mut pass, built.body);
    }
    pass.out
}

/// Turns variables into SSA values. The result stands only if `loops` then settles.
pub(super) fn across_blocks(
    built: Built<'_>,
    loops: &mut Loops,
    budget: Budget<'_>,
) -> Result<Body, OverBudget> {
    let Built { body, graph, .. } = built;
    let mut pass = Pass::new(built, Proofs::Ranges);
    pass.known.variables = vec![None; body.variables as usize];
    let mut translation = Translation::new(body);
    // A block that only a later one reaches would be skipped, so tangled flow keeps its branches.
    let may_prune = !loops.any_tangled();
    let mut waiting = Vec::from_iter(body.blocks.iter().map(|_| Vec::new()));
    for &block in &graph.order {
        budget.less_body(&pass.out)?;
        let arrivals = mem::take(&mut waiting[block.index()]);
        if block != Body::ENTRY {
            if arrivals.is_empty() {
                continue;
            }
            pass.start(block);
            if graph.is_loop_header(block) {
                loops.enter(&mut pass, &arrivals);
            } else {
                pass.merge(arrivals);
            }
        }
        translation.fill_block(&mut pass, body);
        if may_prune {
            pass.prune_branch();
        }
        for edge in 0..pass.out[block].edges.len() {
            let arrival = pass.leave_by(edge);
            let to = pass.out[block].edges[edge].to;
            if graph.is_back_edge(block, to) {
                loops.close(&mut pass, to, &arrival);
            } else {
                waiting[to.index()].push(arrival);
            }
        }
    }
    Ok(pass.out)
}

impl Pass<'_> {
    fn start(&mut self, block: BlockId) {
        self.block = block;
        self.unseen_stores.clear();
    }

    /// Returns the operation's value, if it has one.
    fn op(&mut self, op: Op) -> Option<Value> {
        match op {
            Op::Const(value) => return Some(self.constant(value)),
            Op::Frame(offset) => return Some(self.frame(offset)),
            Op::Get(variable) if self.is_global() => {
                let value = self.known.variables[variable.index()];
                return Some(value.expect("variables are set before use"));
            }
            Op::Set(variable, value) if self.is_global() => {
                self.known.variables[variable.index()] = Some(value);
            }
            Op::Forget(first) => {
                if let Some(dead) = self.known.variables.get_mut(first.index()..) {
                    dead.fill(None);
                }
            }
            Op::Unary(opcode, a) => return Some(self.unary(opcode, a)),
            Op::Binary(opcode, a, b) => return Some(self.binary(opcode, a, b)),
            Op::Entered(checkpoint) => self.check_arguments(checkpoint),
            Op::Hint(..) => {}
            Op::Load(place) => {
                let place = self.locate(place);
                return Some(self.load(place));
            }
            Op::Store(place, value) => {
                let place = self.locate(place);
                self.store(place, value);
            }
            Op::Assume(place, value) => {
                let place = self.locate(place);
                self.assume(place, value);
            }
            Op::Bulk(builtin, arguments, site) => self.bulk(builtin, arguments, site),
            Op::Guard(test, ..) if self.decide(test) == Some(false) => {}
            Op::Guard(..) | Op::Charge(..) | Op::Poll(_) | Op::CheckJump(..) => {
                self.observe(op);
            }
            Op::Call(callee, arguments, site) => return Some(self.call(callee, arguments, site)),
            Op::Trap(number, first, site) => return Some(self.trap(number, first, site)),
            Op::Observed(..) => return Some(self.clobber(op)),
            _ => return Some(self.append(op, Interval::ANY)),
        }
        None
    }

    /// An indirect call whose target has proved constant becomes a direct one.
    fn call(
        &mut self,
        callee: Callee,
        arguments: [Option<Value>; rules::VALUE_ARGUMENTS],
        site: SiteId,
    ) -> Value {
        if let Callee::Indirect(target) = callee
            && let Some(number) = self.known_trap(target)
            && let Some(first) = arguments[0]
        {
            return self.trap(number, first, site);
        }
        let function = self.known_function(callee);
        let callee = function.map_or(callee, Callee::Function);
        self.clobber(Op::Call(callee, arguments, site))
    }

    /// lcc keeps a trap's number in a temporary when it calls it twice.
    fn known_trap(&self, target: Value) -> Option<TrapNumber> {
        let number = TrapNumber::from_call_target(self.out.constant(target)?)?;
        let builtin = self.program.config().builtins.get(number);
        builtin.is_none().then_some(number)
    }

    fn known_function(&self, callee: Callee) -> Option<FunctionIndex> {
        match callee {
            Callee::Function(function) => Some(function),
            Callee::Indirect(target) => {
                let entry = InstructionIndex(self.out.constant(target)? as u32);
                self.program.function_at(entry)
            }
        }
    }

    /// Turns the current block's branch into a jump, if its test is certain.
    fn prune_branch(&mut self) {
        if let Exit::Branch(test) = self.out[self.block].exit
            && let Some(holds) = self.decide(test)
        {
            self.out[self.block].decide_branch(holds);
        }
    }

    /// What is known along an edge of the current block. Take the edges in order.
    fn leave_by(&mut self, edge: usize) -> Arrival {
        let is_last = edge + 1 == self.out[self.block].edges.len();
        let mut known = if is_last {
            mem::take(&mut self.known)
        } else {
            self.known.clone()
        };
        if let Exit::Branch(test @ Test(opcode, a, b)) = self.out[self.block].exit
            && !test.is_float()
        {
            let opcode = if edge == 0 { opcode } else { negated(opcode) };
            self.learn(&mut known, Test(opcode, a, b));
            self.learn(&mut known, Test(swapped(opcode), b, a));
        }
        Arrival {
            from: self.block,
            edge,
            known,
        }
    }

    /// Narrows the left side of a test that is known to hold.
    fn learn(&self, known: &mut Knowledge, Test(opcode, value, other): Test) {
        let before = self.interval_in(known, value);
        let interval = before.given(opcode, self.interval_in(known, other));
        if interval != before {
            known.set_bound(Bound {
                value,
                interval,
                origin: self.block,
            });
        }
    }
}
