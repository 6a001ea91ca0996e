//! What each opcode computes.

use crate::registers::{Operand, Register, Registers};
use crate::steps::RegisterStep;
use crate::tally::Reach;
use qvm_core::{Address, Bounds, Cards, Config, FaultKind, InstructionIndex, Opcode, rules};
use std::{hint::cold_path, ops::Range};

/// Why execution of one function's steps paused.
pub(crate) enum Pause {
    /// The step is a LEAVE, CALL, computed JUMP or BLOCK_COPY.
    Transfer,
    /// The step is a branch that was taken backwards, and fuel, requests or its meter need
    /// attention.
    BackwardBranch,
    DivisionByZero,
    OutOfBounds,
}

impl Pause {
    /// `address` is the one that the step accesses, if it does.
    #[inline]
    pub fn fault(self, address: impl FnOnce() -> Address) -> Option<FaultKind> {
        match self {
            Self::DivisionByZero => Some(FaultKind::DivisionByZero),
            Self::OutOfBounds => Some(FaultKind::OutOfBounds(address())),
            Self::Transfer | Self::BackwardBranch => None,
        }
    }
}

enum Flow {
    Next,
    Branch,
}

/// What the steps of one activation work on.
pub(crate) struct Executor<'a> {
    pub config: &'a Config,
    /// Whether a backward branch needs attention.
    pub polls: bool,
    /// Guest memory with its padding.
    pub memory: &'a mut [u8],
    pub cards: Cards<'a>,
    pub registers: &'a mut Registers,
    pub writers: &'a mut [u32],
    pub stack_floor: u32,
    /// The frame offset at which the function's parameters end.
    pub parameters_end: u32,
}

impl Executor<'_> {
    /// Runs from step `next` to a pause, and leaves `next` at the step that paused. If `COUNTS`, it
    /// profiles the steps that it runs, takes them from `allowance`, and pauses in any loop once
    /// that is used up.
    #[inline(always)]
    pub fn run<const COUNTS: bool>(
        mut self,
        steps: &[RegisterStep],
        next: &mut usize,
        allowance: &mut i64,
    ) -> Pause {
        let mut ahead = steps[*next..].iter();
        // The step that straight-line code would have reached when the allowance ran out. Only a
        // taken branch changes it, so that other steps count for free.
        let mut horizon = *allowance + *next as i64;
        let pause = loop {
            let step = ahead
                .next()
                .expect("the verifier rules out running off the end");
            match self.execute::<COUNTS>(step) {
                Ok(Flow::Next) => {}
                Ok(Flow::Branch) => {
                    let (after, target) = (steps.len() - ahead.len(), step.operand as usize);
                    let is_due = self.polls || COUNTS && horizon <= after as i64;
                    if is_due && target < after {
                        break Pause::BackwardBranch;
                    }
                    horizon += target as i64 - after as i64;
                    ahead = steps[target..].iter();
                }
                Err(pause) => break pause,
            }
        };
        let after = steps.len() - ahead.len();
        *next = after - 1;
        *allowance = horizon - after as i64;
        pause
    }

    #[inline(always)]
    fn execute<const COUNTS: bool>(&mut self, step: &RegisterStep) -> Result<Flow, Pause> {
        let registers = &*self.registers;
        // These are closures so that a step reads only what it needs.
        let (a, b) = (|| step.a.read(registers), || step.b.read(registers));
        let (signed_a, signed_b) = (|| a() as i32, || b() as i32);
        let (x, y) = (|| f32::from_bits(a()), || f32::from_bits(b()));
        let config = self.config;
        let branch = |is_taken: bool| {
            if COUNTS {
                step.tally.note_branch(is_taken);
            }
            Ok(if is_taken { Flow::Branch } else { Flow::Next })
        };
        let address = |source: Operand| {
            let address = source.read(registers);
            if COUNTS && source.register >= Register::FIRST_PRIVATE {
                step.tally.note_access(self.reach(address));
            }
            address
        };
        let float_branch = |holds: bool| {
            if x().is_nan() || y().is_nan() {
                cold_path();
                return branch(config.nan_branches.takes(step.opcode));
            }
            branch(holds)
        };
        let float = |value: f32| {
            if config.canonical_nans {
                rules::canonical_bits(value)
            } else {
                value.to_bits()
            }
        };

        self.registers[step.to.index()] = match step.opcode {
            Opcode::Leave | Opcode::Call | Opcode::Jump | Opcode::BlockCopy => {
                return Err(Pause::Transfer);
            }
            Opcode::Undef
            | Opcode::Ignore
            | Opcode::Break
            | Opcode::Pop
            | Opcode::Enter
            | Opcode::Arg => return Ok(Flow::Next),
            Opcode::Push | Opcode::Const | Opcode::Local => b(),

            Opcode::Eq => return branch(a() == b()),
            Opcode::Ne => return branch(a() != b()),
            Opcode::LtI => return branch(signed_a() < signed_b()),
            Opcode::LeI => return branch(signed_a() <= signed_b()),
            Opcode::GtI => return branch(signed_a() > signed_b()),
            Opcode::GeI => return branch(signed_a() >= signed_b()),
            Opcode::LtU => return branch(a() < b()),
            Opcode::LeU => return branch(a() <= b()),
            Opcode::GtU => return branch(a() > b()),
            Opcode::GeU => return branch(a() >= b()),
            Opcode::EqF => return float_branch(x() == y()),
            Opcode::NeF => return float_branch(x() != y()),
            Opcode::LtF => return float_branch(x() < y()),
            Opcode::LeF => return float_branch(x() <= y()),
            Opcode::GtF => return float_branch(x() > y()),
            Opcode::GeF => return float_branch(x() >= y()),

            Opcode::Load1 => u8::from_le_bytes(self.load(address(step.b))?).into(),
            Opcode::Load2 => u16::from_le_bytes(self.load(address(step.b))?).into(),
            Opcode::Load4 => u32::from_le_bytes(self.load(address(step.b))?),
            Opcode::Store1 => {
                return self
                    .store(address(step.a), (b() as u8).to_le_bytes(), step)
                    .map(|()| Flow::Next);
            }
            Opcode::Store2 => {
                return self
                    .store(address(step.a), (b() as u16).to_le_bytes(), step)
                    .map(|()| Flow::Next);
            }
            Opcode::Store4 => {
                return self
                    .store(address(step.a), b().to_le_bytes(), step)
                    .map(|()| Flow::Next);
            }

            Opcode::Sex8 => b() as i8 as u32,
            Opcode::Sex16 => b() as i16 as u32,
            Opcode::NegI => b().wrapping_neg(),
            Opcode::Add => a().wrapping_add(b()),
            Opcode::Sub => a().wrapping_sub(b()),
            Opcode::DivI | Opcode::DivU | Opcode::ModI | Opcode::ModU if b() == 0 => {
                return Err(Pause::DivisionByZero);
            }
            Opcode::DivI => signed_a().wrapping_div(signed_b()) as u32,
            Opcode::DivU => a() / b(),
            Opcode::ModI => signed_a().wrapping_rem(signed_b()) as u32,
            Opcode::ModU => a() % b(),
            Opcode::MulI | Opcode::MulU => a().wrapping_mul(b()),
            Opcode::BAnd => a() & b(),
            Opcode::BOr => a() | b(),
            Opcode::BXor => a() ^ b(),
            Opcode::BCom => !b(),
            Opcode::Lsh => a() << (b() % 32),
            Opcode::RshI => (signed_a() >> (b() % 32)) as u32,
            Opcode::RshU => a() >> (b() % 32),

            Opcode::NegF => b() ^ 0x8000_0000,
            Opcode::AddF => float(x() + y()),
            Opcode::SubF => float(x() - y()),
            Opcode::DivF => float(x() / y()),
            Opcode::MulF => float(x() * y()),
            Opcode::CvIF => (signed_b() as f32).to_bits(),
            Opcode::CvFI => config.float_to_int.convert(y()) as u32,
        };
        Ok(Flow::Next)
    }

    #[inline(always)]
    fn reach(&self, address: u32) -> Reach {
        if address < self.stack_floor {
            return Reach::Globals;
        }
        let is_in_memory = (address as usize) < self.memory.len() - rules::PADDING_BYTES;
        match address.checked_sub(self.registers[Register::STACK_POINTER.index()]) {
            Some(highest) if highest < self.parameters_end => Reach::OwnFrame { highest },
            Some(_) if is_in_memory => Reach::OuterFrames,
            _ => Reach::Wild,
        }
    }

    /// Masks the address of an access that does not lie within memory. It is never aligned, so an
    /// access at the very end reaches the padding.
    #[cold]
    fn wrap(config: &Config, memory: &[u8], address: u32) -> Result<usize, Pause> {
        let mask = memory.len() - rules::PADDING_BYTES - 1;
        if config.bounds == Bounds::Fault {
            Err(Pause::OutOfBounds)
        } else {
            Ok(address as usize & mask)
        }
    }

    #[inline(always)]
    fn locate(&self, address: u32, width: usize) -> Result<Range<usize>, Pause> {
        let mut start = address as usize;
        if start.saturating_add(width + rules::PADDING_BYTES) > self.memory.len() {
            start = Self::wrap(self.config, self.memory, address)?;
        }
        Ok(start..start + width)
    }

    #[inline(always)]
    fn load<const N: usize>(&self, address: u32) -> Result<[u8; N], Pause> {
        let mut bytes = [0; N];
        bytes.copy_from_slice(&self.memory[self.locate(address, N)?]);
        Ok(bytes)
    }

    #[inline(always)]
    fn store<const N: usize>(
        &mut self,
        address: u32,
        bytes: [u8; N],
        step: &RegisterStep,
    ) -> Result<(), Pause> {
        let range = self.locate(address, N)?;
        self.memory[range.clone()].copy_from_slice(&bytes);
        self.cards.mark(range.start);
        note_writer(self.writers, range, step.at);
        Ok(())
    }
}

#[inline(always)]
pub(crate) fn note_writer(writers: &mut [u32], bytes: Range<usize>, at: InstructionIndex) {
    if !writers.is_empty() {
        cold_path();
        writers[bytes.start / 4..bytes.end.div_ceil(4)].fill(at.0);
    }
}
