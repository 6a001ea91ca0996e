//! Runs a console command: as the server's own, as the shell's, or as the game's.

use super::{Engine, operator};
use bstr::{BString, ByteSlice};
use qvm_console::{Command, Reply, Shell};
use qvm_syscalls::bindings::{CommandHost, read_config};
use qvm_syscalls::services::{Console, Served};
use qvm_syscalls::{Guest, exports::qagame};

const MAX_FAILED_COMMANDS: usize = 256;

/// A command that could not be run.
#[derive(Debug)]
pub(crate) struct FailedCommand {
    pub command: Command,
    pub reason: BString,
}

impl CommandHost for Engine {
    fn shell(&mut self) -> &mut Shell {
        &mut self.services.shell
    }

    fn run_command(guest: &mut dyn Guest<Self>) -> Served {
        let command = guest.service().shell().command.clone();
        let mut reply = operator::run(guest, &command)?;
        if reply == Reply::Unknown {
            let services = &mut guest.service().services;
            let files = &mut services.assets.files;
            reply = services.shell.run(|name| read_config(files, name));
        }
        if reply == Reply::Unknown
            && guest.service().takes_commands()
            && is_taken_by_game(guest, &command)?
        {
            return Ok(());
        }
        let engine = guest.service();
        let reason = match reply {
            Reply::Done(text) if text.is_empty() => return Ok(()),
            Reply::Done(text) => return engine.console.print(text.as_bstr()),
            Reply::Failed(reason) => reason,
            Reply::Unknown => [&b"unknown command "[..], command.word(0)].concat().into(),
        };
        engine
            .console
            .print([&reason, &b"\n"[..]].concat().as_bstr())?;
        if engine.failed_commands.len() < MAX_FAILED_COMMANDS {
            engine
                .failed_commands
                .push(FailedCommand { command, reason });
        }
        Ok(())
    }

    fn holds_commands(&self) -> bool {
        self.services.level_change.is_some()
    }
}

/// id's game, and so most others, claims every command on a dedicated server. It merely passes one
/// that it does not know on to the players, as the server's words.
fn is_taken_by_game(guest: &mut dyn Guest<Engine>, command: &Command) -> Served<bool> {
    guest.service().services.slots.take_last_broadcast();
    let is_claimed = guest.call(qagame::console_command())? != 0;
    let broadcast = guest.service().services.slots.take_last_broadcast();
    let echo = [&b"print \"server: "[..], &command.text_from(0)].concat();
    let is_echoed = broadcast.is_some_and(|text| text.starts_with(&echo));
    Ok(is_claimed && !is_echoed)
}
