//! Takes each address apart into anchor, index and offset, and drops its mask if it can.
//!
//! ```text
//! v1 = BAND v0, 60                 v1 = BAND v0, 60
//! v2 = ADD sp+16, v1
//! v3 = load [mask v2+0; 4]         v3 = load [sp+v1+16; 4]
//! ```
//!
//! What the bounds of its index do not prove, a check in `pointers` or a guard in `locals` may.

use super::interval::Interval;
use super::pass::{Pass, Proofs};
use crate::ir::{Anchor, Op, Place, Value};
use qvm_core::{Opcode, rules};
use std::ops::Range;

impl Pass<'_> {
    /// Takes apart the address in a place as built, and proves it in range if it can.
    pub fn locate(&mut self, built: Place) -> Place {
        let Some(address) = built.index else {
            return built;
        };
        let (base, offset) = self.split(Opcode::Add, address).unwrap_or((address, 0));
        let unanchored = Place {
            offset,
            ..Place::at(base, built.bytes)
        };
        let place = self.prove(self.anchored(base, unanchored).unwrap_or(unanchored));
        let guessed = match (place.anchor, self.hint) {
            _ if place.proved.is_some() => None,
            (Anchor::Frame, Some(hint)) => self.within_local(place, hint),
            (_, Some(hint)) => self.through_pointer(place, hint),
            (_, None) => None,
        };
        guessed.unwrap_or(place)
    }

    /// The same place, with its index `base` taken apart, if that is or adds an anchor.
    fn anchored(&self, base: Value, place: Place) -> Option<Place> {
        let from = |start: Value, index: Option<Value>| {
            let (anchor, distance) = match self.out[start] {
                Op::Const(address) if index.is_none() => (Anchor::Zero, address),
                Op::Frame(offset) => (Anchor::Frame, offset),
                _ => return None,
            };
            let offset = place.offset.wrapping_add(distance);
            Some(Place {
                anchor,
                index,
                offset,
                ..place
            })
        };
        match self.out[base] {
            Op::Binary(Opcode::Add, a, b) => from(a, Some(b)).or_else(|| from(b, Some(a))),
            _ => from(base, None),
        }
    }

    /// Marks a place as proved if every byte that it can touch lies within memory.
    fn prove(&self, place: Place) -> Place {
        let index = match (place.index, self.proofs) {
            (_, Proofs::Nothing) | (Some(_), Proofs::FixedAddresses) => return place,
            (Some(index), Proofs::Ranges) => self.interval(index),
            (None, _) => Interval::only(0),
        };
        self.prove_with(place, index)
    }

    /// The same, given the bounds of its index.
    pub fn prove_with(&self, place: Place, index: Interval) -> Place {
        // An unmasked index is zero-extended, so it must not be negative.
        if !index.is_natural() || place.bytes == 0 {
            return place;
        }
        let lowest_byte = i64::from(place.offset) + i64::from(index.low);
        let last_start = i64::from(place.offset) + i64::from(index.high);
        let highest_byte = last_start + i64::from(place.bytes) - 1;
        let valid = self.valid_offsets(place.anchor);
        if !valid.contains(&lowest_byte) || !valid.contains(&highest_byte) {
            return place;
        }
        Place {
            proved: Some(index.high as u32),
            ..place
        }
    }

    /// The offsets from an anchor that surely lie within memory.
    fn valid_offsets(&self, anchor: Anchor) -> Range<i64> {
        match anchor {
            Anchor::Zero => 0..self.program.memory_size().into(),
            Anchor::Frame => {
                // Entry checks that the stack has room for the frames of inlined calls.
                let below = i64::from(self.out.inlined_stack);
                // Even the outermost frame has `vmMain`'s arguments above it.
                let above = i64::from(self.function.frame + rules::ENTRY_BYTES);
                -below..above
            }
            Anchor::Checked(_) => unreachable!("a check grows to cover its places"),
        }
    }
}
