//! Reshapes control flow.

use super::arithmetic::holds;
use crate::ir::{BlockId, Body, Callee, Exit, Graph, Op, Place, Test, Value, Variable};
use rustc_hash::FxHashMap;
use std::mem;

/// The longest test that is copied to thread a jump or to invert a loop.
const MAX_COPIED: usize = 32;
/// How far back from a jump to look for constants.
const LOOK_BACK: usize = 24;

/// Skips empty blocks, and joins each block to its only predecessor.
pub(super) fn tidy(body: &mut Body) {
    // In postorder, the edge of an empty block has already been shortened.
    for &block in Graph::of(body).order.iter().rev() {
        for at in 0..body[block].edges.len() {
            let next = &body[body[block].edges[at].to];
            let idle = next.ops.iter().all(|&value| matches!(body[value], Op::Const(_)));
            if next.exit == Exit::Jump && idle && next.phis.is_empty() && next.label.is_none() {
                body[block].edges[at] = next.edges[0].clone();
            }
        }
    }
    let graph = Graph::of(body);
    for &block in &graph.order {
        while let (Exit::Jump, [edge]) = (body[block].exit, &body[block].edges[..])
            && graph.predecessors(edge.to).len() == 1
            && edge.arguments.is_empty()
        {
            let next = edge.to;
            let next = mem::take(&mut body[next]);
            body[block].ops.extend(next.ops);
            (body[block].exit, body[block].edges) = (next.exit, next.edges);
        }
    }
}

/// Copies a short test into the block that jumps to it, where that decides the test (jump
/// threading) or moves it to the bottom of its loop (loop inversion). Returns whether it did.
///
/// This runs before SSA, while a block can simply be copied.
pub(super) fn duplicate_tests(body: &mut Body) -> bool {
    let graph = Graph::of(body);
    let mut budget = graph.loop_budget();
    let mut changed = false;
    for &block in &graph.order {
        // A decided test can lead straight to another that is decided.
        for _ in 0..3 {
            let (Exit::Jump, [edge]) = (body[block].exit, &body[block].edges[..]) else { break };
            let test = edge.to;
            if !can_copy(body, test) || graph.is_back_edge(block, test) {
                break;
            }
            if graph.is_loop_header(test) {
                if leaves_loop(body, &graph, test, &mut budget) {
                    copy_into(body, block, test);
                    changed = true;
                }
                break;
            }
            let Some(taken) = decide(body, block, test) else { break };
            copy_into(body, block, test);
            body[block].exit = Exit::Jump;
            body[block].edges.remove(usize::from(taken));
            changed = true;
        }
    }
    changed
}

/// A call's site names its callee, so two copies could not each learn their own.
fn can_copy(body: &Body, test: BlockId) -> bool {
    let indirect = |&value: &Value| matches!(body[value], Op::Call(Callee::Indirect(_), ..));
    let block = &body[test];
    matches!(block.exit, Exit::Branch(_))
        && block.ops.len() <= MAX_COPIED
        && !block.ops.iter().any(indirect)
}

/// Whether a loop's header is a test for leaving it, with the loop's work in other blocks.
fn leaves_loop(body: &Body, graph: &Graph, header: BlockId, budget: &mut usize) -> bool {
    let Some(blocks) = graph.natural_loop(header, budget) else { return false };
    let inside = body[header].edges.iter().filter(|edge| blocks.binary_search(&edge.to).is_ok());
    let only_checkpoints = |block: BlockId| {
        body[block].ops.iter().all(|&value| matches!(body[value], Op::Charge(..) | Op::Poll(_)))
    };
    inside.count() == 1 && blocks.iter().any(|&block| block != header && !only_checkpoints(block))
}

fn copy_into(body: &mut Body, block: BlockId, test: BlockId) {
    let mut copies = FxHashMap::default();
    let original = body[test].clone();
    for value in original.ops {
        let mut op = body[value];
        op.map_operands(|operand| copies[&operand]);
        copies.insert(value, body.append(block, op));
    }
    body[block].exit = original.exit;
    body[block].exit.map_operands(|operand| copies[&operand]);
    body[block].edges = original.edges;
}

/// Constants, followed through variables and the frame word last stored.
#[derive(Default)]
struct Constants {
    values: FxHashMap<Value, i32>,
    variables: FxHashMap<Variable, Option<i32>>,
    stored: Option<(i32, i32)>,
}

/// Whether `test` takes its branch when it runs straight after `block`, if that is certain.
fn decide(body: &Body, block: BlockId, test: BlockId) -> Option<bool> {
    let frame_word = |place: Place| match body[place.index?] {
        Op::Frame(offset) if place.bytes == 4 => Some(offset),
        _ => None,
    };
    let mut known = Constants::default();
    let ops = &body[block].ops;
    for &value in ops[ops.len().saturating_sub(LOOK_BACK)..].iter().chain(&body[test].ops) {
        let constant = match body[value] {
            Op::Const(constant) => Some(constant),
            Op::Get(variable) => known.variables.get(&variable).copied().flatten(),
            Op::Load(place) => {
                known.stored.filter(|word| Some(word.0) == frame_word(place)).map(|word| word.1)
            }
            Op::Set(variable, from) => {
                known.variables.insert(variable, known.values.get(&from).copied());
                None
            }
            Op::Store(place, from) => {
                known.stored = frame_word(place).zip(known.values.get(&from).copied());
                None
            }
            Op::Forget(_) | Op::Charge(..) | Op::Guard(..) => None,
            op => {
                known.stored = known.stored.filter(|_| op.is_removable());
                None
            }
        };
        known.values.extend(constant.map(|constant| (value, constant)));
    }
    let Exit::Branch(Test(opcode, a, b)) = body[test].exit else { return None };
    holds(opcode, *known.values.get(&a)?, *known.values.get(&b)?)
}
