//! The shape of a body's control flow.

use super::{BlockId, Body, Edge};
use smallvec::SmallVec;

const UNREACHED: u32 = u32::MAX;

pub(crate) struct Graph {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<BlockId>,
    position: Vec<u32>,
    /// For each block, the source of each reachable edge into it.
    predecessors: Vec<SmallVec<[BlockId; 4]>>,
}

/// A block on the path of a depth-first search.
struct Visit {
    block: BlockId,
    next_edge: usize,
}

impl Visit {
    fn of(block: BlockId) -> Self {
        Self {
            block,
            next_edge: 0,
        }
    }
}

impl Graph {
    pub fn of(body: &Body) -> Self {
        let target =
            |from: BlockId, position| body[from].edges.get(position).map(|edge: &Edge| edge.to);
        Self::with_edges(body.blocks.len(), target)
    }

    /// `target` says where a block's edge at some position leads, if it has that many.
    pub fn with_edges(blocks: usize, target: impl Fn(BlockId, usize) -> Option<BlockId>) -> Self {
        let mut predecessors = vec![SmallVec::new(); blocks];
        let mut order = Vec::with_capacity(blocks);
        let mut path = vec![Visit::of(Body::ENTRY)];
        while let Some(visit) = path.last_mut() {
            let Some(to) = target(visit.block, visit.next_edge) else {
                order.push(visit.block);
                path.pop();
                continue;
            };
            visit.next_edge += 1;
            let sources: &mut SmallVec<_> = &mut predecessors[to.index()];
            let is_new = sources.is_empty();
            sources.push(visit.block);
            if is_new {
                path.push(Visit::of(to));
            }
        }
        order.reverse();
        let mut position = vec![UNREACHED; blocks];
        for (at, block) in order.iter().enumerate() {
            position[block.index()] = at as u32;
        }
        Self {
            order,
            position,
            predecessors,
        }
    }

    #[inline]
    pub fn position(&self, block: BlockId) -> u32 {
        self.position[block.index()]
    }

    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.index()]
    }

    #[inline]
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.position(from) >= self.position(to)
    }

    pub fn is_loop_header(&self, block: BlockId) -> bool {
        self.predecessors(block)
            .iter()
            .any(|&from| self.is_back_edge(from, block))
    }

    /// The first block of each loop, outer ones first.
    pub fn loop_headers(&self) -> impl Iterator<Item = BlockId> {
        let blocks = self.order.iter().copied();
        blocks.filter(|&block| self.is_loop_header(block))
    }

    /// The blocks of the loop at `header`, sorted. `None` if the loop has another way in, or if
    /// finding out would take more steps than are left in `budget`.
    pub fn natural_loop(&self, header: BlockId, budget: &mut usize) -> Option<Vec<BlockId>> {
        let mut inside = rustc_hash::FxHashSet::from_iter([header]);
        let latches = self
            .predecessors(header)
            .iter()
            .filter(|&&from| self.is_back_edge(from, header));
        let mut pending: Vec<BlockId> = latches.copied().collect();
        while let Some(block) = pending.pop() {
            *budget = budget.checked_sub(1)?;
            if self.position(block) < self.position(header) {
                return None;
            }
            if inside.insert(block) {
                pending.extend(self.predecessors(block));
            }
        }
        let mut blocks = Vec::from_iter(inside);
        blocks.sort_unstable();
        Some(blocks)
    }

    /// Steps enough for the loops of any ordinary function, and linear in its size.
    pub fn loop_budget(&self) -> usize {
        16 * self.order.len() + 256
    }
}
