//! Convex polygons, made by cutting down a huge square.

use std::array::from_fn;

use crate::vector::{add, along, cross, dot, lerp, normalize, scale, sub};
use crate::{Plane, Vec3};

/// Half the side of the starting square, and the furthest coordinate at which a facet counts.
pub(crate) const WORLD_EXTENT: f32 = 65535.0;

/// A corner nearer than this to a cutting plane is on it.
const ON_PLANE: f32 = 0.1;

pub(crate) struct Polygon {
    pub corners: Vec<Vec3>,
}

impl Polygon {
    /// The part of `surface` that is behind all of `borders`, if there is any.
    pub fn bounded(surface: &Plane, borders: impl IntoIterator<Item = Plane>) -> Option<Self> {
        borders
            .into_iter()
            .try_fold(Self::covering(surface), |polygon, border| {
                polygon.behind(&border)
            })
    }

    fn covering(plane: &Plane) -> Self {
        let normal = plane.normal;
        let [x, y, z] = normal.map(f32::abs);
        let hint = along(if z > x && z > y { 0 } else { 2 }, 1.0);
        let (up, _) = normalize(add(hint, scale(normal, -dot(hint, normal))));
        let right = scale(cross(up, normal), WORLD_EXTENT);
        let up = scale(up, WORLD_EXTENT);
        let centre = scale(normal, plane.dist);
        let (left, right) = (sub(centre, right), add(centre, right));
        Self {
            corners: vec![add(left, up), add(right, up), sub(right, up), sub(left, up)],
        }
    }

    /// Each corner with the next.
    pub fn edges(&self) -> impl Iterator<Item = (Vec3, Vec3)> {
        self.corners
            .iter()
            .copied()
            .zip(self.corners.iter().copied().cycle().skip(1))
    }

    pub fn reaches_behind(&self, plane: &Plane) -> bool {
        self.corners
            .iter()
            .any(|&corner| plane.height(corner) < -ON_PLANE)
    }

    fn behind(self, plane: &Plane) -> Option<Self> {
        if !self.reaches_behind(plane) {
            return None;
        }
        if !self
            .corners
            .iter()
            .any(|&corner| plane.height(corner) > ON_PLANE)
        {
            return Some(self);
        }
        let mut corners = Vec::with_capacity(self.corners.len() + 1);
        for (from, to) in self.edges() {
            let (near, far) = (plane.height(from), plane.height(to));
            let cut_off = near > ON_PLANE;
            if !cut_off {
                corners.push(from);
            }
            if (cut_off && far < -ON_PLANE) || (near < -ON_PLANE && far > ON_PLANE) {
                let crossing = lerp(from, to, near / (near - far));
                // An axial plane gives one coordinate without rounding.
                corners.push(from_fn(|i| {
                    if plane.normal[i].abs() == 1.0 {
                        plane.dist * plane.normal[i]
                    } else {
                        crossing[i]
                    }
                }));
            }
        }
        Some(Self { corners })
    }
}
