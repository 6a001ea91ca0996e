//! Mistakes in a description, and where they are.

use serde_spanned::Spanned;
use std::fmt;
use std::path::{Path, PathBuf};

/// The most of a file's text that a message quotes.
const QUOTED_CHARACTERS: usize = 80;
/// The longest message.
const CAUSE_CHARACTERS: usize = 1000;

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

#[derive(Clone, Debug)]
pub(super) struct Mistake {
    /// Where it is in the file.
    offset: Option<usize>,
    cause: String,
}

/// Blames a failure on something that is written in the file.
pub(super) trait Blame<T> {
    fn at<U>(self, written: &Spanned<U>) -> Result<T, Mistake>;
}

impl<T> Blame<T> for Result<T, String> {
    fn at<U>(self, written: &Spanned<U>) -> Result<T, Mistake> {
        self.map_err(|cause| Mistake::at(written, cause))
    }
}

impl Mistake {
    /// Serde's messages quote the file as it is, so this makes them fit to show.
    pub fn new(offset: impl Into<Option<usize>>, cause: impl AsRef<str>) -> Self {
        let shown = |letter: char| match letter.is_control() {
            true => letter.escape_debug().to_string(),
            false => letter.to_string(),
        };
        let letters = cause.as_ref().chars().take(CAUSE_CHARACTERS);
        Self {
            offset: offset.into(),
            cause: letters.map(shown).collect(),
        }
    }

    pub fn at<T>(written: &Spanned<T>, cause: impl AsRef<str>) -> Self {
        Self::new(written.span().start, cause)
    }

    /// The error for a mistake in this text.
    pub fn within(self, text: &[u8]) -> DescriptionError {
        let line_of = |offset| {
            let before = text.iter().take(offset);
            1 + before.filter(|&&byte| byte == b'\n').count()
        };
        DescriptionError {
            file: None,
            line: self.offset.map(line_of),
            cause: self.cause,
        }
    }
}

/// A file's text, made fit for a message.
pub(super) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(QUOTED_CHARACTERS).collect();
    format!("{shown:?}")
}
