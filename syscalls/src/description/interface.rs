//! One module's traps and commands in a dialect, ready for use.

use super::changes::ModuleChanges;
use super::error::Mistake;
use super::outline::{Item, ModuleOutline};
use super::pool::Pool;
use super::structs::Structs;
use super::syntax::Word;
use super::traps::Described;
use crate::exports::Export;
use crate::layout::is_same_name;
use crate::{Dialects, ModuleKind, Returns};
use qvm_core::TrapNumber;
use std::collections::BTreeMap;

/// What `vmMain` takes after the command.
const MOST_COMMAND_ARGUMENTS: usize = 12;

/// Every declared command has a lower number.
const STANDARD_COMMANDS: usize = 16;

static ARGUMENT_NAMES: Pool<[&str]> = Pool::new();

#[derive(Debug)]
pub(crate) struct Interface {
    /// By rising number.
    pub traps: Vec<Described>,
    /// The indices in `traps` of those that stand for each declaration, by its name.
    pub by_standard_name: BTreeMap<&'static str, Vec<usize>>,
    /// By rising number.
    pub exports: Vec<Export>,
    /// The dialect's number for each declared command.
    pub commands: [Option<i32>; STANDARD_COMMANDS],
}

impl Interface {
    /// `changes` say where a mistake was written.
    pub(super) fn new(
        module: ModuleKind,
        outline: &ModuleOutline,
        structs: &Structs,
        changes: &ModuleChanges,
    ) -> Result<Self, Mistake> {
        let mut interface = Self {
            traps: Vec::with_capacity(outline.traps.len()),
            by_standard_name: BTreeMap::new(),
            exports: Vec::new(),
            commands: [None; STANDARD_COMMANDS],
        };
        for (&number, item) in &outline.traps {
            let described = Described::new(module, TrapNumber(number), item, structs)
                .map_err(|cause| changes.traps.place_of(number).mistake(cause))?;
            if let Some(name) = item.standard {
                let indices = interface.by_standard_name.entry(name).or_default();
                indices.push(interface.traps.len());
            }
            interface.traps.push(described);
        }
        for (&number, item) in &outline.commands {
            let added = interface.add_command(module, number.cast_signed(), item);
            changes.commands.place_of(number).blame(added)?;
        }
        Ok(interface)
    }

    fn add_command(&mut self, module: ModuleKind, command: i32, item: &Item) -> Result<(), String> {
        let arguments = argument_names(item)?;
        let mut export = Export {
            module,
            dialects: Dialects::Other,
            command,
            name: item.heading.name,
            returns: item.heading.returns.unwrap_or(Returns::Void),
            arguments: arguments.unwrap_or_default(),
        };
        if let Some(name) = item.standard {
            let mut declared = Export::ALL.iter();
            let Some(standard) = declared.find(|it| it.module == module && it.name == name) else {
                return Err(format!(
                    "no standard command of {module} is called {name}: a new one needs `->`"
                ));
            };
            export.dialects = standard.dialects;
            export.returns = standard.returns;
            export.arguments = arguments.unwrap_or(standard.arguments);
            let mut pairs = export.arguments.iter().zip(standard.arguments);
            if !pairs.all(|(given, declared)| is_same_name(given, declared)) {
                return Err(format!(
                    "{name}({}) can only gain or lose arguments at its end",
                    standard.arguments.join(", ")
                ));
            }
            self.commands[standard.command as usize].get_or_insert(command);
        }
        self.exports.push(export);
        Ok(())
    }
}

/// The arguments that a command lists, if it does.
fn argument_names(item: &Item) -> Result<Option<&'static [&'static str]>, String> {
    if item.null.is_some() || item.forward || !item.defaults.is_empty() {
        return Err("a command cannot have `null`, `forward` or `defaults`".into());
    }
    let Some(parameters) = &item.heading.parameters else {
        return Ok(None);
    };
    let mut words = parameters.iter().filter_map(|it| it.word.as_ref());
    if parameters.len() > MOST_COMMAND_ARGUMENTS || words.any(|word| *word != Word::Int) {
        return Err(format!(
            "a command takes only ints, and at most {MOST_COMMAND_ARGUMENTS}"
        ));
    }
    let names = Vec::from_iter(parameters.iter().map(|it| it.name));
    Ok(Some(ARGUMENT_NAMES.keep(&names)))
}
