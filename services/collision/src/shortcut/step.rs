//! A short move of a small box, in vector registers.
//!
//! Each axis has a lane, and the fourth is 0. The lanes do what [`Probe`](crate::probe::Probe) does,
//! in its order and with nothing fused, and so give the same bits on every processor.

use std::array::from_fn;

use wide::f32x4;

use crate::brush::{BOX_SIDES, Brush, Passage};
use crate::probe::Heights;
use crate::{Bounds, Plane, Shape, Sweep, Trace, Vec3};

/// The most that the box around a step measures along any axis.
pub(super) const MAX_SPAN: f32 = 96.0;

/// No step is further from the origin, so that positions are rounded by at most 2⁻¹¹.
pub(super) const MAX_COORDINATE: f32 = 16000.0;

#[inline(always)]
fn lanes([x, y, z]: Vec3) -> f32x4 {
    f32x4::from_array([x, y, z, 0.0])
}

/// [`Bounds`] in lanes.
#[derive(Clone, Copy)]
pub(super) struct Corners {
    pub mins: f32x4,
    pub maxs: f32x4,
}

impl Corners {
    /// As [`Bounds::misses`].
    #[inline(always)]
    pub fn misses(&self, other: &Bounds) -> bool {
        (self.mins.simd_gt(lanes(other.maxs)) | self.maxs.simd_lt(lanes(other.mins))).any()
    }
}

pub(super) struct Step {
    /// The path of the box's centre.
    pub start: f32x4,
    pub end: f32x4,
    /// The box around its centre.
    pub size: Corners,
    /// The box around the whole move.
    pub swept: Corners,
}

impl Step {
    /// `None` for a point, a capsule, a test of a position, and any move that is long, far away or
    /// not finite.
    #[inline(always)]
    pub fn of(sweep: &Sweep) -> Option<Self> {
        let (from, to) = (lanes(sweep.start), lanes(sweep.end));
        let (mins, maxs) = (lanes(sweep.size.mins), lanes(sweep.size.maxs));
        let centre = (mins + maxs) * f32x4::splat(0.5);
        let (start, end) = (from + centre, to + centre);
        let size = Corners {
            mins: mins - centre,
            maxs: maxs - centre,
        };
        let rises = start.simd_lt(end);
        let swept = Corners {
            mins: rises.select(start, end) + size.mins,
            maxs: rises.select(end, start) + size.maxs,
        };

        // A NaN in any input reaches `swept`, and fails the first of these.
        let is_short = (swept.maxs - swept.mins).simd_le(f32x4::splat(MAX_SPAN));
        let is_near = swept.mins.abs().simd_le(f32x4::splat(MAX_COORDINATE));
        let is_right_side_out = size.maxs.simd_ge(f32x4::ZERO);
        let is_point = size.mins.simd_eq(f32x4::ZERO).all();
        let is_still = from.simd_eq(to).all();
        let is_step = (is_short & is_near & is_right_side_out).all() & !is_point & !is_still;
        (is_step & (sweep.shape == Shape::Box)).then_some(Self {
            start,
            end,
            size,
            swept,
        })
    }

    /// As [`Brush::clip`] on a clear trace, for a [usual brush](crate::solids::Solids::usual_brush).
    /// `None` is one way to say that it stays clear.
    #[inline(always)]
    pub fn trace(&self, brush: &Brush) -> Option<Trace> {
        let mut trace = Trace::CLEAR;
        let mut passage = Passage::before(trace.fraction);
        let of_box = self.heights_above_box(brush.bounds);
        for (side, &heights) in of_box.iter().enumerate() {
            passage.add(side, heights)?;
        }
        for side in BOX_SIDES..brush.sides.len() {
            passage.add(side, self.heights_above_plane(&brush.sides[side].plane))?;
        }
        passage.finish(brush, &mut trace);
        Some(trace)
    }

    #[inline(always)]
    fn heights_above_plane(&self, plane: &Plane) -> Heights {
        let normal = lanes(plane.normal);
        let along_normal = |point: f32x4| {
            let [x, y, z, _] = (point * normal).to_array();
            x + y + z
        };
        let is_negative = normal.simd_lt(f32x4::ZERO);
        let rear_corner = is_negative.select(self.size.maxs, self.size.mins);
        let dist = plane.dist - along_normal(rear_corner);
        Heights {
            start: along_normal(self.start) - dist,
            end: along_normal(self.end) - dist,
        }
    }

    /// All six sides at once. Multiplying by their normals would only add zeros.
    #[inline(always)]
    fn heights_above_box(&self, brush: &Bounds) -> [Heights; BOX_SIDES] {
        let low_dists = self.size.maxs - lanes(brush.mins);
        let high_dists = lanes(brush.maxs) - self.size.mins;
        let above = |at: f32x4| [(-at - low_dists).to_array(), (at - high_dists).to_array()];
        let (start, end) = (above(self.start), above(self.end));
        from_fn(|side| Heights {
            start: start[side % 2][side / 2],
            end: end[side % 2][side / 2],
        })
    }
}
