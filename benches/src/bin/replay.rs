//! Replays a minute of eight players in each way of compiling, and on the interpreter, in turn.
//!
//! `replay [ROUNDS]`

use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave, required_path};
use qvm_runtime::{Backend, CodeCache, Compilation, Config, Replay, ReplayReport};
use qvm_server::{GameFile, Match, Options, Script};
use std::fs::{self, File};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

struct Run {
    load: Duration,
    report: ReplayReport,
}

fn record() -> Outcome<NamedTempFile> {
    let game = GameFile::from_bytes(fs::read(required_path("QVM_QAGAME")?)?);
    let script = Script {
        players: 8,
        seconds: 60,
        seed: 1,
    };
    let config = Config::new().canonical_nans(true);
    let recording = NamedTempFile::new()?;
    let mut game = Match::new(&game, &Options::default(), config, script, |_| Ok(()))?;
    game.instance_mut().record(recording.reopen()?)?;
    game.play(|_| ())?;
    Ok(recording)
}

fn main() -> ExitCode {
    finish(compare())
}

fn compare() -> Outcome<()> {
    let rounds = Arguments::read(None, 15)?.rounds;
    let recording = record()?;
    let mut contenders = vec![("Interpreter".into(), Config::new().backend(Backend::Interp))];
    for &mode in Compilation::ALL {
        contenders.push((format!("`{mode}`"), Config::new().compilation(mode)));
    }
    let folder = tempfile::tempdir()?;
    let cached = Config::new().cache(CodeCache::at(&folder));
    Replay::open(File::open(&recording)?, &cached)?.run()?;
    contenders.push(("`tiered`, a later start".into(), cached));
    let runs = interleave(&contenders, rounds, |(_, config): &(String, Config)| {
        let started = Instant::now();
        let replay = Replay::open(File::open(&recording)?, config)?;
        let load = started.elapsed();
        let report = replay.run()?;
        Ok(Run { load, report })
    })?;

    println!("The median of {rounds} rounds, with the lowest and the highest.\n");
    let columns = [
        "Load, ms",
        "Longest call, ms",
        "In the VM, ms",
        "Against the interpreter",
    ];
    print_heading("Mode", columns);
    let milliseconds = |runs: &[Run], pick: fn(&Run) -> Duration| {
        Samples::of(runs, |run| 1e3 * pick(run).as_secs_f64())
    };
    let in_vm = |runs| milliseconds(runs, |run| run.report.vm_time);
    let interpreted = in_vm(&runs[0]);
    for ((name, _), runs) in contenders.iter().zip(&runs) {
        let cells = [
            format!("{:.0}", milliseconds(runs, |run| run.load)),
            format!("{:.1}", milliseconds(runs, |run| run.report.longest_call)),
            format!("{:.0}", in_vm(runs)),
            in_vm(runs).over(&interpreted).to_string(),
        ];
        print_row(name, cells);
    }
    Ok(())
}
