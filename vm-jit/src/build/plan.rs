//! Which of a function's instructions are compiled: those that have run, and the few that cost less
//! than a way back to the interpreter would.
//!
//! ```text
//! if (x > 9) x = 9;                 compiled, though x never was
//! if (!p) Error("no %s", name);     left to the interpreter, if p never was null
//! ```

use super::liveness::{Liveness, Slots};
use qvm_core::{Function, InstructionIndex, Meaning, Node, Opcode, Program};
use qvm_interp::tier::Profile;
use std::cell::OnceCell;

/// The most instructions in a stretch that is compiled though it has never run.
const MAX_CHEAP: usize = 16;

pub(super) struct Plan<'a> {
    program: &'a Program,
    pub function: &'a Function,
    pub profile: Option<Profile<'a>>,
    /// For each instruction, counted from the ENTER.
    is_built: Vec<bool>,
    /// How many are.
    pub length: usize,
    liveness: OnceCell<Liveness>,
}

impl<'a> Plan<'a> {
    /// A plan to compile everything.
    pub fn whole(
        program: &'a Program,
        function: &'a Function,
        profile: Option<Profile<'a>>,
    ) -> Self {
        let length = function.range().len();
        Self {
            program,
            function,
            profile,
            is_built: vec![true; length],
            length,
            liveness: OnceCell::new(),
        }
    }

    /// A plan to compile what has run. It includes the `head` of a loop to start at.
    pub fn pruned(
        program: &'a Program,
        function: &'a Function,
        profile: Profile<'a>,
        head: Option<InstructionIndex>,
    ) -> Self {
        let mut plan = Self::whole(program, function, Some(profile));
        plan.is_built.fill(false);
        let instructions = function.range().map(|at| InstructionIndex(at as u32));
        let mut pending = Vec::from_iter(instructions.filter(|&at| profile.arrivals(at) > 0));
        pending.push(function.entry);
        pending.extend(head);
        let mut unseen = Vec::new();
        while let Some(start) = pending.pop() {
            plan.add_run(start, profile, &mut pending, &mut unseen);
        }
        for start in unseen {
            plan.add_if_cheap(start);
        }
        plan.length = plan.is_built.iter().filter(|&&is_built| is_built).count();
        plan
    }

    pub fn is_built(&self, at: InstructionIndex) -> bool {
        self.is_built[self.offset_of(at)]
    }

    /// The private slots that may be read from an instruction on.
    pub fn live_before(&self, at: InstructionIndex) -> Slots {
        if self.function.private_slots == 0 {
            return Slots::default();
        }
        let find = || Liveness::of(self.program, self.function);
        self.liveness.get_or_init(find).before(at)
    }

    fn offset_of(&self, at: InstructionIndex) -> usize {
        at.index() - self.function.entry.index()
    }

    /// The instructions from one on, with their indices.
    fn from(
        &self,
        start: InstructionIndex,
    ) -> impl Iterator<Item = (InstructionIndex, &'a Node)> + use<'a> {
        let nodes = &self.program.nodes()[start.index()..self.function.end.index()];
        (start.0..).map(InstructionIndex).zip(nodes)
    }

    /// Adds the instructions up to a branch or jump, and sorts the ways on from there.
    fn add_run(
        &mut self,
        start: InstructionIndex,
        profile: Profile<'_>,
        seen: &mut Vec<InstructionIndex>,
        unseen: &mut Vec<InstructionIndex>,
    ) {
        for (at, node) in self.from(start) {
            let offset = self.offset_of(at);
            if std::mem::replace(&mut self.is_built[offset], true) {
                return;
            }
            if let Meaning::Goto(target) = node.meaning {
                seen.push(target);
            } else if node.opcode.is_branch() {
                let outcomes = profile.outcomes(at);
                let mut sort = |to, count| match count {
                    0 => unseen.push(to),
                    _ => seen.push(to),
                };
                sort(InstructionIndex(node.operand as u32), outcomes.taken);
                sort(InstructionIndex(at.0 + 1), outcomes.untaken);
            }
            if node.opcode.is_branch() || node.opcode.is_terminator() {
                return;
            }
        }
    }

    /// Adds a short, straight stretch that calls nothing, and then returns or joins what is built.
    fn add_if_cheap(&mut self, start: InstructionIndex) {
        for (at, node) in self.from(start).take(MAX_CHEAP) {
            let ends_well = match node.meaning {
                Meaning::Goto(target) => self.is_built(target),
                _ => node.opcode == Opcode::Leave,
            };
            if ends_well || self.is_built(at) {
                let stretch = self.offset_of(start)..=self.offset_of(at);
                return self.is_built[stretch].fill(true);
            }
            if node.opcode.is_branch() || matches!(node.opcode, Opcode::Call | Opcode::Jump) {
                return;
            }
        }
    }
}
