//! Calls of functions, traps and built-ins. Each pushes its result.

use super::{ARGUMENT_WORDS, Aim, Generator, Signature};
use crate::host;

impl Generator<'_, '_> {
    pub(super) fn call(&mut self) {
        // A nested call overwrites the arguments so far, which only wild code puts up with.
        let nested = self.wild && self.one_in(6);
        let may_call = std::mem::replace(&mut self.scope.may_call, nested);
        match self.below(10) {
            0 => self.maths(),
            1 | 2 => self.bulk(),
            3 | 4 => self.trap(),
            _ if self.functions.len() == 1 => self.trap(),
            5 => self.indirect(),
            _ => self.direct(),
        }
        self.scope.may_call = may_call;
    }

    fn argument(&mut self, word: i32) {
        let offset = 8 + 4 * word;
        if self.wild && self.one_in(24) {
            emit!(self, "LOCAL {offset}");
            self.expression(1);
            return emit!(self, "STORE4");
        }
        self.expression(1);
        emit!(self, "ARG {offset}");
    }

    fn arguments(&mut self, count: i32) {
        if !self.wild || !self.one_in(16) {
            self.object();
            emit!(self, "ARG 8");
        }
        self.later_arguments(count);
    }

    fn later_arguments(&mut self, count: i32) {
        let count = if self.scope.sloppy {
            1 + self.below(count)
        } else {
            count
        };
        (1..count).for_each(|word| self.argument(word));
    }

    /// Runs `work` only while the program's budget lasts, so that it ends.
    pub(super) fn within_budget(&mut self, work: impl FnOnce(&mut Self)) {
        let skip = self.label();
        if !self.wild || !self.one_in(16) {
            emit!(self, "CONST budget; LOAD4; CONST 0; LEI {skip}");
            emit!(
                self,
                "CONST budget; CONST budget; LOAD4; CONST 1; SUB; STORE4"
            );
        }
        work(self);
        emit!(self, "{skip}:");
    }

    /// A call that might recurse.
    fn budgeted_call(&mut self, call: impl FnOnce(&mut Self)) {
        let result = self.scalar();
        self.within_budget(|this| {
            emit!(this, "LOCAL {result}");
            call(this);
            emit!(this, "STORE4");
        });
        emit!(self, "LOCAL {result}; LOAD4");
    }

    pub(super) fn call_function(&mut self, callee: usize) {
        let Signature {
            parameters,
            frame,
            aim,
        } = self.functions[callee];
        let may_call = self.scope.may_call;
        self.scope.may_call &= self.wild;
        match aim {
            Aim::Object => self.arguments(parameters),
            Aim::Frame(offset)
                if self.functions[self.scope.index].aim == Aim::Frame(offset - frame) =>
            {
                emit!(self, "LOCAL {}; LOAD4; ARG 8", self.parameter_offset(0))
            }
            Aim::Frame(offset) => emit!(self, "LOCAL {}; ARG 8", offset - frame),
            Aim::End => emit!(
                self,
                "CONST {}; ARG 8",
                self.memory - self.pick(&[4, 1, 8, 12, 16])
            ),
        }
        if aim != Aim::Object {
            self.later_arguments(parameters);
        }
        self.scope.may_call = may_call;
        emit!(self, "CONST f{callee}; CALL");
    }

    fn direct(&mut self) {
        let later = (self.functions.len() - 1 - self.scope.index) as i32;
        if later > 0 && !self.one_in(6) {
            let callee = self.scope.index + 1 + self.below(later) as usize;
            return self.call_function(callee);
        }
        let callee = 1 + self.below(self.functions.len() as i32 - 1) as usize;
        self.budgeted_call(|this| this.call_function(callee));
    }

    fn indirect(&mut self) {
        self.budgeted_call(|this| {
            let kind = this.below(if this.wild { 16 } else { 8 });
            this.arguments(ARGUMENT_WORDS);
            match kind {
                0 => emit!(this, "CONST f1; UNDEF"),
                13 => emit!(
                    this,
                    "CONST trap({}); UNDEF",
                    this.pick(&[host::LOG, host::POKE, 106, 104, 100, 77])
                ),
                14 => emit!(
                    this,
                    "CONST {}; UNDEF",
                    this.pick(&["f1+1", "1000000", "f0", "0x7fffffff"])
                ),
                _ => {
                    this.expression(0);
                    emit!(this, "CONST 12; BAND; CONST callees; ADD; LOAD4");
                }
            }
            emit!(this, "CALL");
        });
    }

    pub(super) fn trap(&mut self) {
        let number = self.pick(&[
            host::LOG,
            host::LOG,
            host::PEEK,
            host::POKE,
            host::POKE,
            host::REENTER,
            host::MAYBE_FAIL,
        ]);
        if matches!(number, host::PEEK | host::POKE) {
            self.arguments(if number == host::POKE { 2 } else { 1 });
        } else {
            let given = if self.scope.sloppy {
                1 + self.below(3)
            } else {
                3
            };
            (0..given).for_each(|word| self.argument(word));
        }
        emit!(self, "CONST trap({number}); CALL");
    }

    fn maths(&mut self) {
        let number = self.pick(&[106, 110, 111, 103, 104, 105]);
        for word in 0..if number == 105 && !self.scope.sloppy {
            2
        } else {
            1
        } {
            self.float(1);
            emit!(self, "ARG {}", 8 + 4 * word);
        }
        emit!(self, "CONST trap({number}); CALL");
    }

    pub(super) fn length(&mut self, room: i32) -> i32 {
        let length = self.pick(&[
            12, 4, 16, 8, 0, 1, 3, 7, 15, 17, 24, 32, 33, 63, 64, 100, 128, 129, 160,
        ]);
        if self.wild && self.one_in(8) {
            length
        } else {
            length.min(room)
        }
    }

    fn bulk(&mut self) {
        let number = self.pick(&[101, 100, 101, 100, 102]);
        let mut room = self.object();
        emit!(self, "ARG 8");
        match (number, self.one_in(3)) {
            (100, false) => emit!(self, "CONST {}", self.constant()),
            (100, true) => self.expression(0),
            (102, false) => emit!(self, "CONST text"),
            _ => room = room.min(self.object()),
        }
        emit!(self, "ARG 12");
        match self.below(24) {
            0..=17 => emit!(self, "CONST {}", self.length(room)),
            23 if self.wild => self.expression(0),
            _ => {
                self.expression(0);
                emit!(self, "CONST 15; BAND");
            }
        }
        emit!(self, "ARG 16; CONST trap({number}); CALL");
    }
}
