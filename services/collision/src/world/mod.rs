//! A map together with the entities linked into it.

mod entity;
mod link;
mod portals;
mod sectors;

use std::array::from_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

pub use entity::{Entities, Entity, EntityShape};
pub use link::Link;
pub use portals::Portals;
use sectors::{SectorId, Sectors};

use crate::vector::add;
use crate::{Bounds, Contents, EntityId, Map, Model, Shape, Sweep, Trace, Vec3, WorldError};

/// The state of one match: where entities are linked and which portals are open.
///
/// The entities themselves belong to the game. Queries read them through [`Entities`].
#[derive(Clone, Debug)]
pub struct World {
    map: Arc<Map>,
    portals: Portals,
    sectors: Sectors,
    /// Up to the last that has been used, so that a clone is small.
    slots: Vec<Slot>,
}

#[derive(Clone, Debug, Default)]
struct Slot {
    /// Outlives unlinking: a door that is gone can still close its portal.
    last_link: Option<Link>,
    sector: Option<SectorId>,
}

/// The result of [`World::trace`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EntityTrace {
    /// The nearest hit, with the solid flags of everything tested.
    pub trace: Trace,
    /// What was hit: an entity's `number`, [`EntityId::WORLD`] or [`EntityId::NONE`].
    pub entity: EntityId,
}

impl EntityTrace {
    /// Only a strictly nearer hit replaces the result, but any hit can add a solid flag.
    fn merge(&mut self, other: Trace, entity: EntityId) {
        if other.fraction < self.trace.fraction {
            let start_solid = self.trace.start_solid || other.start_solid;
            *self = Self {
                trace: Trace {
                    start_solid,
                    ..other
                },
                entity,
            };
        } else if other.all_solid {
            self.trace.all_solid = true;
        } else {
            self.trace.start_solid |= other.start_solid;
        }
    }
}

impl World {
    /// A world with nothing linked and every portal closed.
    pub fn new(map: Arc<Map>) -> Self {
        Self {
            portals: Portals::new(&map),
            sectors: Sectors::new(map.world_model().bounds()),
            slots: Vec::new(),
            map,
        }
    }

    /// The map.
    pub fn map(&self) -> &Arc<Map> {
        &self.map
    }

    /// The state of the area portals.
    pub fn portals(&self) -> &Portals {
        &self.portals
    }

    /// Makes an entity visible to queries where it is now, replacing any earlier link.
    ///
    /// # Errors
    /// If `id` is not from 0 to 1023.
    pub fn link(&mut self, id: EntityId, entity: &Entity) -> Result<Link, WorldError> {
        self.unlink(id)?;
        let link = Link::new(&self.map, entity);
        let sector = self.sectors.insert(id, &link.abs_bounds);
        *self.slot_mut(id)? = Slot {
            last_link: Some(link),
            sector: Some(sector),
        };
        Ok(link)
    }

    /// Hides an entity from queries, if it is linked.
    ///
    /// # Errors
    /// If `id` is not from 0 to 1023.
    pub fn unlink(&mut self, id: EntityId) -> Result<(), WorldError> {
        if let Some(sector) = self.slot_mut(id)?.sector.take() {
            self.sectors.remove(id, sector);
        }
        Ok(())
    }

    /// The link of an entity that is linked now.
    pub fn linked(&self, id: EntityId) -> Option<&Link> {
        let slot = self.slots.get(id.slot()?)?;
        slot.sector.and(slot.last_link.as_ref())
    }

    /// Opens or closes the portal between the two areas that an entity touched when it was last
    /// linked. Does nothing if it touched fewer.
    ///
    /// # Errors
    /// If `id` is not from 0 to 1023, or a portal to be closed is not open.
    pub fn adjust_portal(&mut self, id: EntityId, open: bool) -> Result<(), WorldError> {
        match self.slot_mut(id)?.last_link.map(|link| link.areas) {
            Some([Some(a), Some(b)]) => self.portals.adjust(a, b, open),
            _ => Ok(()),
        }
    }

    /// Whether `target` may be visible from `viewer`, given the doors that are open.
    /// [`Map::in_pvs`] ignores them.
    pub fn in_pvs(&self, viewer: Vec3, target: Vec3) -> bool {
        let (viewer, target) = (self.map.leaf_at(viewer), self.map.leaf_at(target));
        self.map.visibility.sees(viewer.cluster, target.cluster)
            && viewer
                .area
                .zip(target.area)
                .is_some_and(|(a, b)| self.portals.connected(a, b))
    }

    /// Lists the linked entities whose absolute bounds touch a box, in the engines' order, until
    /// `list` is full. Returns how many it wrote.
    pub fn entities_in_box(
        &self,
        entities: &impl Entities,
        bounds: &Bounds,
        list: &mut [EntityId],
    ) -> usize {
        let mut count = 0;
        self.each_in_box(entities, bounds, |id| {
            let Some(slot) = list.get_mut(count) else {
                return Break(());
            };
            *slot = id;
            count += 1;
            Continue(())
        });
        count
    }

    /// Moves a shape until it hits the map or an entity.
    ///
    /// Unless `pass` is [`EntityId::NONE`], the shape passes through that entity, those that it
    /// owns, and those that have the same owner.
    ///
    /// # Errors
    /// If the move comes near an entity that is a capsule or whose model does not exist.
    pub fn trace(
        &self,
        entities: &impl Entities,
        sweep: &Sweep,
        pass: EntityId,
    ) -> Result<EntityTrace, WorldError> {
        let trace = self.map.world_model().trace(sweep);
        let mut nearest = EntityTrace {
            trace,
            entity: if trace.fraction == 1.0 {
                EntityId::NONE
            } else {
                EntityId::WORLD
            },
        };
        if trace.fraction == 0.0 {
            return Ok(nearest);
        }
        let exemption = Exemption::new(entities, pass);
        let failure = self.each_in_box(entities, &swept_bounds(sweep), |id| {
            let blocks = |entity: &Entity| {
                entity.contents.intersects(sweep.mask)
                    && !exemption.is_some_and(|exemption| exemption.covers(id, entity))
            };
            if let Some(entity) = entities.entity(id).filter(blocks) {
                match self.model_of(&entity) {
                    Ok(model) => {
                        nearest.merge(model.trace_placed(sweep, &entity.placement), entity.number)
                    }
                    Err(error) => return Break(Some(error)),
                }
            }
            if nearest.trace.all_solid {
                Break(None)
            } else {
                Continue(())
            }
        });
        failure.flatten().map_or(Ok(nearest), Err)
    }

    /// The contents at `point` of the map and of every entity but `pass`. An entity adds the
    /// contents of its model, not its own.
    ///
    /// # Errors
    /// If the point is near an entity that is a capsule or whose model does not exist.
    pub fn contents(
        &self,
        entities: &impl Entities,
        point: Vec3,
        pass: EntityId,
    ) -> Result<Contents, WorldError> {
        let mut contents = self.map.world_model().contents(point);
        let failure = self.each_in_box(entities, &Bounds::point(point), |id| {
            if let Some(entity) = entities.entity(id).filter(|_| id != pass) {
                match self.model_of(&entity) {
                    Ok(model) => contents |= model.contents_placed(point, &entity.placement),
                    Err(error) => return Break(error),
                }
            }
            Continue(())
        });
        failure.map_or(Ok(contents), Err)
    }

    /// Whether a shape that fills `bounds` in world space touches an entity, linked or not.
    ///
    /// # Errors
    /// If the entity is a capsule or its model does not exist.
    pub fn contact(
        &self,
        entity: &Entity,
        shape: Shape,
        bounds: Bounds,
    ) -> Result<bool, WorldError> {
        let still = Sweep::ray([0.0; 3], [0.0; 3], Contents::ALL).with_shape(shape, bounds);
        Ok(self
            .model_of(entity)?
            .trace_placed(&still, &entity.placement)
            .start_solid)
    }

    fn slot_mut(&mut self, id: EntityId) -> Result<&mut Slot, WorldError> {
        let slot = id.slot().ok_or(WorldError::NoSuchEntity(id))?;
        if slot >= self.slots.len() {
            self.slots.resize_with(slot + 1, Slot::default);
        }
        Ok(&mut self.slots[slot])
    }

    fn model_of(&self, entity: &Entity) -> Result<Model<'_>, WorldError> {
        match entity.shape {
            EntityShape::Box => Ok(self.map.box_model(entity.bounds)),
            EntityShape::Capsule => Err(WorldError::CapsuleEntity(entity.number)),
            EntityShape::Inline(index) => {
                self.map.model(index).ok_or(WorldError::NoSuchModel(index))
            }
        }
    }

    fn each_in_box<B>(
        &self,
        entities: &impl Entities,
        bounds: &Bounds,
        mut visit: impl FnMut(EntityId) -> ControlFlow<B>,
    ) -> Option<B> {
        self.sectors
            .near(bounds, |id| match entities.abs_bounds(id) {
                Some(other) if !other.mostly_misses(bounds) => visit(id),
                _ => Continue(()),
            })
    }
}

/// The entities that a trace passes through.
#[derive(Clone, Copy)]
struct Exemption {
    mover: EntityId,
    owner: EntityId,
}

impl Exemption {
    /// The engines give a mover without an owner this one, so entities owned by −1 are exempt.
    const UNOWNED: EntityId = EntityId(-1);

    fn new(entities: &impl Entities, mover: EntityId) -> Option<Self> {
        (mover != EntityId::NONE).then(|| {
            let owner = entities.entity(mover).map(|entity| entity.owner);
            Self {
                mover,
                owner: owner
                    .filter(|&owner| owner != EntityId::NONE)
                    .unwrap_or(Self::UNOWNED),
            }
        })
    }

    fn covers(self, id: EntityId, entity: &Entity) -> bool {
        id == self.mover || entity.owner == self.mover || entity.owner == self.owner
    }
}

/// The box around the whole move, even past where the map stops it.
fn swept_bounds(
    Sweep {
        start, end, size, ..
    }: &Sweep,
) -> Bounds {
    let low = from_fn(|i| if end[i] > start[i] { start[i] } else { end[i] });
    let high = from_fn(|i| if end[i] > start[i] { end[i] } else { start[i] });
    Bounds::new(add(low, size.mins), add(high, size.maxs)).grown(1.0)
}
