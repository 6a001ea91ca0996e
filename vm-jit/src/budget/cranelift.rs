//! What Cranelift and `relayout` would take to make machine code of a function.

use super::{Budget, OverBudget, dominators, lifetimes};
use crate::ir::{BlockId, Graph};
use cranelift_codegen::ir::{Block, Function};

const INSTRUCTION: u64 = 600;
const BLOCK: u64 = 600;

/// Besides its instruction: a call's arguments and results are moved to and from fixed registers.
const CALL: u64 = 2000;

/// An edge between a branch and a join gets a block of its own, as does each entry of a table.
const EDGE: u64 = 600;

/// Each argument of an edge is a move.
const ARGUMENT: u64 = 300;

/// A function whose parts cost no more than this is cheap, whatever its shape.
const SMALL: u64 = 1000 * INSTRUCTION;

/// The least that an unfinished function will cost. It takes constant time.
pub(crate) fn cost_so_far(function: &Function, table_entries: usize) -> u64 {
    cost_of_size(function) + table_entries as u64 * EDGE
}

fn cost_of_size(function: &Function) -> u64 {
    let dfg = &function.dfg;
    dfg.num_insts() as u64 * INSTRUCTION + dfg.num_blocks() as u64 * BLOCK
}

/// The whole cost of a finished function. Counting stops once it is over budget.
pub(crate) fn cost_of_compiling(
    function: &Function,
    budget: Budget<'_>,
) -> Result<u64, OverBudget> {
    let mut cost = cost_of_size(function) + cost_of_transfers(function);
    if cost > SMALL {
        budget.less(cost)?;
        let graph = graph_of(function);
        cost += dominators::cost(&graph, budget.less(cost)?)?;
        cost += lifetimes::cost(function, &graph, budget.less(cost)?)?;
    }
    budget.less(cost)?;
    Ok(cost)
}

fn cost_of_transfers(function: &Function) -> u64 {
    let dfg = &function.dfg;
    let mut cost = 0;
    for block in &function.layout {
        for instruction in function.layout.block_insts(block) {
            let data = &dfg.insts[instruction];
            if data.opcode().is_call() {
                cost += CALL;
            }
            for edge in data.branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
                cost += EDGE + edge.len(&dfg.value_lists) as u64 * ARGUMENT;
            }
        }
    }
    cost
}

/// Its blocks keep their numbers. The entry must be the first that was made.
fn graph_of(function: &Function) -> Graph {
    let dfg = &function.dfg;
    Graph::with_edges(dfg.num_blocks(), |from, position| {
        let exit = &dfg.insts[function.layout.last_inst(Block::from_u32(from.0))?];
        let edges = exit.branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        let to = edges.get(position)?.block(&dfg.value_lists);
        Some(BlockId(to.as_u32()))
    })
}
