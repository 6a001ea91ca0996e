//! A game's collision traps.

use super::refused;
use crate::abi::{self, EntityNumber, SharedEntity, Vec3};
use crate::description::CAPSULE_FLAG;
use crate::services::{self, Served};
use crate::{Description, GameData, List, Text};
use bstr::{BStr, ByteSlice};
use qvm_collision::{
    Area, Bounds, Contents, Entities, Entity, EntityId, EntityShape, Map, ModelIndex, Placement,
    Shape, Sweep, TokenCursor, Trace, World,
};
use qvm_core::Memory;
use std::sync::Arc;

/// Runs a query on the entities. Its choice of reader is made once, so that Quake 3's layout pays
/// nothing for each entity.
macro_rules! with_entities {
    ($game:ident, $memory:ident, |$live:ident| $query:expr) => {
        if $game.converts_entities() {
            let $live = $game.live::<true>($memory);
            $query
        } else {
            let $live = $game.live::<false>($memory);
            $query
        }
    };
}

/// A level's map and linked entities, whose fields are read from guest memory at each query.
#[derive(Clone, Debug)]
pub struct GameWorld {
    world: World,
    data: Option<GameData>,
    /// The bit of `r.sv_flags` that makes an entity a capsule.
    capsule_flag: i32,
    tokens: TokenCursor,
    max_clients: u16,
    found: Scratch,
}

/// Room for the result of a box query. A clone makes its own when it needs some.
#[derive(Debug, Default)]
struct Scratch(Vec<EntityId>);

impl Clone for Scratch {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl GameWorld {
    /// A level about to start, on a server with `max_clients` slots.
    pub fn new(map: Arc<Map>, max_clients: u16) -> Self {
        Self {
            world: World::new(map),
            data: None,
            capsule_flag: capsule_flag(Description::default()),
            tokens: TokenCursor::default(),
            max_clients,
            found: Scratch::default(),
        }
    }

    /// The map, links and portals.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Where the game's arrays are, once it has said.
    pub fn game_data(&self) -> Option<GameData> {
        self.data
    }

    /// The entities as they are now, for the engine's own queries of [`world`](Self::world).
    pub fn entities<'m>(&self, memory: Memory<'m>) -> impl Entities + use<'m> {
        self.live::<true>(memory)
    }

    #[inline]
    fn live<'m, const ANY_LAYOUT: bool>(&self, memory: Memory<'m>) -> Live<'m, ANY_LAYOUT> {
        Live {
            data: self.data,
            capsule_flag: self.capsule_flag,
            memory,
        }
    }

    #[inline]
    fn converts_entities(&self) -> bool {
        self.data.as_ref().is_some_and(GameData::converts_entities)
    }

    #[inline]
    fn sweep(&self, memory: Memory<'_>, sweep: &Sweep, pass: EntityNumber) -> Served<abi::Trace> {
        let pass = EntityId(pass.0);
        let hit = with_entities!(self, memory, |live| self.world.trace(&live, sweep, pass));
        let hit = hit.map_err(refused)?;
        Ok(abi::Trace {
            entity_num: EntityNumber(hit.entity.0),
            ..hit.trace.into()
        })
    }

    fn contact(&self, entity: &SharedEntity, shape: Shape, bounds: Bounds) -> Served<bool> {
        self.world
            .contact(&collider(entity, self.capsule_flag), shape, bounds)
            .map_err(refused)
    }
}

impl services::World for GameWorld {
    fn restart(&mut self) {
        *self = Self::new(self.world.map().clone(), self.max_clients);
    }

    fn max_clients(&self) -> u16 {
        self.max_clients
    }

    fn locate_game_data(&mut self, data: GameData) -> Served {
        self.data = Some(data);
        self.capsule_flag = capsule_flag(data.description());
        Ok(())
    }

    fn set_brush_model(
        &mut self,
        memory: Memory<'_>,
        entity: &mut SharedEntity,
        model: &BStr,
    ) -> Served {
        let number = model.strip_prefix(b"*").and_then(leading_number);
        let found = number.and_then(|n| Some((n, self.world.map().model(ModelIndex(n))?.bounds())));
        let Some((number, bounds)) = found else {
            let shown = &model[..model.len().min(64)];
            return Err(refused(format!("the map has no brush model named {shown}")));
        };
        entity.s.modelindex = number;
        (entity.r.mins, entity.r.maxs) = (bounds.mins, bounds.maxs);
        (entity.r.bmodel, entity.r.contents) = (1, -1);
        self.link(memory, entity)
    }

    #[inline]
    fn trace(
        &mut self,
        memory: Memory<'_>,
        result: &mut abi::Trace,
        start: Vec3,
        mins: Option<Vec3>,
        maxs: Option<Vec3>,
        end: Vec3,
        pass: EntityNumber,
        mask: i32,
    ) -> Served {
        *result = self.sweep(
            memory,
            &moving(Shape::Box, [start, end], [mins, maxs], mask),
            pass,
        )?;
        Ok(())
    }

    fn trace_capsule(
        &mut self,
        memory: Memory<'_>,
        result: &mut abi::Trace,
        start: Vec3,
        mins: Option<Vec3>,
        maxs: Option<Vec3>,
        end: Vec3,
        pass: EntityNumber,
        mask: i32,
    ) -> Served {
        *result = self.sweep(
            memory,
            &moving(Shape::Capsule, [start, end], [mins, maxs], mask),
            pass,
        )?;
        Ok(())
    }

    fn point_contents(
        &mut self,
        memory: Memory<'_>,
        point: Vec3,
        pass: EntityNumber,
    ) -> Served<i32> {
        let pass = EntityId(pass.0);
        let contents = with_entities!(self, memory, |live| self.world.contents(&live, point, pass));
        Ok(contents.map_err(refused)?.0.cast_signed())
    }

    fn in_pvs(&mut self, viewer: Vec3, target: Vec3) -> Served<bool> {
        Ok(self.world.in_pvs(viewer, target))
    }

    fn in_pvs_ignoring_portals(&mut self, viewer: Vec3, target: Vec3) -> Served<bool> {
        Ok(self.world.map().in_pvs(viewer, target))
    }

    fn adjust_area_portal(&mut self, entity: &SharedEntity, open: bool) -> Served {
        self.world
            .adjust_portal(EntityId(entity.s.number.0), open)
            .map_err(refused)
    }

    fn areas_connected(&mut self, first: i32, second: i32) -> Served<bool> {
        let (Ok(first), Ok(second)) = (u32::try_from(first), u32::try_from(second)) else {
            return Ok(false);
        };
        let (last, count) = (first.max(second), self.world.map().area_count());
        if last as usize >= count {
            return Err(refused(format!("there is no area {last} among {count}")));
        }
        Ok(self.world.portals().connected(Area(first), Area(second)))
    }

    fn link(&mut self, memory: Memory<'_>, entity: &mut SharedEntity) -> Served {
        let number = entity.s.number;
        if self
            .data
            .and_then(|data| data.entity_bytes(memory, number))
            .is_none()
        {
            return Err(refused(format!(
                "entity {number} is not in the entity array of the game"
            )));
        }
        let link = self
            .world
            .link(EntityId(number.0), &collider(entity, self.capsule_flag))
            .map_err(refused)?;
        entity.s.solid = link.solid.cast_signed();
        (entity.r.absmin, entity.r.absmax) = (link.abs_bounds.mins, link.abs_bounds.maxs);
        (entity.r.linked, entity.r.linkcount) = (1, entity.r.linkcount.wrapping_add(1));
        Ok(())
    }

    fn unlink(&mut self, entity: &mut SharedEntity) -> Served {
        entity.r.linked = 0;
        self.world
            .unlink(EntityId(entity.s.number.0))
            .map_err(refused)
    }

    fn entities_in_box(
        &mut self,
        memory: Memory<'_>,
        mins: Vec3,
        maxs: Vec3,
        entities: &mut List<EntityNumber>,
    ) -> Served<i32> {
        let (bounds, room) = (
            Bounds::new(mins, maxs),
            entities.room().min(EntityId::COUNT),
        );
        self.found.0.resize(EntityId::COUNT, EntityId::NONE);
        let count = with_entities!(self, memory, |live| {
            self.world
                .entities_in_box(&live, &bounds, &mut self.found.0[..room])
        });
        for id in &self.found.0[..count] {
            entities.push(EntityNumber(id.0));
        }
        Ok(count as i32)
    }

    fn entity_contact(&mut self, mins: Vec3, maxs: Vec3, entity: &SharedEntity) -> Served<bool> {
        self.contact(entity, Shape::Box, Bounds::new(mins, maxs))
    }

    fn entity_contact_capsule(
        &mut self,
        mins: Vec3,
        maxs: Vec3,
        entity: &SharedEntity,
    ) -> Served<bool> {
        self.contact(entity, Shape::Capsule, Bounds::new(mins, maxs))
    }

    fn entity_token(&mut self, token: &mut Text) -> Served<bool> {
        let next = self.tokens.next_token(self.world.map().entity_string());
        token.set(next.unwrap_or_default());
        // Every engine does, and Defrag depends on it.
        token.pad_with_zeros();
        Ok(next.is_some())
    }
}

/// The number that a text starts with, or 0, as C's `atoi` reads it. `None` if it is too large.
fn leading_number(text: &[u8]) -> Option<i32> {
    let text = text.trim_ascii_start();
    let sign = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    match text[sign..]
        .iter()
        .take_while(|it| it.is_ascii_digit())
        .count()
    {
        0 => Some(0),
        digits => text[..sign + digits].to_str().ok()?.parse().ok(),
    }
}

fn capsule_flag(description: Description) -> i32 {
    description.constant(CAPSULE_FLAG).unwrap_or_default()
}

/// The game's entity array, in place. Without `ANY_LAYOUT`, it must have Quake 3's.
struct Live<'m, const ANY_LAYOUT: bool> {
    data: Option<GameData>,
    capsule_flag: i32,
    memory: Memory<'m>,
}

impl<const ANY_LAYOUT: bool> Live<'_, ANY_LAYOUT> {
    /// Takes what a query needs from an entity.
    #[inline(always)]
    fn read<T>(&self, id: EntityId, take: impl Fn(&SharedEntity) -> T) -> Option<T> {
        let (data, number) = (self.data.as_ref()?, EntityNumber(id.0));
        if ANY_LAYOUT && data.converts_entities() {
            return Some(take(&data.entity(self.memory, number)?));
        }
        Some(take(&data.unconverted_entity(self.memory, number)?))
    }
}

impl<const ANY_LAYOUT: bool> Entities for Live<'_, ANY_LAYOUT> {
    #[inline]
    fn entity(&self, id: EntityId) -> Option<Entity> {
        self.read(
            id,
            #[inline(always)]
            |entity| collider(entity, self.capsule_flag),
        )
    }

    #[inline]
    fn abs_bounds(&self, id: EntityId) -> Option<Bounds> {
        self.read(
            id,
            #[inline(always)]
            |entity| Bounds::new(entity.r.absmin, entity.r.absmax),
        )
    }
}

#[inline(always)]
fn collider(SharedEntity { s, r }: &SharedEntity, capsule_flag: i32) -> Entity {
    Entity {
        number: EntityId(s.number.0),
        shape: match (r.bmodel, r.sv_flags & capsule_flag) {
            (0, 0) => EntityShape::Box,
            (0, _) => EntityShape::Capsule,
            _ => EntityShape::Inline(ModelIndex(s.modelindex)),
        },
        bounds: Bounds::new(r.mins, r.maxs),
        contents: Contents(r.contents.cast_unsigned()),
        placement: Placement {
            origin: r.current_origin,
            angles: r.current_angles,
        },
        owner: EntityId(r.owner_num.0),
    }
}

/// A trap's sweep, where a missing corner is the origin.
#[inline]
pub(super) fn moving(
    shape: Shape,
    [start, end]: [Vec3; 2],
    corners: [Option<Vec3>; 2],
    mask: i32,
) -> Sweep {
    let [mins, maxs] = corners.map(Option::unwrap_or_default);
    Sweep {
        start,
        end,
        size: Bounds::new(mins, maxs),
        shape,
        mask: Contents(mask.cast_unsigned()),
    }
}

/// The entity is 0, as in a client's traces.
impl From<Trace> for abi::Trace {
    #[inline]
    fn from(trace: Trace) -> Self {
        let qvm_collision::Plane {
            normal,
            dist,
            kind,
            sign_bits,
        } = trace.plane;
        Self {
            allsolid: trace.all_solid.into(),
            startsolid: trace.start_solid.into(),
            fraction: trace.fraction,
            endpos: trace.end,
            plane: abi::Plane {
                normal,
                dist,
                r#type: kind,
                signbits: sign_bits,
                pad: [0; 2],
            },
            surface_flags: trace.surface.0.cast_signed(),
            contents: trace.contents.0.cast_signed(),
            entity_num: EntityNumber(0),
        }
    }
}
