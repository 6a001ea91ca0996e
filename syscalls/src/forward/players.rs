//! Tames what players send, for old games that trust it.
//!
//! Quake3e does this for the bytecode of OSP, which a long name can corrupt and which passes a `;`
//! on to the console. It cannot tell that a native module is running that bytecode.

use bstr::ByteSlice;

/// The longest name that is passed on, without its NUL.
const NAME_BYTES: usize = 31;

/// The string at the start of a buffer.
fn text_of(buffer: &mut [u8]) -> &mut [u8] {
    let length = buffer.find_byte(0).unwrap_or(buffer.len());
    &mut buffer[..length]
}

/// Keeps a word of a command from starting another command.
pub(super) fn tame_command_word(buffer: &mut [u8]) {
    for byte in text_of(buffer).iter_mut().filter(|byte| **byte == b';') {
        *byte = b' ';
    }
}

/// Cuts every name in an info string, which has keys and values in turn, each after a backslash.
pub(super) fn tame_userinfo(buffer: &mut [u8]) {
    let text = text_of(buffer);
    let lead = usize::from(text.starts_with(b"\\"));
    let mut fields = Vec::from_iter(text[lead..].split_str("\\"));
    for [key, value] in fields.as_chunks_mut().0 {
        if key.eq_ignore_ascii_case(b"name") {
            *value = &value[..value.len().min(NAME_BYTES)];
        }
    }
    let tamed = fields.join(&b'\\');
    let (kept, freed) = text[lead..].split_at_mut(tamed.len());
    kept.copy_from_slice(&tamed);
    freed.fill(0);
}
