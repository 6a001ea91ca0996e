//! What optimised code takes for granted, and where the interpreter takes over if it is not so.

use super::ids::Variable;
use super::site::Site;
use qvm_core::{InstructionIndex, Program};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A part of guest memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Zone {
    /// Everything below the stack.
    Globals,
    /// Everything but the inlined frames, and the stack up to this far above the stack pointer.
    OutsideFrame {
        end: i32,
    },
    /// A local array, which reaches at least this far from the stack pointer.
    Local {
        highest: i32,
    },
    Anywhere,
}

/// That the loads and stores of a statement stay within a zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Guess {
    /// Where the statement starts or, once it has changed something, the access itself.
    pub at: InstructionIndex,
    pub zone: Zone,
}

/// What a [check](super::Op::Check) makes sure of: the bytes from `start` up to `end`, counted from
/// the word checked, lie within memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer {
    pub start: i32,
    pub end: i32,
    /// Where they are supposed to be.
    pub zone: Zone,
    pub reliance: Reliance,
    /// The guess to blame if the check fails.
    pub guess: Guess,
}

/// What the optimiser has made of a check, beyond dropping masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reliance {
    /// Masks would do as well.
    Nothing,
    /// That no address wraps.
    InMemory,
    /// That the bytes are in their zone. Only then is the zone checked.
    InZone,
}

impl Pointer {
    /// The zone that the check makes sure of.
    pub fn checked_zone(self) -> Zone {
        if self.reliance == Reliance::InZone {
            self.zone
        } else {
            Zone::Anywhere
        }
    }

    /// The offset of the lowest address that must not be negative: the word's own, or its first
    /// byte's.
    pub fn lowest_offset(self) -> i32 {
        self.start.min(0)
    }

    /// The most that that address may be. `None` if the bytes cannot fit in the zone.
    pub fn last_address(self, zone: Zone, program: &Program) -> Option<u32> {
        let limit = match zone {
            Zone::Globals => program.stack_floor().0,
            _ => program.memory_size(),
        };
        let length = i64::from(self.end.max(0)) - i64::from(self.lowest_offset());
        u32::try_from(i64::from(limit) - length).ok()
    }
}

/// An instruction from which the interpreter can go on, as nothing has been changed since.
#[derive(Clone, Debug)]
pub(crate) struct Checkpoint {
    pub site: Site,
    /// The variables that it may read from there on, in the inlined callers too.
    pub live: SmallVec<[Variable; 8]>,
}
