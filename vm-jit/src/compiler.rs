//! One function's way from bytecode to machine code.

use crate::budget::{self, Budget, OverBudget};
use crate::build::{Guide, Refuted};
use crate::check::{self, Checked};
use crate::emit::{self, Emitted, Label, Unit};
use crate::helper::HelperAddresses;
use crate::ir::{Body, Effort, Tier};
use crate::layout::{Links, Mark, UnitId, native_frame_limit};
use crate::optimise::{self, Proofs};
#[cfg(target_arch = "x86_64")]
use crate::relayout;
use crate::retreat::{Attempt, Form, Generation, Retreats};
use crate::{CompileError, Options, Stage, build, lock};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_frontend::FunctionBuilderContext;
use qvm_core::{Accesses, FloatMode, FunctionIndex, Program};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

/// Longer functions are compiled frugally: register allocation grows faster than they do.
const MAX_OPTIMISED_INSTRUCTIONS: usize = 131_072;

/// The return address and the saved frame pointer.
const FRAME_RECORD_BYTES: usize = 16;

/// A workspace is not used again after a function that has cost more than this.
const MAX_KEPT_COST: u64 = 16 << 20;

const NO_LISTING: &str = "; left to the interpreter, as compiling it would cost too much\n";

/// Why a function gets no code of some tier.
#[derive(Debug)]
enum Stop {
    /// It is too large, or has the wrong shape.
    OverBudget,
    Failed(CompileError),
}

impl From<OverBudget> for Stop {
    fn from(_: OverBudget) -> Self {
        Self::OverBudget
    }
}

impl From<CompileError> for Stop {
    fn from(error: CompileError) -> Self {
        Self::Failed(error)
    }
}

/// What a backtrace needs to know of a compiled function.
pub(crate) struct Marks {
    pub unit: UnitId,
    /// Where each call instruction ends, in rising order.
    pub calls: Vec<(u32, Mark)>,
    pub retreats: Arc<Retreats>,
}

pub(crate) struct Compiled {
    pub code: Vec<u8>,
    pub marks: Marks,
}

/// Allocations that one thread reuses from function to function.
pub(crate) struct Workspace {
    context: Context,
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

/// A function that is ready to be emitted.
struct Prepared {
    checked: Checked,
    /// The tier that it got, which may be lower than the one asked for.
    tier: Tier,
    accesses: Accesses,
}

/// A function whose machine code is in the workspace, as Cranelift made it.
struct Generated {
    prepared: Prepared,
    /// The labelled parts of the code, in rising order.
    marked: Vec<(Range<u32>, Label)>,
    retreats: Arc<Retreats>,
}

pub(crate) struct Compiler {
    pub program: Arc<Program>,
    pub interpreted: Arc<qvm_interp::Code>,
    pub refuted: Refuted,
    pub links: Links,
    pub options: Options,
    is_cancelled: AtomicBool,
    next_unit: AtomicU32,
    /// The sum over everything compiled so far.
    accesses: Mutex<Accesses>,
    isa: Result<OwnedTargetIsa, CompileError>,
    #[cfg(target_arch = "x86_64")]
    jcc_erratum: bool,
}

fn host_isa(verify: bool) -> Result<OwnedTargetIsa, CompileError> {
    let verify = if verify { "true" } else { "false" };
    let mut flags = settings::builder();
    for (name, value) in [
        // Our own optimiser has done that work, and keeps values closer to their uses.
        ("opt_level", "none"),
        ("enable_verifier", verify),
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

/// Counts a body's accesses, supposing that the checker accepts it.
fn count_accesses(body: &Body) -> Accesses {
    let mut accesses = Accesses::default();
    for place in body.placed_ops().flat_map(|op| op.places()) {
        match place.proved {
            Some(_) => accesses.proved += 1,
            None => accesses.masked += 1,
        }
    }
    accesses
}

impl Compiler {
    pub fn new(program: Arc<Program>, options: &Options, helpers: HelperAddresses) -> Self {
        Self {
            interpreted: Arc::new(qvm_interp::Code::new(Arc::clone(&program))),
            refuted: Refuted::default(),
            links: Links::new(&program, helpers),
            options: options.clone(),
            is_cancelled: AtomicBool::new(false),
            next_unit: AtomicU32::new(0),
            accesses: Mutex::default(),
            isa: host_isa(options.verify),
            #[cfg(target_arch = "x86_64")]
            jcc_erratum: relayout::has_jcc_erratum(),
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
        let mut code = workspace.machine_code().code_buffer().to_vec();
        let mut calls = Vec::new();
        for (range, label) in &marked {
            if let Label::Call(Some(mark), _) = *label {
                calls.push((range.end, mark));
            }
        }
        self.lay_out(&mut code, &marked, &mut calls);
        *lock(&self.accesses) += prepared.accesses;
        let marks = Marks {
            unit,
            calls,
            retreats,
        };
        Compiled { code, marks }
    }

    /// What `compile` would make now of a function that is called, at one stage.
    pub fn listing(&self, index: FunctionIndex, stage: Stage) -> Result<String, CompileError> {
        let attempt = Attempt::first(Form::of_call(index), Effort::Full);
        let mut workspace = Workspace::default();
        let listing = self.within_budget(|budget| {
            let Generated {
                prepared, marked, ..
            } = self.generate(&mut workspace, attempt, UnitId(0), budget)?;
            Ok(match stage {
                Stage::Ir => prepared.checked.body().to_string(),
                Stage::Clif => workspace.context.func.to_string(),
                Stage::Machine => self.disassemble(&mut workspace, &marked)?,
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
        let mut for_cranelift = budget;
        for tier in [Tier::Optimised, Tier::Frugal] {
            let prepared = self.prepare(attempt, tier, budget);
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
            links: &self.links,
            isa: self.isa()?,
            id,
            index: attempt.form.function,
            attempt,
            body: prepared.checked.body(),
            budget: *budget,
        };
        workspace.context.clear();
        let function = &mut workspace.context.func;
        let emitted = emit::emit(&unit, function, &mut workspace.frontend);
        let Emitted { labels, retreats } =
            emitted.inspect_err(|_| workspace.frontend = FunctionBuilderContext::new())?;
        let cost = budget::cost_of_compiling(function, *budget)?;
        *budget = budget.less(cost)?;
        workspace.largest_cost = workspace.largest_cost.max(cost);

        let compiled = self.run_cranelift(workspace)?;
        if !self.frame_fits(compiled, prepared.tier) {
            return Err(Stop::OverBudget);
        }
        let mut marked = Vec::new();
        for range in compiled.buffer.get_srclocs_sorted() {
            if !range.loc.is_default() {
                marked.push((range.start..range.end, labels[range.loc.bits() as usize]));
            }
        }
        Ok(Generated {
            prepared,
            marked,
            retreats,
        })
    }

    /// Builds, optimises and checks a function.
    fn prepare(&self, attempt: Attempt, tier: Tier, budget: Budget<'_>) -> Result<Prepared, Stop> {
        let body = match tier {
            Tier::Optimised => self.optimised(attempt, budget)?,
            Tier::Frugal => self.frugal(attempt.form, Proofs::FixedAddresses, budget)?,
        };
        self.checked(attempt.form, body, tier, budget)
    }

    /// The body, if the checker accepts it, and otherwise a new one with every mask.
    fn checked(
        &self,
        form: Form,
        body: Body,
        tier: Tier,
        budget: Budget<'_>,
    ) -> Result<Prepared, Stop> {
        let function = self.program.function(form.function);
        let check = |body| check::check(&self.program, function, body);
        let rejected = |cause| {
            let entry = function.entry;
            CompileError::new(format_args!(
                "the mask checker rejects the function at {entry}: {cause}"
            ))
        };
        let mut accesses = count_accesses(&body);
        match check(body) {
            Ok(checked) => Ok(Prepared {
                checked,
                tier,
                accesses,
            }),
            Err(cause) if self.options.verify => Err(rejected(cause).into()),
            Err(_) => {
                accesses.rejected = std::mem::take(&mut accesses.proved);
                accesses.rejected_functions = 1;
                let masked = self.frugal(form, Proofs::Nothing, budget)?;
                let checked = check(masked).map_err(rejected)?;
                Ok(Prepared {
                    checked,
                    tier: Tier::Frugal,
                    accesses,
                })
            }
        }
    }

    fn optimised(&self, attempt: Attempt, budget: Budget<'_>) -> Result<Body, OverBudget> {
        let Attempt { form, effort, .. } = attempt;
        let function = self.program.function(form.function);
        let is_too_long = function.range().len() > MAX_OPTIMISED_INSTRUCTIONS;
        if self.options.only_frugal || is_too_long || function.has_open_jump {
            return Err(OverBudget);
        }
        // Where code is not interpreted first, a profile would show only what retreats have run.
        let is_profiled = self.options.mode.interprets_first();
        let guide = Guide {
            effort: Some(effort),
            interpreted: is_profiled.then_some(&self.interpreted),
            refuted: (attempt.generation != Generation::LAST).then_some(&self.refuted),
        };
        let built = build::build(&self.program, form.function, form.head, guide, budget)?;
        optimise::optimise(&self.program, function, built, effort, budget)
    }

    fn frugal(&self, form: Form, proofs: Proofs, budget: Budget<'_>) -> Result<Body, OverBudget> {
        let function = self.program.function(form.function);
        let built = build::build(
            &self.program,
            form.function,
            form.head,
            Guide::default(),
            budget,
        )?;
        Ok(optimise::frugal(&self.program, function, built, proofs))
    }

    fn isa(&self) -> Result<&dyn TargetIsa, CompileError> {
        self.isa.as_deref().map_err(Clone::clone)
    }

    fn run_cranelift<'a>(
        &self,
        workspace: &'a mut Workspace,
    ) -> Result<&'a CompiledCode, CompileError> {
        let compiled = workspace
            .context
            .compile(self.isa()?, &mut ControlPlane::default());
        let compiled =
            compiled.map_err(|error| CompileError::new(format_args!("{:?}", error.inner)))?;
        if !compiled.buffer.relocs().is_empty() {
            return Err(CompileError::new("this CPU needs a library call"));
        }
        Ok(compiled)
    }

    /// The native stack is sized on the promise that no frame is larger than its tier's limit.
    fn frame_fits(&self, compiled: &CompiledCode, tier: Tier) -> bool {
        let limit = native_frame_limit(tier, &self.program.config().limits);
        let layout = compiled.buffer.frame_layout();
        layout
            .is_some_and(|layout| layout.frame_to_fp_offset as usize + FRAME_RECORD_BYTES <= limit)
    }
}

impl Workspace {
    /// Gives back the memory that a large function has left in it.
    fn shrink(&mut self) {
        let emitted = budget::cost_so_far(&self.context.func, 0);
        if self.largest_cost.max(emitted) > MAX_KEPT_COST {
            *self = Self::default();
        }
    }

    fn machine_code(&self) -> &CompiledCode {
        self.context
            .compiled_code()
            .expect("a function has just been generated")
    }
}

#[cfg(target_arch = "x86_64")]
impl Compiler {
    /// `None` if the code is to stay as Cranelift made it.
    fn layout(&self, code: &[u8], marked: &[(Range<u32>, Label)]) -> Option<relayout::Layout> {
        if self.options.keep_layout {
            return None;
        }
        relayout::Layout::new(code, marked, self.jcc_erratum)
    }

    /// Improves the code, and moves the ends of its calls to match.
    fn lay_out(
        &self,
        code: &mut Vec<u8>,
        marked: &[(Range<u32>, Label)],
        calls: &mut [(u32, Mark)],
    ) {
        if let Some(layout) = self.layout(code, marked) {
            *code = layout.encode();
            for (end, _) in calls {
                *end = layout.moved_end(*end);
            }
        }
    }

    fn disassemble(
        &self,
        workspace: &mut Workspace,
        marked: &[(Range<u32>, Label)],
    ) -> Result<String, CompileError> {
        let code = workspace.machine_code().code_buffer();
        Ok(match self.layout(code, marked) {
            Some(layout) => layout.listing(),
            None => relayout::listing_as_it_is(code, marked),
        })
    }
}

/// On other CPUs the code that runs is Cranelift's own.
#[cfg(not(target_arch = "x86_64"))]
impl Compiler {
    fn lay_out(&self, _: &mut Vec<u8>, _: &[(Range<u32>, Label)], _: &mut [(u32, Mark)]) {}

    fn disassemble(
        &self,
        workspace: &mut Workspace,
        _: &[(Range<u32>, Label)],
    ) -> Result<String, CompileError> {
        workspace.context.set_disasm(true);
        Ok(self
            .run_cranelift(workspace)?
            .vcode
            .clone()
            .unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Op;
    use crate::testing;

    /// Prepares `return p[1] + p[0] + **(int **)64`, with the check of `p` cut short.
    fn prepare_unsound(verify: bool) -> Result<Prepared, Stop> {
        let source = "ENTER 8|LOCAL 16|LOAD4|CONST 4|ADD|LOAD4|LOCAL 16|LOAD4|LOAD4|ADD
            CONST 64|LOAD4|LOAD4|ADD|LEAVE 8";
        let program = testing::program(source, &testing::private_frames());
        let compiler = Compiler::new(
            program.into(),
            &Options {
                verify,
                ..Options::default()
            },
            crate::runtime::address_of,
        );
        let form = Form::of_call(FunctionIndex(0));
        let attempt = Attempt::first(form, Effort::Full);
        let mut body = compiler.optimised(attempt, Budget::full()).unwrap();
        for op in &mut body.ops {
            if let Op::Check(_, pointer, _) = op {
                pointer.end = 4;
            }
        }
        compiler.checked(form, body, Tier::Optimised, Budget::full())
    }

    #[test]
    fn a_rejected_function_is_counted_and_gets_every_mask() {
        let prepared = prepare_unsound(false).unwrap();
        let Accesses {
            masked,
            proved,
            rejected,
            rejected_functions,
            ..
        } = prepared.accesses;
        assert_eq!([masked, proved, rejected, rejected_functions], [1, 0, 3, 1]);
        let compiled = count_accesses(prepared.checked.body());
        assert_eq!([compiled.masked, compiled.proved], [4, 0]);
    }

    #[test]
    fn a_cancelled_compilation_gives_up() {
        let program = testing::program("ENTER 8|PUSH|LEAVE 8", &testing::private_frames());
        let compiler = Compiler::new(
            program.into(),
            &Options::default(),
            crate::runtime::address_of,
        );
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

    #[test]
    fn a_rejection_is_an_error_when_verifying() {
        let Err(Stop::Failed(error)) = prepare_unsound(true) else {
            panic!("it is not an error");
        };
        let error = error.to_string();
        assert!(
            error.contains("the mask checker rejects the function at 0"),
            "{error}"
        );
    }
}
