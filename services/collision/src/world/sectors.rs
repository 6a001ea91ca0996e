//! A fixed grid of sectors that finds the entities near a box. Its order decides ties.

use std::ops::ControlFlow;

use crate::vector::{midpoint, sub};
use crate::{Bounds, EntityId};

/// The map is halved four times. Sector `n` has the halves `2n + 1` (upper) and `2n + 2` (lower).
const DIVIDED: usize = 15;
const SECTORS: usize = 2 * DIVIDED + 1;

#[derive(Clone, Copy, Debug)]
pub(super) struct SectorId(usize);

#[derive(Clone, Copy, Debug, Default)]
struct Division {
    axis: usize,
    at: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Sectors {
    divisions: [Division; DIVIDED],
    /// The entities for which each sector is the smallest that holds them, oldest link first.
    residents: [Vec<EntityId>; SECTORS],
}

impl Sectors {
    pub fn new(world: Bounds) -> Self {
        let mut regions = [world; SECTORS];
        let mut divisions = [Division::default(); DIVIDED];
        for (n, division) in divisions.iter_mut().enumerate() {
            let region = regions[n];
            let [width, depth, _] = sub(region.maxs, region.mins);
            let axis = if width > depth { 0 } else { 1 };
            let at = midpoint(region.mins, region.maxs)[axis];
            *division = Division { axis, at };
            regions[2 * n + 1..=2 * n + 2].fill(region);
            regions[2 * n + 1].mins[axis] = at;
            regions[2 * n + 2].maxs[axis] = at;
        }
        Self {
            divisions,
            residents: Default::default(),
        }
    }

    pub fn insert(&mut self, entity: EntityId, bounds: &Bounds) -> SectorId {
        let mut n = 0;
        while let Some(&Division { axis, at }) = self.divisions.get(n) {
            if bounds.mins[axis] > at {
                n = 2 * n + 1;
            } else if bounds.maxs[axis] < at {
                n = 2 * n + 2;
            } else {
                break;
            }
        }
        self.residents[n].push(entity);
        SectorId(n)
    }

    pub fn remove(&mut self, entity: EntityId, sector: SectorId) {
        self.residents[sector.0].retain(|&resident| resident != entity);
    }

    /// Visits the entities of every sector that a box reaches into.
    pub fn near<B>(
        &self,
        bounds: &Bounds,
        mut visit: impl FnMut(EntityId) -> ControlFlow<B>,
    ) -> Option<B> {
        self.visit_from(0, bounds, &mut visit).break_value()
    }

    fn visit_from<B>(
        &self,
        n: usize,
        bounds: &Bounds,
        visit: &mut impl FnMut(EntityId) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.residents[n]
            .iter()
            .rev()
            .try_for_each(|&entity| visit(entity))?;
        if let Some(&Division { axis, at }) = self.divisions.get(n) {
            if bounds.maxs[axis] > at {
                self.visit_from(2 * n + 1, bounds, visit)?;
            }
            if bounds.mins[axis] < at {
                self.visit_from(2 * n + 2, bounds, visit)?;
            }
        }
        ControlFlow::Continue(())
    }
}
