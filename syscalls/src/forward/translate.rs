//! Checks a trap's pointers, and makes them host addresses.

use crate::declare::{Signature, Visitor};
use crate::description::Described;
use crate::guard::Guard;
use crate::{
    Argument, ArgumentKind, Catalog, Description, Direction, GameData, MAX_TRAP_WORDS, ModuleKind,
    Provider, Trap, Value, services,
};
use qvm_core::{Address, Fault, FaultKind, MemoryMut, TrapNumber};
use std::ops::Range;

/// Runs `$body` for each position below `$count`, written out so that each copy is compiled for
/// its own argument.
macro_rules! for_each_position {
    ($position:ident < $count:ident => $body:block) => {
        for_each_position!($position $count $body 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($position:ident $count:ident $body:block $($value:literal)*) => {$(
        if const { $value < $count } {
            let $position: usize = $value;
            $body
        }
    )*};
}
pub(super) use for_each_position;

/// The host address of an offset in guest memory, as a native module would pass it.
#[inline(always)]
pub fn host_address(memory: &mut MemoryMut<'_>, offset: usize) -> isize {
    memory.as_mut_ptr().wrapping_add(offset).expose_provenance() as isize
}

/// One argument as the engine is to get it.
pub(super) struct Translated {
    pub word: isize,
    /// Where it lies in guest memory, if it is a buffer.
    pub buffer: Option<Range<usize>>,
}

impl Translated {
    /// The address and length of the buffer, if the engine keeps it.
    pub fn kept(&self, argument: &Argument) -> Option<(Address, usize)> {
        let range = self.buffer.as_ref().filter(|_| argument.is_kept())?;
        Some((Address(range.start as u32), range.len()))
    }
}

/// Checks the argument at `position`. Lockstep and recording are told of what the engine may write.
#[inline(always)]
pub(super) fn translate_argument(
    argument: &Argument,
    position: usize,
    words: &[i32],
    memory: &mut MemoryMut<'_>,
    max_clients: u16,
) -> Result<Translated, Fault> {
    let word = words[position];
    let address = Address(word.cast_unsigned());
    let is_null = argument.nullable && address.is_null();
    if matches!(argument.kind, ArgumentKind::String) && !is_null {
        let start = memory.as_ref().string_start(address)?;
        return Ok(Translated {
            word: host_address(memory, start),
            buffer: None,
        });
    }
    let Value::Buffer(range) = argument.resolve(memory.as_ref(), position, words, max_clients)?
    else {
        return Ok(Translated {
            word: word as isize,
            buffer: None,
        });
    };
    if argument.is_written() {
        memory.all_for_writing(&range);
    }
    Ok(Translated {
        word: host_address(memory, range.start),
        buffer: Some(range),
    })
}

type Words = [isize; MAX_TRAP_WORDS];
type Translate = fn(&mut MemoryMut<'_>, &mut Words, u16) -> Result<(), Fault>;

fn translate<T: Signature, const N: usize>(
    memory: &mut MemoryMut<'_>,
    words: &mut Words,
    max_clients: u16,
) -> Result<(), Fault> {
    let given: [i32; N] = std::array::from_fn(|position| words[position] as i32);
    let mut translated = [0; N];
    for_each_position!(position < N => {
        let argument = &T::ARGUMENTS[position];
        let checked = translate_argument(argument, position, &given, memory, max_clients)?;
        translated[position] = checked.word;
    });
    words[..N].copy_from_slice(&translated);
    Ok(())
}

impl Argument {
    /// Whether the engine may write it during the call.
    #[inline(always)]
    pub(super) const fn is_written(&self) -> bool {
        let ArgumentKind::Buffer(buffer) = self.kind else {
            return false;
        };
        matches!(buffer.direction, Direction::Out | Direction::InOut)
    }

    fn is_kept(&self) -> bool {
        matches!(self.kind, ArgumentKind::Buffer(buffer) if buffer.direction == Direction::Keep)
    }
}

/// Translates the arguments of one module's traps.
pub struct Translator {
    catalog: Catalog,
    /// Code for each trap that is called as declared.
    by_number: Vec<Option<Translate>>,
    /// The traps that locate the game's arrays.
    locators: Vec<TrapNumber>,
}

impl Translator {
    /// For every trap that an engine may be asked to serve.
    pub fn new(module: ModuleKind, dialect: impl Into<Description>) -> Self {
        let mut translator = Self {
            catalog: dialect.into().catalog(module),
            by_number: Vec::new(),
            locators: Vec::new(),
        };
        services::visit(&mut translator);
        translator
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
            _ => self.translate_described(number, memory, words, max_clients),
        }
    }

    #[cold]
    fn translate_described(
        &self,
        number: TrapNumber,
        memory: &mut MemoryMut<'_>,
        words: &mut Words,
        max_clients: u16,
    ) -> Result<(), Fault> {
        let is_served =
            |it: &&Described| !matches!(it.trap.provider, Provider::Builtin(_) | Provider::Nothing);
        let Some(described) = self.catalog.described(number).filter(is_served) else {
            return Err(FaultKind::UnboundTrap(number, String::new()).into());
        };
        let given = words.map(|word| word as i32);
        let mut translated = *words;
        let mut kept = Vec::new();
        for (position, argument) in described.trap.arguments.iter().enumerate() {
            let checked = translate_argument(argument, position, &given, memory, max_clients)?;
            translated[position] = checked.word;
            kept.extend(checked.kept(argument));
        }
        if self.locators.contains(&number) {
            let (standard, dialect) =
                (described.standard_words(&given), self.catalog.description());
            GameData::locate(memory.as_ref(), &standard, max_clients, dialect)?;
        }
        if !kept.is_empty() {
            memory.keep(&kept)?;
        }
        *words = translated;
        Ok(())
    }

    fn add(&mut self, declared: &[Trap], guards: &[Guard], translate: Translate) {
        for described in self.catalog.standing_for(declared) {
            let number = described.trap.number;
            if guards.contains(&Guard::LocatesGameData) {
                self.locators.push(number);
            } else if described.adapter.is_none() {
                let length = self.by_number.len().max(number.index() + 1);
                self.by_number.resize(length, None);
                self.by_number[number.index()] = Some(translate);
            }
        }
    }
}

impl Visitor for Translator {
    fn visit<T: Signature, const N: usize>(&mut self) {
        self.add(T::TRAPS, T::GUARDS, translate::<T, N>);
    }
}
