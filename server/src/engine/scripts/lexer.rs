//! Splits a script into C-like tokens.

use bstr::ByteSlice;
use qvm_syscalls::abi::ScriptToken;
use std::sync::Arc;

const MAX_TOKEN_BYTES: usize = 1023;

/// A mark's subtype is its position here, from 1. Longer marks come before their prefixes.
const MARKS: &str = r">>= <<= ... ## && || >= <= == != *= /= %= += -= ++ -- &= |= ^= >> << -> :: .* * / % + - = & | ^ ~ ! > < . , ; : ? ( ) { } [ ] \ # $";

/// Bits of a number's subtype.
const DECIMAL: i32 = 0x8;
const HEXADECIMAL: i32 = 0x100;
const OCTAL: i32 = 0x200;
const FLOAT: i32 = 0x800;
const INTEGER: i32 = 0x1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    String = 1,
    Character,
    Number,
    Name,
    Mark,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub subtype: i32,
    /// A string's is without its quotes.
    pub text: Arc<[u8]>,
    pub line: i32,
    /// Whether it touches the token before it.
    pub is_adjacent: bool,
}

impl Token {
    pub fn is_mark(&self, mark: &[u8]) -> bool {
        self.kind == Kind::Mark && *self.text == *mark
    }

    pub fn copy_to(&self, copy: &mut ScriptToken) {
        let digits = self
            .text
            .to_str()
            .ok()
            .filter(|_| self.kind == Kind::Number)
            .unwrap_or("0");
        let in_base = |digits, base| u64::from_str_radix(digits, base).map_or(0.0, |n| n as f64);
        let value = match self.subtype & (HEXADECIMAL | OCTAL | FLOAT) {
            HEXADECIMAL => in_base(digits.get(2..).unwrap_or_default(), 16),
            OCTAL => in_base(digits, 8),
            _ => digits.parse().unwrap_or(0.0),
        };
        (copy.r#type, copy.subtype) = (self.kind as i32, self.subtype);
        (copy.intvalue, copy.floatvalue) = (value as i64 as i32, value as f32);
        copy.string[..self.text.len()].copy_from_slice(&self.text);
        copy.string[self.text.len()] = 0;
    }
}

/// The tokens of a text, up to its end or the first thing that is no token.
pub(super) struct Lexer<'t> {
    rest: &'t [u8],
    line: i32,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self {
            rest: text,
            line: 1,
        }
    }

    fn take(&mut self, length: usize) -> &'t [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.find_iter("\n").count() as i32;
        taken
    }

    /// The length of a run that starts `from` bytes on.
    fn run(&self, from: usize, belongs: impl Fn(&u8) -> bool) -> usize {
        from + self.rest[from..]
            .iter()
            .take_while(|byte| belongs(byte))
            .count()
    }

    fn skip_blanks(&mut self) {
        loop {
            let whole = self.rest.len();
            self.take(match self.rest {
                [b'/', b'/', ..] => self.rest.find("\n").unwrap_or(whole),
                [b'/', b'*', comment @ ..] => comment.find("*/").map_or(whole, |end| end + 4),
                [byte, ..] if byte.cast_signed() <= 32 => 1,
                _ => return,
            });
        }
    }

    /// What is between the quote that comes next and its partner on the same line.
    fn quoted(&mut self) -> Option<Vec<u8>> {
        let (quote, mut text) = (self.take(1)[0], Vec::new());
        loop {
            let (byte, length) = match self.rest {
                [] | [b'\n', ..] => return None,
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', escaped, ..] => (*escaped, 2),
                [byte, ..] => (*byte, 1),
            };
            if self.take(length) == [quote] {
                return Some(text);
            }
            text.push(byte);
        }
    }

    fn number(&mut self) -> (i32, &'t [u8]) {
        if let [b'0', b'x' | b'X', ..] = self.rest {
            return (
                HEXADECIMAL | INTEGER,
                self.take(self.run(2, u8::is_ascii_hexdigit)),
            );
        }
        let digits = self.take(self.run(0, |&byte| byte.is_ascii_digit() || byte == b'.'));
        let is_octal = digits[0] == b'0' && digits.find_byteset("89").is_none();
        let base = if is_octal { OCTAL } else { DECIMAL };
        (
            base | if digits.contains(&b'.') {
                FLOAT
            } else {
                INTEGER
            },
            digits,
        )
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let before = self.rest.len();
        self.skip_blanks();
        let (line, is_adjacent) = (self.line, before == self.rest.len());
        let sized = |kind, quotes: usize, text: Vec<u8>| (kind, (text.len() + quotes) as i32, text);
        let (kind, subtype, text) = match self.rest {
            [b'"', ..] => sized(Kind::String, 2, self.quoted()?),
            [b'\'', ..] => sized(
                Kind::Character,
                0,
                [&b"'"[..], &self.quoted()?, b"'"].concat(),
            ),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let (subtype, digits) = self.number();
                (Kind::Number, subtype, digits.into())
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let length = self.run(0, |&byte| byte.is_ascii_alphanumeric() || byte == b'_');
                sized(Kind::Name, 0, self.take(length).into())
            }
            rest => {
                let mut marks = (1..).zip(MARKS.split(' '));
                let (subtype, mark) = marks.find(|(_, mark)| rest.starts_with_str(mark))?;
                (Kind::Mark, subtype, self.take(mark.len()).into())
            }
        };
        (text.len() <= MAX_TOKEN_BYTES).then(|| Token {
            kind,
            subtype,
            text: text.into(),
            line,
            is_adjacent,
        })
    }
}
