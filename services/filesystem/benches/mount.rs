//! The time to mount a game folder, as its paks and their members grow in number.

#[path = "../tests/filesystem/archive.rs"]
mod archive;

use criterion::{Criterion, Throughput};
use qvm_filesystem::{Config, Dialect, Filesystem};

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let mut group = criterion.benchmark_group("mount");
    for (paks, members) in [(300, 10), (1200, 10), (4800, 10), (1200, 40), (1200, 160)] {
        let root = tempfile::tempdir().unwrap();
        archive::many_paks(&root.path().join("baseq3"), paks, members);
        let mut config = Config::new(Dialect::Q3);
        config.install = Some(root.path().into());
        group.throughput(Throughput::Elements((paks * members) as u64));
        group.bench_function(format!("{paks} paks of {members}"), |bencher| {
            bencher.iter(|| Filesystem::mount(config.clone()).unwrap());
        });
    }
    group.finish();
    criterion.final_summary();
}
