//! Arithmetic and comparisons. Nothing here may trap: the runtime has no signal handlers.

use super::Emitter;
use crate::ir::{self, Test};
use crate::runtime::maths_function;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I8, I16, I32, I32X4, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use qvm_core::{Builtin, NanBranches, Opcode, rules};
use target_lexicon::Architecture;

impl Emitter<'_> {
    pub(super) fn test(&mut self, test @ Test(opcode, a, b): Test) -> Value {
        if !test.is_float() {
            let condition = match opcode {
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
            };
            let (a, b) = (self.int(a), self.int(b));
            return self.builder.ins().icmp(condition, a, b);
        }
        let (a, b) = (self.get(a, F32), self.get(b, F32));
        let mut compare = |condition| self.builder.ins().fcmp(condition, a, b);
        // Cranelift's aarch64 backend lacks the unordered comparisons, so they are spelled out.
        let ordered_opposite = match (opcode, self.unit.program.config().nan_branches) {
            (Opcode::GtF, _) => return compare(FloatCC::GreaterThan),
            (Opcode::GeF, _) => return compare(FloatCC::GreaterThanOrEqual),
            (Opcode::LtF, NanBranches::LegacyX86) => compare(FloatCC::GreaterThanOrEqual),
            (Opcode::LeF, NanBranches::LegacyX86) => compare(FloatCC::GreaterThan),
            (_, NanBranches::LegacyX86) => {
                let (less, greater) = (compare(FloatCC::LessThan), compare(FloatCC::GreaterThan));
                let differ = self.builder.ins().bor(less, greater);
                if opcode == Opcode::NeF {
                    return differ;
                }
                differ
            }
            (Opcode::EqF, _) => return compare(FloatCC::Equal),
            (Opcode::NeF, _) => return compare(FloatCC::NotEqual),
            (Opcode::LtF, _) => return compare(FloatCC::LessThan),
            _ => return compare(FloatCC::LessThanOrEqual),
        };
        self.builder
            .ins()
            .icmp_imm_u(IntCC::Equal, ordered_opposite, 0)
    }

    pub(super) fn select(
        &mut self,
        value: ir::Value,
        test: Test,
        yes: ir::Value,
        no: ir::Value,
    ) -> Value {
        let ty = self.chosen_type(value);
        let Test(opcode, a, b) = test;
        let ieee = self.unit.program.config().nan_branches == NanBranches::Ieee;
        let extremum = ty == F32 && ieee && ((yes, no) == (a, b) || (yes, no) == (b, a));
        if extremum && matches!(opcode, Opcode::LtF | Opcode::GtF) {
            // Cranelift finds minss and maxss only in `less < greater`, with the same values chosen.
            let (less, greater) = if opcode == Opcode::LtF {
                (a, b)
            } else {
                (b, a)
            };
            let (x, y) = (self.get(less, F32), self.get(greater, F32));
            let condition = self.builder.ins().fcmp(FloatCC::LessThan, x, y);
            let (yes, no) = if yes == less { (x, y) } else { (y, x) };
            return self.builder.ins().select(condition, yes, no);
        }
        let (yes, no) = match (self.body.constant(yes), self.body.constant(no)) {
            (Some(yes @ 0..=1), Some(no @ 0..=1)) if ty == I32 && yes != no => {
                let condition = self.test(test);
                let condition = if yes == 1 {
                    condition
                } else {
                    self.builder.ins().bxor_imm_u(condition, 1)
                };
                return self.builder.ins().uextend(I32, condition);
            }
            _ => (self.get(yes, ty), self.get(no, ty)),
        };
        let condition = self.test(test);
        self.builder.ins().select(condition, yes, no)
    }

    pub(super) fn unary(&mut self, opcode: Opcode, operand: ir::Value) -> Value {
        let a = self.get(
            operand,
            if matches!(opcode, Opcode::NegF | Opcode::CvFI) {
                F32
            } else {
                I32
            },
        );
        match opcode {
            Opcode::Sex8 | Opcode::Sex16 if self.types.is_signed_load(operand) => a,
            Opcode::Sex8 | Opcode::Sex16 => {
                let narrow = self
                    .builder
                    .ins()
                    .ireduce(if opcode == Opcode::Sex8 { I8 } else { I16 }, a);
                self.builder.ins().sextend(I32, narrow)
            }
            Opcode::NegI => self.builder.ins().ineg(a),
            Opcode::BCom => self.builder.ins().bnot(a),
            Opcode::NegF => self.builder.ins().fneg(a),
            Opcode::CvIF => self.builder.ins().fcvt_from_sint(F32, a),
            _ => self.truncate(a),
        }
    }

    /// CVFI: NaN and values out of range give `i32::MIN`, as x86 does by itself.
    fn truncate(&mut self, a: Value) -> Value {
        if self.unit.isa.triple().architecture == Architecture::X86_64 {
            let vector = self.builder.ins().splat(F32X4, a);
            let converted = self.builder.ins().x86_cvtt2dq(I32X4, vector);
            // By way of a float lane, which takes one instruction fewer.
            let lanes = self
                .builder
                .ins()
                .bitcast(F32X4, MemFlagsData::new(), converted);
            let lane = self.builder.ins().extractlane(lanes, 0);
            return self.builder.ins().bitcast(I32, MemFlagsData::new(), lane);
        }
        let (saturated, indefinite) = (
            self.builder.ins().fcvt_to_sint_sat(I32, a),
            self.word(i32::MIN),
        );
        let limit = self.builder.ins().f32const(2_147_483_648.0);
        let in_range = self.builder.ins().fcmp(FloatCC::LessThan, a, limit);
        self.builder.ins().select(in_range, saturated, indefinite)
    }

    pub(super) fn binary(
        &mut self,
        value: ir::Value,
        opcode: Opcode,
        a: ir::Value,
        b: ir::Value,
    ) -> Value {
        if matches!(
            opcode,
            Opcode::DivI | Opcode::DivU | Opcode::ModI | Opcode::ModU
        ) {
            return self.divide(opcode, a, b);
        }
        let float = matches!(
            opcode,
            Opcode::AddF | Opcode::SubF | Opcode::MulF | Opcode::DivF
        );
        let ty = if float { F32 } else { I32 };
        // A constant on the right can be a memory operand.
        let swap = matches!(opcode, Opcode::AddF | Opcode::MulF) && self.body.constant(a).is_some();
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let (a, b) = (self.get(a, ty), self.get(b, ty));
        let ins = self.builder.ins();
        let result = match opcode {
            Opcode::Add => ins.iadd(a, b),
            Opcode::Sub => ins.isub(a, b),
            Opcode::BAnd => ins.band(a, b),
            Opcode::BOr => ins.bor(a, b),
            Opcode::BXor => ins.bxor(a, b),
            Opcode::Lsh => ins.ishl(a, b),
            Opcode::RshI => ins.sshr(a, b),
            Opcode::RshU => ins.ushr(a, b),
            Opcode::AddF => ins.fadd(a, b),
            Opcode::SubF => ins.fsub(a, b),
            Opcode::MulF => ins.fmul(a, b),
            Opcode::DivF => ins.fdiv(a, b),
            _ => ins.imul(a, b),
        };
        if float {
            self.canonical(value, result)
        } else {
            result
        }
    }

    /// Replaces a NaN by the canonical one, if that is wanted and anything could tell.
    fn canonical(&mut self, value: ir::Value, result: Value) -> Value {
        if !self.unit.program.config().canonical_nans || !self.types.shows_nan_bits(value) {
            return result;
        }
        // A scalar select would be a branch.
        let vector = self.builder.ins().splat(F32X4, result);
        let is_number = self.builder.ins().fcmp(FloatCC::Equal, vector, vector);
        let mask = self
            .builder
            .ins()
            .bitcast(F32X4, MemFlagsData::new(), is_number);
        let nan = self.vector_constant(F32X4, rules::CANONICAL_NAN.to_le_bytes());
        let chosen = self.builder.ins().bitselect(mask, vector, nan);
        self.builder.ins().extractlane(chosen, 0)
    }

    fn divide(&mut self, opcode: Opcode, a: ir::Value, divisor: ir::Value) -> Value {
        let signed = matches!(opcode, Opcode::DivI | Opcode::ModI);
        let (a, b) = (self.int(a), self.int(divisor));
        let quotient = match (
            self.body.constant(divisor).filter(|c| c.unsigned_abs() > 1),
            opcode,
        ) {
            (Some(constant), _) if signed => self.signed_quotient(a, constant),
            (Some(constant), _) => self.unsigned_quotient(a, constant as u32),
            (None, Opcode::DivU) => return self.builder.ins().udiv(a, b),
            (None, Opcode::ModU) => return self.builder.ins().urem(a, b),
            (None, Opcode::ModI) => return self.builder.ins().srem(a, b),
            (None, _) => {
                // `i32::MIN / -1` would trap, so a division by -1 becomes `-a / 1`.
                let (negated, one) = (self.builder.ins().ineg(a), self.word(1));
                let [a, b] = [(negated, a), (one, b)].map(|(instead, usual)| {
                    let minus_one = self.builder.ins().icmp_imm_s(IntCC::Equal, b, -1);
                    self.builder.ins().select(minus_one, instead, usual)
                });
                return self.builder.ins().sdiv(a, b);
            }
        };
        if matches!(opcode, Opcode::DivI | Opcode::DivU) {
            return quotient;
        }
        let whole = self.builder.ins().imul(quotient, b);
        self.builder.ins().isub(a, whole)
    }

    /// Division by multiplication, after Granlund and Montgomery (1994).
    fn signed_quotient(&mut self, a: Value, divisor: i32) -> Value {
        let magnitude = u64::from(divisor.unsigned_abs());
        let shift = 31 + magnitude.next_power_of_two().ilog2();
        let (wide, multiplier) = (
            self.builder.ins().sextend(I64, a),
            self.wide(((1 << shift) / magnitude + 1) as i64),
        );
        let product = self.builder.ins().imul(wide, multiplier);
        let floor = self.builder.ins().sshr_imm_u(product, i64::from(shift));
        let floor = self.builder.ins().ireduce(I32, floor);
        let sign = self.builder.ins().sshr_imm_u(a, 31);
        if divisor > 0 {
            self.builder.ins().isub(floor, sign)
        } else {
            self.builder.ins().isub(sign, floor)
        }
    }

    /// With 64 bits of reciprocal, the high half of the product is exact for any 32-bit dividend.
    fn unsigned_quotient(&mut self, a: Value, divisor: u32) -> Value {
        let reciprocal = self.wide((u64::MAX / u64::from(divisor) + 1) as i64);
        let wide = self.builder.ins().uextend(I64, a);
        let quotient = self.builder.ins().umulhi(wide, reciprocal);
        self.builder.ins().ireduce(I32, quotient)
    }

    pub(super) fn maths(
        &mut self,
        value: ir::Value,
        builtin: Builtin,
        a: ir::Value,
        b: ir::Value,
    ) -> Value {
        let a = self.get(a, F32);
        let rounds = self.unit.isa.has_round();
        // These three are exact, so single precision gives what double would.
        let result = match builtin {
            Builtin::Sqrt => self.builder.ins().sqrt(a),
            Builtin::Floor if rounds => self.builder.ins().floor(a),
            Builtin::Ceil if rounds => self.builder.ins().ceil(a),
            _ => {
                let (b, code) = (self.get(b, F32), self.wide(maths_function(builtin) as i64));
                return self.call_code(code, &[a, b], F32, None);
            }
        };
        self.canonical(value, result)
    }
}
