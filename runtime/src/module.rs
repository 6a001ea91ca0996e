//! A loaded module.

use crate::engine::jit;
use crate::{Backend, CompileError, Config, Listing};
use qvm_core::direct::DirectTraps;
use qvm_core::{Accesses, InstructionIndex, LoadError, Program};
use sha2::{Digest, Sha256};
use std::{fmt, io, sync::Arc};

pub(crate) struct Shared {
    pub file: Box<[u8]>,
    pub program: Arc<Program>,
    pub interpreted: Option<Arc<qvm_interp::Code>>,
    pub compiled: Option<jit::Code>,
    pub jit_refusal: Option<CompileError>,
    /// Whether the embedder would rather have no instance than an interpreted one.
    pub needs_jit: bool,
    /// Whether the embedder named the frame model.
    #[cfg(feature = "storage")]
    pub is_frame_model_chosen: bool,
}

/// Verified code: immutable, cheap to clone, and shared by all its instances.
///
/// Dropping the last clone and instance frees its native code. A thread that is compiling for it
/// is not waited for, and soon gives up. With a cache, the code is first [saved](Self::save_code).
#[derive(Clone)]
pub struct Module(pub(crate) Arc<Shared>);

impl Module {
    /// Loads a `.qvm` file's bytes with the default [`Config`].
    pub fn new(file: &[u8]) -> Result<Self, LoadError> {
        Self::with_config(file, &Config::new())
    }

    /// Loads a `.qvm` file's bytes.
    pub fn with_config(file: &[u8], config: &Config) -> Result<Self, LoadError> {
        Self::load(file, config, None)
    }

    /// Loads the same file under another configuration, to be compiled from this module's profile.
    /// Its code replaces any that the configuration's cache has.
    #[doc(hidden)]
    pub fn teach(&self, config: &Config) -> Result<Self, LoadError> {
        Self::load(self.file(), config, self.0.compiled.as_ref())
    }

    fn load(file: &[u8], config: &Config, teacher: Option<&jit::Code>) -> Result<Self, LoadError> {
        let mut semantics = config.semantics.clone();
        semantics.canonical_nans |= config.backend == Backend::Lockstep;
        if semantics.rollback {
            // What an engine writes in a direct trap marks no card.
            semantics.direct_traps = DirectTraps::default();
        }
        let program = Arc::new(Program::load(file, &semantics)?);
        let wants_jit = matches!(config.backend, Backend::Jit | Backend::Lockstep);
        let prepare = || jit::Code::new(file, &program, config, teacher);
        let (compiled, jit_refusal) = match wants_jit.then(prepare) {
            None => (None, None),
            Some(Ok(code)) => (code, None),
            Some(Err(refusal)) => (None, Some(refusal)),
        };
        let is_interpreted = match config.backend {
            Backend::Jit => compiled.is_none(),
            other => other != Backend::Reference,
        };
        let interpreted =
            is_interpreted.then(|| Arc::new(qvm_interp::Code::new(Arc::clone(&program))));
        Ok(Self(Arc::new(Shared {
            file: file.into(),
            program,
            interpreted,
            compiled,
            jit_refusal,
            needs_jit: config.is_backend_chosen,
            #[cfg(feature = "storage")]
            is_frame_model_chosen: config.chosen.frame_model,
        })))
    }

    /// What executes it: [`Backend::Interp`] in place of a JIT that the build lacks.
    pub fn backend(&self) -> Backend {
        match (&self.0.compiled, &self.0.interpreted) {
            (None, None) => Backend::Reference,
            (None, Some(_)) => Backend::Interp,
            (Some(_), None) => Backend::Jit,
            (Some(_), Some(_)) => Backend::Lockstep,
        }
    }

    /// Why the JIT cannot run here although the build has it, such as systemd's
    /// `MemoryDenyWriteExecute` or a low cap on memory. It is worth a warning, as the module is then interpreted.
    pub fn jit_refusal(&self) -> Option<&CompileError> {
        self.0.jit_refusal.as_ref()
    }

    /// The file that it was loaded from.
    pub fn file(&self) -> &[u8] {
        &self.0.file
    }

    /// The file's SHA-256.
    pub fn sha256(&self) -> [u8; 32] {
        Sha256::digest(self.file()).into()
    }

    /// The verified program, for analysis with `qvm-core`.
    #[inline]
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The same, for a machine that is made by hand.
    #[doc(hidden)]
    pub fn shared_program(&self) -> Arc<Program> {
        Arc::clone(&self.0.program)
    }

    /// Compiles every function that is not yet compiled, on every core, and returns how many
    /// functions there are. One that would cost too much to compile is left to the interpreter.
    pub fn compile_all(&self) -> Result<usize, CompileError> {
        self.jit()?.compile_all()
    }

    /// Compiles whatever has had to be interpreted, and puts the code in the
    /// [cache](Config::cache), if there is one and any code is new. It starts on no function after a
    /// second, and gives `false` if that has left some.
    ///
    /// This also happens, silently, when the last of the module is dropped, and half a minute after
    /// code has grown hot. So it is needed only for a module that is kept until the process ends.
    pub fn save_code(&self) -> io::Result<bool> {
        self.0.compiled.as_ref().map_or(Ok(true), jit::Code::save)
    }

    /// How many functions have native code so far.
    pub fn compiled_functions(&self) -> usize {
        self.0
            .compiled
            .as_ref()
            .map_or(0, jit::Code::compiled_functions)
    }

    /// How the loads and stores in the code that this process has compiled are kept within guest memory. Call
    /// [`compile_all`](Self::compile_all) first to count the whole module.
    pub fn accesses(&self) -> Accesses {
        self.jit().map(jit::Code::accesses).unwrap_or_default()
    }

    /// Shows what the JIT makes of the function that holds an instruction.
    pub fn listing(&self, at: InstructionIndex, listing: Listing) -> Result<String, CompileError> {
        let function = self.program().function_containing(at);
        let function =
            function.ok_or_else(|| CompileError(format!("there is no instruction {at}")))?;
        self.jit()?.listing(function, listing)
    }

    fn jit(&self) -> Result<&jit::Code, CompileError> {
        let interpreted = || CompileError("the module is interpreted".into());
        let why_not = || self.jit_refusal().cloned().unwrap_or_else(interpreted);
        self.0.compiled.as_ref().ok_or_else(why_not)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("backend", &self.backend())
            .field("instructions", &self.program().nodes().len())
            .field("memory_size", &self.program().memory_size())
            .finish_non_exhaustive()
    }
}
