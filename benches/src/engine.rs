//! Runs a stock server or client, with networking off, and measures its CPU time.

use crate::{Outcome, required_path};
use qvm_runtime::CodeCache;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, mem};

const DEBIAN_SERVER: &str = "/usr/lib/ioquake3/ioq3ded";
const DEBIAN_CLIENT: &str = "/usr/lib/ioquake3/ioquake3";

/// A script prints a line that starts with this to have the clocks read.
pub const MARK: &str = "BENCH-MARK";

/// The file in which a client's stopwatch leaves its laps.
pub const LAPS: &str = "laps";

/// What runs the modules in an engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vm {
    /// The drop-in.
    DropIn(Start),
    /// The library that [`Home::install_native`] was given, and the engine's compiler for the rest.
    Native,
    /// The engine's interpreter.
    Interpreter,
    /// The engine's compiler.
    Compiler,
    /// The C API, which has been built in that one's place and takes its cache from `QVM_CACHE`.
    CApi(Start),
}

/// What is in the cache when qvm starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Nothing, so the run has to fill it.
    First,
    /// What its last run has left there.
    Later,
    /// The same, and the flight recorder is on.
    LaterInFlight,
    /// There is no cache.
    Uncached,
}

impl Start {
    /// Each of them, with what tables call it.
    pub const NAMED: [(Self, &str); 4] = [
        (Self::Later, "a later start"),
        (Self::First, "a first start"),
        (Self::Uncached, "no cache"),
        (
            Self::LaterInFlight,
            "a later start with the flight recorder",
        ),
    ];
}

/// A server or client program.
#[derive(Clone)]
pub struct Engine {
    /// Its name in tables.
    pub name: &'static str,
    binary: PathBuf,
    /// Whether it spins while it waits for a frame, and so needs a clock that never makes it wait.
    spins: bool,
    /// The X display of a client.
    display: Option<String>,
}

impl Engine {
    fn find(name: &'static str, variable: &str, default: Option<&str>) -> Option<Self> {
        let installed = default.map(PathBuf::from).filter(|path| path.exists());
        let Some(binary) = env::var_os(variable).map(PathBuf::from).or(installed) else {
            eprintln!("leaving out {name}: {variable} is not set; see docs/performance.md");
            return None;
        };
        Some(Self {
            name,
            binary,
            spins: default.is_some(),
            display: None,
        })
    }

    /// The one that `QVM_QUAKE3E` names.
    pub fn quake3e() -> Option<Self> {
        Self::find("Quake3e", "QVM_QUAKE3E", None)
    }

    /// A Quake3e that has been built with the C API in place of its compiler.
    pub fn quake3e_with_c_api() -> Option<Self> {
        Self::find("Quake3e with the C API", "QVM_QUAKE3E_CAPI", None)
    }

    /// The one that `QVM_IOQ3DED` names, or Debian's.
    pub fn ioquake3() -> Option<Self> {
        Self::find("ioquake3", "QVM_IOQ3DED", Some(DEBIAN_SERVER))
    }

    /// The clients that `QVM_QUAKE3E_CLIENT` and `QVM_IOQUAKE3` name, or Debian's, on an X display.
    pub fn clients(display: &str) -> impl Iterator<Item = Self> {
        let quake3e = Self::find("Quake3e", "QVM_QUAKE3E_CLIENT", None);
        let ioquake3 = Self::find("ioquake3", "QVM_IOQUAKE3", Some(DEBIAN_CLIENT));
        let on_display = move |engine: Self| Self {
            display: Some(display.to_owned()),
            ..engine.with_real_clock()
        };
        quake3e.into_iter().chain(ioquake3).map(on_display)
    }

    /// The same engine, with its clock left alone.
    pub fn with_real_clock(self) -> Self {
        Self {
            spins: false,
            ..self
        }
    }
}

/// An engine on one VM.
pub struct Contender {
    /// Its name in tables.
    pub name: String,
    /// The program.
    pub engine: Engine,
    /// What runs its modules.
    pub vm: Vm,
}

impl Contender {
    /// An engine on its own JIT, on ours at these starts, and perhaps with a native module.
    pub fn all(engine: &Engine, starts: &[(Start, &str)], has_native: bool) -> Vec<Self> {
        let contender = |name, vm| Self {
            name,
            engine: engine.clone(),
            vm,
        };
        let mut all = vec![contender(format!("{}'s JIT", engine.name), Vm::Compiler)];
        for &(start, name) in starts {
            all.push(contender(format!("The drop-in, {name}"), Vm::DropIn(start)));
        }
        all.extend(has_native.then(|| contender("Native, from gcc".into(), Vm::Native)));
        all
    }
}

/// The clocks at one moment of a run.
#[derive(Clone, Copy)]
pub struct Reading {
    /// The engine's CPU time so far, in all its threads and in the kernel.
    pub cpu: Duration,
    /// The system's monotonic clock.
    pub monotonic: Duration,
}

/// What an engine did.
pub struct Run {
    /// All that it printed.
    pub console: String,
    /// A reading for each [`MARK`].
    pub marks: Vec<Reading>,
    /// Its CPU time from start to exit.
    pub cpu: Duration,
}

/// A home folder with one mod, whose game any engine can run on any VM.
pub struct Home {
    folder: tempfile::TempDir,
    /// It lies apart, as no cache may be in a home.
    caches: tempfile::TempDir,
    basepath: PathBuf,
    /// Each installed kind of module, with its native library if it has one.
    modules: Vec<(&'static str, Option<PathBuf>)>,
}

impl Home {
    /// Installs a game.
    pub fn new(game: &[u8]) -> Outcome<Self> {
        let mut home = Self {
            folder: tempfile::tempdir()?,
            caches: tempfile::tempdir()?,
            basepath: required_path("QVM_BASEPATH")?,
            modules: Vec::new(),
        };
        fs::create_dir(home.file(""))?;
        home.install("qagame", game)?;
        let random = "../dropin/tests/data/random.c";
        for source in [random, "src/hurried.c", "src/stopwatch.c"] {
            home.build_preload(&Path::new(env!("CARGO_MANIFEST_DIR")).join(source))?;
        }
        Ok(home)
    }

    /// Adds a module.
    pub fn install(&mut self, kind: &'static str, module: &[u8]) -> Outcome<()> {
        self.modules.push((kind, None));
        let pak = self.file(&format!("{kind}.pk3"));
        write_pak(&pak, &format!("vm/{kind}.qvm"), module)
    }

    /// Adds the native build of an installed module, if a variable names one. Says whether it does.
    pub fn install_native(&mut self, kind: &str, variable: &str) -> Outcome<bool> {
        if env::var_os(variable).is_none() {
            eprintln!(
                "leaving out the native {kind}: {variable} is not set; see docs/performance.md"
            );
            return Ok(false);
        }
        for (_, native) in self.modules.iter_mut().filter(|(it, _)| *it == kind) {
            *native = Some(required_path(variable)?);
        }
        Ok(true)
    }

    /// Puts each module's library in place, and gives the arguments that choose the VMs.
    fn choose(&self, vm: Vm) -> Outcome<Vec<String>> {
        let built = env::current_exe()?.with_file_name("deps/libqvm_dropin.so");
        let drop_in = env::var_os("QVM_DROPIN").map_or(built, PathBuf::from);
        let mut arguments = Vec::new();
        for (kind, native) in &self.modules {
            let (value, library) = match (vm, native) {
                (Vm::DropIn(_), _) => ("0", Some(&drop_in)),
                (Vm::Native, Some(native)) => ("0", Some(native)),
                (Vm::Interpreter, _) => ("1", None),
                (Vm::Compiler | Vm::CApi(_) | Vm::Native, _) => ("2", None),
            };
            if let Some(library) = library {
                let installed = self.file(&format!("{kind}{}.so", env::consts::ARCH));
                let copied = fs::copy(library, installed);
                copied.map_err(|error| format!("{}: {error}", library.display()))?;
            }
            let cvar = format!("vm_{}", kind.trim_start_matches("qa"));
            arguments.extend(["+set".into(), cvar, value.into()]);
        }
        Ok(arguments)
    }

    /// A file in the mod's folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join("bench").join(name)
    }

    fn build_preload(&self, source: &Path) -> Outcome<()> {
        let library = source.with_extension("so");
        let library = self.file("").join(library.file_name().unwrap_or_default());
        let mut gcc = Command::new("gcc");
        gcc.args(["-O2", "-shared", "-fPIC", "-o"])
            .arg(library)
            .arg(source);
        if !gcc.status().is_ok_and(|status| status.success()) {
            return Err(format!("gcc cannot build {}", source.display()).into());
        }
        Ok(())
    }

    fn command(&self, engine: &Engine, vm: Vm, wrapper: &[&str]) -> Outcome<Command> {
        let mut preload = self.file("random.so").into_os_string();
        if engine.spins {
            preload.push(":");
            preload.push(self.file("hurried.so"));
        }
        let mut command = Command::new("timeout");
        let mut role = "+set dedicated 1";
        if let Some(display) = &engine.display {
            role = "+set cl_motd 0";
            preload.push(":");
            preload.push(self.file("stopwatch.so"));
            command.env("QVM_STOPWATCH", self.file(LAPS));
            command.env("DISPLAY", display);
            command.env("SDL_AUDIODRIVER", "dummy");
        }
        // The shell prints the id that the server will have.
        let shell = r#"echo $$; export LD_PRELOAD="$0"; exec "$@" 2>&1"#;
        command.arg("300").args(wrapper).args(["sh", "-c", shell]);
        command.arg(preload).arg(&engine.binary);
        command.args(role.split(' '));
        command.args("+set net_enabled 0 +set sv_pure 0".split(' '));
        for master in 1..=5 {
            command.args(["+set", &format!("sv_master{master}"), "\"\""]);
        }
        command.args(["+set", "fs_basepath"]).arg(&self.basepath);
        command
            .args(["+set", "fs_homepath"])
            .arg(self.folder.path());
        command.args("+set com_basegame baseoa +set fs_basegame baseoa".split(' '));
        command.args("+set fs_game bench +set com_hunkMegs 128".split(' '));
        command.args(self.choose(vm)?);
        command.args(["+exec", "bench.cfg"]);
        Ok(command)
    }

    /// Runs a script to its `quit`. `wrapper` is a command to run the server under, or is empty.
    pub fn run(&self, engine: &Engine, vm: Vm, script: &str, wrapper: &[&str]) -> Outcome<Run> {
        fs::write(self.file("bench.cfg"), script)?;
        let start = match vm {
            Vm::DropIn(start) | Vm::CApi(start) => start,
            _ => Start::Uncached,
        };
        // Code for a recorder is compiled apart, and a first start must not clear it.
        let folder = format!("{}-{}", engine.name, start == Start::LaterInFlight);
        let cache = CodeCache::at(self.caches.path().join(folder));
        if start == Start::First {
            cache.clear()?;
        }
        let setting = match start {
            Start::Uncached => Path::new("off"),
            _ => cache.folder(),
        };
        if matches!(start, Start::Later | Start::LaterInFlight) && cache.entries()?.is_empty() {
            self.run_once(engine, vm, setting, &[])?;
        }
        self.run_once(engine, vm, setting, wrapper)
    }

    fn run_once(&self, engine: &Engine, vm: Vm, cache: &Path, wrapper: &[&str]) -> Outcome<Run> {
        let mut command = self.command(engine, vm, wrapper)?;
        command.env("QVM_CACHE", cache);
        if vm == Vm::DropIn(Start::LaterInFlight) {
            command.env("QVM_FLIGHT_RECORDER", "flight");
        }
        let before: Duration = cpu_of_ended_children().iter().sum();
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = child.stdout.take().ok_or("the server has no output")?;
        let mut lines = BufReader::new(output).split(b'\n');
        let process = String::from_utf8(lines.next().ok_or("the server did not start")??)?;
        let process = process.parse()?;
        let cpu_clock = cpu_clock_of(process)?;
        let mut console = String::new();
        let mut marks = Vec::new();
        for line in lines {
            let line = String::from_utf8_lossy(&line?).into_owned();
            if line.starts_with(MARK) {
                marks.push(Reading {
                    cpu: read_clock(cpu_clock)?,
                    monotonic: read_clock(libc::CLOCK_MONOTONIC)?,
                });
            }
            console += &line;
            console.push('\n');
            // An error empties the command buffer, and so the script would never quit.
            if line.starts_with("ERROR: ") {
                // SAFETY: It touches no memory, and the process is our own descendant.
                unsafe { libc::kill(process, libc::SIGTERM) };
            }
        }
        let has_failed = !child.wait()?.success() || console.contains("ERROR: ");
        if has_failed || matches!(vm, Vm::DropIn(_)) && !console.contains(".qvm loaded, backend") {
            return Err(format!("{} failed:\n{console}", engine.name).into());
        }
        Ok(Run {
            console,
            marks,
            cpu: cpu_of_ended_children().iter().sum::<Duration>() - before,
        })
    }
}

/// Writes a pak of one file, as Quake3e takes modules only from paks.
pub fn write_pak(path: &Path, name: &str, module: &[u8]) -> Outcome<()> {
    let mut archive = rawzip::ZipArchiveWriter::new(fs::File::create(path)?);
    let (mut entry, config) = archive.new_file(name).start()?;
    let mut writer = config.wrap(&mut entry);
    writer.write_all(module)?;
    let (_, descriptor) = writer.finish()?;
    entry.finish(descriptor)?;
    archive.finish()?;
    Ok(())
}

fn cpu_clock_of(process: libc::pid_t) -> io::Result<libc::clockid_t> {
    let mut clock = 0;
    // SAFETY: It writes only `clock`.
    match unsafe { libc::clock_getcpuclockid(process, &raw mut clock) } {
        0 => Ok(clock),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

fn read_clock(clock: libc::clockid_t) -> io::Result<Duration> {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: It writes only `time`.
    if unsafe { libc::clock_gettime(clock, &raw mut time) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The CPU time of the processes that this one has waited for: in their own code, and in the kernel.
pub fn cpu_of_ended_children() -> [Duration; 2] {
    // SAFETY: All zeros is a valid `rusage`, and the call writes only that.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    [usage.ru_utime, usage.ru_stime].map(duration)
}
