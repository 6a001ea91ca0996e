//! What is known about each standard trap, and the checking of a call against it.

use crate::adapter::{Adapter, Words};
use crate::precaution::Precaution;
use crate::{Argument, ArgumentKind, Direction, Extent, MAX_TRAP_WORDS, Returns};
use qvm_core::{Address, Builtin, Fault, FaultKind, Memory, TrapNumber, named_choices};
use smallvec::SmallVec;
use std::ops::Range;

named_choices! {
    /// Which of a game's three modules a file is. Each numbers its traps differently.
    ModuleKind {
        /// The server's game logic.
        Qagame = "qagame",
        /// The client's view of the game.
        Cgame = "cgame",
        /// The menus.
        Ui = "ui",
    }
}

named_choices! {
    /// An engine whose interface is built in. Each has a [`Description`](crate::Description).
    Dialect {
        /// Quake 3 and ioquake3.
        Q3 = "q3",
        /// Urban Terror 4.
        Urt = "urt",
        /// Quake 3 up to 1.17, and mods from the SDK of 1999.
        Q3_1_16 = "q3-1.16",
        /// Tremulous 1.1.
        Tremulous1_1 = "tremulous-1.1",
        /// Tremulous between 1.1 and the gameplay preview.
        TremulousSvn = "tremulous-svn",
        /// Tremulous 1.2's gameplay preview.
        TremulousGpp = "tremulous-gpp",
        /// Jedi Outcast's multiplayer game.
        Jk2 = "jk2",
        /// World of Padman from 1.7 on.
        Wop = "wop",
        /// World of Padman 1.5 and 1.6.
        Wop1_6 = "wop-1.6",
    }
}

/// What serves a trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// The backends.
    Builtin(Builtin),
    /// This crate, which needs no engine for it.
    Helper,
    /// The service trait of this name.
    Service(&'static str),
    /// Nothing: calling it is always a fault.
    Nothing,
    /// This crate, which checks the arguments, zeroes the results and returns this word, unless the
    /// engine has [a handler](crate::StandardTraps::bind_named).
    Null(i32),
    /// Only [a handler](crate::StandardTraps::bind_named) of the engine's.
    Engine,
}

/// A trap, as a dialect's modules call it. All that serves, forwards or shows one works from this.
#[derive(Debug)]
pub struct Trap {
    /// The module that calls it.
    pub module: ModuleKind,
    /// Its number.
    pub number: TrapNumber,
    /// Its name in the engines, such as `G_TRACE`.
    pub name: &'static str,
    /// What it returns.
    pub returns: Returns,
    /// Its argument words.
    pub arguments: &'static [Argument],
    /// What serves it.
    pub provider: Provider,
    /// The name of the standard trap that it is, or stands for. A dialect's own has none.
    pub standard: Option<&'static str>,
    /// What a stock engine needs: at most one that judges the call, and then
    /// [`Precaution::WritesGameData`] if that applies. They count the declaration's words.
    pub(crate) precautions: &'static [Precaution],
    /// The way to the declaration's words and structs, if its own are not the same.
    pub(crate) adapter: Option<Box<Adapter>>,
    /// Whether a stock engine may be given it.
    pub(crate) is_forwarded: bool,
}

impl Trap {
    /// The number of a declaration that Quake 3 lacks.
    pub(crate) const UNNUMBERED: TrapNumber = TrapNumber(u32::MAX);

    pub(crate) const fn declared(
        module: ModuleKind,
        number: TrapNumber,
        name: &'static str,
        arguments: &'static [Argument],
        returns: Returns,
        provider: Provider,
        precautions: &'static [Precaution],
    ) -> Self {
        let is_forwarded = match provider {
            Provider::Service(_) => true,
            // Engines round vectors in their own ways. An error is a fault, for its backtrace.
            Provider::Helper => !matches!(returns, Returns::Never),
            _ => false,
        };
        Self {
            module,
            number,
            name,
            returns,
            arguments,
            provider,
            standard: Some(name),
            precautions,
            adapter: None,
            is_forwarded,
        }
    }

    /// Whether only Quake3e serves it.
    pub fn is_extension(&self) -> bool {
        self.provider == Provider::Service("Quake3eExtensions")
    }

    pub(crate) fn stands_for(&self, declarations: &[Self]) -> bool {
        declarations.iter().any(|it| it.standard == self.standard)
    }

    /// Whether it has a declaration, and just that one's words and structs.
    pub(crate) fn is_as_declared(&self) -> bool {
        self.standard.is_some() && self.adapter.is_none()
    }

    /// The declaration's words, given the module's. Missing words count as 0.
    #[inline(always)]
    pub(crate) fn declared_words(&self, given: &[i32]) -> Words {
        match &self.adapter {
            Some(adapter) => adapter.declared_words(given),
            None => padded(given),
        }
    }

    /// Checks a call's words and gives the value or the place in memory of each. Missing words
    /// count as 0. `max_clients` sizes the client array of `G_LOCATE_GAME_DATA`.
    ///
    /// # Errors
    /// If a buffer does not lie within memory or a string that the engine reads has no end.
    pub fn resolve(
        &self,
        memory: Memory<'_>,
        words: &[i32],
        max_clients: u16,
    ) -> Result<Values, Fault> {
        let words = padded(words);
        let arguments = self.arguments.iter().enumerate();
        let check =
            |(at, argument): (_, &Argument)| argument.resolve(memory, at, &words, max_clients);
        arguments.map(check).collect()
    }
}

#[inline(always)]
fn padded(given: &[i32]) -> Words {
    let mut words = Words::default();
    let count = given.len().min(MAX_TRAP_WORDS);
    words[..count].copy_from_slice(&given[..count]);
    words
}

impl Argument {
    /// Checks the word at `position` of a call. It is the one check, whoever serves the trap.
    #[inline(always)]
    pub(crate) fn resolve(
        &self,
        memory: Memory<'_>,
        position: usize,
        words: &[i32],
        max_clients: u16,
    ) -> Result<Value, Fault> {
        let word = words[position];
        let address = Address(word.cast_unsigned());
        let buffer = match self.kind {
            ArgumentKind::Int => return Ok(Value::Int(word)),
            ArgumentKind::Float => return Ok(Value::Float(f32::from_bits(address.0))),
            _ if self.is_null(word) => return Ok(Value::Null),
            ArgumentKind::String => {
                return Ok(Value::String(memory.string_range(address, usize::MAX)?));
            }
            ArgumentKind::Buffer(buffer) => buffer,
        };
        if let Extent::Counted { count, .. } = buffer.extent
            && buffer.is_bounded_string()
        {
            // A short source may end nearer to the end of memory than the bound does.
            let bound = words[count].cast_unsigned() as usize;
            return Ok(Value::Buffer(memory.string_range(address, bound)?));
        }
        let word = |position: usize| i64::from(words[position]);
        let length = match buffer.extent {
            _ if buffer.file.is_some_and(|file| word(file) == 0) => 0,
            Extent::Fixed(bytes) | Extent::Stated(bytes) => bytes as i64,
            Extent::Counted {
                count,
                element_bytes,
            } => word(count) * element_bytes as i64,
            Extent::Product {
                factors,
                element_bytes,
            } => match factors.map(word) {
                [a, b] if a.min(b) < 0 => a.min(b),
                [a, b] => (a * b).saturating_mul(element_bytes as i64),
            },
            Extent::PerClient { stride } => word(stride) * i64::from(max_clients),
            Extent::StringLength => memory.string(address)?.len() as i64 + 1,
        };
        let range = memory.range(address, length)?;
        let is_read_as_text = buffer.direction == Direction::InOut && buffer.is_text();
        if is_read_as_text && !memory.all()[range.clone()].contains(&0) {
            return Err(FaultKind::UnterminatedString(address).into());
        }
        Ok(Value::Buffer(range))
    }
}

/// One checked argument. Ranges index [`Memory::all`].
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An integer.
    Int(i32),
    /// A float.
    Float(f32),
    /// A nullable pointer that is null.
    Null,
    /// A string, without the NUL that follows it.
    String(Range<usize>),
    /// A buffer.
    Buffer(Range<usize>),
}

/// The checked arguments of one call, in the order of [`Trap::arguments`].
pub type Values = SmallVec<[Value; MAX_TRAP_WORDS]>;
