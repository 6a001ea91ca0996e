//! Jumps through a table.
//!
//! The guest may have overwritten its table, so the word that it loaded is always compared with the
//! case that is about to run. If they differ, the interpreter makes the jump.
//!
//! ```text
//!        branch EQ target, 70 ? go to 70, rest        a case that takes most of the jumps
//! rest:  switch entry ? a, b, astray                  by the table as the file has it
//! a:     branch EQ target, 40 ? go to 40, astray
//! b:     branch EQ target, 55 ? go to 55, astray
//! astray: resume
//! ```

use super::{Activation, Builder};
use crate::ir::{BlockId, Edge, Exit, Op, Place, Test, Value};
use qvm_core::{InstructionIndex, Opcode};
use std::cmp::Reverse;

/// A case is tested for by itself if it takes this share of the jumps that are left.
const LIKELY: f32 = 0.4;
const MAX_LIKELY_CASES: usize = 4;

#[derive(Clone, Copy)]
struct Case {
    label: InstructionIndex,
    arrivals: u32,
}

impl Builder<'_> {
    /// The operands, with the target on top, must have been saved.
    pub(super) fn switch(&mut self, active: &mut Activation<'_>, table: u32, target: Value) {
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
        self.op(Op::Set(active.spare(), entry));
        let astray = self.body.new_block();
        self.give_up(active, astray, active.site.at);

        let cases = self.built_cases(active, table);
        let rest = self.test_likely_cases(active, &cases);
        if rest.is_empty() {
            return self.end(Exit::Jump, [astray]);
        }
        let entry = self.op(Op::Get(active.spare()));
        let switching = self.block;
        let mut edges = Vec::new();
        for case in rest {
            self.block = self.body.new_block();
            self.body[self.block].label = Some(case.label);
            edges.push(self.block);
            self.test_case(active, case.label, astray, 1.0);
        }
        edges.push(self.case(active.site.at, astray));
        self.block = switching;
        self.end(Exit::Switch { table, entry }, edges);
    }

    /// The cases that are compiled, the commonest first.
    fn built_cases(&self, active: &Activation<'_>, table: u32) -> Vec<Case> {
        let plan = &active.plan;
        let mut cases = Vec::new();
        for &label in &self.program.jump_tables()[table as usize].targets {
            if plan.is_built(label) {
                let arrivals = plan.profile.map_or(0, |profile| profile.arrivals(label));
                cases.push(Case { label, arrivals });
            }
        }
        cases.sort_by_key(|case| Reverse(case.arrivals));
        cases
    }

    /// Returns the cases that are left.
    fn test_likely_cases<'c>(
        &mut self,
        active: &mut Activation<'_>,
        cases: &'c [Case],
    ) -> &'c [Case] {
        let mut rest = cases;
        while let [first, others @ ..] = rest
            && cases.len() - rest.len() < MAX_LIKELY_CASES
        {
            let jumps: f32 = rest.iter().map(|case| case.arrivals as f32).sum();
            let chance = first.arrivals as f32 / jumps.max(1.0);
            if chance < LIKELY {
                break;
            }
            let otherwise = self.body.new_block();
            self.test_case(active, first.label, otherwise, chance);
            self.block = otherwise;
            rest = others;
        }
        rest
    }

    /// Ends the block by making the jump, if it is to this label.
    fn test_case(
        &mut self,
        active: &mut Activation<'_>,
        label: InstructionIndex,
        otherwise: BlockId,
        chance: f32,
    ) {
        let target = self.op(Op::Get(active.operand(active.stack.len())));
        let expected = self.constant(label.0.cast_signed());
        let matched = self.body.new_block();
        let test = Test(Opcode::Eq, target, expected);
        self.end_with_branch(test, [matched, otherwise], Some(chance));
        self.block = matched;
        self.charge(active, true);
        let landing = self.landing(active, label);
        self.end(Exit::Jump, [landing]);
    }

    /// A block of its own for a case, so that the edge to it needs no arguments.
    pub(super) fn case(&mut self, label: InstructionIndex, to: BlockId) -> BlockId {
        let case = self.body.new_block();
        self.body[case].edges.push(Edge::from(to));
        self.body[case].label = Some(label);
        case
    }
}
