//! Carries an error or a panic past generated code, through which nothing may unwind.

use crate::{CallError, sys};
use std::any::Any;
use std::panic::resume_unwind;

/// Why a trap gave no result.
pub enum TrapFailure {
    /// It returned this error.
    Error(CallError),
    /// It panicked with this payload.
    Panic(Box<dyn Any + Send>),
}

impl TrapFailure {
    /// Runs `work`, so that neither an error nor a panic goes further.
    #[inline(always)]
    pub fn catch<T>(work: impl FnOnce() -> Result<T, CallError>) -> Result<T, Self> {
        match sys::catch_panic(work) {
            Ok(result) => result.map_err(Self::Error),
            Err(panic) => Err(Self::Panic(panic)),
        }
    }

    /// Gives the error, or goes on panicking.
    pub fn resume(self) -> CallError {
        match self {
            Self::Error(error) => error,
            Self::Panic(panic) => resume_unwind(panic),
        }
    }
}
