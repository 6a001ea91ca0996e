//! The arithmetic of `#if` and `$evalint`, by precedence climbing.

use crate::macros::Macros;
use crate::token::{Kind, Token};

/// The engines' limit on operands, and on operators.
const MAX_TERMS: usize = 64;
const MAX_BRACKETS: usize = 64;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const INTEGER_OPERATORS: [&str; 7] = ["~", "%", "<<", ">>", "&", "|", "^"];

/// Which result is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    Integer,
    Float,
}

/// An expression is worked out both ways at once. It shows: a divisor that is zero in either is
/// an error, so `$evalfloat(1 / 0.5)` is one.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub integer: i64,
    pub float: f32,
}

type Parsed<T = Value> = Result<T, String>;

pub(crate) fn evaluate(tokens: &[Token], macros: &Macros, arithmetic: Arithmetic) -> Parsed {
    let needs_integers = |token: &&Token| INTEGER_OPERATORS.iter().any(|mark| token.is(mark));
    if arithmetic == Arithmetic::Float
        && let Some(operator) = tokens.iter().find(needs_integers)
    {
        return Err(format!("{} does not work on floats", operator.shown()));
    }
    let mut parser = Parser {
        rest: tokens,
        macros,
        arithmetic,
        operands: 0,
        operators: 0,
        brackets: 0,
        is_in_else: false,
    };
    let value = parser.choice()?;
    if !parser.rest.is_empty() {
        return parser.unexpected("an operator");
    }
    if parser.operands.max(parser.operators) > MAX_TERMS {
        return Err(format!("an expression has over {MAX_TERMS} terms"));
    }
    Ok(value)
}

struct Parser<'t> {
    rest: &'t [Token],
    macros: &'t Macros,
    arithmetic: Arithmetic,
    operands: usize,
    operators: usize,
    brackets: usize,
    is_in_else: bool,
}

impl<'t> Parser<'t> {
    fn unexpected<T>(&self, wanted: &str) -> Parsed<T> {
        let found = self.rest.first().map_or("its end".into(), Token::shown);
        Err(format!(
            "an expression has {found} where {wanted} should be"
        ))
    }

    fn take(&mut self, is_wanted: impl FnOnce(&Token) -> bool) -> Option<&'t Token> {
        is_wanted(self.rest.first()?).then(|| self.rest.split_off_first())?
    }

    fn eat(&mut self, spelling: &str) -> bool {
        self.take(|token| token.is(spelling)).is_some()
    }

    fn operator(&mut self, among: &[&'static str]) -> Option<&'static str> {
        let operator = among.iter().find(|operator| self.eat(operator))?;
        self.operators += 1;
        Some(operator)
    }

    /// `?:` groups to the left, and may not come after the `:` of another, even in brackets.
    fn choice(&mut self) -> Parsed {
        let mut value = self.binary(0)?;
        while !self.is_in_else && self.operator(&["?"]).is_some() {
            let condition = std::mem::replace(&mut value, self.binary(0)?);
            if self.operator(&[":"]).is_none() {
                break;
            }
            self.is_in_else = true;
            let otherwise = self.binary(0)?;
            self.is_in_else = false;
            match self.arithmetic {
                Arithmetic::Integer if condition.integer == 0 => value.integer = otherwise.integer,
                Arithmetic::Float if condition.float == 0.0 => value.float = otherwise.float,
                _ => {}
            }
        }
        Ok(value)
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(operators) = LEVELS.get(level) else {
            return self.unary();
        };
        let mut value = self.binary(level + 1)?;
        while let Some(operator) = self.operator(operators) {
            value = value.combine(operator, self.binary(level + 1)?)?;
        }
        Ok(value)
    }

    /// Prefixes apply in the order written, the reverse of C's.
    fn unary(&mut self) -> Parsed {
        let prefixes = Vec::from_iter(std::iter::from_fn(|| self.operator(&["!", "~"])));
        let mut value = self.operand()?;
        for prefix in prefixes {
            match prefix {
                "!" => value = Value::truth(value.integer == 0, value.float == 0.0),
                _ => value.integer = !value.integer,
            }
        }
        Ok(value)
    }

    fn operand(&mut self) -> Parsed {
        if self.eat("(") {
            self.brackets += 1;
            if self.brackets > MAX_BRACKETS {
                return Err(format!("brackets are over {MAX_BRACKETS} deep"));
            }
            let value = self.choice()?;
            self.brackets -= 1;
            return self.close(value);
        }
        self.operands += 1;
        if self.eat("defined") {
            return self.defined();
        }
        // Only a number can be negated.
        let is_negative = self.eat("-");
        let Some(&Token { integer, float, .. }) = self.take(|token| token.kind == Kind::Number)
        else {
            return self.unexpected("a number");
        };
        Ok(match is_negative {
            false => Value { integer, float },
            true => Value {
                integer: (integer as i32).wrapping_neg().into(),
                float: -float,
            },
        })
    }

    fn defined(&mut self) -> Parsed {
        let has_brackets = self.eat("(");
        let Some(name) = self.take(|token| token.kind == Kind::Name) else {
            return self.unexpected("a name");
        };
        let is_defined = self.macros.contains_key(&name.spelling);
        let value = Value::truth(is_defined, is_defined);
        match has_brackets {
            true => self.close(value),
            false => Ok(value),
        }
    }

    fn close(&mut self, value: Value) -> Parsed {
        match self.eat(")") {
            true => Ok(value),
            false => self.unexpected("`)`"),
        }
    }
}

impl Value {
    fn truth(integer: bool, float: bool) -> Self {
        Self {
            integer: integer.into(),
            float: float.into(),
        }
    }

    fn combine(self, operator: &str, right: Self) -> Parsed {
        let (a, b) = (self.integer, right.integer);
        let (x, y) = (self.float, right.float);
        let both = |integer, float| Self { integer, float };
        Ok(match operator {
            "/" | "%" if b == 0 || (operator == "/" && y == 0.0) => {
                return Err("an expression divides by a number whose whole part is 0".into());
            }
            "*" => both(a.wrapping_mul(b), x * y),
            "/" => both(a.wrapping_div(b), x / y),
            "%" => both(a.wrapping_rem(b), x),
            "+" => both(a.wrapping_add(b), x + y),
            "-" => both(a.wrapping_sub(b), x - y),
            "<<" => both(a.wrapping_shl(b as u32), x),
            ">>" => both(a.wrapping_shr(b as u32), x),
            "&" => both(a & b, x),
            "^" => both(a ^ b, x),
            "|" => both(a | b, x),
            "<" => Self::truth(a < b, x < y),
            ">" => Self::truth(a > b, x > y),
            "<=" => Self::truth(a <= b, x <= y),
            ">=" => Self::truth(a >= b, x >= y),
            "==" => Self::truth(a == b, x == y),
            "!=" => Self::truth(a != b, x != y),
            "&&" => Self::truth(a != 0 && b != 0, x != 0.0 && y != 0.0),
            _ => Self::truth(a != 0 || b != 0, x != 0.0 || y != 0.0),
        })
    }
}
