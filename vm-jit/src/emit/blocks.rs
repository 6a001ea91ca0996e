//! Blocks, the edges between them, and the cold blocks that are kept out of the way.

use super::{Cold, Deferred, Emitter, Label};
use crate::budget::OverBudget;
use crate::ir::{self, BlockId, Body, Edge, Exit};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, SourceLoc, TrapCode, Value};
use cranelift_frontend::FunctionBuilder;
use smallvec::SmallVec;
use std::mem;

impl Emitter<'_> {
    pub(super) fn fill(&mut self, id: BlockId) -> Result<(), OverBudget> {
        if id != Body::ENTRY {
            let block = self.block(id);
            self.switch_to(block);
            self.marked.begin_block();
        }
        for &phi in &self.body[id].phis {
            if let Some(extended) = self.extended[phi.index()] {
                self.values[phi.index()] = Some(self.builder.ins().ireduce(I32, extended));
            }
        }
        for &value in &self.body[id].ops {
            if let Some(made) = self.op(value) {
                self.define(value, made);
            }
            self.check_budget()?;
        }
        if id == Body::ENTRY {
            self.marked.end_entry();
        }
        self.exit(&self.body[id]);
        self.check_budget()
    }

    fn exit(&mut self, block: &ir::Block) {
        match block.exit {
            Exit::Jump => {
                let (to, arguments) = self.edge(&block.edges[0]);
                self.builder.ins().jump(to, &arguments);
            }
            Exit::Branch(test) => {
                let (yes, yes_arguments) = self.edge(&block.edges[0]);
                let (no, no_arguments) = self.edge(&block.edges[1]);
                let condition = self.test(test);
                self.builder
                    .ins()
                    .brif(condition, yes, &yes_arguments, no, &no_arguments);
            }
            Exit::Switch { table, entry } => self.switch(table, entry, &block.edges),
            Exit::Resume(site) => {
                let saves = mem::take(&mut self.saves);
                self.resume(site, None, &saves);
            }
            Exit::Dispatch(target) => self.dispatch(target, &block.edges),
            Exit::Return(value) => {
                let value = self.int(value);
                self.save_fuel();
                self.builder.ins().return_(&[value]);
            }
        }
    }

    pub(super) fn block(&mut self, id: BlockId) -> Block {
        self.blocks[id.index()].unwrap_or_else(|| {
            let block = self.builder.create_block();
            if self.body[id].is_cold {
                self.builder.set_cold_block(block);
            }
            for &phi in &self.body[id].phis {
                if self.types.is_offset(phi) {
                    self.extended[phi.index()] = Some(self.builder.append_block_param(block, I64));
                } else {
                    let ty = self.chosen_type(phi);
                    self.values[phi.index()] = Some(self.builder.append_block_param(block, ty));
                }
            }
            *self.blocks[id.index()].insert(block)
        })
    }

    fn edge(&mut self, edge: &Edge) -> (Block, SmallVec<[BlockArg; 8]>) {
        let mut arguments = SmallVec::new();
        for (&value, &phi) in edge.arguments.iter().zip(&self.body[edge.to].phis) {
            let argument = if self.types.is_offset(phi) {
                self.extended(value)
            } else {
                self.get(value, self.chosen_type(phi))
            };
            arguments.push(argument.into());
        }
        (self.block(edge.to), arguments)
    }

    pub(super) fn switch_to(&mut self, block: Block) {
        self.base = None;
        self.addresses.clear();
        self.builder.switch_to_block(block);
    }

    pub(super) fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    pub(super) fn defer(&mut self, work: Cold) -> Block {
        let block = self.cold_block();
        let flushes = mem::take(&mut self.flushes);
        self.cold.push(Deferred {
            block,
            flushes,
            work,
        });
        block
    }

    /// A block to go on in, which is as cold as the present one.
    pub(super) fn next_block(&mut self) -> Block {
        let present = self.builder.current_block();
        if present.is_some_and(|block| self.builder.func.layout.is_cold(block)) {
            self.cold_block()
        } else {
            self.builder.create_block()
        }
    }

    /// Leaves for `block` if the condition holds, and otherwise goes on.
    pub(super) fn leave_if(&mut self, condition: Value, block: Block) {
        let next = self.next_block();
        self.builder.ins().brif(condition, block, &[], next, &[]);
        self.builder.seal_block(next);
        self.switch_to(next);
    }

    /// Does cold work in place of what follows, if the condition holds.
    pub(super) fn divert_if(&mut self, condition: Value, work: Cold) {
        let block = self.defer(work);
        self.leave_if(condition, block);
    }

    pub(super) fn unreachable(&mut self) {
        self.builder.ins().trap(TrapCode::unwrap_user(1));
    }

    pub(super) fn labelled<T>(
        &mut self,
        label: Option<Label>,
        emit: impl FnOnce(&mut FunctionBuilder<'_>) -> T,
    ) -> T {
        if let Some(label) = label {
            self.builder
                .set_srcloc(SourceLoc::new(self.labels.len() as u32));
            self.labels.push(label);
        }
        let made = emit(&mut self.builder);
        self.builder.set_srcloc(SourceLoc::default());
        made
    }
}
