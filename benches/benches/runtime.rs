//! Loading, compiling, entering and trapping. `QVM_QAGAME` names the real `qagame.qvm`.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use qvm_runtime::{Caller, Compilation, Config, Instance, Module, TrapNumber, TrapTable, text};
use qvm_server::{GameFile, Options, Server};
use std::fs;

fn qagame() -> Vec<u8> {
    fs::read(std::env::var_os("QVM_QAGAME").expect("QVM_QAGAME must name qagame.qvm"))
        .expect("a readable file")
}

fn start_up(criterion: &mut Criterion) {
    let (file, mut group) = (qagame(), criterion.benchmark_group("qagame"));
    let load =
        |compilation| Module::with_config(&file, &Config::new().compilation(compilation)).unwrap();
    group.sample_size(10);
    group.bench_function("load", |bencher| bencher.iter(|| load(Compilation::Lazy)));
    group.bench_function("compile", |bencher| {
        bencher.iter(|| load(Compilation::Eager))
    });
    for &compilation in Compilation::ALL {
        let start = || {
            let (game, config) = (
                GameFile::from_bytes(file.clone()),
                Config::new().compilation(compilation),
            );
            let mut server = Server::new(&game, &Options::default(), config, |_| Ok(())).unwrap();
            server.run(0, &[]).unwrap();
            server
        };
        let batch = criterion::BatchSize::PerIteration;
        group.bench_function(format!("init/{compilation}"), |bencher| {
            bencher.iter_batched(|| (), |()| start(), batch)
        });
    }
    let module = load(Compilation::Eager);
    group.bench_function("instance", |bencher| {
        bencher.iter(|| Instance::new(&module, &TrapTable::new(), ()))
    });
}

fn boundary(criterion: &mut Criterion) {
    const TRAPS: u64 = 1000;
    let source = "ENTER 12\nLOCAL 20\nLOAD4\nPUSH\nEQ done\nagain: LOCAL 20\nLOCAL 20\nLOAD4\nARG 8\nCONST trap(9)\nCALL
                  STORE4\nLOCAL 20\nLOAD4\nPUSH\nNE again\ndone: PUSH\nLEAVE 12";
    let mut table = TrapTable::new();
    table.bind(
        TrapNumber(9),
        "decrement",
        |_: &mut Caller<()>, count: i32| Ok(count - 1),
    );
    let module = Module::new(&text::assemble(source).unwrap().encode()).unwrap();
    let mut instance = Instance::new(&module, &table, ()).unwrap();
    let mut group = criterion.benchmark_group("boundary");
    group.bench_function("entry", |bencher| {
        bencher.iter(|| instance.call(0, &[]).unwrap())
    });
    group.throughput(Throughput::Elements(TRAPS));
    group.bench_function("1000 traps", |bencher| {
        bencher.iter(|| instance.call(TRAPS as i32, &[]).unwrap())
    });
}

criterion_group!(benches, start_up, boundary);
criterion_main!(benches);
