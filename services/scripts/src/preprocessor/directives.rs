//! What follows a `#` or a `$`.

use super::Preprocessor;
use crate::expression::{Arithmetic, Value, evaluate};
use crate::input::Branch;
use crate::message::{Outcome, Severity};
use crate::token::{Gap, Kind, Token};
use crate::{lexer, number};

/// Where an expression ends.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Line,
    Brackets,
}

impl Preprocessor<'_> {
    /// Unlike C's, most directives are obeyed even in a branch that is not taken.
    pub(super) fn obey_hash(&mut self) -> Outcome {
        let Some(directive) = self.input.next_within(Gap::Space) else {
            return self.input.fail("a # has no directive after it");
        };
        match &*directive.spelling {
            b"define" | b"undef" | b"include" if self.input.is_skipping() => {}
            b"define" => self.define()?,
            b"undef" => {
                let name = self.name_on_line()?;
                self.macros.remove(&name.spelling);
            }
            b"include" => {
                let path = self.read_path()?;
                self.input.include(&path)?;
            }
            test @ (b"ifdef" | b"ifndef") => {
                let name = self.name_on_line()?;
                let is_defined = self.macros.contains_key(&name.spelling);
                self.branch(is_defined == (test == b"ifdef"));
            }
            b"if" => self.branch_on_expression()?,
            // It takes no notice of whether an earlier branch was taken.
            b"elif" => {
                self.end_branch_before(&directive)?;
                self.branch_on_expression()?;
            }
            b"else" => {
                let is_taken = !self.end_branch_before(&directive)?.is_taken;
                let is_else = true;
                self.input.start_branch(Branch { is_taken, is_else });
            }
            b"endif" => drop(self.end_branch_before(&directive)?),
            b"eval" => self.insert_value(Extent::Line, Arithmetic::Integer)?,
            b"evalfloat" => self.insert_value(Extent::Line, Arithmetic::Float)?,
            b"pragma" => {
                self.input.note(Severity::Warning, "#pragma is ignored");
                while self.input.next_on_line().is_some() {}
            }
            b"error" => {
                let reason = self.input.next().map(|token| token.shown());
                return (self.input).fail(format!("#error {}", reason.unwrap_or_default()));
            }
            _ => return (self.input).fail(format!("{} is no directive", directive.shown())),
        }
        Ok(())
    }

    pub(super) fn obey_dollar(&mut self) -> Outcome {
        let arithmetic = match self.input.next_within(Gap::Space) {
            Some(token) if token.is("evalint") => Arithmetic::Integer,
            Some(token) if token.is("evalfloat") => Arithmetic::Float,
            other => {
                other.into_iter().for_each(|next| self.input.put_back(next));
                return self.input.fail("a $ has no evalint or evalfloat after it");
            }
        };
        // Any token will do for the opening bracket.
        self.input.next().ok();
        self.insert_value(Extent::Brackets, arithmetic)
    }

    pub(super) fn name_on_line(&mut self) -> Outcome<Token> {
        match self.input.next_on_line() {
            Some(name) if name.kind == Kind::Name => Ok(name),
            other => {
                other.into_iter().for_each(|next| self.input.put_back(next));
                self.input.fail("a directive has no name after it")
            }
        }
    }

    /// Reads `"path"` or `<path>`. Either starts from the game's folder.
    fn read_path(&mut self) -> Outcome<Vec<u8>> {
        let mut path = Vec::new();
        match self.input.next() {
            Ok(token) if token.gap > Gap::Space => {}
            Ok(token) if token.kind == Kind::String => path.extend(token.text()),
            Ok(token) if token.spelling.starts_with(b"<") => loop {
                match self.input.next_within(Gap::Space) {
                    Some(part) if part.spelling.starts_with(b">") => break,
                    Some(part) => path.extend(&*part.spelling),
                    None => {
                        break self
                            .input
                            .note(Severity::Warning, "an #include lacks its >");
                    }
                }
            },
            _ => {}
        }
        if path.is_empty() {
            return self.input.fail("an #include names no file");
        }
        for byte in path.iter_mut().filter(|byte| **byte == b'\\') {
            *byte = b'/';
        }
        path.dedup_by(|next, last| *next == b'/' && *last == b'/');
        Ok(path)
    }

    fn branch(&mut self, is_taken: bool) {
        let is_else = false;
        self.input.start_branch(Branch { is_taken, is_else });
    }

    fn branch_on_expression(&mut self) -> Outcome {
        let value = self.read_value(Extent::Line, Arithmetic::Integer)?;
        self.branch(value.integer != 0);
        Ok(())
    }

    fn end_branch_before(&mut self, directive: &Token) -> Outcome<Branch> {
        match self.input.end_branch() {
            Some(branch) if !branch.is_else || directive.is("endif") => Ok(branch),
            _ => (self.input).fail(format!("{} is out of place", directive.shown())),
        }
    }

    /// Replaces an expression with a number, after a minus sign if it needs one.
    fn insert_value(&mut self, extent: Extent, arithmetic: Arithmetic) -> Outcome {
        let Value { integer, float } = self.read_value(extent, arithmetic)?;
        let (size, is_negative) = match arithmetic {
            Arithmetic::Integer => (number::from_integer(integer.unsigned_abs()), integer < 0),
            Arithmetic::Float => (number::from_float(float.abs()), float < 0.0),
        };
        self.input.put_back(size);
        if is_negative && let Some(sign) = lexer::mark(b"-") {
            self.input.put_back(sign);
        }
        Ok(())
    }

    fn read_value(&mut self, extent: Extent, arithmetic: Arithmetic) -> Outcome<Value> {
        let mut tokens = Vec::new();
        let mut depth = 0;
        let mut follows_defined = false;
        while let Some(token) = match extent {
            Extent::Line => self.input.next_on_line(),
            Extent::Brackets => self.input.next().ok(),
        } {
            match token.kind {
                Kind::Name if follows_defined || token.is("defined") => follows_defined ^= true,
                Kind::Name if self.macros.contains_key(&token.spelling) => {
                    self.macros[&token.spelling].expand(&token, &mut self.input)?;
                    continue;
                }
                Kind::Name | Kind::String | Kind::Literal => {
                    return self.input.fail(format!("{} has no value", token.shown()));
                }
                Kind::Number | Kind::Punctuation => {}
            }
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            if extent == Extent::Brackets && depth < 0 {
                break;
            }
            tokens.push(token);
        }
        evaluate(&tokens, &self.macros, arithmetic).or_else(|cause| self.input.fail(cause))
    }
}
