//! The client's console.

use super::{ClientEngine, Phase};
use bstr::ByteSlice;
use qvm_console::{Reply, Shell};
use qvm_syscalls::bindings::{CommandHost, read_config};
use qvm_syscalls::exports::{cgame, ui};
use qvm_syscalls::services::{Console, Served};
use qvm_syscalls::{Guest, ModuleKind};

impl<R, S> CommandHost for ClientEngine<R, S> {
    fn shell(&mut self) -> &mut Shell {
        &mut self.shell
    }

    /// A command that neither the client nor the module knows is for the server.
    fn run_command(guest: &mut dyn Guest<Self>) -> Served {
        let engine = guest.service();
        if engine.shell.command.name() == b"quit" {
            engine.wants_to_quit = true;
            return Ok(());
        }
        let files = &mut engine.assets.files;
        match engine.shell.run(|name| read_config(files, name)) {
            Reply::Done(text) if text.is_empty() => Ok(()),
            Reply::Done(text) => engine.console.print(text.as_bstr()),
            Reply::Failed(reason) => engine
                .console
                .print([&reason, &b"\n"[..]].concat().as_bstr()),
            Reply::Unknown => offer_to_module(guest),
        }
    }
}

fn offer_to_module<R, S>(guest: &mut dyn Guest<ClientEngine<R, S>>) -> Served {
    let engine = guest.service();
    let line = engine.shell.command.line();
    let offer = match engine.catalog.module() {
        ModuleKind::Ui => ui::console_command(engine.time),
        _ => cgame::console_command(),
    };
    let is_taken = guest.call(offer)? != 0;
    let engine = guest.service();
    // The commands of keys, such as `+attack`, are never sent.
    let is_for_server = !matches!(line.first(), Some(b'+' | b'-'));
    if !is_taken && is_for_server && engine.phase != Phase::Disconnected {
        engine.feed.add_client_command(&line);
    }
    Ok(())
}
