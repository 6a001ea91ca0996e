//! Says where each pointer is likely to point, and builds the ways back to the interpreter.
//!
//! The interpreter can take over where a block or a statement starts. Until the statement changes
//! anything, it can be run again from there:
//!
//! ```text
//! x = p->a + q->b;       both loads can go back to the start
//! f(p->a, q->b);         the second cannot, if the first argument has been stored
//! ```

use super::liveness::private_slots;
use super::{Activation, Builder};
use crate::ir::{BlockId, Checkpoint, CheckpointId, Exit, Guess, Op, Site, Value, Variable, Zone};
use qvm_core::{InstructionIndex, Opcode};
use qvm_interp::tier::Reach;
use smallvec::SmallVec;

/// No guess is worth keeping more variables at hand for the interpreter than this.
const MAX_SAVED: usize = 24;

/// Each save is a store in the code, and one instruction can need hundreds. So a function makes no
/// more guesses once it has this many, and with twice as many it is compiled frugally.
const AMPLE_SAVES: usize = 1 << 15;

impl Activation<'_> {
    /// The variables that may be read from an instruction on, with this many operands waiting.
    pub(super) fn live_variables(
        &self,
        at: InstructionIndex,
        operands: usize,
    ) -> SmallVec<[Variable; 8]> {
        let live_slots = self.plan.live_before(at);
        let slots = private_slots(self.function).filter(|&slot| live_slots.contains(slot));
        let mut live = self.live_in_callers.clone();
        live.extend(slots.map(|slot| self.private(slot)));
        live.extend((0..operands).map(|depth| self.operand(depth)));
        live
    }

    /// Where the instruction being translated is likely to load or store.
    fn likely_zone(&self) -> Option<Zone> {
        let reach = self.plan.profile.map(|profile| profile.reach(self.site.at));
        Some(match reach {
            Some(Reach::Globals) => Zone::Globals,
            Some(Reach::OuterFrames) => self.outside,
            Some(Reach::OwnFrame { highest }) => Zone::Local {
                highest: self.site.stack + highest as i32,
            },
            Some(Reach::Wild) => return None,
            None => self.plausible_zone(),
        })
    }

    /// Valid C has no pointer into a frame that lets no address escape.
    fn plausible_zone(&self) -> Zone {
        if self.function.escapes {
            Zone::Anywhere
        } else {
            self.outside
        }
    }
}

impl Builder<'_> {
    fn checkpoint_at(&self, active: &Activation<'_>, at: InstructionIndex) -> Checkpoint {
        let operands = self.program.nodes()[at.index()].depth;
        Checkpoint {
            site: Site { at, ..active.site },
            live: active.live_variables(at, operands.into()),
        }
    }

    fn cheap_checkpoint(
        &mut self,
        active: &Activation<'_>,
        at: InstructionIndex,
    ) -> Option<CheckpointId> {
        let checkpoint = self.checkpoint_at(active, at);
        if checkpoint.live.len() > MAX_SAVED || self.saves > AMPLE_SAVES {
            return None;
        }
        self.saves += checkpoint.live.len();
        Some(self.body.new_checkpoint(checkpoint))
    }

    pub(super) fn has_saved_too_much(&self) -> bool {
        self.saves > 2 * AMPLE_SAVES
    }

    /// Marks the start of the compiled function's work.
    pub(super) fn mark_entered(&mut self, active: &Activation<'_>) {
        let first = InstructionIndex(active.function.entry.0 + 1);
        if self.guide.refuted.is_some()
            && let Some(checkpoint) = self.cheap_checkpoint(active, first)
        {
            self.op(Op::Entered(checkpoint));
        }
    }

    /// Comes straight before a load or store at this address.
    pub(super) fn hint_access(&mut self, active: &Activation<'_>, address: Value) {
        if !self.is_fixed(address)
            && let Some(guess) = self.guess(active, active.likely_zone())
        {
            let restart = active.restart;
            let checkpoint = restart.and_then(|at| self.cheap_checkpoint(active, at));
            self.op(Op::Hint(guess, checkpoint));
        }
    }

    /// Comes straight before a bulk operation, whose buffers are not profiled.
    pub(super) fn hint_buffers(&mut self, active: &Activation<'_>) {
        if let Some(guess) = self.guess(active, Some(active.plausible_zone())) {
            self.op(Op::Hint(guess, None));
        }
    }

    fn guess(&self, active: &Activation<'_>, zone: Option<Zone>) -> Option<Guess> {
        let guess = Guess {
            at: active.restart.unwrap_or(active.site.at),
            zone: zone?,
        };
        (!self.guide.refuted?.has_guess(guess)).then_some(guess)
    }

    /// Whether an address is plainly that of a global or a local.
    fn is_fixed(&self, address: Value) -> bool {
        let is_known = |value| matches!(self.body[value], Op::Const(_) | Op::Frame(_));
        match self.body[address] {
            Op::Binary(Opcode::Add, a, b) => is_known(a) && is_known(b),
            _ => is_known(address),
        }
    }

    /// Ends a block by leaving the call to the interpreter. The operands must have been saved.
    pub(super) fn give_up(
        &mut self,
        active: &Activation<'_>,
        block: BlockId,
        at: InstructionIndex,
    ) {
        let site = self.body.new_site(Site { at, ..active.site });
        self.body[block].exit = Exit::Resume(site);
        // Frugal code has its variables on the native stack, and copies them all in one place.
        if self.guide.is_frugal() || self.has_saved_too_much() {
            return;
        }
        let live = self.checkpoint_at(active, at).live;
        self.saves += live.len();
        for variable in live {
            let value = self.body.append(block, Op::Get(variable));
            self.body.append(block, Op::Save(variable, value));
        }
    }
}
