//! Strings and numbers in messages.

use crate::error::{Error, within};
use qvm_usercmd::{BitReader, BitWriter, printable};

/// The longest config string. Quake3e allows a server command as long.
pub(crate) const MAX_LONG_TEXT: usize = 8191;

/// The text before any NUL.
pub(crate) fn terminated(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

pub(crate) fn write(writer: &mut BitWriter, text: &[u8]) {
    for &byte in terminated(text) {
        writer.write(printable(byte).into(), 8);
    }
    writer.write(0, 8);
}

pub(crate) fn read(reader: &mut BitReader) -> Result<Vec<u8>, Error> {
    let mut text = Vec::new();
    while let byte @ 1.. = reader.read(8)? as u8 {
        text.push(printable(byte));
        within(text.len(), MAX_LONG_TEXT, "bytes in a string")?;
    }
    Ok(text)
}

pub(crate) fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}
