//! What it costs to find dominators by iteration, as the checker and register allocation both do.
//!
//! Tangled loops take many rounds, and each join may climb a deep tree. No size shows that, so the
//! same steps are taken here and counted.

use super::{Budget, OverBudget};
use crate::ir::Graph;

/// No graph this small costs enough to be worth counting.
pub(super) const FEW_BLOCKS: usize = 256;

/// A step is taken here, and again by whoever needs the answer.
const STEP: u64 = 2;

pub(super) fn cost(graph: &Graph, budget: Budget<'_>) -> Result<u64, OverBudget> {
    // A block goes by its position, so the entry is 0.
    let mut parents = vec![None; graph.order.len()];
    parents[0] = Some(0);
    let mut cost = 0;
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (at, &block) in graph.order.iter().enumerate().skip(1) {
            let mut parent = None;
            for &source in graph.predecessors(block) {
                let source = graph.position(source);
                if parents[source as usize].is_some() {
                    parent = Some(climb(&parents, parent.unwrap_or(source), source, &mut cost));
                }
                cost += STEP;
                budget.less(cost)?;
            }
            has_changed |= parent != parents[at];
            parents[at] = parent;
        }
    }
    Ok(cost)
}

/// Gives the nearest ancestor that two blocks share.
fn climb(parents: &[Option<u32>], mut a: u32, mut b: u32, cost: &mut u64) -> u32 {
    while a != b {
        let later = if a > b { &mut a } else { &mut b };
        *later = parents[*later as usize].unwrap_or(0);
        *cost += STEP;
    }
    a
}
