//! Compares what a game has with what a scenario expects.

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Contains,
    HasBits,
}

impl Operator {
    pub const NAMES: &str = "=, !=, <, <=, >, >=, contains or has";

    pub fn named(name: &str) -> Option<Self> {
        Some(match &*name.to_ascii_lowercase() {
            "=" | "==" => Self::Equal,
            "!=" => Self::Unequal,
            "<" => Self::Less,
            "<=" => Self::AtMost,
            ">" => Self::Greater,
            ">=" => Self::AtLeast,
            "contains" => Self::Contains,
            "has" => Self::HasBits,
            _ => return None,
        })
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::Unequal)
    }
}

#[derive(Debug)]
pub(super) struct Comparison {
    pub operator: Operator,
    pub operand: Operand,
}

#[derive(Debug)]
pub(super) enum Operand {
    Text(String),
    /// There are several only for an equality.
    Numbers {
        values: Vec<f64>,
        tolerance: f64,
    },
}

impl Comparison {
    /// None if numbers are expected, and the text is not as many numbers.
    pub fn holds_for_text(&self, found: &[u8]) -> Option<bool> {
        let Operand::Text(text) = &self.operand else {
            let words = found.to_str().ok()?.split_whitespace();
            let numbers: Option<Vec<f64>> = words.map(|word| word.parse().ok()).collect();
            return self.holds_for_numbers(&numbers?);
        };
        Some(match self.operator {
            Operator::Contains => found.contains_str(text),
            Operator::Unequal => found != text.as_bytes(),
            _ => found == text.as_bytes(),
        })
    }

    /// None unless as many numbers are expected.
    pub fn holds_for_numbers(&self, found: &[f64]) -> Option<bool> {
        let Operand::Numbers { values, tolerance } = &self.operand else {
            return None;
        };
        if found.len() != values.len() {
            return None;
        }
        let is_near = |(found, value): (&f64, &f64)| (found - value).abs() <= *tolerance;
        let is_equal = found.iter().zip(values).all(is_near);
        let (found, value) = (*found.first()?, *values.first()?);
        Some(match self.operator {
            Operator::Equal => is_equal,
            Operator::Unequal => !is_equal,
            Operator::Less => found < value,
            Operator::AtMost => found <= value,
            Operator::Greater => found > value,
            Operator::AtLeast => found >= value,
            Operator::HasBits => {
                let (bits, wanted) = (found as i64, value as i64);
                (bits & wanted) == wanted
            }
            Operator::Contains => return None,
        })
    }
}
