//! Estimates, before SSA, how much of a loop's work is the same on every trip.
//!
//! ```text
//! b1: v0 = get 0
//!     v1 = load [mask v0+0; 4]     the same, as the loop never sets variable 0
//!     v2 = MULI v1, v1             the same
//!     v3 = get 1
//!     v4 = ADD v3, v2              changes
//!     set 1, v4; jump b1
//! ```
//!
//! Here a trip repeats two instructions. `unrolling` weighs that against a copy of the loop.

use super::constants::Slot;
use crate::ir::{BlockId, Body, Op, Value, Variable};
use qvm_core::Opcode;
use rustc_hash::FxHashSet;

/// Something that a loop can assign by name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Variable(Variable),
    Frame(Slot),
}

fn read_by(body: &Body, op: Op) -> Option<Cell> {
    match op {
        Op::Get(variable) => Some(Cell::Variable(variable)),
        Op::Load(place) => Slot::at(body, place).map(Cell::Frame),
        _ => None,
    }
}

fn assigned_by(body: &Body, op: Op) -> Option<(Cell, Value)> {
    match op {
        Op::Set(variable, value) => Some((Cell::Variable(variable), value)),
        Op::Store(place, value) => Some((Cell::Frame(Slot::at(body, place)?), value)),
        _ => None,
    }
}

/// How many instructions a trip would save if it could reuse an earlier one's values. The blocks
/// must be in the order in which they run.
pub(super) fn repeated_work(body: &Body, blocks: &[BlockId]) -> usize {
    let values = || blocks.iter().flat_map(|&block| &body[block].ops).copied();
    let assignments = values().filter_map(|value| assigned_by(body, body[value]));
    let mut changing_cells = FxHashSet::from_iter(assignments.map(|(cell, _)| cell));
    let mut changing = FxHashSet::default();
    let mut work = 0;
    for value in values() {
        let op = body[value];
        if let Some((cell, assigned)) = assigned_by(body, op) {
            if changing.contains(&assigned) {
                changing_cells.insert(cell);
            } else {
                changing_cells.remove(&cell);
            }
            continue;
        }
        let mut changes = read_by(body, op).is_some_and(|cell| changing_cells.contains(&cell));
        op.for_operands(|operand| changes |= changing.contains(&operand));
        if changes {
            changing.insert(value);
        } else {
            work += usize::from(takes_an_instruction(body, op));
        }
    }
    work
}

/// Sums with a constant mostly end up in an address, and words at fixed addresses need no copy of
/// the loop to stay in registers.
fn takes_an_instruction(body: &Body, op: Op) -> bool {
    let is_fixed = |value| matches!(body[value], Op::Const(_) | Op::Frame(_));
    match op {
        Op::Binary(Opcode::Add, a, b) => !is_fixed(a) && !is_fixed(b),
        Op::Binary(_, a, b) => !is_fixed(a) || !is_fixed(b),
        Op::Load(place) => place.index.is_some_and(|address| !is_fixed(address)),
        _ => false,
    }
}
