//! Patches that other engines have failed to load, or let players through.

use qvm_collision::{Contents, Map, MapBuilder, Material, Shape, Sweep, Trace, Vec3};

use crate::sample::{PLAYER, grid, ring};

fn map_of<const WIDTH: usize>(rows: &[[Vec3; WIDTH]]) -> Map {
    MapBuilder::new()
        .add_patch(rows, Material::SOLID)
        .build()
        .unwrap()
}

fn walk(map: &Map, shape: Shape, from: Vec3, to: Vec3) -> Trace {
    map.world_model()
        .trace(&Sweep::ray(from, to, Contents::SOLID).with_shape(shape, PLAYER))
}

fn assert_carries_a_player(map: &Map, [x, y, z]: Vec3) {
    for shape in [Shape::Box, Shape::Capsule] {
        let trace = walk(map, shape, [x, y, z + 100.0], [x, y, z - 100.0]);
        let feet = trace.end[2] + PLAYER.mins[2];
        // As in the engines, an almost level facet can reach past its cell and stand proud.
        assert!(
            (-0.5..2.0).contains(&(feet - z)),
            "{shape:?} at {x} {y} {z}: {trace:?}"
        );
    }
}

#[test]
fn a_nearly_flat_patch_collides() {
    for ripple in [1e-6, 1e-4, 0.01, 0.05, 0.09, 0.11, 0.15, 0.3] {
        let map = map_of(&grid::<31, 31>(|x, y| {
            [
                x * 16.0,
                y * 16.0,
                64.0 + (x * x + 3.0 * y) % 7.0 / 7.0 * ripple,
            ]
        }));
        for &point in grid::<12, 12>(|x, y| [x * 43.0, y * 43.0, 64.0]).as_flattened() {
            assert_carries_a_player(&map, point);
        }
    }
}

#[test]
fn a_thin_patch_far_from_the_origin_collides() {
    for far in [4000.3, -16000.7, 30000.1, 60000.0] {
        for width in [0.5, 1.0, 4.0] {
            for skew in [0.0, 0.37] {
                let point = |x: f32, y: f32| {
                    [
                        far + x * 128.0,
                        far + y * width / 2.0 + x * 128.0 * skew,
                        far + x * skew,
                    ]
                };
                let map = map_of(&grid::<3, 3>(point));
                for x in [0.1, 0.5, 1.0, 1.9] {
                    assert_carries_a_player(&map, point(x, 1.0));
                }
            }
        }
    }
}

#[test]
fn a_box_moving_along_an_axis_hits_a_cylinder() {
    for radius in [8.0, 32.0, 96.0, 400.0] {
        let map = map_of(&ring(0.0, 0.0, [radius; 3]));
        for (x, y) in [(1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)] {
            for aside in [-1.0, -0.5, 0.0, 0.5, 1.0].map(|share| share * radius) {
                let at = |distance: f32| [x * distance + y * aside, y * distance + x * aside, 64.0];
                let trace = walk(&map, Shape::Box, at(1000.0), at(-1000.0));
                assert!(
                    trace.fraction < 0.5,
                    "radius {radius} from {:?}: {trace:?}",
                    at(1000.0)
                );
            }
        }
    }
}

#[test]
fn a_patch_is_open_from_behind() {
    let map = map_of(&grid::<3, 3>(|x, y| [x * 64.0, y * 64.0, 0.0]));
    assert_eq!(
        walk(&map, Shape::Box, [64.0, 64.0, -100.0], [64.0, 64.0, 100.0]).fraction,
        1.0
    );
}

#[test]
fn a_patch_with_more_planes_than_ioquake3_allows_collides() {
    let bump = |x: f32, y: f32| (x + y) % 2.0 * 40.0 + (x * x + y * 5.0) % 7.0;
    let point = |x: f32, y: f32| {
        [
            x * 61.0 + y * 23.0,
            y * 59.0 - x * 19.0,
            x % 2.0 * 40.0 + y % 2.0 * 40.0 + bump(x, y) / 8.0,
        ]
    };
    let map = map_of(&grid::<23, 23>(point));
    let [x, y, _] = point(11.0, 11.0);
    assert!(walk(&map, Shape::Box, [x, y, 200.0], [x, y, -200.0]).fraction < 0.5);
}
