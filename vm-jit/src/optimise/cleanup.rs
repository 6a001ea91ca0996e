//! Removes what the other passes leave behind, in SSA.
//!
//! ```text
//! b0: jump b1(v0, 0)                    b0: jump b1(0)
//! b1(v1, v2):                           b1(v2):
//!     v3 = ADD v2, 1                        store [mask v2+0; 1], v0
//!     v4 = MULI v2, v2                      v3 = ADD v2, 1
//!     store [mask v2+0; 1], v1              jump b1(v3)
//!     jump b1(v1, v3)
//! ```
//!
//! Here `v1` was always `v0`, nothing used `v4`, and the counter's step has sunk.

use crate::ir::{Block, BlockId, Body, Claim, Edge, Graph, Op, Value};
use qvm_core::Opcode;
use std::mem;

/// Rounds of replacing phis that have only one value. Each round clears one level of nesting.
const PHI_ROUNDS: usize = 3;

/// Values that stand for others, as a union-find forest.
struct Aliases(Vec<Value>);

impl Aliases {
    fn new(body: &Body) -> Self {
        Self((0..body.ops.len() as u32).map(Value).collect())
    }

    fn resolve(&mut self, mut value: Value) -> Value {
        while self.0[value.index()] != value {
            let parent = self.0[value.index()];
            self.0[value.index()] = self.0[parent.index()];
            value = parent;
        }
        value
    }

    fn apply(mut self, body: &mut Body, order: &[BlockId]) {
        for &block in order {
            let block = &mut body.blocks[block.index()];
            for value in &block.ops {
                body.ops[value.index()].map_operands(|operand| self.resolve(operand));
            }
            block.exit.map_operands(|operand| self.resolve(operand));
            for argument in block.edges.iter_mut().flat_map(|edge| &mut edge.arguments) {
                *argument = self.resolve(*argument);
            }
        }
    }
}

/// For each block with phis, the edges into it.
fn incoming<'a>(body: &'a Body, order: &[BlockId]) -> Vec<Vec<&'a Edge>> {
    let mut incoming = vec![Vec::new(); body.blocks.len()];
    for edge in order.iter().flat_map(|&block| &body[block].edges) {
        if !edge.arguments.is_empty() {
            incoming[edge.to.index()].push(edge);
        }
    }
    incoming
}

/// The one value that a phi can have, if all its arguments are that or the phi itself.
fn only_value(phi: Value, arguments: impl Iterator<Item = Value>) -> Option<Value> {
    let mut others = arguments.filter(|&value| value != phi);
    let first = others.next()?;
    others.all(|value| value == first).then_some(first)
}

fn replace_trivial_phis(body: &mut Body, order: &[BlockId]) {
    let mut aliases = Aliases::new(body);
    let incoming = incoming(body, order);
    let mut replaced = 0;
    for _ in 0..PHI_ROUNDS {
        let before = replaced;
        for &block in order {
            for (at, &phi) in body[block].phis.iter().enumerate() {
                if aliases.resolve(phi) != phi {
                    continue;
                }
                let edges = incoming[block.index()].iter();
                let arguments = edges.map(|edge| aliases.resolve(edge.arguments[at]));
                if let Some(only) = only_value(phi, arguments) {
                    aliases.0[phi.index()] = only;
                    replaced += 1;
                }
            }
        }
        if replaced == before {
            break;
        }
    }
    if replaced > 0 {
        aliases.apply(body, order);
    }
}

/// Where a phi is.
#[derive(Clone, Copy)]
struct Home {
    block: BlockId,
    position: u32,
}

/// For each value, whether it has an effect, or an effect or an exit needs it.
fn live_values(body: &Body, order: &[BlockId]) -> Vec<bool> {
    let incoming = incoming(body, order);
    let mut homes = vec![None; body.ops.len()];
    let mut pending = Vec::new();
    let mut statements = Vec::new();
    for &block in order {
        for (position, phi) in (0..).zip(&body[block].phis) {
            homes[phi.index()] = Some(Home { block, position });
        }
        for &value in &body[block].ops {
            match body[value] {
                Op::Claim(Claim { value: subject, .. }) | Op::Assume(_, subject) => {
                    statements.push((value, subject));
                }
                op if !op.is_removable() => pending.push(value),
                _ => {}
            }
        }
        let exit = body[block].exit;
        exit.for_operands(|operand| pending.push(operand));
    }
    let mut live = vec![false; body.ops.len()];
    while let Some(value) = pending.pop() {
        if mem::replace(&mut live[value.index()], true) {
            continue;
        }
        body[value].for_operands(|operand| pending.push(operand));
        if let Some(Home { block, position }) = homes[value.index()] {
            let edges = incoming[block.index()].iter();
            pending.extend(edges.map(|edge| edge.arguments[position as usize]));
        }
    }
    // A statement about a value keeps nothing alive, and goes with that value.
    for (statement, subject) in statements {
        live[statement.index()] = live[subject.index()];
    }
    live
}

/// Removes unreachable blocks, and operations and phis whose values nothing needs.
pub(super) fn remove_dead_code(body: &mut Body) {
    let graph = Graph::of(body);
    replace_trivial_phis(body, &graph.order);
    let live = live_values(body, &graph.order);
    for &block in &graph.order {
        let mut edges = mem::take(&mut body[block].edges);
        for edge in &mut edges {
            let mut phis = body[edge.to].phis.iter();
            let is_wanted = |_: &Value| phis.next().is_some_and(|phi| live[phi.index()]);
            edge.arguments.retain(is_wanted);
        }
        body[block].edges = edges;
    }
    for (id, block) in (0..).map(BlockId).zip(&mut body.blocks) {
        if id != Body::ENTRY && graph.predecessors(id).is_empty() {
            *block = Block::default();
        }
        block.phis.retain(|phi| live[phi.index()]);
        block.ops.retain(|value| live[value.index()]);
    }
}

/// Removes what only `sinking` has a use for.
pub(super) fn remove_assumptions(body: &mut Body) {
    for block in &mut body.blocks {
        block
            .ops
            .retain(|value| !matches!(body.ops[value.index()], Op::Assume(..)));
    }
}

/// Whether a value is a phi plus a constant.
fn is_step(body: &Body, value: Value) -> bool {
    let Op::Binary(Opcode::Add, old, step) = body[value] else {
        return false;
    };
    body[old] == Op::Phi && body.constant(step).is_some()
}

/// Moves each step of a counter to the end of its block, if nothing there uses it. The old value is
/// then dead by the time the new one is made, and both can have one register.
pub(super) fn sink_steps(body: &mut Body) {
    let mut used_in = vec![None; body.ops.len()];
    for block in (0..body.blocks.len() as u32).map(BlockId) {
        let mut ops = mem::take(&mut body[block].ops);
        // A step that is saved can be made again on the way to the interpreter.
        for &value in ops
            .iter()
            .filter(|&&value| !matches!(body[value], Op::Save(..)))
        {
            body[value].for_operands(|operand| used_in[operand.index()] = Some(block));
        }
        let can_sink =
            |value: &mut Value| is_step(body, *value) && used_in[value.index()] != Some(block);
        let steps = Vec::from_iter(ops.extract_if(.., can_sink));
        ops.extend(steps);
        body[block].ops = ops;
    }
}
