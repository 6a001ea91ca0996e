//! Integer division. A guard has ruled out a divisor of zero, and nothing else here may trap.

use super::Emitter;
use crate::ir;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use qvm_core::Opcode;

impl Emitter<'_> {
    /// A quotient or a remainder.
    pub(super) fn divide(
        &mut self,
        opcode: Opcode,
        dividend: ir::Value,
        divisor: ir::Value,
    ) -> Value {
        let a = self.int(dividend);
        let b = self.int(divisor);
        let constant = self.body.constant(divisor);
        let Some(constant) = constant.filter(|constant| constant.unsigned_abs() > 1) else {
            return match opcode {
                Opcode::DivU => self.builder.ins().udiv(a, b),
                Opcode::ModU => self.builder.ins().urem(a, b),
                Opcode::ModI => self.builder.ins().srem(a, b),
                _ => self.wrapping_quotient(a, b),
            };
        };
        let quotient = match opcode {
            Opcode::DivI | Opcode::ModI => self.signed_quotient(a, constant),
            _ => self.unsigned_quotient(a, constant as u32),
        };
        if matches!(opcode, Opcode::DivI | Opcode::DivU) {
            return quotient;
        }
        let whole = self.builder.ins().imul(quotient, b);
        self.builder.ins().isub(a, whole)
    }

    /// `i32::MIN / -1` would trap, so a division by -1 becomes `-a / 1`.
    fn wrapping_quotient(&mut self, a: Value, b: Value) -> Value {
        let negated = self.builder.ins().ineg(a);
        let one = self.word(1);
        let mut if_minus_one = |instead, usual| {
            let is_minus_one = self.builder.ins().icmp_imm_s(IntCC::Equal, b, -1);
            self.builder.ins().select(is_minus_one, instead, usual)
        };
        let dividend = if_minus_one(negated, a);
        let divisor = if_minus_one(one, b);
        self.builder.ins().sdiv(dividend, divisor)
    }

    /// Division by multiplication, after Granlund and Montgomery (1994).
    fn signed_quotient(&mut self, a: Value, divisor: i32) -> Value {
        let magnitude = u64::from(divisor.unsigned_abs());
        let shift = 31 + magnitude.next_power_of_two().ilog2();
        let wide = self.builder.ins().sextend(I64, a);
        let multiplier = self.wide(((1 << shift) / magnitude + 1) as i64);
        let product = self.builder.ins().imul(wide, multiplier);
        let floor = self.builder.ins().sshr_imm_u(product, i64::from(shift));
        let floor = self.builder.ins().ireduce(I32, floor);
        // -1 for a negative dividend, whose quotient rounds up.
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
}
