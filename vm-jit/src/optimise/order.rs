//! Orders the blocks so that the likely way falls through, and rare code is out of the way.
//!
//! ```text
//! b0: branch LTI v0, 9 ? b2 95%, b1 5%        b0: branch GEI v0, 9 ? b1 5%, b2 95%
//! b1: store [64; 4], v0; jump b2              b2: …
//! b2: …                                       b1: cold; store [64; 4], v0; jump b2
//! ```
//!
//! Cranelift lays out the second way of a branch next, and cold blocks last.

use super::comparisons::negated;
use crate::ir::{BlockId, Body, Edge, Exit, Graph, Op, Test};

/// Out of the way, an arm takes two jumps when it runs. In line, it takes one when it does not.
const RARE: f32 = 0.25;

struct Loop {
    header: BlockId,
    /// Sorted.
    blocks: Vec<BlockId>,
}

/// A function's loops, and for each block the position of its innermost one.
struct Nest {
    loops: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

impl Nest {
    fn of(body: &Body, graph: &Graph) -> Self {
        let mut budget = graph.loop_budget();
        let mut loops = Vec::new();
        let mut innermost = vec![None; body.blocks.len()];
        for header in graph.loop_headers() {
            let blocks = graph.natural_loop(header, &mut budget).unwrap_or_default();
            for block in &blocks {
                innermost[block.index()] = Some(loops.len());
            }
            loops.push(Loop { header, blocks });
        }
        Self { loops, innermost }
    }

    /// The header of the loop that an edge leaves, if it leaves one.
    fn left_by(&self, from: BlockId, to: BlockId) -> Option<BlockId> {
        let around = &self.loops[self.innermost[from.index()]?];
        let stays = around.blocks.binary_search(&to).is_ok();
        (!stays).then_some(around.header)
    }
}

pub(super) fn arrange(body: &mut Body) {
    let graph = Graph::of(body);
    let nest = Nest::of(body, &graph);
    mark_cold_blocks(body, &graph, &nest);
    for &block in &graph.order {
        if let Exit::Branch(test) = body[block].exit {
            if is_first_way_better(body, &graph, &nest, block) {
                swap_ways(body, block, test);
            }
            let belong_aside = [0, 1].map(|position| belongs_aside(body, &graph, block, position));
            for position in (0..2).filter(|&position| belong_aside[position]) {
                // Whatever moves the edge needs go there.
                let aside = body.split_edge(block, position);
                body[aside].is_cold = true;
            }
        }
    }
}

fn is_rare(edge: &Edge) -> bool {
    edge.chance.is_some_and(|chance| chance < RARE)
}

/// A block is cold unless a likely way leads to it. However long a loop runs, it is likely to end.
fn mark_cold_blocks(body: &mut Body, graph: &Graph, nest: &Nest) {
    let mut is_warm = vec![false; body.blocks.len()];
    is_warm[Body::ENTRY.index()] = true;
    for &block in &graph.order {
        let gives_up = matches!(body[block].exit, Exit::Resume(_)) && block != Body::ENTRY;
        body[block].is_cold = gives_up || !is_warm[block.index()];
        for edge in &body[block].edges {
            is_warm[edge.to.index()] |= match nest.left_by(block, edge.to) {
                Some(header) => !body[header].is_cold,
                None => !body[block].is_cold && !is_rare(edge),
            };
        }
    }
}

/// Staying in a loop comes first, then the likelier way, and then a block that only polls or
/// charges on its way round.
fn is_first_way_better(body: &Body, graph: &Graph, nest: &Nest, block: BlockId) -> bool {
    let [first, second] = [0, 1].map(|position| &body[block].edges[position]);
    let leaves = |edge: &Edge| nest.left_by(block, edge.to).is_some();
    if graph.is_back_edge(block, first.to) {
        return false;
    }
    if leaves(first) != leaves(second) {
        return leaves(second);
    }
    if let Some(chance) = first.chance {
        return chance > 0.5;
    }
    let next = &body[first.to];
    let only_attends = |op: Op| matches!(op, Op::Poll(_) | Op::Charge(..));
    next.exit == Exit::Jump
        && graph.is_back_edge(first.to, next.edges[0].to)
        && next.ops.iter().all(|&value| only_attends(body[value]))
}

fn swap_ways(body: &mut Body, block: BlockId, test @ Test(opcode, a, b): Test) {
    if !test.is_float() {
        body[block].exit = Exit::Branch(Test(negated(opcode), a, b));
        body[block].edges.reverse();
    }
}

/// Whether an edge is a rare way into likely code, other than the way out at the bottom of a loop.
fn belongs_aside(body: &Body, graph: &Graph, block: BlockId, position: usize) -> bool {
    let edges = &body[block].edges;
    let edge = &edges[position];
    let joins = graph.predecessors(edge.to).len() > 1 && !body[edge.to].is_cold;
    let ends_loop = edges.iter().any(|edge| graph.is_back_edge(block, edge.to));
    joins && (body[block].is_cold || (is_rare(edge) && !ends_loop))
}
