//! Finds with `perf` how much of a server's time goes to its VM.

use crate::Outcome;
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// The command to run a server under, before the name of the file to write.
pub const RECORD: &str = "perf record --quiet -e cpu-clock:u -F 10000 -k monotonic -o";

/// Samples in user mode, by where they fell.
#[derive(Clone, Copy, Default)]
pub struct Profile {
    /// Any JIT's code. Quake3e's includes its way into a trap.
    pub generated: f64,
    /// Our library, with its interpreter, its compiler and the built-in traps.
    pub library: f64,
    /// The C library. The engine's own VM has the maths traps served there.
    pub system: f64,
    /// The engine, whose work is the same whatever the VM.
    pub engine: f64,
}

impl Profile {
    /// Counts the samples of a stretch of the monotonic clock.
    pub fn read(file: &Path, during: Range<Duration>) -> Outcome<Self> {
        let (start, end) = (during.start.as_secs_f64(), during.end.as_secs_f64());
        let mut script = Command::new("perf");
        script.args([
            "script",
            "-F",
            "ip,dso",
            "--time",
            &format!("{start:.6},{end:.6}"),
        ]);
        let output = script.arg("-i").arg(file).output()?;
        let mut profile = Self::default();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let object = line.rsplit(['/', '(']).next().unwrap_or_default();
            let starts_with = |names: &[&str]| names.iter().any(|name| object.starts_with(name));
            if starts_with(&["perf-", "anon", "zero"]) {
                profile.generated += 1.0;
            } else if starts_with(&["qagame", "libqvm"]) {
                profile.library += 1.0;
            } else if starts_with(&["libc.", "libm."]) {
                profile.system += 1.0;
            } else {
                profile.engine += 1.0;
            }
        }
        if profile.generated == 0.0 || profile.engine == 0.0 {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(format!("perf found no samples in a game: {complaint}").into());
        }
        Ok(profile)
    }

    /// The same, as shares of the time in the engine, which evens out the machine's noise.
    pub fn relative(self) -> Self {
        Self {
            generated: self.generated / self.engine,
            library: self.library / self.engine,
            system: self.system / self.engine,
            engine: 1.0,
        }
    }

    /// The time in the VM, when compared with `other`. The engine's own use of the C library is the
    /// same in both, so whatever one spends there beyond the other is its VM's.
    pub fn vm_time(self, other: Self) -> f64 {
        self.generated + self.library + (self.system - other.system).max(0.0)
    }
}
