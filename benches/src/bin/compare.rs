//! Runs the benchmark modules here and on the peers, in turn, and prints Markdown tables.
//!
//! `compare [--interpreters] [ROUNDS]`
//!
//! `QVM_MODULES` names another folder of modules, laid out as `modules/bench` is.

use qvm_benches::contender::{self, Benchmark, Contender};
use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// This one is short, because Quake3e limits the traps in one call. Its times are added up.
const SHORT_MODULE: &str = "trapcalls";
const SHORT_MODULE_RUNS: usize = 8;

fn main() -> ExitCode {
    finish(compare())
}

fn compare() -> Outcome<()> {
    let Arguments { flag, rounds } = Arguments::read(Some("--interpreters"), 5)?;
    let folder = std::env::var_os("QVM_MODULES").map_or_else(contender::modules, PathBuf::from);
    let lists = lists_in(&folder)?;
    let contenders = contender::available(flag);
    let reference = contenders[0].name;
    println!(
        "Milliseconds, and speed as a multiple of {reference}'s: the medians of {rounds} rounds."
    );
    for list in lists {
        println!("\n{}\n", list.file_name().unwrap_or_default().display());
        print_table(
            &folder,
            &std::fs::read_to_string(list)?,
            &contenders,
            rounds,
        )?;
    }
    Ok(())
}

/// The files that list modules with their checksums. Each makes one table.
fn lists_in(folder: &Path) -> Outcome<Vec<PathBuf>> {
    let failure = |cause: &dyn std::fmt::Display| format!("{}: {cause}", folder.display());
    let mut lists = Vec::new();
    for entry in folder.read_dir().map_err(|error| failure(&error))? {
        let path = entry?.path();
        if path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("tsv"))
        {
            lists.push(path);
        }
    }
    if lists.is_empty() {
        return Err(failure(&"no .tsv file lists its modules and their checksums").into());
    }
    lists.sort();
    Ok(lists)
}

fn print_table(
    folder: &Path,
    expected: &str,
    contenders: &[Contender],
    rounds: usize,
) -> Outcome<()> {
    print_heading("Module", contenders.iter().map(|contender| contender.name));
    // For each contender, each module's speed in each round.
    let mut speeds = vec![Vec::new(); contenders.len()];
    for (name, checksum) in expected
        .lines()
        .skip(1)
        .filter_map(|row| row.split_once('\t'))
    {
        let mut benchmark = Benchmark::new(folder, name, checksum)?;
        let runs = if name == SHORT_MODULE {
            SHORT_MODULE_RUNS
        } else {
            1
        };
        let times = interleave(contenders, rounds, |contender| {
            (0..runs).map(|_| benchmark.time(contender)).sum()
        })?;
        let times = Vec::from_iter(times.into_iter().map(Samples));
        let mut cells = Vec::new();
        for (time, speeds) in times.iter().zip(&mut speeds) {
            let speed = times[0].over(time);
            cells.push(format!("{:.0} ({:.2})", time.median(), speed.median()));
            speeds.push(speed);
        }
        print_row(name, cells);
    }
    let means = speeds
        .iter()
        .map(|modules| geometric_means(modules, rounds));
    print_row("Geometric mean, with its lowest and highest round", means);
    Ok(())
}

/// Each round's geometric mean over the modules.
fn geometric_means(modules: &[Samples], rounds: usize) -> Samples {
    let mean = |round: usize| {
        let sum: f64 = modules.iter().map(|speeds| speeds.0[round].ln()).sum();
        (sum / modules.len() as f64).exp()
    };
    Samples((0..rounds).map(mean).collect())
}
