//! The commands of `vmMain` that the drop-in itself must recognise.

use crate::bridge::Command;
use qvm_runtime::traps::exports::{ExportCall, cgame, qagame, ui};
use qvm_runtime::traps::{Catalog, ModuleKind, abi::ClientNumber};

/// It has this number in every dialect that the drop-in serves.
#[inline]
pub(crate) fn shutdown(kind: ModuleKind) -> ExportCall {
    match kind {
        ModuleKind::Cgame => cgame::shutdown(),
        ModuleKind::Ui => ui::shutdown(),
        _ => qagame::shutdown(false),
    }
}

impl Command {
    #[inline]
    pub fn is_shutdown(self, kind: ModuleKind) -> bool {
        self.number == shutdown(kind).command()
    }
}

/// A dialect's numbers for the others, where the module has them.
#[derive(Clone, Copy)]
pub(crate) struct KnownCommands {
    pub from_console: Option<i32>,
    pub from_player: Option<i32>,
    pub thinks: Option<i32>,
    pub starts_game: Option<i32>,
}

impl KnownCommands {
    pub fn new(catalog: &Catalog) -> Self {
        let number = |call| catalog.call(call).map(|call| call.command());
        let in_game = |call| number(call).filter(|_| catalog.module() == ModuleKind::Qagame);
        let from_console = match catalog.module() {
            ModuleKind::Cgame => cgame::console_command(),
            ModuleKind::Ui => ui::console_command(0),
            _ => qagame::console_command(),
        };
        Self {
            from_console: number(from_console),
            from_player: in_game(qagame::client_command(ClientNumber(0))),
            thinks: in_game(qagame::client_think(ClientNumber(0))),
            starts_game: in_game(qagame::init(0, 0, false)),
        }
    }
}
