//! Loads and stores: dropping masks, forwarding values and removing dead stores.
//!
//! This is exact. Every store that anything could see still reaches memory, and a store to an
//! unknown address forgets all that it might have changed, frame slots included.

use super::forward::Pass;
use super::interval::Interval;
use super::knowledge::same_place;
use crate::build::{low_bytes, own_stack};
use crate::ir::{Anchor, Op, Place, Pointer, Value};
use qvm_core::{Opcode, rules};
use std::ops::Range;

/// The most stores that are watched for being overwritten.
const MAX_UNSEEN_STORES: usize = 32;

/// Beyond this, a constant added to a parameter is likelier an array's address than a field's offset.
const MAX_POINTER_EXTENT: i64 = 8192;

/// The offsets from its anchor that a proved place can touch.
fn span(place: Place) -> Option<Range<i64>> {
    let start = i64::from(place.offset);
    Some(start..start + i64::from(place.proved?) + i64::from(place.bytes))
}

impl Pass<'_> {
    /// Takes apart the address in a place as built, and proves it in range if it can.
    pub fn locate(&self, built: Place) -> Place {
        let Some(address) = built.index else {
            return built;
        };
        let (base, outer) = self.split(Opcode::Add, address).unwrap_or((address, 0));
        let anchored = |anchor: Value, index: Option<Value>| match self.out[anchor] {
            Op::Frame(offset) => Some((Anchor::Frame, index, offset)),
            Op::Parameter(word) if self.global => Some((Anchor::Parameter(word), index, 0)),
            _ => None,
        };
        let unanchored = (Anchor::Zero, Some(base), 0);
        let place = |(anchor, index, inner): (_, _, i32)| {
            self.prove(Place {
                anchor,
                index,
                offset: outer.wrapping_add(inner),
                ..built
            })
        };
        let found = place(match self.out[base] {
            Op::Const(address) => (Anchor::Zero, None, address),
            Op::Binary(Opcode::Add, a, b) => anchored(a, Some(b))
                .or(anchored(b, Some(a)))
                .unwrap_or(unanchored),
            _ => anchored(base, None).unwrap_or(unanchored),
        });
        if matches!(found.anchor, Anchor::Parameter(_)) && found.proved.is_none() {
            return place(unanchored);
        }
        self.rely_on(found);
        found
    }

    /// Has entry check whatever the proof of a place rests on.
    pub fn rely_on(&self, place: Place) {
        if let (Anchor::Parameter(word), Some(span)) = (place.anchor, span(place)) {
            let widen = |pointer: Pointer| Pointer {
                extent: pointer.extent.max(span.end as u32),
                ..pointer
            };
            self.pointers[usize::from(word)].update(widen);
        }
    }

    fn prove(&self, place: Place) -> Place {
        // The offsets from the anchor that surely lie within memory.
        let reach = match place.anchor {
            Anchor::Zero => 0..self.program.memory_size().into(),
            // Entry checks the first. The second holds because `vmMain`'s arguments lie above.
            Anchor::Frame => {
                -i64::from(self.out.inlined_stack)
                    ..i64::from(self.function.frame + rules::ENTRY_BYTES)
            }
            Anchor::Parameter(_) => 0..MAX_POINTER_EXTENT,
        };
        let interval = place
            .index
            .map_or(Interval::only(0), |index| self.interval(index));
        let start = i64::from(place.offset);
        let end = start + i64::from(interval.high) + i64::from(place.bytes);
        let inside = start + i64::from(interval.low) >= reach.start && end <= reach.end;
        Place {
            proved: (interval.is_natural() && inside && place.bytes > 0)
                .then_some(interval.high as u32),
            ..place
        }
    }

    fn may_overlap(&self, a: Place, b: Place) -> bool {
        if (a.anchor, a.index) == (b.anchor, b.index) {
            // Masking keeps the distance between them, modulo the size of memory.
            let size = self.program.memory_size();
            let distance = a.offset.wrapping_sub(b.offset) as u32 & (size - 1);
            return distance < b.bytes || distance > size - a.bytes;
        }
        let (Some(first), Some(second)) = (span(a), span(b)) else {
            return true;
        };
        match (a.anchor, b.anchor) {
            _ if a.anchor == b.anchor => first.start < second.end && second.start < first.end,
            (Anchor::Frame, Anchor::Zero) => second.end > self.program.stack_floor().0.into(),
            (Anchor::Frame, Anchor::Parameter(word))
                if first.end <= own_stack(self.function).into() =>
            {
                self.pointers[usize::from(word)].update(|pointer| Pointer {
                    outside_frame: true,
                    ..pointer
                });
                false
            }
            (_, Anchor::Frame) => self.may_overlap(b, a),
            _ => true,
        }
    }

    fn stored_place(&self, store: Value) -> Option<Place> {
        match self.out[store] {
            Op::Store(place, _) => Some(place),
            _ => None,
        }
    }

    pub fn note_read(&mut self, place: Place) {
        let mut unseen = std::mem::take(&mut self.unseen_stores);
        unseen.retain(|&store| {
            self.stored_place(store)
                .is_some_and(|to| !self.may_overlap(to, place))
        });
        self.unseen_stores = unseen;
    }

    pub fn note_write(&mut self, place: Place) {
        // Once the loop's counter has bounds, an element of a local array is likely to be proved.
        if self.scouting && place.anchor == Anchor::Frame && place.proved.is_none() {
            return;
        }
        let mut facts = std::mem::take(&mut self.known.facts);
        facts.retain(|fact| !self.may_overlap(fact.place, place));
        self.known.facts = facts;
    }

    pub fn assume(&mut self, place: Place, value: Value) {
        if self.global && self.known.recall(place).is_none() {
            self.known.remember(place, value);
        }
    }

    pub fn load(&mut self, place: Place) -> Value {
        if let Some(value) = self.known.recall(place) {
            return self.apply(Opcode::BAnd, value, low_bytes(place.bytes));
        }
        self.note_read(place);
        let value = self.append(Op::Load(place), Interval::of_bytes(place.bytes));
        self.assume(place, value);
        value
    }

    pub fn store(&mut self, place: Place, value: Value) {
        let value = self.without_extension(value, place.bytes);
        if self.known.recall(place) == Some(value) {
            return;
        }
        let overwritten = |&store: &Value| {
            self.stored_place(store)
                .is_some_and(|to| same_place(to, place))
        };
        if let Some(at) = self.unseen_stores.iter().position(overwritten) {
            // An unused constant, which the clean-up removes.
            let dead = self.unseen_stores.remove(at);
            self.out[dead] = Op::Const(0);
        } else if self.unseen_stores.len() == MAX_UNSEEN_STORES {
            self.unseen_stores.remove(0);
        }
        self.note_write(place);
        let store = self.append(Op::Store(place, value), Interval::ANY);
        self.unseen_stores.push(store);
        self.assume(place, value);
    }

    /// A simpler value with the same lowest `bytes` bytes.
    fn without_extension(&self, value: Value, bytes: u32) -> Value {
        match self.out[value] {
            Op::Unary(Opcode::Sex8, narrow) if bytes == 1 => narrow,
            Op::Unary(Opcode::Sex16, narrow) if bytes <= 2 => narrow,
            _ => self
                .before_masking(value, low_bytes(bytes))
                .unwrap_or(value),
        }
    }
}
