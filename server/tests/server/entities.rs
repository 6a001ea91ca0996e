//! The flags of entities, and the map's entity string.

use crate::rig::{CLIENTS, ENTITIES, Int, RESULT, Rig, Str};
use qvm_syscalls::abi::SharedEntity;
use std::mem::offset_of;

const ENTITY: i32 = ENTITIES + 9 * 516;
const FLAGS: i32 = ENTITY + offset_of!(SharedEntity, r.sv_flags) as i32;

/// A server whose entity 9 is linked with these flags, and this `singleClient`.
fn with_entity(flags: i32, single_client: i32) -> Rig {
    let mut rig = Rig::plain();
    rig.locate();
    rig.put(ENTITY, &[9]);
    rig.put(FLAGS, &[flags, single_client]);
    rig.trap(30, &[Int(ENTITY)]);
    rig
}

#[test]
fn only_the_flag_0x400_makes_a_capsule() {
    let contact = [RESULT, RESULT, ENTITY].map(Int);
    with_entity(!0x400, 0).trap(33, &contact);
    with_entity(0x400, 0).assert_refused(33, &contact, "flagged as a capsule");
}

#[test]
fn flags_choose_the_clients_that_are_sent_an_entity() {
    const BROADCAST: i32 = 0x20;
    for (flags, single_client, is_sent) in [
        (0x200, 0, true),
        (0x1, 0, false),
        (0x100, 2, true),
        (0x100, 3, false),
        (0x800, 2, false),
        (0x800, 3, true),
        (0x2, 0b100, true),
        (0x2, 0b011, false),
    ] {
        let mut rig = with_entity(flags | BROADCAST, single_client);
        // Client 2 stands above the arena's platform, and follows nobody else.
        rig.put(CLIENTS + 2 * 468 + 28, &[200f32.to_bits() as i32]);
        rig.put(CLIENTS + 2 * 468 + 140, &[2]);
        let first = rig.trap(209, &[Int(2), Int(0)]);
        assert_eq!(first, if is_sent { 9 } else { -1 }, "{flags:#x}");
    }
}

#[test]
fn an_entity_token_is_padded_with_zeros_to_the_end_of_its_buffer() {
    let mut rig = Rig::plain();
    rig.put(RESULT, &[-1; 4]);
    assert_eq!(rig.trap(37, &[Int(RESULT), Int(9)]), 1);
    let words = [0, 4, 8, 12].map(|offset| rig.word(RESULT + offset));
    assert_eq!(words, [b'{'.into(), 0, !0xff, -1]);
}

#[test]
fn a_brush_model_is_named_by_its_leading_digits() {
    let mut rig = with_entity(0, 0);
    rig.trap(23, &[Int(ENTITY), Str("*1 door")]);
    assert_eq!(
        rig.word(ENTITY + offset_of!(SharedEntity, s.modelindex) as i32),
        1
    );
}
