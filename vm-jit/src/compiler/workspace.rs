//! Cranelift: its settings, and the memory that it works in.

use crate::CompileError;
use crate::budget::{self, Budget, OverBudget};
use crate::emit::{self, Emitted, Label, Unit};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_frontend::FunctionBuilderContext;
use std::ops::Range;

/// The return address and the saved frame pointer.
const FRAME_RECORD_BYTES: usize = 16;

/// A workspace is not used again after a function that has cost more than this.
const MAX_KEPT_COST: u64 = 16 << 20;

/// The labelled parts of a function's machine code, in rising order.
pub(super) type Marked = Vec<(Range<u32>, Label)>;

/// Cranelift's backend for this CPU. With `verify`, it checks its own work.
pub(super) fn host_isa(verify: bool) -> Result<OwnedTargetIsa, CompileError> {
    let verify = if verify { "true" } else { "false" };
    let mut flags = settings::builder();
    for (name, value) in [
        // Our own optimiser has done that work, and keeps values closer to their uses.
        ("opt_level", "none"),
        // It would run after each of Cranelift's own passes. `compile` runs it once, on our IR.
        ("enable_verifier", "false"),
        ("regalloc_checker", verify),
        ("preserve_frame_pointers", "true"),
        ("unwind_info", "false"),
        ("enable_pinned_reg", "true"),
    ] {
        flags.set(name, value).map_err(CompileError::new)?;
    }
    let isa = cranelift_native::builder().map_err(CompileError::new)?;
    isa.finish(settings::Flags::new(flags))
        .map_err(CompileError::new)
}

/// Allocations that one thread reuses from function to function.
pub(crate) struct Workspace {
    pub(super) context: Context,
    frontend: FunctionBuilderContext,
    /// That of the largest function that Cranelift has compiled in it.
    largest_cost: u64,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            context: Context::new(),
            frontend: FunctionBuilderContext::new(),
            largest_cost: 0,
        }
    }
}

impl Workspace {
    /// Replaces the function in it.
    pub(super) fn emit(&mut self, unit: &Unit<'_>) -> Result<Emitted, OverBudget> {
        self.context.clear();
        let emitted = emit::emit(unit, &mut self.context.func, &mut self.frontend);
        if emitted.is_err() {
            self.frontend = FunctionBuilderContext::new();
        }
        emitted
    }

    /// Takes the cost of compiling the function from the budget.
    pub(super) fn charge(&mut self, budget: &mut Budget<'_>) -> Result<(), OverBudget> {
        let cost = budget::cost_of_compiling(&self.context.func, *budget)?;
        *budget = budget.less(cost)?;
        self.largest_cost = self.largest_cost.max(cost);
        Ok(())
    }

    /// Makes the function's machine code.
    pub(super) fn compile(&mut self, isa: &dyn TargetIsa) -> Result<(), CompileError> {
        if isa.flags().regalloc_checker() {
            let verified = cranelift_codegen::verify_function(&self.context.func, isa);
            verified.map_err(CompileError::new)?;
        }
        let compiled = self.context.compile(isa, &mut ControlPlane::default());
        let compiled =
            compiled.map_err(|error| CompileError::new(format_args!("{:?}", error.inner)))?;
        if !compiled.buffer.relocs().is_empty() {
            return Err(CompileError::new("this CPU needs a library call"));
        }
        Ok(())
    }

    pub(super) fn machine_code(&self) -> &CompiledCode {
        self.context
            .compiled_code()
            .expect("a function has just been generated")
    }

    /// Whether a call of the machine code takes no more native stack than this.
    pub(super) fn frame_fits(&self, bytes: usize) -> bool {
        let layout = self.machine_code().buffer.frame_layout();
        layout
            .is_some_and(|layout| layout.frame_to_fp_offset as usize + FRAME_RECORD_BYTES <= bytes)
    }

    /// Finds in the machine code what was emitted with these labels.
    pub(super) fn find(&self, labels: &[Label]) -> Marked {
        let mut marked = Vec::new();
        for range in self.machine_code().buffer.get_srclocs_sorted() {
            if !range.loc.is_default() {
                marked.push((range.start..range.end, labels[range.loc.bits() as usize]));
            }
        }
        marked
    }

    /// Gives back the memory that a large function has left in it.
    pub(super) fn shrink(&mut self) {
        let emitted = budget::cost_so_far(&self.context.func, 0);
        if self.largest_cost.max(emitted) > MAX_KEPT_COST {
            *self = Self::default();
        }
    }
}
