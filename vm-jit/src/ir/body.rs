//! A whole function.

use super::block::{Block, Edge};
use super::guess::Checkpoint;
use super::ids::{BlockId, CheckId, CheckpointId, SiteId, Value};
use super::op::Op;
use super::passing::Passings;
use super::site::Site;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::mem;

/// How a function is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    /// With guesses, inlining and SSA.
    Optimised,
    /// With none of those, no range analysis, and variables on the native stack.
    Frugal,
}

/// How much an optimised function may grow, by inlining and by copying loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Effort {
    /// For code that runs little in each call of `vmMain`, and would take long to repay more.
    Modest,
    Full,
}

/// One guest function, with whatever was inlined into it.
#[derive(Default)]
pub(crate) struct Body {
    /// Every operation ever made. Only those that a block lists, or uses, count.
    pub ops: Vec<Op>,
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
    /// Only a body as built has these.
    pub checkpoints: Vec<Checkpoint>,
    /// Only a finished body has these, for each of its direct traps.
    pub passings: FxHashMap<Value, Passings>,
    pub variables: u32,
    /// The most stack that its inlined calls use at once.
    pub inlined_stack: u32,
}

impl Body {
    pub const ENTRY: BlockId = BlockId(0);

    /// A new operation, in no block.
    #[inline]
    pub fn make(&mut self, op: Op) -> Value {
        self.ops.push(op);
        Value(self.ops.len() as u32 - 1)
    }

    #[inline]
    pub fn append(&mut self, block: BlockId, op: Op) -> Value {
        let value = self.make(op);
        self[block].ops.push(value);
        value
    }

    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// Puts a new block on an edge. The edge's arguments are passed on from there.
    pub fn split_edge(&mut self, from: BlockId, position: usize) -> BlockId {
        let between = self.new_block();
        let edge = &mut self[from].edges[position];
        let chance = edge.chance.take();
        let onward = mem::replace(
            edge,
            Edge {
                chance,
                ..between.into()
            },
        );
        self[between].edges.push(onward);
        between
    }

    pub fn new_site(&mut self, site: Site) -> SiteId {
        self.sites.push(site);
        SiteId(self.sites.len() as u32 - 1)
    }

    pub fn new_checkpoint(&mut self, checkpoint: Checkpoint) -> CheckpointId {
        self.checkpoints.push(checkpoint);
        CheckpointId(self.checkpoints.len() as u32 - 1)
    }

    /// The operations of every block.
    pub fn placed_ops(&self) -> impl Iterator<Item = &Op> {
        let values = self.blocks.iter().flat_map(|block| &block.ops);
        values.map(|&value| &self[value])
    }

    /// The operations of a block, in runs: each one comes last, after the saves and flushes that it
    /// owns. Those that the block's exit owns make a run by themselves.
    pub fn with_saves(&self, block: BlockId) -> impl Iterator<Item = &[Value]> {
        let is_owner = |&value: &Value| !matches!(self[value], Op::Save(..) | Op::Flush(..));
        self[block].ops.split_inclusive(is_owner)
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<i32> {
        match self[value] {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }
}

macro_rules! indexed {
    ($($id:ident => $field:ident: $item:ty;)*) => {$(
        impl std::ops::Index<$id> for Body {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Body {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    )*};
}

indexed! {
    Value => ops: Op;
    CheckId => ops: Op;
    BlockId => blocks: Block;
    SiteId => sites: Site;
    CheckpointId => checkpoints: Checkpoint;
}
