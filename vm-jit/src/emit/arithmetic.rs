//! Arithmetic. Nothing here may trap: the runtime has no signal handlers.

use super::Emitter;
use crate::ir::{self, Op};
use crate::layout::Context;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F32X4, I8, I16, I32, I32X4, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use qvm_core::{Builtin, FloatToInt, Opcode, rules};
use target_lexicon::Architecture;

impl Emitter<'_> {
    pub(super) fn unary(&mut self, opcode: Opcode, operand: ir::Value) -> Value {
        let takes_float = matches!(opcode, Opcode::NegF | Opcode::CvFI);
        let a = self.get(operand, if takes_float { F32 } else { I32 });
        match opcode {
            // The load has already extended it.
            Opcode::Sex8 | Opcode::Sex16 if self.types.is_signed_load(operand) => a,
            Opcode::Sex8 => self.sign_extend(I8, a),
            Opcode::Sex16 => self.sign_extend(I16, a),
            Opcode::NegI => self.builder.ins().ineg(a),
            Opcode::BCom => self.builder.ins().bnot(a),
            Opcode::NegF => self.builder.ins().fneg(a),
            Opcode::CvIF => self.builder.ins().fcvt_from_sint(F32, a),
            _ => self.float_to_int(a),
        }
    }

    fn sign_extend(&mut self, from: Type, a: Value) -> Value {
        let narrow = self.builder.ins().ireduce(from, a);
        self.builder.ins().sextend(I32, narrow)
    }

    fn float_to_int(&mut self, a: Value) -> Value {
        match self.unit.program.config().float_to_int {
            FloatToInt::Round => {
                let rounded = self.round(a);
                self.truncate(rounded)
            }
            FloatToInt::Saturate => self.builder.ins().fcvt_to_sint_sat(I32, a),
            FloatToInt::RoundWide => {
                let rounded = self.round(a);
                let wide = self.builder.ins().fcvt_to_sint_sat(I64, rounded);
                self.builder.ins().ireduce(I32, wide)
            }
            _ => self.truncate(a),
        }
    }

    /// To the nearest whole number, and to even from a half.
    fn round(&mut self, a: Value) -> Value {
        if self.unit.isa.has_round() {
            return self.builder.ins().nearest(a);
        }
        // From 2^23 on a float has no fraction, so adding that much rounds it.
        let whole = self.builder.ins().f32const(8_388_608.0);
        let magnitude = self.builder.ins().fabs(a);
        let shifted = self.builder.ins().fadd(magnitude, whole);
        let rounded = self.builder.ins().fsub(shifted, whole);
        let signed = self.builder.ins().fcopysign(rounded, a);
        let has_fraction = self.builder.ins().fcmp(FloatCC::LessThan, magnitude, whole);
        self.builder.ins().select(has_fraction, signed, a)
    }

    /// NaN and values out of range give `i32::MIN`, as x86 does by itself.
    fn truncate(&mut self, a: Value) -> Value {
        if self.unit.isa.triple().architecture == Architecture::X86_64 {
            let vector = self.builder.ins().splat(F32X4, a);
            let converted = self.builder.ins().x86_cvtt2dq(I32X4, vector);
            // By way of a float lane, which takes one instruction fewer.
            let lanes = self.bitcast(F32X4, converted);
            let lane = self.builder.ins().extractlane(lanes, 0);
            return self.bitcast(I32, lane);
        }
        let saturated = self.builder.ins().fcvt_to_sint_sat(I32, a);
        let indefinite = self.word(i32::MIN);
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
        match opcode {
            Opcode::DivI | Opcode::DivU | Opcode::ModI | Opcode::ModU => self.divide(opcode, a, b),
            Opcode::AddF | Opcode::SubF | Opcode::MulF | Opcode::DivF => {
                let result = self.float_binary(opcode, a, b);
                self.canonical(value, result)
            }
            Opcode::BOr if let Some((word, count)) = self.rotation(a, b) => {
                let word = self.int(word);
                let count = self.word(count);
                self.builder.ins().rotl(word, count)
            }
            _ => self.integer_binary(opcode, a, b),
        }
    }

    /// The word and the count, if two shifts together rotate a word to the left.
    fn rotation(&self, a: ir::Value, b: ir::Value) -> Option<(ir::Value, i32)> {
        let shift = |opcode, value| match self.body[value] {
            Op::Binary(found, word, count) if found == opcode => {
                Some((word, self.body.constant(count)?))
            }
            _ => None,
        };
        let (word, left) = shift(Opcode::Lsh, a).or_else(|| shift(Opcode::Lsh, b))?;
        let right = shift(Opcode::RshU, a).or_else(|| shift(Opcode::RshU, b))?;
        (right == (word, 32 - left)).then_some((word, left))
    }

    fn integer_binary(&mut self, opcode: Opcode, a: ir::Value, b: ir::Value) -> Value {
        let a = self.int(a);
        let b = self.int(b);
        let ins = self.builder.ins();
        match opcode {
            Opcode::Add => ins.iadd(a, b),
            Opcode::Sub => ins.isub(a, b),
            Opcode::BAnd => ins.band(a, b),
            Opcode::BOr => ins.bor(a, b),
            Opcode::BXor => ins.bxor(a, b),
            Opcode::Lsh => ins.ishl(a, b),
            Opcode::RshI => ins.sshr(a, b),
            Opcode::RshU => ins.ushr(a, b),
            _ => ins.imul(a, b),
        }
    }

    fn float_binary(&mut self, opcode: Opcode, mut a: ir::Value, mut b: ir::Value) -> Value {
        // A constant on the right can be a memory operand.
        if matches!(opcode, Opcode::AddF | Opcode::MulF) && self.body.constant(a).is_some() {
            std::mem::swap(&mut a, &mut b);
        }
        // Cranelift would rather have a load as that operand, and then makes the constant slowly.
        let is_of_load = matches!(self.body[a], Op::Load(_));
        let a = self.get(a, F32);
        let b = if is_of_load {
            self.get(b, F32)
        } else {
            self.float_operand(b)
        };
        let ins = self.builder.ins();
        match opcode {
            Opcode::AddF => ins.fadd(a, b),
            Opcode::SubF => ins.fsub(a, b),
            Opcode::MulF => ins.fmul(a, b),
            _ => ins.fdiv(a, b),
        }
    }

    /// Replaces a NaN by the canonical one, if that is wanted and anything could tell.
    fn canonical(&mut self, value: ir::Value, result: Value) -> Value {
        if !self.unit.program.config().canonical_nans || !self.types.shows_nan_bits(value) {
            return result;
        }
        let vector = self.builder.ins().splat(F32X4, result);
        let is_number = self.builder.ins().fcmp(FloatCC::Equal, vector, vector);
        let nan = self.vector_constant(F32X4, rules::CANONICAL_NAN.to_le_bytes());
        self.select_lane(is_number, vector, nan)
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
                let b = self.get(b, F32);
                let code = self.load_context(I64, Context::maths(builtin));
                return self.call_code(code, &[a, b], F32, None);
            }
        };
        self.canonical(value, result)
    }
}
