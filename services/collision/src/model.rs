//! Traces and contents queries against one obstacle.

use std::ops::ControlFlow;

use crate::brush::{Brush, box_model_sides};
use crate::placement::Rotation;
use crate::probe::{Capsule, Probe};
use crate::reach::Reach;
use crate::solids::{Group, Visited};
use crate::vector::{add, lerp, sub};
use crate::{Bounds, Contents, Map, ModelIndex, Placement, Sweep, Trace, Vec3};

/// The engines' position test ignores any further leaves that the shape touches.
const POSITION_TEST_LEAVES: usize = 1024;

/// An obstacle: a map's fixed geometry, one of its inline models such as a door, or a box.
#[derive(Clone, Copy, Debug)]
pub struct Model<'a> {
    pub(crate) body: Body<'a>,
    pub(crate) bounds: Bounds,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Body<'a> {
    World(&'a Map),
    Inline(&'a Map, &'a Group),
    Box(Contents),
}

impl Map {
    /// The fixed geometry.
    pub fn world_model(&self) -> Model<'_> {
        Model {
            body: Body::World(self),
            bounds: self.models[0].0,
        }
    }

    /// As [`Model::from_box`], but with this map's [body contents](Self::with_body_contents).
    pub fn box_model(&self, bounds: Bounds) -> Model<'_> {
        Model {
            body: Body::Box(self.body_contents),
            bounds,
        }
    }

    /// The world or an inline model, if the map has it.
    pub fn model(&self, index: ModelIndex) -> Option<Model<'_>> {
        if index.0 == 0 {
            return Some(self.world_model());
        }
        let (bounds, group) = self.models.get(usize::try_from(index.0).ok()?)?;
        Some(Model {
            body: Body::Inline(self, group),
            bounds: *bounds,
        })
    }
}

impl Model<'_> {
    /// A box filled with [`Contents::BODY`]. It can be moved, but never turns.
    pub fn from_box(bounds: Bounds) -> Self {
        Self {
            body: Body::Box(Contents::BODY),
            bounds,
        }
    }

    /// The model's extent. That of a map's model is one unit larger than the file says.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// Moves a shape until it hits the model.
    pub fn trace(&self, sweep: &Sweep) -> Trace {
        if let Body::World(map) = self.body
            && let Some(trace) = map.shortcut.trace(&map.solids, sweep)
        {
            return trace.finished_along(sweep);
        }
        self.trace_by_walking(sweep)
    }

    /// The same without the shortcut for short moves, which tests compare with this.
    #[doc(hidden)]
    pub fn trace_by_walking(&self, sweep: &Sweep) -> Trace {
        let capsule = Capsule::fitting(sweep.shape, &sweep.size.centred().1);
        let probe = Probe::new(sweep, capsule);
        self.collide(&probe).finished_along(sweep)
    }

    /// Moves a shape until it hits the model, which is moved and turned. As in the engines, a
    /// moving box turns with the model.
    pub fn trace_placed(&self, sweep: &Sweep, placement: &Placement) -> Trace {
        let rotation = self.rotation(placement);
        let (centre, size) = sweep.size.centred();
        let [start, end] = [sweep.start, sweep.end].map(|point| {
            let moved = sub(add(point, centre), placement.origin);
            rotation
                .as_ref()
                .map_or(moved, |rotation| rotation.to_model(moved))
        });
        let mut capsule = Capsule::fitting(sweep.shape, &size);
        if let (Some(capsule), Some(rotation)) = (&mut capsule, &rotation) {
            capsule.axis = rotation.capsule_axis(capsule.axis[2]);
        }
        let mut trace = self.collide(&Probe::new(
            &Sweep {
                start,
                end,
                size,
                ..*sweep
            },
            capsule,
        ));
        if let Some(rotation) = rotation.filter(|_| trace.fraction != 1.0) {
            trace.plane.normal = rotation.to_world(trace.plane.normal);
        }
        trace.finished_at(lerp(sweep.start, sweep.end, trace.fraction))
    }

    /// The contents of all brushes that hold `point`. Patches hold nothing.
    pub fn contents(&self, point: Vec3) -> Contents {
        match self.body {
            Body::World(map) => map.solids.contents(&map.tree.cell_at(point).solids, point),
            Body::Inline(map, group) => map.solids.contents(group, point),
            Body::Box(contents) => {
                let near = !self.bounds.with_skin().misses(&Bounds::point(point));
                if near && self.with_box_brush(contents, |brush| brush.holds(point)) {
                    contents
                } else {
                    Contents::NONE
                }
            }
        }
    }

    /// The contents at `point` of the model, which is moved and turned.
    pub fn contents_placed(&self, point: Vec3, placement: &Placement) -> Contents {
        let moved = sub(point, placement.origin);
        self.contents(
            self.rotation(placement)
                .map_or(moved, |rotation| rotation.to_model(moved)),
        )
    }

    fn rotation(&self, placement: &Placement) -> Option<Rotation> {
        (placement.is_turned() && !matches!(self.body, Body::Box(_)))
            .then(|| Rotation::new(placement.angles))
    }

    fn with_box_brush<T>(&self, contents: Contents, query: impl FnOnce(Brush) -> T) -> T {
        query(Brush {
            sides: &box_model_sides(&self.bounds),
            bounds: &self.bounds,
            contents,
        })
    }

    fn collide(&self, probe: &Probe) -> Trace {
        let mut trace = Trace::CLEAR;
        if !probe.is_still {
            self.clip(probe, &mut trace);
        } else if let Some(contents) = self.touched(probe) {
            trace.stick_in(contents);
        }
        trace
    }

    fn clip(&self, probe: &Probe, trace: &mut Trace) {
        match self.body {
            Body::World(Map { tree, solids, .. }) => {
                solids.with_visited(|visited| tree.clip(solids, probe, visited, trace))
            }
            Body::Inline(map, group) => {
                map.solids
                    .clip(group, probe, &mut Visited::untracked(), trace)
            }
            Body::Box(contents) => {
                if Reach::new(self.bounds, contents).concerns(probe) {
                    self.with_box_brush(contents, |brush| brush.clip(probe, trace));
                }
            }
        }
    }

    fn touched(&self, probe: &Probe) -> Option<Contents> {
        match self.body {
            Body::World(map) => touched_in_world(map, probe),
            Body::Inline(map, group) => map.solids.touched(group, probe, &mut Visited::untracked()),
            Body::Box(contents) => (probe.mask.intersects(contents)
                && !probe.swept.misses(&self.bounds))
            .then_some(contents),
        }
    }
}

fn touched_in_world(map: &Map, probe: &Probe) -> Option<Contents> {
    let mut found = None;
    let mut leaves = 0;
    map.solids.with_visited(|visited| {
        map.tree
            .cells_in(&probe.size.moved(probe.start).grown(1.0), |cell| {
                found = map.solids.touched(&cell.solids, probe, visited);
                leaves += 1;
                if found.is_some() || leaves == POSITION_TEST_LEAVES {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
    });
    found
}
