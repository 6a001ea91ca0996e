//! Branches that go each way often, so that the JIT does both arms and selects a result.

use super::expressions::FLOAT_TESTS;
use super::narrow::SLOTS;
use super::{ARRAY, COUNTER_WORDS, Generator};
use crate::host;

/// Pushes 0, 1, 2 and 3 in turn.
const PHASE: &str = "CONST visits; LOAD4; CONST 3; BAND";

impl Generator<'_, '_> {
    pub(super) fn contested_choice(&mut self) {
        if self.scope.loops == COUNTER_WORDS {
            return self.extremum();
        }
        let trip = |this: &mut Self| {
            this.accumulate("CONST visits", "CONST 1");
            match this.below(8) {
                0 | 1 => this.choice_of_floats(),
                2 => this.guarded_arm(),
                3 => this.chosen_index(),
                4..=6 => this.storing_arms(),
                _ => this.arm_before_a_loop(),
            }
        };
        self.habit(trip, |_| ());
    }

    /// Stores what one of two arms pushes, as `tests` chooses. It is given the label of the second
    /// arm. Returns what pushes the chosen value.
    fn either(&mut self, tests: impl FnOnce(&mut Self, &str), arms: [&str; 2]) -> String {
        let (other, end, chosen) = (self.label(), self.label(), self.scalar());
        let [first, second] = arms;
        tests(self, &other);
        emit!(self, "LOCAL {chosen}; {first}; STORE4; CONST {end}; JUMP");
        emit!(self, "{other}:; LOCAL {chosen}; {second}; STORE4; {end}:");
        format!("LOCAL {chosen}; LOAD4")
    }

    /// The floats that are compared include both zeros and a NaN.
    fn choice_of_floats(&mut self) {
        let special = format!("{PHASE}; CONST 2; LSH; CONST specials; ADD; LOAD4");
        let limit = self.pick(&["0", "0.5", "1.0"]);
        let comparison = self.pick(FLOAT_TESTS);
        let is_shared = self.one_in(3);
        let tests = |this: &mut Self, other: &str| {
            if is_shared {
                emit!(
                    this,
                    "CONST visits; LOAD4; CONST 5; MODU; CONST 0; EQ {other}"
                );
            }
            emit!(this, "{special}; CONST {limit}; {comparison} {other}");
        };
        let negated = format!("{PHASE}; CVIF; NEGF");
        let scaled = format!("{PHASE}; CVIF; CONST 2.5; MULF");
        let floats = [&negated, &scaled, "CONST 7.0", "CONST specials+12; LOAD4"];
        let arms = [self.pick(&floats), self.pick(&floats)];
        let chosen = self.either(tests, arms);
        self.note(|this| emit!(this, "{chosen}; CONST 4.0; MULF; CVFI"));
    }

    /// Arms that store to the same neighbouring places, in either order, and may read them back.
    fn storing_arms(&mut self) {
        let (other, end) = (self.label(), self.label());
        let second = if self.one_in(2) {
            (4, 4)
        } else {
            self.pick(&SLOTS)
        };
        let mut slots = [self.pick(&SLOTS), second];
        emit!(self, "{PHASE}; CONST 2; LTI {other}");
        self.store_to(&slots);
        emit!(self, "CONST {end}; JUMP; {other}:");
        if self.one_in(2) {
            slots.reverse();
        }
        self.store_to(&slots);
        emit!(self, "{end}:");
        for offset in [ARRAY, ARRAY + 4] {
            self.note(|this| emit!(this, "LOCAL {offset}; LOAD4"));
        }
    }

    fn store_to(&mut self, slots: &[(i32, i32)]) {
        for &(offset, width) in slots {
            emit!(self, "LOCAL {}", ARRAY + offset);
            match self.below(3) {
                0 => emit!(self, "LOCAL {ARRAY}; LOAD4"),
                1 => emit!(self, "CONST {}", self.constant()),
                _ => emit!(self, "CONST visits; LOAD4"),
            }
            emit!(self, "STORE{width}");
        }
    }

    /// An arm that is safe only when it is chosen.
    fn guarded_arm(&mut self) {
        let value = format!("{PHASE}; CONST 30; LSH");
        let element = format!("{value}; CONST globals; ADD; LOAD4");
        let quotient = format!("CONST 1000; {PHASE}; DIVU");
        let (test, arm) = match self.one_in(2) {
            true => (format!("{value}; CONST 8; GTU"), element),
            false => (format!("{PHASE}; CONST 0; LEI"), quotient),
        };
        let tests = |this: &mut Self, other: &str| emit!(this, "{test} {other}");
        let chosen = self.either(tests, [&arm, "CONST 9"]);
        self.note(|this| emit!(this, "{chosen}"));
    }

    /// An index whose bounds follow from the branch, through several operations.
    fn chosen_index(&mut self) {
        let value = format!("{PHASE}; CONST 20; LSH");
        let mut index = value.clone();
        for _ in 0..self.below(3) {
            index += "; CONST 3; ADD; CONST 1; RSHU";
        }
        let tests = |this: &mut Self, other: &str| emit!(this, "{value}; CONST 8; GTU {other}");
        let chosen = self.either(tests, [&index, "CONST 5"]);
        self.note(|this| emit!(this, "{chosen}; CONST globals; ADD; LOAD1"));
    }

    /// A word is loaded before a loop that uses it. Either both ways of a branch lead to that load,
    /// or one way leads back to it from within the loop.
    fn arm_before_a_loop(&mut self) {
        let [load, top, even, end] = [(); 4].map(|()| self.label());
        let copy = format!("LOCAL {}", self.scalar());
        let is_reloaded = self.one_in(2);
        emit!(
            self,
            "CONST visits; LOAD4; CONST 3; MODU; CONST 0; EQ {load}; {load}:"
        );
        emit!(self, "{copy}; CONST globals; LOAD4; STORE4; {top}:");
        // A loop that began with the test for leaving it would be inverted.
        emit!(
            self,
            "CONST visits; LOAD4; CONST 1; BAND; CONST 0; EQ {even}"
        );
        self.accumulate("CONST globals", "CONST 1");
        // After a trap nothing is known of memory, so no word goes round the loop in a phi.
        emit!(
            self,
            "{even}:; {copy}; LOAD4; ARG 8; CONST 0; ARG 12; CONST 0; ARG 16"
        );
        self.accumulate("CONST visits", "CONST 1");
        emit!(self, "CONST trap({}); CALL; POP", host::LOG);
        emit!(self, "{PHASE}; CONST 0; EQ {end}");
        if is_reloaded {
            emit!(self, "{PHASE}; CONST 2; EQ {load}");
        }
        emit!(self, "CONST {top}; JUMP; {end}:");
    }
}
