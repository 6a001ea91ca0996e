//! Removes what the other passes leave behind, in SSA.

use crate::ir::{BlockId, Body, Edge, Graph, Op, Value};
use qvm_core::Opcode;
use std::mem;

/// Rounds of replacing phis that have only one value. Each round clears one level of nesting.
const PHI_ROUNDS: usize = 3;

/// Values that stand for others.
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
    for edge in order
        .iter()
        .flat_map(|&block| &body[block].edges)
        .filter(|edge| !edge.arguments.is_empty())
    {
        incoming[edge.to.index()].push(edge);
    }
    incoming
}

fn replace_trivial_phis(body: &mut Body, order: &[BlockId]) {
    let (mut aliases, incoming) = (Aliases::new(body), incoming(body, order));
    let mut replaced = 0;
    for _ in 0..PHI_ROUNDS {
        let before = replaced;
        for &block in order {
            for (at, &phi) in body[block].phis.iter().enumerate() {
                if aliases.resolve(phi) != phi {
                    continue;
                }
                let values = incoming[block.index()]
                    .iter()
                    .map(|edge| aliases.resolve(edge.arguments[at]));
                let mut others = values.filter(|&value| value != phi);
                if let Some(only) = others.next()
                    && others.all(|value| value == only)
                {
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

/// Removes unreachable blocks, and operations and phis whose values nothing needs.
pub(super) fn remove_dead_code(body: &mut Body) {
    let graph = Graph::of(body);
    replace_trivial_phis(body, &graph.order);

    let incoming = incoming(body, &graph.order);
    let mut homes = vec![None; body.ops.len()];
    let mut pending = Vec::new();
    for &block in &graph.order {
        for (at, phi) in body[block].phis.iter().enumerate() {
            homes[phi.index()] = Some((block, at as u32));
        }
        pending.extend(
            body[block]
                .ops
                .iter()
                .filter(|&&value| !body[value].is_removable()),
        );
        body[block]
            .exit
            .for_operands(|operand| pending.push(operand));
    }
    let mut live = vec![false; body.ops.len()];
    while let Some(value) = pending.pop() {
        if !mem::replace(&mut live[value.index()], true) {
            body[value].for_operands(|operand| pending.push(operand));
            if let Some((block, at)) = homes[value.index()] {
                pending.extend(
                    incoming[block.index()]
                        .iter()
                        .map(|edge| edge.arguments[at as usize]),
                );
            }
        }
    }

    for &block in &graph.order {
        let mut edges = mem::take(&mut body[block].edges);
        for edge in &mut edges {
            let mut phis = body[edge.to].phis.iter();
            edge.arguments
                .retain(|_| phis.next().is_some_and(|phi| live[phi.index()]));
        }
        body[block].edges = edges;
    }
    for (index, block) in body.blocks.iter_mut().enumerate() {
        block.phis.retain(|phi| live[phi.index()]);
        block.ops.retain(|value| live[value.index()]);
        if index > 0 && graph.predecessors(BlockId(index as u32)).is_empty() {
            block.edges.clear();
        }
    }
}

/// Moves each step of a counter to the end of its block, if nothing there uses it. The old value is
/// then dead by the time the new one is made, and both can have one register.
pub(super) fn sink_steps(body: &mut Body) {
    let mut used_in = vec![None; body.ops.len()];
    for block in (0..body.blocks.len() as u32).map(BlockId) {
        let mut ops = mem::take(&mut body[block].ops);
        for &value in &ops {
            body[value].for_operands(|operand| used_in[operand.index()] = Some(block));
        }
        let is_step = |value: Value| matches!(body[value], Op::Binary(Opcode::Add, old, step) if body[old] == Op::Phi && body.constant(step).is_some());
        let steps = Vec::from_iter(ops.extract_if(.., |value| {
            is_step(*value) && used_in[value.index()] != Some(block)
        }));
        ops.extend(steps);
        body[block].ops = ops;
    }
}
