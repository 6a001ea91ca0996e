//! The client's console.

use super::Engine;
use qvm_server::internal::{MAX_COMMANDS_PER_FRAME, refused};
use qvm_syscalls::exports::{cgame, ui};
use qvm_syscalls::services::{Commands, Served};
use qvm_syscalls::{Guest, ModuleKind, Text};

/// Runs one frame's share of the queue.
pub(crate) fn run_queued_commands(guest: &mut dyn Guest<Engine>) -> Served {
    for _ in 0..MAX_COMMANDS_PER_FRAME {
        let commands = &mut guest.service().commands;
        if commands.sits_out_frame() {
            break;
        }
        let Some(line) = commands.next_line() else {
            break;
        };
        run_command(guest, &line)?;
    }
    Ok(())
}

/// A command that neither the client nor the module knows does nothing.
fn run_command(guest: &mut dyn Guest<Engine>, line: &[u8]) -> Served {
    let engine = guest.service();
    engine.commands.begin(line);
    if engine.commands.word(0).eq_ignore_ascii_case(b"quit") {
        engine.wants_to_quit = true;
        return Ok(());
    }
    if engine
        .commands
        .run_common(&mut engine.cvars, &mut engine.assets.files)?
    {
        return Ok(());
    }
    let offer = match engine.catalog.module() {
        ModuleKind::Ui => ui::console_command(engine.time),
        _ => cgame::console_command(),
    };
    guest.call(offer).map(drop)
}

impl Commands for Engine {
    fn argument_count(&mut self) -> Served<i32> {
        Ok(self.commands.words.len() as i32)
    }

    fn argument(&mut self, index: i32, word: &mut Text) -> Served {
        word.set(self.commands.word(index));
        Ok(())
    }

    fn execute(guest: &mut dyn Guest<Self>, when: i32, text: &Text) -> Served {
        match when {
            0 if text.is_empty() => run_queued_commands(guest)?,
            0 => run_command(guest, text)?,
            1 => guest.service().commands.insert(text),
            2 => guest.service().commands.append(text),
            _ => return Err(refused(format!("a command cannot be run at time {when}"))),
        }
        Ok(())
    }
}
