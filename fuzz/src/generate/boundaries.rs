//! Values that the generator knows and the compiler cannot, put right on the edge of a test.

use super::expressions::{FLOAT_TESTS, INTEGER_TESTS};
use super::{COUNTER_WORDS, Generator};

/// An opcode and what it computes, given a second operand that is not zero.
type Operation = (&'static str, fn(i32, i32) -> i32);

const DIVISIONS: &[Operation] = &[
    ("DIVI", i32::wrapping_div),
    ("MODI", i32::wrapping_rem),
    ("DIVU", |a, b| (a as u32 / b as u32) as i32),
    ("MODU", |a, b| (a as u32 % b as u32) as i32),
];
const OPERATIONS: &[Operation] = &[
    ("ADD", i32::wrapping_add),
    ("SUB", i32::wrapping_sub),
    ("MULI", i32::wrapping_mul),
    ("LSH", |a, b| a.wrapping_shl(b as u32)),
    ("RSHI", |a, b| a.wrapping_shr(b as u32)),
    ("RSHU", |a, b| (a as u32).wrapping_shr(b as u32) as i32),
    ("BAND", |a, b| a & b),
    ("BOR", |a, b| a | b),
    ("BXOR", |a, b| a ^ b),
];

impl Generator<'_, '_> {
    /// Pushes a value that cannot be folded.
    pub(super) fn opaque(&mut self, value: i32) {
        emit!(self, "CONST zero; LOAD4; CONST {value}; BXOR");
    }

    /// Mixes what `value` pushes into a global, so that it shows whatever happens next.
    pub(super) fn note(&mut self, value: impl FnOnce(&mut Self)) {
        emit!(self, "CONST noted");
        value(self);
        emit!(self, "CONST noted; LOAD4; CONST 31; MULI; ADD; STORE4");
    }

    fn near(&mut self, value: i32) -> i32 {
        value.wrapping_add(self.pick(&[0, 0, 1, -1]))
    }

    /// Pops a value, and notes how it compares with something near `value`.
    pub(super) fn note_comparison(&mut self, value: i32) {
        let skip = self.label();
        emit!(
            self,
            "CONST {}; {} {skip}",
            self.near(value),
            self.pick(INTEGER_TESTS)
        );
        self.note(|this| emit!(this, "CONST 1"));
        emit!(self, "{skip}:");
    }

    pub(super) fn sometimes(&mut self, work: impl FnOnce(&mut Self)) {
        let skip = self.label();
        if self.one_in(2) {
            self.branch(&skip, 0);
        }
        work(self);
        emit!(self, "{skip}:");
    }

    /// Tests that only just pass, arithmetic on what they bound, and then a use of the result.
    pub(super) fn tight_bounds(&mut self) {
        let (local, end, mut value) = (self.scalar(), self.label(), self.constant());
        emit!(self, "LOCAL {local}");
        self.opaque(value);
        emit!(self, "STORE4");
        for _ in 0..self.below(4) {
            let slack = self.pick(&[0, 0, 0, 1, 9]);
            let (test, gap) = self.pick(&[
                ("GTI", slack),
                ("LTI", -slack),
                ("GEI", slack + 1),
                ("LEI", -slack - 1),
                ("GTU", slack),
                ("GEU", slack + 1),
                ("LTU", -slack),
                ("EQ", 1),
                ("EQ", -1),
            ]);
            emit!(
                self,
                "LOCAL {local}; LOAD4; CONST {}; {test} {end}",
                value.wrapping_add(gap)
            );
        }
        emit!(self, "LOCAL {local}; LOCAL {local}; LOAD4");
        let mut operation = None;
        for _ in 0..self.below(4) {
            let kinds = if self.one_in(4) {
                DIVISIONS
            } else {
                OPERATIONS
            };
            let (opcode, apply) = match operation {
                Some(again) if self.one_in(2) => again,
                _ => *operation.insert(self.pick(kinds)),
            };
            let operand = match opcode.contains("SH") && !self.one_in(4) {
                true => self.pick(&[2, 1, 16, 24, 31]),
                false => Some(self.constant())
                    .filter(|&operand| operand != 0)
                    .unwrap_or(9),
            };
            emit!(self, "CONST {operand}; {opcode}");
            value = apply(value, operand);
        }
        emit!(self, "STORE4; LOCAL {local}; LOAD4");
        self.note_comparison(value);
        self.note(|this| {
            emit!(this, "LOCAL {local}; LOAD4");
            if this.wild && this.one_in(3) {
                emit!(
                    this,
                    "CONST {}; ADD; LOAD4",
                    this.edge().wrapping_sub(value)
                );
            }
        });
        emit!(self, "{end}:");
    }

    /// Division by a constant goes wrong first next to the divisor's largest multiples.
    pub(super) fn large_quotient(&mut self) {
        let divisor = Some(self.constant())
            .filter(|&divisor| divisor != 0)
            .unwrap_or(7);
        let (opcode, limit) = (self.pick(DIVISIONS).0, self.pick(&[i32::MAX, i32::MIN, -1]));
        let excess = if limit == -1 {
            DIVISIONS[3].1
        } else {
            DIVISIONS[1].1
        }(limit, divisor);
        let dividend = self.near(limit.wrapping_sub(excess));
        self.note(|this| {
            this.opaque(dividend);
            emit!(this, "CONST {divisor}; {opcode}");
        });
    }

    /// A second counter in a loop, which may move away from the side that is tested, or wrap.
    pub(super) fn stray_counter(&mut self) {
        if self.scope.loops == COUNTER_WORDS {
            return self.tight_bounds();
        }
        let (local, start) = (self.scalar(), self.constant());
        let (step, limit) = (
            self.pick(&[-1, 1, 3, 0x4000_0000]),
            self.pick(&[5, -5, 100]),
        );
        emit!(self, "LOCAL {local}; CONST {start}; STORE4");
        self.counted_loop(|this, end| {
            emit!(this, "LOCAL {local}; LOAD4");
            this.note_comparison(start);
            emit!(
                this,
                "LOCAL {local}; LOCAL {local}; LOAD4; CONST {step}; ADD; STORE4"
            );
            let test = if limit > 0 { "GTI" } else { "LTI" };
            emit!(
                this,
                "LOCAL {local}; LOAD4; CONST {}; {test} {end}",
                start.wrapping_add(limit)
            );
        });
    }

    /// A minimum or maximum of zeros and NaNs, perhaps also stored by each arm.
    pub(super) fn extremum(&mut self) {
        let (local, other, end) = (self.scalar(), self.label(), self.label());
        let operands =
            [self.below(4), self.below(4)].map(|at| format!("CONST specials+{}; LOAD4", 4 * at));
        let (floats, stores, flipped) = (!self.one_in(3), self.one_in(2), self.one_in(2));
        let tests = match floats {
            true => &FLOAT_TESTS[..self.pick(&[2, 2, FLOAT_TESTS.len()])],
            false => INTEGER_TESTS,
        };
        emit!(
            self,
            "{}; {} {other}",
            operands.join("; "),
            self.pick(tests)
        );
        for arm in [false, true] {
            let chosen = &operands[usize::from(arm != flipped)];
            emit!(self, "LOCAL {local}; {chosen}; STORE4");
            if stores {
                emit!(
                    self,
                    "CONST globals+{}; LOCAL {local}; LOAD4; STORE4",
                    self.pick(&[0, 4])
                );
            }
            if arm {
                emit!(self, "{end}:")
            } else {
                emit!(self, "CONST {end}; JUMP; {other}:")
            }
        }
        // The reciprocal tells the zeros apart.
        self.note(|this| match floats {
            true => emit!(this, "CONST 1.0; LOCAL {local}; LOAD4; DIVF"),
            false => emit!(this, "LOCAL {local}; LOAD4"),
        });
    }
}
