//! Mistakes in a description, and where they are.

use std::fmt;
use std::path::{Path, PathBuf};

/// The most of a file's text that a message quotes.
const QUOTED_CHARACTERS: usize = 80;

/// Why a dialect's description was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DescriptionError {
    file: Option<PathBuf>,
    line: Option<usize>,
    cause: String,
}

impl DescriptionError {
    pub(super) fn new(cause: impl ToString) -> Self {
        Self {
            file: None,
            line: None,
            cause: cause.to_string(),
        }
    }

    pub(super) fn in_file(self, file: &Path) -> Self {
        let file = Some(file.into());
        Self { file, ..self }
    }

    /// The line that has the mistake, counting from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for DescriptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{}: ", file.display())?;
        }
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for DescriptionError {}

/// The offset in a file at which something is written. What came from Rust has none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place(pub Option<usize>);

impl Place {
    pub fn mistake(self, cause: impl ToString) -> Mistake {
        Mistake {
            place: self,
            cause: cause.to_string(),
        }
    }

    /// Blames this place for a failure.
    pub fn blame<T>(self, result: Result<T, String>) -> Result<T, Mistake> {
        result.map_err(|cause| self.mistake(cause))
    }

    pub fn holding<T>(self, value: T) -> Placed<T> {
        Placed { place: self, value }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Placed<T> {
    pub place: Place,
    pub value: T,
}

#[derive(Clone, Debug)]
pub(super) struct Mistake {
    place: Place,
    cause: String,
}

impl Mistake {
    /// The error for a mistake in this text.
    pub fn within(self, text: &[u8]) -> DescriptionError {
        let line_of = |offset| {
            let before = text.iter().take(offset);
            1 + before.filter(|&&byte| byte == b'\n').count()
        };
        DescriptionError {
            file: None,
            line: self.place.0.map(line_of),
            cause: self.cause,
        }
    }
}

/// A file's text, made fit for a message.
pub(super) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(QUOTED_CHARACTERS).collect();
    format!("{shown:?}")
}
