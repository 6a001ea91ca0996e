//! Statements. Each leaves the operand stack as it found it.

use super::{ARRAY, COUNTER_WORDS, COUNTERS, Generator, IDIOMS};

impl Generator<'_, '_> {
    fn block(&mut self) {
        self.scope.nesting += 1;
        for _ in 0..=self.below(3) {
            self.statement();
        }
        self.scope.nesting -= 1;
    }

    /// Indexes a table by a call's result, which is needed again after another call. The register
    /// allocator then puts its moves in the middle of the address.
    fn lookup(&mut self) {
        let [key, found] = [self.scalar(), self.scalar()];
        emit!(self, "LOCAL {key}");
        self.call();
        emit!(
            self,
            "STORE4; LOCAL {found}; LOCAL {key}; LOAD4; CONST {}; LSH",
            1 + self.below(4)
        );
        emit!(
            self,
            "CONST globals+4; ADD; LOAD4; STORE4; CONST globals+{}",
            4 * self.below(6)
        );
        self.call();
        emit!(
            self,
            "LOCAL {key}; LOAD4; ADD; LOCAL {found}; LOAD4; BXOR; STORE4"
        );
    }

    pub(super) fn statement(&mut self) {
        // A tame goto does not enter a loop, whose counter must stay in range.
        if (self.wild || self.scope.loops == 0)
            && self.scope.placed < self.scope.labels.len()
            && self.one_in(3)
        {
            emit!(self, "{}:", self.scope.labels[self.scope.placed].clone());
            self.scope.placed += 1;
        }
        if self.themed && !self.one_in(3) {
            return self.idiom();
        }
        match self.below(if self.scope.nesting < 3 { 22 } else { 13 }) {
            0..=5 => {
                let width = self.address();
                self.expression(2);
                emit!(self, "STORE{width}");
            }
            6 | 7 => self.update(),
            9 if self.wild => self.lookup(),
            8 | 9 => {
                self.call();
                emit!(self, "POP");
            }
            10 => self.block_copy(),
            11 => self.goto(),
            12 if self.wild => {
                emit!(self, "CONST held");
                self.object();
                emit!(self, "STORE4");
            }
            13..=15 => self.conditional(),
            16..=19 if self.scope.loops < COUNTER_WORDS => {
                self.counted_loop(|this, _| this.block())
            }
            20 => self.switch(),
            21 => {
                let stay = self.label();
                self.branch(&stay, 1);
                self.expression(1);
                emit!(self, "LEAVE {}; {stay}:", self.scope.frame);
            }
            _ => {
                let word = self.below(self.parameters());
                emit!(
                    self,
                    "LOCAL {0}; LOCAL {0}; LOAD4; STORE4",
                    self.parameter_offset(word)
                );
            }
        }
    }

    /// A shape aimed at one optimisation. Mostly it is the program's favourite.
    fn idiom(&mut self) {
        match if self.one_in(4) {
            self.below(IDIOMS)
        } else {
            self.favourite
        } {
            0..=3 => self.sandwich(),
            4 | 5 => self.tight_bounds(),
            6 => self.flag(),
            7 => self.stray_counter(),
            8 => self.extremum(),
            9 => self.large_quotient(),
            10 | 11 => self.contested_choice(),
            12 => self.narrow_locals(),
            _ => self.broken_habit(),
        }
    }

    /// `x op= e`, which is what a loop carries.
    fn update(&mut self) {
        let place = match self.one_in(2) {
            true => format!("CONST globals+{}", 4 * self.below(6)),
            false => format!("LOCAL {}", self.scalar()),
        };
        emit!(self, "{place}; {place}; LOAD4");
        self.expression(1);
        emit!(
            self,
            "{}; STORE4",
            self.pick(&["ADD", "BXOR", "SUB", "ADDF", "MULF"])
        );
    }

    fn block_copy(&mut self) {
        let mut room = i32::MAX;
        for _ in 0..2 {
            // A frame address that only a block copy uses does not escape.
            room = room.min(if self.one_in(3) {
                emit!(self, "LOCAL {}", ARRAY + self.pick(&[0, 4, 16, 1]));
                16
            } else {
                self.object()
            });
        }
        emit!(self, "BLOCK_COPY {}", self.length(room));
    }

    /// Together with the labels, these make irreducible loops.
    fn goto(&mut self) {
        if self.scope.labels.is_empty() {
            return self.update();
        }
        let chosen = self.below(self.scope.labels.len() as i32) as usize;
        let label = self.scope.labels[chosen].clone();
        if chosen >= self.scope.placed {
            return self.branch(&label, 1);
        }
        self.within_budget(|this| match this.one_in(2) {
            true => emit!(this, "CONST {label}; JUMP"),
            false => this.branch(&label, 1),
        });
    }

    fn conditional(&mut self) {
        let (other, end) = (self.label(), self.label());
        match self.below(4) {
            0 | 1 => self.branch(&other, 1),
            2 => {
                self.choice(1);
                emit!(self, "CONST 0; {} {other}", self.pick(&["EQ", "NE"]));
            }
            _ => {
                self.scope.tested = self.scalar();
                let (least, below, above) = (
                    self.below(3) - 1,
                    self.pick(&["LTI", "LEI"]),
                    self.pick(&["GEI", "GTI", "GTU"]),
                );
                emit!(
                    self,
                    "LOCAL {0}; LOAD4; CONST {least}; {below} {other}; LOCAL {0}; LOAD4",
                    self.scope.tested
                );
                emit!(self, "CONST 8; {above} {other}");
            }
        }
        self.block();
        if self.one_in(2) {
            emit!(self, "CONST {end}; JUMP; {other}:");
            self.block();
            emit!(self, "{end}:");
        } else {
            emit!(self, "{other}:");
        }
    }

    /// In tame code the counter stays within 0 to 7. The body gets the label after the loop.
    pub(super) fn counted_loop(&mut self, body: impl FnOnce(&mut Self, &str)) {
        let (top, test, end) = (self.label(), self.label(), self.label());
        let counter = format!("LOCAL {}", COUNTERS + 4 * self.scope.loops);
        let low = if self.wild && self.one_in(5) {
            self.pick(&[-3, 1, i32::MAX - 7, i32::MIN, 250])
        } else {
            0
        };
        let high = low + self.below(8);
        let (start, step, limit, stay, leave) = match self.below(5) {
            0 | 1 => (
                low,
                self.pick(&[1, 1, 2]),
                high.wrapping_add(1),
                "LTI",
                "GEI",
            ),
            2 => (low, 1, high, "LEU", "GTU"),
            3 => (high, -1, low, "GEI", "LTI"),
            _ => (low, 1, high.wrapping_add(1), "NE", "EQ"),
        };
        let shape = self.below(3);
        emit!(self, "{counter}; CONST {start}; STORE4");
        match shape {
            0 => emit!(self, "{top}:"),
            1 => emit!(self, "CONST {test}; JUMP; {top}:"),
            _ => emit!(
                self,
                "{top}:; {counter}; LOAD4; CONST {limit}; {leave} {end}"
            ),
        }
        self.scope.loops += 1;
        body(self, &end);
        if self.one_in(4) {
            self.branch(&end, 1);
        }
        self.scope.loops -= 1;
        emit!(
            self,
            "{counter}; {counter}; LOAD4; CONST {step}; ADD; STORE4; {test}:"
        );
        match shape {
            0 | 1 => emit!(
                self,
                "{counter}; LOAD4; CONST {limit}; {stay} {top}; {end}:"
            ),
            _ => emit!(self, "CONST {top}; JUMP; {end}:"),
        }
    }

    /// lcc's switch; or one whose table is overwritten, or lies in bss as a patcher's does.
    fn switch(&mut self) {
        let (table, end, selector, first) = (
            self.label(),
            self.label(),
            self.scalar(),
            self.pick(&[0, 1, -2, 40]),
        );
        let cases = Vec::from_iter((0..=self.below(3)).map(|_| self.label()));
        let entries = Vec::from_iter((0..4).map(|at| cases[at % cases.len()].clone()));
        self.tables += &format!("{table}: .word {}; ", entries.join(", "));
        let table = match self.below(10) {
            8 => {
                for (at, entry) in entries.iter().enumerate() {
                    emit!(self, "CONST late+{}; CONST {entry}; STORE4", 4 * at);
                }
                "late".to_owned()
            }
            9 => {
                let target = if self.wild && self.one_in(3) {
                    &end
                } else {
                    &entries[3]
                };
                emit!(
                    self,
                    "CONST {table}+{}; CONST {target}; STORE4",
                    4 * self.below(3)
                );
                table
            }
            _ => table,
        };
        emit!(self, "LOCAL {selector}");
        self.expression(if table == "late" { 0 } else { 1 });
        emit!(self, "CONST 5; MODU; CONST {first}; ADD; STORE4");
        let last = if self.wild {
            self.pick(&[3, 3, 3, 3, 2, 4])
        } else {
            3
        };
        let value = format!("LOCAL {selector}; LOAD4");
        emit!(
            self,
            "{value}; CONST {first}; LTI {end}; {value}; CONST {}; GTI {end}",
            first + last
        );
        emit!(
            self,
            "{value}; CONST 2; LSH; CONST {table}{:+}; ADD; LOAD4; JUMP",
            -4 * first
        );
        for case in cases {
            emit!(self, "{case}:");
            self.block();
            if !self.one_in(3) {
                emit!(self, "CONST {end}; JUMP");
            }
        }
        emit!(self, "{end}:");
    }
}
