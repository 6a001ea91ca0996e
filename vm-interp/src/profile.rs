//! What the interpreter has seen a function do, from which the JIT guesses what it will do next.
//!
//! Instances on several threads count without locks, and may lose counts. Nothing here need be
//! exact, as generated code checks whatever it assumes.

use crate::steps::Steps;
use qvm_core::{InstructionIndex, Opcode};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A word that threads read and write in any order.
#[derive(Default)]
pub(crate) struct Counter(AtomicU32);

impl Counter {
    #[inline(always)]
    fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    fn set(&self, value: u32) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn increment(&self) {
        self.set(self.get().wrapping_add(1));
    }
}

/// The furthest from static data that a load or store has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It has stayed below the stack.
    Globals,
    /// It has touched the frames of the function's callers.
    OuterFrames,
    /// It has touched the function's own frame or parameters.
    OwnFrame {
        /// The highest frame offset at which it did.
        highest: u32,
    },
    /// It has been below the stack pointer, or outside memory.
    Wild,
}

/// How often a branch has gone each way.
#[derive(Clone, Copy, Debug)]
pub struct Outcomes {
    /// To its target.
    pub taken: u32,
    /// To the next instruction.
    pub untaken: u32,
}

/// The target of most of a CALL's calls, if any has most.
#[derive(Clone, Copy, Debug)]
pub struct Favourite {
    /// The word that was called.
    pub target: i32,
    /// How many more calls went there than elsewhere.
    pub lead: u32,
}

/// What has been seen of one step. Its opcode says what the two words mean.
#[derive(Default)]
pub(crate) struct Tally([Counter; 2]);

impl Tally {
    const OUTER_FRAMES: u32 = 1;
    const OWN_FRAME: u32 = 2;
    const WILD: u32 = 3;

    #[inline(always)]
    pub fn note_branch(&self, is_taken: bool) {
        self.0[usize::from(is_taken)].increment();
    }

    fn outcomes(&self) -> Outcomes {
        let [untaken, taken] = self.0.each_ref().map(Counter::get);
        Outcomes { taken, untaken }
    }

    /// Boyer and Moore's majority vote.
    #[inline(always)]
    pub fn note_call(&self, target: u32) {
        let [favourite, lead] = &self.0;
        if lead.get() == 0 {
            favourite.set(target);
        }
        if favourite.get() == target {
            lead.increment();
        } else {
            lead.set(lead.get().saturating_sub(1));
        }
    }

    fn favourite(&self) -> Favourite {
        let [target, lead] = self.0.each_ref().map(Counter::get);
        let target = target.cast_signed();
        Favourite { target, lead }
    }

    #[inline(always)]
    pub fn note_access(&self, reach: Reach) {
        let [furthest, highest_offset] = &self.0;
        let rank = match reach {
            Reach::Globals => return,
            Reach::OuterFrames => Self::OUTER_FRAMES,
            Reach::OwnFrame { highest } => {
                highest_offset.set(highest_offset.get().max(highest));
                Self::OWN_FRAME
            }
            Reach::Wild => Self::WILD,
        };
        furthest.set(furthest.get().max(rank));
    }

    fn reach(&self) -> Reach {
        let [furthest, highest] = self.0.each_ref().map(Counter::get);
        match furthest {
            Self::OUTER_FRAMES => Reach::OuterFrames,
            Self::OWN_FRAME => Reach::OwnFrame { highest },
            Self::WILD => Reach::Wild,
            _ => Reach::Globals,
        }
    }
}

/// What has been seen of one function, in all instances. Each instruction that it is asked about
/// must be that function's, and of the kind named.
#[derive(Clone, Copy)]
pub struct Profile<'a>(&'a Steps);

impl<'a> Profile<'a> {
    /// `None` if no call of the function has been interpreted.
    pub(crate) fn of(function: &'a Steps) -> Option<Self> {
        (function.entries.get() > 0).then_some(Self(function))
    }

    /// How many calls of it have been interpreted.
    pub fn entries(self) -> u32 {
        self.0.entries.get()
    }

    /// Which way a branch has gone.
    pub fn outcomes(self, branch: InstructionIndex) -> Outcomes {
        self.tally(branch, Opcode::is_branch).outcomes()
    }

    /// Where a CALL has gone.
    pub fn favourite(self, call: InstructionIndex) -> Favourite {
        let is_call = |opcode| opcode == Opcode::Call;
        self.tally(call, is_call).favourite()
    }

    /// Where a load or store of guest memory has gone.
    pub fn reach(self, access: InstructionIndex) -> Reach {
        let is_access = |opcode: Opcode| opcode.access_width().is_some();
        self.tally(access, is_access).reach()
    }

    /// How often a computed jump, or generated code that gave up, has come to an instruction.
    pub fn arrivals(self, at: InstructionIndex) -> u32 {
        let all = self.0.arrivals.get();
        all.map_or(0, |all| all[self.0.offset_of(at)].get())
    }

    fn tally(self, at: InstructionIndex, is_wanted: impl Fn(Opcode) -> bool) -> &'a Tally {
        &self.0.steps[self.0.own_step(at, is_wanted)].tally
    }
}
