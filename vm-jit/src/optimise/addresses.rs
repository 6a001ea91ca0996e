//! Takes each address apart into anchor, index and offset, and drops its mask if it can.
//!
//! ```text
//! v1 = BAND v0, 60                 v1 = BAND v0, 60
//! v2 = ADD sp+16, v1
//! v3 = load [mask v2+0; 4]         v3 = load [sp+v1+16; 4]
//! ```
//!
//! A register argument can be an anchor too. Entry then checks it once, for all its accesses.

use super::interval::Interval;
use super::pass::{Pass, Proofs};
use crate::ir::{Anchor, Op, Place, Pointer, Value};
use qvm_core::{Opcode, rules};
use std::ops::Range;

/// Beyond this, a constant added to a parameter is likelier an array's address than a field's offset.
const MAX_POINTER_EXTENT: i64 = 8192;

/// The offsets from its anchor that a proved place can touch.
pub(super) fn span(place: Place) -> Option<Range<i64>> {
    let start = i64::from(place.offset);
    let largest_index = i64::from(place.proved?);
    Some(start..start + largest_index + i64::from(place.bytes))
}

impl Pass<'_> {
    /// Takes apart the address in a place as built, and proves it in range if it can.
    pub fn locate(&self, built: Place) -> Place {
        let Some(address) = built.index else {
            return built;
        };
        let (base, offset) = self.split(Opcode::Add, address).unwrap_or((address, 0));
        let unanchored = Place {
            offset,
            ..Place::at(base, built.bytes)
        };
        let place = self.prove(self.anchored(base, unanchored).unwrap_or(unanchored));
        if matches!(place.anchor, Anchor::Parameter(_)) && place.proved.is_none() {
            // The parameter may be the index, and the rest the address of an array.
            return self.prove(unanchored);
        }
        self.rely_on(place);
        place
    }

    /// The same place, with its index `base` taken apart, if that is or adds an anchor.
    fn anchored(&self, base: Value, place: Place) -> Option<Place> {
        let from = |start: Value, index: Option<Value>| {
            let (anchor, distance) = match self.out[start] {
                Op::Const(address) if index.is_none() => (Anchor::Zero, address),
                Op::Frame(offset) => (Anchor::Frame, offset),
                Op::Parameter(word) if self.is_global() => (Anchor::Parameter(word), 0),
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
            // `rely_on` has entry check as much of this as is used.
            Anchor::Parameter(_) => 0..MAX_POINTER_EXTENT,
        }
    }

    /// Has entry check whatever the proof of a place rests on.
    pub fn rely_on(&self, place: Place) {
        if let Anchor::Parameter(word) = place.anchor
            && let Some(span) = span(place)
        {
            self.pointers[usize::from(word)].update(|pointer| Pointer {
                extent: pointer.extent.max(span.end as u32),
                ..pointer
            });
        }
    }
}
