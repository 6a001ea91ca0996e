//! One function's way from bytecode to machine code.

use crate::emit::{self, Label, Tier, Unit};
use crate::ir::{Body, Site};
#[cfg(target_arch = "x86_64")]
use crate::relayout;
use crate::runtime::{Links, Mark, UnitId, native_frame_limit};
use crate::{CompileError, Stage, build, optimise};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use qvm_core::{FunctionIndex, InstructionIndex, Program};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{ops::Range, sync::Arc};

/// Longer functions are compiled frugally: register allocation grows faster than they do.
const MAX_OPTIMISED_INSTRUCTIONS: usize = 32_768;

/// The return address and the saved frame pointer.
const FRAME_RECORD_BYTES: usize = 16;

/// One way to compile one function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub function: FunctionIndex,
    pub tier: Tier,
    /// Where the code starts, if it takes over a running loop from the interpreter.
    pub head: Option<InstructionIndex>,
}

impl Form {
    pub fn of_call(function: FunctionIndex, tier: Tier) -> Self {
        Self {
            function,
            tier,
            head: None,
        }
    }

    pub fn of_loop(function: FunctionIndex, head: InstructionIndex) -> Self {
        Self {
            head: Some(head),
            ..Self::of_call(function, Tier::Optimised)
        }
    }
}

/// What a backtrace needs to know of a compiled function.
pub(crate) struct Marks {
    pub unit: UnitId,
    pub function: FunctionIndex,
    /// Where each call instruction ends, in rising order.
    pub calls: Vec<(u32, Mark)>,
    pub sites: Vec<Site>,
}

pub(crate) struct Compiled {
    pub code: Vec<u8>,
    pub marks: Marks,
}

/// Allocations that one thread reuses from function to function.
#[derive(Default)]
pub(crate) struct Workspace {
    context: Option<cranelift_codegen::Context>,
    frontend: FunctionBuilderContext,
}

pub(crate) struct Compiler {
    pub program: Arc<Program>,
    pub links: Links,
    next_unit: AtomicU32,
    isa: Result<OwnedTargetIsa, CompileError>,
    #[cfg(target_arch = "x86_64")]
    jcc_erratum: bool,
}

fn host_isa(verify: bool) -> Result<OwnedTargetIsa, CompileError> {
    let mut flags = settings::builder();
    for (name, value) in [
        // Our own optimiser has done that work, and keeps values closer to their uses.
        ("opt_level", "none"),
        ("enable_verifier", if verify { "true" } else { "false" }),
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

impl Compiler {
    pub fn new(program: Arc<Program>, verify: bool) -> Self {
        Self {
            links: Links::new(&program),
            next_unit: AtomicU32::new(0),
            isa: host_isa(verify),
            #[cfg(target_arch = "x86_64")]
            jcc_erratum: relayout::has_jcc_erratum(),
            program,
        }
    }

    fn optimised(&self, form: Form) -> (Body, Tier) {
        let (program, function) = (&*self.program, self.program.function(form.function));
        let tier = form.tier;
        let build = |inline| build::build(program, form.function, form.head, inline);
        let tractable =
            function.range().len() <= MAX_OPTIMISED_INSTRUCTIONS && !function.has_open_jump;
        if tier == Tier::Optimised
            && tractable
            && let Some(body) = optimise::optimise(program, function, build(true))
        {
            return (body, tier);
        }
        (
            optimise::frugal(program, function, build(false)),
            Tier::Frugal,
        )
    }

    fn emit<'a>(
        &self,
        workspace: &'a mut Workspace,
        form: Form,
        id: UnitId,
        (body, tier): (&Body, Tier),
    ) -> Result<(&'a mut cranelift_codegen::Context, Vec<Label>), CompileError> {
        let isa = &**self.isa.as_ref().map_err(Clone::clone)?;
        let context = workspace
            .context
            .get_or_insert_with(cranelift_codegen::Context::new);
        context.clear();
        let unit = Unit {
            program: &self.program,
            links: &self.links,
            isa,
            id,
            index: form.function,
            tier,
            resumes: form.head.is_some(),
            body,
        };
        let labels = emit::emit(&unit, &mut context.func, &mut workspace.frontend);
        Ok((context, labels))
    }

    fn generate<'a>(
        &self,
        context: &'a mut cranelift_codegen::Context,
    ) -> Result<&'a cranelift_codegen::CompiledCode, CompileError> {
        let isa = &**self.isa.as_ref().map_err(Clone::clone)?;
        let compiled = context.compile(isa, &mut ControlPlane::default());
        compiled.map_err(|error| CompileError::new(format_args!("{:?}", error.inner)))
    }

    pub fn compile(&self, workspace: &mut Workspace, form: Form) -> Result<Compiled, CompileError> {
        let unit = UnitId(self.next_unit.fetch_add(1, Ordering::Relaxed));
        let (body, tier) = self.optimised(form);
        let (context, labels) = self.emit(workspace, form, unit, (&body, tier))?;
        let buffer = &self.generate(context)?.buffer;
        if !buffer.relocs().is_empty() {
            return Err(CompileError::new("this CPU needs a library call"));
        }
        // The native stack is sized on the promise that no frame is larger.
        let frame = buffer
            .frame_layout()
            .map_or(usize::MAX, |layout| layout.frame_to_fp_offset as usize);
        if frame > native_frame_limit(tier, &self.program.config().limits) - FRAME_RECORD_BYTES {
            return match tier {
                Tier::Optimised => self.compile(
                    workspace,
                    Form {
                        tier: Tier::Frugal,
                        ..form
                    },
                ),
                Tier::Frugal => Err(CompileError::new("a function's native frame is too large")),
            };
        }
        let marked = buffer
            .get_srclocs_sorted()
            .iter()
            .filter(|range| !range.loc.is_default());
        let marked = Vec::from_iter(
            marked.map(|range| (range.start..range.end, labels[range.loc.bits() as usize])),
        );
        let (code, calls) = self.lay_out(buffer.data(), &marked);
        Ok(Compiled {
            code,
            marks: Marks {
                unit,
                function: form.function,
                calls,
                sites: body.sites,
            },
        })
    }

    /// The final code, and where in it each marked call ends.
    fn lay_out(&self, code: &[u8], marked: &[(Range<u32>, Label)]) -> (Vec<u8>, Vec<(u32, Mark)>) {
        let ends = marked.iter().filter_map(|(range, label)| match label {
            Label::Call(mark, _) => Some((range.end, (*mark)?)),
            _ => None,
        });
        #[cfg(target_arch = "x86_64")]
        if let Some(layout) = relayout::Layout::new(code, marked, self.jcc_erratum) {
            return (
                layout.encode(),
                ends.map(|(end, mark)| (layout.moved_end(end), mark))
                    .collect(),
            );
        }
        (code.to_vec(), ends.collect())
    }

    pub fn listing(&self, index: FunctionIndex, stage: Stage) -> Result<String, CompileError> {
        let form = Form::of_call(index, Tier::Optimised);
        let (body, tier) = self.optimised(form);
        let mut workspace = Workspace::default();
        let (context, _) = self.emit(&mut workspace, form, UnitId(0), (&body, tier))?;
        Ok(match stage {
            Stage::Ir => body.to_string(),
            Stage::Clif => context.func.to_string(),
            Stage::Machine => {
                context.set_disasm(true);
                self.generate(context)?.vcode.clone().unwrap_or_default()
            }
        })
    }
}
