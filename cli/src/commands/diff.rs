//! `qvm diff`.

use super::{play, run};
use crate::{options::Execution, output};
use anyhow::Result;
use clap::Args;
use qvm_runtime::Backend;
use std::path::PathBuf;

#[derive(Args)]
#[command(mut_group("MatchOptions", |group| group.requires("players").conflicts_with("words")))]
#[command(mut_arg("players", |it| it.help("Play a match with this many scripted players")))]
pub struct Diff {
    /// A .qvm, or a .pk3 that holds one
    file: PathBuf,
    #[command(flatten)]
    call: run::Call,
    #[command(flatten)]
    pub game: play::MatchOptions,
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
    match game.players {
        Some(_) => play::play_match(file, game, Some(Backend::Lockstep), execution)?,
        None => run::call(file, call, Some(Backend::Lockstep), execution)?,
    }
    output::note("The interpreter and the JIT agree on every trap, result and byte of memory.");
    Ok(())
}
