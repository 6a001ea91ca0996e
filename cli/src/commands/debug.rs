//! `qvm debug`.

use crate::editor;
use crate::failure::{self, CommandFailure, Usage};
use crate::files::Format;
use crate::stop::{self, Reason};
use anyhow::{Result, anyhow};
use clap::Args;
use qvm_filesystem::host;
use qvm_workbench::debugger::{Debugger, Launch};
use std::io::{self, Read};
use std::{env, ffi::OsString, path::Path};

/// The commands that run a module.
const COMMANDS: [&str; 6] = ["run", "play", "menu", "demo", "test", "replay"];

const PAK_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Args)]
pub struct Debug {
    /// A run, play, menu, demo, test or replay command. The launch request's `args` follow it
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    words: Vec<OsString>,
}

impl Debug {
    /// The command, if it only asks for its own help.
    pub fn asks_for_help(&self) -> Option<&[OsString]> {
        let mut words = self.words.iter();
        let asks = words.any(|word| word == "--help" || word == "-h");
        asks.then_some(&self.words)
    }
}

/// `execute` runs a command line. How that ends is told to the editor, and is no failure of this.
pub fn debug(debug: &Debug, execute: impl FnOnce(Vec<OsString>) -> Result<()>) -> Result<()> {
    let hung_up = || {
        stop::request(Reason::ClosedPipe);
    };
    let debugger = editor::install(Debugger::new(io::stdin(), io::stdout(), hung_up)?);
    let Some(launch) = debugger.launch() else {
        return Ok(());
    };
    let words = enter_folder(&launch).and_then(|()| command_line(&debug.words, launch));
    let outcome = words.and_then(execute);
    let message = outcome.as_ref().err().map(ToString::to_string);
    let status = outcome.map_or_else(|error| failure::report(error, false), |()| 0);
    debugger.finish(status, message.as_deref());
    match stop::reason() {
        Some(reason @ Reason::Signal(_)) => Err(CommandFailure::of_stop(reason).into()),
        _ => Ok(()),
    }
}

fn enter_folder(launch: &Launch) -> Result<()> {
    let Some(folder) = &launch.cwd else {
        return Ok(());
    };
    env::set_current_dir(folder).map_err(|error| anyhow!("cwd {}: {error}", folder.display()))
}

/// Joins what was given on the command line to what the editor asks for.
fn command_line(given: &[OsString], launch: Launch) -> Result<Vec<OsString>> {
    let mut rest = given.to_vec();
    rest.extend(launch.args.into_iter().map(OsString::from));
    let is_command = |word: &OsString| COMMANDS.iter().any(|command| word == command);
    let command = match (rest.first(), &launch.program) {
        (Some(first), _) if is_command(first) => rest.remove(0),
        (_, Some(program)) => command_for(program)?.into(),
        (_, None) => {
            let commands = COMMANDS.join(", ");
            let complaint =
                format!("give a `program`, or start the arguments with one of {commands}");
            return Err(Usage(complaint).into());
        }
    };
    let mut words = vec![command];
    let program = launch.program.map(OsString::from);
    words.extend(program.filter(|program| !rest.contains(program)));
    for path in launch.sources {
        let mut option = OsString::from("--sources=");
        option.push(path);
        words.push(option);
    }
    words.extend(rest);
    Ok(words)
}

/// The command that takes this sort of file.
fn command_for(program: &Path) -> Result<&'static str> {
    let mut start = Vec::new();
    let read = host::open(program).and_then(|file| file.take(8).read_to_end(&mut start));
    read.map_err(|error| anyhow!("{}: {error}", program.display()))?;
    let is_module = Format::Module.matches(&start) || start.starts_with(PAK_MAGIC);
    Ok(if Format::Recording.matches(&start) {
        "replay"
    } else if is_module {
        "run"
    } else {
        "test"
    })
}
