//! Tidies control flow, in either form of the IR.

use super::interval::negated;
use crate::ir::{Body, Exit, Graph, Op, Test};
use std::mem;

/// Skips empty blocks, and joins each block to its only predecessor.
pub(super) fn tidy(body: &mut Body) {
    // In postorder, the edge of an empty block has already been shortened.
    for &block in Graph::of(body).order.iter().rev() {
        for at in 0..body[block].edges.len() {
            let next = &body[body[block].edges[at].to];
            let idle = next
                .ops
                .iter()
                .all(|&value| matches!(body[value], Op::Const(_)));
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

/// Makes a loop's last block the second way out of a branch, which is the one laid out next. This
/// is the block that polls and charges fuel.
pub(super) fn fall_into_latches(body: &mut Body) {
    let graph = Graph::of(body);
    for &block in &graph.order {
        let Exit::Branch(test @ Test(opcode, a, b)) = body[block].exit else {
            continue;
        };
        let first = body[block].edges[0].to;
        let is_latch = body[first].exit == Exit::Jump
            && graph.predecessors(first).len() == 1
            && graph.is_back_edge(first, body[first].edges[0].to);
        if is_latch && !test.is_float() {
            body[block].exit = Exit::Branch(Test(negated(opcode), a, b));
            body[block].edges.reverse();
        }
    }
}
