//! The question that a trace asks, and its answer.

use crate::vector::{lerp, portable};
use crate::{Bounds, Contents, Plane, SurfaceFlags, Vec3};

/// The form of the moving object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// An axis-aligned box. One of no size is a point.
    #[default]
    Box,
    /// An upright capsule as tall as the box, and as wide as the box is along x.
    Capsule,
}

/// A shape moving in a straight line. If `start` equals `end`, it tests that position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sweep {
    /// Where the move starts.
    pub start: Vec3,
    /// Where it ends if nothing is in the way.
    pub end: Vec3,
    /// The extent of the shape, relative to its position.
    pub size: Bounds,
    /// The form of the shape.
    pub shape: Shape,
    /// The contents that stop it.
    pub mask: Contents,
}

impl Sweep {
    /// A moving point.
    pub const fn ray(start: Vec3, end: Vec3, mask: Contents) -> Self {
        Self {
            start,
            end,
            size: Bounds::point([0.0; 3]),
            shape: Shape::Box,
            mask,
        }
    }

    /// The same move, made by another shape.
    pub const fn with_shape(self, shape: Shape, size: Bounds) -> Self {
        Self {
            shape,
            size,
            ..self
        }
    }
}

/// How far a [`Sweep`] got, and what stopped it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// The whole move is inside one solid.
    pub all_solid: bool,
    /// The move starts inside a solid.
    pub start_solid: bool,
    /// The part of the move that was made, from 0 to 1.
    pub fraction: f32,
    /// The position reached.
    pub end: Vec3,
    /// The surface that was hit. As in the engines, a patch sets only `normal` and `dist`, and
    /// for a turned model only `normal` is in world space.
    pub plane: Plane,
    /// The flags of that surface.
    pub surface: SurfaceFlags,
    /// The contents of the solid that was hit.
    pub contents: Contents,
}

impl Trace {
    pub(crate) const CLEAR: Self = Self {
        all_solid: false,
        start_solid: false,
        fraction: 1.0,
        end: [0.0; 3],
        plane: Plane {
            normal: [0.0; 3],
            dist: 0.0,
            kind: 0,
            sign_bits: 0,
        },
        surface: SurfaceFlags(0),
        contents: Contents::NONE,
    };

    /// Whether no solid has had any effect on it.
    #[inline]
    pub(crate) fn is_clear(&self) -> bool {
        self.fraction == 1.0 && !self.start_solid
    }

    /// Unlike `==`, this tells the two zeros apart.
    #[inline(always)]
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        let bits = |it: &Self| {
            let [x, y, z] = it.plane.normal;
            [it.fraction, x, y, z, it.plane.dist].map(f32::to_bits)
        };
        self == other && bits(self) == bits(other)
    }

    pub(crate) fn stick_in(&mut self, contents: Contents) {
        self.all_solid = true;
        self.start_solid = true;
        self.fraction = 0.0;
        self.contents = contents;
    }

    /// Ends at its fraction of a move, and a whole move exactly at its end.
    #[inline(always)]
    pub(crate) fn finished_along(self, sweep: &Sweep) -> Self {
        self.finished_at(if self.fraction == 1.0 {
            sweep.end
        } else {
            lerp(sweep.start, sweep.end, self.fraction)
        })
    }

    #[inline(always)]
    pub(crate) fn finished_at(mut self, end: Vec3) -> Self {
        self.end = end.map(portable);
        self.fraction = portable(self.fraction);
        self.plane.normal = self.plane.normal.map(portable);
        self.plane.dist = portable(self.plane.dist);
        self
    }
}
