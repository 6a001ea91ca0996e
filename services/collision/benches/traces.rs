//! Traces a second on the recorded world traces. Needs `QVM_BASEPATH`.

#[path = "../tests/collision/paks.rs"]
mod paks;
#[expect(dead_code, reason = "only the tests compare answers")]
#[path = "../tests/collision/recording.rs"]
mod recording;

use std::hint::black_box;

use criterion::{Criterion, Throughput};

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("traces");
    for (name, map, recording) in paks::recorded_maps() {
        let sweeps = recording::world_sweeps(&recording);
        let world = map.world_model();
        group.throughput(Throughput::Elements(sweeps.len() as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                for sweep in &sweeps {
                    black_box(world.trace(black_box(sweep)));
                }
            });
        });
    }
    group.finish();
    criterion.final_summary();
}
