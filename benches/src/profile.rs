//! Finds with `perf` how much of an engine's time goes to its VM.

use crate::Outcome;
use crate::engine::{Contender, Vm};
use crate::report::{Samples, print_heading, print_row};
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// The command to run an engine under, before the name of the file to write.
pub const RECORD: &str = "perf record --quiet -e cpu-clock:u -F 10000 -k monotonic -o";

/// Samples in user mode, by where they fell.
#[derive(Clone, Copy, Default)]
pub struct Profile {
    /// The game's code, from a JIT or from gcc. Quake3e's includes its way into a trap.
    pub generated: f64,
    /// Our library, with its interpreter, its compiler and the built-in traps.
    pub library: f64,
    /// The C library. The engine's own VM has the maths traps served there.
    pub system: f64,
    /// The engine, whose work is the same whatever the VM.
    pub engine: f64,
}

impl Profile {
    /// Counts the samples that fall in these stretches of the monotonic clock, which are in order.
    pub fn read(file: &Path, vm: Vm, during: &[Range<Duration>]) -> Outcome<Self> {
        let mut script = Command::new("perf");
        script.args(["script", "--ns", "-F", "time,ip,dso", "-i"]);
        let output = script.arg(file).output()?;
        let mut profile = Self::default();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let (seconds, _) = line.split_once(':').ok_or("perf gave no time")?;
            let time = Duration::from_secs_f64(seconds.trim().parse()?);
            let ended = during.partition_point(|stretch| stretch.end <= time);
            if during.get(ended).is_none_or(|stretch| time < stretch.start) {
                continue;
            }
            let object = line.rsplit(['/', '(']).next().unwrap_or_default();
            let starts_with = |names: &[&str]| names.iter().any(|name| object.starts_with(name));
            let is_library = starts_with(&["qagame", "cgame", "libqvm"]);
            if starts_with(&["perf-", "anon", "zero"]) || is_library && vm == Vm::Native {
                profile.generated += 1.0;
            } else if is_library {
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

/// Prints a row for each contender, from its profile in every round. The first is the reference.
pub fn print(contenders: &[Contender], profiles: &[Vec<Profile>]) {
    let columns = [
        "The game's code",
        "Our library",
        "C library",
        "Speed of the VM",
    ];
    print_heading("Warm time, with the engine's own as 1", columns);
    let reference = &profiles[0];
    for (contender, profiles) in contenders.iter().zip(profiles) {
        let speed =
            |(ours, theirs): (&Profile, &Profile)| theirs.vm_time(*ours) / ours.vm_time(*theirs);
        let cells = [
            format!("{:.3}", Samples::of(profiles, |profile| profile.generated)),
            format!("{:.3}", Samples::of(profiles, |profile| profile.library)),
            format!("{:.3}", Samples::of(profiles, |profile| profile.system)),
            Samples(profiles.iter().zip(reference).map(speed).collect()).to_string(),
        ];
        print_row(&contender.name, cells);
    }
}
