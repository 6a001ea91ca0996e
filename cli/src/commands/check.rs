//! `qvm check`.

use crate::files::{Inputs, Outputs};
use crate::input::Input;
use crate::options::{Generation, Semantics, Table};
use crate::output;
use anyhow::{Result, ensure};
use clap::Args;
use qvm_runtime::{Accesses, Compilation, Module};
use qvm_tools::Symbols;
use serde_json::json;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Check {
    /// Each a .qvm, or a .pk3 that holds one
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also have the JIT compile every function, and count the accesses that it masks and proves
    #[arg(long)]
    compile: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: Table,
    #[command(flatten)]
    semantics: Semantics,
    #[command(flatten)]
    generation: Generation,
}

/// What was found of a module that is accepted.
struct Report {
    instructions: usize,
    functions: usize,
    /// `None` if it was not compiled.
    accesses: Option<Accesses>,
}

pub fn check(check: &Check) -> Result<()> {
    let mut inputs = Inputs::default();
    for path in &check.files {
        inputs.add("the module", path);
    }
    check.table.list_inputs(&mut inputs);
    Outputs::new(inputs)?;

    let all = check.files.len();
    let mut rows = Vec::new();
    let mut accepted = Vec::new();
    let mut only_error = None;
    for path in &check.files {
        let outcome = check.one(path);
        rows.push(json_row(path, &outcome));
        match outcome {
            Ok(report) => {
                if !check.json {
                    output::print(format_args!("{}: {report}\n", output::safe(path.display())))?;
                }
                accepted.push(report);
            }
            Err(error) if all == 1 => only_error = Some(error),
            Err(error) => output::error(error),
        }
    }
    if check.json {
        output::print_json(&rows)?;
    } else if check.compile && all > 1 {
        print_totals(&accepted)?;
    }
    if let Some(error) = only_error {
        return Err(error);
    }
    let failed = all - accepted.len();
    ensure!(failed == 0, "{failed} of {all} files failed");
    Ok(())
}

impl Check {
    fn one(&self, path: &Path) -> Result<Report> {
        let input = Input::open(path, self.table.kind)?;
        let analysis = input.analyse(Symbols::default(), &self.table)?;
        let mut report = Report {
            instructions: analysis.program().nodes().len(),
            functions: analysis.program().functions().len(),
            accesses: None,
        };
        if self.compile {
            let config = self
                .generation
                .configure(self.semantics.config())
                .builtins(analysis.catalog().builtins())
                .compilation(Compilation::Lazy)
                // In a debug build too, a rejected function is counted and is no error.
                .verify_code(false);
            let module = Module::with_config(input.file.bytes(), &config)?;
            module.compile_all().map_err(|error| input.failed(error))?;
            report.accesses = Some(module.accesses());
        }
        Ok(report)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            instructions,
            functions,
            ..
        } = self;
        write!(f, "ok, {instructions} instructions, {functions} functions")?;
        match self.accesses {
            Some(accesses) => write!(f, " compiled\n{}", describe(accesses)),
            None => Ok(()),
        }
    }
}

fn describe(accesses: Accesses) -> String {
    let Accesses {
        masked,
        proved,
        rejected,
        rejected_functions,
        ..
    } = accesses;
    let counts = format!("  accesses: {masked} masked, {proved} proved, {rejected} rejected");
    match rejected_functions {
        0 => counts,
        functions => format!("{counts}; functions compiled again with every mask: {functions}"),
    }
}

fn print_totals(reports: &[Report]) -> Result<()> {
    let mut functions = 0;
    let mut accesses = Accesses::default();
    for report in reports {
        functions += report.functions;
        accesses += report.accesses.unwrap_or_default();
    }
    let modules = reports.len();
    let accesses = describe(accesses);
    output::print(format_args!(
        "{functions} functions compiled in {modules} modules\n{accesses}\n"
    ))
}

fn json_row(path: &Path, outcome: &Result<Report>) -> serde_json::Value {
    let file = path.to_string_lossy();
    let report = match outcome {
        Ok(report) => report,
        Err(error) => return json!({ "file": file, "ok": false, "error": error.to_string() }),
    };
    let mut row = json!({
        "file": file,
        "ok": true,
        "instructions": report.instructions,
        "functions": report.functions,
    });
    if let Some(accesses) = report.accesses {
        row["accesses"] = json!({
            "masked": accesses.masked,
            "proved": accesses.proved,
            "rejected": accesses.rejected,
        });
        row["rejected_functions"] = accesses.rejected_functions.into();
    }
    row
}
