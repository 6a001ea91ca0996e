//! Puts copies of a short counted loop's body before it.
//!
//! Once the forward pass has decided their tests the loop itself is dead, and if it cannot, the
//! code is still right. So the number of trips need only be a guess.
//!
//! ```text
//! b0: set 0, 0; jump b1            b0: set 0, 0; jump b3
//! b1: work; step                   b3: work; step; branch LTI i, 2 ? b4, b2
//!     branch LTI i, 2 ? b1, b2     b4: work; step; branch LTI i, 2 ? b1, b2
//!                                  b1: as before
//! ```
//!
//! A loop that has been seen to make many trips gets one copy. The loop itself then finds its
//! checks made, and whatever does not change already loaded and worked out.

use super::constants::Constants;
use super::invariants::repeated_work;
use crate::ir::copy_into;
use crate::ir::{BlockId, Body, Effort, Exit, Graph, Op, Test};
use qvm_core::Opcode;
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

/// Loops over the parts of a vector or the corners of a quad are unrolled, if they are this short.
const MAX_TRIPS: i32 = 4;
/// The most operations in all the copies of one loop.
const MAX_UNROLLED: usize = 1400;

/// A loop gets one copy if this share of its trips lead to another.
const LIKELY_TO_REPEAT: f32 = 0.8;
/// More values than this would not all stay in registers.
const WORK_TO_HOIST: RangeInclusive<usize> = 2..=8;

/// An innermost loop that has one way in, and neither calls nor switches.
struct SimpleLoop {
    /// The block that leads into it.
    before: BlockId,
    header: BlockId,
    /// Sorted.
    blocks: Vec<BlockId>,
    /// How many operations they have.
    length: usize,
}

/// Returns whether it unrolled any loop.
pub(super) fn unroll(body: &mut Body, effort: Effort) -> bool {
    let graph = Graph::of(body);
    let mut budget = graph.loop_budget();
    let mut allowed_growth = body.ops.len() + MAX_UNROLLED;
    let mut changed = false;
    for header in graph.loop_headers() {
        if let Some(found) = SimpleLoop::at(body, &graph, header, &mut budget)
            && let Some(trips) = found.copies_wanted(body, &graph, effort)
            && trips * found.length <= allowed_growth.min(MAX_UNROLLED)
        {
            allowed_growth -= trips * found.length;
            found.peel(body, trips);
            changed = true;
        }
    }
    changed
}

impl SimpleLoop {
    fn at(body: &Body, graph: &Graph, header: BlockId, budget: &mut usize) -> Option<Self> {
        let sources = graph.predecessors(header).iter();
        let mut ways_in = sources.filter(|&&from| !graph.is_back_edge(from, header));
        let (Some(&before), None) = (ways_in.next(), ways_in.next()) else {
            return None;
        };
        let blocks = graph.natural_loop(header, budget)?;
        let is_plain = |&block: &BlockId| {
            (block == header || !graph.is_loop_header(block))
                && matches!(body[block].exit, Exit::Jump | Exit::Branch(_))
                && !body[block].ops.iter().any(|&value| body[value].is_call())
        };
        let length = blocks.iter().map(|&block| body[block].ops.len()).sum();
        if length > MAX_UNROLLED || !blocks.iter().all(is_plain) {
            return None;
        }
        Some(Self {
            before,
            header,
            blocks,
            length,
        })
    }

    fn copies_wanted(&self, body: &Body, graph: &Graph, effort: Effort) -> Option<usize> {
        let is_peeled = || effort == Effort::Full && self.is_worth_a_copy(body, graph);
        self.guess_trips(body).or_else(|| is_peeled().then_some(1))
    }

    fn is_worth_a_copy(&self, body: &Body, graph: &Graph) -> bool {
        let mut in_order = self.blocks.clone();
        in_order.sort_unstable_by_key(|&block| graph.position(block));
        let chance = self.chance_of_repeating(body, &in_order);
        chance.is_some_and(|chance| chance >= LIKELY_TO_REPEAT)
            && WORK_TO_HOIST.contains(&repeated_work(body, &in_order))
    }

    /// The share of its trips that lead to another. `None` if it has no profile.
    fn chance_of_repeating(&self, body: &Body, in_order: &[BlockId]) -> Option<f32> {
        let mut shares = FxHashMap::from_iter([(self.header, 1.0)]);
        for &block in in_order {
            let share = shares.remove(&block).unwrap_or(0.0);
            for edge in &body[block].edges {
                let chance = match body[block].exit {
                    Exit::Branch(_) if share > 0.0 => edge.chance?,
                    _ => 1.0,
                };
                *shares.entry(edge.to).or_default() += share * chance;
            }
        }
        shares.get(&self.header).copied()
    }

    /// Looks for a test that leaves the loop once a counter, constant at entry, reaches a constant.
    fn guess_trips(&self, body: &Body) -> Option<usize> {
        let at_entry = Constants::after(body, self.before);
        self.blocks.iter().find_map(|&block| {
            let Exit::Branch(Test(Opcode::LtI | Opcode::LtU, counter, limit)) = body[block].exit
            else {
                return None;
            };
            let otherwise = body[block].edges[1].to;
            if self.blocks.binary_search(&otherwise).is_ok() {
                return None;
            }
            let counter = match body[counter] {
                Op::Unary(Opcode::Sex8 | Opcode::Sex16, narrow) => narrow,
                _ => counter,
            };
            let first = at_entry.read(body, body[counter])?;
            let trips = body.constant(limit)?.checked_sub(first)?;
            (1..=MAX_TRIPS).contains(&trips).then_some(trips as usize)
        })
    }

    /// Puts copies of the first trips before the loop.
    fn peel(&self, body: &mut Body, trips: usize) {
        let mut first = self.header;
        for _ in 0..trips {
            first = self.copy_trip(body, first);
        }
        body[self.before].redirect(self.header, first);
    }

    /// Copies one trip, whose back edges go to `next`. Returns the copy's first block.
    fn copy_trip(&self, body: &mut Body, next: BlockId) -> BlockId {
        let copies = Vec::from_iter(self.blocks.iter().map(|_| body.new_block()));
        let copy_of = |block| {
            self.blocks
                .binary_search(&block)
                .map_or(block, |at| copies[at])
        };
        for (&block, &copy) in self.blocks.iter().zip(&copies) {
            copy_into(body, copy, block);
            let copy = &mut body.blocks[copy.index()];
            // The copies run once each, so they need not poll.
            copy.ops
                .retain(|value| !matches!(body.ops[value.index()], Op::Poll(_)));
            for edge in &mut copy.edges {
                edge.to = if edge.to == self.header {
                    next
                } else {
                    copy_of(edge.to)
                };
            }
        }
        copy_of(self.header)
    }
}
