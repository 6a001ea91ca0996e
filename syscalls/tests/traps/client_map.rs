//! A cgame module's collision traps on our collision service.

use crate::guest::Guest;
use qvm_collision::{Bounds, MapBuilder, Material};
use qvm_core::FaultKind;
use qvm_syscalls::{Dialect, ModuleKind, StandardTraps, abi::Trace, bindings::ClientMap};

#[test]
fn traces_hit_the_world_and_a_placed_box() {
    let floor = Bounds::new([-64.0, -64.0, -16.0], [64.0, 64.0, 0.0]);
    let map = MapBuilder::new()
        .add_box(floor, Material::SOLID)
        .build()
        .unwrap();
    let traps = StandardTraps::new(ModuleKind::Cgame, Dialect::Q3).map_models(|map| map);
    let mut guest = Guest::new(traps, ClientMap::new(map.into()));
    let mut vector = |slot: i32, vector: [f32; 3]| guest.put(0x100 + 12 * slot, &vector);
    let (high, low) = (vector(0, [0.0, 0.0, 64.0]), vector(1, [0.0, 0.0, -64.0]));
    let (mins, maxs) = (vector(2, [-8.0; 3]), vector(3, [8.0; 3]));
    let (origin, unturned) = (vector(4, [0.0, 0.0, 20.0]), vector(5, [0.0; 3]));

    guest
        .trap(25, &[0x200, high, low, mins, maxs, 0, -1])
        .unwrap();
    assert_eq!(guest.get::<Trace>(0x200).endpos, [0.0, 0.0, 8.125]);
    let temporary = guest.trap(22, &[mins, maxs]).unwrap();
    guest
        .trap(
            26,
            &[0x200, high, low, 0, 0, temporary, -1, origin, unturned],
        )
        .unwrap();
    assert_eq!(guest.get::<Trace>(0x200).endpos, [0.0, 0.0, 28.125]);
    assert_eq!(
        guest
            .trap(24, &[origin, temporary, origin, unturned])
            .unwrap(),
        0x200_0000
    );

    let capsule = guest.trap(82, &[mins, maxs]).unwrap();
    assert!(matches!(
        guest.fault(23, &[origin, capsule]),
        FaultKind::BadTrapCall(_)
    ));
}
