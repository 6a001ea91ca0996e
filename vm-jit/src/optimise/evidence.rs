//! Keeps only the claims that the checker will need.
//!
//! The forward pass claims every interval that it learns where paths meet. Few of those lead to a
//! dropped mask, and the rest would keep blocks from being skipped or turned into selects.
//!
//! ```text
//! b1(v0, v1):                      b1(v0, v1):
//!     claim v0 in 0..=9                claim v0 in 0..=9
//!     claim v1 in 1..=5
//!     store [v0+64; 1], v1             store [v0+64; 1], v1
//! ```

use crate::ir::{Body, Exit, Op, Test, Value};
use std::mem;

/// The range of `value` may rest on that of `on`, though `on` is not its operand.
#[derive(Clone, Copy)]
struct Dependence {
    value: Value,
    on: Value,
}

pub(super) fn drop_needless_claims(body: &mut Body) {
    let mut has_claims = false;
    let mut indices = Vec::new();
    for op in body.placed_ops() {
        has_claims |= matches!(op, Op::Claim(_));
        let unmasked = op.places().filter(|place| place.proved.is_some());
        indices.extend(unmasked.filter_map(|place| place.index));
    }
    if !has_claims {
        return;
    }
    let matters = values_behind(body, indices);
    for block in &mut body.blocks {
        block.ops.retain(|value| match body.ops[value.index()] {
            Op::Claim(claim) => matters[claim.value.index()],
            _ => true,
        });
    }
}

/// For each value, whether the range of one of the `pending` ones may rest on its own.
fn values_behind(body: &Body, mut pending: Vec<Value>) -> Vec<bool> {
    let mut matters = vec![false; body.ops.len()];
    if pending.is_empty() {
        return matters;
    }
    let dependences = dependences(body);
    while let Some(value) = pending.pop() {
        if mem::replace(&mut matters[value.index()], true) {
            continue;
        }
        match body[value] {
            // No comparison tells more of a constant.
            Op::Const(_) => continue,
            op @ (Op::Unary(..) | Op::Binary(..) | Op::Select(..)) => {
                op.for_operands(|operand| pending.push(operand));
            }
            _ => {}
        }
        let first = dependences.partition_point(|found| found.value < value);
        let own = dependences[first..]
            .iter()
            .take_while(|found| found.value == value);
        pending.extend(own.map(|found| found.on));
    }
    matters
}

/// A phi depends on its arguments, and each side of a branch's test on the other. Sorted by value.
fn dependences(body: &Body) -> Vec<Dependence> {
    let mut all = Vec::new();
    for block in &body.blocks {
        if let Exit::Branch(Test(_, a, b)) = block.exit {
            all.push(Dependence { value: a, on: b });
            all.push(Dependence { value: b, on: a });
        }
        for edge in &block.edges {
            let pairs = body[edge.to].phis.iter().zip(&edge.arguments);
            all.extend(pairs.map(|(&value, &on)| Dependence { value, on }));
        }
    }
    all.sort_unstable_by_key(|found| found.value);
    all
}
