//! One function's way from bytecode to machine code.
//!
//! `prepare` makes its IR, Cranelift compiles that in a `workspace`, and `finish` gives the bytes
//! that run. This file takes it through them, in the best tier that its budget allows.

#[cfg_attr(target_arch = "x86_64", path = "finish_x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "finish_aarch64.rs")]
mod finish;
mod prepare;
mod stop;
mod workspace;

use crate::budget::Budget;
use crate::build::Refuted;
use crate::emit::{Emitted, Label, Unit};
use crate::ir::{Effort, Tier};
use crate::layout::{Mark, UnitId, native_frame_limit};
use crate::retreat::{Attempt, Form, Retreats};
use crate::{CompileError, Options, Stage, lock};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use finish::Finisher;
use prepare::{Prepared, Preparer};
use qvm_core::{Accesses, FloatMode, FunctionIndex, Program};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use stop::Stop;
pub(crate) use workspace::Workspace;
use workspace::{Marked, host_isa};

const NO_LISTING: &str = "; left to the interpreter, as compiling it would cost too much\n";

/// The finished code of one attempt, and what the runtime needs to know of it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compiled {
    pub unit: UnitId,
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// Where each call instruction ends, in rising order.
    pub calls: Vec<(u32, Mark)>,
    pub retreats: Retreats,
}

/// A function whose machine code is in the workspace, as Cranelift made it.
struct Generated {
    prepared: Prepared,
    marked: Marked,
    retreats: Retreats,
}

pub(crate) struct Compiler {
    pub program: Arc<Program>,
    pub interpreted: Arc<qvm_interp::Code>,
    pub refuted: Refuted,
    pub options: Options,
    is_cancelled: AtomicBool,
    next_unit: AtomicU32,
    /// The sum over everything compiled so far.
    accesses: Mutex<Accesses>,
    isa: Result<OwnedTargetIsa, CompileError>,
    finisher: Finisher,
}

impl Compiler {
    pub fn new(program: Arc<Program>, options: &Options) -> Self {
        Self {
            interpreted: Arc::new(qvm_interp::Code::new(Arc::clone(&program))),
            refuted: Refuted::default(),
            options: options.clone(),
            is_cancelled: AtomicBool::new(false),
            next_unit: AtomicU32::new(UnitId::NONE.0 + 1),
            accesses: Mutex::default(),
            isa: host_isa(options.verify),
            finisher: Finisher::new(options),
            program,
        }
    }

    pub fn accesses(&self) -> Accesses {
        *lock(&self.accesses)
    }

    /// Makes all compilations give up, from now on.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether a function that is over budget now would be so in any process.
    pub fn has_full_budget(&self) -> bool {
        !self.is_cancelled.load(Ordering::Relaxed) && !self.options.ration.is_capped()
    }

    /// Keeps later code from taking the id of stored code.
    pub fn reserve(&self, unit: UnitId) {
        self.next_unit.fetch_max(unit.0 + 1, Ordering::Relaxed);
    }

    /// All that its code depends on, other than the program.
    pub fn fingerprint(&self) -> String {
        let features = self.isa.iter().flat_map(|isa| isa.isa_flags());
        let cpu = Vec::from_iter(features.map(|feature| feature.to_string()));
        let Options {
            verify,
            only_frugal,
            ..
        } = self.options;
        let build = (env!("QVM_JIT_BUILD"), cranelift_codegen::VERSION);
        format!("{:?}", (build, cpu, &self.finisher, verify, only_frugal))
    }

    /// Gives `None` if the function is over budget, and so is left to the interpreter.
    pub fn compile(
        &self,
        workspace: &mut Workspace,
        attempt: Attempt,
    ) -> Result<Option<Compiled>, CompileError> {
        let unit = UnitId(self.next_unit.fetch_add(1, Ordering::Relaxed));
        let compiled = self.within_budget(|budget| {
            let generated = self.generate(workspace, attempt, unit, budget)?;
            Ok(self.finish(workspace, generated, unit))
        });
        workspace.shrink();
        compiled
    }

    /// Gives `work` a budget, and the floating-point mode in which constants must be folded.
    fn within_budget<T>(
        &self,
        work: impl FnOnce(Budget<'_>) -> Result<T, Stop>,
    ) -> Result<Option<T>, CompileError> {
        let budgeted = |bytes| work(Budget::new(bytes, &self.is_cancelled));
        match FloatMode::with_default(|| self.options.ration.share(budgeted)) {
            Ok(made) => Ok(Some(made)),
            Err(Stop::OverBudget) => Ok(None),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    fn finish(&self, workspace: &Workspace, generated: Generated, unit: UnitId) -> Compiled {
        let Generated {
            prepared,
            marked,
            retreats,
        } = generated;
        let mut calls = Vec::new();
        for (range, label) in &marked {
            if let Label::Call(Some(mark), _) = *label {
                calls.push((range.end, mark));
            }
        }
        let code = workspace.machine_code().code_buffer();
        let code = self.finisher.finish(code, &marked, &mut calls);
        *lock(&self.accesses) += prepared.accesses;
        Compiled {
            unit,
            code,
            calls,
            retreats,
        }
    }

    /// What `compile` would make now of a function that is called, at one stage.
    pub fn listing(&self, index: FunctionIndex, stage: Stage) -> Result<String, CompileError> {
        let attempt = Attempt::first(Form::of_call(index), Effort::Full);
        let mut workspace = Workspace::default();
        let listing = self.within_budget(|budget| {
            let Generated {
                prepared, marked, ..
            } = self.generate(&mut workspace, attempt, UnitId::NONE, budget)?;
            Ok(match stage {
                Stage::Ir => prepared.checked.body().to_string(),
                Stage::Clif => workspace.context.func.to_string(),
                Stage::Machine => self
                    .finisher
                    .listing(&mut workspace, &marked, self.isa()?)?,
            })
        })?;
        Ok(listing.unwrap_or_else(|| NO_LISTING.into()))
    }

    /// Takes a function as far as Cranelift's machine code, in the best tier that it can have.
    fn generate(
        &self,
        workspace: &mut Workspace,
        attempt: Attempt,
        id: UnitId,
        budget: Budget<'_>,
    ) -> Result<Generated, Stop> {
        let preparer = Preparer {
            program: &self.program,
            interpreted: &self.interpreted,
            refuted: &self.refuted,
            options: &self.options,
        };
        let mut for_cranelift = budget;
        for tier in [Tier::Optimised, Tier::Frugal] {
            let prepared = preparer.prepare(attempt, tier, budget);
            let lower = |prepared| self.lower(workspace, attempt, prepared, id, &mut for_cranelift);
            match prepared.and_then(lower) {
                Err(Stop::OverBudget) => workspace.shrink(),
                outcome => return outcome,
            }
        }
        Err(Stop::OverBudget)
    }

    /// Has Cranelift compile a function, and takes the cost of that from the budget.
    fn lower(
        &self,
        workspace: &mut Workspace,
        attempt: Attempt,
        prepared: Prepared,
        id: UnitId,
        budget: &mut Budget<'_>,
    ) -> Result<Generated, Stop> {
        let unit = Unit {
            program: &self.program,
            isa: self.isa()?,
            id,
            index: attempt.form.function,
            attempt,
            body: prepared.checked.body(),
            budget: *budget,
        };
        let Emitted { labels, retreats } = workspace.emit(&unit)?;
        workspace.charge(budget)?;
        workspace.compile(unit.isa)?;
        // The native stack is sized on the promise that no frame is larger than its tier's limit.
        let frame_limit = native_frame_limit(prepared.tier, &self.program.config().limits);
        if !workspace.frame_fits(frame_limit) {
            return Err(Stop::OverBudget);
        }
        let marked = workspace.find(&labels);
        Ok(Generated {
            prepared,
            marked,
            retreats,
        })
    }

    fn isa(&self) -> Result<&dyn TargetIsa, CompileError> {
        self.isa.as_deref().map_err(Clone::clone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[test]
    fn a_cancelled_compilation_gives_up() {
        let program = testing::program("ENTER 8|PUSH|LEAVE 8", &testing::private_frames());
        let compiler = Compiler::new(program.into(), &Options::default());
        let attempt = Attempt::first(Form::of_call(FunctionIndex(0)), Effort::Full);
        let compile = || {
            compiler
                .compile(&mut Workspace::default(), attempt)
                .unwrap()
        };
        assert!(compile().is_some());
        compiler.cancel();
        assert!(compile().is_none());
    }
}
