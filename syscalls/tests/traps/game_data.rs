//! A game's entities and players, read through its dialect's layouts.

use crate::guest::{Guest, dialect};
use qvm_collision::{Bounds, MapBuilder, Material};
use qvm_core::Address;
use qvm_syscalls::abi::{ClientNumber, EntityNumber, SharedEntity, Trace};
use qvm_syscalls::{Description, ModuleKind, StandardTraps, bindings::GameWorld};

const ENTITIES: i32 = 0x1000;
const CLIENTS: i32 = 0x3000;
const STRIDE: i32 = 400;

/// Its entities are shorter than Quake 3's, and nearly every field is elsewhere.
fn mine() -> Description {
    dialect(
        r#"structs.entityState_t.after.number = ["mine: i32"]
        structs.entityShared_t.remove = ["unused"]
        structs.playerState_t.fields = ["fuel: i32", "origin: vec3"]
        structs.trace_t.after.startsolid = ["mine: i32"]"#,
    )
}

/// A game whose entity 1 is a solid box above the floor.
fn game() -> Guest<GameWorld> {
    let floor = Bounds::new([-64.0, -64.0, -16.0], [64.0, 64.0, 0.0]);
    let map = MapBuilder::new().add_box(floor, Material::SOLID).build();
    let traps = StandardTraps::new(ModuleKind::Qagame, mine()).world(|world| world);
    let mut guest = Guest::new(traps, GameWorld::new(map.unwrap().into(), 2));
    guest.trap(15, &[ENTITIES, 2, STRIDE, CLIENTS, 20]).unwrap();

    let mut entity = SharedEntity::default();
    entity.s.number = EntityNumber(1);
    entity.r.mins = [-8.0; 3];
    entity.r.maxs = [8.0; 3];
    entity.r.contents = 1;
    entity.r.current_origin = [0.0, 0.0, 20.0];
    entity.r.owner_num = EntityNumber::NONE;
    let mut bytes = [0xee; STRIDE as usize];
    mine().encode(&entity, &mut bytes);
    guest.put(ENTITIES + STRIDE, &bytes);
    guest.trap(30, &[ENTITIES + STRIDE]).unwrap();
    guest
}

#[test]
fn linking_writes_the_dialects_fields_and_no_others() {
    let guest = game();
    let data = guest.state.game_data().unwrap();
    let entity = data.entity(guest.memory(), EntityNumber(1)).unwrap();
    assert_eq!((entity.r.linked, entity.r.absmax), (1, [9.0, 9.0, 29.0]));

    let bytes = data.entity_bytes(guest.memory(), EntityNumber(1)).unwrap();
    assert_eq!(bytes.len(), 312);
    assert_eq!(bytes[4..8], [0xee; 4]);
    assert_eq!(guest.get::<i32>(ENTITIES + STRIDE + 212), 1);
    assert_eq!(guest.get::<u8>(ENTITIES + STRIDE + 312), 0xee);
}

#[test]
fn queries_find_the_entity() {
    let mut guest = game();
    let high = guest.put(0x100, &[0.0_f32, 0.0, 64.0]);
    let low = guest.put(0x110, &[0.0_f32, 0.0, -64.0]);
    let inside = guest.put(0x120, &[0.0_f32, 0.0, 20.0]);
    guest.trap(24, &[0x200, high, 0, 0, low, 1023, -1]).unwrap();
    let trace: Trace = mine().decode(&guest.get::<[u8; 60]>(0x200));
    assert_eq!(
        (trace.entity_num, trace.endpos[2]),
        (EntityNumber(1), 28.125)
    );
    assert_eq!(guest.get::<i32>(0x200 + 56), 1);

    assert_eq!(guest.trap(32, &[low, high, 0x300, 8]).unwrap(), 1);
    assert_ne!(guest.trap(25, &[inside, 1023]).unwrap(), 0);
    assert_eq!(guest.trap(25, &[inside, 1]).unwrap(), 0);
}

#[test]
fn a_players_state_is_given_raw_or_converted() {
    let mut guest = game();
    guest.put(CLIENTS + 20, &77);
    guest.put(CLIENTS + 24, &[1.0_f32, 2.0, 3.0]);
    let (data, memory) = (guest.state.game_data().unwrap(), guest.memory());
    let client = ClientNumber(1);
    assert_eq!(data.player(memory, client).unwrap().origin, [1.0, 2.0, 3.0]);
    let fuel = mine()
        .layout("playerState_t")
        .unwrap()
        .field("fuel")
        .unwrap();
    assert_eq!(
        fuel.int(data.player_bytes(memory, client).unwrap(), 0),
        Some(77)
    );
    assert_eq!(data.player_address(memory, client), Some(Address(0x3014)));
    assert_eq!(data.player_bytes(memory, ClientNumber(2)), None);
}
