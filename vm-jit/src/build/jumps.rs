//! Branches, and constant and computed jumps.

use super::{Activation, Builder};
use crate::ir::{BlockId, Exit, Op, Place, Test, Value};
use qvm_core::{InstructionIndex, Meaning, Opcode};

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
            self.checkpoint(active, true);
        }
        let block = self.landing(active, target);
        self.end(Exit::Jump, [block]);
    }

    pub(super) fn branch(
        &mut self,
        active: &mut Activation<'_>,
        test: Test,
        target: InstructionIndex,
    ) {
        self.save_operands(active);
        let (taken, next) = (self.body.new_block(), self.body.new_block());
        self.end(Exit::Branch(test), [taken, next]);
        self.block = taken;
        self.go_to(active, target);
        self.start(active, next, active.stack.len());
    }

    pub(super) fn jump(&mut self, active: &mut Activation<'_>, meaning: Meaning, target: Value) {
        self.save_operands(active);
        if let Meaning::Goto(target) = meaning {
            return self.go_to(active, target);
        }
        self.checkpoint(active, true);
        let site = self.site(active);
        let Meaning::Table(table) = meaning else {
            self.op(Op::CheckJump(target, site));
            self.op(Op::Set(active.operand(active.stack.len()), target));
            let dispatcher = self.dispatcher(active);
            return self.end(Exit::Jump, [dispatcher]);
        };

        // The address that the target came from says which entry it should be, before it arrives.
        let found = &self.program.jump_tables()[table as usize];
        let entry = match self.body[target] {
            Op::Load(Place {
                index: Some(address),
                ..
            }) => {
                let bytes = self.with_constant(Opcode::Sub, address, found.address.0 as i32);
                self.with_constant(Opcode::RshU, bytes, 2)
            }
            _ => self.constant(0),
        };
        let cases = self.cases(active, found.targets.iter().copied());
        self.end(
            Exit::Switch {
                table,
                target,
                entry,
                site,
            },
            cases,
        );
    }

    /// A block of its own for each target, so that the edges to them need no arguments.
    fn cases(
        &mut self,
        active: &mut Activation<'_>,
        targets: impl Iterator<Item = InstructionIndex>,
    ) -> Vec<BlockId> {
        let case = |target| {
            let (case, landing) = (self.body.new_block(), self.landing(active, target));
            self.body[case].edges.push(landing.into());
            self.body[case].label = Some(target);
            case
        };
        targets.map(case).collect()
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
        let cases = self.cases(active, targets.map(|at| InstructionIndex(at as u32)));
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
