//! The module that a command is given.

use crate::files::Inputs;
use crate::options::Table;
use crate::output;
use anyhow::{Result, anyhow};
use qvm_core::Program;
use qvm_runtime::traps::ModuleKind;
use qvm_server::GameFile;
use qvm_tools::{Sources, Symbols, inspect::Analysis};
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub struct Input<'a> {
    pub path: &'a Path,
    pub file: GameFile,
}

impl<'a> Input<'a> {
    pub fn open(path: &'a Path, kind: Option<ModuleKind>) -> Result<Self> {
        Ok(Self {
            path,
            file: GameFile::open_kind(path, kind.unwrap_or_default())?,
        })
    }

    /// Adds the file in this role, and the one that [`symbols`](Self::symbols) reads.
    pub fn list(&self, role: &str, named_symbols: Option<&Path>, inputs: &mut Inputs) {
        inputs.add(role, self.path);
        let beside = || Symbols::path_beside(self.path);
        if let Some(path) = named_symbols.map(PathBuf::from).or_else(beside) {
            inputs.add("the symbol file", path);
        }
    }

    /// An error that names the file.
    pub fn failed(&self, cause: impl Display) -> anyhow::Error {
        anyhow!("{}: {cause}", self.path.display())
    }

    /// The symbols that were `named`, or else those that come with the module. Nobody asked for
    /// the latter, so they are passed over if they cannot be read.
    pub fn symbols(&self, named: Option<&Path>) -> Result<Symbols> {
        let found = match (named, self.file.pak()) {
            (Some(path), _) => return Ok(Symbols::open(path)?),
            (None, Some(pak)) => Symbols::in_pak(pak, self.file.bytes()),
            (None, None) => Symbols::beside(self.path),
        };
        let found = found.inspect_err(|error| output::warn(format!("ignoring {error}")));
        Ok(found.ok().flatten().unwrap_or_default())
    }

    pub fn analyse(&self, symbols: Symbols, table: &Table) -> Result<Analysis> {
        let analysis = Analysis::new(self.file.bytes(), symbols.clone());
        let mut analysis = analysis.map_err(|error| self.failed(error))?;
        warn_of_stale(&symbols, analysis.program());
        analysis.choose_table(table.kind, table.dialect()?);
        Ok(analysis)
    }
}

/// Adds the lines of the `.asm` files at these paths, if there are any.
pub fn with_sources(symbols: Symbols, paths: &[PathBuf], module: &[u8]) -> Result<Symbols> {
    if paths.is_empty() {
        return Ok(symbols);
    }
    let sources = Sources::open(paths, module)?;
    if sources.files().is_empty() {
        output::warn("the .asm files have no lines: compile with `q3lcc -g`");
    }
    if !sources.is_complete() {
        output::warn("the .asm files are only some of those that the module was linked from");
    }
    Ok(symbols.with_sources(sources))
}

pub fn warn_of_stale(symbols: &Symbols, program: &Program) {
    let (misplaced, all) = (symbols.misplaced(program), symbols.functions().len());
    if misplaced > 0 {
        output::warn(format!(
            "{misplaced} of {all} code symbols are not at a function's start: \
             the .map file may be from another build"
        ));
    }
}
