//! Splits an entity string into tokens, as the engines hand them to the game.

const MAX_TOKEN_BYTES: usize = 1023;

/// A position in an [entity string](crate::Map::entity_string). The default is its start.
///
/// ```
/// let text = b"{ \"classname\" \"worldspawn\" } // the end";
/// let mut cursor = qvm_collision::TokenCursor::default();
/// assert_eq!(cursor.next_token(text), Some(&b"{"[..]));
/// assert_eq!(cursor.next_token(text), Some(&b"classname"[..]));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TokenCursor {
    offset: usize,
}

impl TokenCursor {
    /// The next word or quoted string, without its quotes and cut to 1023 bytes, or `None` at
    /// the end. Comments in both C styles are skipped.
    pub fn next_token<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let mut rest = text.get(self.offset..)?;
        let token = loop {
            match rest {
                [] => break None,
                [b'/', b'/', comment @ ..] => rest = split_around(comment, b"\n").1,
                [b'/', b'*', comment @ ..] => rest = split_around(comment, b"*/").1,
                [b'"', quoted @ ..] => break Some(split_around(quoted, b"\"")),
                [byte, after @ ..] if is_blank(byte) => rest = after,
                _ => {
                    break Some(
                        rest.split_at(rest.iter().position(is_blank).unwrap_or(rest.len())),
                    );
                }
            }
        };
        self.offset = text.len() - token.map_or(0, |(_, after)| after.len());
        token.map(|(token, _)| &token[..token.len().min(MAX_TOKEN_BYTES)])
    }
}

/// The engines compare signed characters, so bytes above 127 are blank too.
fn is_blank(byte: &u8) -> bool {
    byte.cast_signed() <= 32
}

/// The text before and after the first `mark`. Without one, all of it is before.
fn split_around<'a>(text: &'a [u8], mark: &[u8]) -> (&'a [u8], &'a [u8]) {
    match text.windows(mark.len()).position(|window| window == mark) {
        Some(at) => (&text[..at], &text[at + mark.len()..]),
        None => (text, &[]),
    }
}
