//! Computed jumps.

use super::{Cold, Emitter, HOST, Label};
use crate::ir::{self, Edge, Failure, SiteId};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, JumpTableData, Value};
use cranelift_frontend::Switch;

impl Emitter<'_> {
    /// Finds the entry of the module's own copy of the table that holds the target, trying the
    /// guess first, and jumps by that entry. The guest's copy may have been overwritten.
    pub(super) fn switch(
        &mut self,
        table: u32,
        target: ir::Value,
        guess: ir::Value,
        site: SiteId,
        edges: &[Edge],
    ) {
        let table = &self.unit.program.jump_tables()[table as usize];
        let bad = self.defer(Cold::Fail(Failure::BadJump(target), site));
        let (target, guess) = (self.int(target), self.int(guess));
        let (search, found) = (self.cold_block(), self.builder.create_block());
        let holds_target = |this: &mut Self, entry: Value| {
            let entries = this.wide(table.entries.as_ptr() as i64);
            let element = this.element(entries, entry);
            let expected = this.builder.ins().load(I32, HOST, element, 0);
            this.builder.ins().icmp(IntCC::Equal, expected, target)
        };
        let count = table.entries.len() as i64;

        let (start, outside) = (self.cold_block(), IntCC::UnsignedGreaterThanOrEqual);
        // Even where the guess has bounds, no read of the host's memory rests on them.
        let wild = self.builder.ins().icmp_imm_u(outside, guess, count);
        self.leave_if(wild, start);
        let right = holds_target(self, guess);
        self.builder
            .ins()
            .brif(right, found, &[guess.into()], start, &[]);

        self.switch_to(start);
        let first = self.word(0);
        self.builder.ins().jump(search, &[first.into()]);
        let (entry, next) = (
            self.builder.append_block_param(search, I32),
            self.cold_block(),
        );
        self.switch_to(search);
        let right = holds_target(self, entry);
        self.builder
            .ins()
            .brif(right, found, &[entry.into()], next, &[]);
        self.switch_to(next);
        let entry = self.add_constant(entry, 1);
        let exhausted = self.builder.ins().icmp_imm_u(outside, entry, count);
        self.builder
            .ins()
            .brif(exhausted, bad, &[], search, &[entry.into()]);

        let entry = self.builder.append_block_param(found, I32);
        self.switch_to(found);
        let mut case = |target| {
            let block = table
                .targets
                .binary_search(target)
                .map_or(bad, |at| self.block(edges[at].to));
            self.builder.func.dfg.block_call(block, &[])
        };
        let cases = Vec::from_iter(table.entries.iter().map(&mut case));
        let default = self.builder.func.dfg.block_call(bad, &[]);
        let jump_table = self
            .builder
            .create_jump_table(JumpTableData::new(default, &cases));
        self.labelled(Some(Label::Switch), |builder| {
            builder.ins().br_table(entry, jump_table)
        });
    }

    /// Goes to the block whose label is `target`. The jump has already checked that there is one.
    pub(super) fn dispatch(&mut self, target: ir::Value, edges: &[Edge]) {
        let mut switch = Switch::new();
        for edge in edges {
            let label = self.body[edge.to].label.expect("a case has a label");
            switch.set_entry(label.0.into(), self.block(edge.to));
        }
        let target = self.int(target);
        let never = self.cold_block();
        switch.emit(&mut self.builder, target, never);
        self.switch_to(never);
        self.unreachable();
    }
}
