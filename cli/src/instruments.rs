//! The sanitizer and coverage, as a run's options ask for them.

use crate::accepted::Accepted;
use crate::editor;
use crate::files::OutputFile;
use crate::options::{Sanitize, Watching};
use crate::output;
use anyhow::Result;
use qvm_runtime::{Backtrace, Frame, Module, traps::Catalog};
use qvm_tools::Symbols;
use qvm_workbench::{Coverage, Finding, Sanitizer};
use serde_json::{Value, json};
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What the sanitizer has just stopped a call for. The call itself only knows that it was stopped.
static STOPPED_FOR: Mutex<Option<Finding>> = Mutex::new(None);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn take_finding() -> Option<Finding> {
    lock(&STOPPED_FOR).take()
}

fn report_as_json(finding: &Finding, symbols: &Symbols, is_accepted: bool) {
    output::add_finding(json!({
        "kind": finding.kind.to_string(),
        "message": finding.message,
        "accepted": is_accepted,
        "backtrace": backtrace_json(&finding.backtrace, symbols),
    }));
}

/// The frames of a backtrace, the innermost first.
pub fn backtrace_json(backtrace: &Backtrace, symbols: &Symbols) -> Vec<Value> {
    let frame = |frame: &Frame| {
        let mut fields = json!({
            "function": symbols.function_name(frame.function),
            "entry": frame.function.0,
            "instruction": frame.instruction.0,
        });
        if let Some(line) = symbols.line(frame.instruction) {
            fields["file"] = json!(line.file.name);
            fields["line"] = json!(line.number);
        }
        fields
    };
    backtrace.frames().iter().map(frame).collect()
}

/// One line that says what was found.
pub fn headline(finding: &Finding) -> String {
    format!("sanitizer: {}: {}", finding.kind, finding.message)
}

/// Under the debugger, the guest stops at a finding first, and what comes `then` has to wait.
fn show_to_editor(finding: &Finding, then: ControlFlow<()>) -> ControlFlow<()> {
    let Some(debugger) = editor::debugger() else {
        return then;
    };
    debugger.stop_at(finding, then);
    ControlFlow::Continue(())
}

/// They last for the run, which may have many instances of its module.
#[derive(Default)]
pub struct Instruments {
    sanitize: Option<Sanitize>,
    accepted: Accepted,
    /// The kind and instruction of each warning so far.
    warned: Arc<Mutex<HashSet<(String, u32)>>>,
    is_covering: bool,
    coverage_file: Option<OutputFile>,
    coverage: Option<Coverage>,
}

impl Instruments {
    pub fn new(options: &Watching) -> Self {
        Self {
            sanitize: options.sanitize,
            is_covering: options.coverage.is_some(),
            ..Self::default()
        }
    }

    pub fn accept(&mut self, accepted: Accepted) {
        self.accepted = accepted;
    }

    pub fn write_coverage_to(&mut self, file: Option<OutputFile>) {
        self.coverage_file = file;
    }

    pub fn are_sanitizing(&self) -> bool {
        self.sanitize.is_some()
    }

    pub fn are_covering(&self) -> bool {
        self.is_covering
    }

    pub fn coverage(&mut self, module: &Module) -> Option<Coverage> {
        self.coverage_file.as_ref()?;
        let coverage = self.coverage.get_or_insert_with(|| Coverage::new(module));
        Some(coverage.clone())
    }

    pub fn sanitizer(
        &self,
        module: &Module,
        symbols: &Symbols,
        catalog: Catalog,
    ) -> Option<Sanitizer> {
        let mode = self.sanitize?;
        let (names, warned) = (symbols.clone(), Arc::clone(&self.warned));
        let accepted = self.accepted.clone();
        let report = move |finding: &Finding| {
            let innermost = finding.backtrace.frames()[0];
            let is_accepted = accepted.has(finding.kind, &names.function_name(innermost.function));
            report_as_json(finding, &names, is_accepted);
            if is_accepted {
                return ControlFlow::Continue(());
            }
            if mode == Sanitize::Stop {
                *lock(&STOPPED_FOR) = Some(finding.clone());
                return show_to_editor(finding, ControlFlow::Break(()));
            }
            if !lock(&warned).insert((finding.kind.to_string(), innermost.instruction.0)) {
                return ControlFlow::Continue(());
            }
            let backtrace = names.backtrace(&finding.backtrace);
            output::warn(format!("{}\n{backtrace}", headline(finding)));
            show_to_editor(finding, ControlFlow::Continue(()))
        };
        Some(Sanitizer::new(module, symbols.clone(), catalog, report))
    }

    /// Prints the totals, and writes the coverage.
    pub fn finish(&mut self, symbols: &Symbols, subject: &Path) -> Result<()> {
        if self.sanitize.take() == Some(Sanitize::Warn) {
            let count = lock(&self.warned).len();
            let plural = if count == 1 { "" } else { "s" };
            output::note(format!("sanitizer: {count} finding{plural}"));
        }
        let Some((coverage, file)) = self.coverage.take().zip(self.coverage_file.take()) else {
            return Ok(());
        };
        let mut lcov = Vec::new();
        coverage.write_lcov(symbols, subject, &mut lcov)?;
        output::note(format!("coverage: {}", coverage.summary(symbols)));
        file.write(&lcov)
    }
}
