//! Comparisons, and the selects that choose by them.

use super::Emitter;
use crate::ir::{self, Test};
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I32};
use cranelift_codegen::ir::{InstBuilder, Value};
use qvm_core::{NanBranches, Opcode};
use target_lexicon::Architecture;

fn integer_condition(opcode: Opcode) -> IntCC {
    match opcode {
        Opcode::Eq => IntCC::Equal,
        Opcode::Ne => IntCC::NotEqual,
        Opcode::LtI => IntCC::SignedLessThan,
        Opcode::LeI => IntCC::SignedLessThanOrEqual,
        Opcode::GtI => IntCC::SignedGreaterThan,
        Opcode::GeI => IntCC::SignedGreaterThanOrEqual,
        Opcode::LtU => IntCC::UnsignedLessThan,
        Opcode::LeU => IntCC::UnsignedLessThanOrEqual,
        Opcode::GtU => IntCC::UnsignedGreaterThan,
        _ => IntCC::UnsignedGreaterThanOrEqual,
    }
}

fn float_condition(opcode: Opcode) -> FloatCC {
    match opcode {
        Opcode::EqF => FloatCC::Equal,
        Opcode::NeF => FloatCC::NotEqual,
        Opcode::LtF => FloatCC::LessThan,
        Opcode::LeF => FloatCC::LessThanOrEqual,
        Opcode::GtF => FloatCC::GreaterThan,
        _ => FloatCC::GreaterThanOrEqual,
    }
}

impl Emitter<'_> {
    /// A value that is 1 if the test holds, and 0 if not.
    pub(super) fn test(&mut self, test @ Test(opcode, a, b): Test) -> Value {
        if !test.is_float() {
            let (a, b) = (self.int(a), self.int(b));
            return self.builder.ins().icmp(integer_condition(opcode), a, b);
        }
        // Cranelift swaps the operands of these two.
        let (a, b) = match opcode {
            Opcode::LtF | Opcode::LeF => (self.float_operand(a), self.get(b, F32)),
            _ => (self.get(a, F32), self.float_operand(b)),
        };
        if self.follows_ieee(test) {
            self.builder.ins().fcmp(float_condition(opcode), a, b)
        } else {
            self.contrary_float_test(opcode, a, b)
        }
    }

    /// Whether a NaN decides a float test as IEEE 754 would have it.
    fn follows_ieee(&self, Test(opcode, ..): Test) -> bool {
        let nan_branches = self.unit.program.config().nan_branches;
        nan_branches.takes(opcode) == NanBranches::Ieee.takes(opcode)
    }

    /// The test that differs from IEEE's only for a NaN.
    fn contrary_float_test(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let condition = match opcode {
            Opcode::EqF => FloatCC::UnorderedOrEqual,
            Opcode::NeF => FloatCC::OrderedNotEqual,
            Opcode::LtF => FloatCC::UnorderedOrLessThan,
            Opcode::LeF => FloatCC::UnorderedOrLessThanOrEqual,
            Opcode::GtF => FloatCC::UnorderedOrGreaterThan,
            _ => FloatCC::UnorderedOrGreaterThanOrEqual,
        };
        if self.unit.isa.triple().architecture == Architecture::X86_64 {
            return self.builder.ins().fcmp(condition, a, b);
        }
        // Cranelift's aarch64 backend has none of these conditions.
        let opposite = match opcode {
            Opcode::NeF => return self.less_or_greater(a, b),
            Opcode::EqF => self.less_or_greater(a, b),
            _ => self.builder.ins().fcmp(condition.complement(), a, b),
        };
        self.builder.ins().icmp_imm_u(IntCC::Equal, opposite, 0)
    }

    fn less_or_greater(&mut self, a: Value, b: Value) -> Value {
        let less = self.builder.ins().fcmp(FloatCC::LessThan, a, b);
        let greater = self.builder.ins().fcmp(FloatCC::GreaterThan, a, b);
        self.builder.ins().bor(less, greater)
    }

    pub(super) fn select(
        &mut self,
        value: ir::Value,
        test: Test,
        yes: ir::Value,
        no: ir::Value,
    ) -> Value {
        let ty = self.chosen_type(value);
        let is_ieee = test.is_float() && self.follows_ieee(test);
        if ty == F32 && is_ieee && test.picks_extremum(yes, no) {
            return self.extremum(test, yes);
        }
        let is_x86 = self.unit.isa.triple().architecture == Architecture::X86_64;
        if ty == F32 && is_ieee && is_x86 {
            return self.blend(test, yes, no);
        }
        match (ty, self.body.constant(yes), self.body.constant(no)) {
            (I32, Some(1), Some(0)) => {
                let holds = self.test(test);
                self.builder.ins().uextend(I32, holds)
            }
            (I32, Some(0), Some(1)) if !test.is_float() => {
                let Test(opcode, a, b) = test;
                let (a, b) = (self.int(a), self.int(b));
                let fails = self
                    .builder
                    .ins()
                    .icmp(integer_condition(opcode).complement(), a, b);
                self.builder.ins().uextend(I32, fails)
            }
            (I32, Some(0), Some(1)) => {
                let holds = self.test(test);
                let fails = self.builder.ins().bxor_imm_u(holds, 1);
                self.builder.ins().uextend(I32, fails)
            }
            _ => {
                let yes = self.get(yes, ty);
                let no = self.get(no, ty);
                let holds = self.test(test);
                self.builder.ins().select(holds, yes, no)
            }
        }
    }

    /// Chooses between floats with no branch.
    fn blend(&mut self, Test(opcode, a, b): Test, yes: ir::Value, no: ir::Value) -> Value {
        let [a, b, yes, no] = [a, b, yes, no].map(|value| self.lanes(value));
        let holds = self.builder.ins().fcmp(float_condition(opcode), a, b);
        self.select_lane(holds, yes, no)
    }

    /// The first lane of `yes` if that of `holds` is set, and else of `no`. On x86-64 a scalar
    /// select would be a branch.
    pub(super) fn select_lane(&mut self, holds: Value, yes: Value, no: Value) -> Value {
        let mask = self.bitcast(F32X4, holds);
        let chosen = self.builder.ins().bitselect(mask, yes, no);
        self.builder.ins().extractlane(chosen, 0)
    }

    /// A vector with a float in each lane.
    fn lanes(&mut self, value: ir::Value) -> Value {
        if let Some(bits) = self.body.constant(value) {
            return self.vector_constant(F32X4, bits.to_le_bytes());
        }
        let scalar = self.get(value, F32);
        self.builder.ins().splat(F32X4, scalar)
    }

    /// Chooses `yes`, which is one side of the test, or else the other side. Cranelift finds minss
    /// and maxss only in `less < greater`, with the very same values chosen.
    fn extremum(&mut self, Test(opcode, a, b): Test, yes: ir::Value) -> Value {
        let [less, greater] = if opcode == Opcode::LtF {
            [a, b]
        } else {
            [b, a]
        };
        let is_minimum = yes == less;
        let less = self.get(less, F32);
        let greater = self.get(greater, F32);
        let holds = self.builder.ins().fcmp(FloatCC::LessThan, less, greater);
        if is_minimum {
            self.builder.ins().select(holds, less, greater)
        } else {
            self.builder.ins().select(holds, greater, less)
        }
    }
}
