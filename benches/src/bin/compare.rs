//! Runs the benchmark modules here and on the peers, in turn, and prints Markdown tables.
//!
//! `compare [--interpreters] [ROUNDS]`

use qvm_benches::contender::{self, Benchmark, Contender};
use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave};
use std::process::ExitCode;

/// The lists of modules with their checksums: ordinary code, and shapes that are hard to compile
/// well.
const LISTS: [&str; 2] = ["expected.tsv", "cliffs.tsv"];

/// This one is short, because Quake3e limits the traps in one call. Its times are added up.
const SHORT_MODULE: &str = "trapcalls";
const SHORT_MODULE_RUNS: usize = 8;

fn main() -> ExitCode {
    finish(compare())
}

fn compare() -> Outcome<()> {
    let Arguments { flag, rounds } = Arguments::read(Some("--interpreters"), 5)?;
    let contenders = contender::available(flag);
    let reference = contenders[0].name;
    println!(
        "Milliseconds, and speed as a multiple of {reference}'s: the medians of {rounds} rounds."
    );
    for list in LISTS {
        let expected = std::fs::read_to_string(contender::modules().join(list))?;
        println!();
        print_table(&expected, &contenders, rounds)?;
    }
    Ok(())
}

fn print_table(expected: &str, contenders: &[Contender], rounds: usize) -> Outcome<()> {
    print_heading("Module", contenders.iter().map(|contender| contender.name));
    // For each contender, each module's speed in each round.
    let mut speeds = vec![Vec::new(); contenders.len()];
    for (name, checksum) in expected
        .lines()
        .skip(1)
        .filter_map(|row| row.split_once('\t'))
    {
        let mut benchmark = Benchmark::new(name, checksum)?;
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
