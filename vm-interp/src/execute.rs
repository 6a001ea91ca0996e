//! What each step computes.

use crate::operation::form::{A_IN_FRAME, B_IN_FRAME, TO_IN_FRAME};
use crate::operation::{Key, Operation};
use crate::registers::{Register, Registers};
use crate::steps::{RegisterStep, Source, Steps};
use crate::tally::Reach;
use crate::tripwire::Tripwire;
use qvm_core::{Address, Blocks, Bounds, Cards, InstructionIndex, Opcode, Program, rules};
use std::{hint::cold_path, ops::Range};

/// Why execution of one function's steps paused.
#[derive(Clone, Copy)]
pub(crate) enum Pause {
    /// Of a trap, or through a pointer.
    Call {
        target: i32,
    },
    CallKnown {
        by_value: bool,
    },
    Leave {
        result: u32,
    },
    BlockCopy {
        to: u32,
        from: u32,
    },
    Jump(InstructionIndex),
    /// The step is a branch that was taken backwards, and fuel, requests or its meter need
    /// attention.
    BackwardBranch,
    DivisionByZero,
    OutOfBounds(Address),
}

/// What follows a step.
enum Flow {
    Next,
    Branch,
    Jump(InstructionIndex),
    Pause(Pause),
}

/// What the steps of one activation work on.
pub(crate) struct Executor<'a> {
    pub program: &'a Program,
    pub function: &'a Steps,
    /// Whether a backward branch needs attention.
    pub polls: bool,
    /// Guest memory with its padding.
    pub memory: &'a mut [u8],
    pub cards: Cards<'a>,
    pub registers: &'a mut Registers,
    pub writers: &'a mut [u32],
    pub tripwire: &'a mut Tripwire,
    pub stack_pointer: u32,
}

impl Executor<'_> {
    /// Runs from step `next` to a pause, and leaves `next` at the step that paused. If it
    /// `is_plain`, there are no cards to mark, writers to note or NaNs to make canonical.
    #[inline(always)]
    pub fn run(self, next: &mut usize, is_plain: bool) -> Pause {
        if !is_plain {
            return self.run_carefully(next);
        }
        Stepper::<false, true>(self).run(next, &mut 0)
    }

    #[inline(never)]
    fn run_carefully(self, next: &mut usize) -> Pause {
        Stepper::<false, false>(self).run(next, &mut 0)
    }

    /// As [`run`](Self::run), but it profiles the steps that it runs, takes them from `allowance`,
    /// and pauses in any loop once that is used up.
    #[inline(never)]
    pub fn run_counting(self, next: &mut usize, allowance: &mut i64) -> Pause {
        Stepper::<true, false>(self).run(next, allowance)
    }
}

/// The executor, compiled for one use. If it is `PLAIN`, no store is noted and NaNs stay as they
/// are, so no step tests the configuration.
struct Stepper<'a, const COUNTS: bool, const PLAIN: bool>(Executor<'a>);

/// Matches each operation in each of its forms, and runs a method for that form.
macro_rules! dispatch {
    ($stepper:ident, $step:ident; $($forms:tt $method:ident { $($operation:ident => $work:expr,)* })*) => {
        dispatch!(@rows $stepper, $step; $($($forms $method $operation $work;)*)*)
    };
    (@rows $stepper:ident, $step:ident; $([$($form:literal)*] $method:ident $operation:ident $work:expr;)*) => {
        match $step.action.key() {
            $($(Key::<{ Operation::$operation as u8 }, $form>::VALUE => {
                $stepper.$method::<$form, _>($step, $work)
            })*)*
            _ => unreachable!("no step has this form"),
        }
    };
}

impl<const COUNTS: bool, const PLAIN: bool> Stepper<'_, COUNTS, PLAIN> {
    #[inline(always)]
    fn run(mut self, next: &mut usize, allowance: &mut i64) -> Pause {
        let function = self.0.function;
        let steps = &*function.steps;
        let mut ahead = steps[*next..].iter();
        // The step that straight-line code would have reached when the allowance ran out. Only a
        // taken branch changes it, so that other steps count for free.
        let mut horizon = *allowance + *next as i64;
        let pause = loop {
            let step = ahead
                .next()
                .expect("the verifier rules out running off the end");
            let after = || steps.len() - ahead.len();
            let is_due = |polls: bool| polls || COUNTS && horizon <= after() as i64;
            let target = match self.execute(step) {
                Flow::Next => continue,
                Flow::Pause(pause) => break pause,
                Flow::Branch => {
                    let target = step.operand as usize;
                    if is_due(self.0.polls) && target < after() {
                        break Pause::BackwardBranch;
                    }
                    target
                }
                Flow::Jump(target) => match function.case(step.at, target) {
                    Some(case) if !is_due(self.0.polls) => {
                        if COUNTS {
                            function.note_arrival(target);
                        }
                        case
                    }
                    _ => break Pause::Jump(target),
                },
            };
            horizon += target as i64 - after() as i64;
            ahead = steps[target..].iter();
        };
        let after = steps.len() - ahead.len();
        *next = after - 1;
        *allowance = horizon - after as i64;
        pause
    }

    #[inline(always)]
    fn execute(&mut self, step: &RegisterStep) -> Flow {
        let config = self.0.program.config();
        let call = |target: u32, pause: Pause| {
            if COUNTS {
                step.tally.note_call(target);
            }
            Flow::Pause(pause)
        };
        dispatch! {
            self, step;
            [0 1 2 3 4 5 6 7] binary {
                Add => u32::wrapping_add,
                Sub => u32::wrapping_sub,
                MulI => u32::wrapping_mul,
                Element => |a, b| element(step, a, b),
                BAnd => |a, b| a & b,
                BOr => |a, b| a | b,
                BXor => |a, b| a ^ b,
                Lsh => u32::wrapping_shl,
                RshI => |a, b| (a as i32).wrapping_shr(b) as u32,
                RshU => u32::wrapping_shr,
            }
            [0 1 2 3 4 5 6 7] divide {
                DivI => |a, b| (a as i32).wrapping_div(b as i32) as u32,
                ModI => |a, b| (a as i32).wrapping_rem(b as i32) as u32,
                DivU => |a, b| a / b,
                ModU => |a, b| a % b,
            }
            [0 1 2 3 4 5 6 7] float {
                AddF => |x, y| x + y,
                SubF => |x, y| x - y,
                MulF => |x, y| x * y,
                DivF => |x, y| x / y,
            }
            [0 2 4 6] unary {
                Move => |b| b,
                Sex8 => |b| b as i8 as u32,
                Sex16 => |b| b as i16 as u32,
                NegI => u32::wrapping_neg,
                BCom => |b| !b,
                NegF => |b| b ^ 0x8000_0000,
                CvIF => |b| (b as i32 as f32).to_bits(),
                CvFI => |b| config.float_to_int.convert(f32::from_bits(b)) as u32,
            }
            [0 2 4 6] load {
                Load1 => unsigned_byte,
                Load2 => unsigned_short,
                Load4 => u32::from_le_bytes,
                LoadSigned1 => signed_byte,
                LoadSigned2 => signed_short,
            }
            [0 1 2 3 4 5 6 7] load_element {
                LoadElement1 => unsigned_byte,
                LoadElement2 => unsigned_short,
                LoadElement4 => u32::from_le_bytes,
                LoadSignedElement1 => signed_byte,
                LoadSignedElement2 => signed_short,
            }
            [0 1 2 3] store {
                Store1 => |b| (b as u8).to_le_bytes(),
                Store2 => |b| (b as u16).to_le_bytes(),
                Store4 => u32::to_le_bytes,
            }
            [0 1 2 3] branch {
                Eq => |a, b| a == b,
                Ne => |a, b| a != b,
                LtI => |a, b| (a as i32) < b as i32,
                LeI => |a, b| a as i32 <= b as i32,
                GtI => |a, b| a as i32 > b as i32,
                GeI => |a, b| a as i32 >= b as i32,
                LtU => |a, b| a < b,
                LeU => |a, b| a <= b,
                GtU => |a, b| a > b,
                GeU => |a, b| a >= b,
            }
            [0 1 2 3] float_branch {
                EqF => (Opcode::EqF, |x, y| x == y),
                NeF => (Opcode::NeF, |x, y| x != y),
                LtF => (Opcode::LtF, |x, y| x < y),
                LeF => (Opcode::LeF, |x, y| x <= y),
                GtF => (Opcode::GtF, |x, y| x > y),
                GeF => (Opcode::GeF, |x, y| x >= y),
            }
            [0] branch {
                Goto => |_, _| true,
            }
            [0 2] transfer {
                Jump => |_, b| Flow::Jump(InstructionIndex(b)),
                Leave => |_, result| Flow::Pause(Pause::Leave { result }),
                Call => |_, b| call(b, Pause::Call { target: b as i32 }),
            }
            [0] count {
                Count => Blocks::count,
            }
            [0] transfer {
                CallKnown => |_, b| call(b, Pause::CallKnown { by_value: false }),
                CallByValue => |_, b| call(b, Pause::CallKnown { by_value: true }),
            }
            [0 1 2 3] transfer {
                BlockCopy => |to, from| Flow::Pause(Pause::BlockCopy { to, from }),
            }
        }
    }

    #[inline(always)]
    fn unary<const FORM: u8, F: Fn(u32) -> u32>(&mut self, step: &RegisterStep, work: F) -> Flow {
        self.finish::<FORM>(step, work(self.b::<FORM>(step)))
    }

    #[inline(always)]
    fn binary<const FORM: u8, F>(&mut self, step: &RegisterStep, work: F) -> Flow
    where
        F: Fn(u32, u32) -> u32,
    {
        self.finish::<FORM>(step, work(self.a::<FORM>(step), self.b::<FORM>(step)))
    }

    #[inline(always)]
    fn divide<const FORM: u8, F>(&mut self, step: &RegisterStep, work: F) -> Flow
    where
        F: Fn(u32, u32) -> u32,
    {
        if self.b::<FORM>(step) == 0 {
            cold_path();
            return Flow::Pause(Pause::DivisionByZero);
        }
        self.binary::<FORM, F>(step, work)
    }

    #[inline(always)]
    fn float<const FORM: u8, F>(&mut self, step: &RegisterStep, work: F) -> Flow
    where
        F: Fn(f32, f32) -> f32,
    {
        let [x, y] = self.floats::<FORM>(step);
        let result = work(x, y);
        if !PLAIN && result.is_nan() && self.0.program.config().canonical_nans {
            cold_path();
            return self.finish::<FORM>(step, rules::canonical_bits(result));
        }
        self.finish::<FORM>(step, result.to_bits())
    }

    #[inline(always)]
    fn branch<const FORM: u8, F>(&mut self, step: &RegisterStep, holds: F) -> Flow
    where
        F: Fn(u32, u32) -> bool,
    {
        Self::take_if(step, holds(self.a::<FORM>(step), self.b::<FORM>(step)))
    }

    #[inline(always)]
    fn float_branch<const FORM: u8, F>(&mut self, step: &RegisterStep, test: (Opcode, F)) -> Flow
    where
        F: Fn(f32, f32) -> bool,
    {
        let (opcode, holds) = test;
        let [x, y] = self.floats::<FORM>(step);
        if x.is_nan() || y.is_nan() {
            cold_path();
            return Self::take_if(step, self.0.program.config().nan_branches.takes(opcode));
        }
        Self::take_if(step, holds(x, y))
    }

    #[inline(always)]
    fn take_if(step: &RegisterStep, is_taken: bool) -> Flow {
        if COUNTS {
            step.tally.note_branch(is_taken);
        }
        if is_taken { Flow::Branch } else { Flow::Next }
    }

    #[inline(always)]
    fn count<const FORM: u8, F>(&mut self, step: &RegisterStep, count: F) -> Flow
    where
        F: Fn(&Blocks, usize),
    {
        count(self.0.program.blocks(), step.operand as usize);
        Flow::Next
    }

    #[inline(always)]
    fn transfer<const FORM: u8, F>(&mut self, step: &RegisterStep, flow: F) -> Flow
    where
        F: Fn(u32, u32) -> Flow,
    {
        flow(self.a::<FORM>(step), self.b::<FORM>(step))
    }

    #[inline(always)]
    fn load<const FORM: u8, const N: usize>(
        &mut self,
        step: &RegisterStep,
        widen: impl Fn([u8; N]) -> u32,
    ) -> Flow {
        let address = self.b::<FORM>(step);
        if COUNTS && varies(&step.b, FORM & B_IN_FRAME != 0) {
            self.note_access(step, address);
        }
        self.load_from::<FORM, N>(step, address, widen)
    }

    #[inline(always)]
    fn load_element<const FORM: u8, const N: usize>(
        &mut self,
        step: &RegisterStep,
        widen: impl Fn([u8; N]) -> u32,
    ) -> Flow {
        let address = element(step, self.a::<FORM>(step), self.b::<FORM>(step));
        if COUNTS {
            self.note_access(step, address);
        }
        self.load_from::<FORM, N>(step, address, widen)
    }

    #[inline(always)]
    fn load_from<const FORM: u8, const N: usize>(
        &mut self,
        step: &RegisterStep,
        address: u32,
        widen: impl Fn([u8; N]) -> u32,
    ) -> Flow {
        let bytes = match self.0.memory.get(Self::padded(address, N)) {
            Some(padded) => *padded.first_chunk().unwrap_or_else(|| outside_memory()),
            None => match self.wrap(address) {
                Some(start) => self.read(start),
                None => return Flow::Pause(Pause::OutOfBounds(Address(address))),
            },
        };
        self.finish::<FORM>(step, widen(bytes))
    }

    #[inline(always)]
    fn store<const FORM: u8, const N: usize>(
        &mut self,
        step: &RegisterStep,
        narrow: impl Fn(u32) -> [u8; N],
    ) -> Flow {
        let address = self.a::<FORM>(step);
        if COUNTS && varies(&step.a, FORM & A_IN_FRAME != 0) {
            self.note_access(step, address);
        }
        let bytes = narrow(self.b::<FORM>(step));
        if let Some(padded) = self.0.memory.get_mut(Self::padded(address, N)) {
            padded[..N].copy_from_slice(&bytes);
            self.note_write(step, address as usize, N);
        } else if let Some(start) = self.wrap(address) {
            self.write(step, start, bytes);
        } else {
            return Flow::Pause(Pause::OutOfBounds(Address(address)));
        }
        Flow::Next
    }

    #[inline(always)]
    fn a<const FORM: u8>(&self, step: &RegisterStep) -> u32 {
        self.value(&step.a, FORM & A_IN_FRAME != 0)
    }

    #[inline(always)]
    fn b<const FORM: u8>(&self, step: &RegisterStep) -> u32 {
        self.value(&step.b, FORM & B_IN_FRAME != 0)
    }

    #[inline(always)]
    fn floats<const FORM: u8>(&self, step: &RegisterStep) -> [f32; 2] {
        let (a, b) = (self.a::<FORM>(step), self.b::<FORM>(step));
        [f32::from_bits(a), f32::from_bits(b)]
    }

    #[inline(always)]
    fn value(&self, source: &Source, is_in_frame: bool) -> u32 {
        let word = if is_in_frame {
            u32::from_le_bytes(self.read(self.in_frame(source.index)))
        } else {
            self.0.registers[usize::from(source.index)]
        };
        word.wrapping_add_signed(source.constant)
    }

    /// Writes a step's result.
    #[inline(always)]
    fn finish<const FORM: u8>(&mut self, step: &RegisterStep, result: u32) -> Flow {
        if FORM & TO_IN_FRAME != 0 {
            self.write(step, self.in_frame(step.to), result.to_le_bytes());
        } else {
            self.0.registers[usize::from(step.to)] = result;
        }
        Flow::Next
    }

    #[inline(always)]
    fn in_frame(&self, offset: u16) -> usize {
        self.0.stack_pointer as usize + usize::from(offset)
    }

    #[inline(always)]
    fn note_access(&self, step: &RegisterStep, address: u32) {
        if address >= self.0.program.stack_floor().0 {
            note_stack_access(
                self.0.program,
                self.0.function,
                self.0.stack_pointer,
                step,
                address,
            );
        }
    }

    /// An access lies within memory if these bytes lie within memory and its padding.
    #[inline(always)]
    fn padded(address: u32, width: usize) -> Range<usize> {
        let start = address as usize;
        start..start.saturating_add(width + rules::PADDING_BYTES)
    }

    /// Where an access that does not lie within memory starts, unless it faults. It is never
    /// aligned, so an access at the very end reaches the padding.
    #[inline(always)]
    fn wrap(&self, address: u32) -> Option<usize> {
        cold_path();
        let program = self.0.program;
        let start = address & (program.memory_size() - 1);
        (program.config().bounds != Bounds::Fault).then_some(start as usize)
    }

    #[inline(always)]
    fn read<const N: usize>(&self, start: usize) -> [u8; N] {
        let bytes = self.0.memory.get(start..start + N);
        match bytes.and_then(<[u8]>::first_chunk) {
            Some(bytes) => *bytes,
            None => outside_memory(),
        }
    }

    #[inline(always)]
    fn write<const N: usize>(&mut self, step: &RegisterStep, start: usize, bytes: [u8; N]) {
        let written = self.0.memory.get_mut(start..start + N);
        match written.and_then(<[u8]>::first_chunk_mut) {
            Some(written) => *written = bytes,
            None => outside_memory(),
        }
        self.note_write(step, start, N);
    }

    #[inline(always)]
    fn note_write(&mut self, step: &RegisterStep, start: usize, width: usize) {
        if PLAIN {
            return;
        }
        self.0.cards.mark(start);
        // Only an interpreter that is on its own has a tripwire or tracks writers.
        if COUNTS {
            return;
        }
        let Executor {
            tripwire, memory, ..
        } = &mut self.0;
        tripwire.note_store(start..start + width, memory);
        if !self.0.writers.is_empty() {
            note_store(self.0.program, self.0.writers, start..start + width, step);
        }
    }
}

#[inline(always)]
fn element(step: &RegisterStep, index: u32, base: u32) -> u32 {
    index.wrapping_mul(step.operand).wrapping_add(base)
}

/// Whether an address is more than that of a global or a local.
#[inline(always)]
fn varies(address: &Source, is_in_frame: bool) -> bool {
    is_in_frame || usize::from(address.index) >= Register::FIRST_PRIVATE.index()
}

fn unsigned_byte(bytes: [u8; 1]) -> u32 {
    u8::from_le_bytes(bytes).into()
}

fn unsigned_short(bytes: [u8; 2]) -> u32 {
    u16::from_le_bytes(bytes).into()
}

fn signed_byte(bytes: [u8; 1]) -> u32 {
    i8::from_le_bytes(bytes) as u32
}

fn signed_short(bytes: [u8; 2]) -> u32 {
    i16::from_le_bytes(bytes) as u32
}

/// One cold call serves every step, where indexing would give each its own.
#[cold]
#[inline(never)]
fn outside_memory() -> ! {
    unreachable!("frames and located accesses lie within memory")
}

/// Profiles an access that is not below the stack.
#[inline(never)]
fn note_stack_access(
    program: &Program,
    function: &Steps,
    stack_pointer: u32,
    step: &RegisterStep,
    address: u32,
) {
    let reach = match address.checked_sub(stack_pointer) {
        Some(highest) if highest < function.parameters_end => Reach::OwnFrame { highest },
        Some(_) if address < program.memory_size() => Reach::OuterFrames,
        _ => Reach::Wild,
    };
    step.tally.note_access(reach);
}

/// A step that makes a value may do the work of the store that comes after it.
#[cold]
#[inline(never)]
fn note_store(program: &Program, writers: &mut [u32], bytes: Range<usize>, step: &RegisterStep) {
    use Opcode::{Arg, Leave, Store1, Store2, Store4};
    let mut at = step.at;
    while !matches!(
        program.nodes()[at.index()].opcode,
        Store1 | Store2 | Store4 | Arg | Leave
    ) {
        at.0 += 1;
    }
    note_writer(writers, bytes, at);
}

#[inline(always)]
pub(crate) fn note_writer(writers: &mut [u32], bytes: Range<usize>, at: InstructionIndex) {
    if !writers.is_empty() {
        cold_path();
        writers[bytes.start / 4..bytes.end.div_ceil(4)].fill(at.0);
    }
}
