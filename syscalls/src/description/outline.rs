//! A whole dialect as it is written down, before any size or offset is worked out.

use super::syntax::{FieldLine, Heading};
use crate::exports::{Export, FIRST_ADDITION};
use crate::layout::{essence, is_same_name};
use crate::{Dialect, ModuleKind, Trap, abi};
use qvm_core::{EngineRules, NanBranches, named_choices};
use std::collections::BTreeMap;

/// The constant for the bit of `r.svFlags` that makes an entity a capsule.
pub(crate) const CAPSULE_FLAG: &str = "SVF_CAPSULE";

named_choices! {
    /// Whose way of doing something a dialect follows.
    Rule {
        /// Quake 3's.
        Q3 = "q3",
        /// Urban Terror's.
        Urt = "urt",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Rules {
    pub snapping: Rule,
    pub usercmds: Rule,
    pub files: Rule,
    pub engine: EngineRules,
}

impl Rules {
    fn quake3() -> Self {
        let mut rules = Self::default();
        // Quake 3's engines differ in this. Maps that make NaNs work under Quake3e's rule.
        rules.engine.nan_branches = NanBranches::Never;
        rules
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Outline {
    pub name: &'static str,
    pub family: Dialect,
    pub rules: Rules,
    pub constants: BTreeMap<&'static str, i32>,
    /// By their names in lower case.
    pub cvars: BTreeMap<String, EngineCvar>,
    pub structs: BTreeMap<StructKey, StructOutline>,
    pub modules: [ModuleOutline; 3],
}

/// A cvar that the engine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct EngineCvar {
    pub name: &'static str,
    pub default: &'static str,
}

/// What two spellings of a struct's name have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct StructKey(String);

impl StructKey {
    pub fn new(name: &str) -> Self {
        Self(essence(name).collect())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct StructOutline {
    pub name: &'static str,
    pub fields: Vec<FieldLine>,
}

impl StructOutline {
    /// The one field of a struct of which only the size is known.
    pub fn opaque_field(size: usize) -> FieldLine {
        FieldLine {
            name: "bytes",
            element: "u8",
            count: size,
        }
    }

    /// Its size, if nothing else is known of it.
    pub fn opaque_size(&self) -> Option<usize> {
        let [field] = self.fields[..] else {
            return None;
        };
        (field == Self::opaque_field(field.count)).then_some(field.count)
    }

    /// Whether [`abi`] knows more of the struct with this name than its size.
    pub fn has_declared_fields(name: &str) -> bool {
        let mut declared = abi::declarations().filter(|it| is_same_name(it.name, name));
        declared.any(|it| Self::declared(it).opaque_size().is_none())
    }

    pub fn declared(declaration: &abi::Declaration) -> Self {
        let line = |field: &abi::DeclaredField| FieldLine {
            name: field.name.trim_start_matches("r#"),
            element: field.element,
            count: field.count,
        };
        Self {
            name: declaration.name,
            fields: declaration.fields.iter().map(line).collect(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct ModuleOutline {
    pub traps: Numbering,
    pub commands: Numbering,
}

/// A module's traps, or its commands, by number.
pub(super) type Numbering = BTreeMap<u32, Item>;

/// A trap or a command.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Item {
    pub heading: Heading,
    /// The name of the declaration that it stands for. A new one has none.
    pub standard: Option<&'static str>,
    /// The values of standard arguments that the module does not pass.
    pub defaults: BTreeMap<&'static str, i32>,
    /// The result of a new trap's null service.
    pub null: Option<i32>,
    /// Whether a stock engine may be given this new trap.
    pub forward: bool,
    pub about: Option<&'static str>,
}

impl Item {
    /// A declared trap or command, as it is.
    fn declared(name: &'static str) -> Self {
        let heading = Heading {
            name,
            parameters: None,
            returns: None,
        };
        Self {
            heading,
            standard: Some(name),
            defaults: BTreeMap::new(),
            null: None,
            forward: false,
            about: None,
        }
    }
}

/// Where a module's part is, in anything that has one for each.
pub(super) fn slot(module: ModuleKind) -> usize {
    module as usize
}

impl Outline {
    /// The root of every other dialect: what is declared, but for other engines' additions.
    pub fn quake3() -> Self {
        let mut modules: [ModuleOutline; 3] = Default::default();
        for trap in Trap::all().filter(|trap| trap.number != Trap::UNNUMBERED) {
            let traps = &mut modules[slot(trap.module)].traps;
            traps.insert(trap.number.0, Item::declared(trap.name));
        }
        for export in Export::ALL.iter().filter(|it| it.command < FIRST_ADDITION) {
            let commands = &mut modules[slot(export.module)].commands;
            commands.insert(export.command.cast_unsigned(), Item::declared(export.name));
        }
        let declared = abi::declarations().map(StructOutline::declared);
        let structs = declared.map(|it| (StructKey::new(it.name), it)).collect();
        Self {
            name: "q3",
            family: Dialect::Q3,
            rules: Rules::quake3(),
            constants: BTreeMap::from([(CAPSULE_FLAG, crate::abi::SVF_CAPSULE)]),
            cvars: BTreeMap::new(),
            structs,
            modules,
        }
    }
}
