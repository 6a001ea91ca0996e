//! Writing maps, and outlining them.

use qvm_collision::{Bounds, Contents, MapBuilder, Material, ModelIndex, Sweep};

use crate::sample;

#[test]
fn the_builder_writes_the_stored_sample() {
    assert!(sample::builder().to_bsp() == sample::BSP);
}

#[test]
fn an_empty_map_stops_nothing() {
    let map = MapBuilder::new().entity_string("{ }").build().unwrap();
    assert_eq!(map.entity_string(), b"{ }");
    assert_eq!((map.model_count(), map.area_count()), (1, 1));
    assert!(map.model(ModelIndex(1)).is_none() && map.model(ModelIndex(-1)).is_none());
    assert_eq!(
        map.world_model()
            .trace(&Sweep::ray([-9.0; 3], [9.0; 3], Contents::ALL))
            .fraction,
        1.0
    );
}

#[test]
fn floors_come_lowest_first_without_the_roof_water_or_doors() {
    let slab = |half: f32, z: f32| Bounds::new([-half, -half, z - 16.0], [half, half, z]);
    let map = MapBuilder::new()
        .add_box(slab(32.0, 64.0), Material::SOLID)
        .add_box(slab(256.0, 0.0), Material::SOLID)
        .add_box(slab(256.0, 256.0), Material::SOLID)
        .add_box(slab(100.0, 16.0), Material::of(Contents::WATER))
        .add_patch(
            &sample::grid::<3, 3>(|x, y| [x * 8.0, y * 8.0, 96.0]),
            Material::SOLID,
        )
        .start_model()
        .add_box(slab(8.0, 128.0), Material::SOLID)
        .build()
        .unwrap();
    let square = |low: f32, high: f32, z: f32| {
        vec![
            [low, low, z],
            [low, high, z],
            [high, low, z],
            [high, high, z],
        ]
    };
    let mut floors = map.floors().unwrap();
    floors
        .iter_mut()
        .for_each(|corners| corners.sort_by(|a, b| a.partial_cmp(b).unwrap()));
    assert_eq!(
        floors,
        [
            square(-256.0, 256.0, 0.0),
            square(-32.0, 32.0, 64.0),
            square(0.0, 16.0, 96.0)
        ]
    );
}
