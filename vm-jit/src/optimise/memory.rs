//! Loads and stores: forwarding values and removing dead stores.
//!
//! ```text
//! store [sp+8; 4], 1
//! store [sp+8; 4], v0              store [sp+8; 4], v0
//! v1 = load [sp+8; 4]
//! store [mask v2+0; 4], v1         store [mask v2+0; 4], v0
//! v3 = load [sp+8; 4]              v3 = load [sp+8; 4]
//! ```
//!
//! A `char` or `short` comes from the word around it, if that is known.
//!
//! This is exact. Every store that anything could see still reaches memory, and a store forgets all
//! that it might have changed. A masked one might have changed anything, frame slots included.

use super::interval::Interval;
use super::knowledge::Fact;
use super::pass::Pass;
use crate::ir::{Anchor, CheckId, Op, Place, Reliance, Value, low_bytes};
use qvm_core::Opcode;

/// The most stores that are watched for being overwritten.
const MAX_UNSEEN_STORES: usize = 32;

/// Whether two places can share a byte.
enum Overlap {
    Possible,
    Never,
    /// Not if this check is made to be relied on so far.
    RuledOutBy(CheckId, Reliance),
}

impl Overlap {
    fn only_if(is_possible: bool) -> Self {
        if is_possible {
            Self::Possible
        } else {
            Self::Never
        }
    }
}

impl Pass<'_> {
    /// How an earlier place `a` lies to the one now accessed.
    fn overlap(&self, a: Place, b: Place, is_write: bool) -> Overlap {
        if a.anchor == b.anchor && a.index == b.index {
            // Masking keeps the distance between them, modulo the size of memory.
            let size = self.program.memory_size();
            let distance = a.offset.wrapping_sub(b.offset) as u32 & (size - 1);
            let a_starts_in_b = distance < b.bytes;
            let b_starts_in_a = distance > size - a.bytes;
            return Overlap::only_if(a_starts_in_b || b_starts_in_a);
        }
        let (Some(a_span), Some(b_span)) = (a.span(), b.span()) else {
            return Overlap::Possible;
        };
        if a.anchor == b.anchor {
            return Overlap::only_if(a_span.start < b_span.end && b_span.start < a_span.end);
        }
        let stack_floor = i64::from(self.program.stack_floor().0);
        match (a.anchor, b.anchor) {
            (Anchor::Frame, Anchor::Zero) => Overlap::only_if(b_span.end > stack_floor),
            (Anchor::Zero, Anchor::Frame) => Overlap::only_if(a_span.end > stack_floor),
            (Anchor::Frame, Anchor::Checked(check)) => self.with_frame(check, a_span.end, is_write),
            (Anchor::Checked(check), Anchor::Frame) => self.with_frame(check, b_span.end, false),
            // A checked word is not negative, so an array's elements lie above its address.
            (Anchor::Zero, Anchor::Checked(check)) if a_span.end <= b_span.start && is_write => {
                Overlap::RuledOutBy(check, Reliance::InMemory)
            }
            _ => Overlap::Possible,
        }
    }

    /// How a check's bytes lie to the frame's, up to `end`.
    fn with_frame(&self, check: CheckId, end: i64, is_written: bool) -> Overlap {
        if self.zone_misses_frame(check, end) && self.is_zone_worth_testing(check, is_written) {
            return Overlap::RuledOutBy(check, Reliance::InZone);
        }
        Overlap::Possible
    }

    /// Makes sure that two places share no byte. Gives `false` if it cannot.
    fn keep_apart(&mut self, earlier: Place, now: Place, is_write: bool) -> bool {
        match self.overlap(earlier, now, is_write) {
            Overlap::Possible => false,
            Overlap::Never => true,
            Overlap::RuledOutBy(check, reliance) => {
                self.rely_on(check, reliance);
                true
            }
        }
    }

    fn stored_place(&self, store: Value) -> Option<Place> {
        match self.out[store] {
            Op::Store(place, _) => Some(place),
            _ => None,
        }
    }

    /// Stores that may have been read must stay.
    pub fn note_read(&mut self, place: Place) {
        let mut unseen = std::mem::take(&mut self.unseen_stores);
        unseen.retain(|&store| {
            self.stored_place(store)
                .is_some_and(|to| self.keep_apart(to, place, false))
        });
        self.unseen_stores = unseen;
    }

    /// Forgets whatever a write may change.
    pub fn note_write(&mut self, place: Place) {
        // Once the loop's counter has bounds, an element of a local array is likely to be proved.
        if self.scouting && place.anchor == Anchor::Frame && place.proved.is_none() {
            return;
        }
        let mut facts = std::mem::take(&mut self.known.facts);
        facts.retain(|fact| self.keep_apart(fact.place, place, true));
        self.known.facts = facts;
    }

    pub fn assume(&mut self, place: Place, value: Value) {
        if self.is_global() && self.known.recall(place).is_none() {
            let is_spent = |place| self.temporaries.has(place);
            self.known.remember(place, value, is_spent);
        }
    }

    pub fn load(&mut self, place: Place) -> Value {
        if let Some(value) = self.known.recall(place) {
            return self.apply(Opcode::BAnd, value, low_bytes(place.bytes));
        }
        if let Some(value) = self.part_of_known(place) {
            self.assume(place, value);
            return value;
        }
        self.note_read(place);
        let value = self.append(Op::Load(place), Interval::of_bytes(place.bytes));
        self.assume(place, value);
        value
    }

    /// What a narrow place holds, if a wider one around it is known.
    fn part_of_known(&mut self, part: Place) -> Option<Value> {
        if part.bytes == 4 {
            return None;
        }
        let whole = self.known.around(part)?;
        let shift = 8 * (part.offset - whole.place.offset);
        let shifted = self.apply(Opcode::RshU, whole.value, shift);
        Some(self.apply(Opcode::BAnd, shifted, low_bytes(part.bytes)))
    }

    /// Whether a place already has a value's lowest bytes, as the start of a wider one. lcc narrows
    /// each `char` or `short` parameter in place.
    fn starts_known(&self, part: Place, value: Value) -> bool {
        let starts_with_it = |whole: Fact| {
            whole.place.offset == part.offset
                && self.without_extension(whole.value, part.bytes) == value
        };
        part.bytes < 4 && self.known.around(part).is_some_and(starts_with_it)
    }

    pub fn store(&mut self, place: Place, value: Value) {
        let value = self.without_extension(value, place.bytes);
        let held = self.as_held(place, value);
        if self.known.recall(place) == Some(held) || self.starts_known(place, value) {
            return;
        }
        let overwritten =
            |&store: &Value| self.stored_place(store).is_some_and(|to| to.is_same(place));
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
        self.assume(place, held);
        if held != value {
            // Phis are made of what is held, and `sinking` looks for them.
            self.append(Op::Assume(place, held), Interval::ANY);
        }
    }

    /// What to remember of a stored value. A `char` or `short` in the frame is remembered as a load
    /// would give it, so that it keeps its bounds through phis.
    fn as_held(&mut self, place: Place, value: Value) -> Value {
        if self.is_global() && place.is_frame_slot() {
            return self.apply(Opcode::BAnd, value, low_bytes(place.bytes));
        }
        value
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
