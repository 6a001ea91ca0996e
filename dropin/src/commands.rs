//! The commands of `vmMain` that the drop-in itself must recognise.

use crate::bridge::Command;
use qvm_runtime::traps::exports::{cgame, qagame, ui};
use qvm_runtime::traps::{ModuleKind, abi::ClientNumber};

impl Command {
    #[inline]
    pub fn is_shutdown(self, kind: ModuleKind) -> bool {
        let shutdown = match kind {
            ModuleKind::Cgame => cgame::shutdown(),
            ModuleKind::Ui => ui::shutdown(),
            _ => qagame::shutdown(false),
        };
        self.number == shutdown.command()
    }

    #[inline]
    pub fn is_from_console(self, kind: ModuleKind) -> bool {
        let from_console = match kind {
            ModuleKind::Cgame => cgame::console_command(),
            ModuleKind::Ui => ui::console_command(0),
            _ => qagame::console_command(),
        };
        self.number == from_console.command()
    }

    #[inline]
    pub fn starts_game(self, kind: ModuleKind) -> bool {
        kind == ModuleKind::Qagame && self.number == qagame::init(0, 0, false).command()
    }

    #[inline]
    pub fn is_from_player(self, kind: ModuleKind) -> bool {
        let from_player = qagame::client_command(ClientNumber(0));
        kind == ModuleKind::Qagame && self.number == from_player.command()
    }
}
