//! The partition of space, and the three ways to walk it: with a point, a box or a move.

use std::ops::ControlFlow;

use crate::budget::Budget;
use crate::geometry::SKIN;
use crate::probe::Probe;
use crate::reach::Reach;
use crate::solids::{Group, SolidId, Solids, Visited};
use crate::vector::{dot, lerp};
use crate::{Area, Bounds, Cluster, Damage, Lump, MapError, Plane, Trace, Vec3};

/// Bounds the recursion of every walk.
const MAX_DEPTH: usize = 1024;

/// The engines take any shape but a point to reach this far across a slanted plane.
pub(crate) const SLANTED_MARGIN: f32 = 2048.0;

/// A convex cell of the map's partition of space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaf {
    /// Its position in the file's list of leaves.
    pub index: u32,
    /// `None` inside walls and outside the map.
    pub cluster: Option<Cluster>,
    /// `None` inside walls and outside the map.
    pub area: Option<Area>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Child {
    Node(u32),
    Leaf(u32),
}

pub(crate) const ROOT: Child = Child::Node(0);

#[derive(Debug)]
pub(crate) struct Node {
    pub plane: Plane,
    /// In front of the plane, then behind it.
    pub children: [Child; 2],
    /// Covers every solid below the node, so that a move can skip them all.
    pub reach: Reach,
}

#[derive(Debug)]
pub(crate) struct Cell {
    pub leaf: Leaf,
    pub solids: Group,
}

#[derive(Debug)]
pub(crate) struct Tree {
    nodes: Vec<Node>,
    pub cells: Vec<Cell>,
}

impl Tree {
    /// Checks the shape of the tree and fills in each node's reach. Every child must exist.
    pub fn new(
        nodes: Vec<Node>,
        cells: Vec<Cell>,
        references: &mut Budget,
    ) -> Result<Self, MapError> {
        let mut reached = vec![false; nodes.len()];
        reached[0] = true;
        let mut parents_first = vec![(0, 1)];
        let mut next = 0;
        while let Some(&(parent, depth)) = parents_first.get(next) {
            next += 1;
            let blame = |cause: Damage| cause.in_record(Lump::Nodes, parent);
            Damage::check_limit(depth, MAX_DEPTH, "levels of nodes").map_err(blame)?;
            for child in nodes[parent].children {
                match child {
                    Child::Leaf(n) => {
                        let group = &cells[n as usize].solids;
                        references
                            .spend(group.brushes.len() + group.patches.len())
                            .map_err(blame)?;
                    }
                    Child::Node(n) if std::mem::replace(&mut reached[n as usize], true) => {
                        return Err(Damage::NotATree.in_record(Lump::Nodes, n as usize));
                    }
                    Child::Node(n) => parents_first.push((n as usize, depth + 1)),
                }
            }
        }
        let mut tree = Self { nodes, cells };
        for (n, _) in parents_first.into_iter().rev() {
            let [front, back] = tree.nodes[n].children.map(|child| match child {
                Child::Node(n) => tree.nodes[n as usize].reach,
                Child::Leaf(n) => tree.cells[n as usize].solids.reach,
            });
            tree.nodes[n].reach = front.union(back);
        }
        Ok(tree)
    }

    pub fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    /// The solids that any leaf lists, each once.
    pub fn listed_solids(&self, solids: &Solids) -> Vec<SolidId> {
        let mut is_listed = vec![false; solids.count()];
        let members = self.cells.iter().flat_map(|it| solids.members(&it.solids));
        let is_new = |id: &SolidId| !std::mem::replace(&mut is_listed[id.0 as usize], true);
        members.filter(is_new).collect()
    }

    pub fn cell_at(&self, point: Vec3) -> &Cell {
        let mut at = ROOT;
        loop {
            match at {
                Child::Leaf(n) => return &self.cells[n as usize],
                Child::Node(n) => {
                    let node = &self.nodes[n as usize];
                    at = node.children[usize::from(node.height(point) < 0.0)];
                }
            }
        }
    }

    /// Visits the cells that a box touches, front ones first.
    pub fn cells_in<B>(
        &self,
        bounds: &Bounds,
        mut visit: impl FnMut(&Cell) -> ControlFlow<B>,
    ) -> Option<B> {
        self.cells_below(ROOT, bounds, &mut visit).break_value()
    }

    fn cells_below<B>(
        &self,
        mut at: Child,
        bounds: &Bounds,
        visit: &mut impl FnMut(&Cell) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        loop {
            let node = match at {
                Child::Leaf(n) => return visit(&self.cells[n as usize]),
                Child::Node(n) => &self.nodes[n as usize],
            };
            at = match node.child_holding(bounds) {
                Some(child) => child,
                None => {
                    self.cells_below(node.children[0], bounds, visit)?;
                    node.children[1]
                }
            };
        }
    }

    /// Shortens `trace` to the first solid that the move runs into.
    pub fn clip(&self, solids: &Solids, probe: &Probe, visited: &mut Visited, trace: &mut Trace) {
        let (axial_margins, slanted_margin) = if probe.is_point {
            ([0.0; 3], 0.0)
        } else {
            (probe.size.maxs, SLANTED_MARGIN)
        };
        let whole = Stretch {
            from: Waypoint {
                fraction: 0.0,
                position: probe.start,
            },
            to: Waypoint {
                fraction: 1.0,
                position: probe.end,
            },
        };
        Walk {
            tree: self,
            solids,
            probe,
            axial_margins,
            slanted_margin,
            visited,
            trace,
        }
        .descend(ROOT, whole);
    }
}

impl Node {
    /// Stands in for a damaged node that is not in the tree.
    pub fn blank() -> Self {
        Self {
            plane: Plane::default(),
            children: [Child::Leaf(0); 2],
            reach: Reach::NOTHING,
        }
    }

    #[inline]
    fn height(&self, point: Vec3) -> f32 {
        match self.plane.axis() {
            Some(axis) => point[axis] - self.plane.dist,
            None => self.plane.height(point),
        }
    }

    /// The child that holds the whole box, unless the plane cuts it.
    #[inline]
    fn child_holding(&self, bounds: &Bounds) -> Option<Child> {
        let Self {
            plane,
            children: [front, back],
            ..
        } = self;
        if let Some(axis) = plane.axis() {
            return if bounds.mins[axis] >= plane.dist {
                Some(*front)
            } else {
                (bounds.maxs[axis] <= plane.dist).then_some(*back)
            };
        }
        let pokes_front = dot(plane.normal, bounds.rear_corner(!plane.sign_bits)) >= plane.dist;
        let pokes_back = dot(plane.normal, bounds.rear_corner(plane.sign_bits)) < plane.dist;
        (pokes_front != pokes_back).then_some(if pokes_front { *front } else { *back })
    }
}

#[derive(Clone, Copy)]
struct Waypoint {
    fraction: f32,
    position: Vec3,
}

/// A part of a move.
#[derive(Clone, Copy)]
struct Stretch {
    from: Waypoint,
    to: Waypoint,
}

impl Stretch {
    #[inline]
    fn at(&self, share: f32) -> Waypoint {
        let Self { from, to } = self;
        let share = share.clamp(0.0, 1.0);
        Waypoint {
            fraction: from.fraction + (to.fraction - from.fraction) * share,
            position: lerp(from.position, to.position, share),
        }
    }
}

/// How a stretch divides at a plane. The two parts overlap where the shape is on both sides.
struct Split {
    near_side: usize,
    near_until: f32,
    far_from: f32,
}

impl Split {
    #[inline]
    fn new(from: f32, to: f32, margin: f32) -> Self {
        let inverse = f64::from(1.0 / (from - to));
        let share =
            |height: f32, skin: f32| ((f64::from(height) + f64::from(skin)) * inverse) as f32;
        if from < to {
            Self {
                near_side: 1,
                near_until: share(from - margin, SKIN),
                far_from: share(from + margin, SKIN),
            }
        } else if from > to {
            Self {
                near_side: 0,
                near_until: share(from + margin, SKIN),
                far_from: share(from - margin, -SKIN),
            }
        } else {
            Self {
                near_side: 0,
                near_until: 1.0,
                far_from: 0.0,
            }
        }
    }
}

struct Walk<'a, 'v> {
    tree: &'a Tree,
    solids: &'a Solids,
    probe: &'a Probe,
    axial_margins: Vec3,
    slanted_margin: f32,
    visited: &'a mut Visited<'v>,
    trace: &'a mut Trace,
}

impl Walk<'_, '_> {
    fn descend(&mut self, mut at: Child, mut stretch: Stretch) {
        loop {
            if self.trace.fraction <= stretch.from.fraction {
                return;
            }
            let node = match at {
                Child::Node(n) => &self.tree.nodes[n as usize],
                Child::Leaf(n) => {
                    let group = &self.tree.cells[n as usize].solids;
                    return self
                        .solids
                        .clip(group, self.probe, self.visited, self.trace);
                }
            };
            let (from, to) = (
                node.height(stretch.from.position),
                node.height(stretch.to.position),
            );
            let margin = node
                .plane
                .axis()
                .map_or(self.slanted_margin, |axis| self.axial_margins[axis]);
            let clear = margin + 1.0;
            if from >= clear && to >= clear {
                at = node.children[0];
            } else if from < -clear && to < -clear {
                at = node.children[1];
            } else if node.reach.concerns(self.probe) {
                let split = Split::new(from, to, margin);
                self.descend(
                    node.children[split.near_side],
                    Stretch {
                        to: stretch.at(split.near_until),
                        ..stretch
                    },
                );
                stretch.from = stretch.at(split.far_from);
                at = node.children[1 - split.near_side];
            } else {
                return;
            }
        }
    }
}
