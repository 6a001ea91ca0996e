//! A map's brushes and patches, and the groups of them that leaves and inline models hold.

use std::ops::Range;

use crate::brush::{Brush, Side};
use crate::patch::Patch;
use crate::probe::Probe;
use crate::reach::Reach;
use crate::{Bounds, Contents, Trace, Vec3};

/// The most brushes, and the most surfaces, in a map. Both together must fit in [`Visited`].
pub(crate) const MAX_SOLIDS_OF_A_KIND: usize = 1 << 18;

#[derive(Debug)]
pub(crate) struct StoredBrush {
    pub reach: Reach,
    pub bounds: Bounds,
    pub sides: Range<usize>,
    pub starts_as_box: bool,
}

/// A brush's index, or the number of brushes plus a patch's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SolidId(pub u32);

/// Indices of brushes and patches, each listed once, in the order that decides ties.
#[derive(Debug)]
pub(crate) struct Group {
    pub reach: Reach,
    pub brushes: Box<[u32]>,
    pub patches: Box<[u32]>,
}

#[derive(Debug)]
pub(crate) struct Solids {
    pub sides: Vec<Side>,
    pub brushes: Vec<StoredBrush>,
    pub patches: Vec<Patch>,
}

/// The solids that a query has already met in another leaf: a bit for each brush, then each patch.
pub(crate) struct Visited<'a>(&'a mut [u64]);

impl Visited<'_> {
    /// For a query of a single group, which meets nothing twice.
    pub fn untracked() -> Self {
        Self(&mut [])
    }

    #[inline]
    fn first_time(&mut self, solid: usize) -> bool {
        self.0.get_mut(solid / 64).is_none_or(|word| {
            let bit = 1 << (solid % 64);
            std::mem::replace(word, *word | bit) & bit == 0
        })
    }
}

/// Out of line, so that only a large map pays for a large stack frame.
#[inline(never)]
fn on_stack<const WORDS: usize>(query: impl FnOnce(&mut Visited)) {
    query(&mut Visited(&mut [0; WORDS]));
}

impl Solids {
    #[inline]
    pub fn count(&self) -> usize {
        self.brushes.len() + self.patches.len()
    }

    pub fn members(&self, group: &Group) -> impl Iterator<Item = SolidId> {
        let first_patch = self.brushes.len() as u32;
        let patches = group.patches.iter().map(move |n| first_patch + n);
        group.brushes.iter().copied().chain(patches).map(SolidId)
    }

    #[inline]
    pub fn reach(&self, SolidId(n): SolidId) -> &Reach {
        match self.brushes.get(n as usize) {
            Some(stored) => &stored.reach,
            None => &self.patches[n as usize - self.brushes.len()].reach,
        }
    }

    /// The solid, if it is a brush whose first sides are those of its bounds.
    #[inline]
    pub fn usual_brush(&self, SolidId(n): SolidId) -> Option<Brush<'_>> {
        let stored = self.brushes.get(n as usize)?;
        stored.starts_as_box.then(|| self.brush(stored))
    }

    /// Shortens `trace` if the move runs into a solid sooner.
    #[inline]
    pub fn clip_one(&self, SolidId(n): SolidId, probe: &Probe, trace: &mut Trace) {
        match self.brushes.get(n as usize) {
            Some(stored) => self.brush(stored).clip(probe, trace),
            None => self.patches[n as usize - self.brushes.len()].clip(probe, trace),
        }
    }

    #[inline]
    pub fn with_visited(&self, query: impl FnOnce(&mut Visited)) {
        match self.count().div_ceil(64) {
            0..=64 => on_stack::<64>(query),
            65..=512 => on_stack::<512>(query),
            _ => on_stack::<{ 2 * MAX_SOLIDS_OF_A_KIND / 64 }>(query),
        }
    }

    pub fn group(&self, brushes: Box<[u32]>, patches: Box<[u32]>) -> Group {
        let of_brushes = brushes.iter().map(|&n| self.brushes[n as usize].reach);
        let of_patches = patches.iter().map(|&n| self.patches[n as usize].reach);
        Group {
            reach: of_brushes
                .chain(of_patches)
                .fold(Reach::NOTHING, Reach::union),
            brushes,
            patches,
        }
    }

    #[inline]
    pub fn brush<'a>(&'a self, stored: &'a StoredBrush) -> Brush<'a> {
        Brush {
            sides: &self.sides[stored.sides.clone()],
            bounds: &stored.bounds,
            contents: stored.reach.contents,
        }
    }

    /// Shortens `trace` to the first solid of the group that the move runs into.
    pub fn clip(&self, group: &Group, probe: &Probe, visited: &mut Visited, trace: &mut Trace) {
        if !group.reach.concerns(probe) {
            return;
        }
        for &n in &group.brushes {
            let stored = &self.brushes[n as usize];
            if stored.reach.concerns(probe) && visited.first_time(n as usize) {
                self.brush(stored).clip(probe, trace);
                if trace.fraction == 0.0 {
                    return;
                }
            }
        }
        for &n in &group.patches {
            let patch = &self.patches[n as usize];
            if patch.reach.concerns(probe) && visited.first_time(self.brushes.len() + n as usize) {
                patch.clip(probe, trace);
                if trace.fraction == 0.0 {
                    return;
                }
            }
        }
    }

    /// The contents of the first solid of the group that the shape touches.
    pub fn touched(&self, group: &Group, probe: &Probe, visited: &mut Visited) -> Option<Contents> {
        if group.reach.concerns(probe) {
            for &n in &group.brushes {
                let stored = &self.brushes[n as usize];
                if stored.reach.concerns(probe)
                    && visited.first_time(n as usize)
                    && self.brush(stored).touches(probe)
                {
                    return Some(stored.reach.contents);
                }
            }
        }
        // A facet's planes can enclose points outside the patch's bounds, and those count.
        group.patches.iter().find_map(|&n| {
            let patch = &self.patches[n as usize];
            let untested = patch.reach.contents.intersects(probe.mask)
                && visited.first_time(self.brushes.len() + n as usize);
            (untested && patch.touches(probe)).then_some(patch.reach.contents)
        })
    }

    /// The contents of all of the group's brushes that hold `point`.
    pub fn contents(&self, group: &Group, point: Vec3) -> Contents {
        let brushes = group.brushes.iter().map(|&n| &self.brushes[n as usize]);
        brushes
            .filter(|stored| {
                !stored.reach.bounds.mostly_misses(&Bounds::point(point))
                    && self.brush(stored).holds(point)
            })
            .fold(Contents::NONE, |all, stored| all | stored.reach.contents)
    }
}
