//! What holds for every query: no allocation, any thread, any values.

use std::hint::black_box;

use qvm_collision::{Bounds, Contents, EntityId, EntityTrace, Leaf, Placement, Shape, Sweep};

use crate::entities::{Game, cube, door};
use crate::recording::world_sweeps;
use crate::sample;

fn busy_game() -> Game {
    let placement = Placement {
        origin: [100.0, 0.0, 0.0],
        angles: [10.0, 20.0, 30.0],
    };
    let mut crate_on_floor = cube(2, 0.0, 100.0);
    crate_on_floor.placement = Placement::at([-100.0, 200.0, 0.0]);
    Game::with([door(1, placement), crate_on_floor])
}

fn ask_everything(game: &Game, sweep: &Sweep) -> EntityTrace {
    let (world, bounds) = (&game.world, Bounds::new(sweep.start, sweep.end));
    black_box(world.contents(game, sweep.end, EntityId::NONE).unwrap());
    black_box(
        world
            .contact(&door(1, Placement::default()), sweep.shape, bounds)
            .unwrap(),
    );
    black_box(world.entities_in_box(game, &bounds, &mut [EntityId::NONE; 4]));
    black_box(world.in_pvs(sweep.start, sweep.end));
    black_box(
        world
            .portals()
            .area_bits(world.map().leaf_at(sweep.end).area)
            .last(),
    );
    black_box(
        world
            .map()
            .leaves_in_box(&bounds, &mut [Leaf::default(); 4]),
    );
    world.trace(game, sweep, EntityId(7)).unwrap()
}

#[test]
fn queries_do_not_allocate() {
    let (game, sweeps) = (busy_game(), world_sweeps(sample::RECORDING));
    let mut entities_hit = 0;
    let allocations = allocation_counter::measure(|| {
        entities_hit = sweeps
            .iter()
            .filter(|sweep| ask_everything(&game, sweep).entity < EntityId::WORLD)
            .count();
    });
    assert!(entities_hit > 0);
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn threads_share_a_world() {
    let (game, sweeps) = (busy_game(), world_sweeps(sample::RECORDING));
    let answers = || {
        sweeps
            .iter()
            .map(|sweep| ask_everything(&game, sweep))
            .collect::<Vec<_>>()
    };
    let alone = answers();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(answers(), alone));
        }
    });
}

#[test]
fn hostile_values_give_portable_answers() {
    const HOSTILE: [f32; 6] = [
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::MAX,
        f32::MIN,
        1e-45,
    ];
    let mut game = busy_game();
    for (first, second) in (0..18).flat_map(|first| (0..18).map(move |second| (first, second))) {
        for (a, b) in HOSTILE.into_iter().flat_map(|a| HOSTILE.map(|b| (a, b))) {
            let mut vectors = [
                [-400.0, 9.0, 90.0],
                [400.0, 0.0, 9.0],
                [0.0; 3],
                [0.0; 3],
                [0.0; 3],
                [0.0; 3],
            ];
            vectors.as_flattened_mut()[first] = a;
            vectors.as_flattened_mut()[second] = b;
            let [start, end, mins, maxs, origin, angles] = vectors;
            let link = game.link(door(1, Placement { origin, angles }));
            for shape in [Shape::Box, Shape::Capsule] {
                let trace = ask_everything(
                    &game,
                    &Sweep::ray(start, end, Contents::ALL)
                        .with_shape(shape, Bounds::new(mins, maxs)),
                )
                .trace;
                let results = [
                    trace.end,
                    trace.plane.normal,
                    [trace.fraction, trace.plane.dist, 0.0],
                    link.abs_bounds.mins,
                ];
                assert!(
                    results
                        .as_flattened()
                        .iter()
                        .all(|value| !value.is_nan() || value.to_bits() == 0xffc0_0000)
                );
            }
        }
    }
}
