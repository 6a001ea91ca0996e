//! What can go wrong outside a call.

use qvm_core::TrapNumber;
use std::io;

/// The JIT could not produce code, for want of memory, say.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CompileError(pub(crate) String);

/// Why an instance cannot be made, or cannot do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InstanceError {
    /// The table and the module disagree about whether, or how, this trap is built in.
    #[error("trap {0} is not the built-in that the module was loaded with; see Config::builtins")]
    BuiltinMismatch(TrapNumber),
    /// The module was loaded without [`Config::fuel`](crate::Config::fuel).
    #[error("the module was not loaded to consume fuel; see Config::fuel")]
    NotMetered,
    /// The module was loaded without [`Config::interruptible`](crate::Config::interruptible).
    #[error("the module was not loaded to be interruptible; see Config::interruptible")]
    NotInterruptible,
    /// The checkpoint is not of an instance of this [`Module`](crate::Module) or of a clone of it.
    #[error("the checkpoint is of another module, or of another load of this one")]
    OtherModule,
    /// The system refused memory or a thread.
    #[error("the system refused memory or a thread: {0}")]
    System(#[from] io::Error),
    /// The JIT was chosen by name, and the system forbids it.
    #[error("{0}; choose the interpreter")]
    JitRefused(CompileError),
}
