//! The words of a script.

use std::sync::Arc;

/// A module's buffer for a token's text, with its NUL.
pub(crate) const TEXT_BYTES: usize = 1024;

/// What sort of word a token is. The discriminants are the numbers that modules know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Text in double quotes.
    String = 1,
    /// Text in single quotes.
    Literal = 2,
    /// A number, which never has a sign.
    Number = 3,
    /// Letters, digits and underscores.
    Name = 4,
    /// An operator, a bracket or another mark.
    Punctuation = 5,
}

/// One word of a script.
#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub(crate) kind: Kind,
    pub(crate) subtype: i32,
    pub(crate) integer: i64,
    pub(crate) float: f32,
    /// With its quotes, if it has any.
    pub(crate) spelling: Arc<[u8]>,
    pub(crate) gap: Gap,
}

/// What parts a token from the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    None,
    Space,
    Line,
    Lines,
}

impl Token {
    pub(crate) fn new(kind: Kind, subtype: i32, spelling: &[u8]) -> Self {
        Self {
            kind,
            subtype,
            integer: 0,
            float: 0.0,
            spelling: spelling.into(),
            gap: Gap::None,
        }
    }

    /// What sort of word it is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// A number's `TT_*` flags, or a mark's `P_*` number. For the other kinds it is the length
    /// as first read, quotes included.
    pub fn subtype(&self) -> i32 {
        self.subtype
    }

    /// A number's value, cut to 32 bits.
    pub fn integer(&self) -> i32 {
        self.integer as i32
    }

    /// A number's value, rounded as the engines round it.
    pub fn float(&self) -> f32 {
        self.float
    }

    /// Fewer than 1,024 bytes, and no NUL. A string has lost its quotes, and a literal has not.
    pub fn text(&self) -> &[u8] {
        if self.kind != Kind::String {
            return &self.spelling;
        }
        // A string that an escaped NUL cut short has no closing quote.
        let opened = self.spelling.strip_prefix(b"\"").unwrap_or(&self.spelling);
        opened.strip_suffix(b"\"").unwrap_or(opened)
    }

    pub(crate) fn is(&self, spelling: &str) -> bool {
        *self.spelling == *spelling.as_bytes()
    }

    /// The spelling, for a message.
    pub(crate) fn shown(&self) -> String {
        shown(&self.spelling)
    }

    /// This string or name with another token after it, if the result is short enough.
    pub(crate) fn joined(&self, next: &Self) -> Option<Self> {
        let quote = usize::from(self.kind == Kind::String);
        let front = &self.spelling[..self.spelling.len().saturating_sub(quote)];
        let spelling = [front, next.spelling.get(quote..)?].concat();
        (spelling.len() + quote < TEXT_BYTES).then(|| Self {
            spelling: spelling.into(),
            ..self.clone()
        })
    }
}

/// Quotes and escapes the start of some text, for a message.
pub(crate) fn shown(text: &[u8]) -> String {
    format!("`{}`", text[..text.len().min(64)].escape_ascii())
}
