//! Loops that keep a habit for long enough to be compiled for it, and then break it.

use super::{ARGUMENT_WORDS, ARRAY, COUNTER_WORDS, COUNTERS, Generator};
use crate::host;

const TRIPS: i32 = 16;

impl Generator<'_, '_> {
    /// Runs `usual` on every trip, and `change` before one of the last.
    fn habit(&mut self, usual: impl FnOnce(&mut Self), change: impl FnOnce(&mut Self)) {
        let (top, unchanged) = (self.label(), self.label());
        let counter = format!("LOCAL {}", COUNTERS + 4 * self.scope.loops);
        let changing_trip = TRIPS - 1 - self.below(3);
        emit!(self, "{counter}; CONST 0; STORE4; {top}:");
        emit!(
            self,
            "{counter}; LOAD4; CONST {changing_trip}; NE {unchanged}"
        );
        change(self);
        emit!(self, "{unchanged}:");
        usual(self);
        emit!(self, "{counter}; {counter}; LOAD4; CONST 1; ADD; STORE4");
        emit!(self, "{counter}; LOAD4; CONST {TRIPS}; LTI {top}");
    }

    pub(super) fn broken_habit(&mut self) {
        match self.below(4) {
            _ if self.scope.loops == COUNTER_WORDS => self.sandwich(),
            0 | 1 if self.wild => self.straying_pointer(),
            2 if self.wild => self.straying_index(),
            _ => self.changing_callee(),
        }
    }

    /// Adds the value that `addend` pushes to a local.
    fn accumulate(&mut self, sum: i32, addend: &str) {
        emit!(
            self,
            "LOCAL {sum}; LOCAL {sum}; LOAD4; {addend}; ADD; STORE4"
        );
    }

    /// A pointer to a global comes to point at the loop's own sum, or at an edge.
    fn straying_pointer(&mut self) {
        let (pointer, sum) = (self.scalar(), ARRAY + 8);
        let [read, written] = [(); 2].map(|()| self.pick(&[0, 4, 8, -4, 1]));
        let field = |offset| format!("LOCAL {pointer}; LOAD4; CONST {offset}; ADD");
        emit!(self, "LOCAL {pointer}; CONST globals+16; STORE4");
        let usual = |this: &mut Self| {
            this.accumulate(sum, "CONST 3");
            if this.one_in(2) {
                emit!(
                    this,
                    "{}; CONST {}; STORE4",
                    field(written),
                    this.constant()
                );
            }
            this.accumulate(sum, &format!("{}; LOAD4", field(read)));
            if this.one_in(3) {
                // This faults if the pointer becomes null.
                this.accumulate(sum, &format!("CONST -1; LOCAL {pointer}; LOAD4; DIVU"));
            }
        };
        let change = |this: &mut Self| {
            emit!(this, "LOCAL {pointer}");
            match this.below(6) {
                0 => emit!(this, "CONST 0"),
                1 => emit!(this, "CONST {}", this.edge()),
                _ => {
                    let skew = this.pick(&[read, written]) + this.pick(&[0, 0, 3, -3]);
                    emit!(this, "LOCAL {}; CONST zero; LOAD4; ADD", sum - skew);
                }
            }
            emit!(this, "STORE4");
        };
        self.habit(usual, change);
        self.note(|this| emit!(this, "LOCAL {sum}; LOAD4"));
    }

    /// An index into a short local array comes to reach a local beside it.
    fn straying_index(&mut self) {
        let (array, length) = (ARRAY + 4, self.pick(&[16, 20, 8]));
        let (index, width) = (self.scalar(), self.pick(&[1, 2, 4]));
        let element = format!("LOCAL {index}; LOAD4; LOCAL {array}; ADD");
        let neighbour = self.pick(&[array + length, array + length, ARRAY]);
        let stray = neighbour - array + self.pick(&[0, 1 - width, 3]);
        emit!(self, "LOCAL {index}; CONST zero; LOAD4; STORE4");
        let usual = |this: &mut Self| {
            this.accumulate(neighbour, "CONST 5");
            match this.one_in(3) {
                true => this.note(|this| emit!(this, "{element}; LOAD{width}")),
                false => emit!(this, "{element}; CONST 0x55aa55aa; STORE{width}"),
            }
            this.note(|this| emit!(this, "LOCAL {neighbour}; LOAD4"));
        };
        let change = |this: &mut Self| {
            emit!(this, "LOCAL {index}");
            this.opaque(stray);
            emit!(this, "STORE4");
        };
        self.habit(usual, change);
    }

    /// A call through a pointer goes to one function or trap, and then to another.
    fn changing_callee(&mut self) {
        let (before, after) = (self.harmless_callee(), self.harmless_callee());
        emit!(self, "CONST hook; CONST {before}; STORE4");
        let usual = |this: &mut Self| {
            this.within_budget(|this| {
                this.note(|this| {
                    emit!(this, "CONST globals; ARG 8");
                    for word in 1..ARGUMENT_WORDS {
                        emit!(this, "CONST {word}; ARG {}", 8 + 4 * word);
                    }
                    emit!(this, "CONST hook; LOAD4; CALL");
                });
            });
        };
        self.habit(usual, |this| {
            emit!(this, "CONST hook; CONST {after}; STORE4")
        });
    }

    fn harmless_callee(&mut self) -> String {
        match self.below(self.functions.len() as i32) {
            0 => format!("trap({})", self.pick(&[host::LOG, host::PEEK])),
            function => format!("f{function}"),
        }
    }
}
