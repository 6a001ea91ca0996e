//! Gives a [direct](qvm_core::direct) trap its arguments as values, and decides the test of each
//! pointer.
//!
//! ```text
//! store [sp+8; 4], sp+40
//! store [sp+12; 4], v0
//! trap 26(sp+40)                   direct trap 26(sp+40, v0)      only v0 is tested
//! ```
//!
//! The stores stay, as a call that fails its tests goes to the trap's handler.

use super::pass::Pass;
use crate::ir::{Body, Op, Passing, Passings, Place, SiteId, Value};
use qvm_core::direct::{DirectTrap, Length, MAX_WORDS, Pointee};
use qvm_core::{Function, Program, TrapNumber, rules};

impl Pass<'_> {
    pub fn trap(&mut self, number: TrapNumber, first: Value, site: SiteId) -> Value {
        let direct = self.program.config().direct_traps.traps.get(&number);
        let Some(direct) = direct.filter(|_| self.is_global()) else {
            return self.clobber(Op::Trap(number, first, site));
        };
        let mut arguments = [self.constant(0); MAX_WORDS];
        let first_offset = self.out[site].stack + rules::FIRST_ARGUMENT as i32;
        for (word, argument) in (0..).zip(&mut arguments[..direct.pointers.len()]) {
            let address = self.frame(first_offset + 4 * word);
            let place = self.locate(Place::at(address, 4));
            *argument = self.load(place);
        }
        self.clobber(Op::Direct(number, arguments, site))
    }
}

/// Comes last, once no operation will be copied or changed.
pub(super) fn decide_passings(program: &Program, function: &Function, body: &mut Body) {
    let mut all = Vec::new();
    for &value in body.blocks.iter().flat_map(|block| &block.ops) {
        if let Op::Direct(number, arguments, _) = body[value] {
            let call = Call {
                program,
                function,
                body,
                arguments,
            };
            let trap = &program.config().direct_traps.traps[&number];
            all.push((value, call.passings(trap)));
        }
    }
    body.passings.extend(all);
}

struct Call<'a> {
    program: &'a Program,
    function: &'a Function,
    body: &'a Body,
    arguments: [Value; MAX_WORDS],
}

impl Call<'_> {
    fn passings(&self, trap: &DirectTrap) -> Passings {
        std::array::from_fn(|position| match trap.pointers.get(position) {
            Some(&Some(pointee)) => self.passing(self.arguments[position], pointee),
            _ => Passing::Number,
        })
    }

    fn passing(&self, pointer: Value, pointee: Pointee) -> Passing {
        let bytes = match pointee.length {
            Length::Fixed(bytes) => i64::from(bytes),
            Length::String => 1,
            Length::Counted {
                count,
                element_bytes,
            } => match self.body.constant(self.arguments[count]) {
                Some(count) => i64::from(count) * i64::from(element_bytes),
                None => return Passing::Counted,
            },
        };
        let last = u32::try_from(i64::from(self.program.memory_size()) - bytes);
        let Some(last) = last.ok().filter(|_| bytes > 0) else {
            return Passing::Never;
        };
        let is_proved = match self.body[pointer] {
            Op::Const(address) => address.cast_unsigned() <= last,
            Op::Frame(offset) => self.is_in_frames(offset.into(), bytes),
            _ => false,
        };
        if is_proved {
            Passing::Proved
        } else {
            Passing::UpTo(last)
        }
    }

    /// Whether bytes lie within the function's frame and those of the calls inlined in it.
    fn is_in_frames(&self, offset: i64, bytes: i64) -> bool {
        let lowest = -i64::from(self.body.inlined_stack);
        offset > lowest && offset + bytes <= i64::from(self.function.frame)
    }
}
