//! Finds the kind of module and the dialect that some code was written for.
//!
//! Dialects share their trap numbers, but seldom a number's count of arguments. Where the traps
//! leave a doubt, the sizes of the structs that the code copies and the commands of `vmMain`
//! settle it.

use super::calls::{self, CallSite, Target};
use super::{Interface, Resemblance, commands};
use bstr::ByteSlice;
use qvm_core::{Config, Image, LoadError, Opcode, Program, TrapNumber};
use qvm_runtime::traps::{Catalog, Description, Dialect, ModuleKind};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A module that calls fewer traps is a test or an example, and not a part of a game.
const TRAPS_OF_A_GAME: usize = 16;

/// Such a module is taken for a rarer dialect only if that fits so many more of its traps.
const CLEAR_LEAD: usize = 2;

/// The structs that game and cgame modules copy whole, and whose sizes vary between dialects.
const COPIED_STRUCTS: [&str; 4] = ["playerState_t", "entityState_t", "trace_t", "usercmd_t"];

/// Urban Terror's cgame has Quake 3's interface, but does name its game.
const URBAN_TERROR_WORDS: [&str; 2] = ["q3ut4", "urbanterror"];

/// Words by which a module that fits no dialect can be named.
const GAME_WORDS: [(&str, &str); 5] = [
    ("tremulous", "Tremulous"),
    ("team_alien_spawn", "Tremulous"),
    ("basejk", "Jedi Outcast"),
    ("saber", "Jedi Outcast"),
    ("progs/player.mdl", "QuakeWorld"),
];

/// What a module's code shows of the engine that it expects.
#[derive(Clone, Debug)]
pub struct Fingerprint {
    /// The most argument words that each trap is passed.
    arities: BTreeMap<TrapNumber, usize>,
    copied_sizes: BTreeSet<usize>,
    commands: Vec<i32>,
    names_urban_terror: bool,
    named_game: Option<&'static str>,
}

/// How well a module fits one table.
#[derive(Clone, Copy)]
struct Fit {
    interface: Interface,
    traps: usize,
    /// Traps that the table has with other arguments. The rest may be a mod's own.
    contradictions: usize,
    structs: usize,
    commands: usize,
}

impl Fingerprint {
    /// Verifies a file, and takes its fingerprint.
    pub fn of(file: &[u8]) -> Result<Self, LoadError> {
        let config = Config::default();
        let image = Image::decode(file, &config.limits)?;
        let program = Program::new(&image, &config)?;
        Ok(Self::new(&image, &program, &calls::find(&program)))
    }

    pub(super) fn new(image: &Image, program: &Program, calls: &[CallSite]) -> Self {
        let mut arities = BTreeMap::new();
        for call in calls {
            if let Target::Trap(number) = call.target {
                let arity = arities.entry(number).or_insert(0);
                *arity = call.arguments.max(*arity);
            }
        }
        let copies = image
            .instructions
            .iter()
            .filter(|it| it.opcode == Opcode::BlockCopy);
        let holds = |word: &str| image.literals.contains_str(word);
        let named_game = GAME_WORDS.into_iter().find(|(word, _)| holds(word));
        Self {
            arities,
            copied_sizes: copies.map(|copy| copy.operand as usize).collect(),
            commands: commands::find(program)
                .into_iter()
                .map(|(number, _)| number)
                .collect(),
            names_urban_terror: URBAN_TERROR_WORDS.into_iter().any(holds),
            named_game: named_game.map(|(_, game)| game),
        }
    }

    /// The built-in table that fits best. If the `expected` dialect fits as well as any, it is
    /// that: a client's module is expected to be of its game's dialect.
    pub fn resemblance(&self, expected: Option<Dialect>) -> Resemblance {
        let named = self.names_urban_terror.then_some(Dialect::Urt);
        let common = expected
            .into_iter()
            .chain(named)
            .chain([Dialect::Q3, Dialect::Urt]);
        let among_common = self.best_fit(common.clone());
        let among_all = self.best_fit(common.chain(Dialect::ALL.iter().copied()));
        let is_clear = self.is_part_of_game() || among_all.traps >= among_common.traps + CLEAR_LEAD;
        let fit = if is_clear { among_all } else { among_common };

        // One misfit is no evidence of another game, however few traps there are.
        let called = self.arities.len();
        let at_most_one_in = |count: usize| (called / count).max(1);
        Resemblance {
            interface: fit.interface,
            fitting_traps: fit.traps,
            standard: fit.contradictions <= at_most_one_in(10)
                && called - fit.traps <= at_most_one_in(5),
        }
    }

    /// How many different traps it calls.
    pub fn trap_count(&self) -> usize {
        self.arities.len()
    }

    /// Whether it calls as many traps as the modules of real games do.
    pub fn is_part_of_game(&self) -> bool {
        self.arities.len() >= TRAPS_OF_A_GAME
    }

    /// The game that its text names, if that is a known one other than Quake 3.
    pub fn named_game(&self) -> Option<&'static str> {
        self.named_game
    }

    /// The first of those that fit equally well.
    fn best_fit(&self, dialects: impl Iterator<Item = Dialect> + Clone) -> Fit {
        let of_kind = |&kind| {
            dialects
                .clone()
                .map(move |dialect| Interface { kind, dialect })
        };
        let fits = ModuleKind::ALL
            .iter()
            .flat_map(of_kind)
            .map(|it| self.fit(it));
        let rank = |fit: &Fit| match self.is_part_of_game() {
            true => (fit.traps + fit.structs, fit.commands),
            // A small module's copies and commands are its own.
            false => (fit.traps, 0),
        };
        fits.min_by_key(|fit| Reverse(rank(fit)))
            .expect("there is a dialect to try")
    }

    fn fit(&self, interface: Interface) -> Fit {
        let catalog = Catalog::new(interface.kind, interface.dialect);
        let (mut traps, mut contradictions) = (0, 0);
        for (&number, &arity) in &self.arities {
            match catalog.get(number) {
                Some(trap) if trap.arguments.len() == arity => traps += 1,
                Some(_) => contradictions += 1,
                None => {}
            }
        }
        let description = Description::from(interface.dialect);
        let layouts = COPIED_STRUCTS
            .iter()
            .filter_map(|name| description.layout(name));
        let is_known = |command: &&i32| catalog.export(**command).is_some();
        Fit {
            interface,
            traps,
            contradictions,
            structs: layouts
                .filter(|it| self.copied_sizes.contains(&it.size()))
                .count(),
            commands: self.commands.iter().filter(is_known).count(),
        }
    }
}
