//! Sends each operation to the code that emits it.

use super::{Cold, Emitter, Flush, HOST};
use crate::ir::{self, Consequence, Op, Variable};
use crate::layout::Context;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

impl Emitter<'_> {
    /// Emits an operation, and returns its result if it has one.
    pub(super) fn op(&mut self, value: ir::Value) -> Option<Value> {
        match self.body[value] {
            // These are made where they are used, or by the block.
            Op::Const(_) | Op::Frame(_) | Op::Phi => {}
            Op::Forget(_) | Op::Assume(..) | Op::Claim(_) | Op::Entered(_) | Op::Hint(..) => {}
            Op::Binary(..) if self.is_put_off(value) => {}
            Op::Save(variable, value) => self.save(variable, value),
            Op::Flush(place, value) => self.flushes.push(Flush { place, value }),
            Op::Check(word, pointer, site) => return Some(self.check(word, pointer, site)),
            Op::Parameter(word) => return Some(self.parameters[usize::from(word)]),
            Op::Resumed(variable) => {
                return Some(self.load_context(I32, Context::variable(variable)));
            }
            Op::Get(variable) => return Some(self.get_variable(variable)),
            Op::Set(variable, a) => self.set_variable(variable, a),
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
            Op::Guard(test, Consequence::Wrong(guess), site) => {
                let failed = self.defer_resuming(site, Some(guess));
                let condition = self.test(test);
                self.leave_if(condition, failed);
            }
            Op::Guard(test, consequence, site) => {
                let condition = self.test(test);
                self.divert_if(condition, Cold::Fail(consequence, site));
            }
            Op::Charge(units, site) => self.charge(units, site),
            Op::Count(block) => self.count(block),
            Op::Poll(site) => self.poll(site),
            Op::CheckJump(target, site) => self.check_jump(target, site),
            Op::Call(callee, arguments, site) => return Some(self.call(callee, arguments, site)),
            Op::Direct(number, arguments, site) => {
                return Some(self.direct_trap(value, number, &arguments, site));
            }
            Op::Trap(number, first, site) => return Some(self.trap(number, first, site)),
        }
        None
    }

    /// The block is one of the program's, and each of those has a count.
    fn count(&mut self, block: u32) {
        let counts = self.load_context(I64, Context::COUNTS);
        let offset = i32::try_from(8 * u64::from(block)).expect("there are at most 2^28 blocks");
        let before = self.builder.ins().load(I64, HOST, counts, offset);
        let after = self.builder.ins().iadd_imm_s(before, 1);
        self.builder.ins().store(HOST, after, counts, offset);
    }

    pub(super) fn get_variable(&mut self, variable: Variable) -> Value {
        let slot = self
            .variables
            .expect("a body with variables has a slot for them");
        self.builder
            .ins()
            .stack_load(I64, I32, slot, 4 * variable.0 as i32)
    }

    fn set_variable(&mut self, variable: Variable, value: ir::Value) {
        let slot = self
            .variables
            .expect("a body with variables has a slot for them");
        let value = self.int(value);
        self.builder
            .ins()
            .stack_store(I64, value, slot, 4 * variable.0 as i32);
    }
}
