//! A scenario's file.

use super::error::Mistake;
use super::field::Owner;
use super::lines::{Reader, beside, mistake};
use super::statement::{Claim, Named, Plan, Statement};
use super::words::Parsed;
use crate::{Description, Options};
use qvm_filesystem::host::{self, has_extension};
use qvm_syscalls::bindings::ConfigStrings;
use std::path::{Path, PathBuf};

/// A scenario that has been read, and is free of the mistakes that need no dialect to find.
#[derive(Debug)]
pub struct Scenario {
    path: PathBuf,
    included: Vec<PathBuf>,
    pub(super) plan: Plan,
}

impl Scenario {
    /// Reads a scenario.
    pub fn open(path: &Path) -> Result<Self, Mistake> {
        let mut reader = Reader::default();
        reader.read_scenario(path)?;
        if reader.parser.plan.steps.is_empty() {
            let message = "it has no step, such as `connect Alice` or `wait 1s`";
            return Err(mistake(path, None, message.into()));
        }
        Ok(Self {
            path: path.into(),
            included: reader.included,
            plan: reader.parser.plan,
        })
    }

    /// The files that it includes.
    pub fn included(&self) -> &[PathBuf] {
        &self.included
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The module that it names. It is a mistake to name none, or one that cannot be opened.
    pub fn module(&self) -> Result<PathBuf, Mistake> {
        let Some(Named { name, line }) = &self.plan.module else {
            let message = "it names no module: add `module FILE`, or give --module FILE";
            return Err(mistake(&self.path, None, message.into()));
        };
        let path = beside(&self.path, name.as_ref());
        match host::open(&path) {
            Ok(_) => Ok(path),
            Err(error) => Err(mistake(
                &self.path,
                Some(*line),
                format!("cannot read {path:?}: {error}"),
            )),
        }
    }

    /// Checks that a dialect has the fields and the config strings that it names.
    pub fn check(&self, dialect: Description) -> Result<(), Mistake> {
        for step in &self.plan.steps {
            if let Statement::Expect(expectation) | Statement::Await { expectation, .. } =
                &step.statement
            {
                check_claim(&expectation.claim, dialect)
                    .map_err(|message| mistake(&self.path, Some(step.line), message))?;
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
        let file = beside(&self.path, map.as_ref());
        let is_file = has_extension(&file, "bsp") && file.is_file();
        Some(if is_file {
            file.display().to_string()
        } else {
            map.clone()
        })
    }
}

fn check_claim(claim: &Claim, dialect: Description) -> Parsed<()> {
    let count = ConfigStrings::new(dialect).count();
    match claim {
        Claim::State(_, field, comparison) => {
            field.resolve(Owner::Player, dialect, comparison).map(drop)
        }
        Claim::Entity(_, field, comparison) => {
            field.resolve(Owner::Entity, dialect, comparison).map(drop)
        }
        Claim::ConfigString { index, .. } if *index >= count => Err(format!(
            "dialect {dialect} has {count} config strings, from 0, and so no {index}"
        )),
        _ => Ok(()),
    }
}
