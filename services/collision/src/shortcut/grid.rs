//! Finds the solids near a short move, eight at a time.
//!
//! A cell lists each solid that a move can meet if the lowest corner of its box is in that cell. So
//! a move looks at one list, which has no solid twice. The outer cells reach to infinity.

use std::array::from_fn;
use std::ops::Range;

use wide::{f32x4, i16x8};

use super::step::{Corners, MAX_COORDINATE, MAX_SPAN};
use crate::solids::{MAX_SOLIDS_OF_A_KIND, SolidId, Solids};
use crate::{Bounds, Vec3};

const LANES: usize = 8;

/// The finest cells are 128 units wide.
const FINEST_SHIFT: u32 = 7;

/// Cells are made wider until they and their entries are no more than this for each solid.
const ENTRIES_PER_SOLID: usize = 48;

/// Nor are they more than this in all, which leaves room for one cell with every solid.
const MAX_ENTRIES: usize = 4 * MAX_SOLIDS_OF_A_KIND;

/// A box in whole units.
#[derive(Clone, Copy)]
struct Rough {
    mins: [i16; 3],
    maxs: [i16; 3],
}

impl Rough {
    /// Each face moves by less than a unit, or to the end of the range.
    fn of(bounds: &Bounds) -> Self {
        let round = |corner: Vec3| corner.map(|face| face as i16);
        Self {
            mins: round(bounds.mins),
            maxs: round(bounds.maxs),
        }
    }

    /// The same for the box around a short move, which lies well within the range.
    #[inline(always)]
    fn of_move(swept: &Corners) -> Self {
        let round = |corner: f32x4| {
            let faces = corner.fast_trunc_int().to_array();
            from_fn(|i| faces[i] as i16)
        };
        Self {
            mins: round(swept.mins),
            maxs: round(swept.maxs),
        }
    }
}

/// The boxes of eight solids. Rounding keeps order, so a box that touches one touches it here too.
#[derive(Clone, Debug)]
struct Block {
    mins: [i16x8; 3],
    maxs: [i16x8; 3],
    solids: [SolidId; LANES],
}

impl Block {
    /// Spare lanes have boxes that nothing touches.
    fn new(entries: &[(SolidId, Rough)]) -> Self {
        let lanes = |face: &dyn Fn(&Rough) -> i16, spare| {
            let lane = |n| entries.get(n).map_or(spare, |(_, rough)| face(rough));
            i16x8::from_array(from_fn(lane))
        };
        Self {
            mins: from_fn(|i| lanes(&|rough| rough.mins[i], i16::MAX)),
            maxs: from_fn(|i| lanes(&|rough| rough.maxs[i], i16::MIN)),
            solids: from_fn(|n| entries.get(n).unwrap_or(&entries[0]).0),
        }
    }

    /// A bit for each lane whose box touches this one.
    #[inline]
    fn touching(&self, mins: &[i16x8; 3], maxs: &[i16x8; 3]) -> u32 {
        let apart = |i: usize| mins[i].simd_gt(self.maxs[i]) | self.mins[i].simd_gt(maxs[i]);
        (!(apart(0) | apart(1) | apart(2))).to_bitmask()
    }
}

/// How space is divided.
#[derive(Clone, Copy, Debug)]
struct Layout {
    origin: [i32; 3],
    /// The last cell along each axis.
    last: [i32; 3],
    shift: u32,
}

impl Layout {
    fn new(extent: Rough, shift: u32) -> Self {
        let origin = extent.mins.map(i32::from);
        let last = from_fn(|i| (i32::from(extent.maxs[i]) - origin[i]).max(0) >> shift);
        Self {
            origin,
            last,
            shift,
        }
    }

    fn cell_count(self) -> usize {
        self.index(self.last.map(|last| last as usize)) + 1
    }

    #[inline]
    fn step(self, axis: usize, coordinate: i32) -> usize {
        let step = (coordinate - self.origin[axis]) >> self.shift;
        step.max(0).min(self.last[axis]) as usize
    }

    #[inline]
    fn index(self, [x, y, z]: [usize; 3]) -> usize {
        let [_, depth, height] = self.last.map(|last| last as usize + 1);
        (x * depth + y) * height + z
    }

    /// Along each axis, the cells that must list a solid.
    fn steps(self, solid: Rough) -> [Range<usize>; 3] {
        // Rounding both faces of a move's box can make it a unit longer.
        const SPAN: i32 = MAX_SPAN as i32 + 2;
        from_fn(|i| {
            let first = self.step(i, i32::from(solid.mins[i]) - SPAN);
            first..self.step(i, solid.maxs[i].into()) + 1
        })
    }

    fn each_cell(self, solid: Rough, mut visit: impl FnMut(usize)) {
        let [xs, ys, zs] = self.steps(solid);
        for x in xs {
            for y in ys.clone() {
                zs.clone().for_each(|z| visit(self.index([x, y, z])));
            }
        }
    }

    /// The finest that keeps time and memory in proportion to the number of solids.
    fn fitting(extent: Rough, entries: &[(SolidId, Rough)]) -> Self {
        let allowed = MAX_ENTRIES.min(ENTRIES_PER_SOLID * (entries.len() + 1));
        let mut layout = Self::new(extent, FINEST_SHIFT);
        loop {
            let cells_of = |&(_, solid): &(SolidId, Rough)| -> u64 {
                let steps = layout.steps(solid);
                steps.iter().map(|steps| steps.len() as u64).product()
            };
            let size = layout.cell_count() as u64 + entries.iter().map(cells_of).sum::<u64>();
            if size <= allowed as u64 {
                return layout;
            }
            layout = Self::new(extent, layout.shift + 1);
        }
    }
}

#[derive(Debug)]
pub(super) struct Grid {
    layout: Layout,
    /// The first block of each cell, and the end of the last.
    starts: Vec<u32>,
    blocks: Vec<Block>,
}

impl Grid {
    pub fn new(solids: &Solids, listed: &[SolidId]) -> Self {
        let bounds_of = |&solid: &SolidId| solids.reach(solid).bounds;
        let entries = Vec::from_iter(listed.iter().map(|id| (*id, Rough::of(&bounds_of(id)))));
        let all = listed.iter().map(bounds_of);
        let all = all.fold(Bounds::EMPTY, Bounds::union);
        let extent = all.intersection(Bounds::point([0.0; 3]).grown(MAX_COORDINATE));
        let layout = Layout::fitting(Rough::of(&extent), &entries);

        let mut lists = vec![Vec::new(); layout.cell_count()];
        for &entry in &entries {
            layout.each_cell(entry.1, |cell| lists[cell].push(entry));
        }
        let (mut starts, mut blocks) = (vec![0], Vec::new());
        for list in lists {
            blocks.extend(list.chunks(LANES).map(Block::new));
            starts.push(blocks.len() as u32);
        }
        blocks.shrink_to_fit();
        Self {
            layout,
            starts,
            blocks,
        }
    }

    /// Every solid whose reach touches the box around a short move, and a few more.
    #[inline(always)]
    pub fn near(&self, swept: &Corners) -> Near<'_> {
        let Rough { mins, maxs } = Rough::of_move(swept);
        let steps = from_fn(|i| self.layout.step(i, mins[i].into()));
        let cell = self.layout.index(steps);
        Near {
            blocks: self.blocks[self.starts[cell] as usize..self.starts[cell + 1] as usize].iter(),
            mins: mins.map(i16x8::splat),
            maxs: maxs.map(i16x8::splat),
            solids: &[SolidId(0); LANES],
            touching: 0,
        }
    }
}

pub(super) struct Near<'a> {
    blocks: std::slice::Iter<'a, Block>,
    mins: [i16x8; 3],
    maxs: [i16x8; 3],
    /// Those of the latest block, and which of them are yet to be given.
    solids: &'a [SolidId; LANES],
    touching: u32,
}

impl Iterator for Near<'_> {
    type Item = SolidId;

    #[inline]
    fn next(&mut self) -> Option<SolidId> {
        while self.touching == 0 {
            let block = self.blocks.next()?;
            self.touching = block.touching(&self.mins, &self.maxs);
            self.solids = &block.solids;
        }
        let lane = self.touching.trailing_zeros() as usize;
        self.touching &= self.touching - 1;
        Some(self.solids[lane % LANES])
    }
}
