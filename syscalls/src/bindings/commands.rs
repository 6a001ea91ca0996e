//! The traps of the command buffer.

use crate::services::{Commands, Served, refused};
use crate::{Guest, Text};
use qvm_console::{Command, Shell};

/// Commands can queue commands, so each frame runs only this many.
const MAX_COMMANDS_PER_FRAME: usize = 1024;

/// When a module's command is to run.
const NOW: i32 = 0;
const FIRST: i32 = 1;
const LAST: i32 = 2;

/// An engine with a [`Shell`]. That makes it a service for [`Commands`].
pub trait CommandHost {
    /// Its cvars and commands.
    fn shell(&mut self) -> &mut Shell;

    /// Runs the shell's present command: as one of the engine's own, with [`Shell::run`], or by
    /// offering it to the module.
    fn run_command(guest: &mut dyn Guest<Self>) -> Served;

    /// Whether the queue has to wait, as for a change of level.
    fn holds_commands(&self) -> bool {
        false
    }
}

/// Runs the queued commands, up to a `wait` and at most 1,024. An engine does so in each frame.
pub fn run_queued_commands<T: CommandHost>(guest: &mut dyn Guest<T>) -> Served {
    for _ in 0..MAX_COMMANDS_PER_FRAME {
        let host = guest.service();
        if host.holds_commands() || !host.shell().take_command() {
            break;
        }
        T::run_command(guest)?;
    }
    Ok(())
}

impl<T: CommandHost> Commands for T {
    fn argument_count(&mut self) -> Served<i32> {
        Ok(self.shell().command.words.len() as i32)
    }

    fn argument(&mut self, index: i32, word: &mut Text) -> Served {
        word.set(self.shell().command.word(index.cast_unsigned() as usize));
        Ok(())
    }

    /// As in the engines, text that does not fit the buffer is dropped.
    fn execute(guest: &mut dyn Guest<Self>, when: i32, text: &Text) -> Served {
        let shell = guest.service().shell();
        match when {
            NOW if text.is_empty() => run_queued_commands(guest)?,
            NOW => {
                shell.command = Command::parse(&text[..text.len().min(Command::MAX_BYTES)]);
                T::run_command(guest)?;
            }
            FIRST => _ = shell.buffer.insert(&**text),
            LAST => _ = shell.buffer.append(&**text),
            _ => return Err(refused(format!("a command cannot be run at time {when}"))),
        }
        Ok(())
    }
}
