//! Boxes and planes.

use std::array::from_fn;

use wide::f32x4;

use crate::vector::{Vec3, add, dot, midpoint, negate, sub};

/// How far short of a surface a trace stops.
pub(crate) const SKIN: f32 = 0.125;

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub mins: Vec3,
    /// The highest corner.
    pub maxs: Vec3,
}

impl Bounds {
    /// The box around nothing, from which a union starts.
    pub(crate) const EMPTY: Self = Self::new([f32::INFINITY; 3], [f32::NEG_INFINITY; 3]);

    /// The box around everything.
    pub(crate) const ALL: Self = Self::new([f32::NEG_INFINITY; 3], [f32::INFINITY; 3]);

    /// The box between two corners.
    pub const fn new(mins: Vec3, maxs: Vec3) -> Self {
        Self { mins, maxs }
    }

    /// The box of no size at `point`.
    pub const fn point(point: Vec3) -> Self {
        Self::new(point, point)
    }

    pub(crate) fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        points
            .into_iter()
            .map(Self::point)
            .fold(Self::EMPTY, Self::union)
    }

    /// Of two zeros the first is kept, which `f32::min` does not promise.
    pub(crate) fn union(self, other: Self) -> Self {
        let least = |old: f32, new: f32| if new < old { new } else { old };
        let greatest = |old: f32, new: f32| if new > old { new } else { old };
        Self::new(
            from_fn(|i| least(self.mins[i], other.mins[i])),
            from_fn(|i| greatest(self.maxs[i], other.maxs[i])),
        )
    }

    pub(crate) fn intersection(self, other: Self) -> Self {
        Self::new(
            from_fn(|i| self.mins[i].max(other.mins[i])),
            from_fn(|i| self.maxs[i].min(other.maxs[i])),
        )
    }

    #[inline]
    pub(crate) fn grown(self, margin: f32) -> Self {
        Self::new(sub(self.mins, [margin; 3]), add(self.maxs, [margin; 3]))
    }

    /// Grown by the skin and rounded inwards: comparing with the result in single precision
    /// answers as comparing with the double-precision sum would.
    pub(crate) fn with_skin(self) -> Self {
        let round_down = |face: f32| {
            let exact = f64::from(face) + f64::from(SKIN);
            let nearest = exact as f32;
            if f64::from(nearest) > exact {
                nearest.next_down()
            } else {
                nearest
            }
        };
        Self::new(
            self.mins.map(|face| -round_down(-face)),
            self.maxs.map(round_down),
        )
    }

    #[inline]
    pub(crate) fn moved(self, offset: Vec3) -> Self {
        Self::new(add(self.mins, offset), add(self.maxs, offset))
    }

    /// The centre, and the box relative to it. Rounding can leave that slightly asymmetric.
    #[inline]
    pub(crate) fn centred(self) -> (Vec3, Self) {
        let centre = midpoint(self.mins, self.maxs);
        (
            centre,
            Self::new(sub(self.mins, centre), sub(self.maxs, centre)),
        )
    }

    /// Whether a gap separates the boxes. NaN separates nothing.
    #[inline]
    pub(crate) fn misses(&self, other: &Self) -> bool {
        let apart = |i: usize| (self.mins[i] > other.maxs[i]) | (self.maxs[i] < other.mins[i]);
        apart(0) || apart(1) || apart(2)
    }

    /// The same in one branch, for a search among boxes of which nearly all miss.
    #[inline]
    pub(crate) fn mostly_misses(&self, other: &Self) -> bool {
        let lanes = |[x, y, z]: Vec3| f32x4::from([x, y, z, 0.0]);
        let is_above = lanes(self.mins).simd_gt(lanes(other.maxs));
        let is_below = lanes(self.maxs).simd_lt(lanes(other.mins));
        (is_above | is_below).any()
    }

    /// The corner that lies furthest behind a plane with these sign bits.
    #[inline]
    pub(crate) fn rear_corner(&self, sign_bits: u8) -> Vec3 {
        from_fn(|i| {
            if sign_bits >> i & 1 == 0 {
                self.mins[i]
            } else {
                self.maxs[i]
            }
        })
    }
}

/// The points `p` with `normal · p = dist`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Plane {
    /// Points out of the solid.
    pub normal: Vec3,
    /// The distance from the origin along the normal.
    pub dist: f32,
    /// 0, 1 or 2 if the normal is +x, +y or +z, otherwise 3. The −y and −z faces of a
    /// [box model](crate::Model::from_box) have 4 and 5.
    pub kind: u8,
    /// Bit `i` is set if `normal[i]` is negative.
    pub sign_bits: u8,
}

impl Plane {
    /// A plane with `kind` and `sign_bits` derived from the normal.
    #[inline]
    pub fn new(normal: Vec3, dist: f32) -> Self {
        let kind = normal.iter().position(|&n| n == 1.0).unwrap_or(3) as u8;
        let sign_bits = (0..3).map(|i| u8::from(normal[i] < 0.0) << i).sum();
        Self {
            normal,
            dist,
            kind,
            sign_bits,
        }
    }

    /// How far in front of the plane `point` is.
    #[inline]
    pub(crate) fn height(&self, point: Vec3) -> f32 {
        dot(point, self.normal) - self.dist
    }

    /// The axis that the normal points along, if it does.
    #[inline]
    pub(crate) fn axis(&self) -> Option<usize> {
        (self.kind < 3).then_some(usize::from(self.kind))
    }

    /// Facing the other way. `kind` and `sign_bits` still describe the original.
    #[inline]
    pub(crate) fn reversed(&self) -> Self {
        Self {
            normal: negate(self.normal),
            dist: -self.dist,
            ..*self
        }
    }
}
