//! A sweep prepared for testing against planes.
//!
//! Each plane is pushed out by the size of the moving shape, which then counts as a point.

use std::array::from_fn;

use crate::geometry::SKIN;
use crate::vector::{add, along, dot, sub};
use crate::{Bounds, Contents, Plane, Shape, Sweep, Vec3};

#[derive(Clone, Copy)]
pub(crate) struct Capsule {
    radius: f32,
    /// From the middle to the centre of the upper cap.
    pub axis: Vec3,
}

impl Capsule {
    /// The capsule that `shape` asks for, given a size that is centred on the origin.
    pub fn fitting(shape: Shape, size: &Bounds) -> Option<Self> {
        let [half_width, _, half_height] = size.maxs;
        let radius = if half_width > half_height {
            half_height
        } else {
            half_width
        };
        (shape == Shape::Capsule).then(|| Self {
            radius,
            axis: along(2, half_height - radius),
        })
    }
}

pub(crate) struct Probe {
    /// The path of the shape's centre.
    pub start: Vec3,
    pub end: Vec3,
    /// The shape's box around its centre.
    pub size: Bounds,
    /// The box around the whole move.
    pub swept: Bounds,
    pub mask: Contents,
    pub is_point: bool,
    pub is_still: bool,
    /// The rear corner of `size` for each value of a plane's sign bits.
    corners: [Vec3; 8],
    capsule: Option<Capsule>,
}

/// The heights above a plane at which a move starts and ends.
#[derive(Clone, Copy)]
pub(crate) struct Heights {
    pub start: f32,
    pub end: f32,
}

impl Probe {
    #[inline]
    pub fn new(sweep: &Sweep, capsule: Option<Capsule>) -> Self {
        let (centre, size) = sweep.size.centred();
        let (start, end) = (add(sweep.start, centre), add(sweep.end, centre));
        let low: Vec3 = from_fn(|i| if start[i] < end[i] { start[i] } else { end[i] });
        let high: Vec3 = from_fn(|i| if start[i] < end[i] { end[i] } else { start[i] });
        let swept = match capsule {
            None => Bounds::new(add(low, size.mins), add(high, size.maxs)),
            Some(Capsule { radius, axis }) => {
                let widen = |at: f32, i: usize| {
                    (f64::from(at) + f64::from(axis[i].abs()) + f64::from(radius)) as f32
                };
                Bounds::new(
                    from_fn(|i| -widen(-low[i], i)),
                    from_fn(|i| widen(high[i], i)),
                )
            }
        };
        Self {
            start,
            end,
            size,
            swept,
            mask: sweep.mask,
            is_point: size.mins == [0.0; 3],
            is_still: sweep.start == sweep.end,
            corners: from_fn(|sign_bits| size.rear_corner(sign_bits as u8)),
            capsule,
        }
    }

    /// The height of the box's rear corner above its centre, along the plane's normal.
    #[inline]
    pub fn corner_height(&self, plane: &Plane) -> f32 {
        dot(self.corners[usize::from(plane.sign_bits & 7)], plane.normal)
    }

    /// The `dist` of a face once it is pushed out by the shape.
    #[inline]
    pub fn face_dist(&self, plane: &Plane) -> f32 {
        match &self.capsule {
            None => plane.dist - self.corner_height(plane),
            Some(capsule) => plane.dist + capsule.radius,
        }
    }

    /// The same for a facet's border, whose sign bits may be those of its reverse.
    #[inline]
    pub fn border_dist(&self, plane: &Plane) -> f32 {
        match &self.capsule {
            None => plane.dist + self.corner_height(plane).abs(),
            Some(capsule) => plane.dist + capsule.radius,
        }
    }

    /// Measures the move against a plane that is already pushed out.
    #[inline]
    pub fn heights(&self, normal: Vec3, dist: f32) -> Heights {
        let (start, end) = match self.capsule {
            None => (self.start, self.end),
            Some(Capsule { axis, .. }) if dot(normal, axis) > 0.0 => {
                (sub(self.start, axis), sub(self.end, axis))
            }
            Some(Capsule { axis, .. }) => (add(self.start, axis), add(self.end, axis)),
        };
        Heights {
            start: dot(start, normal) - dist,
            end: dot(end, normal) - dist,
        }
    }
}

impl Heights {
    /// Whether the move starts in front of the plane and never closes in on its skin.
    #[inline]
    fn stays_clear(self) -> bool {
        self.start > 0.0 && (self.end >= SKIN || self.end >= self.start)
    }

    /// The fraction of the move at which it is at `height`, computed in double precision.
    #[inline]
    fn fraction_at(self, height: f32) -> f32 {
        ((f64::from(self.start) - f64::from(height)) / f64::from(self.start - self.end)) as f32
    }

    /// The fraction at which an approaching move must stop.
    #[inline]
    pub fn stop(self) -> f32 {
        let fraction = self.fraction_at(SKIN);
        if fraction < 0.0 { 0.0 } else { fraction }
    }
}

/// The part of a move that is behind every plane seen so far.
pub(crate) struct Overlap<T> {
    enter: f32,
    leave: f32,
    /// Identifies the plane that is entered last.
    entrance: Option<T>,
}

impl<T> Overlap<T> {
    /// Only an entry strictly before the fraction `limit` counts.
    pub fn before(limit: f32) -> Self {
        Self {
            enter: -1.0,
            leave: limit,
            entrance: None,
        }
    }

    /// Adds a plane. `None` means that the move starts outside and does not enter in time.
    #[inline(always)]
    pub fn narrow(&mut self, heights: Heights, plane: T) -> Option<()> {
        if heights.start <= 0.0 && heights.end <= 0.0 {
            return Some(());
        }
        if heights.stays_clear() {
            return None;
        }
        if heights.start > heights.end {
            let enter = heights.stop();
            if enter > self.enter {
                self.enter = enter;
                self.entrance = Some(plane);
            }
        } else {
            let leave = heights.fraction_at(-SKIN);
            if leave < self.leave {
                self.leave = leave;
            }
        }
        (self.entrance.is_none() || self.enter < self.leave).then_some(())
    }

    /// The fraction at which the move enters, and the plane that it enters through.
    #[inline]
    pub fn entry(self) -> Option<(f32, T)> {
        Some((self.enter, self.entrance?))
    }
}
