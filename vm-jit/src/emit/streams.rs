//! Finds the loads that walk an array of large records, such as a game's entities.
//!
//! Each trip touches a new cache line and often a new page, which the CPU does not foresee, so
//! these loads get a prefetch. A wrong guess here costs only time.

use crate::ir::{Body, Graph, Op, Place, Value};
use qvm_core::Opcode;
use rustc_hash::{FxHashMap, FxHashSet};

const STRIDES: std::ops::RangeInclusive<u32> = 256..=16384;
const TRIPS_AHEAD: i32 = 6;

/// For each such load, how many bytes ahead to prefetch.
pub(super) fn prefetches(body: &Body, graph: &Graph) -> FxHashMap<Value, i32> {
    let (mut steps, mut found) = (FxHashMap::default(), FxHashMap::default());
    for &block in &graph.order {
        for edge in body[block]
            .edges
            .iter()
            .filter(|edge| graph.is_back_edge(block, edge.to))
        {
            for (&phi, &next) in body[edge.to].phis.iter().zip(&edge.arguments) {
                if let Op::Binary(Opcode::Add, _, step) = body[next] {
                    steps.extend(body.constant(step).map(|step| (phi, step)));
                }
            }
        }
    }
    if steps.is_empty() {
        return found;
    }
    let mut walked = FxHashSet::default();
    for &value in graph.order.iter().flat_map(|&block| &body[block].ops) {
        let step_of = |operand| steps.get(&operand).copied();
        match body[value] {
            Op::Binary(opcode, a, b) => {
                let step = match (opcode, step_of(a), step_of(b), body.constant(b)) {
                    (Opcode::Add, a, b, _) => a.xor(b),
                    (Opcode::MulI, Some(step), _, Some(factor)) => step.checked_mul(factor),
                    (Opcode::Lsh, Some(step), _, Some(count)) => step.checked_shl(count as u32),
                    _ => None,
                };
                steps.extend(step.map(|step| (value, step)));
            }
            // The first field read is the one that most trips read.
            Op::Load(Place {
                index: Some(index), ..
            }) => {
                let stride =
                    step_of(index).filter(|stride| STRIDES.contains(&stride.unsigned_abs()));
                let first = stride.filter(|_| walked.insert(index));
                found.extend(first.map(|stride| (value, stride * TRIPS_AHEAD)));
            }
            _ => {}
        }
    }
    found
}
