//! Linking, and queries that include entities. Expected bits are the engines'.

use std::collections::BTreeMap;
use std::sync::Arc;

use qvm_collision::{
    Area, Bounds, Cluster, Contents, Entities, Entity, EntityId, EntityShape, EntityTrace, Link,
    Map, ModelIndex, Placement, Shape, Sweep, World, WorldError,
};

use crate::recording::describe;
use crate::sample;

const SKY: f32 = 20000.0;
const NONE: i32 = EntityId::NONE.0;

pub struct Game {
    pub world: World,
    entities: BTreeMap<i32, (Entity, Bounds)>,
}

impl Entities for Game {
    fn entity(&self, id: EntityId) -> Option<Entity> {
        Some(self.entities.get(&id.0)?.0)
    }

    fn abs_bounds(&self, id: EntityId) -> Option<Bounds> {
        Some(self.entities.get(&id.0)?.1)
    }
}

pub fn cube(number: i32, x: f32, half: f32) -> Entity {
    Entity {
        number: EntityId(number),
        shape: EntityShape::Box,
        bounds: Bounds::new([-half; 3], [half; 3]),
        contents: Contents::BODY,
        placement: Placement::at([x, 0.0, SKY]),
        owner: EntityId::NONE,
    }
}

pub fn door(number: i32, placement: Placement) -> Entity {
    let bounds = Bounds::new([-9.0, -65.0, -1.0], [9.0, 65.0, 129.0]);
    Entity {
        shape: EntityShape::Inline(ModelIndex(1)),
        bounds,
        contents: Contents::ALL,
        placement,
        ..cube(number, 0.0, 0.0)
    }
}

impl Game {
    pub fn with(entities: impl IntoIterator<Item = Entity>) -> Self {
        let mut game = Self {
            world: World::new(Arc::new(Map::load(sample::BSP).unwrap())),
            entities: BTreeMap::new(),
        };
        for entity in entities {
            game.link(entity);
        }
        game
    }

    pub fn link(&mut self, entity: Entity) -> Link {
        let link = self.world.link(entity.number, &entity).unwrap();
        self.entities
            .insert(entity.number.0, (entity, link.abs_bounds));
        link
    }

    fn try_ray(&self, from: f32, to: f32, pass: i32) -> Result<EntityTrace, WorldError> {
        let sweep = Sweep::ray(
            [from, 0.0, SKY],
            [to, 0.0, SKY],
            Contents::SOLID | Contents::BODY,
        );
        self.world.trace(self, &sweep, EntityId(pass))
    }

    /// The entity hit, `all_solid` and `start_solid`.
    fn ray(&self, from: f32, to: f32, pass: i32) -> (i32, bool, bool) {
        let hit = self.try_ray(from, to, pass).unwrap();
        (hit.entity.0, hit.trace.all_solid, hit.trace.start_solid)
    }

    fn listed(&self, bounds: Bounds, room: usize) -> Vec<i32> {
        let mut list = vec![EntityId::NONE; room];
        let count = self.world.entities_in_box(self, &bounds, &mut list);
        list[..count].iter().map(|id| id.0).collect()
    }
}

#[test]
fn linking_packs_the_size_and_grows_the_bounds() {
    let mut game = Game::with([]);
    for (half, solid) in [
        (0.0, 0x200101),
        (15.875, 0x2f0f0f),
        (224.0, 0xffe0e0),
        (300.0, 0xffffff),
        (3e9, 0x010101),
    ] {
        assert_eq!(game.link(cube(70, 8.0, half)).solid, solid);
    }
    let link = game.link(Entity {
        contents: Contents::TRIGGER,
        ..cube(70, 8.0, 16.0)
    });
    assert_eq!(link.solid, 0);
    assert_eq!(
        link.abs_bounds,
        Bounds::new([-9.0, -17.0, SKY - 17.0], [25.0, 17.0, SKY + 17.0])
    );
    assert_eq!(link.clusters(), [Cluster(1), Cluster(0)]);

    let turned = door(
        70,
        Placement {
            origin: [0.0; 3],
            angles: [0.0, 1.0, 0.0],
        },
    );
    let link = game.link(Entity {
        bounds: Bounds::new([-2.0, -1.0, 0.0], [1.0, 3.0, 6.0]),
        ..turned
    });
    assert_eq!(
        (link.solid, link.abs_bounds),
        (0xffffff, Bounds::new([-8.0; 3], [8.0; 3]))
    );
}

#[test]
fn a_ray_stops_at_a_box() {
    let hit = Game::with([cube(70, 0.0, 16.0)])
        .try_ray(-100.0, 100.0, NONE)
        .unwrap();
    assert_eq!(hit.entity, EntityId(70));
    assert_eq!(
        describe(&hit.trace),
        "0 0 3ed6b852 c1810000,0,469c4000 bf800000,0,0 41800000 3 1 0 2000000"
    );
}

#[test]
fn the_world_wins_ties_and_ends_the_trace_at_fraction_zero() {
    let level_with_floor = Entity {
        placement: Placement::at([0.0, 0.0, -16.0]),
        ..cube(70, 0.0, 16.0)
    };
    let mut game = Game::with([level_with_floor]);
    let fall = |game: &Game, z| {
        game.world
            .trace(
                game,
                &Sweep::ray([0.0, 0.0, z], [0.0, 0.0, -8.0], Contents::ALL),
                EntityId::NONE,
            )
            .unwrap()
    };
    assert_eq!(fall(&game, 8.0).entity, EntityId::WORLD);

    game.link(Entity {
        placement: Placement::default(),
        ..cube(70, 0.0, 16.0)
    });
    assert_eq!(fall(&game, 8.0).entity, EntityId(70));
    let blocked = fall(&game, 0.0625);
    assert_eq!(
        (blocked.entity, blocked.trace.all_solid),
        (EntityId::WORLD, false)
    );
}

#[test]
fn the_last_entity_linked_wins_a_tie() {
    let mut game = Game::with([70, 71, 72].map(|number| cube(number, 0.0, 16.0)));
    assert_eq!(game.ray(-100.0, 100.0, NONE).0, 72);
    game.link(cube(70, 0.0, 16.0));
    assert_eq!(game.ray(-100.0, 100.0, NONE).0, 70);
    game.world.unlink(EntityId(70)).unwrap();
    assert_eq!(game.ray(-100.0, 100.0, NONE).0, 72);
    assert!(game.world.linked(EntityId(70)).is_none() && game.world.linked(EntityId(71)).is_some());
}

#[test]
fn a_trace_passes_its_children_and_siblings_but_not_its_owner() {
    let owned = |number, x| Entity {
        owner: EntityId(71),
        ..cube(number, x, 16.0)
    };
    let game = Game::with([
        owned(70, 0.0),
        cube(71, 64.0, 16.0),
        owned(72, 128.0),
        cube(73, 192.0, 16.0),
    ]);
    for (from, pass, hit) in [
        (-100.0, NONE, 70),
        (-100.0, 71, 73),
        (-100.0, 70, 71),
        (100.0, 70, 73),
        (-100.0, 73, 70),
        (-100.0, -1, 70),
    ] {
        assert_eq!(
            game.ray(from, 300.0, pass).0,
            hit,
            "from {from} passing {pass}"
        );
    }
}

#[test]
fn solid_flags_accumulate() {
    let game = Game::with([cube(70, 0.0, 16.0), cube(71, 64.0, 16.0)]);
    assert_eq!(game.ray(0.0, 100.0, NONE), (71, false, true));
    assert_eq!(game.ray(0.0, 30.0, NONE), (NONE, false, true));
    let (against, around) = (cube(70, 16.0625, 16.0), cube(71, 0.0, 64.0));
    assert_eq!(
        Game::with([against, around]).ray(0.0, 30.0, NONE),
        (71, true, true)
    );
    assert_eq!(
        Game::with([around, against]).ray(0.0, 30.0, NONE),
        (70, true, false)
    );
}

#[test]
fn queries_see_fields_that_changed_since_the_link() {
    let mut game = Game::with([cube(70, 0.0, 16.0)]);
    game.entities.get_mut(&70).unwrap().0.placement.origin[0] = 40.0;
    assert_eq!(
        game.try_ray(-100.0, 100.0, NONE).unwrap().trace.end[0],
        23.875
    );
    assert_eq!(game.ray(100.0, 30.0, NONE).0, NONE);
    game.entities.get_mut(&70).unwrap().1.maxs[0] = 60.0;
    assert_eq!(game.ray(100.0, 30.0, NONE).0, 70);
}

#[test]
fn a_box_query_lists_large_sectors_first_and_stops_when_full() {
    let game = Game::with(
        [cube(1, -300.0, 8.0), cube(2, 300.0, 8.0), cube(3, 0.0, 8.0)].map(|mut entity| {
            entity.placement.origin[1] = 100.0;
            entity
        }),
    );
    let everywhere = Bounds::new([-1e5; 3], [1e5; 3]);
    assert_eq!(game.listed(everywhere, 8), [3, 2, 1]);
    assert_eq!(game.listed(everywhere, 2), [3, 2]);
    assert_eq!(game.listed(everywhere, 0), [0; 0]);
    assert_eq!(game.listed(Bounds::point([9.0, 100.0, SKY]), 8), [3]);
    assert_eq!(game.listed(Bounds::point([9.125, 100.0, SKY]), 8), [0; 0]);
}

#[test]
fn contents_and_contact_follow_a_turned_model() {
    let turned = door(
        70,
        Placement {
            origin: [0.0, 0.0, SKY],
            angles: [0.0, 90.0, 0.0],
        },
    );
    let game = Game::with([turned]);
    for (point, inside) in [
        ([50.0, 0.0, SKY + 9.0], true),
        ([0.0, 50.0, SKY + 9.0], false),
    ] {
        assert_eq!(
            game.world.contents(&game, point, EntityId::NONE).unwrap() == Contents::SOLID,
            inside
        );
        assert_eq!(
            game.world.contents(&game, point, EntityId(70)),
            Ok(Contents::NONE)
        );
        assert_eq!(
            game.world
                .contact(&turned, Shape::Box, Bounds::point(point)),
            Ok(inside)
        );
    }
}

#[test]
fn a_portal_is_open_while_any_door_holds_it() {
    let mut game = Game::with([70, 71].map(|number| door(number, Placement::default())));
    let mut sees_after = |number, open| {
        game.world.adjust_portal(EntityId(number), open)?;
        Ok(game.world.in_pvs([-50.0, 0.0, 9.0], [50.0, 0.0, 9.0]))
    };
    assert_eq!(sees_after(5, true), Ok(false));
    assert_eq!(sees_after(70, true), Ok(true));
    assert_eq!(sees_after(71, true), Ok(true));
    assert_eq!(sees_after(70, false), Ok(true));
    assert_eq!(sees_after(71, false), Ok(false));
    assert_eq!(
        sees_after(71, false),
        Err(WorldError::PortalNotOpen(Area(1), Area(0)))
    );
}

#[test]
fn impossible_entities_are_errors() {
    let hit = |shape| {
        Game::with([Entity {
            shape,
            ..cube(70, 0.0, 16.0)
        }])
        .try_ray(-100.0, 100.0, NONE)
    };
    assert_eq!(
        hit(EntityShape::Capsule),
        Err(WorldError::CapsuleEntity(EntityId(70)))
    );
    assert_eq!(
        hit(EntityShape::Inline(ModelIndex(3))),
        Err(WorldError::NoSuchModel(ModelIndex(3)))
    );
    for id in [-1, 1024].map(EntityId) {
        assert_eq!(
            Game::with([]).world.link(id, &cube(0, 0.0, 1.0)),
            Err(WorldError::NoSuchEntity(id))
        );
    }
}
