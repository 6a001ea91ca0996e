//! The things that can run a benchmark module.

use crate::Outcome;
use crate::engine::{Engine, Home, Vm};
use qvm_runtime::{
    Address, Backend, Caller, CodeCache, Config, FrameModel, Instance, Module, TrapNumber,
    TrapTable,
};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// The folder of our own benchmark modules.
pub fn modules() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../modules/bench")
}

enum Runner {
    Qvm(Config),
    /// From the cache that an earlier run has left.
    Later,
    Gcc,
    Engine(Engine, Vm),
}

/// One column of the comparison.
pub struct Contender {
    /// Its heading.
    pub name: &'static str,
    runner: Runner,
}

/// Everything that can be run here, the reference first.
pub fn available(interpreters: bool) -> Vec<Contender> {
    let mut all = Vec::new();
    let mut add = |name, runner| all.push(Contender { name, runner });
    if std::env::var_os("QVM_BASEPATH").is_some() {
        let vm = if interpreters {
            Vm::Interpreter
        } else {
            Vm::Compiler
        };
        for engine in Engine::quake3e().into_iter().chain(Engine::ioquake3()) {
            add(engine.name, Runner::Engine(engine.with_real_clock(), vm));
        }
    } else {
        eprintln!("leaving out the engines: QVM_BASEPATH is not set; see docs/performance.md");
    }
    if interpreters {
        add("qvm", Runner::Qvm(Config::new().backend(Backend::Interp)));
        return all;
    }
    add("gcc -O2", Runner::Gcc);
    add("qvm", Runner::Qvm(Config::new()));
    add("qvm, later", Runner::Later);
    add(
        "qvm private",
        Runner::Qvm(Config::new().frame_model(FrameModel::Private)),
    );
    add(
        "qvm interruptible",
        Runner::Qvm(Config::new().interruptible(true)),
    );
    add("qvm fuel", Runner::Qvm(Config::new().fuel(true)));
    all
}

/// A benchmark module, ready to be run by any contender.
pub struct Benchmark<'a> {
    folder: &'a Path,
    name: &'a str,
    checksum: &'a str,
    file: Vec<u8>,
    scratch: tempfile::TempDir,
    /// Made for the first engine that needs it.
    home: Option<Home>,
}

impl<'a> Benchmark<'a> {
    /// Reads the module of this name from a folder, which has its source too.
    pub fn new(folder: &'a Path, name: &'a str, checksum: &'a str) -> Outcome<Self> {
        let path = folder.join(format!("{name}.qvm"));
        Ok(Self {
            folder,
            name,
            checksum,
            file: fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?,
            scratch: tempfile::tempdir()?,
            home: None,
        })
    }

    /// Runs it once, checks its checksum, and returns the milliseconds that it reports.
    pub fn time(&mut self, contender: &Contender) -> Outcome<f64> {
        let Self { name, checksum, .. } = *self;
        let output = match &contender.runner {
            Runner::Qvm(config) => run_here(&self.file, config)?,
            Runner::Later => {
                let cache = CodeCache::at(self.scratch.path().join("cache"));
                let config = Config::new().cache(cache.clone());
                if cache.entries()?.is_empty() {
                    run_here(&self.file, &config)?;
                }
                run_here(&self.file, &config)?
            }
            Runner::Gcc => run_native(self.folder, name, self.scratch.path())?,
            Runner::Engine(engine, vm) => {
                let home = match &mut self.home {
                    Some(home) => home,
                    None => self.home.insert(Home::new(&self.file)?),
                };
                let script = "set bot_enable 0\nmap oa_ctf2\nquit\n";
                home.run(engine, *vm, script, &[])?.console.into_bytes()
            }
        };
        let output = String::from_utf8_lossy(&output);
        let expected = format!("BENCH {name} checksum={checksum} ms=");
        let Some((_, rest)) = output.split_once(&expected) else {
            let contender = contender.name;
            return Err(
                format!("{contender} did not print the checksum of {name}:\n{output}").into(),
            );
        };
        Ok(rest.split_whitespace().next().unwrap_or_default().parse()?)
    }
}

fn run_here(file: &[u8], config: &Config) -> Outcome<Vec<u8>> {
    let start = Instant::now();
    let mut traps = TrapTable::new();
    traps.bind(
        TrapNumber(0),
        "print",
        |caller: &mut Caller<Vec<u8>>, text: Address| {
            let (memory, output) = caller.parts();
            output.extend(memory.as_ref().string(text)?);
            Ok(())
        },
    );
    traps.bind(TrapNumber(2), "milliseconds", move |_: &mut Caller<_>| {
        Ok(start.elapsed().as_millis() as u32)
    });
    let mut instance = Instance::new(&Module::with_config(file, config)?, &traps, Vec::new())?;
    instance.call(0, &[])?;
    Ok(instance.into_state())
}

fn run_native(folder: &Path, module: &str, scratch: &Path) -> Outcome<Vec<u8>> {
    let program = scratch.join(module);
    if !program.exists() {
        let flags = [
            "-std=c89",
            "-O2",
            "-ffp-contract=off",
            "-fno-strict-aliasing",
            "-fwrapv",
            "-fsigned-char",
        ];
        let source = folder.join(format!("{module}.c"));
        let built = Command::new("gcc")
            .args(flags)
            .arg(source)
            .arg("-o")
            .arg(&program)
            .arg("-lm")
            .status();
        built
            .is_ok_and(|status| status.success())
            .then_some(())
            .ok_or("gcc cannot build the benchmark")?;
    }
    Ok(Command::new(program).output()?.stdout)
}
