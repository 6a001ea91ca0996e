//! One function's instructions, while the places that control can land on are being marked.

use crate::{Node, Refusal};

/// Positions count from the function's ENTER.
pub(super) struct Body<'a> {
    /// The index of the ENTER in the module.
    pub entry: usize,
    pub nodes: &'a mut [Node],
}

impl Body<'_> {
    /// Marks `target` as reached from the branch or jump at `from`, if that is allowed.
    pub fn land(&mut self, from: usize, target: i32) -> Result<(), Refusal> {
        let source = self.nodes[from];
        let depth = source.depth - source.opcode.pops();
        let position = (target as u32 as usize).checked_sub(self.entry);
        let node = match position {
            // Position 0 is the ENTER.
            Some(at @ 1..) if at < self.nodes.len() => &mut self.nodes[at],
            _ => return Err(Refusal::BadBranch(target)),
        };
        if node.depth != depth {
            return Err(Refusal::DepthMismatch(depth, node.depth));
        }
        node.landing = true;
        Ok(())
    }
}
