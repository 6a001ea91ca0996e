//! The JIT, in builds that have it.

use super::Engine;
use crate::cache::Place;
use crate::{Compilation, CompileError, Config, Listing, Optimisation};
use qvm_core::{Accesses, FunctionIndex, Program, Signal};
use qvm_interp::Interpreter;
use qvm_jit::{Jit, Mode, Options, Ration, Shelf, Stage};
use std::{io, sync::Arc};

pub(crate) struct Code(Arc<qvm_jit::Code>);

fn compile_error(error: qvm_jit::CompileError) -> CompileError {
    CompileError(error.to_string())
}

const NO_ROOM: &str = "cannot compile: the cap on this process's memory leaves too little for that";

fn ration(config: &Config) -> Ration {
    let is_asked_for = config.is_backend_chosen || config.compilation != Compilation::Tiered;
    if is_asked_for {
        Ration::Ample
    } else {
        Ration::Sparing
    }
}

fn mode(config: &Config) -> Mode {
    match (config.random_tiers, config.compilation) {
        (Some(seed), _) => Mode::Random(seed),
        (None, Compilation::Tiered) => Mode::Tiered,
        (None, Compilation::Eager) => Mode::Eager,
        (None, Compilation::Lazy) => Mode::Lazy,
    }
}

impl Code {
    /// Gives `None` in a build without the JIT, and an error on a system that forbids it or has too
    /// little memory for it. With a `teacher`, it starts from that one's profile and not the cache.
    pub fn new(
        file: &[u8],
        program: &Arc<Program>,
        config: &Config,
        teacher: Option<&Self>,
    ) -> Result<Option<Self>, CompileError> {
        let ration = ration(config);
        if !ration.allows_instance(program) {
            return Err(CompileError(NO_ROOM.into()));
        }
        qvm_jit::Code::check_system().map_err(compile_error)?;
        let mut options = Options::default();
        options.ration = ration;
        options.mode = mode(config);
        options.only_frugal = config.optimisation == Optimisation::None;
        options.keep_layout = options.only_frugal || !config.relayout;
        options.verify = config.verify_code;
        options.perf_map.clone_from(&config.perf_map);
        options.retreat_count.clone_from(&config.retreat_count);
        let mut code = qvm_jit::Code::new(Arc::clone(program), &options);
        if let Some(cache) = &config.cache {
            let conditions = format!("{:?} {}", program.config(), code.fingerprint());
            let place = Box::new(Place::new(cache, file, &conditions));
            match teacher {
                Some(Self(teacher)) => code.learn_from(teacher, place),
                None => code.keep_on(place),
            }
        }
        if config.compilation == Compilation::Eager {
            // The module is not to blame for an error, which the call that needs the code reports.
            let _ = code.compile_all();
        }
        Ok(Some(Self(Arc::new(code))))
    }

    pub fn instantiate(&self) -> io::Result<Box<dyn Engine>> {
        Ok(Box::new(Jit::new(Arc::clone(&self.0))?))
    }

    /// The same, or an interpreter if memory has run short since the module was loaded.
    pub fn instantiate_or_interpret(&self) -> io::Result<Box<dyn Engine>> {
        if self.0.ration().allows_instance(self.0.program())
            && let Ok(jit) = self.instantiate()
        {
            return Ok(jit);
        }
        Ok(Box::new(Interpreter::new(Arc::clone(
            self.0.interpreted(),
        ))?))
    }

    pub fn compile_all(&self) -> Result<usize, CompileError> {
        self.0.compile_all().map_err(compile_error)
    }

    pub fn save(&self) -> io::Result<bool> {
        self.0.save()
    }

    pub fn compiled_functions(&self) -> usize {
        self.0.compiled_functions()
    }

    pub fn accesses(&self) -> Accesses {
        self.0.accesses()
    }

    pub fn listing(
        &self,
        function: FunctionIndex,
        listing: Listing,
    ) -> Result<String, CompileError> {
        let stage = match listing {
            Listing::Ir => Stage::Ir,
            Listing::Clif => Stage::Clif,
            Listing::Machine => Stage::Machine,
        };
        self.0.listing(function, stage).map_err(compile_error)
    }
}

impl Shelf for Place {
    fn take(&self) -> Option<Vec<u8>> {
        self.read().ok()
    }

    fn put(&self, bytes: &[u8], functions: u32) -> io::Result<()> {
        self.write(bytes, functions)
    }
}

impl Engine for Jit {
    fn reset(&mut self) {
        Jit::reset(self);
    }

    fn signal(&self) -> &Signal {
        Jit::signal(self)
    }
}
