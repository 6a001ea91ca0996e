//! Plays a match inside WebAssembly. It imports nothing, and `browser.mjs` shows how to call it.

use qvm_runtime::Config;
use qvm_server::{Error, GameFile, Match, Options, Script};
use std::cell::RefCell;

thread_local! {
    /// JavaScript writes the module here, and then reads the answer from here.
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Gives the buffer this length, and returns its address.
#[unsafe(no_mangle)]
pub extern "C" fn buffer(length: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(length, 0);
        buffer.as_mut_ptr()
    })
}

/// Plays the module in the buffer. It leaves the match's state there in hexadecimal, or else
/// `error: ` and the cause, and returns the length of that text.
#[unsafe(no_mangle)]
pub extern "C" fn play(players: u32, seconds: u32, seed: u64) -> usize {
    let script = Script {
        players,
        seconds,
        seed,
    };
    let answer = match state_of_match(BUFFER.take(), script) {
        Ok(state) => format!("{state:016x}"),
        Err(error) => format!("error: {error}"),
    };
    let length = answer.len();
    BUFFER.set(answer.into_bytes());
    length
}

fn state_of_match(module: Vec<u8>, script: Script) -> Result<u64, Error> {
    let file = GameFile::from_bytes(module);
    let options = Options::default();
    let mut game = Match::new(&file, &options, Config::new(), script, |_text| Ok(()))?;
    Ok(game.play(|_progress| ())?.state)
}
