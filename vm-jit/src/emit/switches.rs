//! Computed jumps.

use super::{Cold, Emitter, HOST, Label};
use crate::ir::{self, Edge, Failure, SiteId};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};
use cranelift_frontend::Switch;
use qvm_core::JumpTable;

const OUTSIDE: IntCC = IntCC::UnsignedGreaterThanOrEqual;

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
        let target = self.int(target);
        let guess = self.int(guess);
        let found = self.builder.create_block();
        let missed = self.cold_block();

        // Even where the guess has bounds, no read of the host's memory rests on them.
        let is_wild = self
            .builder
            .ins()
            .icmp_imm_u(OUTSIDE, guess, table.entries.len() as i64);
        self.leave_if(is_wild, missed);
        self.try_entry(table, guess, target, found, missed);

        self.switch_to(missed);
        self.search(table, target, found, bad);

        let entry = self.builder.append_block_param(found, I32);
        self.switch_to(found);
        self.jump_by_entry(table, entry, edges, bad);
    }

    /// Goes to `found`, passing it the entry, if that entry holds the target.
    fn try_entry(
        &mut self,
        table: &JumpTable,
        entry: Value,
        target: Value,
        found: Block,
        otherwise: Block,
    ) {
        let entries = self.wide(table.entries.as_ptr() as i64);
        let element = self.element(entries, entry);
        let held = self.builder.ins().load(I32, HOST, element, 0);
        let is_right = self.builder.ins().icmp(IntCC::Equal, held, target);
        self.builder
            .ins()
            .brif(is_right, found, &[entry.into()], otherwise, &[]);
    }

    /// Tries every entry in turn.
    fn search(&mut self, table: &JumpTable, target: Value, found: Block, bad: Block) {
        let attempt = self.cold_block();
        let advance = self.cold_block();
        let first = self.word(0);
        self.builder.ins().jump(attempt, &[first.into()]);

        let entry = self.builder.append_block_param(attempt, I32);
        self.switch_to(attempt);
        self.try_entry(table, entry, target, found, advance);

        self.switch_to(advance);
        let next = self.add_constant(entry, 1);
        let is_exhausted = self
            .builder
            .ins()
            .icmp_imm_u(OUTSIDE, next, table.entries.len() as i64);
        self.builder
            .ins()
            .brif(is_exhausted, bad, &[], attempt, &[next.into()]);
    }

    /// `edges` has one edge for each of the table's allowed targets.
    fn jump_by_entry(&mut self, table: &JumpTable, entry: Value, edges: &[Edge], bad: Block) {
        let mut cases = Vec::with_capacity(table.entries.len());
        for target in &table.entries {
            let block = match table.targets.binary_search(target) {
                Ok(at) => self.block(edges[at].to),
                Err(_) => bad,
            };
            cases.push(self.builder.func.dfg.block_call(block, &[]));
        }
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
