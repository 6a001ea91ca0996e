//! Computed jumps.

use super::{Emitter, Label};
use crate::ir::{self, Edge};
use cranelift_codegen::ir::{InstBuilder, JumpTableData};
use cranelift_frontend::Switch;
use rustc_hash::FxHashMap;

impl Emitter<'_> {
    /// Jumps by an entry of the table as the file has it. Cranelift checks the entry's bounds.
    pub(super) fn switch(&mut self, table: u32, entry: ir::Value, edges: &[Edge]) {
        let (astray, cases) = edges.split_last().expect("a switch has a way out");
        let astray = self.block(astray.to);
        let mut by_label = FxHashMap::default();
        for case in cases {
            by_label.insert(self.body[case.to].label, self.block(case.to));
        }
        let mut targets = Vec::new();
        for &label in &self.unit.program.jump_tables()[table as usize].entries {
            let block = *by_label.get(&Some(label)).unwrap_or(&astray);
            targets.push(self.builder.func.dfg.block_call(block, &[]));
        }
        self.table_entries += targets.len();
        let default = self.builder.func.dfg.block_call(astray, &[]);
        let jump_table = JumpTableData::new(default, &targets);
        let jump_table = self.builder.create_jump_table(jump_table);
        let entry = self.int(entry);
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
