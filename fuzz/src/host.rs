//! The traps that generated programs call. Any other is unbound.

use qvm_runtime::{Address, CallError, Caller, Fault, FaultKind, TrapNumber, TrapTable};
use std::sync::LazyLock;

/// `log(a, b, c)` notes its arguments.
pub(crate) const LOG: u32 = 0;
/// `peek(object)` notes 16 bytes.
pub(crate) const PEEK: u32 = 1;
/// `poke(object, value)` writes 8 bytes.
pub(crate) const POKE: u32 = 2;
/// `reenter(a, b)` calls `vmMain`. If that fails and `a` is odd, the trap returns all the same.
pub(crate) const REENTER: u32 = 3;
/// `maybe_fail(a)` gives the host's own error, for one `a` in sixteen.
pub(crate) const MAYBE_FAIL: u32 = 4;

pub(crate) const REFUSAL: &str = "the host refuses";
/// Trap `COUNT + n` counts `n` instructions.
pub(crate) const COUNT: u32 = 200;
pub(crate) const MAX_COUNTED: u32 = 400;

/// Re-entry is a way to recurse that the program's own budget does not see.
const MAX_REENTRIES: u32 = 6;

/// All that the host has seen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seen {
    pub words: Vec<i32>,
    /// Each trap, with the fuel that was left at it.
    pub traps: Vec<(TrapNumber, u64)>,
    pub instructions: u64,
    /// Whether a nested call ran out of fuel.
    pub ran_dry: bool,
    reentries: u32,
}

type Trap<'a, 'b> = &'a mut Caller<'b, Seen>;

fn note(caller: Trap) {
    let trap = (caller.trap(), caller.fuel());
    caller.state_mut().traps.push(trap);
}

pub(crate) fn table() -> TrapTable<Seen> {
    TABLE.clone()
}

static TABLE: LazyLock<TrapTable<Seen>> = LazyLock::new(|| {
    let mut table = TrapTable::new();
    table.bind(
        TrapNumber(LOG),
        "log",
        |caller: Trap, a: i32, b: i32, c: i32| {
            note(caller);
            caller.state_mut().words.extend([a, b, c]);
            Ok(a.wrapping_mul(31) ^ b.wrapping_add(c))
        },
    );
    table.bind(TrapNumber(PEEK), "peek", |caller: Trap, object: Address| {
        note(caller);
        let (memory, seen) = caller.parts();
        let words = memory.as_ref().bytes(object, 16)?.as_chunks().0.iter();
        seen.words
            .extend(words.map(|word| i32::from_le_bytes(*word)));
        Ok(seen.words[seen.words.len() - 4])
    });
    table.bind(
        TrapNumber(POKE),
        "poke",
        |caller: Trap, object: Address, value: i32| {
            note(caller);
            let bytes = [value, !value].map(i32::to_le_bytes);
            Ok(caller.memory_mut().write(object, bytes.as_flattened())?)
        },
    );
    table.bind(
        TrapNumber(REENTER),
        "reenter",
        |caller: Trap, a: i32, b: i32| {
            note(caller);
            caller.state_mut().reentries += 1;
            if caller.state().reentries > MAX_REENTRIES {
                return Ok(b);
            }
            caller.call(a, &[b, 3]).or_else(|error| {
                let kind = error.fault().map(Fault::kind);
                caller.state_mut().ran_dry |= kind == Some(&FaultKind::OutOfFuel);
                if a & 1 == 1 { Ok(-1) } else { Err(error) }
            })
        },
    );
    table.bind(
        TrapNumber(MAYBE_FAIL),
        "maybe_fail",
        |caller: Trap, a: i32| {
            note(caller);
            if a & 15 == 5 {
                Err(CallError::host(REFUSAL))
            } else {
                Ok(a)
            }
        },
    );
    for length in 0..=MAX_COUNTED {
        table.bind(TrapNumber(COUNT + length), "count", move |caller: Trap| {
            caller.state_mut().instructions += u64::from(length);
            Ok(())
        });
    }
    table
});
