//! The `qvm` command. It parses arguments and prints results; the libraries do the work.

#![forbid(unsafe_code)]

mod arguments;
mod commands;
mod failure;
mod input;
mod options;
mod output;
mod session;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use std::process::ExitCode;

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Run(run) => commands::run::run(&run),
        Command::Play(play) => commands::play::play(&play),
        Command::Demo(demo) => commands::demo::demo(&demo),
        Command::Diff(diff) => commands::diff::diff(&diff),
        Command::Replay(replay) => commands::replay::replay(&replay),
        Command::Check(check) => commands::check::check(&check),
        Command::Inspect(inspect) => commands::inspect::inspect(&inspect),
        Command::Disasm(disasm) => commands::text::disasm(&disasm),
        Command::Asm(asm) => commands::text::asm(&asm),
        Command::Paks(paks) => commands::paks::paks(&paks),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "qvm", &mut script);
            output::print(String::from_utf8_lossy(&script))
        }
    };
    outcome.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
