//! Forwards traps to an engine that trusts whatever a native module gives it.

use super::ledger::{Ledger, Verdict};
use super::translate::{for_each_position, translate_argument};
use crate::declare::{Signature, Visitor};
use crate::guard::Guard;
use crate::{
    Argument, ArgumentKind, Caller, Dialect, Extent, ModuleKind, Provider, Trap, TrapTable,
    services,
};
use qvm_core::{CallError, MemoryMut, TrapNumber};
use std::ops::Range;

/// The size of the buffer that stands in for one that the engine may overrun.
pub(super) const SPARE_BYTES: usize = 1 << 16;

/// The state of an instance whose traps go to a stock engine.
pub trait StockEngine: Sized + 'static {
    /// What the guards know of the engine.
    fn ledger(&mut self) -> &mut Ledger;

    /// Has the engine serve a trap.
    fn send<const N: usize>(
        caller: &mut Caller<'_, Self>,
        call: Checked<N>,
    ) -> Result<i32, CallError>;
}

/// A trap as a native module would make it. Its guards have passed it, and each pointer is null
/// where the engine allows that, or is to a string or the whole extent of a buffer. Those lie in
/// the caller's memory or in its ledger.
pub struct Checked<const N: usize> {
    number: TrapNumber,
    words: [isize; N],
}

impl<const N: usize> Checked<N> {
    /// Which trap.
    #[inline(always)]
    pub fn number(&self) -> TrapNumber {
        self.number
    }

    /// Its arguments.
    #[inline(always)]
    pub fn words(&self) -> &[isize; N] {
        &self.words
    }
}

/// Forwards each trap that needs a service, and that the engine `has`.
pub fn bind<E: StockEngine>(
    table: &mut TrapTable<E>,
    module: ModuleKind,
    dialect: Dialect,
    has: &dyn Fn(&Trap) -> bool,
) {
    services::visit(&mut Binder {
        table,
        module,
        dialect,
        has,
    });
}

struct Binder<'a, E> {
    table: &'a mut TrapTable<E>,
    module: ModuleKind,
    dialect: Dialect,
    has: &'a dyn Fn(&Trap) -> bool,
}

impl<E: StockEngine> Visitor for Binder<'_, E> {
    fn visit<T: Signature, const N: usize>(&mut self) {
        if let Some(trap) = Trap::among(T::TRAPS, self.module, self.dialect)
            && matches!(trap.provider, Provider::Service(_))
            && (self.has)(trap)
        {
            self.table.bind_raw(
                trap.number,
                trap.name,
                N,
                #[inline(always)]
                |caller| forward::<E, T, N>(caller),
            );
        }
    }
}

#[inline(always)]
fn forward<E: StockEngine, T: Signature, const N: usize>(
    caller: &mut Caller<'_, E>,
) -> Result<i32, CallError> {
    let number = caller.trap();
    let mut given = caller.fresh_arguments::<N>();
    let (mut memory, engine) = caller.parts();
    let ledger = engine.ledger();
    if const { !T::GUARDS.is_empty() } {
        let trap = || T::TRAPS.iter().find(|trap| trap.number == number);
        let name = || trap().map_or("", |trap| trap.name);
        match ledger.check::<T>(memory.as_ref(), &mut given) {
            Ok(Verdict::Forward) => {}
            Ok(Verdict::Answer(result)) => return Ok(result),
            Err(objection) => return Err(objection.against(name()).into()),
        }
    }

    let mut words = [0; N];
    let mut stand_in = None;
    for_each_position!(position < N => {
        let argument = &T::ARGUMENTS[position];
        let max_clients = ledger.max_clients;
        let checked = translate_argument(argument, position, &given, &mut memory, max_clients)?;
        words[position] = checked.word;
        if let Some(buffer) = checked.buffer
            && let Some(needed) = StandIn::needed::<T>(argument, position, buffer)
        {
            words[position] = needed.prepare(&memory, &mut ledger.spare);
            stand_in = Some(needed);
        }
    });
    if let Some(StandIn::Empty { count: Some(count) }) = stand_in {
        words[count] = 1;
    }
    if const { writes_game_data(T::GUARDS) } {
        ledger.open_game_data(&mut memory);
    }

    let result = E::send(caller, Checked { number, words })?;

    if const { matches!(T::GUARDS, [Guard::OpensFile | Guard::CreatesPolygon]) } {
        let (memory, engine) = caller.parts();
        let ledger = engine.ledger();
        ledger.note(T::GUARDS[0], memory.as_ref(), &given, result);
    }
    if const { matches!(T::GUARDS, [Guard::CommandWord | Guard::Userinfo]) } {
        let (mut memory, engine) = caller.parts();
        engine.ledger().tame(T::GUARDS[0], &mut memory, &given)?;
    }
    if let Some(stand_in) = stand_in {
        let (mut memory, engine) = caller.parts();
        stand_in.copy_back(&mut memory, &mut engine.ledger().spare);
    }
    Ok(result)
}

const fn writes_game_data(guards: &[Guard]) -> bool {
    matches!(guards, [.., Guard::WritesGameData])
}

/// Why the engine gets the spare buffer in place of the guest's.
enum StandIn {
    /// Engines write one element however small the count. They die of a text of size 0, so the
    /// argument at `count` is made 1.
    Empty { count: Option<usize> },
    /// The call has no size for what the engine reads.
    Input(Range<usize>),
    /// Nor for the text that it writes.
    Text(Range<usize>),
    /// The engine's struct is longer than these bytes.
    Struct(Range<usize>),
}

impl StandIn {
    #[inline(always)]
    fn needed<T: Signature>(
        argument: &Argument,
        position: usize,
        range: Range<usize>,
    ) -> Option<Self> {
        let ArgumentKind::Buffer(buffer) = argument.kind else {
            return None;
        };
        if let &[Guard::WiderInEngine { argument, shared }] = T::GUARDS
            && argument == position
        {
            return Some(Self::Struct(range.start..range.start + shared));
        }
        match buffer.extent {
            Extent::Counted { count, .. } if argument.is_written() && range.is_empty() => {
                let count = buffer.is_text().then_some(count);
                Some(Self::Empty { count })
            }
            Extent::Stated(_) if argument.is_written() => Some(Self::Text(range)),
            Extent::Stated(_) => Some(Self::Input(range)),
            _ => None,
        }
    }

    /// Fills the spare buffer, and gives its address.
    #[inline(always)]
    fn prepare(&self, memory: &MemoryMut<'_>, spare: &mut [u8]) -> isize {
        if let Self::Input(range) | Self::Text(range) | Self::Struct(range) = self {
            spare[..range.len()].copy_from_slice(&memory.as_ref().all()[range.clone()]);
            spare[range.len()] = 0;
        }
        spare.as_mut_ptr().expose_provenance().cast_signed()
    }

    #[inline(always)]
    fn copy_back(self, memory: &mut MemoryMut<'_>, spare: &mut [u8]) {
        let range = match self {
            Self::Empty { .. } | Self::Input(_) => return,
            Self::Struct(range) => range,
            Self::Text(room) => {
                let most = room.len() - 1;
                let end = spare[..most].iter().position(|&byte| byte == 0);
                let length = end.unwrap_or(most);
                spare[length] = 0;
                room.start..room.start + length + 1
            }
        };
        let bytes = &spare[..range.len()];
        memory.all_for_writing(&range)[range].copy_from_slice(bytes);
    }
}
