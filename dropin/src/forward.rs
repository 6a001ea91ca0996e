//! Passes the guest's traps to the engine, with their pointers checked and translated.

use crate::bridge::{MAX_ARGUMENTS, Turn, Words};
use crate::engine::{Ended, word};
use crate::guards::{Guard, Verdict};
use crate::level::{self, Host};
use qvm_runtime::traps::abi::{AbiType, ConsoleMessage};
use qvm_runtime::traps::{
    Argument, ArgumentKind, Catalog, Dialect, Dialects, Direction, Extent, ModuleKind, Provider,
    StandardTraps, Trap, Value,
};
use qvm_runtime::{Address, CallError, Caller, TrapNumber, TrapTable};
use std::ops::Range;

/// The size of the buffer that stands in for one that the engine may overrun.
pub(crate) const SPARE_BYTES: usize = 1 << 16;

/// A console message without its two pointers, which are wider in the engine and are its own.
const MESSAGE_BYTES: usize = size_of::<ConsoleMessage>() - 8;

/// The traps in which the engine may write game data that it was not handed.
const WRITES_GAME_DATA: &[&str] = &[
    "G_SEND_CONSOLE_COMMAND",
    "G_DROP_CLIENT",
    "G_AUTH_DROP_CLIENT",
    "G_BOT_ALLOCATE_CLIENT",
    "G_BOT_FREE_CLIENT",
];

/// Every trap that needs an engine is forwarded. The runtime serves the memory and maths traps,
/// and any other number faults.
pub(crate) fn table(dialect: Dialect, is_quake3e: bool) -> TrapTable<Host> {
    let mut table = StandardTraps::new(ModuleKind::Qagame, dialect).into_table();
    let catalog = Catalog::new(ModuleKind::Qagame, dialect);
    let served = catalog.iter().filter(|trap| {
        matches!(trap.provider, Provider::Service(_))
            && (is_quake3e || trap.dialects != Dialects::Q3e)
    });
    for trap in served {
        let route = Route {
            trap,
            guard: Guard::of(trap),
        };
        let (number, name, arity) = (trap.number, trap.name, trap.arguments.len());
        // Nearly every call is of a trap with only numbers and structs, which takes a short way.
        match (route.structs::<3>(), route.structs::<7>()) {
            (Some(structs), _) => table.bind_raw(number, name, arity, move |caller| {
                route.forward_structs(&structs, caller)
            }),
            (_, Some(structs)) => table.bind_raw(number, name, arity, move |caller| {
                route.forward_structs(&structs, caller)
            }),
            _ => {
                let writes_game_data = WRITES_GAME_DATA.contains(&name);
                table.bind_raw(number, name, arity, move |caller| {
                    route.forward(writes_game_data, caller)
                })
            }
        };
    }
    table
}

#[derive(Clone, Copy)]
struct Route {
    trap: &'static Trap,
    guard: Guard,
}

/// An argument that points at a buffer of a fixed size.
#[derive(Clone, Copy)]
struct Struct {
    bytes: u16,
    nullable: bool,
    written: bool,
}

/// How a result gets from the spare buffer to the guest's.
enum CopyBack {
    Text(Range<usize>),
    Bytes(Range<usize>),
}

impl Route {
    /// Which arguments are pointers, if the trap has at most `N`, and needs nothing but their
    /// translation and its guard's check.
    fn structs<const N: usize>(self) -> Option<[Option<Struct>; N]> {
        let mut structs = [None; N];
        for (position, argument) in self.trap.arguments.iter().enumerate() {
            let found = structs.get_mut(position)?;
            match argument.kind {
                ArgumentKind::Int | ArgumentKind::Float => {}
                ArgumentKind::Buffer(buffer) if buffer.holds != ConsoleMessage::C_NAME => {
                    let Extent::Fixed(bytes) = buffer.extent else {
                        return None;
                    };
                    let (bytes, nullable) = (bytes.try_into().ok()?, argument.nullable);
                    let written = buffer.direction != Direction::In;
                    *found = Some(Struct {
                        bytes,
                        nullable,
                        written,
                    });
                }
                _ => return None,
            }
        }
        (!WRITES_GAME_DATA.contains(&self.trap.name)).then_some(structs)
    }

    #[inline(always)]
    fn forward_structs<const N: usize>(
        self,
        structs: &[Option<Struct>; N],
        caller: &mut Caller<'_, Host>,
    ) -> Result<i32, CallError> {
        let (number, at) = (caller.trap(), caller.arguments_address());
        let (mut memory, host) = caller.parts();
        let mut arguments = memory.as_ref().words::<N>(at);
        let verdict = host
            .ledger
            .check(self.guard, self.trap, memory.as_ref(), &mut arguments)?;
        if let Verdict::Answer(result) = verdict {
            return Ok(result);
        }
        let mut words = plain_words(number, &arguments);
        for (position, found) in structs.iter().enumerate() {
            let &Some(Struct {
                bytes,
                nullable,
                written,
            }) = found
            else {
                continue;
            };
            let address = Address(arguments[position].cast_unsigned());
            if !(nullable && address.is_null()) {
                let range = memory.as_ref().range(address, bytes.into())?;
                if written {
                    memory.all_for_writing(&range);
                }
                words[1 + position] = host.base + range.start as isize;
            }
        }
        // SAFETY: Each pointer is to a whole struct in guest memory, or is null where the engine
        // allows that, and the guard has passed the numbers.
        unsafe { send(caller, &words) }
    }

    fn forward(
        self,
        writes_game_data: bool,
        caller: &mut Caller<'_, Host>,
    ) -> Result<i32, CallError> {
        let Self { trap, guard } = self;
        let mut arguments = caller.arguments::<MAX_ARGUMENTS>();
        let (mut memory, host) = caller.parts();
        if let Verdict::Answer(result) =
            host.ledger
                .check(guard, trap, memory.as_ref(), &mut arguments)?
        {
            return Ok(result);
        }
        let values = trap.resolve(memory.as_ref(), &arguments, host.ledger.max_clients)?;
        let mut words = plain_words(trap.number, &arguments[..values.len()]);
        let mut copy_back = None;
        for (position, (value, Argument { kind, .. })) in
            values.iter().zip(trap.arguments).enumerate()
        {
            let (Value::String(range) | Value::Buffer(range)) = value else {
                continue;
            };
            words[1 + position] = host.base + range.start as isize;
            let ArgumentKind::Buffer(buffer) = kind else {
                continue;
            };
            let is_message = buffer.holds == ConsoleMessage::C_NAME;
            let is_written = matches!(buffer.direction, Direction::Out | Direction::InOut);
            match buffer.extent {
                // Engines write one element however small the count, and die of empty text.
                Extent::Counted { count, .. } if range.is_empty() && is_written => {
                    if buffer.holds == "text" {
                        words[1 + count] = 1;
                    }
                }
                extent if is_message || matches!(extent, Extent::Stated(_)) => {
                    host.spare[..range.len()]
                        .copy_from_slice(&memory.as_ref().all()[range.clone()]);
                    host.spare[range.len()] = 0;
                    copy_back = is_written.then(|| match is_message {
                        true => CopyBack::Bytes(range.start..range.start + MESSAGE_BYTES),
                        false => CopyBack::Text(range.clone()),
                    });
                }
                _ => {
                    if is_written {
                        memory.all_for_writing(range);
                    }
                    continue;
                }
            }
            words[1 + position] = word(host.spare.as_mut_ptr());
        }
        if writes_game_data {
            host.ledger.game_data.open(&mut memory);
        }

        // SAFETY: Each pointer is to a string or to the whole extent of a buffer in guest memory,
        // to the spare buffer, or is null where the engine allows that. The guard has passed the
        // numbers, and the arrays that the engine keeps stay mapped until it shuts the game down.
        let result = unsafe { send(caller, &words) }?;

        let (mut memory, host) = caller.parts();
        host.ledger.note(guard, memory.as_ref(), &arguments, result);
        if let Some(copy_back) = copy_back {
            let range = copy_back.cut(&mut host.spare);
            let bytes = &host.spare[..range.len()];
            memory.all_for_writing(&range)[range].copy_from_slice(bytes);
        }
        Ok(result)
    }
}

#[inline(always)]
fn plain_words(number: TrapNumber, arguments: &[i32]) -> Words {
    let mut words = Words::default();
    words[0] = number.index() as isize;
    words[1..]
        .iter_mut()
        .zip(arguments)
        .for_each(|(to, &from)| *to = from as isize);
    words
}

impl CopyBack {
    /// Ends a text where it must, and gives the guest bytes to fill.
    fn cut(self, spare: &mut [u8]) -> Range<usize> {
        match self {
            Self::Bytes(range) => range,
            Self::Text(room) => {
                let most = room.len() - 1;
                let length = spare[..most]
                    .iter()
                    .position(|&byte| byte == 0)
                    .unwrap_or(most);
                spare[length] = 0;
                room.start..room.start + length + 1
            }
        }
    }
}

/// # Safety
/// As for [`Port::trap`](crate::bridge::Port::trap).
#[inline(always)]
unsafe fn send(caller: &mut Caller<'_, Host>, words: &Words) -> Result<i32, CallError> {
    // SAFETY: The caller promises the same.
    match unsafe { caller.state().engine.0.trap(words) } {
        Turn::Returns(result) => Ok(result),
        turn => serve_nested_calls(caller, turn),
    }
}

/// Runs the calls that the engine makes from inside a trap. A fault in one is held until the trap
/// returns, so that the engine finishes what it was doing and the backtrace is whole.
#[inline(never)]
fn serve_nested_calls(caller: &mut Caller<'_, Host>, mut turn: Turn) -> Result<i32, CallError> {
    let engine = caller.state().engine;
    let mut failure = None;
    loop {
        let command = match turn {
            Turn::Returns(result) => return failure.map_or(Ok(result), Err),
            Turn::Calls(command) if !command.is_shutdown() => command,
            Turn::Calls(shutdown) => {
                // The engine is on its error path, and a second error would be fatal.
                let last = level::run(caller, shutdown).err();
                for error in failure.into_iter().chain(last) {
                    let _ = engine.print(&format!("{error:#}"));
                }
                break;
            }
            Turn::Left => break,
        };
        let mut result = 0;
        if failure.is_none() {
            match level::run(caller, command) {
                Ok(answer) => result = answer,
                Err(error) if caller.state().ended => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        turn = engine.0.answer(result);
    }
    caller.state_mut().ended = true;
    Err(Ended.into())
}
