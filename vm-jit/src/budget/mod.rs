//! What compiling one function may cost.
//!
//! One instruction can become hundreds, and some of Cranelift's work grows with the product of two
//! sizes. So each stage counts what it has made, and prices it before the next takes it on. A
//! function that is over budget is tried frugally, and then left to the interpreter.
//!
//! Nothing is timed, so a function and its profile get the same code on every machine. A unit of
//! cost is about a byte of memory, or up to 4 ns. The prices come from the worst cases of `scaling`
//! and of the fuzzer's `costly`: run both after changing a pass, or the version of Cranelift.

mod cranelift;
mod dominators;
mod lifetimes;

use crate::ir::{Body, Graph};
pub(crate) use cranelift::{cost_of_compiling, cost_so_far};
use std::sync::atomic::{AtomicBool, Ordering};

/// What any one stage may cost. All runs of Cranelift on a function count as one stage.
const UNITS: u64 = 150 << 20;

/// Vectors reserve up to twice what they use, and may be copied as they grow.
const MAPPED_BYTES_FOR_A_UNIT: u64 = 3;

/// The prices of a body's parts, through all the passes that work on it.
const OPERATION: u64 = 200;
const BLOCK: u64 = 800;

/// The price of deciding whether one instruction of a callee would be compiled.
const PLANNING: u64 = 64;

/// A stage has given up, because it would cost too much or is no longer wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OverBudget;

#[derive(Clone, Copy)]
pub(crate) struct Budget<'a> {
    units: u64,
    is_cancelled: &'a AtomicBool,
}

impl<'a> Budget<'a> {
    /// For a compilation that may map this many bytes.
    pub fn new(bytes: u64, is_cancelled: &'a AtomicBool) -> Self {
        Self {
            units: UNITS.min(bytes / MAPPED_BYTES_FOR_A_UNIT),
            is_cancelled,
        }
    }

    #[cfg(test)]
    pub fn full() -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self::new(u64::MAX, &NEVER)
    }

    /// What would be left after a cost.
    #[inline]
    pub fn less(self, cost: u64) -> Result<Self, OverBudget> {
        if self.is_cancelled.load(Ordering::Relaxed) {
            return Err(OverBudget);
        }
        let units = self.units.checked_sub(cost).ok_or(OverBudget)?;
        Ok(Self { units, ..self })
    }

    /// The same for making a body and working on it. It takes constant time.
    #[inline]
    pub fn less_body(self, body: &Body) -> Result<Self, OverBudget> {
        self.less(body.ops.len() as u64 * OPERATION + body.blocks.len() as u64 * BLOCK)
    }

    /// The same for planning this many instructions.
    #[inline]
    pub fn less_planning(self, instructions: u64) -> Result<Self, OverBudget> {
        self.less(instructions * PLANNING)
    }

    /// The same for finding a body's dominators, as the checker does.
    pub fn less_dominators(self, body: &Body) -> Result<Self, OverBudget> {
        if body.blocks.len() <= dominators::FEW_BLOCKS {
            return Ok(self);
        }
        self.less(dominators::cost(&Graph::of(body), self)?)
    }
}
