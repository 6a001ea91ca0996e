//! The optimiser. Cranelift then only selects instructions and allocates registers.

mod arithmetic;
mod bulk;
mod cleanup;
mod duplicate;
mod flow;
mod forward;
mod interval;
mod knowledge;
mod loops;
mod memory;
mod selects;

use crate::ir::{Body, Graph};
use qvm_core::{Function, Program};

/// The most variables times blocks that SSA construction takes on.
const MAX_STATE: usize = 1 << 21;

/// Optimises a body into SSA. `None` if it has a shape that would take more than linear time.
pub(crate) fn optimise(program: &Program, function: &Function, mut body: Body) -> Option<Body> {
    flow::tidy(&mut body);
    for reshape in [duplicate::thread_tests, duplicate::unroll] {
        if reshape(&mut body) {
            flow::tidy(&mut body);
        }
    }
    let graph = Graph::of(&body);
    if graph.order.len() * body.variables as usize > MAX_STATE {
        return None;
    }
    let mut loops = loops::Loops::find(&body, &graph);
    let mut ssa = loop {
        let ssa = forward::run(program, function, &body, &graph, Some(&mut loops));
        if loops.settle() {
            break ssa;
        }
    };
    cleanup::remove_dead_code(&mut ssa);
    flow::tidy(&mut ssa);
    if selects::convert(&mut ssa) {
        cleanup::remove_dead_code(&mut ssa);
        flow::tidy(&mut ssa);
    }
    cleanup::sink_steps(&mut ssa);
    flow::fall_into_latches(&mut ssa);
    let arguments = ssa
        .blocks
        .iter()
        .flat_map(|block| &block.edges)
        .map(|edge| edge.arguments.len());
    (arguments.sum::<usize>() <= 2 * body.ops.len() + 1024).then_some(ssa)
}

/// Simplifies within blocks only, and leaves variables on the native stack. It takes linear time
/// and a bounded native frame, whatever the function.
pub(crate) fn frugal(program: &Program, function: &Function, mut body: Body) -> Body {
    flow::tidy(&mut body);
    let mut simplified = forward::run(program, function, &body, &Graph::of(&body), None);
    cleanup::remove_dead_code(&mut simplified);
    simplified
}
