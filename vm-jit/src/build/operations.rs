//! Instructions that stay within their block.

use super::{Activation, Builder};
use crate::ir::{Consequence, Op, Place, Test, Value, low_bytes};
use qvm_core::{Bounds, Builtin, InstructionIndex, Meaning, Node, Opcode, rules};

impl<'a> Builder<'a> {
    pub(super) fn instruction(&mut self, active: &mut Activation<'a>, node: &Node, repeats: bool) {
        let Node {
            opcode,
            operand,
            meaning,
            ..
        } = *node;
        let result = match (opcode, opcode.pops()) {
            (Opcode::Push, _) => Some(self.constant(0)),
            (Opcode::Const, _) => Some(self.constant(operand)),
            (Opcode::Local, _) => Some(self.frame_address(active, operand)),
            (_, 0) => None,
            (_, 1) => {
                let value = active.pop();
                self.one_operand(active, node, value, repeats)
            }
            _ => {
                let (b, a) = (active.pop(), active.pop());
                self.two_operands(active, opcode, operand, meaning, a, b)
            }
        };
        active.stack.extend(result);
    }

    fn one_operand(
        &mut self,
        active: &mut Activation<'a>,
        node: &Node,
        a: Value,
        repeats: bool,
    ) -> Option<Value> {
        match node.opcode {
            Opcode::Pop => {}
            Opcode::Leave => self.leave(active, a),
            Opcode::Jump => self.jump(active, node.meaning, a),
            Opcode::Arg => self.argument(active, node, a),
            Opcode::Call => return Some(self.call(active, node.meaning, a, repeats)),
            opcode => {
                return Some(match opcode.access_width() {
                    Some(bytes) => self.load(active, node.meaning, a, bytes.into()),
                    None => self.op(Op::Unary(opcode, a)),
                });
            }
        }
        None
    }

    fn two_operands(
        &mut self,
        active: &mut Activation<'_>,
        opcode: Opcode,
        operand: i32,
        meaning: Meaning,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        if opcode.is_branch() {
            let test = match meaning {
                Meaning::ZeroTest => self.zero_test(Test(opcode, a, b)),
                _ => Test(opcode, a, b),
            };
            self.branch(active, test, InstructionIndex(operand as u32));
        } else if let Some(bytes) = opcode.access_width() {
            self.store(active, meaning, a, b, bytes.into());
            active.restart = None;
        } else if opcode == Opcode::BlockCopy {
            let (length, site) = (self.constant(operand), self.site(active));
            self.hint_buffers(active);
            self.op(Op::Bulk(Builtin::Memcpy, [a, b, length], site));
            active.restart = None;
        } else {
            if matches!(
                opcode,
                Opcode::DivI | Opcode::DivU | Opcode::ModI | Opcode::ModU
            ) {
                let (zero, site) = (self.constant(0), self.site(active));
                self.op(Op::Guard(
                    Test(Opcode::Eq, b, zero),
                    Consequence::DivisionByZero,
                    site,
                ));
            }
            return Some(self.op(Op::Binary(opcode, a, b)));
        }
        None
    }

    fn zero_test(&mut self, Test(opcode, float, zero): Test) -> Test {
        let magnitude = self.with_constant(Opcode::BAnd, float, rules::MAGNITUDE_BITS as i32);
        match opcode {
            Opcode::EqF => Test(Opcode::Eq, magnitude, zero),
            _ => Test(Opcode::Ne, magnitude, zero),
        }
    }

    fn checked_place(&mut self, active: &Activation<'_>, address: Value, bytes: u32) -> Place {
        if self.program.config().bounds == Bounds::Fault {
            let (last, site) = (
                self.constant((self.program.memory_size() - bytes) as i32),
                self.site(active),
            );
            self.op(Op::Guard(
                Test(Opcode::GtU, address, last),
                Consequence::OutOfBounds(address),
                site,
            ));
        }
        self.hint_access(active, address);
        Place::at(address, bytes)
    }

    fn load(
        &mut self,
        active: &Activation<'_>,
        meaning: Meaning,
        address: Value,
        bytes: u32,
    ) -> Value {
        let Meaning::Private(slot, byte) = meaning else {
            let place = self.checked_place(active, address, bytes);
            return self.op(Op::Load(place));
        };
        let word = self.op(Op::Get(active.private(slot)));
        if bytes == 4 {
            return word;
        }
        let shifted = self.with_constant(Opcode::RshU, word, 8 * i32::from(byte));
        self.with_constant(Opcode::BAnd, shifted, low_bytes(bytes))
    }

    fn store(
        &mut self,
        active: &Activation<'_>,
        meaning: Meaning,
        address: Value,
        mut value: Value,
        bytes: u32,
    ) {
        let Meaning::Private(slot, byte) = meaning else {
            let place = self.checked_place(active, address, bytes);
            self.op(Op::Store(place, value));
            return;
        };
        if bytes < 4 {
            let shift = 8 * i32::from(byte);
            let low = self.with_constant(Opcode::BAnd, value, low_bytes(bytes));
            let placed = self.with_constant(Opcode::Lsh, low, shift);
            let old = self.op(Op::Get(active.private(slot)));
            let kept = self.with_constant(Opcode::BAnd, old, !(low_bytes(bytes) << shift));
            value = self.op(Op::Binary(Opcode::BOr, kept, placed));
        }
        self.op(Op::Set(active.private(slot), value));
    }
}
