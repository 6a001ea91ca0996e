//! A loaded map.

use std::fmt;
use std::ops::ControlFlow;

use crate::shortcut::Shortcut;
use crate::solids::{Group, Solids};
use crate::tree::Tree;
use crate::visibility::Visibility;
use crate::{Bounds, Cluster, Contents, Leaf, Vec3};

/// The collision data of one level. It never changes, so threads and matches can share it.
pub struct Map {
    pub(crate) solids: Solids,
    pub(crate) tree: Tree,
    pub(crate) shortcut: Shortcut,
    /// Never empty. The first is the world, whose solids are in the tree instead.
    pub(crate) models: Vec<(Bounds, Group)>,
    pub(crate) visibility: Visibility,
    pub(crate) area_count: usize,
    pub(crate) entity_string: Box<[u8]>,
    pub(crate) checksum: u32,
    pub(crate) body_contents: Contents,
}

/// What [`Map::leaves_in_box`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BoxLeaves {
    /// How many leaves were written to the list.
    pub count: usize,
    /// The last leaf that has a cluster, even if the list had no room for it.
    pub last_with_cluster: Option<Leaf>,
}

impl Map {
    /// Fills the boxes of entities on this map with other contents than [`Contents::BODY`], for a
    /// game that numbers its contents differently.
    #[must_use]
    pub fn with_body_contents(mut self, contents: Contents) -> Self {
        self.body_contents = contents;
        self
    }

    /// The checksum of the whole file, which servers publish as `sv_mapChecksum`.
    pub fn checksum(&self) -> u32 {
        self.checksum
    }

    /// The text that describes the map's entities, without its closing NUL. Read it with a
    /// [`TokenCursor`](crate::TokenCursor).
    pub fn entity_string(&self) -> &[u8] {
        &self.entity_string
    }

    /// The number of models, counting the world.
    pub fn model_count(&self) -> usize {
        self.models.len()
    }

    /// The number of visibility clusters.
    pub fn cluster_count(&self) -> usize {
        self.visibility.clusters
    }

    /// The number of areas.
    pub fn area_count(&self) -> usize {
        self.area_count
    }

    /// The leaf that holds `point`.
    pub fn leaf_at(&self, point: Vec3) -> Leaf {
        self.tree.cell_at(point).leaf
    }

    /// Lists the leaves that a box touches, in the engines' order, until `list` is full.
    pub fn leaves_in_box(&self, bounds: &Bounds, list: &mut [Leaf]) -> BoxLeaves {
        let mut found = BoxLeaves {
            count: 0,
            last_with_cluster: None,
        };
        self.tree.cells_in::<()>(bounds, |cell| {
            if cell.leaf.cluster.is_some() {
                found.last_with_cluster = Some(cell.leaf);
            }
            if let Some(slot) = list.get_mut(found.count) {
                *slot = cell.leaf;
                found.count += 1;
            }
            ControlFlow::Continue(())
        });
        found
    }

    /// Whether anything in `target` may be visible from `viewer`, with every door open.
    #[inline]
    pub fn cluster_sees(&self, viewer: Cluster, target: Cluster) -> bool {
        self.visibility.sees(Some(viewer), Some(target))
    }

    /// Whether `target` may be visible from `viewer`, with every door open.
    pub fn in_pvs(&self, viewer: Vec3, target: Vec3) -> bool {
        self.visibility
            .sees(self.leaf_at(viewer).cluster, self.leaf_at(target).cluster)
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map")
            .field("checksum", &self.checksum)
            .field("models", &self.models.len())
            .field("brushes", &self.solids.brushes.len())
            .field("patches", &self.solids.patches.len())
            .finish_non_exhaustive()
    }
}
