//! Splits one file into tokens.

use crate::message::{Failed, Message, Outcome, Severity};
use crate::number;
use crate::token::{Gap, Kind, TEXT_BYTES, Token, shown};
use bstr::ByteSlice;
use std::sync::Arc;

/// A mark's subtype is its place here, from 1. None starts with an earlier one.
const MARKS: [&str; 52] = [
    ">>=", "<<=", "...", "##", "&&", "||", ">=", "<=", "==", "!=", "*=", "/=", "%=", "+=", "-=",
    "++", "--", "&=", "|=", "^=", ">>", "<<", "->", "::", ".*", "*", "/", "%", "+", "-", "=", "&",
    "|", "^", "~", "!", ">", "<", ".", ",", ";", ":", "?", "(", ")", "{", "}", "[", "]", "\\", "#",
    "$",
];

/// The mark that `text` starts with.
pub(crate) fn mark(text: &[u8]) -> Option<Token> {
    let place = MARKS
        .iter()
        .position(|mark| text.starts_with(mark.as_bytes()))?;
    let spelling = MARKS[place].as_bytes();
    Some(Token::new(Kind::Punctuation, place as i32 + 1, spelling))
}

pub(crate) struct Lexer {
    pub name: Arc<[u8]>,
    pub line: i32,
    /// For the caller to take.
    pub messages: Vec<Message>,
    text: Vec<u8>,
    position: usize,
}

impl Lexer {
    pub fn new(name: &[u8], mut text: Vec<u8>) -> Self {
        text.truncate(text.find_byte(0).unwrap_or(text.len()));
        Self {
            name: name.into(),
            line: 1,
            messages: Vec::new(),
            text,
            position: 0,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn message(&self, severity: Severity, text: String) -> Message {
        Message {
            severity,
            file: self.name.clone(),
            line: self.line,
            text,
        }
    }

    /// Fails at a mistake, and at the end. It always moves on, unless it is at the end.
    pub fn next(&mut self) -> Outcome<Token> {
        let (blank, lines) = blank_run(self.rest());
        self.position += blank;
        self.line += lines;
        let mut token = match *self.rest() {
            [] => return Err(Failed),
            [quote @ (b'"' | b'\''), ..] => self.quoted(quote)?,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number()?,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => self.name()?,
            _ => self.mark()?,
        };
        token.gap = match (blank, lines) {
            (0, _) => Gap::None,
            (_, 0) => Gap::Space,
            (_, 1) => Gap::Line,
            _ => Gap::Lines,
        };
        Ok(token)
    }

    fn rest(&self) -> &[u8] {
        &self.text[self.position..]
    }

    fn note(&mut self, severity: Severity, text: String) {
        self.messages.push(self.message(severity, text));
    }

    fn fail<T>(&mut self, text: String) -> Outcome<T> {
        self.note(Severity::Error, text);
        Err(Failed)
    }

    fn mark(&mut self) -> Outcome<Token> {
        let Some(token) = mark(self.rest()) else {
            let stray = shown(&self.rest()[..1]);
            // An engine never gets past it.
            self.position = self.text.len();
            return self.fail(format!("no token starts with {stray}"));
        };
        self.position += token.spelling.len();
        Ok(token)
    }

    fn name(&mut self) -> Outcome<Token> {
        let is_letter = |c: &&u8| c.is_ascii_alphanumeric() || **c == b'_';
        let letters = self.rest().iter().take(TEXT_BYTES).take_while(is_letter);
        let length = letters.count();
        let token = Token::new(Kind::Name, length as i32, &self.rest()[..length]);
        self.position += length;
        if length == TEXT_BYTES {
            return self.fail(format!("the name {} is too long", token.shown()));
        }
        Ok(token)
    }

    fn number(&mut self) -> Outcome<Token> {
        let rest = self.rest();
        let (token, length) = number::read(&rest[..rest.len().min(TEXT_BYTES)]);
        self.position += length.min(TEXT_BYTES - 1);
        if token.spelling.len() >= TEXT_BYTES - 1 {
            return self.fail(format!("the number {} is too long", token.shown()));
        }
        Ok(token)
    }

    /// Reads a string or a literal, and any that follow it directly.
    fn quoted(&mut self, quote: u8) -> Outcome<Token> {
        let mut spelling = vec![quote];
        self.position += 1;
        loop {
            if spelling.len() >= TEXT_BYTES - 2 {
                return self.fail(format!("the string {} is too long", shown(&spelling)));
            }
            let Some(&byte) = self.rest().first().filter(|&&byte| byte != b'\n') else {
                return self.fail(format!("the string {} is not closed", shown(&spelling)));
            };
            self.position += 1;
            if byte == b'\\' {
                spelling.push(self.escape());
            } else if byte != quote {
                spelling.push(byte);
            } else if !self.reopen(quote) {
                break;
            }
        }
        spelling.push(quote);
        let kind = match quote {
            b'"' => Kind::String,
            _ => Kind::Literal,
        };
        let end = spelling.find_byte(0).unwrap_or(spelling.len());
        Ok(Token::new(kind, spelling.len() as i32, &spelling[..end]))
    }

    /// Steps into the next token, if it starts with `quote`.
    fn reopen(&mut self, quote: u8) -> bool {
        let (blank, lines) = blank_run(self.rest());
        let follows = self.rest().get(blank) == Some(&quote);
        if follows {
            self.position += blank + 1;
            self.line += lines;
        }
        follows
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> u8 {
        let letter = self.rest().first().copied().unwrap_or(0);
        if let Some(place) = b"abfnrtv\\'\"?".find_byte(letter) {
            self.position += 1;
            return b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[place];
        }
        match letter {
            b'x' => {
                self.position += 1;
                // The engines take every letter for a digit here.
                self.escaped_number(16, 36)
            }
            b'0'..=b'9' => self.escaped_number(10, 10),
            _ => {
                let text = format!("{} is no escape, and ends the string", shown(&[letter]));
                self.note(Severity::Error, text);
                0
            }
        }
    }

    fn escaped_number(&mut self, radix: i32, digits: u32) -> u8 {
        let mut value = 0i32;
        while let Some(digit) = (self.rest().first()).and_then(|&c| char::from(c).to_digit(digits))
        {
            value = value.wrapping_mul(radix).wrapping_add(digit.cast_signed());
            self.position += 1;
        }
        if value > 0xff {
            self.note(Severity::Warning, "an escape is over 255".into());
        }
        value.min(0xff) as u8
    }
}

/// The bytes and the line ends in the spaces and comments that `text` starts with. Whatever is
/// not ASCII is a space, as in the engines on x86, so a byte order mark does no harm.
fn blank_run(text: &[u8]) -> (usize, i32) {
    let mut rest = text;
    loop {
        rest = match rest {
            [..=b' ' | 0x80.., after @ ..] => after,
            [b'/', b'/', after @ ..] => after.split_once_str("\n").unwrap_or_default().1,
            [b'/', b'*', after @ ..] => after.split_once_str("*/").unwrap_or_default().1,
            _ => break,
        };
    }
    let blank = &text[..text.len() - rest.len()];
    let lines = blank.iter().filter(|&&byte| byte == b'\n').count();
    (blank.len(), lines as i32)
}
