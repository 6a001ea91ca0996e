//! Folding, strength reduction and reuse of pure operations.
//!
//! Constants move outwards and to the right, so that an address ends as `x + constant`. Float
//! arithmetic is never rewritten.
//!
//! ```text
//! v1 = ADD v0, 3
//! v2 = MULI v1, 4                  v1 = LSH v0, 2
//! v3 = ADD 100, v2                 v2 = ADD v1, 112
//! ```

use super::comparisons::{holds, swapped};
use super::interval::Interval;
use super::pass::{Definition, Expression, Pass};
use crate::ir::{Op, Test, Value};
use qvm_core::Opcode::{
    self, Add, BAnd, BOr, BXor, DivI, DivU, Lsh, ModI, ModU, MulI, RshI, RshU, Sub,
};

fn commutes(opcode: Opcode) -> bool {
    matches!(opcode, Add | MulI | BAnd | BOr | BXor)
}

/// The result of an operation on two constants. `None` if it is one on floats.
fn fold(opcode: Opcode, a: i32, b: i32) -> Option<i32> {
    Some(match opcode {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        MulI => a.wrapping_mul(b),
        // The guard before this has already failed.
        DivI | DivU | ModI | ModU if b == 0 => 0,
        DivI => a.wrapping_div(b),
        ModI => a.wrapping_rem(b),
        DivU => (a as u32 / b as u32) as i32,
        ModU => (a as u32 % b as u32) as i32,
        BAnd => a & b,
        BOr => a | b,
        BXor => a ^ b,
        Lsh => a.wrapping_shl(b as u32),
        RshI => a.wrapping_shr(b as u32),
        RshU => (a as u32).wrapping_shr(b as u32) as i32,
        _ => return None,
    })
}

impl Pass<'_> {
    /// The operation's earlier copy, if one is in reach, or else a new one.
    fn pure(&mut self, key: Expression, op: Op, interval: Interval) -> Value {
        if !self.is_global() {
            return self.append(op, Interval::ANY);
        }
        if let Some(constant) = interval.single() {
            return self.constant(constant);
        }
        if let Some(&Definition { value, block }) = self.expressions.get(&key)
            && self.is_dominated_by(block)
        {
            // Branches since then may have narrowed its operands.
            let before = self.interval(value);
            if !interval.contains(before) {
                let bound = self.claimed_bound(value, interval.meet(before));
                self.known.set_bound(bound);
            }
            return value;
        }
        let value = self.append(op, interval);
        let block = self.block;
        self.expressions.insert(key, Definition { value, block });
        value
    }

    pub fn unary(&mut self, opcode: Opcode, a: Value) -> Value {
        let interval = Interval::unary(opcode, self.interval(a));
        match (opcode, self.out[a]) {
            (Opcode::Sex8, Op::Const(c)) => self.constant((c as i8).into()),
            (Opcode::Sex16, Op::Const(c)) => self.constant((c as i16).into()),
            (Opcode::NegI, Op::Const(c)) => self.constant(c.wrapping_neg()),
            (Opcode::BCom, Op::Const(c)) => self.constant(!c),
            (Opcode::NegF, Op::Const(c)) => self.constant(c ^ i32::MIN),
            (Opcode::CvIF, Op::Const(c)) => self.constant((c as f32).to_bits() as i32),
            (Opcode::Sex8 | Opcode::Sex16, _) if interval.contains(self.interval(a)) => a,
            (Opcode::Sex8, _) if let Some(wide) = self.before_masking(a, 0xff) => {
                self.unary(opcode, wide)
            }
            (Opcode::Sex16, _) if let Some(wide) = self.before_masking(a, 0xffff) => {
                self.unary(opcode, wide)
            }
            _ => self.pure(Expression(opcode, a, a), Op::Unary(opcode, a), interval),
        }
    }

    /// `x`, if `value` is `x & mask` with all of `bits` in the mask.
    pub fn before_masking(&self, value: Value, bits: i32) -> Option<Value> {
        let (wide, mask) = self.split(BAnd, value)?;
        ((mask & bits) == bits).then_some(wide)
    }

    /// The operands of `value`, if it is `x opcode constant`.
    pub fn split(&self, opcode: Opcode, value: Value) -> Option<(Value, i32)> {
        match self.out[value] {
            Op::Binary(found, x, constant) if found == opcode => {
                Some((x, self.out.constant(constant)?))
            }
            _ => None,
        }
    }

    pub fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let natural = self.interval(a).is_natural() && self.interval(b).is_natural();
        let opcode = match opcode {
            Opcode::MulU => MulI,
            DivI if natural => DivU,
            ModI if natural => ModU,
            _ => opcode,
        };
        if let Some(simpler) = self.simplify(opcode, a, b) {
            return simpler;
        }
        let interval = Interval::binary(opcode, self.interval(a), self.interval(b));
        let key = if commutes(opcode) {
            Expression(opcode, a.min(b), a.max(b))
        } else {
            Expression(opcode, a, b)
        };
        self.pure(key, Op::Binary(opcode, a, b), interval)
    }

    /// `a opcode constant`.
    pub fn apply(&mut self, opcode: Opcode, a: Value, constant: i32) -> Value {
        let b = self.constant(constant);
        self.binary(opcode, a, b)
    }

    /// A better way to make `a opcode b`, if there is one.
    fn simplify(&mut self, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
        let simpler = match (self.out[a], self.out[b]) {
            (Op::Const(a), Op::Const(b)) => fold(opcode, a, b).map(|folded| self.constant(folded)),
            (_, Op::Const(constant)) => self.with_constant(opcode, a, constant),
            (Op::Const(_), _) if commutes(opcode) => Some(self.binary(opcode, b, a)),
            (Op::Frame(a), Op::Frame(b)) if opcode == Sub => Some(self.constant(a.wrapping_sub(b))),
            // A frame address goes on the left.
            (Op::Frame(_), _) => None,
            (_, Op::Frame(_)) if opcode == Add => Some(self.binary(Add, b, a)),
            _ => None,
        };
        if simpler.is_none() && opcode == Add {
            return self.hoist_constants(a, b);
        }
        simpler
    }

    /// `(x + c) + (y + d)` is `(x + y) + (c + d)`.
    fn hoist_constants(&mut self, a: Value, b: Value) -> Option<Value> {
        let left = self.split(Add, a);
        let right = self.split(Add, b);
        if left.is_none() && right.is_none() {
            return None;
        }
        let (x, c) = left.unwrap_or((a, 0));
        let (y, d) = right.unwrap_or((b, 0));
        let sum = self.binary(Add, x, y);
        Some(self.apply(Add, sum, c.wrapping_add(d)))
    }

    /// A better way to make `a opcode c`. The first rule that fits is used.
    fn with_constant(&mut self, opcode: Opcode, a: Value, c: i32) -> Option<Value> {
        let is_power = (c as u32).is_power_of_two();
        let exponent = c.trailing_zeros() as i32;
        Some(match (opcode, c) {
            // Constants that do nothing, or that leave nothing.
            (Lsh | RshI | RshU, ..0 | 32..) => self.apply(opcode, a, c & 31),
            (Add | BOr | BXor | Lsh | RshI | RshU, 0) | (MulI | DivI | DivU, 1) | (BAnd, -1) => a,
            (MulI | BAnd | DivI | DivU | ModI | ModU, 0) | (ModI, 1 | -1) => self.constant(0),
            (MulI | DivI, -1) => self.unary(Opcode::NegI, a),

            // Two constants become one.
            (Sub, _) => self.apply(Add, a, c.wrapping_neg()),
            (Add, _) if let Op::Frame(offset) = self.out[a] => self.frame(offset.wrapping_add(c)),
            _ if commutes(opcode)
                && let Some((x, inner)) = self.split(opcode, a) =>
            {
                self.apply(opcode, x, fold(opcode, inner, c)?)
            }

            // Powers of two.
            (MulI, _) if is_power => self.apply(Lsh, a, exponent),
            (DivU, _) if is_power => self.apply(RshU, a, exponent),
            (ModU, _) if is_power => self.apply(BAnd, a, c.wrapping_sub(1)),

            // `(x + inner) * c` is `x * c + inner * c`.
            (Lsh | MulI, _) if let Some((x, inner)) = self.split(Add, a) => {
                let scaled = self.apply(opcode, x, c);
                self.apply(Add, scaled, fold(opcode, inner, c)?)
            }
            (Lsh, _)
                if let Some((x, inner)) = self.split(Lsh, a)
                    && inner + c < 32 =>
            {
                self.apply(Lsh, x, inner + c)
            }
            (RshU, _) => self.unshifted(a, c)?,
            (BAnd, _) => self.without_mask(a, c)?,
            _ => return None,
        })
    }

    /// `value & mask`, if the mask keeps all the bits that the value can have, or none of them.
    fn without_mask(&mut self, value: Value, mask: i32) -> Option<Value> {
        let interval = self.interval(value);
        if !interval.is_natural() {
            return None;
        }
        let possible = interval.possible_bits();
        match mask & possible {
            0 => Some(self.constant(0)),
            kept if kept == possible => Some(value),
            _ => None,
        }
    }

    /// `x`, if `value` is `x << count` and no bits were lost.
    fn unshifted(&self, value: Value, count: i32) -> Option<Value> {
        let (x, inner) = self.split(Lsh, value)?;
        let shifted = Interval::binary(Lsh, self.interval(x), Interval::only(count));
        (inner == count && shifted.is_natural()).then_some(x)
    }

    /// Puts a constant on the right, where it can be an immediate.
    pub fn simplify_test(&self, test @ Test(opcode, a, b): Test) -> Test {
        if !test.is_float() && self.out.constant(a).is_some() {
            Test(swapped(opcode), b, a)
        } else {
            test
        }
    }

    /// Whether a test holds, if that is certain.
    pub fn decide(&self, test @ Test(opcode, a, b): Test) -> Option<bool> {
        match (self.out.constant(a), self.out.constant(b)) {
            _ if test.is_float() => None,
            (Some(a), Some(b)) => holds(opcode, a, b),
            _ if a == b => holds(opcode, 0, 0),
            _ => self.interval(a).compare(opcode, self.interval(b)),
        }
    }
}
