//! Expressions and conditions. Each expression pushes one operand.

use super::{COUNTERS, Generator};

const SMALL: &[i32] = &[0, 1, 2, 3, 4, 7, 8, -1, -2, 5, 10, 15, 16, 31, 32, 33];
const EDGES: &[i32] = &[
    i32::MIN,
    i32::MAX,
    127,
    128,
    255,
    256,
    -128,
    -129,
    0x7fff,
    0x8000,
    0xffff,
    -0x8000,
    -4,
    i32::MIN + 1,
    0x1_0000,
    641,
];
const FLOATS: &[u32] = &[
    0x3f80_0000, // 1
    0xbf80_0000, // -1
    0x3f00_0000, // 0.5
    0xc020_0000, // -2.5
    0x8000_0000, // -0
    0x7f80_0000, // infinity
    0xff80_0000,
    0x7fc0_0000, // NaNs, quiet and signalling
    0xffc0_0001,
    0x7f80_0001,
    0x4f00_0000, // 2^31, and its neighbours
    0x4eff_ffff,
    0xcf00_0000,
    0xcf00_0001,
    0x0000_0001, // subnormal
    0x7f7f_ffff,
];

pub(super) const INTEGER_TESTS: &[&str] = &[
    "EQ", "NE", "LTI", "LEI", "GTI", "GEI", "LTU", "LEU", "GTU", "GEU",
];
pub(super) const FLOAT_TESTS: &[&str] = &["LTF", "GTF", "LEF", "GEF", "EQF", "NEF"];

impl Generator<'_, '_> {
    pub(super) fn constant(&mut self) -> i32 {
        match self.below(8) {
            0..=3 => self.pick(SMALL),
            4 | 5 => self.pick(EDGES),
            6 => self.pick(FLOATS) as i32,
            _ => self.input.arbitrary().unwrap_or(0),
        }
    }

    fn leaf(&mut self) {
        match self.below(8) {
            0 => emit!(self, "CONST {}", self.constant()),
            1 if self.scope.loops > 0 => {
                emit!(
                    self,
                    "LOCAL {}; LOAD4",
                    COUNTERS + 4 * self.below(self.scope.loops)
                )
            }
            2 => emit!(self, "LOCAL {}; LOAD4", self.scope.tested),
            3 | 4 if self.parameters() > 1 => {
                let word = 1 + self.below(self.parameters() - 1);
                emit!(self, "LOCAL {}; LOAD4", self.parameter_offset(word));
            }
            5 | 6 => emit!(self, "CONST globals+{}; LOAD4", 4 * self.below(8)),
            _ => emit!(self, "LOCAL {}; LOAD4", self.scalar()),
        }
    }

    pub(super) fn expression(&mut self, depth: u32) {
        if depth == 0 || self.scope.nesting > 8 {
            return self.leaf();
        }
        self.scope.nesting += 1;
        match self.below(19) {
            0 => self.leaf(),
            1..=3 => {
                let width = self.address();
                emit!(self, "LOAD{width}");
                if self.one_in(6) {
                    emit!(self, "CONST {}; ADD", self.constant());
                }
                if width < 4 && self.one_in(2) {
                    emit!(self, "SEX{}", self.pick(&[8 * width, 8 * width, 8, 16]));
                }
            }
            4..=7 => {
                self.expression(depth - 1);
                if self.one_in(2) {
                    emit!(self, "CONST {}", self.constant())
                } else {
                    self.expression(depth - 1)
                }
                let operations = [
                    "ADD", "SUB", "MULI", "BAND", "BOR", "BXOR", "LSH", "RSHI", "RSHU", "MULU",
                    "ADD",
                ];
                emit!(self, "{}", self.pick(&operations));
            }
            8 => self.division(depth - 1),
            9 => {
                self.expression(depth - 1);
                emit!(
                    self,
                    "{}",
                    self.pick(&["NEGI", "BCOM", "SEX8", "SEX16", "UNDEF", "IGNORE", "BREAK"])
                );
            }
            10 | 11 => self.float(depth),
            12 => {
                self.float(depth - 1);
                emit!(self, "CVFI");
            }
            13 => self.choice(depth - 1),
            14 => self.narrowed(),
            15 => self.overtaken_load(),
            _ if self.scope.may_call => self.call(),
            _ => self.leaf(),
        }
        self.scope.nesting -= 1;
    }

    /// A local is loaded, and changes while its old value waits on the stack.
    fn overtaken_load(&mut self) {
        let local = format!("LOCAL {}", self.scalar());
        emit!(self, "{local}; LOAD4; {local}");
        match self.below(4) {
            0 => emit!(self, "CONST text; BLOCK_COPY 4"),
            1 if self.wild => emit!(
                self,
                "ARG 8; CONST 85; ARG 12; CONST 4; ARG 16; CONST trap(100); CALL; POP"
            ),
            _ => {
                self.narrowed();
                emit!(self, "STORE{}", self.pick(&[4, 4, 2, 1]));
            }
        }
    }

    /// A value with known bounds, and then arithmetic that must keep track of them.
    pub(super) fn narrowed(&mut self) {
        self.leaf();
        let narrowings = [
            "CONST 15; BAND",
            "SEX8",
            "CONST 28; RSHU",
            "CONST 27; RSHI",
            "CONST 9; MODI",
            "CONST 7; MODU",
            "CONST 255; BAND",
        ];
        emit!(self, "{}", self.pick(&narrowings));
        for _ in 0..self.below(3) {
            let operations = [
                "ADD", "LSH", "MULI", "SUB", "DIVI", "MODI", "BAND", "RSHI", "RSHU", "BOR", "BXOR",
                "DIVU",
            ];
            let (constant, operation) = (
                self.pick(&[1, 2, 3, 4, -1, -3, 8, 24, 31, 127]),
                self.pick(&operations),
            );
            emit!(self, "CONST {constant}; {operation}");
        }
    }

    fn division(&mut self, depth: u32) {
        self.expression(depth);
        match self.below(24) {
            0..=11 => emit!(
                self,
                "CONST {}",
                Some(self.constant())
                    .filter(|&divisor| divisor != 0)
                    .unwrap_or(-1)
            ),
            23 => self.expression(depth),
            _ => {
                self.expression(depth);
                emit!(self, "CONST 1; BOR");
            }
        }
        emit!(self, "{}", self.pick(&["DIVI", "MODI", "DIVU", "MODU"]));
    }

    pub(super) fn float(&mut self, depth: u32) {
        match self.below(if depth == 0 { 3 } else { 8 }) {
            0 => emit!(self, "CONST {:#x}", self.pick(FLOATS)),
            1 => self.leaf(),
            2 => {
                self.leaf();
                emit!(self, "CVIF");
            }
            3 => {
                self.float(depth - 1);
                emit!(self, "NEGF");
            }
            _ => {
                self.float(depth - 1);
                self.float(depth - 1);
                emit!(self, "{}", self.pick(&["ADDF", "MULF", "SUBF", "DIVF"]));
            }
        }
    }

    /// Branches to `label` on some condition.
    pub(super) fn branch(&mut self, label: &str, depth: u32) {
        let tests = match self.below(4) {
            0 | 1 => {
                self.scope.tested = self.scalar();
                emit!(
                    self,
                    "LOCAL {}; LOAD4; CONST {}",
                    self.scope.tested,
                    self.constant()
                );
                INTEGER_TESTS
            }
            2 => {
                self.expression(depth);
                self.expression(depth);
                INTEGER_TESTS
            }
            _ => {
                self.float(depth.min(1));
                self.float(depth.min(1));
                FLOAT_TESTS
            }
        };
        emit!(self, "{} {label}", self.pick(tests));
    }

    /// `c ? a : b` through a temporary, as lcc does it, with whatever is below still on the stack.
    pub(super) fn choice(&mut self, depth: u32) {
        let (other, end, temporary) = (self.label(), self.label(), self.scalar());
        let kind = self.below(4);
        let extremes = [self.scalar(), self.scalar()];
        if kind == 3 {
            let test = self.pick(FLOAT_TESTS);
            emit!(
                self,
                "LOCAL {}; LOAD4; LOCAL {}; LOAD4; {test} {other}",
                extremes[0],
                extremes[1]
            );
        } else {
            self.branch(&other, depth);
        }
        let flipped = usize::from(self.one_in(2));
        for arm in 0..2 {
            emit!(self, "LOCAL {temporary}");
            match kind {
                0 | 1 => emit!(self, "CONST {}", arm ^ flipped),
                2 => self.expression(depth),
                _ => emit!(self, "LOCAL {}; LOAD4", extremes[arm ^ flipped]),
            }
            emit!(self, "STORE4");
            if arm == 0 {
                emit!(self, "CONST {end}; JUMP; {other}:")
            } else {
                emit!(self, "{end}:")
            }
        }
        emit!(self, "LOCAL {temporary}; LOAD4");
    }
}
