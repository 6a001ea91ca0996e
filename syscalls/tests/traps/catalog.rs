//! The declarations against the engines' tables.

use crate::guest::Guest;
use qvm_core::{Builtin, FaultKind};
use qvm_syscalls::exports::Export;
use qvm_syscalls::services::NoBots;
use qvm_syscalls::{Catalog, Dialect, Dialects, ModuleKind, Provider, StandardTraps, Trap};

/// Compares rows, without the notes in the table's last column.
fn assert_same_rows(table: &str, ours: impl Iterator<Item = String>) {
    let mut theirs: Vec<_> = table
        .lines()
        .skip(1)
        .map(|row| row.rsplit_once('\t').unwrap().0)
        .collect();
    let mut ours: Vec<_> = ours.collect();
    theirs.sort_unstable();
    ours.sort_unstable();
    ours.iter()
        .zip(&theirs)
        .for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert_eq!(ours.len(), theirs.len());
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
fn every_trap_is_declared_once() {
    let row = |Trap {
                   module,
                   dialects,
                   number,
                   name,
                   returns,
                   arguments,
                   ..
               }: &Trap| {
        format!(
            "{module}\t{dialects}\t{number}\t{name}\t{returns}\t{}",
            listed(arguments)
        )
    };
    let theirs = Trap::all().filter(|trap| trap.dialects != Dialects::Other);
    assert_same_rows(include_str!("../data/traps.tsv"), theirs.map(row));
}

#[test]
fn every_export_is_declared_once() {
    let row = |Export {
                   module,
                   dialects,
                   command,
                   name,
                   returns,
                   arguments,
                   ..
               }: &Export| {
        let arguments = listed(arguments).replace("kind", "type");
        format!("{module}\t{dialects}\t{command}\t{name}\t{returns}\t{arguments}")
    };
    assert_same_rows(
        include_str!("../data/exports.tsv"),
        Export::ALL.iter().map(row),
    );
}

#[test]
fn quake_3_and_urban_terror_are_described_as_they_are_declared() {
    for dialect in [Dialect::Q3, Dialect::Urt] {
        for &module in ModuleKind::ALL {
            let catalog = Catalog::new(module, dialect);
            let traps = Trap::all().filter(|it| it.module == module && it.dialects.admits(dialect));
            let mut traps = Vec::from_iter(traps);
            traps.sort_by_key(|trap| trap.number);
            assert_eq!(Vec::from_iter(catalog.iter()), traps);

            let exports = Export::ALL.iter();
            let exports = exports.filter(|it| it.module == module && it.dialects.admits(dialect));
            assert_eq!(Vec::from_iter(catalog.exports()), Vec::from_iter(exports));
        }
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
    let answers: Vec<_> = Trap::all().filter(is_ours).filter_map(answered).collect();
    let failures = [200, 201, 202, 203, 205, 206, 207, 208, 522, 543, 560].map(|trap| (trap, 1));
    assert_eq!(answers.len(), failures.len() + 2);
    assert!(
        failures
            .iter()
            .chain(&[(517, -1), (539, -1)])
            .all(|answer| answers.contains(answer))
    );
}
