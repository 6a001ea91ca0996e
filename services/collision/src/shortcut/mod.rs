//! Answers most of a match's traces, which are short moves of a small box, without the tree.
//!
//! The engines' answer comes from the solids that their walk of the tree reaches, in its order.
//! Here a grid gives every solid near the move, and each is tested alone.
//!
//! - If none has an effect, it does not matter which of them the walk would reach.
//! - If all that have one have the same, their order does not matter. It is the answer if the walk
//!   surely reaches one of them, which `homes.rs` can mostly tell.
//!
//! Anything else is left to the walk. So no answer rests on the map being well made.

mod grid;
mod homes;
mod step;

use crate::probe::Probe;
use crate::solids::{SolidId, Solids};
use crate::tree::Tree;
use crate::{Sweep, Trace};
use grid::Grid;
use homes::Homes;
use step::Step;

#[derive(Debug)]
pub(crate) struct Shortcut {
    grid: Grid,
    homes: Homes,
}

impl Shortcut {
    pub fn new(tree: &Tree, solids: &Solids) -> Self {
        Self {
            grid: Grid::new(solids, &tree.listed_solids(solids)),
            homes: Homes::new(tree, solids),
        }
    }

    /// What [`Tree::clip`] would make of a clear trace, if that is sure.
    #[inline(always)]
    pub fn trace(&self, solids: &Solids, sweep: &Sweep) -> Option<Trace> {
        let step = Step::of(sweep)?;
        let mut found = Trace::CLEAR;
        let mut is_reached = false;
        for solid in self.grid.near(&step.swept) {
            let reach = solids.reach(solid);
            if !reach.contents.intersects(sweep.mask) || step.swept.misses(&reach.bounds) {
                continue;
            }
            let alone = match solids.usual_brush(solid) {
                Some(brush) => step.trace(&brush).unwrap_or(Trace::CLEAR),
                None => trace_any(solids, solid, sweep),
            };
            if alone.is_clear() {
                continue;
            }
            if found.is_clear() {
                found = alone;
            } else if !found.is_identical(&alone) {
                return None;
            }
            is_reached = is_reached || self.homes.is_reached(solid, &step);
        }
        (is_reached || found.is_clear()).then_some(found)
    }
}

/// What a move of a box would come to if there were no other solid.
#[inline(never)]
fn trace_any(solids: &Solids, solid: SolidId, sweep: &Sweep) -> Trace {
    let mut trace = Trace::CLEAR;
    solids.clip_one(solid, &Probe::new(sweep, None), &mut trace);
    trace
}
