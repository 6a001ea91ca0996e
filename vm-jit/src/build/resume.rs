//! Makes a function start in the middle, where the interpreter has got to.
//!
//! Jumping into a loop would give it two ways in, and the optimiser can do little with that. So the
//! rest of the present turn of each enclosing loop is copied, and leads to the loop's header:
//!
//! ```text
//! entry: x = 0                      entry: x = resumed x
//! outer: a                                 b'                  the inner loop's copy
//! inner: b; if p goto inner                if p goto b'
//!        c; if q goto outer                c'; if q goto outer
//!                                   outer: a; inner: b; ...    as it was
//! ```

use crate::budget::{Budget, OverBudget};
use crate::ir::{Block, BlockId, Body, Exit, Graph, Op, Variable, copy_into};
use rustc_hash::FxHashMap;

/// The most that copying may multiply a function's blocks by. Loops further in keep two ways in.
const MAX_GROWTH: usize = 4;

/// A natural loop.
struct Loop {
    header: BlockId,
    blocks: Vec<BlockId>,
}

/// Replaces a body's entry by one that takes `variables` variables from the interpreter and goes
/// to `head`.
pub(super) fn start_at(body: &mut Body, head: BlockId, variables: u32) {
    body[Body::ENTRY] = Block::default();
    for variable in (0..variables).map(Variable) {
        let value = body.append(Body::ENTRY, Op::Resumed(variable));
        body.append(Body::ENTRY, Op::Set(variable, value));
    }
    body[Body::ENTRY].exit = Exit::Jump;
    body[Body::ENTRY].edges.push(head.into());
}

/// The loops that `head` lies in but does not start, the outermost first.
fn enclosing_loops(body: &Body, head: BlockId) -> Vec<Loop> {
    let graph = Graph::of(body);
    let mut budget = graph.loop_budget();
    let mut loops = Vec::new();
    for &header in graph.order.iter().take_while(|&&block| block != head) {
        if graph.is_loop_header(header)
            && let Some(blocks) = graph.natural_loop(header, &mut budget)
            && blocks.binary_search(&head).is_ok()
        {
            loops.push(Loop { header, blocks });
        }
    }
    loops
}

/// Copies the rest of each turn, and gives the copy of `head` to start at.
pub(super) fn peel(
    body: &mut Body,
    head: BlockId,
    budget: Budget<'_>,
) -> Result<BlockId, OverBudget> {
    let most_blocks = MAX_GROWTH * body.blocks.len();
    // The latest copy of each block that has one. An inner loop is copied from its outer one's copy.
    let mut latest = FxHashMap::<BlockId, BlockId>::default();
    for Loop { header, blocks } in enclosing_loops(body, head) {
        if body.blocks.len() + blocks.len() > most_blocks {
            break;
        }
        budget.less_body(body)?;
        let mut copies = FxHashMap::default();
        for &block in blocks.iter().filter(|&&block| block != header) {
            let source = *latest.get(&block).unwrap_or(&block);
            let copy = copy_block(body, source);
            copies.insert(source, copy);
            latest.insert(block, copy);
        }
        for &copy in copies.values() {
            for edge in 0..body[copy].edges.len() {
                let target = body[copy].edges[edge].to;
                body[copy].edges[edge].to = match copies.get(&target) {
                    Some(&copied) => copied,
                    // A case belongs to one switch, even where it leaves the loop.
                    None if body[target].label.is_some() => copy_block(body, target),
                    None => target,
                };
            }
        }
    }
    Ok(*latest.get(&head).unwrap_or(&head))
}

fn copy_block(body: &mut Body, source: BlockId) -> BlockId {
    let copy = body.new_block();
    copy_into(body, copy, source);
    body[copy].label = body[source].label;
    copy
}
