//! Which of a function's instructions are compiled: those that have run, and short stretches that
//! have not. The rest is left to the interpreter.
//!
//! ```text
//! if (x > 9) x = 9;                         compiled, though x never was
//! if (gametype == CTF) { 50 lines }         left out, in a match of another type
//! ```

use super::liveness::{Liveness, Slots};
use qvm_core::{Function, FunctionIndex, InstructionIndex, Meaning, Node, Opcode, Program};
use qvm_interp::tier::Profile;
use std::cell::OnceCell;
use std::mem;

/// The most instructions that are compiled for a way that has never been taken. Some such ways are
/// taken later, and leaving out fewer than this saves less than compiling again would then cost.
const MAX_UNSEEN: usize = 100;

pub(super) struct Plan<'a> {
    program: &'a Program,
    pub index: FunctionIndex,
    pub function: &'a Function,
    pub profile: Option<Profile<'a>>,
    /// For each instruction, counted from the ENTER.
    is_built: Vec<bool>,
    /// How many are.
    pub length: usize,
    /// Whether it has been seen to run, and to call nothing but built-ins.
    pub is_known_leaf: bool,
    /// How many branches and calls are built, and how often they have run in all.
    transfers: u32,
    transfers_run: f32,
    liveness: OnceCell<Liveness>,
}

impl<'a> Plan<'a> {
    /// A plan to compile everything.
    pub fn whole(program: &'a Program, index: FunctionIndex, profile: Option<Profile<'a>>) -> Self {
        let function = program.function(index);
        let length = function.range().len();
        Self {
            program,
            index,
            function,
            profile,
            is_built: vec![true; length],
            length,
            is_known_leaf: false,
            transfers: 0,
            transfers_run: 0.0,
            liveness: OnceCell::new(),
        }
    }

    /// A plan to compile what has run. It includes the `head` of a loop to start at.
    pub fn pruned(
        program: &'a Program,
        index: FunctionIndex,
        profile: Profile<'a>,
        head: Option<InstructionIndex>,
    ) -> Self {
        let mut plan = Self::whole(program, index, Some(profile));
        let function = plan.function;
        plan.is_built.fill(false);
        plan.is_known_leaf = true;
        let instructions = function.range().map(|at| InstructionIndex(at as u32));
        let mut pending = Vec::from_iter(instructions.filter(|&at| profile.arrivals(at) > 0));
        pending.push(function.entry);
        pending.extend(head);
        let mut unseen = Vec::new();
        while let Some(start) = pending.pop() {
            plan.add_run(start, profile, &mut pending, &mut unseen);
        }
        for start in unseen {
            plan.add_if_small(start);
        }
        plan.length = plan.is_built.iter().filter(|&&is_built| is_built).count();
        plan
    }

    pub fn is_built(&self, at: InstructionIndex) -> bool {
        self.is_built[self.offset_of(at)]
    }

    /// How often a typical instruction has run.
    pub fn typical_runs(&self) -> f32 {
        let entries = self.profile.map_or(1, Profile::entries) as f32;
        (entries + self.transfers_run) / (1 + self.transfers) as f32
    }

    /// How many branches and calls a call has made, on average.
    pub fn transfers_for_a_call(&self) -> f32 {
        self.transfers_run / self.profile.map_or(1, Profile::entries).max(1) as f32
    }

    fn count_transfer(&mut self, runs: f32) {
        self.transfers += 1;
        self.transfers_run += runs;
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
            if mem::replace(&mut self.is_built[offset], true) {
                return;
            }
            if let Meaning::Goto(target) = node.meaning {
                seen.push(target);
            } else if node.opcode == Opcode::Call {
                self.count_transfer(profile.favourite(at).lead as f32);
                self.is_known_leaf &= matches!(node.meaning, Meaning::Builtin { .. });
            } else if node.opcode.is_branch() {
                let outcomes = profile.outcomes(at);
                self.count_transfer(outcomes.taken as f32 + outcomes.untaken as f32);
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

    /// Adds all that is not built and can be reached from `start`, if that is little.
    fn add_if_small(&mut self, start: InstructionIndex) {
        let mut added = Vec::new();
        let mut pending = vec![start];
        while let Some(at) = pending.pop() {
            let offset = self.offset_of(at);
            if mem::replace(&mut self.is_built[offset], true) {
                continue;
            }
            added.push(offset);
            let node = self.program.nodes()[at.index()];
            if added.len() > MAX_UNSEEN || matches!(node.meaning, Meaning::Table(_)) {
                return added
                    .into_iter()
                    .for_each(|offset| self.is_built[offset] = false);
            }
            match node.meaning {
                Meaning::Goto(target) => pending.push(target),
                _ if node.opcode.is_branch() => pending.push(InstructionIndex(node.operand as u32)),
                _ => {}
            }
            if !node.opcode.is_terminator() {
                pending.push(InstructionIndex(at.0 + 1));
            }
        }
    }
}
