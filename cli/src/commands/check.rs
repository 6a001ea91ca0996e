//! `qvm check`.

use crate::input::Input;
use crate::options::{Semantics, Table};
use crate::output;
use anyhow::{Result, ensure};
use clap::Args;
use qvm_runtime::{Compilation, Module};
use qvm_tools::Symbols;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Check {
    /// Each a .qvm, or a .pk3 that holds one
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also have the JIT compile every function
    #[arg(long)]
    compile: bool,
    #[command(flatten)]
    table: Table,
    #[command(flatten)]
    semantics: Semantics,
}

pub fn check(check: &Check) -> Result<()> {
    if let [only] = &check.files[..] {
        return check.one(only).map(drop);
    }
    let checked = |path: &PathBuf| check.one(path).map_err(output::error).ok();
    let counts: Vec<_> = check.files.iter().filter_map(checked).collect();
    let (accepted, all) = (counts.len(), check.files.len());
    if check.compile {
        let functions: usize = counts.iter().sum();
        output::print(format_args!(
            "{functions} functions compiled in {accepted} modules\n"
        ))?;
    }
    ensure!(accepted == all, "{} of {all} files failed", all - accepted);
    Ok(())
}

impl Check {
    /// Returns the number of functions.
    fn one(&self, path: &Path) -> Result<usize> {
        let input = Input::open(path, self.table.kind)?;
        let analysis = input.analyse(Symbols::default(), &self.table)?;
        let (mut functions, mut done) = (analysis.program().functions().len(), "");
        if self.compile {
            let config = self
                .semantics
                .config()
                .builtins(analysis.catalog().builtins());
            let module =
                Module::with_config(input.file.bytes(), &config.compilation(Compilation::Lazy))?;
            (functions, done) = (
                module.compile_all().map_err(|error| input.failed(error))?,
                " compiled",
            );
        }
        let (name, instructions) = (
            output::safe(path.display()),
            analysis.program().nodes().len(),
        );
        output::print(format_args!(
            "{name}: ok, {instructions} instructions, {functions} functions{done}\n"
        ))?;
        Ok(functions)
    }
}
