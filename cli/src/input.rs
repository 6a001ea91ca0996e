//! The module that a command is given.

use crate::options::Table;
use crate::output;
use anyhow::{Result, anyhow};
use qvm_core::Program;
use qvm_runtime::traps::{Dialect, ModuleKind};
use qvm_server::GameFile;
use qvm_tools::{Symbols, inspect::Analysis};
use std::{fmt::Display, path::Path};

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
        analysis.choose_table(table.kind, table.dialect);
        Ok(analysis)
    }

    /// What the module seems to be, unless that is of this kind and dialect. One that was written
    /// for other traps fails in ways that do not name the real cause.
    pub fn misfit(&self, kind: ModuleKind, dialect: Dialect) -> Option<String> {
        let analysis = Analysis::new(self.file.bytes(), Symbols::default()).ok()?;
        let path = self.path.display();
        let Some(table) = analysis.report().table else {
            let game = analysis.other_game().unwrap_or("another game");
            return Some(format!(
                "{path} looks like a module of {game}: its traps are not those of Quake 3 or \
                 Urban Terror, so it cannot be played here"
            ));
        };
        if table.kind != kind {
            let (found, command) = (table.kind, self.command_for(table.kind));
            return Some(format!(
                "{path} looks like a {found} module, not a {kind}: use `{command}`"
            ));
        }
        let needs_urt = (table.dialect, dialect) == (Dialect::Urt, Dialect::Q3);
        needs_urt.then(|| format!("{path} looks as if it needs --dialect urt"))
    }

    pub fn looks_like(&self, kind: ModuleKind) -> bool {
        let analysis = Analysis::new(self.file.bytes(), Symbols::default());
        let table = analysis.ok().and_then(|analysis| analysis.report().table);
        table.is_some_and(|table| table.kind == kind)
    }

    fn command_for(&self, kind: ModuleKind) -> String {
        let path = self.path.display();
        match kind {
            ModuleKind::Cgame => format!("qvm play GAME --cgame {path}"),
            ModuleKind::Ui => format!("qvm menu {path}"),
            _ => format!("qvm play {path}"),
        }
    }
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
