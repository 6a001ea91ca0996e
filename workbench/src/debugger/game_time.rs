//! Going to a time in the game.

use qvm_runtime::traps::exports::{cgame, qagame, ui};
use qvm_runtime::traps::{Catalog, ModuleKind};

/// The command that runs one of a module's frames. Its first argument is the time.
#[derive(Clone, Copy)]
pub(super) struct FrameCommand(i32);

impl FrameCommand {
    pub fn of(catalog: &Catalog) -> Option<Self> {
        let call = match catalog.module() {
            ModuleKind::Cgame => cgame::draw_active_frame(0, 0, false),
            ModuleKind::Ui => ui::refresh(0),
            _ => qagame::run_frame(0),
        };
        catalog.call(call).map(|call| Self(call.command()))
    }
}

/// A time that is to be reached.
#[derive(Clone, Copy)]
pub(super) struct GameTime {
    command: FrameCommand,
    milliseconds: i32,
}

impl GameTime {
    /// Reads what the user has typed at the editor's console. `None` if that is not `time N`.
    pub fn parse(line: &str, command: Option<FrameCommand>) -> Option<Result<Self, String>> {
        let [word, number] = Vec::from_iter(line.split_whitespace())[..] else {
            return None;
        };
        let is_time = word.eq_ignore_ascii_case("time") && number.starts_with(char::is_numeric);
        is_time.then(|| {
            let complaint = |_| format!("`{number}` is not a number of milliseconds");
            Ok(Self {
                milliseconds: number.parse().map_err(complaint)?,
                command: command.ok_or("the module has no frames")?,
            })
        })
    }

    /// Whether a call of `vmMain` runs a frame at this time or later. Missing words are zeros.
    pub fn is_reached_by(self, call: &[i32]) -> bool {
        let word = |position: usize| call.get(position).copied().unwrap_or(0);
        word(0) == self.command.0 && word(1) >= self.milliseconds
    }
}
