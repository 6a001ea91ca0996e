//! The planes of one patch. A new plane is replaced by the first earlier one that is close to it,
//! so the order of requests shapes the patch.

use std::ops::Index;

use crate::budget::Budget;
use crate::vector::{cross, dot, normalize, sub};
use crate::{Damage, Plane, Vec3};

/// Eight times what ioquake3 allows, which some published maps exceed.
const MAX_PLANES: usize = 1 << 15;

/// A point no further than this from a plane is on it.
pub(super) const ON_PLANE: f64 = 0.1;
pub(super) const SAME_DIRECTION: f64 = 0.0001;
const SAME_DIST: f64 = 0.02;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PlaneId(usize);

pub(super) struct PlanePool<'a> {
    planes: Vec<Plane>,
    budget: &'a mut Budget,
}

impl<'a> PlanePool<'a> {
    pub fn new(budget: &'a mut Budget) -> Self {
        Self {
            planes: Vec::new(),
            budget,
        }
    }

    /// The plane of a clockwise triangle, unless it has no area.
    pub fn through(&mut self, points: [Vec3; 3]) -> Result<Option<PlaneId>, Damage> {
        let [a, b, c] = points;
        let (normal, area) = normalize(cross(sub(c, a), sub(b, a)));
        if area == 0.0 {
            return Ok(None);
        }
        let fits = |known: &Plane| {
            let off_plane = |&point: &Vec3| f64::from(known.height(point).abs()) > ON_PLANE;
            !(points.iter().any(off_plane) || dot(normal, known.normal) < 0.0)
        };
        self.find_or_add(Plane::new(normal, dot(a, normal)), fits)
            .map(Some)
    }

    /// A plane that matches `plane`, and whether it faces the other way.
    pub fn matching(&mut self, plane: Plane) -> Result<(PlaneId, bool), Damage> {
        let id = self.find_or_add(plane, |known| coplanar(known, &plane))?;
        Ok((id, alike(&self[id], &plane.reversed())))
    }

    fn find_or_add(
        &mut self,
        plane: Plane,
        fits: impl Fn(&Plane) -> bool,
    ) -> Result<PlaneId, Damage> {
        let index = self
            .planes
            .iter()
            .position(fits)
            .unwrap_or(self.planes.len());
        self.budget.spend(index)?;
        if index == self.planes.len() {
            self.planes.push(plane);
            Damage::check_limit(self.planes.len(), MAX_PLANES, "planes in a patch")?;
        }
        Ok(PlaneId(index))
    }
}

impl Index<PlaneId> for PlanePool<'_> {
    type Output = Plane;

    fn index(&self, id: PlaneId) -> &Plane {
        &self.planes[id.0]
    }
}

fn alike(a: &Plane, b: &Plane) -> bool {
    f64::from((a.dist - b.dist).abs()) < SAME_DIST
        && sub(a.normal, b.normal)
            .iter()
            .all(|gap| f64::from(gap.abs()) < SAME_DIRECTION)
}

/// Whether two planes are nearly the same, whichever way they face.
pub(super) fn coplanar(a: &Plane, b: &Plane) -> bool {
    alike(a, b) || alike(a, &b.reversed())
}
