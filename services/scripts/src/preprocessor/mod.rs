//! Turns raw tokens into those that a module reads.

mod definitions;
mod directives;
mod enums;

use crate::input::Input;
use crate::macros::Macros;
use crate::message::{Failed, Outcome};
use crate::token::{Kind, Token};

/// Of reads within reads, as an enum or a macro's parameters make.
const MAX_DEPTH: usize = 32;

/// Whose preprocessor to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Quake 3's, which most engines keep.
    #[default]
    Q3,
    /// That of Tremulous GPP, in which an `enum` defines its names and leaves no tokens.
    TremulousGpp,
}

pub(crate) struct Preprocessor<'r> {
    pub input: Input<'r>,
    pub macros: Macros,
    dialect: Dialect,
    depth: usize,
}

impl<'r> Preprocessor<'r> {
    pub fn new(input: Input<'r>, macros: Macros, dialect: Dialect) -> Self {
        Self {
            input,
            macros,
            dialect,
            depth: 0,
        }
    }

    /// What one read by the module gives.
    pub fn read(&mut self) -> Outcome<Token> {
        if self.depth == MAX_DEPTH {
            self.input.excess = Some((MAX_DEPTH, "nested enums and definitions"));
            return Err(Failed);
        }
        self.depth += 1;
        let outcome = self.read_joined();
        self.depth -= 1;
        outcome
    }

    /// A string waits for the next token, to be joined to it if that is a string too. Two oddities
    /// of the engines follow. A failure after a string is not reported, and whether a string is
    /// skipped depends on where the next token is, so one in a branch not taken comes through.
    fn read_joined(&mut self) -> Outcome<Token> {
        let mut waiting = Vec::new();
        'reading: loop {
            let mut outcome = match self.read_expanded() {
                Ok(token) if token.kind == Kind::String => {
                    waiting.push(token);
                    continue;
                }
                other => other,
            };
            while let Some(string) = waiting.pop() {
                outcome = match outcome {
                    Ok(next) if next.kind == Kind::String => self.join(&string, &next),
                    Ok(next) => {
                        self.input.put_back(next);
                        Ok(string)
                    }
                    Err(Failed) => Ok(string),
                };
                if outcome.is_ok() && self.input.is_skipping() {
                    continue 'reading;
                }
            }
            return outcome;
        }
    }

    fn join(&mut self, string: &Token, next: &Token) -> Outcome<Token> {
        self.input.spend(next.spelling.len())?;
        match string.joined(next) {
            Some(joined) => Ok(joined),
            None => (self.input).fail(format!("the string {} is too long", string.shown())),
        }
    }

    /// Obeys directives and expands macros until a string comes, or a token that is not skipped.
    fn read_expanded(&mut self) -> Outcome<Token> {
        loop {
            let token = self.input.next()?;
            let starts_enum = || {
                self.dialect == Dialect::TremulousGpp
                    && token.spelling.eq_ignore_ascii_case(b"enum")
            };
            match token.kind {
                Kind::String => return Ok(token),
                Kind::Punctuation if token.is("#") || token.is("##") => self.obey_hash()?,
                Kind::Punctuation if token.is("$") => self.obey_dollar()?,
                Kind::Name if starts_enum() => self.read_enum()?,
                _ if self.input.is_skipping() => {}
                Kind::Name => match self.macros.get(&token.spelling) {
                    Some(definition) => definition.expand(&token, &mut self.input)?,
                    None => return Ok(token),
                },
                _ => return Ok(token),
            }
        }
    }

    /// Reads a token if it has this spelling.
    fn eat(&mut self, spelling: &str) -> Outcome<bool> {
        let token = self.read()?;
        let is_wanted = token.is(spelling);
        if !is_wanted {
            self.input.put_back(token);
        }
        Ok(is_wanted)
    }
}
