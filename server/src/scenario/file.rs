//! A scenario's file.

use super::error::Mistake;
use super::parser::Parser;
use super::statement::{Claim, Named, Plan, Statement};
use super::words::{Parsed, without_comment};
use crate::{Description, Options};
use bstr::ByteSlice;
use qvm_filesystem::host::{self, has_extension};
use qvm_syscalls::bindings::ConfigStrings;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 256 << 10;

/// A scenario that has been read, and is free of the mistakes that need no dialect to find.
#[derive(Debug)]
pub struct Scenario {
    path: PathBuf,
    pub(super) plan: Plan,
}

impl Scenario {
    /// Reads a scenario.
    pub fn open(path: &Path) -> Result<Self, Mistake> {
        let mistake = |line, message| Mistake {
            path: path.into(),
            line,
            message,
        };
        let bytes =
            host::read(path, MAX_FILE_BYTES).map_err(|error| mistake(None, error.to_string()))?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let bytes = bytes.replace("\r\n", "\n");
        let mut parser = Parser::default();
        for (number, line) in (1..).zip(bytes.split(|byte| b"\r\n".contains(byte))) {
            let read = text_of(line).and_then(|text| parser.read_line(number, &text));
            read.map_err(|message| mistake(Some(number), message))?;
        }
        if parser.plan.steps.is_empty() {
            let message = "it has no step, such as `connect Alice` or `wait 1s`";
            return Err(mistake(None, message.into()));
        }
        Ok(Self {
            path: path.into(),
            plan: parser.plan,
        })
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The module that it names. It is a mistake to name none, or one that cannot be opened.
    pub fn module(&self) -> Result<PathBuf, Mistake> {
        let Some(Named { name, line }) = &self.plan.module else {
            let message = "it names no module: add `module FILE`, or give --module FILE";
            return Err(self.mistake(None, message.into()));
        };
        let path = self.beside(name.as_ref());
        match host::open(&path) {
            Ok(_) => Ok(path),
            Err(error) => Err(self.mistake(Some(*line), format!("cannot read {path:?}: {error}"))),
        }
    }

    /// Checks that a dialect has the fields and the config strings that it names.
    pub fn check(&self, dialect: Description) -> Result<(), Mistake> {
        for step in &self.plan.steps {
            if let Statement::Expect(expectation) = &step.statement {
                check_claim(&expectation.claim, dialect)
                    .map_err(|message| self.mistake(Some(step.line), message))?;
            }
        }
        Ok(())
    }

    /// `given`, with the scenario's map and cvars wherever that has none.
    pub(super) fn options(&self, given: &Options) -> Options {
        let mut options = given.clone();
        options.cvars.splice(..0, self.plan.cvars.iter().cloned());
        options.map = options.map.or_else(|| self.map());
        options
    }

    /// The map that it names. A `.bsp` file's path starts at the scenario's folder.
    pub fn map(&self) -> Option<String> {
        let map = &self.plan.map.as_ref()?.name;
        let file = self.beside(map.as_ref());
        let is_file = has_extension(&file, "bsp") && file.is_file();
        Some(if is_file {
            file.display().to_string()
        } else {
            map.clone()
        })
    }

    /// A path from the scenario's folder, with the file's name in the case that it really has.
    fn beside(&self, path: &Path) -> PathBuf {
        let mut path = self.path.with_file_name(path);
        let found = host::file_in_any_case(&Path::new(".").join(&path));
        if let Some(name) = found.as_deref().and_then(Path::file_name) {
            path.set_file_name(name);
        }
        path
    }

    fn mistake(&self, line: Option<usize>, message: String) -> Mistake {
        Mistake {
            path: self.path.clone(),
            line,
            message,
        }
    }
}

/// A line's text. Its comment may be in any encoding, and the no-break spaces that come with
/// copying from a web page are spaces.
fn text_of(line: &[u8]) -> Parsed<String> {
    let text = line
        .to_str_lossy()
        .replace(['\u{a0}', '\u{2007}', '\u{202f}'], " ");
    let is_garbled =
        !line.is_utf8() && without_comment(&text).contains(char::REPLACEMENT_CHARACTER);
    if is_garbled || text.contains('\0') {
        return Err("this is not UTF-8 text: save the scenario as UTF-8".into());
    }
    Ok(text)
}

fn check_claim(claim: &Claim, dialect: Description) -> Parsed<()> {
    let count = ConfigStrings::new(dialect).count();
    match claim {
        Claim::State(_, field, comparison) => field.resolve(dialect, comparison).map(drop),
        Claim::ConfigString { index, .. } if *index >= count => Err(format!(
            "dialect {dialect} has {count} config strings, from 0, and so no {index}"
        )),
        _ => Ok(()),
    }
}
