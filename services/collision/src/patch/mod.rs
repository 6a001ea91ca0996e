//! Curved surfaces. A patch is a sheet of one-sided flat facets, with no inside.

mod facet;
mod grid;
mod mesh;
mod planes;

use facet::{Border, Facet};
use grid::Grid;
pub(crate) use grid::MAX_GRID_SIDE;

use crate::budget::Budget;
use crate::probe::{Heights, Overlap, Probe};
use crate::reach::Reach;
use crate::{Bounds, Damage, Material, Plane, SurfaceFlags, Trace, Vec3};

/// What a control point costs to flatten, in plane comparisons.
const POINT_COST: usize = 100;

#[derive(Debug)]
pub(crate) struct Patch {
    pub reach: Reach,
    pub facets: Vec<Facet>,
    surface: SurfaceFlags,
}

impl Patch {
    /// `points` holds an odd number of rows, each of an odd `width`.
    pub fn build(
        points: &[Vec3],
        width: usize,
        material: Material,
        budget: &mut Budget,
    ) -> Result<Self, Damage> {
        budget.spend(points.len() * POINT_COST)?;
        let grid = Grid::flatten(points, width)?;
        let bounds = Bounds::around(grid.rows.iter().flatten().copied()).grown(1.0);
        Ok(Self {
            reach: Reach::new(bounds, material.contents),
            facets: mesh::facets(&grid, budget)?,
            surface: material.surface,
        })
    }

    /// Shortens `trace` if the move runs into the front of the patch sooner.
    pub fn clip(&self, probe: &Probe, trace: &mut Trace) {
        let before = trace.fraction;
        for facet in &self.facets {
            let hit = if probe.is_point {
                facet.stop_ray(probe, trace.fraction)
            } else {
                facet.stop_shape(probe, trace.fraction)
            };
            if let Some(hit) = hit {
                trace.fraction = hit.fraction;
                trace.plane.normal = hit.normal;
                trace.plane.dist = hit.dist;
            }
        }
        if trace.fraction < before {
            trace.surface = self.surface;
            trace.contents = self.reach.contents;
        }
    }

    /// Whether the shape touches the patch where its move starts.
    pub fn touches(&self, probe: &Probe) -> bool {
        let in_front = |plane: &Plane, dist| probe.heights(plane.normal, dist).start > 0.0;
        self.facets.iter().any(
            |Facet {
                 surface, borders, ..
             }| {
                !in_front(surface, probe.face_dist(surface))
                    && !borders
                        .iter()
                        .any(|Border { outward, .. }| in_front(outward, probe.border_dist(outward)))
            },
        )
    }
}

struct Hit {
    fraction: f32,
    normal: Vec3,
    dist: f32,
}

impl Facet {
    /// Treats the facet as a brush of no thickness.
    #[inline]
    fn stop_shape(&self, probe: &Probe, limit: f32) -> Option<Hit> {
        let mut overlap = Overlap::before(limit);
        let dist = probe.face_dist(&self.surface);
        let heights = probe.heights(self.surface.normal, dist);
        overlap.narrow(heights, (&self.surface, dist, false))?;
        for (n, Border { outward, .. }) in self.borders.iter().enumerate() {
            let dist = probe.border_dist(outward);
            let heights = probe.heights(outward.normal, dist);
            overlap.narrow(heights, (outward, dist, n + 1 == self.borders.len()))?;
        }
        let (fraction, (plane, dist, from_behind)) = overlap.entry()?;
        (!from_behind).then_some(Hit {
            fraction,
            normal: plane.normal,
            dist,
        })
    }

    /// A ray hits if it is within every border at the moment that it crosses the surface.
    #[inline]
    fn stop_ray(&self, probe: &Probe, limit: f32) -> Option<Hit> {
        let heights = ray_heights(probe, &self.surface);
        if heights.start <= 0.0 {
            return None;
        }
        let impact = crossing(heights);
        let excludes = |border: &Border| {
            let heights = ray_heights(probe, &border.shared());
            let starts_within = (heights.start <= 0.0) != border.reversed;
            if starts_within {
                crossing(heights) < impact
            } else {
                crossing(heights) > impact
            }
        };
        if impact > limit || self.borders.iter().any(excludes) {
            return None;
        }
        Some(Hit {
            fraction: heights.stop(),
            normal: self.surface.normal,
            dist: self.surface.dist,
        })
    }
}

/// A shape that counts as a point can still have a rounding error's worth of size.
#[inline]
fn ray_heights(probe: &Probe, plane: &Plane) -> Heights {
    let corner = probe.corner_height(plane);
    Heights {
        start: plane.height(probe.start) + corner,
        end: plane.height(probe.end) + corner,
    }
}

/// The fraction at which a ray, extended forwards, crosses a plane.
#[inline]
fn crossing(Heights { start, end }: Heights) -> f32 {
    const NEVER: f32 = 99999.0;
    let fraction = start / (start - end);
    if start == end || fraction <= 0.0 {
        NEVER
    } else {
        fraction
    }
}
