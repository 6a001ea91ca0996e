//! `qvm menu`.

use super::play::{DEFAULT_SECONDS, DEFAULT_SEED};
use crate::idle::{self, Idleness};
use crate::options::{BackendOption, Execution};
use crate::session::{Role, Session, warn_of_stand_ins};
use crate::{failure::CommandFailure, input::Input, output, viewer::Seen};
use anyhow::Result;
use clap::Args;
use qvm_client::Menu;
use qvm_runtime::{Backend, traps::ModuleKind};
use std::path::PathBuf;

#[derive(Args)]
#[command(mut_arg("map", |it| it.hide(true)))]
pub struct MenuCommand {
    /// A ui .qvm, or a .pk3 that holds one
    file: PathBuf,
    #[command(flatten)]
    script: MenuScript,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    execution: Execution,
}

#[derive(Args, Clone, Copy)]
pub struct MenuScript {
    /// How long to drive it, in simulated seconds
    #[arg(long, value_name = "S", default_value_t = DEFAULT_SECONDS)]
    pub seconds: u32,
    /// Decides every key and mouse move
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub seed: u64,
}

pub fn menu(menu: &MenuCommand) -> Result<()> {
    let input = Input::open(&menu.file, Some(ModuleKind::Ui))?;
    drive(
        input,
        menu.script,
        menu.json,
        menu.backend.backend,
        &menu.execution,
    )
}

pub fn drive(
    input: Input<'_>,
    script: MenuScript,
    as_json: bool,
    backend: Option<Backend>,
    execution: &Execution,
) -> Result<()> {
    let mut session = Session::alone(input, Role::subject(ModuleKind::Ui), execution, backend)?;
    let (options, config) = (session.game_options(), session.config(as_json));
    let menu = Menu::new(
        &session.input.file,
        &options,
        config,
        script.seed,
        session.console(),
    );
    let mut menu = menu.map_err(|error| session.explain(error.cause))?;
    session.start(menu.instance_mut())?;

    let outcome = menu.run(script.seconds);
    let missing = menu.instance().state().missing_files();
    let outcome = outcome
        .map_err(|error| CommandFailure::with_missing_files(session.explain(error.cause), missing));
    session.save_if_stopped(menu.instance_mut());
    warn_of_stand_ins(menu.instance().state().stand_ins());
    let finished = session.finish(menu.instance_mut(), outcome);

    let report = menu.report();
    let mut warnings = Vec::new();
    if finished.is_ok() {
        let missing = menu.instance().state().missing_files();
        warnings.extend(Idleness::of_picture(&session, &report, missing));
    }
    warnings.iter().for_each(Idleness::warn);

    let seen = Seen::new(ModuleKind::Ui, report);
    let mut result = seen.json();
    result["seconds"] = script.seconds.into();
    result["dialect"] = session.dialect.name().into();
    result["seed"] = script.seed.into();
    result["warnings"] = idle::json(&warnings);
    let dialect = output::safe(session.dialect);
    match finished {
        Ok(_) if as_json => output::print_json(&result),
        Ok(_) => output::print(format_args!("{seen}\ndialect {dialect}\n")),
        Err(error) => Err(CommandFailure::with_result_of(error, result)),
    }
}
