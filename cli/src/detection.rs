//! Chooses the dialect in which a module runs, and tells when a module is not what it is run as.

use crate::failure::CommandFailure;
use crate::input::Input;
use crate::output;
use anyhow::Result;
use qvm_runtime::traps::{Description, Dialect, ModuleKind};
use qvm_tools::inspect::{Fingerprint, Resemblance};
use std::path::Path;

/// What a module looks like.
pub struct Detection<'a> {
    path: &'a Path,
    fingerprint: Fingerprint,
    best: Resemblance,
}

impl<'a> Detection<'a> {
    /// None for a file that is no valid module, which loading it will explain. The `expected`
    /// dialect wins a tie.
    pub fn new(input: &Input<'a>, expected: Option<Description>) -> Option<Self> {
        let fingerprint = Fingerprint::of(input.file.bytes()).ok()?;
        Some(Self {
            path: input.path,
            best: fingerprint.resemblance(expected.map(|dialect| dialect.family())),
            fingerprint,
        })
    }

    pub fn is(&self, kind: ModuleKind) -> bool {
        self.best.standard && self.best.interface.kind == kind
    }

    /// The dialect to run it in. A part of a game that fits none is refused, unless it is only to
    /// be called once and its game is not known: it may be a test with traps of its own.
    pub fn choose(&self, is_one_call: bool) -> Result<Description> {
        let (path, table) = (self.path.display(), self.best.interface);
        if self.best.standard {
            if table.dialect != Dialect::Q3 {
                let (kind, dialect) = (table.kind, table.dialect);
                output::note(format_args!(
                    "{}: detected a {kind} module of dialect {dialect}",
                    output::safe(path)
                ));
            }
            return Ok(table.dialect.into());
        }
        let may_be_test = is_one_call && self.fingerprint.named_game().is_none();
        if self.fingerprint.is_part_of_game() && !may_be_test {
            let hint =
                "--dialect NAME runs it anyway, and `qvm dialect` helps to describe its engine";
            let failure = CommandFailure::new("unknown_dialect", self.fits_none());
            return Err(failure.with_hint(Some(hint.into())).into());
        }
        output::warn(format_args!("{}; it is run as q3", self.fits_none()));
        Ok(Description::default())
    }

    /// What the module seems to be, unless that is of this kind and dialect. One that was written
    /// for other traps fails in ways that do not name the real cause.
    pub fn misfit(&self, kind: ModuleKind, dialect: Description) -> Option<String> {
        let is_built_in = dialect == dialect.family().into();
        if !is_built_in {
            // Its author knows better.
            return None;
        }
        if !self.best.standard {
            return Some(self.fits_none());
        }
        let (path, found) = (self.path.display(), self.best.interface.dialect);
        let needs_another = found != dialect.family();
        let advice =
            || needs_another.then(|| format!("{path} looks as if it needs --dialect {found}"));
        self.other_kind(kind).or_else(advice)
    }

    /// The command that runs the module, if it is of another kind than this.
    pub fn other_kind(&self, kind: ModuleKind) -> Option<String> {
        let (path, found) = (self.path.display(), self.best.interface.kind);
        if !self.best.standard || found == kind {
            return None;
        }
        let command = match found {
            ModuleKind::Cgame => format!("qvm play GAME --cgame {path}"),
            ModuleKind::Ui => format!("qvm menu {path}"),
            _ => format!("qvm play {path}"),
        };
        Some(format!(
            "{path} looks like a {found} module, not a {kind}: use `{command}`"
        ))
    }

    fn fits_none(&self) -> String {
        let game = self.fingerprint.named_game().unwrap_or("another game");
        format!(
            "{} looks like a module of {game}, and fits no known dialect: the nearest, {}, has \
             {} of its {} traps",
            self.path.display(),
            self.best.interface.dialect,
            self.best.fitting_traps,
            self.fingerprint.trap_count(),
        )
    }
}
