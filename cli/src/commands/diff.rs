//! `qvm diff`.

use super::{menu, play, run};
use crate::options::{Execution, MatchOptions};
use crate::{detection::Detection, failure::Usage, input::Input, output};
use anyhow::Result;
use clap::Args;
use qvm_runtime::{Backend, traps::ModuleKind};
use std::path::PathBuf;

#[derive(Args)]
#[command(mut_group("MatchOptions", |group| group.conflicts_with("words")))]
#[command(mut_arg("players", |it| it.help("Play a match with this many scripted players")))]
pub struct Diff {
    /// A .qvm, or a .pk3 that holds one
    file: PathBuf,
    #[command(flatten)]
    call: run::Call,
    #[command(flatten)]
    pub game: MatchOptions,
    #[command(flatten)]
    execution: Execution,
}

pub fn diff(
    Diff {
        file,
        call,
        game,
        execution,
    }: &Diff,
) -> Result<()> {
    let lockstep = Some(Backend::Lockstep);
    if game.players.is_some() || game.cgame.is_some() {
        play::play_match(file, game, lockstep, execution)?;
    } else {
        let input = Input::open(file, None)?;
        let detection = Detection::new(&input, execution.game.dialect()?);
        let is_ui = detection.as_ref().is_some_and(|it| it.is(ModuleKind::Ui));
        let is_timed = game.seconds.is_some() || game.seed.is_some() || game.json;
        if call.words.is_empty() && game.plot.is_none() && is_ui {
            let script = menu::MenuScript {
                seconds: game.seconds.unwrap_or(play::DEFAULT_SECONDS),
                seed: game.seed.unwrap_or(play::DEFAULT_SEED),
            };
            menu::drive(input, script, game.json, lockstep, execution)?;
        } else if is_timed || game.plot.is_some() {
            let misfit = detection.and_then(|it| it.other_kind(ModuleKind::Qagame));
            let hint = misfit
                .map(|hint| format!("\n  hint: {hint}"))
                .unwrap_or_default();
            return Err(Usage(format!(
                "the options of a match need --players or --cgame{hint}"
            ))
            .into());
        } else {
            run::call(input, call, lockstep, execution)?;
        }
    }
    output::note("The interpreter and the JIT agree on every trap, result and byte of memory.");
    Ok(())
}
