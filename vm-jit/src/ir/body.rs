//! A whole function.

use super::block::Block;
use super::ids::{BlockId, SiteId, Value};
use super::op::Op;
use super::place::Pointer;
use qvm_core::{InstructionIndex, rules};

/// How a function is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    /// Fully optimised. Near the limit of stack or depth, or if a pointer argument is not as it
    /// supposed, it hands over to the frugal code at entry.
    Optimised,
    /// With nothing inlined, no range analysis, and variables on the native stack. It hands a call
    /// that has no stack or depth left to the interpreter.
    Frugal,
}

/// An instruction at which generated code can call out, and the inlined calls that led to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub at: InstructionIndex,
    pub caller: Option<SiteId>,
    /// How many inlined calls are active.
    pub depth: u32,
    /// The stack pointer here, relative to the compiled function's own.
    pub stack: i32,
}

/// One guest function, with whatever was inlined into it.
#[derive(Default)]
pub(crate) struct Body {
    /// Every operation ever made. Only those that a block lists, or uses, count.
    pub ops: Vec<Op>,
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
    pub variables: u32,
    /// The most stack that its inlined calls use at once.
    pub inlined_stack: u32,
    /// What entry must check of each register argument.
    pub pointers: [Pointer; rules::VALUE_ARGUMENTS],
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

    /// The operations of every block.
    pub fn placed_ops(&self) -> impl Iterator<Item = &Op> {
        let values = self.blocks.iter().flat_map(|block| &block.ops);
        values.map(|&value| &self[value])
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
    BlockId => blocks: Block;
    SiteId => sites: Site;
}
