//! Copies blocks. Before SSA, that needs no repair afterwards.

use super::{BlockId, Body, Op};
use rustc_hash::FxHashMap;

/// Appends the operations of `from` to `block`, which then ends as `from` does.
pub(crate) fn copy_into(body: &mut Body, block: BlockId, from: BlockId) {
    let mut copies = FxHashMap::default();
    let original = body[from].clone();
    for value in original.ops {
        let mut op = body[value];
        op.map_operands(|operand| copies[&operand]);
        if let Op::Hint(_, Some(checkpoint)) = &mut op {
            // Each check is named for a checkpoint of its own.
            *checkpoint = body.new_checkpoint(body[*checkpoint].clone());
        }
        copies.insert(value, body.append(block, op));
    }
    body[block].exit = original.exit;
    body[block].exit.map_operands(|operand| copies[&operand]);
    body[block].edges = original.edges;
}
