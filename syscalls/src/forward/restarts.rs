//! Keeps a game from having the engine unload it in the middle of a call.
//!
//! An engine restarts bytecode in place, but it must unload a native module, and exits if that is
//! running. So a command that is to run at once, and would do that, waits for the end of the call.

use bstr::ByteSlice;

/// The commands that unload the game.
const UNLOADING: [&str; 7] = [
    "map_restart",
    "map",
    "devmap",
    "spmap",
    "spdevmap",
    "killserver",
    "game_restart",
];

/// Runs a cvar's text, which for `nextmap` is one of those.
const RUN_CVAR: &str = "vstr";

/// When a command runs at once. The other times put it in the engine's buffer.
const NOW: i32 = 0;

/// More than this are dropped, as the first ends the level.
const MOST_PUT_OFF: usize = 8;

/// What one call of a game has asked of the console.
#[derive(Clone, Debug, Default)]
pub struct Restarts {
    put_off: Vec<Vec<u8>>,
    /// Whether the game may have put an unloading command in the engine's buffer.
    is_queued: bool,
}

impl Restarts {
    /// Ends a call, and gives the lines to put at the front of the engine's buffer, in turn.
    #[inline]
    pub fn finish_call(&mut self) -> impl Iterator<Item = Vec<u8>> + use<> {
        self.is_queued = false;
        std::mem::take(&mut self.put_off).into_iter().rev()
    }

    /// Whether the engine may be given a command now.
    pub(super) fn admit(&mut self, when: i32, text: &[u8]) -> bool {
        // No text has the engine run its buffer, which it will do before the next frame anyway.
        if when == NOW && text.is_empty() {
            return !self.is_queued;
        }
        if when == NOW && is_unloading(name_of(text)) {
            if self.put_off.len() < MOST_PUT_OFF {
                self.put_off.push(as_one_line(text));
            }
            return false;
        }
        let mut names = text.split(is_separator).map(name_of);
        let may_unload =
            |name: &[u8]| is_unloading(name) || name.eq_ignore_ascii_case(RUN_CVAR.as_bytes());
        self.is_queued |= names.any(may_unload);
        true
    }
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b';' | b'\n' | b'\r')
}

fn is_unloading(name: &[u8]) -> bool {
    let is_named = |command: &&str| name.eq_ignore_ascii_case(command.as_bytes());
    UNLOADING.iter().any(is_named)
}

/// A command's first word.
fn name_of(command: &[u8]) -> &[u8] {
    let mut words = command.fields_with(|letter| letter <= ' ' || letter == '"');
    words.next().unwrap_or_default()
}

/// Text that runs at once is one command, whatever it holds. In the buffer it must stay so.
fn as_one_line(command: &[u8]) -> Vec<u8> {
    let spaced = |byte: &u8| if is_separator(byte) { b' ' } else { *byte };
    command.iter().map(spaced).chain([b'\n']).collect()
}
