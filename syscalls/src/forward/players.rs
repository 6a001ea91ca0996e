//! Tames what players send, for old games that trust it.
//!
//! Quake3e does this for the bytecode of OSP, which a long name can corrupt and which passes a `;`
//! on to the console. It cannot tell that a native module is running that bytecode.

use super::info::{edit_values, text_of};

/// The longest name that is passed on, without its NUL.
const NAME_BYTES: usize = 31;

/// Keeps a word of a command from starting another command.
pub(super) fn tame_command_word(buffer: &mut [u8]) {
    for byte in text_of(buffer).iter_mut().filter(|byte| **byte == b';') {
        *byte = b' ';
    }
}

/// Cuts every name in an info string.
pub(super) fn tame_userinfo(buffer: &mut [u8]) {
    edit_values(buffer, |key, value| {
        match key.eq_ignore_ascii_case(b"name") {
            true => Some(&value[..value.len().min(NAME_BYTES)]),
            false => Some(value),
        }
    });
}
