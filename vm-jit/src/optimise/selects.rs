//! Turns a branch that only chooses between cheap values into a conditional move.

use crate::emit::Types;
use crate::ir::{BlockId, Body, Edge, Exit, Graph, Op, Place, Test, Value};
use qvm_core::Opcode;

/// The most operations that are done although their arm was not chosen.
const MAX_SPECULATED: usize = 2;
const MAX_SELECTS: usize = 2;

/// Returns whether it changed anything.
pub(super) fn convert(body: &mut Body) -> bool {
    let graph = Graph::of(body);
    let types = Types::of(body, &graph);
    let mut changed = false;
    for &block in graph.order.iter().rev() {
        changed |= convert_block(body, &graph, &types, block).is_some();
    }
    changed
}

/// The operations of an arm, and the edge by which it goes on.
fn arm<'a>(body: &'a Body, graph: &Graph, edge: &'a Edge) -> (&'a [Value], &'a Edge) {
    let block = &body[edge.to];
    let cheap = |&value: &Value| match body[value] {
        Op::Unary(opcode, _) => !matches!(opcode, Opcode::NegF | Opcode::CvIF | Opcode::CvFI),
        Op::Binary(opcode, ..) => {
            use Opcode::{Add, BAnd, BOr, BXor, Lsh, RshI, RshU, Sub};
            matches!(opcode, Add | Sub | BAnd | BOr | BXor | Lsh | RshI | RshU)
        }
        Op::Select(..) => true,
        _ => false,
    };
    let own = graph.predecessors(edge.to).len() == 1 && block.phis.is_empty();
    let pure = without_store(body, &block.ops).0;
    if own && block.exit == Exit::Jump && pure.len() <= MAX_SPECULATED && pure.iter().all(cheap) {
        (&block.ops, &block.edges[0])
    } else {
        (&[], edge)
    }
}

/// Splits off a final store to a fixed place, which is how lcc ends each arm of `?:`.
fn without_store<'a>(body: &Body, ops: &'a [Value]) -> (&'a [Value], Option<(Place, Value)>) {
    match ops.split_last().map(|(&last, rest)| (body[last], rest)) {
        Some((Op::Store(place, value), rest)) if place.index.is_none() => {
            (rest, Some((place, value)))
        }
        _ => (ops, None),
    }
}

fn convert_block(body: &mut Body, graph: &Graph, types: &Types, block: BlockId) -> Option<()> {
    let Exit::Branch(test) = body[block].exit else {
        return None;
    };
    let [(yes_ops, yes), (no_ops, no)] =
        [0, 1].map(|edge| arm(body, graph, &body[block].edges[edge]));
    let [(yes_ops, yes_store), (no_ops, no_store)] =
        [yes_ops, no_ops].map(|ops| without_store(body, ops));
    (yes_store.map(|store| store.0) == no_store.map(|store| store.0)).then_some(())?;
    (yes.to == no.to && yes_ops.len() + no_ops.len() <= MAX_SPECULATED).then_some(())?;

    let differing = Vec::from_iter(
        (0..yes.arguments.len()).filter(|&at| yes.arguments[at] != no.arguments[at]),
    );
    // x86-64 has no conditional move of floats, except as a minimum or maximum.
    let movable = |&at: &usize| {
        !types.is_float(body[yes.to].phis[at])
            || is_extremum(test, yes.arguments[at], no.arguments[at])
    };
    (differing.len() <= MAX_SELECTS && differing.iter().all(movable)).then_some(())?;

    // The stored value must be one of those chosen, so that it needs no select of its own.
    let store = match yes_store.zip(no_store) {
        Some(((place, a), (_, b))) => Some((
            place,
            *differing
                .iter()
                .find(|&&at| (yes.arguments[at], no.arguments[at]) == (a, b))?,
        )),
        None => None,
    };

    let (hoisted, mut edge, otherwise) = (
        [yes_ops, no_ops].concat(),
        yes.clone(),
        no.arguments.clone(),
    );
    body[block].ops.extend(hoisted);
    for at in differing {
        edge.arguments[at] =
            body.append(block, Op::Select(test, edge.arguments[at], otherwise[at]));
    }
    if let Some((place, at)) = store {
        body.append(block, Op::Store(place, edge.arguments[at]));
    }
    body[block].exit = Exit::Jump;
    body[block].edges = [edge].into_iter().collect();
    Some(())
}

fn is_extremum(Test(opcode, a, b): Test, yes: Value, no: Value) -> bool {
    matches!(opcode, Opcode::LtF | Opcode::GtF) && ((yes, no) == (a, b) || (yes, no) == (b, a))
}
