//! Stretches of straight code, and how often each has run.

use crate::{Bounds, Config, InstructionIndex, Node, Opcode};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A program's blocks. One is entered only at its first instruction and left only at its last, even
/// by a fault. So its count is that of each of its instructions.
#[derive(Debug, Default)]
pub struct Blocks {
    starts: Vec<InstructionIndex>,
    counts: Vec<AtomicU64>,
}

/// Whether the next instruction may not follow this one.
fn ends_block(opcode: Opcode, config: &Config) -> bool {
    use Opcode::*;
    match opcode {
        Enter | Call | BlockCopy | DivI | DivU | ModI | ModU => true,
        Load1 | Load2 | Load4 | Store1 | Store2 | Store4 | Arg => config.bounds == Bounds::Fault,
        _ => opcode.is_branch() || opcode.is_terminator(),
    }
}

impl Blocks {
    pub(crate) fn of(nodes: &[Node], config: &Config) -> Self {
        let mut blocks = Self::default();
        let mut follows_end = false;
        for (at, node) in (0..).map(InstructionIndex).zip(nodes) {
            if follows_end || node.landing || node.opcode == Opcode::Enter {
                blocks.starts.push(at);
                blocks.counts.push(AtomicU64::new(0));
            }
            follows_end = ends_block(node.opcode, config);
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

    /// The number of the block that holds an instruction. The program must count blocks.
    pub fn containing(&self, at: InstructionIndex) -> usize {
        self.starts.partition_point(|&start| start <= at) - 1
    }

    /// How often each has been entered, in all instances. Those that run at once may lose counts.
    pub fn counts(&self) -> &[AtomicU64] {
        &self.counts
    }

    /// Adds one to a block's count.
    #[inline]
    pub fn count(&self, block: usize) {
        let count = &self.counts[block];
        count.store(count.load(Relaxed).wrapping_add(1), Relaxed);
    }
}
