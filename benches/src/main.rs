//! Runs the benchmark modules here and on the peers, in turn, and prints a Markdown table.
//!
//! `compare [--interpreters] [ROUNDS]`

mod contender;

use contender::{Contender, Outcome};
use std::process::ExitCode;

/// This one is short, because Quake3e limits the traps in one call. Its times are added up.
const SHORT_MODULE: (&str, usize) = ("trapcalls", 8);

fn main() -> ExitCode {
    compare()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn compare() -> Outcome<()> {
    let (flags, numbers): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|word| word == "--interpreters");
    let rounds = numbers.first().map_or(Ok(5), |rounds| {
        rounds.parse::<std::num::NonZero<usize>>().map(usize::from)
    });
    let rounds = rounds.map_err(|_| "usage: compare [--interpreters] [ROUNDS]")?;
    let contenders = contender::available(!flags.is_empty());
    let scratch = tempfile::tempdir()?;
    let expected = std::fs::read_to_string(contender::modules().join("expected.tsv"))?;

    println!(
        "Least milliseconds of {rounds} rounds, and speed as a multiple of {}'s.\n",
        contenders[0].name
    );
    print_row(
        "Module",
        contenders.iter().map(|contender| contender.name.to_owned()),
    );
    print_row("---", contenders.iter().map(|_| "---:".to_owned()));
    let mut speeds = Vec::new();
    for (module, checksum) in expected
        .lines()
        .skip(1)
        .filter_map(|row| row.split_once('\t'))
    {
        let runs = if module == SHORT_MODULE.0 {
            SHORT_MODULE.1
        } else {
            1
        };
        let time = |contender: &Contender| {
            (0..runs)
                .map(|_| contender.time(module, checksum, scratch.path()))
                .sum()
        };
        let mut least = vec![f64::INFINITY; contenders.len()];
        for round in 0..rounds {
            let mut turns = Vec::from_iter(contenders.iter().zip(&mut least));
            // So that none always runs straight after another process.
            if round % 2 == 1 {
                turns.reverse();
            }
            for (contender, least) in turns {
                let milliseconds: Outcome<f64> = time(contender);
                *least = least.min(milliseconds?);
            }
        }
        print_row(
            module,
            least
                .iter()
                .map(|time| format!("{time:.0} ({:.2})", least[0] / time)),
        );
        speeds.push(Vec::from_iter(least.iter().map(|time| least[0] / time)));
    }
    let mean = |column: usize| {
        (speeds.iter().map(|row| row[column].ln()).sum::<f64>() / speeds.len() as f64).exp()
    };
    print_row(
        "**Geometric mean**",
        (0..contenders.len()).map(|column| format!("**{:.2}**", mean(column))),
    );
    Ok(())
}

fn print_row(first: &str, cells: impl Iterator<Item = String>) {
    println!("| {first} | {} |", Vec::from_iter(cells).join(" | "));
}
