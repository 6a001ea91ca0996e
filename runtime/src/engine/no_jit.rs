//! Takes the JIT's place in builds that have none.

use super::Engine;
use crate::cache::Place;
use crate::{CompileError, Config, Listing};
use qvm_core::{Accesses, FunctionIndex, Program};
use std::{io, sync::Arc};

pub(crate) enum Code {}

impl Code {
    pub fn new(
        _file: &[u8],
        _program: &Arc<Program>,
        config: &Config,
        _teacher: Option<&Self>,
    ) -> Result<Option<Self>, CompileError> {
        let _unused = (
            (&config.cache, Place::new, Place::read, Place::write),
            config.compilation,
            config.random_tiers,
            config.optimisation,
            config.relayout,
            config.verify_code,
            &config.perf_map,
            &config.retreat_count,
        );
        Ok(None)
    }

    pub fn instantiate(&self) -> io::Result<Box<dyn Engine>> {
        match *self {}
    }

    pub fn instantiate_or_interpret(&self) -> io::Result<Box<dyn Engine>> {
        match *self {}
    }

    pub fn compile_all(&self) -> Result<usize, CompileError> {
        match *self {}
    }

    pub fn save(&self) -> io::Result<bool> {
        match *self {}
    }

    pub fn compiled_functions(&self) -> usize {
        match *self {}
    }

    pub fn accesses(&self) -> Accesses {
        match *self {}
    }

    pub fn listing(
        &self,
        _function: FunctionIndex,
        _listing: Listing,
    ) -> Result<String, CompileError> {
        match *self {}
    }
}
