//! Finds the float branches that ioquake3's x86 compiler makes as tests of bits.
//!
//! ```text
//! LOAD4; CONST 0; EQF top        a zero test
//! LOAD4; CONST 0; here: EQF top  not one, if anything lands on `here`
//! ```

use crate::{Meaning, Node, Opcode};

pub(crate) fn mark_zero_tests(nodes: &mut [Node]) {
    for at in 1..nodes.len() {
        let (before, node) = (nodes[at - 1], &mut nodes[at]);
        let follows_zero = before.opcode == Opcode::Const && before.operand == 0 && !node.landing;
        if follows_zero && matches!(node.opcode, Opcode::EqF | Opcode::NeF) {
            node.meaning = Meaning::ZeroTest;
        }
    }
}
