//! A trap's way to a C engine.
//!
//! Each function here serves every trap. It is compiled once for each declared [`Signature`], where
//! all that it asks of the trap is known, and once more for the traps that a dialect adds or changes.
//! The engine speaks the dialect, so it gets the module's own words and structs.

use super::ledger::{Ledger, Verdict};
use super::spare::Substitute;
use crate::declare::Signature;
use crate::precaution::Precaution;
use crate::{ArgumentKind, Caller, Description, Direction, Trap, Value};
use qvm_core::{Address, CallError, Fault, MemoryMut, TrapNumber};
use std::ops::Range;

/// The state of an instance whose traps go to a stock engine.
pub trait StockEngine: Sized + 'static {
    /// What the precautions know of the engine.
    fn ledger(&mut self) -> &mut Ledger;

    /// Has the engine serve a trap, as a native module would make it. Each pointer among the words
    /// is null where the engine allows that, or is to a string or the whole extent of a buffer, in
    /// the caller's memory or in its ledger.
    fn send<const N: usize>(
        caller: &mut Caller<'_, Self>,
        call: Checked<N>,
    ) -> Result<i32, CallError>;
}

/// A call that has passed every check.
#[non_exhaustive]
pub struct Checked<const N: usize> {
    /// Which trap.
    pub number: TrapNumber,
    /// Its arguments.
    pub words: [isize; N],
}

/// The signature of any trap that is not called as it is declared.
pub(super) struct Undeclared;

impl Signature for Undeclared {
    const TRAPS: &[Trap] = &[];
}

/// Runs `$body` for each of a trap's arguments, written out so that each copy is compiled for its own.
macro_rules! for_each_argument {
    ($position:ident in $trap:ident, $most:ident => $body:block) => {
        for_each_argument!($position $trap $most $body 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($position:ident $trap:ident $most:ident $body:block $($value:literal)*) => {$(
        if const { $value < $most } && $value < $trap.arguments.len() {
            let $position: usize = $value;
            $body
        }
    )*};
}

/// The host address of an offset in guest memory, as a native module would pass it.
#[inline(always)]
pub fn host_address(memory: &mut MemoryMut<'_>, offset: usize) -> isize {
    memory.as_mut_ptr().wrapping_add(offset).expose_provenance() as isize
}

/// A call's words as an engine is to get them.
pub(super) struct Translated<const N: usize> {
    pub words: [isize; N],
    /// Where each buffer lies in guest memory.
    buffers: [Option<Range<usize>>; N],
}

impl<const N: usize> Translated<N> {
    /// Checks each pointer, and makes it a host address. Lockstep and recording are told of what
    /// the engine may write during the call.
    #[inline(always)]
    pub fn new(
        trap: &Trap,
        given: &[i32; N],
        memory: &mut MemoryMut<'_>,
        max_clients: u16,
    ) -> Result<Self, Fault> {
        let mut words = [0; N];
        let mut buffers = [const { None }; N];
        for_each_argument!(position in trap, N => {
            let (argument, word) = (&trap.arguments[position], given[position]);
            words[position] = word as isize;
            if matches!(argument.kind, ArgumentKind::String) && !argument.is_null(word) {
                // The engine needs only to find an end, and not to be told where.
                let start = memory.as_ref().string_start(Address(word.cast_unsigned()))?;
                words[position] = host_address(memory, start);
            } else if let Value::Buffer(range) = argument.resolve(memory.as_ref(), position, given, max_clients)? {
                if argument.is_written() {
                    memory.all_for_writing(&range);
                }
                words[position] = host_address(memory, range.start);
                buffers[position] = Some(range);
            }
        });
        Ok(Self { words, buffers })
    }

    /// Tells them of any buffers that the engine may write at a later time.
    pub fn keep(&self, trap: &Trap, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        let buffers = trap.arguments.iter().zip(&self.buffers);
        let kept = buffers.filter(|(it, _)| it.direction() == Some(Direction::Keep));
        let kept = kept.filter_map(|(_, range)| range.as_ref());
        let kept = Vec::from_iter(kept.map(|range| (Address(range.start as u32), range.len())));
        if kept.is_empty() {
            return Ok(());
        }
        memory.keep(&kept)
    }
}

/// Forwards a call of `bound` to an engine that trusts whatever a native module gives it.
#[inline(always)]
pub(super) fn forward<E: StockEngine, T: Signature, const N: usize>(
    caller: &mut Caller<'_, E>,
    bound: &Trap,
    dialect: Description,
) -> Result<i32, CallError> {
    let trap = T::TRAPS.first().unwrap_or(bound);
    let number = caller.trap();
    let mut given = caller.fresh_arguments::<N>();
    let (mut memory, engine) = caller.parts();
    let ledger = engine.ledger();
    if const { may_have_precautions::<T>() } {
        match ledger.check(trap, dialect, &mut memory, &mut given) {
            Ok(Verdict::Forward) => {}
            Ok(Verdict::Answer(result)) => return Ok(result),
            Err(objection) => return Err(objection.against(bound.name).into()),
        }
    }

    let translated = Translated::new(trap, &given, &mut memory, ledger.max_clients)?;
    // The ledger has a cheaper way with the game's arrays, which are all that a declaration keeps.
    if T::TRAPS.is_empty() && !trap.precautions.contains(&Precaution::LocatesGameData) {
        translated.keep(trap, &mut memory)?;
    }
    let Translated { mut words, buffers } = translated;
    let mut substitutes = [const { None }; N];
    for_each_argument!(position in trap, N => {
        if let Some(buffer) = buffers[position].clone()
            && let Some(substitute) = Substitute::needed(trap, position, buffer)
        {
            words[position] = substitute.prepare(&memory, &mut ledger.spare);
            substitutes[position] = Some(substitute);
        }
    });
    for_each_argument!(position in trap, N => {
        if let Some(Substitute::Empty { count: Some(count) }) = substitutes[position] {
            words[count] = 1;
        }
    });
    if matches!(trap.precautions, [.., Precaution::WritesGameData]) {
        ledger.open_game_data(&mut memory);
    }

    let result = E::send(caller, Checked { number, words })?;

    let (mut memory, engine) = caller.parts();
    let ledger = engine.ledger();
    if matches!(trap.precautions, [first, ..] if first.acts_afterwards()) {
        ledger.finish(trap, &mut memory, &given, result)?;
    }
    for_each_argument!(position in trap, N => {
        if let Some(substitute) = substitutes[position].take() {
            substitute.copy_back(&mut memory, &mut ledger.spare);
        }
    });
    Ok(result)
}

/// Few traps have any, and leaving their code out early makes the rest quicker to compile.
const fn may_have_precautions<T: Signature>() -> bool {
    !matches!(T::TRAPS, [trap, ..] if trap.precautions.is_empty())
}
