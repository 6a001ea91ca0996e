//! What is known about each standard trap, and the checking of a call against it.

use crate::{Argument, ArgumentKind, Direction, Extent, MAX_TRAP_WORDS, Returns};
use qvm_core::{Address, Builtin, Fault, FaultKind, Memory, TrapNumber, named_choices};
use std::{fmt, ops::Deref, ops::Range};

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
    }
}

/// The engines from which the declaration of a trap or an export comes. Whether a dialect has it
/// is a question for its [`Catalog`](crate::Catalog).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialects {
    /// Both Quake 3 and Urban Terror.
    Both,
    /// Those of [`Dialect::Q3`].
    Q3,
    /// That of [`Dialect::Urt`].
    Urt,
    /// Quake3e, which runs modules of either dialect.
    Q3e,
    /// None of those.
    Other,
}

impl Dialects {
    /// Whether this dialect is [`Dialect::Q3`] or [`Dialect::Urt`], and its engines can have it.
    pub fn admits(self, dialect: Dialect) -> bool {
        match self {
            Self::Both | Self::Q3e => matches!(dialect, Dialect::Q3 | Dialect::Urt),
            Self::Q3 => dialect == Dialect::Q3,
            Self::Urt => dialect == Dialect::Urt,
            Self::Other => false,
        }
    }
}

impl fmt::Display for Dialects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Both => "both",
            Self::Q3 => "q3",
            Self::Urt => "urt",
            Self::Q3e => "q3e",
            Self::Other => "other",
        })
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

/// A trap, as it is declared or as a dialect has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trap {
    /// The module that calls it.
    pub module: ModuleKind,
    /// The engines from which its declaration comes.
    pub dialects: Dialects,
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
}

impl Trap {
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
        let words: [i32; MAX_TRAP_WORDS] =
            std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
        let mut values = [const { Value::Null }; MAX_TRAP_WORDS];
        for (position, argument) in self.arguments.iter().enumerate() {
            values[position] = argument.resolve(memory, position, &words, max_clients)?;
        }
        Ok(Values {
            values,
            count: self.arguments.len(),
        })
    }
}

impl Argument {
    /// Checks the word at `position` of a call.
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
            _ if self.nullable && address.is_null() => return Ok(Value::Null),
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
        let range = buffer.locate(memory, address, words, max_clients)?;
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
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    values: [Value; MAX_TRAP_WORDS],
    count: usize,
}

impl Deref for Values {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values[..self.count]
    }
}
