//! Short moves skip the tree, and must get the answer that walking it gives, however it is made.

use qvm_collision::{Bounds, Contents, Map, Shape, Sweep, Vec3};

use crate::{paks, recording, sample};

/// Lumps, by their places in the header.
const PLANES: usize = 2;
const NODES: usize = 3;
const LEAVES: usize = 4;
const LEAF_SURFACES: usize = 5;
const LEAF_BRUSHES: usize = 6;
const BRUSHES: usize = 8;
const SURFACES: usize = 13;

const PLANE_WORDS: usize = 4;
const BRUSH_WORDS: usize = 3;
const SURFACE_WORDS: usize = 26;

/// Distances that put one thing on the edge of a test against another.
const NUDGES: [f32; 9] = [0.0, 0.0, 0.03, 0.0625, 0.12, 0.125, 0.13, 0.25, 15.0];

struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % end
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    fn nudge(&mut self) -> f32 {
        self.pick(&NUDGES) * self.pick(&[-1.0, 1.0])
    }

    fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.below(4096) as f32 / 4096.0
    }
}

fn sample_lump(lump: usize) -> Vec<i32> {
    let (words, _) = sample::BSP.as_chunks();
    let word = |index: usize| i32::from_le_bytes(words[index]);
    let [start, length] = [2, 3].map(|field| word(2 * lump + field) as usize / 4);
    (start..start + length).map(word).collect()
}

/// The sample map under a random tree, each of whose leaves lists a random half of the solids.
fn replanted(random: &mut Random) -> Map {
    let node_count = random.pick(&[1, 1, 1, 3, 7, 63]);
    let mut planes = sample_lump(PLANES);
    let all_faces = Vec::from_iter((0..planes.len()).step_by(PLANE_WORDS));
    let is_axial = |&face: &usize| planes[face..face + 3].contains(&1f32.to_bits().cast_signed());
    let axial_faces = Vec::from_iter(all_faces.iter().copied().filter(is_axial));
    let mut nodes = Vec::new();
    for node in 0..node_count {
        let faces = random.pick(&[&axial_faces, &axial_faces, &all_faces]);
        let face = random.pick(faces);
        let child = |n: i32| if n < node_count { n } else { !(n - node_count) };
        let plane = (planes.len() / PLANE_WORDS) as i32;
        nodes.extend([plane, child(2 * node + 1), child(2 * node + 2)]);
        nodes.extend([0; 6]);

        // Near a face, or where the engines' margin for slanted planes ends.
        let shift = random.nudge() + random.pick(&[0.0, 0.0, 0.0, 0.0, 2048.0, -2048.0]);
        let dist = f32::from_bits(planes[face + 3].cast_unsigned()) + shift;
        planes.extend_from_within(face..face + 3);
        planes.push(dist.to_bits().cast_signed());
    }
    let (mut leaves, mut surfaces, mut brushes) = (Vec::new(), Vec::new(), Vec::new());
    let surface_count = sample_lump(SURFACES).len() / SURFACE_WORDS;
    let brush_count = sample_lump(BRUSHES).len() / BRUSH_WORDS;
    for _ in 0..=node_count {
        leaves.extend([-1, -1, 0, 0, 0, 0, 0, 0]);
        for (list, count) in [(&mut surfaces, surface_count), (&mut brushes, brush_count)] {
            let first = list.len();
            list.extend((0..count as i32).filter(|_| random.below(2) == 0));
            leaves.extend([first as i32, (list.len() - first) as i32]);
        }
    }

    let mut file = sample::BSP.to_vec();
    for (lump, words) in [
        (PLANES, planes),
        (NODES, nodes),
        (LEAVES, leaves),
        (LEAF_SURFACES, surfaces),
        (LEAF_BRUSHES, brushes),
    ] {
        let entry = [file.len(), 4 * words.len()].map(|field| (field as u32).to_le_bytes());
        file[8 + 8 * lump..][..8].copy_from_slice(entry.as_flattened());
        file.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }
    Map::load(&file).unwrap()
}

/// Drops boxes at random places, and lets each wander. Gives how many moves were stopped midway.
fn compare_wanderers(map: &Map, wanderers: usize, random: &mut Random) -> usize {
    let world = map.world_model();
    let Bounds { mins, maxs } = world.bounds();
    let flat = Bounds::new([-8.0, 0.0, -1.0], [8.0, 0.0, 0.5]);
    let mut stopped = 0;
    for _ in 0..wanderers {
        let size = random.pick(&[sample::PLAYER, sample::PLAYER, flat]);
        let to = |start, end| Sweep::ray(start, end, Contents::ALL).with_shape(Shape::Box, size);
        let above: Vec3 = std::array::from_fn(|i| random.between(mins[i], maxs[i]).round());
        let mut at = world.trace(&to(above, [above[0], above[1], mins[2]])).end;
        for _ in 0..40 {
            let mut offset = || match random.below(3) {
                0 => 0.0,
                1 => random.nudge(),
                _ => random.between(-30.0, 30.0),
            };
            let sweep = to(at, at.map(|part| part + offset()));
            let (found, walked) = (world.trace(&sweep), world.trace_by_walking(&sweep));
            let [found, expected] = [found, walked].each_ref().map(recording::describe);
            assert_eq!(found, expected, "{sweep:?}");
            stopped += usize::from(0.0 < walked.fraction && walked.fraction < 1.0);
            at = walked.end;
        }
    }
    stopped
}

#[test]
fn any_tree_gives_the_answers_of_its_walk() {
    let mut random = Random(1);
    let mut stopped = 0;
    for _ in 0..1000 {
        stopped += compare_wanderers(&replanted(&mut random), 20, &mut random);
    }
    assert!(stopped > 5000, "only {stopped} moves hit anything");
}

#[test]
#[ignore = "needs OpenArena's paks in QVM_BASEPATH"]
fn openarena_maps_give_the_answers_of_their_walks() {
    for (name, map, _) in paks::recorded_maps() {
        let stopped = compare_wanderers(&map, 5000, &mut Random(1));
        assert!(stopped > 1000, "{name}: only {stopped} moves hit anything");
    }
}
