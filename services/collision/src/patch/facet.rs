//! Makes one flat piece of a patch, with the bevels that let a box slide round its edges.

use super::planes::{ON_PLANE, PlaneId, PlanePool, SAME_DIRECTION, coplanar};
use crate::polygon::{Polygon, WORLD_EXTENT};
use crate::vector::{along, cross, dot, normalize, sub};
use crate::{Bounds, Damage, Plane, Vec3};

/// The engines leave out any further borders, even the back face.
const MAX_BORDERS: usize = 26;

#[derive(Clone, Copy, Debug)]
pub(super) struct Border {
    /// Faces away from the facet.
    pub outward: Plane,
    /// Whether that is the reverse of the patch's shared plane, which decides ties.
    pub reversed: bool,
}

impl Border {
    fn new(shared: Plane, reversed: bool) -> Self {
        Self {
            outward: if reversed { shared.reversed() } else { shared },
            reversed,
        }
    }

    /// Turns a plane to face away from a facet's corners, unless they are all on it.
    fn around(shared: Plane, corners: &[Vec3]) -> Option<Self> {
        let heights = || {
            corners
                .iter()
                .map(|&corner| f64::from(shared.height(corner)))
        };
        let in_front = heights().any(|height| height > ON_PLANE);
        let behind = heights().any(|height| height < -ON_PLANE);
        (in_front || behind).then(|| Self::new(shared, !behind))
    }

    #[inline]
    pub fn shared(&self) -> Plane {
        if self.reversed {
            self.outward.reversed()
        } else {
            self.outward
        }
    }
}

#[derive(Debug)]
pub(crate) struct Facet {
    pub(crate) surface: Plane,
    /// The edges, then the bevels, then the back face.
    pub(super) borders: Vec<Border>,
    edge_count: usize,
}

impl Facet {
    /// `None` if a plane is missing or the planes enclose no finite area.
    pub(super) fn build(
        surface: Option<PlaneId>,
        edges: &[Option<PlaneId>],
        corners: &[Vec3],
        pool: &mut PlanePool,
    ) -> Result<Option<Self>, Damage> {
        // A point that is not finite often just loses its facets. This is what the engines refuse.
        let has_no_direction = |id: PlaneId| pool[id].normal.iter().all(|part| part.is_nan());
        if surface.is_some_and(has_no_direction) {
            return Err(Damage::NotFinite);
        }
        let borders: Option<Vec<_>> = edges
            .iter()
            .map(|&edge| Border::around(pool[edge?], corners))
            .collect();
        let (Some(surface), Some(borders)) = (surface, borders) else {
            return Ok(None);
        };
        let mut facet = Self {
            surface: pool[surface],
            borders,
            edge_count: edges.len(),
        };
        if !facet
            .outline()
            .is_some_and(|outline| fits_in_world(&outline))
        {
            return Ok(None);
        }
        // Far from the origin, rounding can make the surface one of its own edges.
        let true_edges = edges
            .iter()
            .zip(&facet.borders)
            .filter(|(edge, _)| **edge != Some(surface));
        if let Some(outline) =
            Polygon::bounded(&facet.surface, true_edges.map(|(_, border)| border.outward))
        {
            facet.bevel(&outline, pool)?;
        }
        Ok(Some(facet))
    }

    pub(crate) fn outline(&self) -> Option<Polygon> {
        Polygon::bounded(
            &self.surface,
            self.borders[..self.edge_count]
                .iter()
                .map(|border| border.outward),
        )
    }

    fn bevel(&mut self, outline: &Polygon, pool: &mut PlanePool) -> Result<(), Damage> {
        for plane in box_bevels(outline) {
            let border = self.new_border(plane, pool)?;
            self.borders.extend(border);
        }
        for plane in edge_bevels(outline) {
            let border = self.new_border(plane, pool)?;
            self.borders
                .extend(border.filter(|border| outline.reaches_behind(&border.outward)));
        }
        if self.borders.len() < MAX_BORDERS {
            self.borders.push(Border::new(self.surface, true));
        }
        self.borders.shrink_to_fit();
        Ok(())
    }

    /// `plane` as a border, if the facet has room and nothing like it.
    fn new_border(&self, plane: Plane, pool: &mut PlanePool) -> Result<Option<Border>, Damage> {
        if self.borders.len() == MAX_BORDERS
            || coplanar(&self.surface, &plane)
            || self
                .borders
                .iter()
                .any(|border| coplanar(&border.outward, &plane))
        {
            return Ok(None);
        }
        let (shared, reversed) = pool.matching(plane)?;
        Ok(Some(Border::new(pool[shared], reversed)))
    }
}

fn fits_in_world(outline: &Polygon) -> bool {
    let Bounds { mins, maxs } = Bounds::around(outline.corners.iter().copied());
    (0..3).all(|i| {
        maxs[i] - mins[i] <= WORLD_EXTENT && mins[i] < WORLD_EXTENT && maxs[i] > -WORLD_EXTENT
    })
}

fn axis_directions() -> impl Iterator<Item = (usize, f32)> {
    (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)])
}

/// The faces of the outline's bounding box.
fn box_bevels(outline: &Polygon) -> impl Iterator<Item = Plane> {
    let Bounds { mins, maxs } = Bounds::around(outline.corners.iter().copied());
    axis_directions().map(move |(axis, sign)| {
        Plane::new(
            along(axis, sign),
            if sign < 0.0 { -mins[axis] } else { maxs[axis] },
        )
    })
}

/// The planes that hold a slanted edge, run along an axis, and have the whole outline behind them.
fn edge_bevels(outline: &Polygon) -> impl Iterator<Item = Plane> {
    let slanted = outline.edges().filter_map(|(from, to)| {
        let (direction, length) = normalize(sub(from, to));
        let axial = direction
            .iter()
            .any(|part| f64::from((part.abs() - 1.0).abs()) < SAME_DIRECTION);
        (length >= 0.5 && !axial).then_some((from, direction))
    });
    let planes = slanted.flat_map(|(corner, direction)| {
        axis_directions().filter_map(move |(axis, sign)| {
            let (normal, sine) = normalize(cross(direction, along(axis, sign)));
            (sine >= 0.5).then(|| Plane::new(normal, dot(corner, normal)))
        })
    });
    planes.filter(|plane| {
        !outline
            .corners
            .iter()
            .any(|&corner| f64::from(plane.height(corner)) > ON_PLANE)
    })
}
