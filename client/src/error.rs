//! Why a client could not start or go on.

use qvm_syscalls::ModuleKind;

/// Why a client could not start or go on, and which of the modules that concerns.
#[derive(Debug, thiserror::Error)]
#[error("{module}: {cause}")]
#[non_exhaustive]
pub struct Error {
    /// The module that was being loaded or called.
    pub module: ModuleKind,
    /// What went wrong.
    pub cause: qvm_server::Error,
}

impl Error {
    pub(crate) fn of<E: Into<qvm_server::Error>>(module: ModuleKind) -> impl Fn(E) -> Self {
        move |cause| Self {
            module,
            cause: cause.into(),
        }
    }
}

impl From<qvm_server::Error> for Error {
    fn from(cause: qvm_server::Error) -> Self {
        Self::of(ModuleKind::Qagame)(cause)
    }
}
