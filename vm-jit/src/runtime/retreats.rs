//! Turns a call that generated code has given up into the interpreter's.

use super::machine::Jit;
use crate::Code;
use crate::ir::{MAX_INLINE_DEPTH, Site, variable_count};
use crate::layout::UnitId;
use crate::retreat::{Known, Retreat};
use crate::sys;
use qvm_core::{CallError, FunctionIndex};
use qvm_interp::tier::Position;
use smallvec::SmallVec;
use std::mem;
use std::sync::atomic::Ordering;

impl Jit {
    /// If generated code has just retreated, makes its function active in the interpreter, with all
    /// that were inlined in it. `inside` is the function's position after its ENTER.
    pub(super) fn take_retreat(
        &mut self,
        code: &Code,
        inside: Position,
    ) -> Result<bool, CallError> {
        // SAFETY: See `context`. No generated code runs while `self` is borrowed.
        let context = unsafe { &mut *self.context() };
        let unit = mem::replace(&mut context.retreated, UnitId::NONE);
        if unit == UnitId::NONE {
            return Ok(false);
        }
        let retreats = &code.unit(unit).retreats;
        let retreat = &retreats.all[context.retreat as usize];
        complete_variables(&mut context.variables, retreat, inside);

        let frames: SmallVec<[Site; 1 + MAX_INLINE_DEPTH as usize]> =
            retreats.frames_at(retreat.site).collect();
        let program = code.program();
        let mut variables = &context.variables[..];
        let mut steps = 0;
        for site in frames.iter().rev() {
            let function = site.function;
            let position = Position {
                stack_pointer: inside.stack_pointer.wrapping_add_signed(site.stack),
                calls_left: inside.calls_left - site.depth,
            };
            let registers = self
                .thread
                .restore(code.interpreted(), function, site.at, position);
            registers.copy_from_slice(&variables[..registers.len()]);
            variables = &variables[variable_count(program.function(function)) as usize..];
            steps += mem::take(&mut self.thread.meter(function).steps);
        }

        if let Some(count) = &code.options().retreat_count {
            count.fetch_add(1, Ordering::Relaxed);
        }
        match retreat.guess {
            Some(guess) => code.refuted().add_guess(guess),
            None => code.refuted().add_omission(frames[0].function),
        }
        let attempt = retreats.attempt;
        self.judge.retreat(code, attempt, steps)?;
        if attempt.form.head.is_none() {
            self.link_latest(code, attempt.form.function);
        }
        Ok(true)
    }

    fn link_latest(&mut self, code: &Code, function: FunctionIndex) {
        if let Some(address) = code.address(function)
            && self.linked(function) != address
        {
            sys::notice_new_code();
            self.link(function, address);
        }
    }
}

fn complete_variables(variables: &mut [u32], retreat: &Retreat, inside: Position) {
    for &(variable, known) in &retreat.known {
        variables[variable.index()] = match known {
            Known::Constant(word) => word.cast_unsigned(),
            Known::Frame(offset) => inside.stack_pointer.wrapping_add_signed(offset),
        };
    }
}
