//! The declarations against the engines' tables.

use crate::guest::Guest;
use qvm_core::{Builtin, FaultKind};
use qvm_syscalls::exports::Export;
use qvm_syscalls::services::NoBots;
use qvm_syscalls::{Catalog, Description, Dialect, ModuleKind, Provider, StandardTraps, Trap};
use std::collections::BTreeSet;

/// Compares the rows that a dialect has, without the engines in their second column and the notes in
/// their last.
fn assert_same_rows(table: &str, dialect: Dialect, ours: impl Iterator<Item = String>) {
    let mut theirs = Vec::new();
    for row in table.lines().skip(1) {
        let [module, engines, middle @ .., _notes] = &Vec::from_iter(row.split('\t'))[..] else {
            panic!("bad row {row}");
        };
        if ["both", "q3e", &dialect.to_string()].contains(engines) {
            let is_extension = *engines == "q3e";
            theirs.push(format!("{module}\t{is_extension}\t{}", middle.join("\t")));
        }
    }
    let mut ours = Vec::from_iter(ours);
    theirs.sort_unstable();
    ours.sort_unstable();
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(ours, theirs);
    }
    assert_eq!(ours.len(), theirs.len());
}

fn catalogs(dialect: Dialect) -> impl Iterator<Item = Catalog> {
    let modules = ModuleKind::ALL.iter();
    modules.map(move |&module| Catalog::new(module, dialect))
}

fn listed(items: &[impl ToString]) -> String {
    let words: Vec<_> = items.iter().map(ToString::to_string).collect();
    if words.is_empty() {
        "-".into()
    } else {
        words.join(" ")
    }
}

#[test]
fn the_traps_are_the_engines() {
    let row = |trap: &Trap| {
        let Trap {
            module,
            number,
            name,
            returns,
            ..
        } = trap;
        let (is_extension, arguments) = (trap.is_extension(), listed(trap.arguments));
        format!("{module}\t{is_extension}\t{number}\t{name}\t{returns}\t{arguments}")
    };
    for dialect in [Dialect::Q3, Dialect::Urt] {
        let traps = catalogs(dialect).flat_map(|catalog| catalog.iter());
        assert_same_rows(include_str!("../data/traps.tsv"), dialect, traps.map(row));
    }
}

#[test]
fn the_commands_are_the_engines() {
    let row = |export: &Export| {
        let Export {
            module,
            command,
            name,
            returns,
            ..
        } = export;
        let arguments = listed(export.arguments).replace("kind", "type");
        format!("{module}\tfalse\t{command}\t{name}\t{returns}\t{arguments}")
    };
    for dialect in [Dialect::Q3, Dialect::Urt] {
        let exports = catalogs(dialect).flat_map(|catalog| catalog.exports());
        assert_same_rows(
            include_str!("../data/exports.tsv"),
            dialect,
            exports.map(row),
        );
    }
}

fn plain(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// Each struct's size, and each field's offset and type of element, from the dialect's listing.
fn listed_structs(dialect: Dialect) -> BTreeSet<String> {
    let description = Description::from(dialect);
    let mut rows = BTreeSet::new();
    for section in description.to_toml().split("[structs.").skip(1) {
        let (name, lines) = section.split_once(']').unwrap();
        let layout = description.layout(name).unwrap();
        rows.insert(format!("{name} * 0 {} struct", layout.size()));
        for line in lines.split('"').skip(1).step_by(2) {
            let (field, kind) = line.split_once(": ").unwrap();
            let place = layout.field(field).unwrap().range();
            let (field, kind) = (plain(field), element_of(kind));
            rows.insert(format!(
                "{name} {field} {} {} {kind}",
                place.start,
                place.len()
            ));
        }
    }
    rows.retain(|row| !row.contains(" padding "));
    rows
}

fn element_of(kind: &str) -> &str {
    match kind.split('[').next().unwrap() {
        "char" => "u8",
        "vec3" => "f32",
        element => element,
    }
}

#[test]
fn the_layouts_are_the_engines() {
    for dialect in [Dialect::Q3, Dialect::Urt] {
        let mut theirs = BTreeSet::new();
        for row in include_str!("../data/structs.tsv").lines().skip(1) {
            let [name, engines, field, offset, size, kind] = Vec::from_iter(row.split('\t'))[..]
            else {
                panic!("bad row {row}");
            };
            // Quake 3's network address never reaches a module.
            let wanted = if name == "netadr_t" {
                Dialect::Urt
            } else {
                dialect
            };
            if ["both", &wanted.to_string()].contains(&engines) {
                let (field, kind) = (plain(field), element_of(kind));
                theirs.insert(format!("{name} {field} {offset} {size} {kind}"));
            }
        }
        let ours = listed_structs(dialect);
        assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), [""; 0]);
    }
}

#[test]
fn builtins_are_those_that_their_traps_name() {
    for &module in ModuleKind::ALL {
        let catalog = Catalog::new(module, Dialect::Q3);
        let builtins = StandardTraps::<()>::new(module, Dialect::Urt)
            .into_table()
            .builtins();
        assert_eq!(builtins, catalog.builtins());
        let expected = Builtin::ALL.len() - usize::from(module != ModuleKind::Cgame);
        assert_eq!(builtins.iter().count(), expected);
        for (number, builtin) in builtins.iter() {
            let trap = catalog.get(number).unwrap();
            assert!(
                trap.name.ends_with(&format!("_{builtin:?}").to_uppercase()),
                "{trap:?}"
            );
            assert_eq!(trap.arguments.len(), builtin.arity());
        }
    }
}

#[test]
fn a_trap_without_its_service_faults_by_name() {
    for (&module, &dialect) in ModuleKind::ALL
        .iter()
        .flat_map(|m| Dialect::ALL.iter().map(move |d| (m, d)))
    {
        let mut guest = Guest::new(StandardTraps::new(module, dialect), ());
        let is_unserved =
            |trap: &&Trap| matches!(trap.provider, Provider::Service(_) | Provider::Nothing);
        for trap in Catalog::new(module, dialect).iter().filter(is_unserved) {
            let fault = guest.fault(trap.number.0, &[]);
            assert!(
                matches!(&fault, FaultKind::UnboundTrap(_, why) if why.starts_with(trap.name)),
                "{fault}"
            );
        }
    }
}

#[test]
fn a_trap_of_the_other_dialect_names_that_dialect() {
    let traps = StandardTraps::new(ModuleKind::Ui, Dialect::Q3).network(|network| network);
    let fault = Guest::new(traps, qvm_syscalls::services::NoNetwork).fault(88, &[]);
    assert_eq!(
        fault.to_string(),
        "unbound trap 88: UI_NET_STRINGTOADR is in the urt dialect, not in q3"
    );
}

#[test]
fn the_default_bot_library_is_absent_and_finds_nothing() {
    let traps = StandardTraps::new(ModuleKind::Qagame, Dialect::Q3).bot_library(|bots| bots);
    let mut guest = Guest::new(traps, NoBots);
    let is_ours = |trap: &&Trap| trap.provider == Provider::Service("BotLibrary");
    let answered = |trap: &Trap| {
        Some((trap.number.0, guest.trap(trap.number.0, &[]).unwrap())).filter(|a| a.1 != 0)
    };
    let answers: Vec<_> = Catalog::new(ModuleKind::Qagame, Dialect::Q3)
        .iter()
        .filter(is_ours)
        .filter_map(answered)
        .collect();
    let failures = [200, 201, 202, 203, 205, 206, 207, 208, 522, 543, 560].map(|trap| (trap, 1));
    assert_eq!(answers.len(), failures.len() + 2);
    assert!(
        failures
            .iter()
            .chain(&[(517, -1), (539, -1)])
            .all(|answer| answers.contains(answer))
    );
}
