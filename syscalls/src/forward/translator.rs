//! Translates traps for an engine that embeds the C API, and takes its own precautions.

use super::call::Translated;
use super::direct;
use crate::declare::{Signature, Visitor};
use crate::precaution::Precaution::LocatesGameData;
use crate::{Catalog, GameData, MAX_TRAP_WORDS, Provider, Trap, services};
use qvm_core::direct::DirectTraps;
use qvm_core::{Fault, FaultKind, MemoryMut, TrapNumber};

type Words = [isize; MAX_TRAP_WORDS];
type Translate = fn(&mut MemoryMut<'_>, &mut Words, u16) -> Result<(), Fault>;

/// Translates the arguments of one module's traps.
pub struct Translator {
    catalog: Catalog,
    /// Code for each trap that is called as declared, and keeps no buffer.
    by_number: Vec<Option<Translate>>,
}

impl Translator {
    /// For every trap that an engine may be asked to serve.
    pub fn new(catalog: Catalog) -> Self {
        let numbers = catalog.iter().map(|trap| trap.number.index() + 1);
        let by_number = vec![None; numbers.max().unwrap_or(0)];
        let mut translator = Self { catalog, by_number };
        services::visit(&mut translator);
        translator
    }

    /// The traps whose pointers generated code may check by itself, and perhaps translate.
    pub fn direct_traps(&self, translates: bool) -> DirectTraps {
        let describe = |trap: &Trap| Some((trap.number, direct::with_pointers_checked(trap)?));
        let served = self.catalog.iter().filter(is_served);
        DirectTraps {
            traps: served.filter_map(describe).collect(),
            translates,
        }
    }

    /// Replaces each pointer among a trap's words by its host address, or else changes nothing.
    /// `max_clients` sizes the game's client array.
    #[inline]
    pub fn translate(
        &self,
        number: TrapNumber,
        memory: &mut MemoryMut<'_>,
        words: &mut Words,
        max_clients: u16,
    ) -> Result<(), Fault> {
        match self.by_number.get(number.index()) {
            Some(Some(translate)) => translate(memory, words, max_clients),
            _ => self.translate_any(number, memory, words, max_clients),
        }
    }

    #[cold]
    fn translate_any(
        &self,
        number: TrapNumber,
        memory: &mut MemoryMut<'_>,
        words: &mut Words,
        max_clients: u16,
    ) -> Result<(), Fault> {
        let Some(trap) = self.catalog.get(number).filter(is_served) else {
            return Err(FaultKind::UnboundTrap(number, String::new()).into());
        };
        let given = words.map(|word| word as i32);
        let translated = Translated::new(trap, &given, memory, max_clients)?;
        if trap.precautions.contains(&LocatesGameData) {
            let (declared, dialect) = (trap.declared_words(&given), self.catalog.description());
            GameData::locate(memory.as_ref(), &declared, max_clients, dialect)?;
        }
        translated.keep(trap, memory)?;
        let count = trap.arguments.len();
        words[..count].copy_from_slice(&translated.words[..count]);
        Ok(())
    }
}

fn is_served(trap: &&Trap) -> bool {
    !matches!(trap.provider, Provider::Builtin(_) | Provider::Nothing)
}

impl Visitor for Translator {
    fn visit<T: Signature, const N: usize>(&mut self) {
        let is_plain = |it: &&Trap| it.is_as_declared() && it.precautions != [LocatesGameData];
        for trap in self.catalog.standing_for(T::TRAPS).filter(is_plain) {
            self.by_number[trap.number.index()] = Some(|memory, words, max_clients| {
                let given: [i32; N] = std::array::from_fn(|position| words[position] as i32);
                let translated = Translated::new(&T::TRAPS[0], &given, memory, max_clients)?;
                words[..N].copy_from_slice(&translated.words);
                Ok(())
            });
        }
    }
}
