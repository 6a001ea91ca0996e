//! Describes a dialect from Rust.

use super::changes::{Changes, Entry, Removal, Shift, StructChange};
use super::error::{DescriptionError, Place};
use super::outline::{Item, slot};
use super::pool::keep;
use super::syntax::{FieldLine, Heading, capitalised, dialect_name, identifier};
use crate::{Description, ModuleKind};
use std::ops::RangeInclusive;

const NOWHERE: Place = Place(None);

/// The commonest differences of a dialect from its base, with the meanings and one-line forms that
/// they have in a file. [`Description::with_toml`] adds any other.
///
/// ```
/// use qvm_syscalls::{DescriptionBuilder, Dialect, ModuleKind::Qagame};
///
/// let mine = DescriptionBuilder::new("mine", Dialect::Q3)
///     .remove(Qagame, 200..=582)
///     .shift(Qagame, 20..=45, 1)
///     .trap(Qagame, 20, "G_MOTD(text: out text[size], size: int) -> void")
///     .fields("markFragment_t", &["firstPoint: i16", "numPoints: i16"])
///     .build()?;
/// assert_eq!(mine.catalog(Qagame).named("G_TRACE").unwrap().number.0, 25);
/// # Ok::<(), qvm_syscalls::DescriptionError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct DescriptionBuilder {
    base: Description,
    /// Or the first mistake.
    changes: Result<Changes, String>,
}

impl DescriptionBuilder {
    /// A dialect that differs from `base` only in its name.
    pub fn new(name: &str, base: impl Into<Description>) -> Self {
        let named = |name| Changes {
            name: Some(name),
            ..Changes::default()
        };
        Self {
            base: base.into(),
            changes: dialect_name(name).map(named),
        }
    }

    /// Removes the traps that have these numbers in the base.
    pub fn remove(self, module: ModuleKind, numbers: RangeInclusive<u32>) -> Self {
        self.change(|changes| {
            let removals = &mut changes.modules[slot(module)].traps.removals;
            removals.push(NOWHERE.holding(Removal::Numbers(numbers)));
            Ok(())
        })
    }

    /// Moves the traps that have these numbers in the base.
    pub fn shift(self, module: ModuleKind, numbers: RangeInclusive<u32>, by: i32) -> Self {
        self.change(|changes| {
            let shifts = &mut changes.modules[slot(module)].traps.shifts;
            shifts.push(NOWHERE.holding(Shift { numbers, by }));
            Ok(())
        })
    }

    /// Gives a number to a known trap, perhaps with other arguments, or to a new one.
    pub fn trap(self, module: ModuleKind, number: u32, trap: &str) -> Self {
        self.change(|changes| {
            let entries = &mut changes.modules[slot(module)].traps.entries;
            entries.push(entry(number, trap)?);
            Ok(())
        })
    }

    /// Gives a number to a known command of `vmMain`, or to a new one.
    pub fn command(self, module: ModuleKind, number: u32, command: &str) -> Self {
        self.change(|changes| {
            let entries = &mut changes.modules[slot(module)].commands.entries;
            entries.push(entry(number, command)?);
            Ok(())
        })
    }

    /// Lists all the fields of a known struct, or of a new one.
    pub fn fields(self, name: &str, fields: &[&str]) -> Self {
        self.change(|changes| {
            let parse = |field: &&str| FieldLine::parse(field).map(|it| NOWHERE.holding(it));
            changes.structs.push(StructChange {
                place: NOWHERE,
                name: keep(identifier(name)?),
                fields: Some(fields.iter().map(parse).collect::<Result<_, _>>()?),
                edits: Vec::new(),
            });
            Ok(())
        })
    }

    /// Sets a constant.
    pub fn constant(self, name: &str, value: i32) -> Self {
        self.change(|changes| {
            changes.constants.insert(capitalised(name)?, value);
            Ok(())
        })
    }

    /// The description, or the first mistake in it.
    pub fn build(self) -> Result<Description, DescriptionError> {
        let changes = self.changes.map_err(DescriptionError::new)?;
        let described = self.base.changed(&changes);
        described.map_err(|mistake| mistake.within(&[]))
    }

    fn change(mut self, apply: impl FnOnce(&mut Changes) -> Result<(), String>) -> Self {
        if let Ok(changes) = &mut self.changes
            && let Err(cause) = apply(changes)
        {
            self.changes = Err(cause);
        }
        self
    }
}

fn entry(number: u32, heading: &str) -> Result<Entry, String> {
    Ok(Entry {
        place: NOWHERE,
        number,
        item: Item::new(Heading::parse(heading)?),
    })
}
