//! Basic blocks, and the edges between them.

use super::ids::{BlockId, SiteId, Value};
use super::op::Test;
use qvm_core::InstructionIndex;
use smallvec::SmallVec;

/// How a block ends. Its edges are in [`Block::edges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Jump,
    /// To the first edge if the test holds, else to the second.
    Branch(Test),
    /// To the edge for `target`: there is one for each of the table's allowed targets, in order,
    /// and none has arguments. `entry` is a guess at which of the table's entries holds `target`.
    Switch {
        table: u32,
        target: Value,
        entry: Value,
        site: SiteId,
    },
    /// To the edge whose block has this value as its [`Block::label`]. No edge has arguments.
    Dispatch(Value),
    Return(Value),
}

impl Exit {
    #[inline]
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        match self {
            Self::Jump => {}
            Self::Branch(Test(_, a, b))
            | Self::Switch {
                target: a,
                entry: b,
                ..
            } => {
                [a, b].into_iter().for_each(visit);
            }
            Self::Dispatch(a) | Self::Return(a) => visit(a),
        }
    }

    #[inline]
    pub fn for_operands(mut self, mut visit: impl FnMut(Value)) {
        self.map_operands(|value| {
            visit(value);
            value
        });
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub to: BlockId,
    /// A value for each of the target's phis.
    pub arguments: Vec<Value>,
}

impl From<BlockId> for Edge {
    fn from(to: BlockId) -> Self {
        Self {
            to,
            arguments: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub phis: Vec<Value>,
    pub ops: Vec<Value>,
    pub exit: Exit,
    pub edges: SmallVec<[Edge; 2]>,
    /// Where it leads, if it is a case of a switch or dispatch. Such a block is never skipped.
    pub label: Option<InstructionIndex>,
}

impl Block {
    /// Replaces its branch by a jump along the edge that is taken.
    pub fn decide_branch(&mut self, test_holds: bool) {
        let never_taken = if test_holds { 1 } else { 0 };
        self.edges.remove(never_taken);
        self.exit = Exit::Jump;
    }
}

impl Default for Block {
    fn default() -> Self {
        Self {
            phis: Vec::new(),
            ops: Vec::new(),
            exit: Exit::Jump,
            edges: SmallVec::new(),
            label: None,
        }
    }
}
