//! Loops that keep a habit for long enough to be compiled for it, and then break it.

use super::{ARGUMENT_WORDS, ARRAY, COUNTER_WORDS, COUNTERS, Generator};
use crate::host;
use qvm_core::rules;

const TRIPS: i32 = 16;

/// The JIT leaves out a way that has not been taken, if it has this many instructions.
const DETOUR_LENGTH: usize = 101;

impl Generator<'_, '_> {
    /// Runs `usual` on every trip, and `change` before one of the last.
    pub(super) fn habit(&mut self, usual: impl FnOnce(&mut Self), change: impl FnOnce(&mut Self)) {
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
        match self.below(9) {
            _ if self.scope.loops == COUNTER_WORDS => self.rare_detour(),
            0..=2 if self.wild => self.straying_pointer(),
            3 | 4 if self.wild => self.straying_index(),
            5 => self.rare_detour(),
            6 => self.detour_among_locals(),
            7 if self.wild => self.sum_that_a_callee_reads(),
            _ => self.changing_callee(),
        }
    }

    /// A long way round, with a call, that is taken on one visit in several.
    pub(super) fn rare_detour(&mut self) {
        let (usual, period) = (self.label(), self.pick(&[13, 5, 3]));
        self.accumulate("CONST visits", "CONST 1");
        emit!(self, "CONST visits; LOAD4; CONST {period}; MODU");
        emit!(self, "CONST 0; NE {usual}");
        self.text += &"UNDEF\n".repeat(DETOUR_LENGTH);
        if self.wild && self.one_in(3) {
            // The function then takes the detour again, until it runs out of depth or stack.
            emit!(self, "CONST visits; CONST {}; STORE4", period - 1);
            emit!(self, "CONST f{}; CALL; POP", self.scope.index);
        }
        self.note(Self::call);
        emit!(self, "{usual}:");
    }

    /// At the detour, it is not plain to see that the locals are still needed.
    fn detour_among_locals(&mut self) {
        let carried = format!("LOCAL {}", self.scalar());
        let partly_stored = format!("LOCAL {}", self.scalar());
        let last_parameter = self.parameter_offset(self.parameters() - 1);
        let usual = |this: &mut Self| {
            this.note(|this| emit!(this, "{carried}; LOAD4"));
            this.accumulate(&carried, "CONST 7");
            emit!(this, "{partly_stored}; CONST noted; LOAD4; STORE4");
            if this.parameters() > 1 {
                emit!(this, "LOCAL {last_parameter}; CONST noted; LOAD4; STORE4");
            }
            this.rare_detour();
            emit!(this, "{partly_stored}; CONST 1; STORE1");
            this.note(|this| emit!(this, "{partly_stored}; LOAD4"));
        };
        self.habit(usual, |_| ());
        emit!(self, "{carried}; CONST 0; STORE4");
    }

    /// Adds the value that `addend` pushes to the word whose address `sum` pushes.
    pub(super) fn accumulate(&mut self, sum: &str, addend: &str) {
        emit!(self, "{sum}; {sum}; LOAD4; {addend}; ADD; STORE4");
    }

    /// A pointer to a global or an outer frame comes to point at the loop's own sum, or at an edge.
    fn straying_pointer(&mut self) {
        let pointer = self.scalar();
        let last_of_frame = self.parameter_offset(ARGUMENT_WORDS - 1);
        let sum_offset = self.pick(&[ARRAY + 8, 0, last_of_frame]);
        let offsets = [(); 2].map(|()| self.pick(&[0, 4, 8, -4, 1]));
        let outermost = (self.memory - 16).to_string();
        let start = self.pick(&["globals+16", &outermost]);
        emit!(self, "LOCAL {pointer}; CONST {start}; STORE4");
        let usual = |this: &mut Self| this.use_pointer(pointer, offsets, sum_offset);
        let change = |this: &mut Self| {
            let skew = this.pick(&offsets) + this.pick(&[0, 0, 3, -3]);
            emit!(this, "LOCAL {pointer}");
            match this.below(6) {
                0 => emit!(this, "CONST 0"),
                1 => emit!(this, "CONST {}", this.edge()),
                2 => emit!(this, "CONST {}", this.memory - skew),
                _ => emit!(this, "LOCAL {}; CONST zero; LOAD4; ADD", sum_offset - skew),
            }
            emit!(this, "STORE4");
        };
        self.habit(usual, change);
        self.note(|this| emit!(this, "LOCAL {sum_offset}; LOAD4"));
    }

    /// A loop changes a local, which a function that is inlined there reads through a pointer.
    fn sum_that_a_callee_reads(&mut self) {
        let sum = format!("LOCAL {}", ARRAY + 8);
        let fetched = format!("{sum}; CONST zero; LOAD4; BXOR; ARG 8; CONST fetch; CALL");
        let usual = |this: &mut Self| {
            this.accumulate(&sum, "CONST 3");
            this.accumulate("CONST globals", &fetched);
        };
        self.habit(usual, |_| ());
    }

    /// Reads one field and may write another, between changes to a sum in the frame.
    fn use_pointer(&mut self, pointer: i32, [read, written]: [i32; 2], sum_offset: i32) {
        let sum = format!("LOCAL {sum_offset}");
        let field = |offset| format!("LOCAL {pointer}; LOAD4; CONST {offset}; ADD");
        let load = format!("{}; LOAD4", field(read));
        self.accumulate(&sum, "CONST 3");
        match self.below(8) {
            // This statement cannot be run again from its start.
            0 => self.accumulate(
                &sum,
                &format!("CONST trap({}); CALL; {load}; ADD", host::LOG),
            ),
            1 => {
                let main_frame = self.memory - rules::ENTRY_BYTES as i32 - self.scope.frame;
                self.note(|this| emit!(this, "CONST {}; LOAD4", main_frame + sum_offset));
            }
            _ => {}
        }
        if self.one_in(2) {
            emit!(
                self,
                "{}; CONST {}; STORE4",
                field(written),
                self.constant()
            );
        }
        self.accumulate(&sum, &load);
        if self.one_in(3) {
            // This faults if the pointer becomes null.
            self.accumulate(&sum, &format!("CONST -1; LOCAL {pointer}; LOAD4; DIVU"));
        }
    }

    /// An index into a short array, local or global, comes to reach a word beside it.
    fn straying_index(&mut self) {
        let object = self.pick(&["LOCAL ", "LOCAL ", "CONST globals+"]);
        let (array, length) = (ARRAY + 4, self.pick(&[16, 20, 8]));
        let (index, width) = (self.scalar(), self.pick(&[1, 2, 4]));
        let element = format!("LOCAL {index}; LOAD4; {object}{array}; ADD");
        let distance = self.pick(&[length, -4]);
        let neighbour = format!("{object}{}", array + distance);
        let stray = distance + self.pick(&[0, 1 - width, 3]);
        emit!(self, "LOCAL {index}; CONST zero; LOAD4; STORE4");
        let usual = |this: &mut Self| {
            this.accumulate(&neighbour, "CONST 5");
            match this.one_in(3) {
                true => this.note(|this| emit!(this, "{element}; LOAD{width}")),
                false => emit!(this, "{element}; CONST 0x55aa55aa; STORE{width}"),
            }
            this.note(|this| emit!(this, "{neighbour}; LOAD4"));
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
