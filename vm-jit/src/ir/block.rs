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
    /// To the edge whose block has, as its [`Block::label`], what the file has in this entry of a
    /// jump table. If there is none, to the last edge. No edge has arguments.
    Switch {
        table: u32,
        entry: Value,
    },
    /// To the edge whose block has this value as its [`Block::label`]. No edge has arguments.
    Dispatch(Value),
    Return(Value),
    /// Leaves the rest of the call to the interpreter, with the variables just
    /// [saved](super::Op::Save).
    Resume(SiteId),
}

impl Exit {
    #[inline]
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        match self {
            Self::Jump | Self::Resume(_) => {}
            Self::Branch(Test(_, a, b)) => [a, b].into_iter().for_each(visit),
            Self::Switch { entry: a, .. } | Self::Dispatch(a) | Self::Return(a) => visit(a),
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
    /// The share of its branch's runs that took it, if that was seen.
    pub chance: Option<f32>,
}

impl From<BlockId> for Edge {
    fn from(to: BlockId) -> Self {
        Self {
            to,
            arguments: Vec::new(),
            chance: None,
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
    /// Whether its code is put out of the way.
    pub is_cold: bool,
}

impl Block {
    /// Makes its edges to `old` lead to `new`.
    pub fn redirect(&mut self, old: BlockId, new: BlockId) {
        for edge in &mut self.edges {
            if edge.to == old {
                edge.to = new;
            }
        }
    }

    /// Replaces its branch by a jump along the edge that is taken.
    pub fn decide_branch(&mut self, test_holds: bool) {
        let never_taken = if test_holds { 1 } else { 0 };
        self.edges.remove(never_taken);
        self.edges[0].chance = None;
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
            is_cold: false,
        }
    }
}
