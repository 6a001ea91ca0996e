//! What the interpreter has seen a function do, from which the JIT guesses what it will do next.

use crate::steps::Steps;
use crate::tally::{Favourite, Outcomes, Reach, Tally};
use qvm_core::InstructionIndex;

/// What has been seen of one function, in all instances. Each instruction that it is asked about
/// must be that function's, and of the kind named.
#[derive(Clone, Copy)]
pub struct Profile<'a>(pub(crate) &'a Steps);

impl<'a> Profile<'a> {
    /// How many calls of it have been interpreted.
    pub fn entries(self) -> u32 {
        self.0.entries.get()
    }

    /// Which way a branch has gone.
    pub fn outcomes(self, branch: InstructionIndex) -> Outcomes {
        self.tally(branch).outcomes()
    }

    /// Where a CALL has gone.
    pub fn favourite(self, call: InstructionIndex) -> Favourite {
        self.tally(call).favourite()
    }

    /// Where a load or store of guest memory has gone.
    pub fn reach(self, access: InstructionIndex) -> Reach {
        self.tally(access).reach()
    }

    /// How often a computed jump, or generated code that gave up, has come to an instruction.
    pub fn arrivals(self, at: InstructionIndex) -> u32 {
        let all = self.0.arrivals.get();
        all.map_or(0, |all| all[self.0.offset_of(at)].get())
    }

    fn tally(self, at: InstructionIndex) -> &'a Tally {
        static BLANK: Tally = Tally::blank();
        let step = self.0.tallied_step(at);
        step.map_or(&BLANK, |step| &self.0.steps[step].tally)
    }
}
