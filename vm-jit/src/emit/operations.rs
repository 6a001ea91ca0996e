//! Sends each operation to the code that emits it.

use super::{Cold, Emitter};
use crate::ir::{self, Op};
use crate::runtime::Context;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

impl Emitter<'_> {
    pub(super) fn op(&mut self, value: ir::Value) -> Option<Value> {
        match self.body[value] {
            // These are made where they are used, or by the block.
            Op::Const(_) | Op::Frame(_) | Op::Phi => {}
            Op::Forget(_) | Op::Assume(..) | Op::Claim(_) => {}
            Op::Parameter(word) => {
                let parameter = self.parameters[usize::from(word)];
                let wide = self.type_of(parameter) == I64;
                return Some(if wide {
                    self.builder.ins().ireduce(I32, parameter)
                } else {
                    parameter
                });
            }
            Op::Resumed(variable) => {
                return Some(self.load_context(I32, Context::variable(variable)));
            }
            Op::Get(variable) => {
                return Some(self.builder.ins().stack_load(
                    I64,
                    I32,
                    self.variables?,
                    4 * variable.0 as i32,
                ));
            }
            Op::Set(variable, a) => {
                let a = self.int(a);
                self.builder
                    .ins()
                    .stack_store(I64, a, self.variables?, 4 * variable.0 as i32);
            }
            Op::Unary(opcode, a) => return Some(self.unary(opcode, a)),
            Op::Binary(opcode, a, b) => return Some(self.binary(value, opcode, a, b)),
            Op::Select(test, yes, no) => return Some(self.select(value, test, yes, no)),
            Op::Maths(builtin, a, b) => return Some(self.maths(value, builtin, a, b)),
            Op::Load(place) => return Some(self.load(value, place)),
            Op::Store(place, stored) => self.store(place, stored),
            Op::Move(to, from) => self.move_bytes(to, from),
            Op::Fill(to, byte) => self.fill_bytes(to, byte),
            Op::Bulk(builtin, arguments, site) => self.bulk(builtin, arguments, site),
            Op::Observed(number, arguments, site) => {
                return Some(self.observed(number, arguments, site));
            }
            Op::Guard(test, failure, site) => {
                let condition = self.test(test);
                self.guard(condition, Cold::Fail(failure, site));
            }
            Op::Charge(units, site) => self.charge(units, site),
            Op::Poll(site) => self.poll(site),
            Op::CheckJump(target, site) => self.check_jump(target, site),
            Op::Call(callee, arguments, site) => return Some(self.call(callee, arguments, site)),
            Op::Trap(number, site) => return Some(self.trap(number, site)),
        }
        None
    }
}
