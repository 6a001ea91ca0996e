//! How well what a module does agrees with one table of traps.

use super::evidence::{Evidence, TrapCalls};
use super::{Interface, signs};
use qvm_runtime::traps::{ArgumentKind, Description, Extent, Trap};
use std::cmp::Ordering;

/// The structs that modules copy or alternate between, and whose sizes vary between dialects.
const TELLING_STRUCTS: [&str; 5] = [
    "playerState_t",
    "entityState_t",
    "trace_t",
    "usercmd_t",
    "snapshot_t",
];

/// What other evidence is worth, with a trap that fits as 1.
const STRUCT_POINTS: isize = 2;
const SIGNS_POINTS: isize = 4;

/// The engine would wreck the stack of such a module, even if that is of its own game.
const OVERRUN_POINTS: isize = -SIGNS_POINTS;

#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub interface: Interface,
    /// Traps that the table has with the arguments that the module passes.
    pub traps: usize,
    /// Traps that it has with other arguments. The rest may be a mod's own.
    pub contradictions: usize,
    /// Traps that it has and the module does not call.
    pub unused_traps: usize,
    /// Local buffers that have just the size of what the table puts there.
    pub snug_buffers: usize,
    /// Traps for which the module passes a local that is too small.
    overruns: usize,
    structs: usize,
    has_signs: bool,
}

impl Fit {
    pub fn new(evidence: &Evidence, interface: Interface) -> Self {
        let catalog = interface.catalog();
        let description = Description::from(interface.dialect);
        let layouts = TELLING_STRUCTS.map(|name| description.layout(name));
        let sizes = layouts.into_iter().flatten().map(|layout| layout.size());
        let mut fit = Self {
            interface,
            traps: 0,
            contradictions: 0,
            unused_traps: 0,
            snug_buffers: 0,
            overruns: 0,
            structs: sizes.filter(|it| evidence.sizes.contains(it)).count(),
            has_signs: signs::show(interface.dialect, &evidence.names),
        };
        for trap in catalog.iter() {
            match evidence.traps.get(&trap.number) {
                Some(calls) => fit.add(trap, calls),
                None => fit.unused_traps += 1,
            }
        }
        fit
    }

    fn add(&mut self, trap: &Trap, calls: &TrapCalls) {
        let takes_pointer = |&position: &usize| {
            let kind = trap.arguments[position].kind;
            !matches!(kind, ArgumentKind::Int | ArgumentKind::Float)
        };
        if trap.arguments.len() != calls.arity || !calls.room.keys().all(takes_pointer) {
            self.contradictions += 1;
            return;
        }
        let compare = |(&position, room): (&usize, &usize)| {
            fixed_bytes(trap.arguments[position].kind).map(|needed| room.cmp(&needed))
        };
        let buffers = Vec::from_iter(calls.room.iter().filter_map(compare));
        if buffers.contains(&Ordering::Less) {
            self.contradictions += 1;
            self.overruns += 1;
        } else {
            self.traps += 1;
            self.snug_buffers += buffers.iter().filter(|room| room.is_eq()).count();
        }
    }

    /// What all the evidence is worth.
    pub fn points(&self) -> isize {
        self.points_without_structs() + STRUCT_POINTS * self.structs.cast_signed()
    }

    pub fn points_without_structs(&self) -> isize {
        self.traps.cast_signed()
            + SIGNS_POINTS * isize::from(self.has_signs)
            + OVERRUN_POINTS * self.overruns.cast_signed()
    }
}

/// The bytes that an argument points to, if their number is fixed.
fn fixed_bytes(kind: ArgumentKind) -> Option<usize> {
    let ArgumentKind::Buffer(buffer) = kind else {
        return None;
    };
    match buffer.extent {
        Extent::Fixed(bytes) => Some(bytes),
        _ => None,
    }
}
