//! Damaged and hostile maps.

use qvm_collision::{
    Bounds, Contents, Damage, Leaf, Lump, Map, MapBuilder, MapError, Material, Sweep,
};

use crate::recording::{mismatches, world_sweeps};
use crate::sample::{self, PLAYER, grid};

struct File(Vec<u8>);

impl File {
    fn sample() -> Self {
        Self(sample::BSP.to_vec())
    }

    fn set(mut self, at: usize, value: i32) -> Self {
        self.0[at..at + 4].copy_from_slice(&value.to_le_bytes());
        self
    }

    fn entry(lump: Lump) -> usize {
        8 + 8 * lump as usize
    }

    /// Overwrites the `word`th word of a lump.
    fn poke(self, lump: Lump, word: usize, value: i32) -> Self {
        let start = u32::from_le_bytes(*self.0[Self::entry(lump)..].first_chunk().unwrap());
        self.set(start as usize + 4 * word, value)
    }

    fn replace(mut self, lump: Lump, words: impl IntoIterator<Item = i32>) -> Self {
        let start = self.0.len() as i32;
        self.0.extend(words.into_iter().flat_map(i32::to_le_bytes));
        let length = self.0.len() as i32 - start;
        self.set(Self::entry(lump), start)
            .set(Self::entry(lump) + 4, length)
    }

    /// Adds words to the end of a lump.
    fn append(self, lump: Lump, extra: &[i32]) -> Self {
        let word = |at: usize| i32::from_le_bytes(*self.0[at..].first_chunk().unwrap());
        let (start, length) = (word(Self::entry(lump)), word(Self::entry(lump) + 4));
        let words = (start..start + length)
            .step_by(4)
            .map(|at| word(at as usize));
        let words = Vec::from_iter(words.chain(extra.iter().copied()));
        self.replace(lump, words)
    }

    fn with_nodes(self, children: impl Iterator<Item = [i32; 2]>) -> Self {
        self.replace(
            Lump::Nodes,
            children.flat_map(|[front, back]| [1, front, back, 0, 0, 0, 0, 0, 0]),
        )
    }

    fn with_chain(self, depth: i32) -> Self {
        self.with_nodes((1..=depth).map(|next| [if next == depth { -1 } else { next }, -2]))
    }

    fn refusal(&self) -> String {
        Map::load(&self.0).unwrap_err().to_string()
    }
}

#[test]
fn a_refusal_names_the_lump_and_the_cause() {
    let nan = f32::NAN.to_bits() as i32;
    let poke = |lump, word, value| File::sample().poke(lump, word, value);
    let cases = [
        (File(b"IBSP".to_vec()), "header: 4 bytes"),
        (
            File::sample().set(0, 0).set(4, 1),
            "header: not a Quake 3 map",
        ),
        (File::sample().set(4, 47), "header: BSP version 47"),
        (
            File::sample().set(File::entry(Lump::Planes), -4),
            "bytes at offset -4 are outside the file",
        ),
        (
            File::sample().replace(Lump::Planes, [0]),
            "planes lump: its length is not a multiple of 16",
        ),
        (
            File::sample().replace(Lump::Nodes, []),
            "nodes lump: it is empty",
        ),
        (
            File::sample().replace(Lump::Visibility, [100, 16]),
            "visibility lump: it does not hold the rows",
        ),
        (
            File::sample().replace(Lump::Models, [0; 2570]),
            "models lump: it exceeds the limit of 256",
        ),
        (
            poke(Lump::Vertices, 0, nan),
            "surfaces lump, record 0: a coordinate is not a finite",
        ),
        (
            poke(Lump::Nodes, 1, 0),
            "nodes lump, record 0: the node is reached twice",
        ),
        (
            poke(Lump::Nodes, 2, -9),
            "nodes lump, record 0: it refers to 1 record(s) from 8 in the leaves lump, which has 2",
        ),
        (
            poke(Lump::Leaves, 0, -2),
            "leaves lump, record 0: -2 is neither",
        ),
        (
            poke(Lump::Leaves, 1, i32::MAX),
            "leaves lump, record 0: it exceeds the limit of 256 areas",
        ),
        (
            poke(Lump::LeafBrushes, 1, 99),
            "leaf brushes lump, record 1: it refers to",
        ),
        (
            poke(Lump::Brushes, 1, i32::MAX),
            "brushes lump, record 0: it refers to",
        ),
        (
            poke(Lump::BrushSides, 1, -1),
            "brush sides lump, record 0: it refers to",
        ),
        (
            poke(Lump::Surfaces, 24, 4),
            "surfaces lump, record 0: a patch of 4 by 3",
        ),
        (
            poke(Lump::Surfaces, 24, i32::MAX),
            "surfaces lump, record 0: a patch of 2147483647 by 3",
        ),
        (
            poke(Lump::Vertices, 11, 1e30f32.to_bits() as i32),
            "limit of 129 points along a flattened patch",
        ),
        (
            File::sample().with_chain(100_000),
            "nodes lump, record 1024: it exceeds the limit of 1024 levels",
        ),
        // Without the check, a walk would take 2^60 steps.
        (
            File::sample().with_nodes((1..60).map(|next| [next; 2]).chain([[-1; 2]])),
            "nodes lump, record 1: the node is reached twice",
        ),
    ];
    for (file, expected) in cases {
        assert!(
            file.refusal().contains(expected),
            "{:?} lacks {expected:?}",
            file.refusal()
        );
    }
}

#[test]
fn damage_that_no_query_can_reach_changes_no_answer() {
    let nan = f32::NAN.to_bits() as i32;
    let overlong = |file: File, lump| file.set(File::entry(lump) + 4, i32::MAX);
    let sample = File::sample;
    let cases = [
        ("magic", sample().set(0, 0)),
        ("lightmaps", overlong(sample(), Lump::Lightmaps)),
        ("light grid", overlong(sample(), Lump::LightGrid)),
        ("fogs", sample().set(File::entry(Lump::Fogs) + 4, -1)),
        ("indices", overlong(sample(), Lump::Indices)),
        ("plane", sample().append(Lump::Planes, &[nan; 4])),
        ("vertex", sample().append(Lump::Vertices, &[nan; 11])),
        ("side", sample().append(Lump::BrushSides, &[1 << 30, 0])),
        ("node", sample().append(Lump::Nodes, &[1 << 30; 9])),
        ("leaf", sample().append(Lump::Leaves, &[-7; 12])),
        ("leaf brush", sample().append(Lump::LeafBrushes, &[999])),
        ("leaf surface", sample().append(Lump::LeafSurfaces, &[999])),
    ];
    for (what, file) in cases {
        let map = Map::load(&file.0).unwrap_or_else(|error| panic!("{what}: {error}"));
        let mut wrong = mismatches(map.into(), sample::RECORDING);
        // The checksum is of the whole file.
        wrong.retain(|query| !query.starts_with("mapinfo"));
        assert_eq!(wrong, [""; 0], "{what}");
    }
}

#[test]
fn a_lump_that_marks_its_end_may_be_said_to_run_past_the_file() {
    let overlong = |lump, words: &[i32]| {
        let file = File::sample().replace(lump, words.to_vec());
        Map::load(&file.set(File::entry(lump) + 4, 1000).0)
    };
    let text = |word: &[u8; 4]| i32::from_le_bytes(*word);
    let map = overlong(Lump::Entities, &[text(b"{ }\0")]).unwrap();
    assert_eq!(map.entity_string(), b"{ }");
    assert!(overlong(Lump::Entities, &[text(b"{ } ")]).is_err());
    let map = overlong(Lump::Visibility, &[2, 4, 0b01, 0b11]).unwrap();
    assert!(!map.in_pvs([-9.0; 3], [9.0; 3]));
    assert!(overlong(Lump::Visibility, &[2, 4, 0b01]).is_err());
}

#[test]
fn coordinates_that_are_not_finite_answer_as_recorded() {
    let recording = include_str!("../data/not-finite.cm.txt");
    let sections = Vec::from_iter(recording.split("set ").skip(1));
    assert!(sections.len() >= 10);
    for section in sections {
        let (heading, queries) = section.split_once('\n').unwrap();
        let (lump, word, bits) = match Vec::from_iter(heading.split(' '))[..] {
            ["plane", word, bits] => (Lump::Planes, word, bits),
            ["vertex", word, bits] => (Lump::Vertices, word, bits),
            _ => panic!("bad heading {heading}"),
        };
        let bits = i32::from_str_radix(bits, 16).unwrap();
        let file = File::sample().poke(lump, word.parse().unwrap(), bits);
        let map = Map::load(&file.0).unwrap();
        map.floors().unwrap();
        assert_eq!(mismatches(map.into(), queries), [""; 0], "{heading}");
    }
}

#[test]
fn every_truncation_is_refused() {
    for length in 0..sample::BSP.len() {
        assert!(Map::load(&sample::BSP[..length]).is_err(), "{length} bytes");
    }
}

#[test]
fn shared_records_cannot_multiply_the_work() {
    let leaf = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 50_000];
    let file = File::sample()
        .replace(Lump::LeafBrushes, vec![0; 50_000])
        .replace(Lump::Leaves, leaf.repeat(1000))
        .with_nodes((1..1000).map(|n| [if n == 999 { -1 } else { n }, !n]));
    assert!(
        file.refusal().contains("references to solids"),
        "{}",
        file.refusal()
    );

    let mut surface = [0; 26];
    (surface[2], surface[24], surface[25]) = (2, 31, 31);
    let file = File::sample()
        .replace(Lump::Vertices, vec![0; 11 * 31 * 31])
        .replace(Lump::Surfaces, surface.repeat(5000));
    assert!(
        file.refusal().contains("steps of building patches"),
        "{}",
        file.refusal()
    );
}

#[test]
fn a_patch_of_too_many_facets_is_refused() {
    let bumpy = grid::<31, 31>(|x, y| [x * 64.0, y * 64.0, (x + y) % 2.0 * 100.0]);
    let error = MapBuilder::new()
        .add_patch(&bumpy, Material::SOLID)
        .build()
        .unwrap_err();
    let cause = Damage::Limit {
        what: "facets in a patch",
        limit: 1024,
    };
    assert_eq!(
        error,
        MapError::Damaged {
            lump: Lump::Surfaces,
            record: Some(0),
            cause
        }
    );
}

#[test]
fn the_deepest_tree_is_walked_in_a_small_stack() {
    let map = Map::load(&File::sample().with_chain(1024).0).unwrap();
    let walk = move || {
        // Along the plane of every node, so that each one divides the move.
        let fall = Sweep::ray([512.0, 0.0, 100.0], [512.0, 0.0, -100.0], Contents::SOLID);
        assert_eq!(map.world_model().trace(&fall).end[2], 0.125);
        let mut list = vec![Leaf::default(); 2000];
        assert_eq!(
            map.leaves_in_box(&Bounds::new([-1e4; 3], [1e4; 3]), &mut list)
                .count,
            1025
        );
    };
    std::thread::Builder::new()
        .stack_size(512 << 10)
        .spawn(walk)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn a_position_test_stops_after_1024_leaves() {
    let empty_then_full = [[0; 12], [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]];
    for (empty_leaves, stuck) in [(1023, true), (1024, false)] {
        let children =
            (1..=empty_leaves).map(|next| [-1, if next == empty_leaves { -2 } else { next }]);
        let file = File::sample()
            .replace(Lump::Leaves, empty_then_full.concat())
            .with_nodes(children);
        let still = Sweep::ray([512.0, 0.0, 0.0], [512.0, 0.0, 0.0], Contents::SOLID)
            .with_shape(Default::default(), PLAYER);
        assert_eq!(
            Map::load(&file.0)
                .unwrap()
                .world_model()
                .trace(&still)
                .all_solid,
            stuck
        );
    }
}

#[test]
fn visibility_rows_are_read_by_viewer() {
    let map = Map::load(
        &File::sample()
            .replace(Lump::Visibility, [2, 4, 0b01, 0b11])
            .0,
    )
    .unwrap();
    let (west, east) = ([-9.0; 3], [9.0; 3]);
    assert_eq!(
        [
            map.in_pvs(west, west),
            map.in_pvs(west, east),
            map.in_pvs(east, west)
        ],
        [true, false, true]
    );
}

#[test]
fn any_overwritten_word_is_refused_or_harmless() {
    let values = [
        -1,
        i32::MAX,
        i32::MIN,
        3,
        f32::MAX.to_bits() as i32,
        1e5f32.to_bits() as i32,
    ];
    let sweeps = world_sweeps(sample::RECORDING);
    let (mut loaded, mut refused) = (0, 0);
    for word in 0..sample::BSP.len() / 4 {
        let Ok(map) = Map::load(&File::sample().set(4 * word, values[word % values.len()]).0)
        else {
            refused += 1;
            continue;
        };
        loaded += 1;
        map.floors().unwrap();
        for sweep in &sweeps[..20] {
            assert!(
                (0.0..=1.0).contains(&map.world_model().trace(sweep).fraction),
                "word {word}"
            );
        }
    }
    assert!(
        loaded > 100 && refused > 100,
        "{loaded} loaded, {refused} refused"
    );
}
