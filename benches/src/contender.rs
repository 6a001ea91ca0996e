//! The things that can run a benchmark module.

use qvm_runtime::{
    Address, Backend, Caller, Config, FrameModel, Instance, Module, TrapNumber, TrapTable,
};
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

pub type Outcome<T> = Result<T, Box<dyn Error>>;

const DEBIAN_SERVER: &str = "/usr/lib/ioquake3/ioq3ded";

pub fn modules() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../modules/bench")
}

pub enum Runner {
    Qvm(Config),
    Gcc,
    /// A dedicated server, with `vm_game` 2 for its JIT or 1 for its interpreter.
    Engine {
        binary: PathBuf,
        basepath: PathBuf,
        vm_game: &'static str,
    },
}

pub struct Contender {
    pub name: &'static str,
    runner: Runner,
}

/// Everything that can be run here, the reference first.
pub fn available(interpreters: bool) -> Vec<Contender> {
    let debian = Some(PathBuf::from(DEBIAN_SERVER)).filter(|path| path.exists());
    let binary = |variable| env::var_os(variable).map(PathBuf::from);
    let engine = |name, binary: Option<PathBuf>| {
        let vm_game = if interpreters { "1" } else { "2" };
        let found = binary.zip(env::var_os("QVM_BASEPATH").map(PathBuf::from));
        if found.is_none() {
            eprintln!(
                "leaving out {name}: it needs its binary and QVM_BASEPATH; see docs/performance.md"
            );
        }
        found.map(|(binary, basepath)| Contender {
            name,
            runner: Runner::Engine {
                binary,
                basepath,
                vm_game,
            },
        })
    };
    let ours = |name, config| {
        Some(Contender {
            name,
            runner: Runner::Qvm(config),
        })
    };
    let mut all = vec![
        engine("Quake3e", binary("QVM_QUAKE3E")),
        engine("ioquake3", binary("QVM_IOQ3DED").or(debian)),
    ];
    if interpreters {
        all.push(ours("qvm", Config::new().backend(Backend::Interp)));
    } else {
        all.extend([
            Some(Contender {
                name: "gcc -O2",
                runner: Runner::Gcc,
            }),
            ours("qvm", Config::new()),
            ours("qvm flat", Config::new().frame_model(FrameModel::Flat)),
            ours("qvm interruptible", Config::new().interruptible(true)),
            ours("qvm fuel", Config::new().fuel(true)),
        ]);
    }
    all.into_iter().flatten().collect()
}

impl Contender {
    /// Runs a module once, checks its checksum, and returns the milliseconds that it reports.
    pub fn time(&self, module: &str, checksum: &str, scratch: &Path) -> Outcome<f64> {
        let file = modules().join(format!("{module}.qvm"));
        let output = match &self.runner {
            Runner::Qvm(config) => run_here(&fs::read(file)?, config)?,
            Runner::Gcc => run_native(module, scratch)?,
            Runner::Engine {
                binary,
                basepath,
                vm_game,
            } => run_engine(binary, basepath, vm_game, &file, scratch)?,
        };
        let output = String::from_utf8_lossy(&output);
        let Some((_, rest)) = output.split_once(&format!("BENCH {module} checksum={checksum} ms="))
        else {
            return Err(format!(
                "{} did not print the checksum of {module}:\n{output}",
                self.name
            )
            .into());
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

fn run_native(module: &str, scratch: &Path) -> Outcome<Vec<u8>> {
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
        let source = modules().join(format!("{module}.c"));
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

/// Quake3e takes modules only from paks.
fn write_pak(path: &Path, module: &[u8]) -> Outcome<()> {
    let mut archive = rawzip::ZipArchiveWriter::new(fs::File::create(path)?);
    let (mut entry, config) = archive.new_file("vm/qagame.qvm").start()?;
    let mut writer = config.wrap(&mut entry);
    writer.write_all(module)?;
    let (_, descriptor) = writer.finish()?;
    entry.finish(descriptor)?;
    archive.finish()?;
    Ok(())
}

fn run_engine(
    binary: &Path,
    basepath: &Path,
    vm_game: &str,
    file: &Path,
    scratch: &Path,
) -> Outcome<Vec<u8>> {
    fs::create_dir_all(scratch.join("bench"))?;
    write_pak(&scratch.join("bench/bench.pk3"), &fs::read(file)?)?;
    let mut command = Command::new("timeout");
    command
        .arg("300")
        .arg(binary)
        .args(["+set", "dedicated", "1", "+set", "net_enabled", "0"]);
    for master in 1..=5 {
        command.args(["+set", &format!("sv_master{master}"), "\"\""]);
    }
    command
        .args(["+set", "fs_basepath"])
        .arg(basepath)
        .args(["+set", "fs_homepath"])
        .arg(scratch);
    let settings = "+set com_basegame baseoa +set fs_basegame baseoa +set fs_game bench +set sv_pure 0 +set bot_enable 0";
    command
        .args(settings.split(' '))
        .args(["+set", "vm_game", vm_game, "+map", "oa_ctf2", "+quit"]);
    let output = command.stdin(Stdio::null()).output()?;
    Ok([output.stdout, output.stderr].concat())
}
