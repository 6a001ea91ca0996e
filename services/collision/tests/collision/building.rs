//! Writing maps, and outlining them.

use std::collections::BTreeSet;

use qvm_collision::{Bounds, Contents, Map, MapBuilder, Material, ModelIndex, Sweep};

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

/// The sample in Raven's format. Each widened lump is appended to the file, filled out with 0xff.
fn ravens_sample() -> Vec<u8> {
    struct Widening {
        lump: usize,
        record_bytes: usize,
        at: usize,
        added: usize,
    }
    let widening = |lump, record_bytes, at, added| Widening {
        lump,
        record_bytes,
        at,
        added,
    };
    let (sides, vertices) = (widening(9, 8, 8, 4), widening(10, 44, 44, 36));
    let surfaces = widening(13, 104, 28, 44);
    let mut file = sample::BSP.to_vec();
    file[..8].copy_from_slice(b"RBSP\x01\0\0\0");
    for change in [sides, vertices, surfaces] {
        let entry = 8 + 8 * change.lump;
        let word = |at: usize| u32::from_le_bytes(*sample::BSP[at..].first_chunk().unwrap());
        let lump = &sample::BSP[word(entry) as usize..][..word(entry + 4) as usize];
        let start = file.len();
        for record in lump.chunks(change.record_bytes) {
            let (before, after) = record.split_at(change.at);
            file.extend([before, &vec![0xff; change.added], after].concat());
        }
        let place = [start, file.len() - start].map(|number| (number as u32).to_le_bytes());
        file[entry..entry + 8].copy_from_slice(place.as_flattened());
    }
    file
}

#[test]
fn ravens_format_collides_as_quake_3s_does() {
    let plain = Map::load(sample::BSP).unwrap();
    let ravens = Map::load(&ravens_sample()).unwrap();
    let floors = |map: &Map| {
        Vec::from_iter(
            (-64..64)
                .flat_map(|x| (-64..64).map(move |y| [x, y]))
                .map(|point| {
                    let [x, y] = point.map(|step| step as f32 * 8.0);
                    let drop = Sweep::ray([x, y, 200.0], [x, y, -200.0], Contents::ALL);
                    map.world_model().trace(&drop).fraction.to_bits()
                }),
        )
    };
    assert!(BTreeSet::from_iter(floors(&plain)).len() > 10);
    assert_eq!(floors(&ravens), floors(&plain));
}

#[test]
fn a_game_chooses_the_contents_of_boxes() {
    let body = Contents(0x100);
    let map = MapBuilder::new().build().unwrap().with_body_contents(body);
    let model = map.box_model(Bounds::new([-8.0; 3], [8.0; 3]));
    let hit = |mask| model.trace(&Sweep::ray([-99.0, 0.0, 0.0], [0.0; 3], mask));
    assert_eq!(hit(body).contents, body);
    assert_eq!(hit(Contents::BODY).fraction, 1.0);
    assert_eq!(model.contents([0.0; 3]), body);
}
