//! One function's way from bytecode to machine code.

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
use crate::{CompileError, Options, Stage, Tiering, build, lock};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_frontend::FunctionBuilderContext;
use qvm_core::{Accesses, FunctionIndex, Program};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

/// Longer functions are compiled frugally: register allocation grows faster than they do.
const MAX_OPTIMISED_INSTRUCTIONS: usize = 131_072;

/// The return address and the saved frame pointer.
const FRAME_RECORD_BYTES: usize = 16;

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
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            context: Context::new(),
            frontend: FunctionBuilderContext::new(),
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
    pub interpreted: qvm_interp::Code,
    pub refuted: Refuted,
    pub links: Links,
    options: Options,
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
            interpreted: qvm_interp::Code::new(Arc::clone(&program)),
            refuted: Refuted::default(),
            links: Links::new(&program, helpers),
            options: options.clone(),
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

    pub fn compile(
        &self,
        workspace: &mut Workspace,
        attempt: Attempt,
    ) -> Result<Compiled, CompileError> {
        let unit = UnitId(self.next_unit.fetch_add(1, Ordering::Relaxed));
        let Generated {
            prepared,
            marked,
            retreats,
        } = self.generate(workspace, attempt, Tier::Optimised, unit)?;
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
        Ok(Compiled { code, marks })
    }

    /// What `compile` would make now of a function that is called, at one stage.
    pub fn listing(&self, index: FunctionIndex, stage: Stage) -> Result<String, CompileError> {
        let attempt = Attempt::first(Form::of_call(index), Effort::Full);
        let mut workspace = Workspace::default();
        let Generated {
            prepared, marked, ..
        } = self.generate(&mut workspace, attempt, Tier::Optimised, UnitId(0))?;
        match stage {
            Stage::Ir => Ok(prepared.checked.body().to_string()),
            Stage::Clif => Ok(workspace.context.func.to_string()),
            Stage::Machine => self.disassemble(&mut workspace, &marked),
        }
    }

    /// Takes a function as far as Cranelift's machine code.
    fn generate(
        &self,
        workspace: &mut Workspace,
        attempt: Attempt,
        tier: Tier,
        id: UnitId,
    ) -> Result<Generated, CompileError> {
        let prepared = self.prepare(attempt, tier)?;
        let unit = Unit {
            program: &self.program,
            links: &self.links,
            isa: self.isa()?,
            id,
            index: attempt.form.function,
            attempt,
            body: prepared.checked.body(),
        };
        workspace.context.clear();
        let Emitted { labels, retreats } =
            emit::emit(&unit, &mut workspace.context.func, &mut workspace.frontend);
        let compiled = self.run_cranelift(workspace)?;
        if !self.frame_fits(compiled, prepared.tier) {
            return match prepared.tier {
                Tier::Optimised => self.generate(workspace, attempt, Tier::Frugal, id),
                Tier::Frugal => Err(CompileError::new("a function's native frame is too large")),
            };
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
    fn prepare(&self, attempt: Attempt, tier: Tier) -> Result<Prepared, CompileError> {
        let form = attempt.form;
        let is_wanted = tier == Tier::Optimised && !self.options.only_frugal;
        match is_wanted.then(|| self.optimised(attempt)).flatten() {
            Some(body) => self.checked(form, body, Tier::Optimised),
            None => self.checked(
                form,
                self.frugal(form, Proofs::FixedAddresses),
                Tier::Frugal,
            ),
        }
    }

    /// The body, if the checker accepts it, and otherwise a new one with every mask.
    fn checked(&self, form: Form, body: Body, tier: Tier) -> Result<Prepared, CompileError> {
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
            Err(cause) if self.options.verify => Err(rejected(cause)),
            Err(_) => {
                accesses.rejected = std::mem::take(&mut accesses.proved);
                accesses.rejected_functions = 1;
                let checked = check(self.frugal(form, Proofs::Nothing)).map_err(rejected)?;
                Ok(Prepared {
                    checked,
                    tier: Tier::Frugal,
                    accesses,
                })
            }
        }
    }

    /// `None` if the function is to be compiled frugally.
    fn optimised(&self, attempt: Attempt) -> Option<Body> {
        let Attempt { form, effort, .. } = attempt;
        let function = self.program.function(form.function);
        if function.range().len() > MAX_OPTIMISED_INSTRUCTIONS || function.has_open_jump {
            return None;
        }
        // Where code is not interpreted first, a profile would show only what retreats have run.
        let is_profiled = self.options.tiering != Tiering::Off;
        let guide = Guide {
            effort: Some(effort),
            interpreted: is_profiled.then_some(&self.interpreted),
            refuted: (attempt.generation != Generation::LAST).then_some(&self.refuted),
        };
        let built = build::build(&self.program, form.function, form.head, guide)?;
        optimise::optimise(&self.program, function, built, effort)
    }

    fn frugal(&self, form: Form, proofs: Proofs) -> Body {
        let function = self.program.function(form.function);
        let built = build::build_frugally(&self.program, form.function, form.head);
        optimise::frugal(&self.program, function, built, proofs)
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
    fn prepare_unsound(verify: bool) -> Result<Prepared, CompileError> {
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
        let mut body = compiler.optimised(attempt).unwrap();
        for op in &mut body.ops {
            if let Op::Check(_, pointer, _) = op {
                pointer.end = 4;
            }
        }
        compiler.checked(form, body, Tier::Optimised)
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
    fn a_rejection_is_an_error_when_verifying() {
        let error = prepare_unsound(true).err().unwrap().to_string();
        assert!(
            error.contains("the mask checker rejects the function at 0"),
            "{error}"
        );
    }
}
