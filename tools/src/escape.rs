//! Makes a module's text safe to show.

use bstr::ByteSlice;
use std::fmt::{self, Display, Write};

/// Shows bytes as text that cannot steer a terminal. Newlines and tabs are kept; other control
/// characters, and bytes that are not UTF-8, become `\xNN`.
pub fn printable(bytes: &[u8]) -> impl Display + '_ {
    fmt::from_fn(move |f| {
        for (start, end, c) in bytes.char_indices() {
            let is_invalid = c == char::REPLACEMENT_CHARACTER;
            if is_invalid || (c.is_control() && !matches!(c, '\n' | '\t')) {
                bytes[start..end]
                    .iter()
                    .try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
            } else {
                f.write_char(c)?;
            }
        }
        Ok(())
    })
}

/// A string in quotes on one line, cut after `limit` bytes.
pub(crate) fn quoted(bytes: &[u8], limit: usize) -> String {
    let more = if bytes.len() > limit { "..." } else { "" };
    let pieces = bytes[..bytes.len().min(limit)].split_str("'");
    let pieces: Vec<_> = pieces
        .map(|piece| piece.escape_ascii().to_string())
        .collect();
    format!("\"{}\"{more}", pieces.join("'"))
}
