//! What it costs to allocate registers for values that live long.
//!
//! Register allocation keeps a range for each block that a value lives in, and looks for a register
//! by walking past the ranges of others. So a value costs more for every block, instruction and
//! call that it outlives.

use super::{Budget, OverBudget};
use crate::ir::{BlockId, Graph};
use cranelift_codegen::ir::{Block, Function, Value};

/// For a value and an edge that it lives along. At worst, no two of its ranges can be joined.
const RANGE: u64 = 160;

/// A value costs one unit for living past this many instructions.
const INSTRUCTIONS_FOR_A_UNIT: u64 = 2;

/// A call takes most registers, so it counts as this many.
const CALL_LENGTH: u32 = 8;

/// A point in a block, counted in instructions.
#[derive(Clone, Copy, Default)]
struct Point {
    block: u32,
    offset: u32,
}

/// Where each value is made and used.
struct Uses {
    block_lengths: Vec<u32>,
    definitions: Vec<Point>,
    /// The offset of each value's last use in its own block.
    last_at_home: Vec<u32>,
    /// The uses in other blocks, sorted by value.
    abroad: Vec<(Value, BlockId)>,
}

impl Uses {
    fn of(function: &Function, graph: &Graph) -> Self {
        let dfg = &function.dfg;
        let mut uses = Self {
            block_lengths: vec![0; dfg.num_blocks()],
            definitions: vec![Point::default(); dfg.num_values()],
            last_at_home: vec![0; dfg.num_values()],
            abroad: Vec::new(),
        };
        // In this order, each value is made before it is used.
        for &id in &graph.order {
            let block = Block::from_u32(id.0);
            let mut here = Point {
                block: id.0,
                offset: 0,
            };
            uses.define(dfg.block_params(block), here);
            for instruction in function.layout.block_insts(block) {
                for value in dfg.inst_values(instruction) {
                    uses.note(dfg.resolve_aliases(value), here);
                }
                let is_call = dfg.insts[instruction].opcode().is_call();
                here.offset += if is_call { CALL_LENGTH } else { 1 };
                uses.define(dfg.inst_results(instruction), here);
            }
            uses.block_lengths[id.index()] = here.offset;
        }
        uses.abroad.sort_unstable();
        uses
    }

    fn define(&mut self, values: &[Value], here: Point) {
        for value in values {
            self.definitions[value.as_u32() as usize] = here;
            self.last_at_home[value.as_u32() as usize] = here.offset;
        }
    }

    fn note(&mut self, value: Value, here: Point) {
        let index = value.as_u32() as usize;
        let home = self.definitions[index].block;
        if home == here.block {
            self.last_at_home[index] = here.offset;
        } else {
            self.last_at_home[index] = self.block_lengths[home as usize];
            self.abroad.push((value, BlockId(here.block)));
        }
    }

    /// The sum of how long each value lives in its own block.
    fn length_at_home(&self) -> u64 {
        let spans = self.definitions.iter().zip(&self.last_at_home);
        spans
            .map(|(made, last)| u64::from(last.saturating_sub(made.offset)))
            .sum()
    }
}

pub(super) fn cost(
    function: &Function,
    graph: &Graph,
    budget: Budget<'_>,
) -> Result<u64, OverBudget> {
    let uses = Uses::of(function, graph);
    let mut length = uses.length_at_home();
    let mut ranges = 0;
    let total = |ranges, length| ranges * RANGE + length / INSTRUCTIONS_FOR_A_UNIT;
    // For each block, the latest value that was found to live into it.
    let mut latest = vec![None; uses.block_lengths.len()];
    let mut pending = Vec::new();
    for &(value, user) in &uses.abroad {
        let home = uses.definitions[value.as_u32() as usize].block;
        pending.push(user);
        while let Some(block) = pending.pop() {
            if block.0 != home && latest[block.index()].replace(value) != Some(value) {
                let sources = graph.predecessors(block);
                ranges += sources.len() as u64;
                length += u64::from(uses.block_lengths[block.index()]);
                pending.extend(sources);
            }
        }
        budget.less(total(ranges, length))?;
    }
    Ok(total(ranges, length))
}
