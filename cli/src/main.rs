//! The `qvm` command. It parses arguments and prints results; the libraries do the work.

#![deny(unsafe_code)]

mod accepted;
mod arguments;
mod commands;
mod demo_file;
mod detection;
mod editor;
mod failure;
mod files;
mod flight;
mod idle;
mod input;
mod instruments;
mod listener;
mod options;
mod output;
mod session;
mod stop;
mod sys;
mod viewer;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use failure::{CommandFailure, Usage};
use std::ffi::OsString;
use std::process::{self, ExitCode};

fn main() -> ExitCode {
    let command = Arguments::parse_from(arguments::with_homes_expanded()).command;
    let as_json = command.prints_json();
    let give_up =
        move |reason| process::exit(CommandFailure::of_stop(&reason).report(as_json).into());
    if let Err(error) = stop::on_signals(give_up) {
        output::warn(format!("Ctrl-C will not save any results: {error}"));
    }
    let outcome = execute(command);
    let status = outcome.map_or_else(|error| failure::report(error, as_json), |()| 0);
    // Whoever has stopped a run wants it over.
    if stop::reason().is_none() {
        session::save_code();
    }
    ExitCode::from(status)
}

/// Parses what follows `qvm` on a command line.
fn parse(words: &[OsString]) -> Result<Command, clap::Error> {
    let line = [&["qvm".into()], words].concat();
    Ok(Arguments::try_parse_from(line)?.command)
}

fn execute_for_editor(words: Vec<OsString>) -> anyhow::Result<()> {
    let command = parse(&words).map_err(|error| {
        let complaint = error.to_string();
        Usage(complaint.trim_start_matches("error: ").trim_end().into())
    });
    execute(command?)
}

fn execute(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Run(run) => commands::run::run(&run),
        Command::Play(play) => commands::play::play(&play),
        Command::Serve(serve) => commands::serve::serve(&serve),
        Command::Watch(watch) => commands::watch::watch(&watch),
        Command::Test(test) => commands::test::test(&test),
        Command::Fuzz(fuzz) => commands::fuzz::fuzz(&fuzz),
        Command::Menu(menu) => commands::menu::menu(&menu),
        Command::Demo(demo) => commands::demo::demo(&demo),
        Command::Diff(diff) => commands::diff::diff(&diff),
        Command::Replay(replay) => commands::replay::replay(&replay),
        Command::Debug(debug) => match debug.asks_for_help().map(parse) {
            Some(Err(help)) => help.exit(),
            _ => commands::debug::debug(&debug, execute_for_editor),
        },
        Command::Check(check) => commands::check::check(&check),
        Command::Inspect(inspect) => commands::inspect::inspect(&inspect),
        Command::Disasm(disasm) => commands::text::disasm(&disasm),
        Command::Asm(asm) => commands::text::asm(&asm),
        Command::Dialect(dialect) => commands::dialect::dialect(&dialect),
        Command::Paks(paks) => commands::paks::paks(&paks),
        Command::Cache(cache) => commands::cache::cache(&cache),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "qvm", &mut script);
            output::print(String::from_utf8_lossy(&script))
        }
    }
}
