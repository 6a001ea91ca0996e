//! Tidies control flow, in either form of the IR.
//!
//! ```text
//! b0: branch EQ v0, 0 ? b1, b2     b0: branch EQ v0, 0 ? b4, b2
//! b1: jump b4
//! b2: poll; jump b3                b2: poll; store [64; 4], v0; jump b4
//! b3: store [64; 4], v0; jump b4
//! ```

use crate::ir::{BlockId, Body, Edge, Exit, Graph, Op};
use std::mem;

pub(super) fn tidy(body: &mut Body) {
    skip_empty_blocks(body);
    join_blocks(body);
}

/// Whether a block does nothing but jump.
fn is_empty(body: &Body, block: BlockId) -> bool {
    let block = &body[block];
    block.exit == Exit::Jump
        && block.phis.is_empty()
        && block.label.is_none()
        && block
            .ops
            .iter()
            .all(|&value| matches!(body[value], Op::Const(_)))
}

fn skip_empty_blocks(body: &mut Body) {
    // In postorder, the edge of an empty block has already been shortened.
    for &block in Graph::of(body).order.iter().rev() {
        for at in 0..body[block].edges.len() {
            let next = body[block].edges[at].to;
            if is_empty(body, next) {
                body[block].edges[at] = Edge {
                    chance: body[block].edges[at].chance,
                    ..body[next].edges[0].clone()
                };
            }
        }
    }
}

/// Appends to each block those that only its jump leads to.
fn join_blocks(body: &mut Body) {
    let graph = Graph::of(body);
    for &block in &graph.order {
        while let (Exit::Jump, [edge]) = (body[block].exit, &body[block].edges[..])
            && graph.predecessors(edge.to).len() == 1
            && edge.arguments.is_empty()
        {
            let next = edge.to;
            let next = mem::take(&mut body[next]);
            body[block].ops.extend(next.ops);
            body[block].exit = next.exit;
            body[block].edges = next.edges;
        }
    }
}
