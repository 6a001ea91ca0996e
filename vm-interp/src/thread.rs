//! The functions that are being interpreted, and the machine that they belong to.

use crate::Code;
use crate::registers::{Register, Registers, WINDOW};
use crate::tripwire::Tripwire;
use qvm_core::{
    Arguments, Backtrace, CallError, Fault, FaultKind, FunctionIndex, GuestMemory, Host,
    InstructionIndex, Machine, Opcode, Program, rules,
};
use std::ops::Range;

/// About how many steps take as long as a call of generated code from the interpreter.
const HANDOVER_STEPS: u64 = 24;

const RECENT_CALLEES: usize = 32;

/// How far a guest has got down its stack.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// The guest's stack pointer.
    pub stack_pointer: u32,
    /// How many more functions may be active.
    pub calls_left: u32,
}

impl Position {
    /// Before any call.
    #[inline]
    pub fn outermost(program: &Program) -> Self {
        Self {
            stack_pointer: program.memory_size(),
            calls_left: program.config().limits.call_depth,
        }
    }

    /// The stack pointer `bytes` lower, if the stack has room.
    #[inline]
    pub(crate) fn pushed(self, program: &Program, bytes: u32) -> Result<u32, Fault> {
        match self.stack_pointer.checked_sub(bytes) {
            Some(lowered) if lowered >= program.stack_floor().0 => Ok(lowered),
            _ => Err(FaultKind::StackOverflow.into()),
        }
    }
}

/// A call of a function, before its ENTER.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The function called.
    pub function: FunctionIndex,
    /// The caller's position.
    pub position: Position,
    /// The leading arguments. Those that the function does not read may be anything.
    pub arguments: [u32; rules::VALUE_ARGUMENTS],
}

impl Call {
    /// Pushes the arguments of `vmMain`.
    #[inline]
    pub fn of_main(
        program: &Program,
        memory: &mut GuestMemory,
        outer: Position,
        arguments: &Arguments,
    ) -> Result<Self, Fault> {
        let stack_pointer = outer.pushed(program, rules::ENTRY_BYTES)?;
        let (all, mut cards) = memory.parts_mut();
        cards.mark(stack_pointer as usize);
        let pushed = &mut all[stack_pointer as usize..];
        let (reserved, words) = pushed.split_at_mut(rules::FIRST_ARGUMENT as usize);
        reserved.fill(0);
        let bytes = arguments.map(i32::to_le_bytes);
        words[..size_of_val(&bytes)].copy_from_slice(bytes.as_flattened());
        Ok(Self {
            function: FunctionIndex(0),
            position: Position {
                stack_pointer,
                ..outer
            },
            arguments: std::array::from_fn(|word| arguments[word].cast_unsigned()),
        })
    }
}

/// Counts the steps of one function, and says when its owner wants to hear of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Meter {
    /// Steps run since the owner last reset this.
    pub steps: u64,
    /// From this many steps on, each call of the function is offered to the owner.
    pub offer_calls_at: u32,
    /// From this many on, so is each turn of a loop in it.
    pub offer_loops_at: u32,
}

impl Meter {
    /// Whether the owner wants to hear of a call.
    #[inline]
    pub fn offers_calls(self) -> bool {
        self.steps >= self.offer_calls_at.into()
    }

    /// How many more steps may run before a loop is offered.
    #[inline]
    pub(crate) fn loop_allowance(self) -> i64 {
        i64::from(self.offer_loops_at) - self.steps.cast_signed()
    }
}

/// What the interpreter works on.
pub struct Parts<'a> {
    /// The active functions.
    pub thread: &'a mut Thread,
    /// Guest memory.
    pub memory: &'a mut GuestMemory,
    /// The fuel left.
    pub fuel: &'a mut u64,
}

/// A machine that has its code interpreted, and may run some of it another way.
pub trait Owner {
    /// Whether steps are counted, and calls and loops offered. The thread then needs meters.
    const TAKES_HOT_CODE: bool;

    /// What traps are given.
    fn machine(&mut self) -> &mut dyn Machine;

    /// What the interpreter works on.
    fn parts(&mut self) -> Parts<'_>;

    /// Runs a whole call and gives its result, or gives `None` to have it interpreted.
    fn offer_call(&mut self, _host: &mut dyn Host, _call: Call) -> Result<Option<u32>, CallError> {
        Ok(None)
    }

    /// The innermost function is about to go back to `head`. To run the rest of that call, the
    /// owner takes it with [`Thread::hand_over`], and gives its result. To go on being
    /// interpreted, it is left alone or [restored](Thread::restore).
    fn offer_loop(
        &mut self,
        _host: &mut dyn Host,
        _function: FunctionIndex,
        _head: InstructionIndex,
    ) -> Result<Option<u32>, CallError> {
        Ok(None)
    }
}

/// One active function.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub function: FunctionIndex,
    /// The instruction that it is executing, whenever anyone can ask.
    pub at: InstructionIndex,
    /// Its own position, after its ENTER.
    pub position: Position,
    /// Where its registers start and end.
    pub first_register: u32,
    pub end_register: u32,
    /// While it calls a function, its CALL step.
    pub call_step: u32,
    /// The owner's count of how long this one call has looped.
    pub looped: u64,
}

/// The functions that are being interpreted, through every nested call.
#[derive(Default)]
pub struct Thread {
    pub(crate) activations: Vec<Activation>,
    /// The operands and private slots of every activation.
    pub(crate) registers: Vec<u32>,
    pub(crate) meters: Vec<Meter>,
    /// For each word of memory, the instruction that last wrote it, or 0. Empty unless asked for.
    pub(crate) writers: Vec<u32>,
    pub(crate) tripwire: Tripwire,
    /// Functions that were last called through pointers, by the low bits of their entries.
    recent_callees: [FunctionIndex; RECENT_CALLEES],
}

impl Thread {
    /// A thread that offers every function's first call and loop.
    pub fn metered(program: &Program) -> Self {
        Self {
            meters: vec![Meter::default(); program.functions().len()],
            ..Self::default()
        }
    }

    /// A function's meter.
    #[inline]
    pub fn meter(&mut self, function: FunctionIndex) -> &mut Meter {
        &mut self.meters[function.index()]
    }

    /// Counts some of a callee's steps as its caller's. While the caller is interpreted, compiling
    /// the callee would not save them, as the way to generated code takes as long.
    #[inline]
    pub(crate) fn credit_caller(&mut self, caller: FunctionIndex, callee: FunctionIndex) {
        let callee = self.meter(callee);
        let moved = callee.steps.min(HANDOVER_STEPS);
        callee.steps -= moved;
        self.meter(caller).steps += moved;
    }

    /// [`Program::function_at`], with no search for a function that was called lately.
    #[inline]
    pub(crate) fn callee_at(
        &mut self,
        program: &Program,
        entry: InstructionIndex,
    ) -> Option<FunctionIndex> {
        let recent = &mut self.recent_callees[entry.index() % RECENT_CALLEES];
        if program.function(*recent).entry != entry {
            *recent = program.function_at(entry)?;
        }
        Some(*recent)
    }

    /// How many functions are active.
    #[inline]
    pub fn depth(&self) -> usize {
        self.activations.len()
    }

    /// The innermost function's position.
    #[inline]
    pub fn position(&self) -> Option<Position> {
        self.activations.last().map(|active| active.position)
    }

    /// Forgets the functions that a panic has ended.
    #[inline]
    pub fn unwind_to(&mut self, depth: usize) {
        self.activations.truncate(depth);
    }

    /// Adds the frames of the functions at these depths, the innermost first.
    pub fn add_frames(&self, program: &Program, depths: Range<usize>, backtrace: &mut Backtrace) {
        for activation in self.activations[depths].iter().rev() {
            backtrace.push(program, activation.at);
        }
    }

    /// A count that belongs to the innermost call, and starts at 0.
    pub fn looped(&mut self) -> &mut u64 {
        &mut self.current().looped
    }

    /// Ends the innermost function, for its owner to go on with. Gives its private slots and then
    /// its operands.
    pub fn hand_over(&mut self) -> &[u32] {
        let active = self.activations.pop().expect("a loop is in a function");
        let first = active.first_register as usize + Register::FIRST_PRIVATE.index();
        &self.registers[first..active.end_register as usize]
    }

    /// Makes a function active in the middle, and gives its private slots and then its operands, to
    /// be filled in. The one that was innermost must be making a call of it, if it too was
    /// restored.
    ///
    /// The last to be restored goes on from `at`. That must be where a block or a statement starts,
    /// or a jump through a table: elsewhere, operands may not be in their own registers.
    pub fn restore(
        &mut self,
        code: &Code,
        index: FunctionIndex,
        at: InstructionIndex,
        position: Position,
    ) -> &mut [u32] {
        let function = code.steps(index);
        function.note_arrival(at);
        let call_step = match code.program.nodes()[at.index()].opcode {
            Opcode::Call => function.tallied_step(at).expect("a CALL has a step"),
            _ => 0,
        };
        let first_register = self.next_register();
        self.activations.push(Activation {
            function: index,
            at,
            position,
            first_register,
            end_register: first_register + function.end.index() as u32,
            call_step: call_step as u32,
            looped: 0,
        });
        self.reserve_window(first_register, first_register as usize);
        let registers = window(&mut self.registers, first_register);
        registers[Register::ZERO.index()] = 0;
        registers[Register::STACK_POINTER.index()] = position.stack_pointer;
        &mut registers[Register::FIRST_PRIVATE.index()..function.end.index()]
    }

    #[inline]
    pub(crate) fn current(&mut self) -> &mut Activation {
        let innermost = self.activations.last_mut();
        innermost.expect("steps run only inside a function")
    }

    /// Where the registers of the next function to be entered start.
    #[inline]
    pub(crate) fn next_register(&self) -> u32 {
        self.activations.last().map_or(0, |last| last.end_register)
    }

    /// Makes sure of a whole window from `start`, keeping the registers below `in_use`.
    #[inline]
    pub(crate) fn reserve_window(&mut self, start: u32, in_use: usize) {
        if self.registers.len() < start as usize + WINDOW {
            self.grow(in_use);
        }
    }

    #[cold]
    fn grow(&mut self, in_use: usize) {
        // A new allocation costs nothing until it is touched, unlike a resized one.
        let mut grown = vec![0; 2 * in_use + WINDOW + 4096];
        let kept = in_use.min(self.registers.len());
        grown[..kept].copy_from_slice(&self.registers[..kept]);
        self.registers = grown;
    }
}

#[inline]
pub(crate) fn window(registers: &mut [u32], start: u32) -> &mut Registers {
    let window = registers[start as usize..].first_chunk_mut();
    window.expect("ENTER makes room for a whole window")
}
