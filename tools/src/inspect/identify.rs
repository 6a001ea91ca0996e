//! Guesses which standard trap table a module was written for.

use super::calls::{CallSite, Target};
use super::{Interface, Resemblance};
use bstr::ByteSlice;
use qvm_runtime::traps::{Catalog, Dialect, ModuleKind};
use std::collections::BTreeMap;

/// The tables share their numbers, but seldom a number's count of arguments.
pub(super) fn identify(calls: &[CallSite], literals: &[u8]) -> Resemblance {
    let mut arities = BTreeMap::new();
    for call in calls {
        if let Target::Trap(number) = call.target {
            let arity = arities.entry(number).or_insert(0);
            *arity = call.arguments.max(*arity);
        }
    }
    // Urban Terror's cgame has no traps of its own, but does name its game.
    let names_urt = ["q3ut4", "urbanterror"]
        .iter()
        .any(|name| literals.contains_str(name));
    let hinted = if names_urt { Dialect::Urt } else { Dialect::Q3 };
    let mut best = (
        0,
        Interface {
            kind: ModuleKind::default(),
            dialect: hinted,
        },
    );
    for &kind in ModuleKind::ALL {
        for &dialect in [hinted].iter().chain(Dialect::ALL) {
            let catalog = Catalog::new(kind, dialect);
            let fits = |(number, arity): &(_, &usize)| {
                catalog
                    .get(*number)
                    .is_some_and(|trap| trap.arguments.len() == **arity)
            };
            let fitting = arities
                .iter()
                .map(|(&number, arity)| (number, arity))
                .filter(fits)
                .count();
            if fitting > best.0 {
                best = (fitting, Interface { kind, dialect });
            }
        }
    }
    let (fitting_traps, interface) = best;
    // One misfit is no evidence of another game, however few traps there are.
    let standard = arities.len() - fitting_traps <= (arities.len() / 10).max(1);
    Resemblance {
        interface,
        fitting_traps,
        standard,
    }
}

/// A game with traps of its own, by a word that its modules hold.
pub(super) fn named_game(literals: &[u8]) -> Option<&'static str> {
    const WORDS: [(&str, &str); 5] = [
        ("tremulous", "Tremulous"),
        ("team_alien_spawn", "Tremulous"),
        ("basejk", "Jedi Outcast"),
        ("saber", "Jedi Outcast"),
        ("progs/player.mdl", "QuakeWorld"),
    ];
    let found = WORDS.iter().find(|(word, _)| literals.contains_str(word));
    found.map(|&(_, game)| game)
}
