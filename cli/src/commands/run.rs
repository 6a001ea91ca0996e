//! `qvm run`.

use crate::options::{BackendOption, Execution};
use crate::session::{Role, Session, warn_of_stand_ins};
use crate::{detection::Detection, failure::CommandFailure, input::Input, output};
use anyhow::Result;
use clap::Args;
use qvm_runtime::Backend;
use qvm_runtime::traps::{ModuleKind, exports::Export};
use qvm_server::Server;
use std::{io, ops::RangeInclusive, path::PathBuf};

/// What a ui answers to command 0, without a trap that would give it away.
const UI_VERSIONS: RangeInclusive<i32> = 3..=7;

#[derive(Args)]
pub struct Run {
    /// A .qvm, or a .pk3 that holds one
    file: PathBuf,
    #[command(flatten)]
    call: Call,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    execution: Execution,
}

#[derive(Args)]
pub struct Call {
    /// The command, as a number or a name such as GAME_INIT, and up to 12 integers [default: 0]
    #[arg(last = true, value_name = "COMMAND ARG", num_args = 0..=13, value_parser = word)]
    pub words: Vec<i32>,
}

fn word(text: &str) -> Result<i32, &'static str> {
    let hexadecimal =
        || u32::from_str_radix(text.to_ascii_lowercase().strip_prefix("0x")?, 16).ok();
    let mut exports = Export::ALL
        .iter()
        .filter(|export| export.module == ModuleKind::Qagame);
    let named = exports.find(|export| export.name.eq_ignore_ascii_case(text));
    (text.parse().ok())
        .or_else(|| text.parse().ok().or_else(hexadecimal).map(u32::cast_signed))
        .or(named.map(|export| export.command))
        .ok_or("expected a 32-bit integer or a command's name")
}

pub fn run(run: &Run) -> Result<()> {
    let input = Input::open(&run.file, None)?;
    call(input, &run.call, run.backend.backend, &run.execution)
}

pub fn call(
    input: Input<'_>,
    call: &Call,
    backend: Option<Backend>,
    execution: &Execution,
) -> Result<()> {
    let role = Role {
        is_one_call: true,
        ..Role::subject(ModuleKind::Qagame)
    };
    let mut session = Session::alone(input, role, execution, backend)?;
    let (options, console) = (session.game_options(), output::console(io::stdout()));
    let server = Server::new(
        &session.input.file,
        &options,
        session.config(false),
        console,
    );
    let mut server = server.map_err(|error| session.explain(error))?;
    session.start(server.instance_mut())?;
    let (&command, arguments) = call.words.split_first().unwrap_or((&0, &[]));
    let outcome = server.run(command, arguments);
    let missing = server.instance().state().missing_files();
    let outcome = outcome
        .map_err(|error| CommandFailure::with_missing_files(session.explain(error), missing));
    session.save_if_stopped(server.instance_mut());
    warn_of_stand_ins(server.instance().state().stand_ins());
    let result = session.finish(server.instance_mut(), outcome)?;
    let may_be_ui = command == 0 && UI_VERSIONS.contains(&result);
    let is_ui = || Detection::new(&session.input, None).is_some_and(|it| it.is(ModuleKind::Ui));
    if may_be_ui && is_ui() {
        session.misfit().into_iter().for_each(output::warn);
    }
    if execution.verbose {
        output::note(format!("vmMain returned {result}"));
    }
    Ok(())
}
