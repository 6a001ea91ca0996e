//! What can be wrong with a scenario, and with the game that it tests.

use crate::Error;
use bstr::ByteSlice;
use qvm_runtime::CallError;
use std::path::PathBuf;

const MAX_SHOWN_BYTES: usize = 1024;

/// Why a scenario cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct Mistake {
    /// The scenario's file.
    pub path: PathBuf,
    /// The line, counting from 1, unless the whole file is at fault.
    pub line: Option<usize>,
    /// What is wrong, and what would be right.
    pub message: String,
}

/// Where a scenario failed, and why.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {statement}: {cause}")]
#[non_exhaustive]
pub struct Failure {
    /// The line, counting from 1.
    pub line: usize,
    /// What the line says, or what the server was doing before or after it.
    pub statement: String,
    /// What happened.
    pub cause: Cause,
}

/// Why a line failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The game is not as the line needs. Holds what was there instead, with its text escaped.
    #[error("{0}")]
    Unmet(String),
    /// The module faulted, or the server could not go on.
    #[error(transparent)]
    Server(#[from] Error),
}

impl From<CallError> for Cause {
    fn from(error: CallError) -> Self {
        Self::Server(error.into())
    }
}

/// A module's text on one line. Backslashes and quotes stay single, as a scenario writes them.
pub(super) fn shown(text: &[u8]) -> String {
    let kept = &text[..text.len().min(MAX_SHOWN_BYTES)];
    let mut line = String::new();
    for (start, end, character) in kept.char_indices() {
        if character.is_control() || character == char::REPLACEMENT_CHARACTER {
            line += &kept[start..end].escape_ascii().to_string();
        } else {
            line.push(character);
        }
    }
    if kept.len() < text.len() {
        line += "...";
    }
    line
}
