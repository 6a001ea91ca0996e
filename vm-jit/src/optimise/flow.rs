//! Tidies control flow, in either form of the IR.

use crate::ir::{Body, Exit, Graph, Op};
use std::mem;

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
