//! The ways back to the interpreter.
//!
//! Each puts the variables that it must into the context, and goes to one block that all share,
//! with its own number. What is known without running the code is in a [`Retreat`] instead.

use super::{Cold, Emitter};
use crate::helper::Helper;
use crate::ir::{self, Guess, Op, SiteId, Variable};
use crate::layout::{Context, Mark};
use crate::retreat::{Known, Retreat, Retreats};
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use qvm_core::Opcode;
use std::mem;

/// A variable, and the value that the interpreter is to have in it.
#[derive(Clone, Copy)]
pub(super) struct Save {
    pub variable: Variable,
    pub value: ir::Value,
    /// `None` if it has not been made yet, as a constant or a sum need not be.
    pub made: Option<Value>,
}

impl Emitter<'_> {
    pub(super) fn save(&mut self, variable: Variable, value: ir::Value) {
        self.saves.push(Save {
            variable,
            value,
            made: self.values[value.index()],
        });
    }

    /// Whether a value is made only on the way to the interpreter.
    pub(super) fn is_put_off(&self, value: ir::Value) -> bool {
        let Op::Binary(Opcode::Add, _, addend) = self.body[value] else {
            return false;
        };
        self.types.is_only_saved(value) && self.body.constant(addend).is_some()
    }

    /// A cold block that resumes with the variables just saved.
    pub(super) fn defer_resuming(&mut self, site: SiteId, guess: Option<Guess>) -> Block {
        let saves = mem::take(&mut self.saves);
        self.defer(Cold::Resume { site, guess, saves })
    }

    /// Ends the block.
    pub(super) fn resume(&mut self, site: SiteId, guess: Option<Guess>, saves: &[Save]) {
        let mut known = Vec::new();
        for &save in saves {
            match self.body[save.value] {
                Op::Const(word) => known.push((save.variable, Known::Constant(word))),
                Op::Frame(offset) => known.push((save.variable, Known::Frame(offset))),
                _ => self.store_variable(save),
            }
        }
        let id = self.word(self.retreats.len() as i32);
        self.retreats.push(Retreat { site, guess, known });
        let shared = self.shared_way_out.unwrap_or_else(|| self.cold_block());
        self.shared_way_out = Some(shared);
        self.builder.ins().jump(shared, &[id.into()]);
    }

    fn store_variable(&mut self, save: Save) {
        let value = save.value;
        let word = match (save.made, self.body[value]) {
            (Some(made), _) => made,
            (None, Op::Binary(opcode, a, b)) => self.binary(value, opcode, a, b),
            (None, _) => self.int(value),
        };
        self.store_context(word, Context::variable(save.variable));
    }

    /// Fills the shared block, and gives what its code refers to.
    pub(super) fn finish_retreats(&mut self) -> Retreats {
        let retreats = Retreats {
            attempt: self.unit.attempt,
            sites: self.body.sites.clone(),
            all: mem::take(&mut self.retreats),
        };
        let Some(shared) = self.shared_way_out else {
            return retreats;
        };
        let id = self.builder.append_block_param(shared, I32);
        self.switch_to(shared);
        self.store_context(id, Context::RETREAT);
        // Only frugal code still has variables.
        for variable in (0..self.body.variables).map(Variable) {
            let word = self.get_variable(variable);
            self.store_context(word, Context::variable(variable));
        }
        let unit = self.word(self.unit.id.0.cast_signed());
        self.store_context(unit, Context::RETREATED);
        self.save_fuel();
        // A loop's code goes back to the interpreter that started it, which finds the context so.
        let result = if self.unit.attempt.form.head.is_some() {
            self.word(0)
        } else {
            let code = self.helper_address(Helper::Resume);
            let cursor = self.own_cursor();
            self.call_code(code, &[cursor], I32, Some(Mark::Handover))
        };
        self.builder.ins().return_(&[result]);
        retreats
    }
}
