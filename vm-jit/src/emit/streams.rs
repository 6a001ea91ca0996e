//! Finds the loads that walk an array of large records, such as a game's entities.
//!
//! Each trip touches a new cache line and often a new page, which the CPU does not foresee, so
//! these loads get a prefetch. A wrong guess here costs only time.
//!
//! ```text
//! b1(v0): v1 = MULI v0, 600        steps by 600 a trip
//!         v2 = load [v1+40; 4]     prefetches 3,600 bytes ahead
//!         v3 = ADD v0, 1
//!         branch LTI v3, 100 ? b1(v3), b2
//! ```

use crate::ir::{Body, CheckId, Graph, Op, Value};
use qvm_core::Opcode;
use rustc_hash::{FxHashMap, FxHashSet};

const STRIDES: std::ops::RangeInclusive<u32> = 256..=16384;
const TRIPS_AHEAD: i32 = 6;

/// How much each of some values grows on a trip round its loop.
type Steps = FxHashMap<Value, i32>;

/// For each such load, how many bytes ahead to prefetch.
pub(super) fn prefetches(body: &Body, graph: &Graph) -> FxHashMap<Value, i32> {
    let mut steps = counters(body, graph);
    let mut found = FxHashMap::default();
    if steps.is_empty() {
        return found;
    }
    let mut walked = FxHashSet::default();
    for &value in graph.order.iter().flat_map(|&block| &body[block].ops) {
        if let Some(step) = derived_step(body, &steps, body[value]) {
            steps.insert(value, step);
        } else if let Op::Load(place) = body[value]
            && let Some(index) = place.index.or_else(|| place.anchor.check().map(CheckId::value))
            && let Some(&stride) = steps.get(&index)
            && STRIDES.contains(&stride.unsigned_abs())
            // The first field read is the one that most trips read.
            && walked.insert(index)
        {
            found.insert(value, stride * TRIPS_AHEAD);
        }
    }
    found
}

/// The phis that get a sum with a constant on a back edge.
fn counters(body: &Body, graph: &Graph) -> Steps {
    let mut steps = Steps::default();
    for &block in &graph.order {
        let edges = body[block].edges.iter();
        for edge in edges.filter(|edge| graph.is_back_edge(block, edge.to)) {
            for (&phi, &next) in body[edge.to].phis.iter().zip(&edge.arguments) {
                if let Op::Binary(Opcode::Add, _, addend) = body[next]
                    && let Some(step) = body.constant(addend)
                {
                    steps.insert(phi, step);
                }
            }
        }
    }
    steps
}

/// The step of an operation that scales a stepping value, or adds one that does not step.
fn derived_step(body: &Body, steps: &Steps, op: Op) -> Option<i32> {
    let step_of = |operand| steps.get(&operand).copied();
    match op {
        Op::Check(word, ..) => step_of(word),
        Op::Binary(Opcode::Add, a, b) => step_of(a).xor(step_of(b)),
        Op::Binary(Opcode::MulI, a, b) => step_of(a)?.checked_mul(body.constant(b)?),
        Op::Binary(Opcode::Lsh, a, b) => step_of(a)?.checked_shl(body.constant(b)? as u32),
        _ => None,
    }
}
