//! The outline of a map seen from above.

use std::collections::BTreeSet;

use crate::budget::Budget;
use crate::polygon::Polygon;
use crate::vector::{add, along, lerp, scale};
use crate::{Bounds, Contents, Damage, Lump, Map, MapError, Plane, Vec3};

/// The least upward part of the normal of a surface that players can stand on.
const WALKABLE: f32 = 0.7;

/// How far above a floor there must be playable space.
const CLEARANCE: f32 = 2.0;

const MAX_STEPS: usize = 1 << 30;

/// What keeping a floor and finding the leaves above it costs, in steps.
const FLOOR_COST: usize = 2000;

impl Map {
    /// The convex polygons that players can stand on, lowest first, so that painting them in order
    /// draws the map from above. They are the upward faces of the world's solid brushes and
    /// patches, except those buried in a wall or facing the void, such as the top of the roof.
    ///
    /// # Errors
    /// If the map has so many brushes of so many sides that this would take more than seconds.
    pub fn floors(&self) -> Result<Vec<Vec<Vec3>>, MapError> {
        let groups = || self.tree.cells.iter().map(|cell| &cell.solids);
        let brushes: BTreeSet<_> = groups().flat_map(|group| &group.brushes).collect();
        let patches: BTreeSet<_> = groups().flat_map(|group| &group.patches).collect();
        let mut steps = Budget::new(MAX_STEPS, "steps of outlining floors");
        let mut polygons = Vec::new();

        for &n in brushes {
            let brush = self.solids.brush(&self.solids.brushes[n as usize]);
            let planes = || brush.sides.iter().map(|side| side.plane);
            for top in planes().filter(|plane| is_floor(plane, brush.contents)) {
                let cost = brush
                    .sides
                    .len()
                    .saturating_pow(2)
                    .saturating_add(FLOOR_COST);
                steps
                    .spend(cost)
                    .map_err(|cause: Damage| cause.in_record(Lump::Brushes, n as usize))?;
                polygons.extend(Polygon::bounded(
                    &top,
                    planes().filter(|plane| *plane != top),
                ));
            }
        }
        for patch in patches
            .into_iter()
            .map(|&n| &self.solids.patches[n as usize])
        {
            let tops = patch
                .facets
                .iter()
                .filter(|facet| is_floor(&facet.surface, patch.reach.contents));
            polygons.extend(tops.filter_map(|facet| facet.outline()));
        }

        let mut floors: Vec<_> = polygons
            .into_iter()
            .map(|polygon| polygon.corners)
            .collect();
        floors.retain(|corners| {
            corners.as_flattened().iter().all(|part| part.is_finite()) && self.is_exposed(corners)
        });
        floors.sort_by(|a, b| centre(a)[2].total_cmp(&centre(b)[2]));
        Ok(floors)
    }

    /// Samples the space above a polygon's centre and near each of its corners.
    fn is_exposed(&self, corners: &[Vec3]) -> bool {
        let centre = centre(corners);
        let samples = corners
            .iter()
            .map(|&corner| lerp(centre, corner, 0.75))
            .chain([centre]);
        samples
            .map(|point| add(point, along(2, CLEARANCE)))
            .any(|point| {
                !self.world_model().bounds().misses(&Bounds::point(point))
                    && self.leaf_at(point).cluster.is_some()
            })
    }
}

fn is_floor(plane: &Plane, contents: Contents) -> bool {
    contents.intersects(Contents::SOLID) && plane.normal[2] >= WALKABLE
}

fn centre(corners: &[Vec3]) -> Vec3 {
    scale(
        corners.iter().copied().fold([0.0; 3], add),
        1.0 / corners.len() as f32,
    )
}
