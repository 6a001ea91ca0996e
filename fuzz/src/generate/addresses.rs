//! Addresses: of locals, parameters and globals, and wild ones.

use super::{
    ARRAY, ARRAY_WORDS, COUNTER_WORDS, COUNTERS, FRAME, GLOBAL_WORDS, Generator, SCALAR_WORDS,
    SCALARS,
};

impl Generator<'_, '_> {
    /// The offset of a local that a statement may assign.
    pub(super) fn scalar(&mut self) -> i32 {
        if self.wild && self.one_in(12) {
            return COUNTERS + 4 * self.below(COUNTER_WORDS);
        }
        SCALARS + 4 * self.below(SCALAR_WORDS)
    }

    fn has_pointer(&self) -> bool {
        self.scope.index > 0 || self.wild
    }

    /// Pushes a byte offset below `4 * words`, where `words` is a power of two and at least 8.
    fn index(&mut self, words: i32) {
        if self.scope.loops > 0 && self.one_in(2) {
            let counter = COUNTERS + 4 * self.below(self.scope.loops);
            emit!(self, "LOCAL {counter}; LOAD4");
        } else if self.wild && self.one_in(3) {
            emit!(self, "LOCAL {}; LOAD4", self.scope.tested);
        } else {
            self.expression(1);
            let reduce = if self.one_in(4) {
                format!("{words}; MODU")
            } else {
                format!("{}; BAND", words - 1)
            };
            emit!(self, "CONST {reduce}");
        }
        let scale = self.pick(&[
            "CONST 2; LSH",
            "CONST 4; MULI",
            "CONST 2; LSH",
            "CONST 2; MULU",
        ]);
        emit!(self, "{scale}");
    }

    /// Pushes the address of at least four bytes, and returns how many of them to access.
    pub(super) fn address(&mut self) -> i32 {
        let width = self.pick(&[4, 4, 4, 4, 4, 1, 2]);
        let within = if width < 4 { self.below(5 - width) } else { 0 };
        match self.below(if self.wild { 14 } else { 10 }) {
            2 if self.parameters() > 1 => {
                let word = 1 + self.below(self.parameters() - 1);
                emit!(self, "LOCAL {}", self.parameter_offset(word) + within);
            }
            3 => emit!(self, "CONST globals+{}", 4 * self.below(6) + within),
            4 => {
                self.index(16);
                emit!(self, "CONST globals+{}; ADD", self.pick(&[0, 0, 4, 8, 1]));
            }
            5 | 6 if self.has_pointer() => {
                emit!(self, "LOCAL {}; LOAD4", self.parameter_offset(0));
                emit!(self, "CONST {}; ADD", self.pick(&[0, 4, 8, 12, 0, 4, 3, 6]));
            }
            7 if self.scope.escapes => {
                self.index(ARRAY_WORDS);
                // The constant part may be folded into an address outside the array.
                let bias = self.pick(&[0, 0, 4, -4, 32]);
                emit!(self, "CONST {bias}; SUB; LOCAL {}; ADD", ARRAY + bias);
            }
            8 => emit!(
                self,
                "LOCAL {ARRAY}; CONST {}; ADD",
                4 * self.below(ARRAY_WORDS) + within
            ),
            9 => emit!(self, "LOCAL {}", ARRAY + self.below(4 * ARRAY_WORDS - 3)),
            10.. => self.wild_address(),
            _ => emit!(self, "LOCAL {}", self.scalar() + within),
        }
        width
    }

    /// An address at which a wrong proof would show: an edge of memory, or a live frame.
    pub(super) fn edge(&mut self) -> i32 {
        let near = 4 * self.below(12) - 24 + self.pick(&[0, 0, 0, 1, 2, 3]);
        let main_frame = self.memory - 60 - FRAME;
        let edge = self.pick(&[
            main_frame + SCALARS,
            main_frame + SCALARS - FRAME,
            self.memory,
            0,
            main_frame + 16,
        ]);
        (edge + near).wrapping_add(self.pick(&[0, 0, 0, 0, self.memory, -self.memory, i32::MIN]))
    }

    fn wild_address(&mut self) {
        let frame = self.scope.frame;
        match self.below(9) {
            0 => emit!(self, "CONST {}", self.edge()),
            1 => {
                self.index(8);
                if self.one_in(3) {
                    // Records large enough to be prefetched.
                    emit!(self, "CONST {}; MULI", self.pick(&[64, 201, -100]));
                }
                emit!(self, "CONST {}; ADD", self.edge());
            }
            2 => emit!(
                self,
                "CONST held; LOAD4; CONST {}; ADD",
                4 * self.below(8) - 16
            ),
            3 => {
                let base = self.pick(&[
                    8,
                    8,
                    frame + 8,
                    frame + 56,
                    frame + SCALARS,
                    SCALARS - FRAME,
                    self.memory + SCALARS,
                    0,
                ]);
                emit!(self, "LOCAL {}", base + self.pick(&[0, 4, 8, 12, -4, 1, 2]));
            }
            4 => self.expression(1),
            5 if self.scope.escapes => {
                self.index(16);
                emit!(
                    self,
                    "LOCAL {}; ADD",
                    self.pick(&[SCALARS, 8, frame, frame + 32, -32])
                );
            }
            6 => {
                // Two offsets from one value, which may be the same bytes after masking.
                let offset =
                    self.pick(&[0, 4, 2, self.memory, self.memory + 1, -3, 4 - self.memory]);
                emit!(
                    self,
                    "LOCAL {}; LOAD4; CONST {offset}; ADD",
                    self.scope.tested
                );
            }
            7 => {
                self.narrowed();
                emit!(self, "CONST {}; ADD", self.edge());
            }
            _ => emit!(
                self,
                "LOCAL {}; LOAD4; CONST {}; ADD",
                self.scope.tested,
                self.edge()
            ),
        }
    }

    /// Pushes the address of an object, and returns its size, which is at least 16 bytes.
    pub(super) fn object(&mut self) -> i32 {
        match self.below(if self.wild { 8 } else { 6 }) {
            1 | 2 if self.scope.escapes => {
                let skipped = self.pick(&[0, 4, 16, 2]);
                emit!(self, "LOCAL {}", ARRAY + skipped);
                return 4 * ARRAY_WORDS - skipped;
            }
            3 if self.has_pointer() => emit!(self, "LOCAL {}; LOAD4", self.parameter_offset(0)),
            4 if self.scope.escapes => emit!(self, "LOCAL {SCALARS}"),
            5 if self.scope.escapes && self.parameters() >= 5 => {
                emit!(self, "LOCAL {}", self.parameter_offset(1))
            }
            6 if self.one_in(3) => self.wild_address(),
            7 => emit!(self, "CONST held; LOAD4"),
            _ => {
                let skipped = self.pick(&[0, 4, 8, 1, 20]);
                emit!(self, "CONST globals+{skipped}");
                return 4 * GLOBAL_WORDS - skipped;
            }
        }
        16
    }
}
