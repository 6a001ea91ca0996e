//! Breakpoints on lines, functions and instructions.

use super::condition::Condition;
use super::conventions::Conventions;
use super::stop::{BreakpointId, Stop};
use super::subject::{self, Subject};
use emmy_dap_types::types::Breakpoint;
use qvm_core::InstructionIndex;

/// Where the editor wants a breakpoint.
pub(super) enum Site {
    Line { path: String, line: i64 },
    Function(String),
    Instruction(i64),
}

impl Site {
    fn instructions(&self, subject: &Subject) -> Result<Vec<InstructionIndex>, String> {
        match self {
            Self::Line { path, line } => subject.starts_of(path, *line),
            Self::Function(name) => subject.bodies_of(name),
            Self::Instruction(at) if (0..subject.program().nodes().len() as i64).contains(at) => {
                Ok(vec![InstructionIndex(*at as u32)])
            }
            Self::Instruction(at) => Err(format!("there is no instruction {at}")),
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Line { .. } => "breakpoint",
            Self::Function(_) => "function breakpoint",
            Self::Instruction(_) => "instruction breakpoint",
        }
    }
}

/// A breakpoint as the editor asks for it.
pub(super) struct Wanted {
    pub site: Site,
    pub condition: Option<String>,
}

struct Entry {
    id: BreakpointId,
    site: Site,
    /// One that cannot be read keeps the breakpoint from being placed.
    condition: Result<Option<Condition>, String>,
    instructions: Vec<InstructionIndex>,
}

#[derive(Default)]
pub(super) struct Breakpoints {
    entries: Vec<Entry>,
    /// By instruction, whether any entry has it.
    marked: Vec<bool>,
}

impl Breakpoints {
    /// Everywhere that one can be hit.
    pub fn instructions(&self) -> Vec<InstructionIndex> {
        let all = self.entries.iter().flat_map(|entry| &entry.instructions);
        all.copied().collect()
    }

    pub fn remove(&mut self, is_replaced: impl Fn(&Site) -> bool) {
        self.entries.retain(|entry| !is_replaced(&entry.site));
    }

    /// It has no effect until it is placed.
    pub fn add(&mut self, id: BreakpointId, wanted: Wanted) {
        let condition = wanted.condition.filter(|text| !text.trim().is_empty());
        self.entries.push(Entry {
            id,
            site: wanted.site,
            condition: condition.as_deref().map(Condition::parse).transpose(),
            instructions: Vec::new(),
        });
    }

    /// Finds the instructions of those that were added after `last`, and says how each fared.
    pub fn place(
        &mut self,
        last: BreakpointId,
        subject: Option<&Subject>,
        conventions: Conventions,
    ) -> Vec<Breakpoint> {
        let mut reports = Vec::new();
        for entry in self.entries.iter_mut().filter(|entry| entry.id.0 > last.0) {
            let mut report = Breakpoint {
                id: Some(entry.id.0),
                ..Breakpoint::default()
            };
            let found = match (&entry.condition, subject) {
                (Err(cause), _) => Err(cause.clone()),
                (_, None) => Err("no module is loaded yet".into()),
                (_, Some(subject)) => entry.site.instructions(subject),
            };
            entry.instructions = found.unwrap_or_else(|cause| {
                report.message = Some(cause);
                Vec::new()
            });
            if let Some((subject, &at)) = subject.zip(entry.instructions.first()) {
                let line = subject.symbols.line(at);
                report.verified = true;
                report.instruction_reference = Some(subject::reference(at));
                report.source = line.map(|line| conventions.source(line.file));
                report.line = line.map(|line| conventions.line_for_editor(line.number));
            }
            reports.push(report);
        }
        self.marked = vec![false; subject.map_or(0, |it| it.program().nodes().len())];
        for at in self.instructions() {
            self.marked[at.index()] = true;
        }
        reports
    }

    pub fn hit(
        &self,
        at: InstructionIndex,
        previous: Option<InstructionIndex>,
        starts_line: bool,
        holds: impl Fn(&Condition) -> bool,
    ) -> Option<Stop> {
        if !self.marked[at.index()] {
            return None;
        }
        // A function's body may start with a loop, which comes back there without an ENTER.
        let follows_on = previous.is_some_and(|previous| previous.0 + 1 == at.0);
        let is_hit = |entry: &&Entry| {
            let is_arriving = match entry.site {
                Site::Line { .. } => starts_line,
                Site::Function(_) => follows_on,
                Site::Instruction(_) => true,
            };
            let condition = entry.condition.as_ref().ok().and_then(Option::as_ref);
            is_arriving && entry.instructions.contains(&at) && condition.is_none_or(&holds)
        };
        let entry = self.entries.iter().find(is_hit)?;
        Some(Stop::Breakpoint(entry.site.kind(), entry.id))
    }
}
