//! What the interpreter counts at each step.
//!
//! Instances on several threads count without locks, and may lose counts. Nothing here need be
//! exact, as generated code checks whatever it assumes.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A word that threads read and write in any order.
#[derive(Default)]
pub(crate) struct Counter(AtomicU32);

impl Counter {
    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u32) {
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

/// What has been seen of one step. Its operation says what the two words mean.
pub(crate) struct Tally([Counter; 2]);

impl Tally {
    const OUTER_FRAMES: u32 = 1;
    const OWN_FRAME: u32 = 2;
    const WILD: u32 = 3;

    pub const fn blank() -> Self {
        Self([const { Counter(AtomicU32::new(0)) }; 2])
    }

    pub fn words(&self) -> [u32; 2] {
        self.0.each_ref().map(Counter::get)
    }

    pub fn set_words(&self, [first, second]: [u32; 2]) {
        self.0[0].set(first);
        self.0[1].set(second);
    }

    #[inline(always)]
    pub fn note_branch(&self, is_taken: bool) {
        self.0[usize::from(is_taken)].increment();
    }

    pub fn outcomes(&self) -> Outcomes {
        let [untaken, taken] = self.words();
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

    pub fn favourite(&self) -> Favourite {
        let [target, lead] = self.words();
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

    pub fn reach(&self) -> Reach {
        let [furthest, highest] = self.words();
        match furthest {
            Self::OUTER_FRAMES => Reach::OuterFrames,
            Self::OWN_FRAME => Reach::OwnFrame { highest },
            Self::WILD => Reach::Wild,
            _ => Reach::Globals,
        }
    }
}
