//! Locals of one and two bytes, which share words and wrap around.

use super::{ARRAY, COUNTER_WORDS, Generator};

/// Offsets from the local array, each with a width. Some overlap.
pub(super) const SLOTS: [(i32, i32); 8] = [
    (0, 4),
    (0, 4),
    (4, 4),
    (0, 1),
    (1, 1),
    (3, 1),
    (0, 2),
    (2, 2),
];

impl Generator<'_, '_> {
    pub(super) fn narrow_locals(&mut self) {
        if self.wild && self.one_in(4) {
            return self.byte_past_the_end();
        }
        if self.scope.loops == COUNTER_WORDS || self.one_in(2) {
            return self.narrow_flag();
        }
        let stepped = [(); 2].map(|()| self.pick(&SLOTS));
        for slot in stepped {
            let first = self.pick(&[0, 250, 65530, -3]);
            self.set_slot(slot, first);
        }
        let trip = |this: &mut Self| {
            for slot @ (offset, width) in stepped {
                let (value, step) = (this.slot_value(slot), this.pick(&[1, -1, 77, 0x1234]));
                emit!(
                    this,
                    "LOCAL {}; {value}; CONST {step}; ADD; STORE{width}",
                    ARRAY + offset
                );
                let value = this.slot_value(slot);
                this.accumulate("CONST globals", &value);
            }
        };
        self.habit(trip, |_| ());
        self.note(|this| emit!(this, "LOCAL {ARRAY}; LOAD4"));
    }

    /// A slot is set on two paths and tested where they meet, which invites jump threading.
    fn narrow_flag(&mut self) {
        let (flag, neighbour) = (self.pick(&SLOTS), self.pick(&SLOTS));
        let (other, join) = (self.label(), self.label());
        let set = self.pick(&[1, 0x101, 0x1_8081, -1, -1]);
        self.branch(&other, 0);
        self.set_slot(flag, set);
        if self.one_in(3) {
            self.set_slot(neighbour, 0x5555_5555);
        }
        emit!(self, "CONST {join}; JUMP; {other}:");
        self.set_slot(flag, 0);
        let value = self.slot_value(flag);
        emit!(self, "{join}:; {value}");
        let compared = self.pick(&[set, 1, 0]);
        self.note_comparison(compared);
    }

    /// A word that straddles the end of memory reaches the padding, but its last byte's own address
    /// wraps around.
    fn byte_past_the_end(&mut self) {
        let address = format!("CONST {}", self.memory - 2);
        emit!(self, "{address}; CONST 0x5a5b5c5d; STORE4");
        self.note(|this| emit!(this, "{address}; CONST 3; ADD; LOAD1"));
    }

    fn set_slot(&mut self, (offset, width): (i32, i32), value: i32) {
        emit!(
            self,
            "LOCAL {}; CONST {value}; STORE{width}",
            ARRAY + offset
        );
    }

    /// What pushes a slot's value, signed or not.
    fn slot_value(&mut self, (offset, width): (i32, i32)) -> String {
        let load = format!("LOCAL {}; LOAD{width}", ARRAY + offset);
        if width < 4 && self.one_in(2) {
            return format!("{load}; SEX{}", 8 * width);
        }
        load
    }
}
