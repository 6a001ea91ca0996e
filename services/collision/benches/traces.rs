//! Traces a second on OpenArena's maps. Needs `QVM_BASEPATH`.
//!
//! It times the recorded world traces. If `QVM_TRACES` names a folder, it also times those of the
//! match that `MAP.txt` there lists, as `qvm play --trace-traps=G_TRACE` prints them.

#[path = "../tests/collision/paks.rs"]
mod paks;
#[expect(dead_code, reason = "only the tests compare answers")]
#[path = "../tests/collision/recording.rs"]
mod recording;

use std::array::from_fn;
use std::hint::black_box;
use std::path::Path;
use std::{env, fs};

use criterion::{Criterion, Throughput};
use qvm_collision::{Bounds, Contents, Map, Shape, Sweep};

/// Reads `... G_TRACE(RESULT <- {...}, START, MINS, MAXS, END, PASS, MASK)`.
fn parse_call(line: &str) -> Option<Sweep> {
    let (_, arguments) = line.split_once("}, ")?;
    let arguments = arguments.to_lowercase().replace("null", "0, 0, 0");
    let arguments = arguments.replace(['[', ']', ')'], "");
    let words = Vec::from_iter(arguments.split(", "));
    let [start, mins, maxs, end] =
        from_fn(|vector| from_fn(|axis| words[3 * vector + axis].parse().unwrap()));
    let mask = Contents(words[13].parse::<i32>().unwrap().cast_unsigned());
    Some(Sweep::ray(start, end, mask).with_shape(Shape::Box, Bounds::new(mins, maxs)))
}

fn time(criterion: &mut Criterion, group: &str, name: &str, map: &Map, sweeps: &[Sweep]) {
    let world = map.world_model();
    let mut group = criterion.benchmark_group(group);
    group.throughput(Throughput::Elements(sweeps.len() as u64));
    group.bench_function(name, |bencher| {
        bencher.iter(|| {
            for sweep in sweeps {
                black_box(world.trace(black_box(sweep)));
            }
        });
    });
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for (name, map, recording) in paks::recorded_maps() {
        let recorded = recording::world_sweeps(&recording);
        time(&mut criterion, "recorded", name, &map, &recorded);
        if let Some(folder) = env::var_os("QVM_TRACES") {
            let path = Path::new(&folder).join(format!("{name}.txt"));
            let calls = fs::read_to_string(&path).unwrap_or_else(|it| panic!("{path:?}: {it}"));
            let played = Vec::from_iter(calls.lines().filter_map(parse_call));
            time(&mut criterion, "match", name, &map, &played);
        }
    }
    criterion.final_summary();
}
