//! Runs a stock server or client, with networking off, and measures its CPU time.

use crate::{Outcome, required_path};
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
    DropIn = 0,
    /// The engine's interpreter.
    Interpreter = 1,
    /// The engine's compiler, or whatever has been built in its place.
    Compiler = 2,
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
    basepath: PathBuf,
}

impl Home {
    /// Installs a game, and the drop-in to run it.
    pub fn new(game: &[u8]) -> Outcome<Self> {
        let home = Self {
            folder: tempfile::tempdir()?,
            basepath: required_path("QVM_BASEPATH")?,
        };
        fs::create_dir(home.file(""))?;
        home.install("qagame", game)?;
        let random = "../dropin/tests/data/random.c";
        for source in [random, "src/hurried.c", "src/stopwatch.c"] {
            home.build_preload(&Path::new(env!("CARGO_MANIFEST_DIR")).join(source))?;
        }
        Ok(home)
    }

    /// Adds a module, and the drop-in that `QVM_DROPIN` names or that was built with this command.
    pub fn install(&self, kind: &str, module: &[u8]) -> Outcome<()> {
        let pak = self.file(&format!("{kind}.pk3"));
        write_pak(&pak, &format!("vm/{kind}.qvm"), module)?;
        let built = env::current_exe()?.with_file_name("deps/libqvm_dropin.so");
        let library = env::var_os("QVM_DROPIN").map_or(built, PathBuf::from);
        let installed = self.file(&format!("{kind}{}.so", env::consts::ARCH));
        fs::copy(&library, installed).map_err(|error| format!("{}: {error}", library.display()))?;
        Ok(())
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

    fn command(&self, engine: &Engine, vm: Vm, wrapper: &[&str]) -> Command {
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
        for cvar in ["vm_game", "vm_cgame", "vm_ui"] {
            command.args(["+set", cvar, &(vm as u8).to_string()]);
        }
        command.args(["+exec", "bench.cfg"]);
        command
    }

    /// Runs a script to its `quit`. `wrapper` is a command to run the server under, or is empty.
    pub fn run(&self, engine: &Engine, vm: Vm, script: &str, wrapper: &[&str]) -> Outcome<Run> {
        fs::write(self.file("bench.cfg"), script)?;
        let mut command = self.command(engine, vm, wrapper);
        let before = cpu_of_ended_children();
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
        if has_failed || vm == Vm::DropIn && !console.contains(".qvm loaded, backend") {
            return Err(format!("{} failed:\n{console}", engine.name).into());
        }
        Ok(Run {
            console,
            marks,
            cpu: cpu_of_ended_children() - before,
        })
    }
}

/// Quake3e takes modules only from paks.
fn write_pak(path: &Path, name: &str, module: &[u8]) -> Outcome<()> {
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

fn cpu_of_ended_children() -> Duration {
    // SAFETY: All zeros is a valid `rusage`, and the call writes only that.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}
