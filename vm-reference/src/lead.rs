//! Runs the machine with an observer compiled in, which saves several calls for each instruction.

use super::{Reference, Then};
use qvm_core::{
    CallError, FaultKind, FunctionIndex, Host, Machine, Node, Opcode, Step, TrapCall, TrapNumber,
};
use std::{ops::ControlFlow, sync::Arc};

/// The host of instructions that need none.
struct Absent;

impl Host for Absent {
    fn trap(&mut self, _: &mut dyn Machine, _: TrapCall) -> Result<i32, CallError> {
        unreachable!("a trap is left to the real host")
    }

    fn arity(&self, _: TrapNumber) -> usize {
        0
    }
}

impl Reference {
    /// Shows `watch` each instruction and executes it, up to one that calls a trap or leaves
    /// `vmMain`. A break interrupts the call. The host hears of none of these, nor of any sample.
    #[doc(hidden)]
    #[inline(always)]
    pub fn lead(
        &mut self,
        mut watch: impl FnMut(Step<'_>, Node) -> ControlFlow<()>,
    ) -> Result<(), CallError> {
        let program = Arc::clone(&self.program);
        loop {
            let start = self.current().at.index();
            for node in &program.nodes()[start..] {
                // Each of the commonest opcodes gets code in which no other is tested for.
                macro_rules! execute {
                    ($($common:ident)*) => {
                        match node.opcode {
                            $(Opcode::$common => {
                                let mut known = *node;
                                known.opcode = Opcode::$common;
                                self.execute_watched(known, &mut watch)?
                            })*
                            _ if self.needs_host(node.opcode) => return Ok(()),
                            _ => self.execute_watched(*node, &mut watch)?,
                        }
                    };
                }
                let goes_straight_on = execute! {
                    Const Local Load1 Load4 Store1 Store4 Arg Add Sub MulI Lsh BAnd Sex8 AddF MulF
                    Eq Ne LtI
                };
                if !goes_straight_on {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    fn needs_host(&mut self, opcode: Opcode) -> bool {
        let current = self.current();
        match (opcode, &current.operands[..]) {
            (Opcode::Call, [.., target]) => target.cast_signed() < 0,
            (Opcode::Leave, _) => current.function == FunctionIndex(0),
            _ => false,
        }
    }

    /// Says whether the next instruction follows.
    #[inline(always)]
    fn execute_watched(
        &mut self,
        node: Node,
        watch: &mut impl FnMut(Step<'_>, Node) -> ControlFlow<()>,
    ) -> Result<bool, CallError> {
        if watch(Step(self), node).is_break() {
            return Err(FaultKind::Interrupted.into());
        }
        let then = self.execute(node, &mut Absent)?;
        let goes_straight_on = matches!(then, Then::Next | Then::Push(_));
        self.proceed(then);
        Ok(goes_straight_on)
    }
}
