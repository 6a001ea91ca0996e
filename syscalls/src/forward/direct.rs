//! Says which traps generated code may pass to a C engine by itself, and on what terms.
//!
//! The terms are stricter than [`call`](super::call)'s and never replace them: a call that fails them
//! goes that way. So a trap that needs more than a test of its words is simply left out here.

use super::ledger::Ledger;
use crate::abi::EntityNumber;
use crate::precaution::Precaution;
use crate::{Argument, ArgumentKind, Caller, Direction, Extent, Trap, TrapTable};
use qvm_core::CallError;
use qvm_core::direct::{Allowed, Demand, DirectTrap, HOST_SPANS, Length, MAX_WORDS, Pointee, Span};
use qvm_core::gate::{EngineWords, Paused, ROUTED_TRAPS, ServeDirect};
use std::marker::PhantomData;

/// These index [`Ledger::spans`].
const CLIENTS: Allowed = Allowed::ByHost(0);
const PUBLIC_CVARS: Allowed = Allowed::ByHost(1);

const ENTITIES: Allowed = Allowed::Below(EntityNumber::COUNT as u32);
const NOT_NEGATIVE: Allowed = Allowed::Below(1 << 31);

impl Ledger {
    /// What the precautions of direct traps allow. It must not change while they are in use.
    pub fn spans(&self) -> [Span; HOST_SPANS] {
        let clients = Span {
            start: 0,
            length: self.max_clients.into(),
        };
        [clients, self.private_cvars.public_handles()]
    }
}

/// For an engine that takes its own precautions.
pub(super) fn with_pointers_checked(trap: &Trap) -> Option<DirectTrap> {
    let fits = trap.arguments.len() <= MAX_WORDS && trap.number.index() < ROUTED_TRAPS;
    let pointers = trap.arguments.iter().map(|argument| match argument.kind {
        ArgumentKind::Int | ArgumentKind::Float => Some(None),
        _ => pointee(argument).map(Some),
    });
    let direct = DirectTrap {
        pointers: pointers.collect::<Option<_>>()?,
        demands: Vec::new(),
    };
    fits.then_some(direct)
}

/// For a stock engine.
pub(super) fn with_precautions(trap: &Trap) -> Option<DirectTrap> {
    let mut direct = with_pointers_checked(trap)?;
    // They count the declaration's words.
    if trap.adapter.is_some() && !trap.precautions.is_empty() {
        return None;
    }
    for &precaution in trap.precautions {
        direct.demands.extend(demands(precaution)?);
    }
    Some(direct)
}

fn pointee(argument: &Argument) -> Option<Pointee> {
    let is_nullable = argument.nullable;
    let Some(buffer) = argument.as_buffer() else {
        let length = Length::String;
        return Some(Pointee {
            length,
            is_nullable,
        });
    };
    let is_read_as_text = buffer.direction == Direction::InOut && buffer.is_text();
    let is_searched = is_read_as_text || buffer.is_bounded_string();
    if is_searched || buffer.direction == Direction::Keep || buffer.file.is_some() {
        return None;
    }
    let size = |bytes: usize| u32::try_from(bytes).ok().filter(|&bytes| bytes > 0);
    let length = match buffer.extent {
        Extent::Fixed(bytes) => Length::Fixed(size(bytes)?),
        Extent::Counted {
            count,
            element_bytes,
        } => Length::Counted {
            count,
            element_bytes: size(element_bytes)?,
        },
        _ => return None,
    };
    Some(Pointee {
        length,
        is_nullable,
    })
}

/// What makes a precaution let a call pass unchanged, if that is only where its numbers lie.
fn demands(precaution: Precaution) -> Option<Vec<Demand>> {
    let demand = |position, field, allowed| Demand {
        position,
        field,
        allowed,
    };
    Some(match precaution {
        // This matters only to lockstep and recording, which make no direct calls.
        Precaution::WritesGameData => Vec::new(),
        Precaution::Client(position) => vec![demand(position, None, CLIENTS)],
        Precaution::ClientOr(_) => vec![demand(0, None, CLIENTS)],
        Precaution::ClientField { argument, offset } => {
            vec![demand(argument, Some(offset), CLIENTS)]
        }
        Precaution::Entity(position) | Precaution::PassEntity(position) => {
            vec![demand(position, None, ENTITIES)]
        }
        Precaution::UpdatesCvar => vec![demand(0, Some(0), PUBLIC_CVARS)],
        Precaution::Frames(positions) => positions.map(|at| demand(at, None, NOT_NEGATIVE)).into(),
        _ => return None,
    })
}

/// Serves the direct calls of instances whose embedder's state is `S`.
pub trait DirectHandler<S> {
    /// The words have passed their tests, and are valid until this returns.
    fn serve(caller: &mut Caller<'_, S>, words: *mut EngineWords) -> Result<i32, CallError>;
}

/// A [`DirectHandler`], as [`directly`](qvm_core::gate::directly) takes it.
pub struct Direct<H>(PhantomData<H>);

impl<S, H: DirectHandler<S>> ServeDirect<S, TrapTable<S>> for Direct<H> {
    #[inline(always)]
    fn serve(
        state: &mut S,
        table: &TrapTable<S>,
        guest: Paused<'_>,
        words: *mut EngineWords,
    ) -> Result<i32, CallError> {
        let mut caller = Caller {
            state,
            table,
            guest,
        };
        H::serve(&mut caller, words)
    }
}
