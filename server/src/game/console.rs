//! A game's console.

use super::Game;
use crate::Error;
use qvm_console::{Command, CommandBuffer, CvarTable, Reply};
use qvm_syscalls::bindings::{read_config, run_queued_commands};
use qvm_syscalls::services::Console;

impl Game {
    /// Adds console commands to those that the module has queued, and runs them as far as a `wait`
    /// lets it. Before the game is started, they only join the queue.
    ///
    /// A command that fails says so on the console, and the rest go on. If it is one of these
    /// very commands, and not from a file or the module, that is also an [`Error::Command`].
    pub fn execute(&mut self, commands: impl AsRef<[u8]>) -> Result<(), Error> {
        let text = [commands.as_ref(), b"\n"].concat();
        let engine = self.instance.state_mut();
        if !engine.services.shell.buffer.append(&text) {
            return Err(Error::Command("the command buffer is full".into()));
        }
        if !engine.takes_commands() {
            return Ok(());
        }
        engine.failed_commands.clear();
        self.run_commands()?;

        let mut own = CommandBuffer::default();
        own.append(text);
        let own = Vec::from_iter(std::iter::from_fn(|| own.next_line()).map(Command::parse));
        let mut failures = self.engine().failed_commands.iter();
        match failures.find(|failure| own.contains(&failure.command)) {
            Some(failure) => Err(Error::Command(failure.reason.to_string())),
            None => Ok(()),
        }
    }

    /// Reads a config of the search path, by its name in any case, with or without `.cfg`.
    pub fn read_config(&mut self, name: &str) -> Option<Vec<u8>> {
        let files = &mut self.services_mut().assets.files;
        read_config(files, &qvm_console::config_name(name.as_bytes()))
    }

    /// Adds a config's text to the queue, or says by its name why that cannot be.
    pub fn queue_config(&mut self, name: &str, text: &[u8]) -> Result<(), Error> {
        match self
            .services_mut()
            .shell
            .append_script(name.as_bytes(), text)
        {
            Reply::Failed(reason) => Err(Error::Command(reason.to_string())),
            _ => Ok(()),
        }
    }

    /// Prints on the console, as the module does.
    pub fn print(&mut self, text: &[u8]) -> Result<(), Error> {
        Ok(self.instance.state_mut().console.print(text.into())?)
    }

    /// The cvars, to change. Clients hear of that with the next frame.
    pub fn cvars_mut(&mut self) -> &mut CvarTable {
        &mut self.services_mut().shell.cvars
    }

    /// Runs one frame's share of the queue. That makes at most one change of level, and a second
    /// waits for the next frame.
    pub(crate) fn run_commands(&mut self) -> Result<(), Error> {
        run_queued_commands(&mut self.guest())?;
        if let Some(change) = self.services_mut().level_change.take() {
            self.make_change(&change)?;
            run_queued_commands(&mut self.guest())?;
        }
        Ok(self.services_mut().publish()?)
    }
}
