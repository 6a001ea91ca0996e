//! What linking an entity computes.

use std::array::from_fn;

use crate::vector::{length, portable};
use crate::{Area, Bounds, Cluster, Contents, Entity, EntityShape, Leaf, Map};

/// Leaves past this many add no areas or clusters.
const MAX_LEAVES: usize = 128;
const MAX_CLUSTERS: usize = 16;

/// The `solid` of an entity that is an inline model.
const SOLID_MODEL: u32 = 0xff_ffff;

/// Where an entity was last linked.
///
/// After a link, an engine stores `solid` and `abs_bounds` in the entity, sets `r.linked` and
/// adds one to `r.linkcount`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// `s.solid`: the entity's size, packed for the clients' prediction.
    pub solid: u32,
    /// `r.absmin` and `r.absmax`: a box in world space, one unit larger than the entity.
    pub abs_bounds: Bounds,
    /// The first area that it touches, and the last other one.
    pub areas: [Option<Area>; 2],
    /// The last cluster that it touches, if [`clusters`](Self::clusters) is full.
    pub last_cluster: Option<Cluster>,
    clusters: [Cluster; MAX_CLUSTERS],
    cluster_count: usize,
}

impl Link {
    pub(super) fn new(map: &Map, entity: &Entity) -> Self {
        let abs_bounds = abs_bounds(entity);
        let mut leaves = [Leaf::default(); MAX_LEAVES];
        let found = map.leaves_in_box(&abs_bounds, &mut leaves);
        let leaves = &leaves[..found.count];

        let mut areas = leaves.iter().filter_map(|leaf| leaf.area);
        let first_area = areas.next();
        let other_area = areas.rfind(|&area| Some(area) != first_area);

        let mut clusters = [Cluster::default(); MAX_CLUSTERS];
        let mut cluster_count = 0;
        for (slot, cluster) in clusters
            .iter_mut()
            .zip(leaves.iter().filter_map(|leaf| leaf.cluster))
        {
            *slot = cluster;
            cluster_count += 1;
        }
        let last_cluster = found
            .last_with_cluster
            .and_then(|leaf| leaf.cluster)
            .filter(|_| cluster_count == MAX_CLUSTERS);
        Self {
            solid: packed_solid(entity, map.body_contents),
            abs_bounds,
            areas: [first_area, other_area],
            last_cluster,
            clusters,
            cluster_count,
        }
    }

    /// The clusters of the first 16 leaves that it touches and that have one.
    pub fn clusters(&self) -> &[Cluster] {
        &self.clusters[..self.cluster_count]
    }
}

fn abs_bounds(
    Entity {
        shape,
        bounds,
        placement,
        ..
    }: &Entity,
) -> Bounds {
    let local = if matches!(shape, EntityShape::Inline(_)) && placement.is_turned() {
        let radius = length(from_fn(|i| {
            let (low, high) = (bounds.mins[i].abs(), bounds.maxs[i].abs());
            if low > high { low } else { high }
        }));
        Bounds::new([-radius; 3], [radius; 3])
    } else {
        *bounds
    };
    let Bounds { mins, maxs } = local.moved(placement.origin).grown(1.0);
    Bounds::new(mins.map(portable), maxs.map(portable))
}

fn packed_solid(
    Entity {
        shape,
        bounds,
        contents,
        ..
    }: &Entity,
    body_contents: Contents,
) -> u32 {
    if matches!(shape, EntityShape::Inline(_)) {
        return SOLID_MODEL;
    }
    if !contents.intersects(Contents::SOLID | body_contents) {
        return 0;
    }
    // On x86, a size too large for an integer converts to the most negative one.
    let byte = |size: f32| {
        if size < 2_147_483_648.0 {
            (size as u32).clamp(1, 255)
        } else {
            1
        }
    };
    byte(bounds.maxs[2] + 32.0) << 16 | byte(-bounds.mins[2]) << 8 | byte(bounds.maxs[0])
}
