//! Reads a field of a player's state or of an entity by its name, in any dialect.

use super::comparison::{Comparison, Operand};
use super::words::Parsed;
use qvm_syscalls::{Description, Field, abi::PlayerState, abi::SharedEntity};
use std::{fmt, ops::Range};

/// A field as a scenario names it, such as `origin` or `stats[0]`.
#[derive(Debug)]
pub(super) struct FieldPath {
    pub name: String,
    pub index: Option<usize>,
}

/// What has a field.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Player,
    Entity,
}

/// Some elements of a field.
pub(super) struct Elements {
    field: Field,
    indices: Range<usize>,
}

impl FieldPath {
    /// What it means in a dialect, if that is something that `comparison` can be made of.
    pub fn resolve(
        &self,
        owner: Owner,
        dialect: Description,
        comparison: &Comparison,
    ) -> Parsed<Elements> {
        let (owner, layout) = match owner {
            Owner::Player => ("a player", dialect.layout_of::<PlayerState>()),
            Owner::Entity => ("an entity", dialect.layout_of::<SharedEntity>()),
        };
        let name = &self.name;
        let Some(field) = layout.field(name) else {
            let names = Vec::from_iter(layout.fields().map(|field| field.name())).join(", ");
            return Err(format!(
                "{owner} of dialect {dialect} has no `{name}`; it has {names}"
            ));
        };
        if field.int(&vec![0; layout.size()], 0).is_none() {
            return Err(format!(
                "`{name}` is a struct: name one of its fields, as {name}.FIELD"
            ));
        }
        let count = field.count();
        let indices = match self.index {
            None => 0..count,
            Some(index) if index < count => index..index + 1,
            Some(_) => {
                return Err(format!(
                    "the last element of `{name}` is {name}[{}]",
                    count - 1
                ));
            }
        };
        match &comparison.operand {
            Operand::Numbers { values, .. } if values.len() == indices.len() => {
                Ok(Elements { field, indices })
            }
            _ if indices.len() == 1 => Err(format!("compare `{name}` with one number")),
            _ => Err(format!(
                "compare `{name}` with {count} numbers, or an element such as {name}[0] with one"
            )),
        }
    }
}

impl Elements {
    /// `state` is its whole owner.
    pub fn read(&self, state: &[u8]) -> Option<Vec<f64>> {
        self.indices
            .clone()
            .map(|index| self.number(state, index))
            .collect()
    }

    fn number(&self, state: &[u8], index: usize) -> Option<f64> {
        let (int, float) = (
            self.field.int(state, index)?,
            self.field.float(state, index)?,
        );
        let is_whole = int as f32 == float;
        if is_whole {
            Some(int.into())
        } else {
            as_shown(float)
        }
    }
}

/// A float counts as the decimal that it is shown as, so that 0.1 equals 0.1.
pub(super) fn as_shown(float: f32) -> Option<f64> {
    float.to_string().parse().ok()
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.index.map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}
