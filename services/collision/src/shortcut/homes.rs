//! Tells, without walking the tree, that the walk of a short move reaches a solid.
//!
//! A solid's *homes* are the leaves that list it, each as the box that the axial planes above it
//! make. If the shape overlaps a home where its move ends, the walk gets there:
//!
//! - A slanted plane sends the whole move to both sides, as long as it is within the engines' margin.
//!   A leaf for which that is not sure is no home.
//! - At an axial plane, a side gets the end of the move if the shape is then within the skin of that
//!   side. But one that rises along the axis must be a skin deep behind the plane.
//! - That part of the move starts before fraction 1, so only a hit cuts the walk short of it. The
//!   caller has found that every hit is the same.
//!
//! Each plane rounds the two ends of the part that it passes on. Over [`MAX_DEPTH`] planes, the last
//! moves by under 2⁻¹⁰ and the first by at most 2⁻⁵, which [`SLACK`] covers.

use wide::f32x4;

use super::step::{Corners, MAX_SPAN, Step};
use crate::geometry::SKIN;
use crate::solids::{Group, SolidId, Solids};
use crate::tree::{Child, ROOT, SLANTED_MARGIN, Tree};
use crate::vector::dot;
use crate::{Bounds, Plane};

const MAX_DEPTH: usize = 64;
const SLACK: f32 = 1.0 / 16.0;

/// Any more of one solid would take longer to search than the tree.
const MAX_HOMES: usize = 128;

#[derive(Debug)]
pub(super) struct Homes {
    /// The first box of each solid, and the end of the last.
    starts: Vec<u32>,
    boxes: Vec<Bounds>,
}

impl Homes {
    pub fn new(tree: &Tree, solids: &Solids) -> Self {
        let mut search = Search {
            tree,
            solids,
            slanted: Vec::new(),
            homes: vec![Vec::new(); solids.count()],
        };
        search.descend(ROOT, Bounds::ALL, 0);
        let (mut starts, mut boxes) = (vec![0], Vec::new());
        for homes in search.homes {
            boxes.extend(homes);
            starts.push(boxes.len() as u32);
        }
        Self { starts, boxes }
    }

    /// The step must touch the solid's reach.
    #[inline(always)]
    pub fn is_reached(&self, SolidId(solid): SolidId, step: &Step) -> bool {
        let (start, end) = (self.starts[solid as usize], self.starts[solid as usize + 1]);
        let sure = surely_reached(step);
        let homes = &self.boxes[start as usize..end as usize];
        homes.iter().any(|home| !sure.misses(home))
    }
}

/// The walk reaches each home that this box touches.
#[inline(always)]
fn surely_reached(step: &Step) -> Corners {
    let (end, half) = (step.end, step.size.maxs);
    let fall = step.start - end;
    let [x, y, z, _] = fall.abs().to_array();
    let longest = f32x4::splat(x).fast_max(y.into()).fast_max(z.into());
    // Along a lesser axis, rounding could make a part of a falling move rise.
    let never_rises = fall.simd_eq(longest) | fall.simd_eq(f32x4::ZERO);
    let lenient = f32x4::splat(SKIN - SLACK);
    let strict = f32x4::splat(-SKIN - SLACK);
    Corners {
        mins: end - half - never_rises.select(lenient, strict),
        maxs: end + half + lenient,
    }
}

struct Search<'a> {
    tree: &'a Tree,
    solids: &'a Solids,
    /// The slanted planes above the present node, each turned to face it.
    slanted: Vec<Plane>,
    homes: Vec<Vec<Bounds>>,
}

impl Search<'_> {
    fn descend(&mut self, at: Child, region: Bounds, depth: usize) {
        let node = match at {
            Child::Leaf(n) => return self.add(&self.tree.cells[n as usize].solids, region),
            Child::Node(n) => self.tree.node(n),
        };
        if depth == MAX_DEPTH || !is_ordinary(&node.plane) {
            return;
        }
        let [front, back] = node.children;
        if let Some(axis) = node.plane.axis() {
            let (mut above, mut below) = (region, region);
            above.mins[axis] = region.mins[axis].max(node.plane.dist);
            below.maxs[axis] = region.maxs[axis].min(node.plane.dist);
            self.descend(front, above, depth + 1);
            self.descend(back, below, depth + 1);
            return;
        }
        let reversed = node.plane.reversed();
        for (child, plane) in [(front, node.plane), (back, reversed)] {
            self.slanted.push(Plane::new(plane.normal, plane.dist));
            self.descend(child, region, depth + 1);
            self.slanted.pop();
        }
    }

    fn add(&mut self, group: &Group, region: Bounds) {
        // A move that touches both lies within this.
        let around = |bounds: Bounds| bounds.grown(MAX_SPAN + 1.0);
        let moves = around(region).intersection(around(group.reach.bounds));
        let is_within_margin = |plane: &Plane| {
            let lowest = dot(plane.normal, moves.rear_corner(plane.sign_bits)) - plane.dist;
            lowest > 1.0 - SLANTED_MARGIN
        };
        if !self.slanted.iter().all(is_within_margin) {
            return;
        }
        for SolidId(solid) in self.solids.members(group) {
            let homes = &mut self.homes[solid as usize];
            if homes.len() < MAX_HOMES {
                homes.push(region);
            }
        }
    }
}

/// Whether heights above it are rounded by far less than a unit. That rules out a NaN.
fn is_ordinary(plane: &Plane) -> bool {
    const MAX_DIST: f32 = 65536.0;
    plane.dist.abs() <= MAX_DIST && plane.normal.iter().all(|part| part.abs() <= 1.0)
}
