//! Convex solids.

use std::array::from_fn;

use crate::probe::{Overlap, Probe};
use crate::vector::{along, dot};
use crate::{Bounds, Contents, Plane, SurfaceFlags, Trace, Vec3};

/// A brush's first sides are those of its bounding box: −x, +x, −y, +y, −z, +z.
pub(crate) const BOX_SIDES: usize = 6;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Side {
    pub plane: Plane,
    pub surface: SurfaceFlags,
}

/// The sides of a box model, in the order that decides ties at its edges.
pub(crate) fn box_model_sides(bounds: &Bounds) -> [Side; BOX_SIDES] {
    from_fn(|n| {
        let axis = n / 2;
        let plane = if n % 2 == 0 {
            Plane::new(along(axis, 1.0), bounds.maxs[axis])
        } else {
            Plane {
                kind: 3 + axis as u8,
                ..Plane::new(along(axis, -1.0), -bounds.mins[axis])
            }
        };
        Side {
            plane,
            surface: SurfaceFlags(0),
        }
    })
}

/// The volume behind all of `sides`.
pub(crate) struct Brush<'a> {
    pub sides: &'a [Side],
    pub bounds: &'a Bounds,
    pub contents: Contents,
}

impl Brush<'_> {
    /// Shortens `trace` if the move runs into the brush sooner.
    pub fn clip(&self, probe: &Probe, trace: &mut Trace) {
        if self.sides.is_empty() {
            return;
        }
        let mut overlap = Overlap::before(trace.fraction);
        let (mut starts_outside, mut ends_outside) = (false, false);
        for side in self.sides {
            let heights = probe.heights(side.plane.normal, probe.face_dist(&side.plane));
            if overlap.narrow(heights, side).is_none() {
                return;
            }
            starts_outside |= heights.start > 0.0;
            ends_outside |= heights.end > 0.0;
        }
        if starts_outside {
            if let Some((fraction, side)) = overlap.entry() {
                trace.fraction = fraction;
                trace.plane = side.plane;
                trace.surface = side.surface;
                trace.contents = self.contents;
            }
        } else if ends_outside {
            trace.start_solid = true;
        } else {
            trace.stick_in(self.contents);
        }
    }

    /// Whether the shape touches the brush where its move starts.
    #[inline]
    pub fn touches(&self, probe: &Probe) -> bool {
        let separates = |Side { plane, .. }: &Side| {
            probe.heights(plane.normal, probe.face_dist(plane)).start > 0.0
        };
        !self.sides.is_empty()
            && !probe.swept.misses(self.bounds)
            && !self.sides.iter().skip(BOX_SIDES).any(separates)
    }

    pub fn holds(&self, point: Vec3) -> bool {
        !self
            .sides
            .iter()
            .any(|side| dot(point, side.plane.normal) > side.plane.dist)
    }
}
