//! Which blocks every path to a block must pass, after Cooper, Harvey and Kennedy (2001).

use super::{BlockId, Body, Graph};
use smallvec::SmallVec;
use std::cmp::{Ordering, Reverse};

/// For each block, the last block that every path to it passes. The entry has none, and neither
/// has a block that nothing reaches.
pub(crate) fn immediate_dominators(body: &Body, graph: &Graph) -> Vec<Option<BlockId>> {
    let mut parents = vec![None; body.blocks.len()];
    let mut changed = true;
    while changed {
        changed = false;
        for &block in &graph.order[1..] {
            let mut sources = SmallVec::<[BlockId; 4]>::from_slice(graph.predecessors(block));
            sources.retain(|source| *source == Body::ENTRY || parents[source.index()].is_some());
            // Taking the latest first climbs a long chain of branches to one block only once.
            sources.sort_unstable_by_key(|&source| Reverse(graph.position(source)));
            let common = |a, b| common_ancestor(graph, &parents, a, b);
            let parent = sources.into_iter().reduce(common);
            changed |= parent != parents[block.index()];
            parents[block.index()] = parent;
        }
    }
    parents
}

fn common_ancestor(
    graph: &Graph,
    parents: &[Option<BlockId>],
    mut a: BlockId,
    mut b: BlockId,
) -> BlockId {
    loop {
        let later = match graph.position(a).cmp(&graph.position(b)) {
            Ordering::Equal => return a,
            Ordering::Greater => &mut a,
            Ordering::Less => &mut b,
        };
        *later = parents[later.index()].unwrap_or(Body::ENTRY);
    }
}
