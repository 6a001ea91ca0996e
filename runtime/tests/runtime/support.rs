//! Runs a test written once on every backend.

use qvm_runtime::{
    Address, Backend, CallError, Caller, Compilation, Config, Fault, FrameModel, Instance, Module,
    Optimisation, TrapNumber, TrapTable, text,
};
use std::path::PathBuf;

/// Trap 0 appends its text to the state, 2 gives 0, and 3 calls `vmMain` with its argument.
pub fn traps() -> TrapTable<Vec<u8>> {
    type Trap<'a, 'b> = &'a mut Caller<'b, Vec<u8>>;
    let mut table = TrapTable::new();
    table.bind(TrapNumber(0), "print", |caller: Trap, text: Address| {
        let (memory, output) = caller.parts();
        output.extend(memory.as_ref().string(text)?);
        Ok(())
    });
    table.bind(TrapNumber(2), "milliseconds", |_: Trap| Ok(0));
    table.bind(TrapNumber(3), "reenter", |caller: Trap, command: i32| {
        caller.call(command, &[])
    });
    table
}

/// Assembly, in which `|` also ends a line.
pub fn assemble(source: &str) -> Vec<u8> {
    text::assemble(&source.replace('|', "\n")).unwrap().encode()
}

pub fn modules() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../modules")
}

pub fn lazy(backend: Backend) -> Config {
    Config::new()
        .backend(backend)
        .compilation(Compilation::Lazy)
        .verify_code(true)
}

/// Each backend, the frugal tier alone, and the JIT moving between its tiers at several sets of points.
fn executions() -> impl Iterator<Item = Config> {
    let backends = Backend::ALL.iter().map(|&backend| lazy(backend));
    let frugal = lazy(Backend::Jit).optimise(Optimisation::None);
    backends
        .chain([frugal])
        .chain((0..3).map(|seed| lazy(Backend::Jit).random_tiers(seed)))
}

/// Each of those under each frame model.
pub fn configs() -> impl Iterator<Item = Config> {
    let models = |config: Config| {
        let with_model = move |&model| config.clone().frame_model(model);
        FrameModel::ALL.iter().map(with_model)
    };
    executions().flat_map(models)
}

pub fn instance(file: &[u8], config: &Config) -> Instance<Vec<u8>> {
    Instance::new(
        &Module::with_config(file, config).unwrap(),
        &traps(),
        Vec::new(),
    )
    .unwrap()
}

pub fn into_fault(error: CallError) -> Fault {
    match error {
        CallError::Fault(fault) => fault,
        other => panic!("not a fault: {other}"),
    }
}

/// What `vmMain(arguments...)` gives under all of `configs`, which must agree.
#[track_caller]
pub fn agreed(
    source: &str,
    arguments: &[i32],
    configs: impl Iterator<Item = Config>,
) -> Result<i32, Fault> {
    let file = assemble(source);
    let (command, rest) = arguments.split_first().unwrap_or((&0, &[]));
    let run = |config: Config| {
        instance(&file, &config)
            .call(*command, rest)
            .map_err(into_fault)
    };
    let mut outcomes = Vec::from_iter(configs.map(run));
    outcomes.dedup();
    assert_eq!(outcomes.len(), 1, "the backends disagree: {outcomes:?}");
    outcomes.remove(0)
}

#[track_caller]
pub fn run(source: &str, arguments: &[i32]) -> Result<i32, Fault> {
    agreed(source, arguments, configs())
}

/// The same on every backend, with the configuration adjusted.
#[track_caller]
pub fn run_with(
    source: &str,
    arguments: &[i32],
    adjust: impl Fn(Config) -> Config,
) -> Result<i32, Fault> {
    agreed(source, arguments, executions().map(adjust))
}

/// The instructions of a fault's backtrace.
pub fn trace(fault: &Fault) -> Vec<u32> {
    fault
        .backtrace()
        .frames()
        .iter()
        .map(|frame| frame.instruction.0)
        .collect()
}
