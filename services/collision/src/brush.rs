//! Convex solids.

use std::array::from_fn;

use crate::probe::{Heights, Overlap, Probe};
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

/// Whether a brush's first sides really are those of a box, as a map compiler makes them.
pub(crate) fn starts_as_box(sides: &[Side]) -> bool {
    let normals = (0..BOX_SIDES).map(|n| along(n / 2, if n % 2 == 0 { -1.0 } else { 1.0 }));
    let first = sides.iter().take(BOX_SIDES);
    first.map(|side| side.plane.normal).eq(normals)
}

/// The volume behind all of `sides`.
pub(crate) struct Brush<'a> {
    pub sides: &'a [Side],
    pub bounds: &'a Bounds,
    pub contents: Contents,
}

/// A move's way through a brush, as far as the sides that have been added show it.
pub(crate) struct Passage {
    /// Sides go by their indices.
    overlap: Overlap<usize>,
    starts_outside: bool,
    ends_outside: bool,
}

impl Passage {
    /// Only an entry strictly before the fraction `limit` counts.
    #[inline(always)]
    pub fn before(limit: f32) -> Self {
        Self {
            overlap: Overlap::before(limit),
            starts_outside: false,
            ends_outside: false,
        }
    }

    /// Adds the next side. `None` means that the brush has no effect.
    #[inline(always)]
    pub fn add(&mut self, side: usize, heights: Heights) -> Option<()> {
        self.overlap.narrow(heights, side)?;
        self.starts_outside |= heights.start > 0.0;
        self.ends_outside |= heights.end > 0.0;
        Some(())
    }

    /// Gives `trace` the brush's effect, once all its sides have been added.
    #[inline(always)]
    pub fn finish(self, brush: &Brush, trace: &mut Trace) {
        if self.starts_outside {
            if let Some((fraction, side)) = self.overlap.entry() {
                trace.fraction = fraction;
                trace.plane = brush.sides[side].plane;
                trace.surface = brush.sides[side].surface;
                trace.contents = brush.contents;
            }
        } else if self.ends_outside {
            trace.start_solid = true;
        } else {
            trace.stick_in(brush.contents);
        }
    }
}

impl Brush<'_> {
    /// Shortens `trace` if the move runs into the brush sooner.
    pub fn clip(&self, probe: &Probe, trace: &mut Trace) {
        if self.sides.is_empty() {
            return;
        }
        let mut passage = Passage::before(trace.fraction);
        for (side, Side { plane, .. }) in self.sides.iter().enumerate() {
            let heights = probe.heights(plane.normal, probe.face_dist(plane));
            if passage.add(side, heights).is_none() {
                return;
            }
        }
        passage.finish(self, trace);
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
