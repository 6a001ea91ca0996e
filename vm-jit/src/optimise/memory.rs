//! Loads and stores: dropping masks, forwarding values and removing dead stores.
//!
//! This is exact. Every store that anything could see still reaches memory, and a store to an
//! unknown address forgets all that it might have changed, frame slots included.

use super::forward::Pass;
use super::interval::Interval;
use super::knowledge::same_place;
use crate::build::low_bytes;
use crate::ir::{Op, Place, Value};
use qvm_core::{Opcode, rules};
use std::ops::Range;

/// The most stores that are watched for being overwritten.
const MAX_UNSEEN_STORES: usize = 32;

impl Pass<'_> {
    /// Takes apart the address in a place as built, and proves it in range if it can.
    pub fn locate(&self, built: Place) -> Place {
        let Some(address) = built.index else { return built };
        let (base, outer) = self.split(Opcode::Add, address).unwrap_or((address, 0));
        let (in_frame, index, inner) = match self.out[base] {
            Op::Const(address) => (false, None, address),
            Op::Frame(offset) => (true, None, offset),
            Op::Binary(Opcode::Add, frame, index) if let Op::Frame(offset) = self.out[frame] => {
                (true, Some(index), offset)
            }
            _ => (false, Some(base), 0),
        };
        let mut place = Place { in_frame, index, offset: outer.wrapping_add(inner), ..built };
        let interval = index.map_or(Interval::only(0), |index| self.interval(index));
        let (start, reach) = (i64::from(place.offset), self.reach(in_frame));
        let end = start + i64::from(interval.high) + i64::from(place.bytes);
        if interval.is_natural()
            && start + i64::from(interval.low) >= reach.start
            && end <= reach.end
        {
            place.proved = Some(interval.high as u32);
        }
        place
    }

    /// The offsets from address 0, or from the stack pointer, that surely lie within memory.
    fn reach(&self, in_frame: bool) -> Range<i64> {
        if in_frame {
            // Entry checks the first. The second holds because `vmMain`'s arguments lie above.
            -i64::from(self.out.inlined_stack)..i64::from(self.function.frame + rules::ENTRY_BYTES)
        } else {
            0..self.program.memory_size().into()
        }
    }

    fn may_overlap(&self, a: Place, b: Place) -> bool {
        if (a.in_frame, a.index) == (b.in_frame, b.index) {
            // Masking keeps the distance between them, modulo the size of memory.
            let size = self.program.memory_size();
            let distance = a.offset.wrapping_sub(b.offset) as u32 & (size - 1);
            return distance < b.bytes || distance > size - a.bytes;
        }
        let span = |place: Place| {
            let start = i64::from(place.offset);
            Some(start..start + i64::from(place.proved?) + i64::from(place.bytes))
        };
        let (Some(first), Some(second)) = (span(a), span(b)) else { return true };
        let floor = i64::from(self.program.stack_floor().0);
        match (a.in_frame, b.in_frame) {
            (true, false) => second.end > floor,
            (false, true) => first.end > floor,
            _ => first.start < second.end && second.start < first.end,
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
            self.stored_place(store).is_some_and(|to| !self.may_overlap(to, place))
        });
        self.unseen_stores = unseen;
    }

    pub fn note_write(&mut self, place: Place) {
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
        let overwritten =
            |&store: &Value| self.stored_place(store).is_some_and(|to| same_place(to, place));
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
            _ => self.before_masking(value, low_bytes(bytes)).unwrap_or(value),
        }
    }
}
