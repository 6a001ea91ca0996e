//! What can be wrong with a script.

use std::{fmt, sync::Arc};

/// A script that would take too much time or memory. An engine would hang or die of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the script {name} is over the limit of {limit} {what}")]
#[non_exhaustive]
pub struct Error {
    /// The script's name, quoted and escaped.
    pub name: String,
    /// The most that is allowed.
    pub limit: usize,
    /// What the limit counts.
    pub what: &'static str,
}

/// How bad a mistake is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The script can be read, though perhaps not as was meant.
    Warning,
    /// Something was left out. After most errors the module's read fails.
    Error,
}

/// A mistake in a script, for the console. A module never sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// How bad it is.
    pub severity: Severity,
    /// The file that was being read, which may be an included one.
    pub file: Arc<[u8]>,
    /// The line that had been reached, from 1.
    pub line: i32,
    /// What is wrong, in printable ASCII.
    pub text: String,
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Warning => "Warning",
            Severity::Error => "Error",
        };
        let (file, line, text) = (self.file.escape_ascii(), self.line, &self.text);
        write!(f, "{severity}: file {file}, line {line}: {text}")
    }
}

/// Why a read gave no token. Its message, if it has one, is already noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Failed;

pub(crate) type Outcome<T = ()> = Result<T, Failed>;
