//! Finds the kind of module and the dialect that some code was written for.
//!
//! Dialects share their trap numbers, but seldom a number's arguments. `evidence.rs` gathers what
//! the code does, `fit.rs` scores that against one table, and this file chooses among the tables.

use super::calls::{self, CallSite};
use super::evidence::Evidence;
use super::fit::Fit;
use super::{Interface, Resemblance, commands};
use bstr::ByteSlice;
use qvm_core::{Config, Image, LoadError, Program};
use qvm_runtime::traps::{Dialect, ModuleKind};
use std::cmp::Reverse;

/// A module that calls fewer traps is a test or an example, and not a part of a game.
const TRAPS_OF_A_GAME: usize = 16;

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
    evidence: Evidence,
    commands: Vec<i32>,
    named_game: Option<&'static str>,
}

/// How a table ranks for a module. Each field matters only if those before it are equal.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    points: isize,
    is_presumed: bool,
    known_commands: usize,
    snug_buffers: usize,
    unused_traps: Reverse<usize>,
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
        let holds = |word: &str| image.literals.contains_str(word);
        let named_game = GAME_WORDS.into_iter().find(|(word, _)| holds(word));
        Self {
            evidence: Evidence::gather(image, program, calls),
            commands: commands::find(program)
                .into_iter()
                .map(|(number, _)| number)
                .collect(),
            named_game: named_game.map(|(_, game)| game),
        }
    }

    /// The built-in table that fits best. If the `expected` dialect fits as well as any, it is
    /// that: a client's module is expected to be of its game's dialect.
    pub fn resemblance(&self, expected: Option<Dialect>) -> Resemblance {
        let presumed = [expected.unwrap_or_default(), Dialect::Q3];
        let mut fits = Vec::new();
        for &kind in ModuleKind::ALL {
            for &dialect in presumed.iter().chain(Dialect::ALL) {
                fits.push(Fit::new(&self.evidence, Interface { kind, dialect }));
            }
        }
        let rank = |fit: &Fit| self.rank(fit, presumed.contains(&fit.interface.dialect));
        let first_best = fits.into_iter().min_by_key(|fit| Reverse(rank(fit)));
        let fit = first_best.expect("there is a dialect to try");

        // One misfit is no evidence of another game, however few traps there are.
        let called = self.trap_count();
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
        self.evidence.traps.len()
    }

    /// Whether it calls as many traps as the modules of real games do.
    pub fn is_part_of_game(&self) -> bool {
        self.trap_count() >= TRAPS_OF_A_GAME
    }

    /// The game that its text names, if that is a known one other than Quake 3.
    pub fn named_game(&self) -> Option<&'static str> {
        self.named_game
    }

    /// Mods have odd calls of their own, so a dialect that is not presumed must lead by two points.
    fn rank(&self, fit: &Fit, is_presumed: bool) -> Rank {
        if !self.is_part_of_game() {
            // A small module's copies and commands are its own. It may test a single one of the
            // traps that Urban Terror adds.
            let is_likely = is_presumed || fit.interface.dialect == Dialect::Urt;
            return Rank {
                points: fit.points_without_structs() + isize::from(is_likely),
                is_presumed,
                snug_buffers: fit.snug_buffers,
                ..Rank::default()
            };
        }
        let catalog = fit.interface.catalog();
        let is_known = |command: &&i32| catalog.export(**command).is_some();
        Rank {
            points: fit.points() + isize::from(is_presumed),
            is_presumed,
            known_commands: self.commands.iter().filter(is_known).count(),
            snug_buffers: fit.snug_buffers,
            // Of two presumed dialects, the expected one wins even if it is the larger.
            unused_traps: Reverse(if is_presumed { 0 } else { fit.unused_traps }),
        }
    }
}
