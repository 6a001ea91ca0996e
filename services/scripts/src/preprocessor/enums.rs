//! Tremulous GPP's `enum`, by which its menus share the game's C headers.

use super::Preprocessor;
use crate::macros::Macro;
use crate::message::Outcome;
use crate::token::{Kind, Token};
use crate::{lexer, number};

impl Preprocessor<'_> {
    /// Reads `{ A, B = -2 };`, and defines each name as its number.
    pub(super) fn read_enum(&mut self) -> Outcome {
        self.read_in_enum("`{`", |token| token.is("{"))?;
        let mut value = 0i32;
        loop {
            let name =
                self.read_in_enum("a name", |token| token.kind == Kind::Name || token.is("}"))?;
            if name.is("}") {
                break;
            }
            if self.eat("=")? {
                value = self.read_enum_value()?;
            }
            let end = self.read_in_enum("`,` or `}`", |token| token.is(",") || token.is("}"))?;
            self.macros.insert(name.spelling, constant(value).into());
            value = value.wrapping_add(1);
            if end.is("}") {
                break;
            }
        }
        self.eat(";").map(drop)
    }

    fn read_enum_value(&mut self) -> Outcome<i32> {
        let sign = if self.eat("-")? { -1 } else { 1 };
        let size = self.read_in_enum("an integer", |token| {
            token.kind == Kind::Number && token.subtype & number::INTEGER != 0
        })?;
        Ok(size.integer().wrapping_mul(sign))
    }

    fn read_in_enum(&mut self, wanted: &str, fits: fn(&Token) -> bool) -> Outcome<Token> {
        let token = self.read()?;
        if !fits(&token) {
            let found = token.shown();
            return (self.input).fail(format!("an enum has {found} where {wanted} should be"));
        }
        Ok(token)
    }
}

fn constant(value: i32) -> Macro {
    let sign = lexer::mark(b"-").filter(|_| value < 0);
    let (size, _) = number::read(value.unsigned_abs().to_string().as_bytes());
    Macro {
        body: sign.into_iter().chain([size]).collect(),
        ..Macro::default()
    }
}
