//! What the benchmark commands share. `docs/performance.md` describes them.

pub mod contender;
pub mod crowd;
pub mod engine;
pub mod profile;
pub mod report;
pub mod stopwatch;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

/// The result of anything that a benchmark does.
pub type Outcome<T> = Result<T, Box<dyn Error>>;

/// Prints any error, and gives the process's status.
pub fn finish(outcome: Outcome<()>) -> ExitCode {
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    eprintln!("{error}");
    ExitCode::FAILURE
}

/// The path in an environment variable that must be set.
pub fn required_path(variable: &str) -> Outcome<PathBuf> {
    let path = std::env::var_os(variable);
    let path = path.ok_or_else(|| format!("{variable} is not set; see docs/performance.md"))?;
    Ok(std::fs::canonicalize(&path).map_err(|error| format!("{variable}: {error}"))?)
}

/// The command line of a benchmark: at most one flag, and a number of rounds.
pub struct Arguments {
    /// Whether the flag was given.
    pub flag: bool,
    /// How many times each contender runs.
    pub rounds: usize,
}

impl Arguments {
    /// Reads the process's arguments.
    pub fn read(flag: Option<&str>, default_rounds: usize) -> Outcome<Self> {
        let mut arguments = Self {
            flag: false,
            rounds: default_rounds,
        };
        for word in std::env::args().skip(1) {
            match word.parse() {
                Ok(rounds @ 1..) => arguments.rounds = rounds,
                _ if Some(&*word) == flag => arguments.flag = true,
                _ => {
                    let flag = flag.map(|flag| format!("[{flag}] ")).unwrap_or_default();
                    return Err(format!("the arguments are {flag}[ROUNDS]").into());
                }
            }
        }
        Ok(arguments)
    }
}

/// Runs each contender once a round, and gives each one's results in order.
pub fn interleave<C, T>(
    contenders: &[C],
    rounds: usize,
    mut run: impl FnMut(&C) -> Outcome<T>,
) -> Outcome<Vec<Vec<T>>> {
    let mut results = Vec::from_iter(contenders.iter().map(|_| Vec::new()));
    for round in 0..rounds {
        let mut turns = Vec::from_iter(contenders.iter().zip(&mut results));
        // So that none always runs straight after another.
        if round % 2 == 1 {
            turns.reverse();
        }
        for (contender, results) in turns {
            results.push(run(contender)?);
        }
    }
    Ok(results)
}
