//! Branches, and constant and open jumps.

use super::{Activation, Builder};
use crate::ir::{BlockId, Exit, Op, Test, Value};
use qvm_core::{InstructionIndex, Meaning};
use qvm_interp::tier::Outcomes;

impl Builder<'_> {
    pub(super) fn landing(&mut self, active: &mut Activation<'_>, at: InstructionIndex) -> BlockId {
        *active
            .landings
            .entry(at)
            .or_insert_with(|| self.body.new_block())
    }

    /// Ends the block with a jump, charging it if it goes backwards.
    fn go_to(&mut self, active: &mut Activation<'_>, target: InstructionIndex) {
        if target <= active.site.at {
            self.charge(active, true);
        }
        if !active.plan.is_built(target) {
            return self.give_up(active, self.block, target);
        }
        let block = self.landing(active, target);
        self.end(Exit::Jump, [block]);
    }

    /// `chance` is that of the first way out.
    pub(super) fn end_with_branch(&mut self, test: Test, ways: [BlockId; 2], chance: Option<f32>) {
        self.end(Exit::Branch(test), ways);
        let edges = &mut self.body[self.block].edges;
        edges[0].chance = chance;
        edges[1].chance = chance.map(|chance| 1.0 - chance);
    }

    pub(super) fn branch(
        &mut self,
        active: &mut Activation<'_>,
        test: Test,
        target: InstructionIndex,
    ) {
        self.save_operands(active);
        let at = active.site.at;
        let outcomes = active.plan.profile.map(|profile| profile.outcomes(at));
        let chance = outcomes.and_then(|Outcomes { taken, untaken }| {
            let runs = taken as f32 + untaken as f32;
            (runs > 0.0).then(|| taken as f32 / runs)
        });
        let (taken, next) = (self.body.new_block(), self.body.new_block());
        self.end_with_branch(test, [taken, next], chance);
        self.block = taken;
        self.go_to(active, target);

        let after = InstructionIndex(at.0 + 1);
        if active.plan.is_built(after) {
            self.start(active, next, active.stack.len());
            active.restart = Some(after);
        } else {
            self.give_up(active, next, after);
        }
    }

    pub(super) fn jump(&mut self, active: &mut Activation<'_>, meaning: Meaning, target: Value) {
        self.save_operands(active);
        if let Meaning::Goto(target) = meaning {
            return self.go_to(active, target);
        }
        self.op(Op::Set(active.operand(active.stack.len()), target));
        if let Meaning::Table(table) = meaning {
            return self.switch(active, table, target);
        }
        self.charge(active, true);
        let site = self.site(active);
        self.op(Op::CheckJump(target, site));
        let dispatcher = self.dispatcher(active);
        self.end(Exit::Jump, [dispatcher]);
    }

    fn dispatcher(&mut self, active: &mut Activation<'_>) -> BlockId {
        let depth = active.stack.len() as u8;
        if let Some(&block) = active.dispatchers.get(&depth) {
            return block;
        }
        let nodes = self.program.nodes();
        let targets = active
            .function
            .range()
            .skip(1)
            .filter(|&at| nodes[at].depth == depth);
        let mut cases = Vec::new();
        for target in targets.map(|at| InstructionIndex(at as u32)) {
            let landing = self.landing(active, target);
            cases.push(self.case(target, landing));
        }
        let block = self.body.new_block();
        let target = self
            .body
            .append(block, Op::Get(active.operand(depth.into())));
        self.body[block].exit = Exit::Dispatch(target);
        self.body[block].edges = cases.into_iter().map(Into::into).collect();
        active.dispatchers.insert(depth, block);
        block
    }
}
