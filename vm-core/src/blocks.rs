//! Stretches of straight code, and how often generated code has run each.

use crate::{InstructionIndex, Node, Opcode};
use std::sync::atomic::AtomicU64;

/// A program's blocks. One starts at each ENTER and landing, and after each branch, jump and LEAVE.
#[derive(Debug, Default)]
pub struct Blocks {
    starts: Vec<InstructionIndex>,
    counts: Vec<AtomicU64>,
}

impl Blocks {
    pub(crate) fn of(nodes: &[Node]) -> Self {
        let mut blocks = Self::default();
        let mut follows_end = false;
        for (at, node) in (0..).map(InstructionIndex).zip(nodes) {
            if follows_end || node.landing || node.opcode == Opcode::Enter {
                blocks.starts.push(at);
                blocks.counts.push(AtomicU64::new(0));
            }
            follows_end = node.opcode.is_branch() || node.opcode.is_terminator();
        }
        blocks
    }

    /// The first instruction of each, in order.
    pub fn starts(&self) -> &[InstructionIndex] {
        &self.starts
    }

    /// The number of the block that starts at an instruction.
    pub fn starting_at(&self, at: InstructionIndex) -> Option<usize> {
        self.starts.binary_search(&at).ok()
    }

    /// How often each has been entered, in all instances. Those that run at once may lose counts.
    pub fn counts(&self) -> &[AtomicU64] {
        &self.counts
    }
}
