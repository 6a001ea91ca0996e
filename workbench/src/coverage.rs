//! Counts how often each instruction runs, and writes that for lcov.

use crate::{Sanitizer, reachable};
use qvm_core::InstructionIndex;
use qvm_runtime::{CallError, Module, Observer, Reference, Step};
use qvm_tools::{Symbols, printable};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

/// The counts of one module. Its clones share them, so one can observe each of many instances.
/// It can also [follow](Self::follow) the JIT or the interpreter, which is many times faster.
#[derive(Clone)]
pub struct Coverage {
    module: Module,
    counts: Arc<[AtomicU64]>,
    followed: Arc<Mutex<Option<Module>>>,
}

/// How many of something there are, and how many of them ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Those that ran.
    pub covered: usize,
    /// All of them.
    pub total: usize,
}

/// What ran of a module. It shows as one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CoverageSummary {
    /// Its functions.
    pub functions: Tally,
    /// Its lines of C, if they are known.
    pub lines: Option<Tally>,
}

struct CountedFunction {
    name: String,
    line: u32,
    calls: u64,
}

/// What lcov is told of one file.
#[derive(Default)]
struct Record {
    functions: Vec<CountedFunction>,
    lines: BTreeMap<u32, u64>,
}

impl Coverage {
    /// With nothing counted yet.
    pub fn new(module: &Module) -> Self {
        let nodes = module.program().nodes();
        Self {
            module: module.clone(),
            counts: nodes.iter().map(|_| AtomicU64::new(0)).collect(),
            followed: Arc::default(),
        }
    }

    /// Takes the counts of a module of the same file that was loaded with
    /// [`counting`](crate::counting), from now until it follows another.
    pub fn follow(&self, module: &Module) {
        self.catch_up();
        *self.followed.lock().unwrap_or_else(PoisonError::into_inner) = Some(module.clone());
    }

    /// Moves the count of each block to its instructions.
    fn catch_up(&self) {
        let followed = self.followed.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(blocks) = followed.as_ref().map(|module| module.program().blocks()) else {
            return;
        };
        let mut runs = 0;
        for (at, count) in (0..).map(InstructionIndex).zip(&*self.counts) {
            if let Some(block) = blocks.starting_at(at) {
                runs = blocks.counts()[block].swap(0, Relaxed);
            }
            count.fetch_add(runs, Relaxed);
        }
    }

    /// How often each instruction has run so far.
    pub fn counts(&self) -> Vec<u64> {
        self.catch_up();
        self.counts.iter().map(|it| it.load(Relaxed)).collect()
    }

    fn count(&self, at: InstructionIndex) -> u64 {
        self.counts[at.index()].load(Relaxed)
    }

    /// The record of each C file. A line counts as often as its busiest instruction ran. One that
    /// can never run, such as a closing brace after a `return`, is left out.
    fn by_line(&self, symbols: &Symbols) -> BTreeMap<PathBuf, Record> {
        let can_run = reachable::instructions(self.module.program());
        let mut records = BTreeMap::<&Path, Record>::new();
        for function in self.module.program().functions() {
            if let Some(line) = symbols.line(function.entry) {
                let functions = &mut records.entry(&line.file.path).or_default().functions;
                functions.push(CountedFunction {
                    name: symbols.function_name(function.entry).into_owned(),
                    line: line.number,
                    calls: self.count(function.entry),
                });
            }
            for at in (function.entry.0..function.end.0).map(InstructionIndex) {
                if let Some(line) = symbols.line(at).filter(|_| can_run[at.index()]) {
                    let lines = &mut records.entry(&line.file.path).or_default().lines;
                    let count = lines.entry(line.number).or_default();
                    *count = self.count(at).max(*count);
                }
            }
        }
        let owned = |(path, record): (&Path, Record)| (path.to_owned(), record);
        records.into_iter().map(owned).collect()
    }

    /// One record for the whole module, in which each function is a line.
    fn by_function(&self, symbols: &Symbols) -> Record {
        let mut record = Record::default();
        for (line, function) in (1..).zip(self.module.program().functions()) {
            let calls = self.count(function.entry);
            let name = symbols.function_name(function.entry).into_owned();
            record.functions.push(CountedFunction { name, line, calls });
            record.lines.insert(line, calls);
        }
        record
    }

    /// The totals so far.
    pub fn summary(&self, symbols: &Symbols) -> CoverageSummary {
        self.catch_up();
        let functions = self.module.program().functions().iter();
        let records = self.by_line(symbols);
        let lines = records.values().flat_map(|record| record.lines.values());
        CoverageSummary {
            functions: Tally::of(functions.map(|function| self.count(function.entry))),
            lines: (!records.is_empty()).then(|| Tally::of(lines.copied())),
        }
    }

    /// Writes lcov's trace file: by line if the symbols have lines, and else by function under the
    /// module's `path`.
    pub fn write_lcov(
        &self,
        symbols: &Symbols,
        path: &Path,
        to: &mut impl io::Write,
    ) -> io::Result<()> {
        self.catch_up();
        let mut records = self.by_line(symbols);
        if records.is_empty() {
            records.insert(path.into(), self.by_function(symbols));
        }
        let mut records = records.iter();
        records.try_for_each(|(path, record)| record.write(path, to))
    }
}

impl Record {
    fn write(&self, path: &Path, to: &mut impl io::Write) -> io::Result<()> {
        let path = printable(path.as_os_str().as_encoded_bytes()).to_string();
        writeln!(to, "SF:{}", path.replace('\n', "\\n"))?;
        for CountedFunction { name, line, .. } in &self.functions {
            writeln!(to, "FN:{line},{name}")?;
        }
        for CountedFunction { name, calls, .. } in &self.functions {
            writeln!(to, "FNDA:{calls},{name}")?;
        }
        let functions = Tally::of(self.functions.iter().map(|function| function.calls));
        writeln!(to, "FNF:{}\nFNH:{}", functions.total, functions.covered)?;
        for (line, count) in &self.lines {
            writeln!(to, "DA:{line},{count}")?;
        }
        let lines = Tally::of(self.lines.values().copied());
        writeln!(to, "LF:{}\nLH:{}", lines.total, lines.covered)?;
        writeln!(to, "end_of_record")
    }
}

impl Observer for Coverage {
    #[inline(always)]
    fn step(&mut self, step: Step<'_>) -> ControlFlow<()> {
        if let Some(count) = self.counts.get(step.current().at.index()) {
            count.fetch_add(1, Relaxed);
        }
        ControlFlow::Continue(())
    }
}

/// Coverage and a sanitizer as one observer, which runs some times faster than the two apart.
pub struct CoveredSanitizer(pub Coverage, pub Sanitizer);

impl Observer for CoveredSanitizer {
    fn call_started(&mut self, arguments: &[i32]) {
        self.1.call_started(arguments);
    }

    fn step(&mut self, step: Step<'_>) -> ControlFlow<()> {
        self.0.step(step)?;
        self.1.step(step)
    }

    fn lead(&mut self, machine: &mut Reference) -> Result<(), CallError> {
        let Self(coverage, sanitizer) = self;
        machine.lead(
            #[inline(always)]
            |step, node| {
                coverage.step(step)?;
                sanitizer.check(step, node)
            },
        )
    }
}

impl Tally {
    fn of(counts: impl Iterator<Item = u64>) -> Self {
        let mut tally = Self::default();
        for count in counts {
            tally.total += 1;
            tally.covered += usize::from(count > 0);
        }
        tally
    }

    fn write(self, what: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { covered, total } = self;
        let percent = 100.0 * covered as f64 / total.max(1) as f64;
        write!(f, "{covered} of {total} {what} ({percent:.1}%)")
    }
}

impl fmt::Display for CoverageSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lines) = self.lines {
            lines.write("lines", f)?;
            f.write_str(", ")?;
        }
        self.functions.write("functions", f)
    }
}
