//! The module that is debugged: its lines, functions and globals.

use crate::literals;
use qvm_core::{Address, Backtrace, InstructionIndex, Layout, Opcode, Program};
use qvm_runtime::Module;
use qvm_tools::{SourceFile, Symbols, Variable};
use std::{fs, ops::Range};

/// Whether the guest starts a line when it comes to an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LineStart {
    /// It is within a line, or is an ENTER, before which a function has no frame to show.
    Never,
    /// It is the first after an ENTER, or has no line, so that steps go by instruction.
    Always,
    /// It is the first of a stretch of one line's code. A `for` has two such.
    First,
    /// It is within a stretch, but another line may jump to it, as to the test of a `while`.
    Landing,
}

pub(super) struct Subject {
    module: Module,
    pub symbols: Symbols,
    /// By rising address.
    pub variables: Vec<Variable>,
    pub literals: Range<u32>,
    /// By instruction.
    line_starts: Vec<LineStart>,
}

impl Subject {
    pub fn new(module: &Module, symbols: Symbols) -> Self {
        let layout = Layout::read(module.file()).expect("the module has been loaded");
        Self {
            module: module.clone(),
            variables: symbols.variables(&layout),
            literals: literals::addresses(&layout),
            line_starts: line_starts(module.program(), &symbols),
            symbols,
        }
    }

    pub fn program(&self) -> &Program {
        self.module.program()
    }

    /// `previous` is the instruction that has just run.
    pub fn starts_line(&self, at: InstructionIndex, previous: Option<InstructionIndex>) -> bool {
        let changes_line = || !previous.is_some_and(|it| self.share_line(it, at));
        match self.line_starts[at.index()] {
            LineStart::Never => false,
            LineStart::Always => true,
            LineStart::First => previous > Some(at) || changes_line(),
            LineStart::Landing => changes_line(),
        }
    }

    /// Files are told apart by where they are kept, as comparing their paths is slow.
    fn share_line(&self, one: InstructionIndex, other: InstructionIndex) -> bool {
        let lines = self.symbols.line(one).zip(self.symbols.line(other));
        lines.is_some_and(|(a, b)| a.number == b.number && std::ptr::eq(a.file, b.file))
    }

    pub fn place(&self, at: InstructionIndex) -> String {
        let mut backtrace = Backtrace::default();
        backtrace.push(self.program(), at);
        self.symbols.place(backtrace.frames()[0])
    }

    pub fn variable_at(&self, address: Address) -> Option<&Variable> {
        let after = self.variables.partition_point(|it| it.address <= address);
        let variable = self.variables[..after].last()?;
        (address.0 - variable.address.0 < variable.size).then_some(variable)
    }

    /// An address as `name` or `name+8`, if it lies in a global that has a name.
    pub fn name_of(&self, address: Address) -> Option<String> {
        let variable = self.variable_at(address)?;
        let name = variable.name.as_ref()?;
        Some(match address.0 - variable.address.0 {
            0 => name.clone(),
            offset => format!("{name}+{offset}"),
        })
    }

    /// The instruction after the ENTER of each function with this name. Static ones may share it.
    pub fn bodies_of(&self, name: &str) -> Result<Vec<InstructionIndex>, String> {
        let entries = self.program().functions().iter().map(|it| it.entry);
        let named = entries.filter(|&entry| self.symbols.function_name(entry) == name.trim());
        let bodies = Vec::from_iter(named.map(|entry| InstructionIndex(entry.0 + 1)));
        if bodies.is_empty() {
            return Err(format!("no function is named {name}"));
        }
        Ok(bodies)
    }

    /// Everywhere that the first line with code, at or after this one, can start.
    pub fn starts_of(&self, path: &str, line: i64) -> Result<Vec<InstructionIndex>, String> {
        let file = self.find_file(path)?;
        let instructions = (0..self.line_starts.len() as u32).map(InstructionIndex);
        let starts = instructions.filter(|&at| self.line_starts[at.index()] != LineStart::Never);
        let number = |at| {
            let found = self.symbols.line(at)?;
            let is_candidate = std::ptr::eq(found.file, file) && i64::from(found.number) >= line;
            is_candidate.then_some(found.number)
        };
        let nearest = starts.clone().filter_map(number).min();
        if nearest.is_none() {
            return Err(format!("{} has no code from line {line} on", file.name));
        }
        Ok(starts.filter(|&at| number(at) == nearest).collect())
    }

    /// The file at this path, or else the one whose path ends most like it.
    fn find_file(&self, path: &str) -> Result<&SourceFile, String> {
        let files = self.symbols.sources().map_or(&[][..], |it| it.files());
        if files.is_empty() {
            return Err(
                "the module has no lines: compile with q3lcc -g, and give its sources".into(),
            );
        }
        let real = fs::canonicalize(path).unwrap_or_default();
        if let Some(file) = files.iter().find(|file| file.path == real) {
            return Ok(file);
        }
        let likeness = |file: &SourceFile| shared_ending(path, &file.path.to_string_lossy());
        let most = files.iter().map(likeness).max().unwrap_or_default();
        let likest = Vec::from_iter(files.iter().filter(|file| likeness(file) == most));
        match likest[..] {
            _ if most == 0 => Err(format!("the module has no code from {path}")),
            [only] => Ok(only),
            _ => Err(format!("{path} may be any of {} files", likest.len())),
        }
    }
}

fn line_starts(program: &Program, symbols: &Symbols) -> Vec<LineStart> {
    let mut starts = Vec::new();
    let mut line_before = None;
    for (at, node) in (0..).map(InstructionIndex).zip(program.nodes()) {
        let is_enter = node.opcode == Opcode::Enter;
        let line = symbols.line(at).filter(|_| !is_enter);
        starts.push(match (line, line_before) {
            _ if is_enter => LineStart::Never,
            (None, _) | (_, None) => LineStart::Always,
            _ if line != line_before => LineStart::First,
            _ if node.landing => LineStart::Landing,
            _ => LineStart::Never,
        });
        line_before = line;
    }
    starts
}

/// How many of their last components two paths share, whatever their slashes and letter case.
fn shared_ending(one: &str, other: &str) -> usize {
    let pairs = one.rsplit(['/', '\\']).zip(other.rsplit(['/', '\\']));
    pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
}

/// A number in decimal, or in hexadecimal after `0x`.
pub(super) fn number(text: &str) -> Result<u32, String> {
    let text = text.trim();
    let parsed = match text.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.map_err(|_| format!("`{text}` is not a 32-bit number"))
}

/// How the editor refers to an instruction.
pub(super) fn reference(at: InstructionIndex) -> String {
    format!("{:#x}", at.0)
}
