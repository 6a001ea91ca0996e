//! Accesses to one word under different spellings, close together. Left to chance, they are rare.

use super::{ARRAY, Aim, COUNTER_WORDS, Generator};
use crate::host;
use qvm_core::rules;

/// How many bytes follow any [`Word`] within its object.
const ROOM: i32 = 20;

#[derive(Clone, Copy)]
enum Word {
    /// At this offset in the frame.
    Local(i32),
    /// At this offset in the globals.
    Global(i32),
    /// At this offset from the pointer in a local.
    Field { pointer: i32, offset: i32 },
}

impl Generator<'_, '_> {
    fn word(&mut self) -> Word {
        let offset = self.pick(&[4, 8]);
        match self.below(5) {
            0 => Word::Global(offset),
            1 if self.wild => {
                let pointer = self.scalar();
                emit!(self, "LOCAL {pointer}; CONST held; LOAD4; STORE4");
                Word::Field { pointer, offset }
            }
            _ => Word::Local(ARRAY + offset),
        }
    }

    /// Pushes the word's address plus `skew`, as a compiler would.
    fn plainly(&mut self, word: Word, skew: i32) {
        match word {
            Word::Local(offset) => emit!(self, "LOCAL {}", offset + skew),
            Word::Global(offset) => emit!(self, "CONST globals{:+}", offset + skew),
            Word::Field { pointer, offset } => {
                emit!(self, "LOCAL {pointer}; LOAD4; CONST {}; ADD", offset + skew)
            }
        }
    }

    /// Pushes an address in or next to the word, in a way that hides that.
    fn disguised(&mut self, word: Word) {
        let skew = self.pick(&[0, 0, 0, 0, 0, 1, 3, -1, -3, -4]);
        let (pointer, aim) = (
            self.parameter_offset(0),
            self.functions[self.scope.index].aim,
        );
        match (self.below(8), word, aim) {
            (0..=4, Word::Local(offset), Aim::Frame(aim)) => {
                emit!(
                    self,
                    "LOCAL {pointer}; LOAD4; CONST {}; ADD",
                    offset + skew - aim
                )
            }
            (0 | 1, Word::Local(offset), _) if self.wild && self.scope.index == 0 => {
                let frame = self.memory - rules::ENTRY_BYTES as i32 - self.scope.frame;
                emit!(self, "CONST {}", frame + offset + skew)
            }
            (0 | 1, Word::Global(offset), _) if self.wild => {
                emit!(self, "LOCAL {pointer}; LOAD4; CONST {}; ADD", offset + skew)
            }
            (5, ..) | (0..=3, Word::Field { .. }, _) if self.wild => {
                let lap = self.pick(&[self.memory, -self.memory]);
                self.plainly(word, skew + lap)
            }
            (0..=5, ..) => {
                self.plainly(word, skew);
                emit!(self, "CONST zero; LOAD4; ADD");
            }
            (6, ..) => {
                self.plainly(word, skew - 4);
                self.opaque(4);
                emit!(self, "CONST 4; BAND; ADD");
            }
            _ => self.plainly(word, skew),
        }
    }

    fn assign(&mut self, word: Word, value: i32) {
        self.plainly(word, 0);
        emit!(self, "CONST {value}; STORE4");
    }

    fn note_word(&mut self, word: Word) {
        self.note(|this| {
            this.plainly(word, 0);
            emit!(this, "LOAD4");
        });
    }

    /// Reads or writes the word unseen, or faults.
    fn meddle(&mut self, word: Word) {
        let (width, length) = (self.pick(&[4, 4, 1, 2]), self.pick(&[ROOM, ROOM, 4, 12, 7]));
        let kind = self.below(12);
        match kind {
            4 => emit!(self, "CONST globals+64"),
            6 | 7 => {
                return self.note(|this| {
                    this.disguised(word);
                    emit!(this, "LOAD{width}");
                });
            }
            11 => return emit!(self, "CONST 1; CONST zero; LOAD4; DIVI; POP"),
            _ => {}
        }
        self.disguised(word);
        match kind {
            4 => emit!(self, "BLOCK_COPY {length}"),
            5 => emit!(self, "CONST text; BLOCK_COPY {length}"),
            8 => {
                let trap = self.pick(&[host::POKE, host::PEEK]);
                emit!(
                    self,
                    "ARG 8; CONST 77; ARG 12; CONST trap({trap}); CALL; POP"
                );
            }
            9 | 10 => {
                emit!(self, "ARG 8; CONST 85; ARG 12");
                self.opaque(length);
                emit!(self, "CONST 15; BAND; ARG 16; CONST trap(100); CALL; POP");
            }
            _ => emit!(self, "CONST {}; STORE{width}", self.constant()),
        }
    }

    /// Two plain accesses, which an optimiser would like to merge, with something between them.
    pub(super) fn sandwich(&mut self) {
        let (word, value) = (self.word(), self.constant());
        self.assign(word, value);
        match self.below(8) {
            5 | 6 if self.scope.loops < COUNTER_WORDS => self.counted_loop(|this, _| {
                this.note_word(word);
                if this.one_in(2) {
                    this.assign(word, !value);
                }
                this.sometimes(|this| this.meddle(word));
            }),
            7 => self.sometimes(|this| this.meddle(word)),
            _ => self.meddle(word),
        }
        if self.one_in(3) {
            self.assign(word, !value)
        } else {
            self.note_word(word)
        }
    }

    /// A flag that is set on two paths and tested where they meet, which invites jump threading.
    pub(super) fn flag(&mut self) {
        let (word, other, join) = (self.word(), self.label(), self.label());
        self.branch(&other, 0);
        self.assign(word, 1);
        self.meddle(word);
        emit!(self, "CONST {join}; JUMP; {other}:");
        self.assign(word, 0);
        emit!(self, "{join}:");
        self.plainly(word, 0);
        emit!(self, "LOAD4");
        self.note_comparison(1);
    }
}
