//! A command's words.

use bstr::{BStr, BString, ByteSlice};

const MAX_WORDS: usize = 1024;

/// The words of a command, as a module reads them with the argc and argv traps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// The command's name, and then its arguments.
    pub words: Vec<BString>,
}

impl Command {
    /// The engines cut a longer line of the console's or a player's.
    pub const MAX_BYTES: usize = 1023;

    /// Splits a line into at most 1,024 words. Quotes keep words together and have no escapes.
    /// A quote or a comment, in either of C's styles, also ends the word before it.
    pub fn parse(line: impl AsRef<[u8]>) -> Self {
        let mut rest = line.as_ref();
        let words = std::iter::from_fn(|| take_word(&mut rest).map(BString::from));
        Self {
            words: words.take(MAX_WORDS).collect(),
        }
    }

    /// A word, which is empty if there is no such word.
    pub fn word(&self, index: usize) -> &BStr {
        self.words.get(index).map(BStr::new).unwrap_or_default()
    }

    /// Its name in lower case.
    pub fn name(&self) -> Vec<u8> {
        self.word(0).to_ascii_lowercase()
    }

    /// The words after its name.
    pub fn arguments(&self) -> &[BString] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The words from this one on, with a space between each two.
    pub fn text_from(&self, index: usize) -> BString {
        bstr::join(" ", self.words.iter().skip(index)).into()
    }

    /// A line that has these words, with quotes around those that need them.
    pub fn line(&self) -> BString {
        let written = self.words.iter().map(|word| {
            let is_plain = Self::parse(word).words == [word.clone()] && !word.contains(&b';');
            let quote: &[u8] = if is_plain { b"" } else { b"\"" };
            [quote, word, quote].concat()
        });
        bstr::join(" ", written).into()
    }

    /// Makes a space of whatever in its arguments would end a command. Games put a player's words
    /// into console commands, as for a vote.
    pub fn defuse(&mut self) {
        for byte in self
            .words
            .iter_mut()
            .skip(1)
            .flat_map(|word| word.iter_mut())
        {
            if b";\n\r".contains(byte) {
                *byte = b' ';
            }
        }
    }
}

fn take_word<'l>(rest: &mut &'l [u8]) -> Option<&'l [u8]> {
    loop {
        match *rest {
            [] | [b'/', b'/', ..] => return None,
            // The star that opens a comment can also be the one that closes it.
            [b'/', b'*', ..] => *rest = rest[1..].split_once_str("*/")?.1,
            [b'"', quoted @ ..] => {
                let (word, after) = quoted.split_once_str("\"").unwrap_or((quoted, &[]));
                *rest = after;
                return Some(word);
            }
            [byte, after @ ..] if is_blank(*byte) => *rest = after,
            _ => {
                let end = (1..rest.len()).find(|&at| ends_word(&rest[at..]));
                let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
                *rest = after;
                return Some(word);
            }
        }
    }
}

fn ends_word(rest: &[u8]) -> bool {
    matches!(rest, [b'"', ..] | [b'/', b'/' | b'*', ..]) || is_blank(rest[0])
}

/// The engines compare signed characters, so bytes above 127 are blank too.
fn is_blank(byte: u8) -> bool {
    byte.cast_signed() <= b' '.cast_signed()
}
