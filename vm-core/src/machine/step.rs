//! What a machine shows of itself between two instructions.

use super::Machine;
use crate::{Address, Backtrace, FunctionIndex, InstructionIndex, Memory, Program};

/// A function that has been called and has not yet returned.
#[derive(Clone, Copy, Debug)]
pub struct Activation<'a> {
    /// Which function.
    pub function: FunctionIndex,
    /// The instruction that it is about to execute or, in a caller, its CALL.
    pub at: InstructionIndex,
    /// The stack pointer before its ENTER. Its frame lies below, and its parameters above.
    pub callers_frame: Address,
    /// Its operand stack, the top last.
    pub operands: &'a [u32],
    /// The bytes of its private slots, which it has once it has executed its ENTER.
    pub private: &'a [u8],
}

/// A machine that can show every active function.
#[doc(hidden)]
pub trait Stepping: Machine {
    fn program(&self) -> &Program;
    fn depth(&self) -> usize;
    fn activation(&self, distance: usize) -> Option<Activation<'_>>;
}

/// A guest that is paused before an instruction.
#[derive(Clone, Copy)]
pub struct Step<'a>(#[doc(hidden)] pub &'a dyn Stepping);

impl<'a> Step<'a> {
    /// Its code.
    #[inline(always)]
    pub fn program(self) -> &'a Program {
        self.0.program()
    }

    /// Its memory.
    #[inline(always)]
    pub fn memory(self) -> Memory<'a> {
        self.0.memory()
    }

    /// How many functions are active, through every nested call.
    #[inline(always)]
    pub fn depth(self) -> usize {
        self.0.depth()
    }

    /// The innermost active function.
    #[inline(always)]
    pub fn current(self) -> Activation<'a> {
        self.caller(0).expect("a function is active")
    }

    /// The active function that is this many calls out from the innermost.
    #[inline(always)]
    pub fn caller(self, distance: usize) -> Option<Activation<'a>> {
        self.0.activation(distance)
    }

    /// Where every active function is.
    pub fn backtrace(self) -> Backtrace {
        self.0.backtrace()
    }
}
