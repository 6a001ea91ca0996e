//! The condition of a breakpoint, such as `frames >= 100` or `arg0->8`.

use super::expression::Names;
use super::subject::number;
use std::cmp::Ordering;

type Test = fn(Ordering) -> bool;

/// The longer ones come first.
const OPERATORS: [(&str, Test); 6] = [
    ("==", Ordering::is_eq),
    ("!=", Ordering::is_ne),
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
];

/// Words have no types, so the number says how to read the word.
#[derive(Clone, Copy)]
enum Operand {
    Integer(i32),
    Float(f32),
}

pub(super) struct Condition {
    expression: String,
    test: Test,
    operand: Operand,
}

impl Condition {
    /// An expression alone holds if it is not 0.
    pub fn parse(text: &str) -> Result<Self, String> {
        // The last one, as `->` may come before it.
        let split = |&(operator, test): &(&str, Test)| {
            let (expression, operand) = text.rsplit_once(operator)?;
            (!expression.ends_with('-')).then_some((expression, test, operand.trim()))
        };
        let whole = (text, Ordering::is_ne as Test, "0");
        let (expression, test, operand) = OPERATORS.iter().find_map(split).unwrap_or(whole);
        let integer = operand
            .parse()
            .ok()
            .or(number(operand).ok().map(u32::cast_signed));
        let operand = match (integer, operand.parse()) {
            (Some(integer), _) => Operand::Integer(integer),
            (None, Ok(float)) => Operand::Float(float),
            _ => {
                return Err(format!(
                    "a condition compares with a number, not with `{operand}`"
                ));
            }
        };
        Ok(Self {
            expression: expression.into(),
            test,
            operand,
        })
    }

    pub fn holds(&self, names: &Names<'_>) -> Result<bool, String> {
        let place = names.evaluate(&self.expression)?;
        let bits = place.bits(names.memory).ok_or("it has no value yet")?;
        let ordering = match self.operand {
            Operand::Integer(integer) => Some(bits.cast_signed().cmp(&integer)),
            Operand::Float(float) => f32::from_bits(bits).partial_cmp(&float),
        };
        Ok(ordering.is_some_and(self.test))
    }
}
