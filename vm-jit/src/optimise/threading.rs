//! Copies a short test into the block that jumps to it, where that decides the test.
//!
//! ```text
//! b0: set 0, 1                     b0: set 0, 1
//!     jump b1                          jump b3
//! b1: v0 = get 0                   b1: as before, for its other predecessors
//!     branch EQ v0, 0 ? b2, b3
//! ```

use super::comparisons::holds;
use super::constants::Constants;
use crate::budget::{Budget, OverBudget};
use crate::ir::copy_into;
use crate::ir::{BlockId, Body, Callee, Exit, Graph, Op, Test};
use smallvec::SmallVec;

/// The most operations that are copied with a test.
pub(super) const MAX_COPIED: usize = 44;
/// The most blocks that a jump is threaded through at once.
const MAX_PATH: usize = 4;
/// The most tests that one jump is threaded through: a decided one can lead straight to another.
const MAX_TESTS: usize = 3;

type Path = SmallVec<[BlockId; MAX_PATH]>;

/// Returns whether it changed anything.
pub(super) fn thread_tests(body: &mut Body, budget: Budget<'_>) -> Result<bool, OverBudget> {
    let graph = Graph::of(body);
    let mut changed = false;
    for &block in &graph.order {
        budget.less_body(body)?;
        for _ in 0..MAX_TESTS {
            if !thread_jump(body, &graph, block) {
                break;
            }
            changed = true;
        }
    }
    Ok(changed)
}

/// Takes a block's jump past the test that it leads to, if the outcome is certain.
fn thread_jump(body: &mut Body, graph: &Graph, block: BlockId) -> bool {
    let Some(path) = path_to_test(body, graph, block) else {
        return false;
    };
    let Some(outcome) = decide(body, block, &path) else {
        return false;
    };
    for next in path {
        copy_into(body, block, next);
    }
    body[block].decide_branch(outcome);
    true
}

/// An indirect call makes far more code than its one operation suggests, so it is not copied.
pub(super) fn calls_indirectly(body: &Body, block: BlockId) -> bool {
    let mut ops = body[block].ops.iter();
    ops.any(|&value| matches!(body[value], Op::Call(Callee::Indirect(_), ..)))
}

/// Where a block goes, if it ends in a jump that is not a back edge.
fn forward_jump(body: &Body, graph: &Graph, block: BlockId) -> Option<BlockId> {
    if body[block].exit != Exit::Jump {
        return None;
    }
    let next = body[block].edges.first()?.to;
    (!graph.is_back_edge(block, next)).then_some(next)
}

/// The short blocks that run straight after `block`, up to one that branches.
fn path_to_test(body: &Body, graph: &Graph, block: BlockId) -> Option<Path> {
    let mut path = Path::new();
    let mut length = 0;
    let mut at = block;
    while path.len() < MAX_PATH {
        at = forward_jump(body, graph, at)?;
        length += body[at].ops.len();
        if length > MAX_COPIED || calls_indirectly(body, at) || graph.is_loop_header(at) {
            return None;
        }
        path.push(at);
        if matches!(body[at].exit, Exit::Branch(_)) {
            return Some(path);
        }
    }
    None
}

/// Whether the last of `path` takes its branch when they run straight after `block`, if certain.
fn decide(body: &Body, block: BlockId, path: &[BlockId]) -> Option<bool> {
    let Exit::Branch(Test(opcode, a, b)) = body[*path.last()?].exit else {
        return None;
    };
    let mut known = Constants::after(body, block);
    for &next in path {
        known.run(body, &body[next].ops);
    }
    holds(opcode, known.of(a)?, known.of(b)?)
}
