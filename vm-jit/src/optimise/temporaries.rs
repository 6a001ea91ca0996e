//! Tells lcc's temporaries from the locals that outlive a block.
//!
//! lcc gives most common subexpressions a slot of their own. With flat frames, facts about those
//! would crowd out the ones about a loop's variables, which would then be loaded on every trip.
//!
//! ```text
//! b1: v0 = load [mask sp+8; 4]          a local: this block has not stored it
//!     store [mask sp+40; 4], v0
//!     v1 = load [mask sp+40; 4]         a temporary, if no other block loads it first
//! ```
//!
//! This only chooses which facts to forget, so it need not be exact.

use super::constants::Slot;
use crate::ir::{Body, Graph, Op, Place};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(super) struct Temporaries {
    /// The frame offsets that some block loads before it stores them.
    locals: FxHashSet<i32>,
}

impl Temporaries {
    pub fn of(built: &Body, graph: &Graph) -> Self {
        let mut locals = FxHashSet::default();
        let mut stored = FxHashSet::default();
        for &block in &graph.order {
            for &value in &built[block].ops {
                match built[value] {
                    Op::Store(place, _) if let Some(slot) = Slot::at(built, place) => {
                        stored.insert((block, slot.offset));
                    }
                    Op::Load(place)
                        if let Some(slot) = Slot::at(built, place)
                            && !stored.contains(&(block, slot.offset)) =>
                    {
                        locals.insert(slot.offset);
                    }
                    _ => {}
                }
            }
        }
        Self { locals }
    }

    pub fn has(&self, place: Place) -> bool {
        place.is_frame_slot() && !self.locals.contains(&place.offset)
    }
}
