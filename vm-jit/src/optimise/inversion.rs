//! Makes the first test of a loop before it, which leaves the loop's own test at its bottom.
//!
//! ```text
//! b0: jump head                         b0: branch GEI i, n ? done, work
//! head: branch GEI i, n ? done, work
//! work: …                               work: …
//!     jump head                             branch GEI i, n ? done, work
//! ```
//!
//! Every way into the loop passes the one copy. A way that still led to `head` would tangle it.

use super::threading::{MAX_COPIED, calls_indirectly};
use crate::ir::copy_into;
use crate::ir::{BlockId, Body, Exit, Graph, Op};

/// Returns whether it inverted any loop.
pub(super) fn invert_loops(body: &mut Body) -> bool {
    let graph = Graph::of(body);
    let mut budget = graph.loop_budget();
    let mut headers = Vec::new();
    for header in graph.loop_headers() {
        if is_short_test(body, header) && leaves_loop(body, &graph, header, &mut budget) {
            headers.push(header);
        }
    }
    // The copy of a test is a new way into the loops that come next, so those go first.
    for &header in headers.iter().rev() {
        copy_test(body, &graph, header);
    }
    !headers.is_empty()
}

fn is_short_test(body: &Body, block: BlockId) -> bool {
    matches!(body[block].exit, Exit::Branch(_))
        && body[block].ops.len() <= MAX_COPIED
        && !calls_indirectly(body, block)
}

/// Whether a loop's header is a test for leaving it, with the loop's work in other blocks.
fn leaves_loop(body: &Body, graph: &Graph, header: BlockId, budget: &mut usize) -> bool {
    let Some(blocks) = graph.natural_loop(header, budget) else {
        return false;
    };
    let targets = body[header].edges.iter().map(|edge| edge.to);
    let ways_on = targets
        .filter(|to| blocks.binary_search(to).is_ok())
        .count();
    let does_work = |block: BlockId| {
        let mut ops = body[block].ops.iter();
        ops.any(|&value| !matches!(body[value], Op::Charge(..) | Op::Poll(_)))
    };
    ways_on == 1
        && blocks
            .iter()
            .any(|&block| block != header && does_work(block))
}

/// Leads the ways into a loop to a copy of its header.
fn copy_test(body: &mut Body, graph: &Graph, header: BlockId) {
    let copy = body.new_block();
    copy_into(body, copy, header);
    for &from in graph.predecessors(header) {
        if !graph.is_back_edge(from, header) {
            body[from].redirect(header, copy);
        }
    }
}
