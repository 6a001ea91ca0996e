//! A made-up game, whose state at any frame can be worked out again.

use oorandom::Rand32;
use qvm_protocol::{ENTITY_WORDS, EntityState, PLAYER_WORDS, PlayerState, Snapshot};

pub const FRAME: i32 = 50;
const ENTITIES: [u32; 12] = [0, 1, 2, 63, 64, 65, 200, 511, 512, 900, 1021, 1022];

/// Each entity changes at its own pace.
fn entity(number: u32, frame: u32) -> EntityState {
    let mut random =
        Rand32::new(u64::from(number) << 32 | u64::from(frame / (1 + number % 7 * 20)));
    let mut state = [0; ENTITY_WORDS];
    state[0] = number;
    state[1] = random.rand_range(0..3);
    state[4] = random.rand_u32();
    state[6] = (random.rand_range(0..10_000) as f32 - 5000.0).to_bits();
    state[7] = (random.rand_float() + 1.0).to_bits();
    state[43] = random.rand_range(0..2) * 0xffff;
    state
}

pub fn baselines() -> Vec<EntityState> {
    ENTITIES
        .iter()
        .step_by(2)
        .map(|&number| entity(number, 0))
        .collect()
}

/// Entities come and go.
pub fn entities(frame: u32) -> Vec<EntityState> {
    let present = ENTITIES
        .into_iter()
        .filter(|number| !(frame / 3 + number).is_multiple_of(11));
    present.map(|number| entity(number, frame)).collect()
}

pub fn player(frame: u32) -> PlayerState {
    let mut state = [0; PLAYER_WORDS];
    state[0] = frame;
    state[5] = (frame as f32 * 0.25).to_bits();
    state[41] = (frame as i32 % 100 - 50).cast_unsigned();
    state[46 + frame as usize / 4 % 16] = (-(frame as i32 % 1000)).cast_unsigned();
    state[93] = frame / 9 * 100_000;
    state[109] = frame / 5 % 200;
    state
}

/// What one viewer sees, which also changes.
pub fn snapshot(viewer: u32, frame: u32) -> Snapshot {
    let mut entities = entities(frame);
    entities.retain(|state| !(frame / 7 + state[0] + viewer).is_multiple_of(5));
    Snapshot {
        server_time: frame as i32 * FRAME,
        flags: 0,
        area_mask: vec![frame as u8, 0xff],
        player: player(frame),
        entities,
    }
}

pub fn text(length: usize) -> Vec<u8> {
    (0..length)
        .map(|place| b'a' + (place * 7 % 26) as u8)
        .collect()
}
