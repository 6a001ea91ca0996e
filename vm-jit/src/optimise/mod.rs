//! The optimiser. Cranelift then only selects instructions and allocates registers.
//!
//! Each pass opens with an example, and has more in `runtime/tests/golden/`. None of them is
//! trusted to drop a mask: [`check`](crate::check) comes after.

mod addresses;
mod arithmetic;
mod bulk;
mod checks;
mod cleanup;
mod comparisons;
mod constants;
mod evidence;
mod flow;
mod forward;
pub(crate) mod interval;
mod invariants;
mod inversion;
mod knowledge;
mod locals;
mod loops;
mod memory;
mod merge;
mod order;
mod pass;
mod pointers;
mod scouting;
mod selects;
mod sinking;
mod temporaries;
mod threading;
mod traps;
mod unrolling;

use crate::budget::{Budget, OverBudget};
use crate::ir::{Body, Effort, Graph};
use loops::Loops;
use pass::Built;
pub(crate) use pass::Proofs;
use qvm_core::{Function, Program};
use temporaries::Temporaries;

/// The most variables times blocks that SSA construction takes on.
const MAX_STATE: usize = 1 << 21;
/// Register allocation takes memory for each pair of a block and a value that lives across it.
const MAX_BLOCKS: usize = 1 << 13;
/// The select of an inner `?:` becomes an arm of the outer one once its blocks have been joined.
const SELECT_ROUNDS: usize = 2;

/// Optimises a body into SSA. It gives up on a shape that would take more than linear time.
pub(crate) fn optimise(
    program: &Program,
    function: &Function,
    mut body: Body,
    effort: Effort,
    budget: Budget<'_>,
) -> Result<Body, OverBudget> {
    flow::tidy(&mut body);
    if threading::thread_tests(&mut body, budget)? {
        flow::tidy(&mut body);
    }
    if inversion::invert_loops(&mut body) {
        flow::tidy(&mut body);
    }
    budget.less_body(&body)?;
    if unrolling::unroll(&mut body, effort) {
        flow::tidy(&mut body);
    }

    let graph = Graph::of(&body);
    let blocks = graph.order.len();
    if blocks > MAX_BLOCKS || blocks * body.variables as usize > MAX_STATE {
        return Err(OverBudget);
    }
    let budget = budget.less_body(&body)?;
    let built = Built {
        program,
        function,
        body: &body,
        graph: &graph,
        temporaries: &Temporaries::of(&body, &graph),
    };
    let mut loops = Loops::find(&body, &graph);
    let mut ssa = loop {
        let ssa = forward::across_blocks(built, &mut loops, budget)?;
        if loops.settle() {
            break ssa;
        }
    };

    if effort == Effort::Full && loops.any_stores_to_frame() {
        cleanup::remove_dead_code(&mut ssa);
        sinking::sink_stores(program, &mut ssa);
        budget.less_body(&ssa)?;
    }
    cleanup::remove_assumptions(&mut ssa);
    pointers::drop_needless_checks(&mut ssa, checks::reserved_values(&body));
    clean_up(&mut ssa);
    for _ in 0..SELECT_ROUNDS {
        if !selects::convert(&mut ssa) {
            break;
        }
        clean_up(&mut ssa);
    }
    cleanup::sink_steps(&mut ssa);
    order::arrange(&mut ssa);
    traps::decide_passings(program, function, &mut ssa);

    // Each argument of an edge is a move that register allocation must resolve.
    let edges = ssa.blocks.iter().flat_map(|block| &block.edges);
    let moves: usize = edges.map(|edge| edge.arguments.len()).sum();
    if moves > 2 * body.ops.len() + 1024 {
        return Err(OverBudget);
    }
    budget.less_dominators(&ssa)?;
    Ok(ssa)
}

fn clean_up(ssa: &mut Body) {
    cleanup::remove_dead_code(ssa);
    evidence::drop_needless_claims(ssa);
    flow::tidy(ssa);
}

/// Simplifies within blocks only, and leaves variables on the native stack. It takes linear time
/// and a bounded native frame, whatever the function.
pub(crate) fn frugal(
    program: &Program,
    function: &Function,
    mut body: Body,
    proofs: Proofs,
) -> Body {
    flow::tidy(&mut body);
    let graph = Graph::of(&body);
    let built = Built {
        program,
        function,
        body: &body,
        graph: &graph,
        temporaries: &Temporaries::default(),
    };
    let mut simplified = forward::within_blocks(built, proofs);
    cleanup::remove_dead_code(&mut simplified);
    simplified
}
