//! The analysis as assembly text and as a graph.

use super::{Analysis, calls, calls::Target};
use crate::Referent;
use crate::escape::quoted;
use qvm_core::text::{self, Annotations};
use qvm_core::{Address, InstructionIndex, Meaning, Opcode, TrapNumber};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

const SHOWN_BYTES: usize = 80;
const SHOWN_CASES: usize = 8;

struct Notes<'a> {
    analysis: &'a Analysis,
    cases: BTreeMap<InstructionIndex, Vec<i32>>,
}

impl<'a> Notes<'a> {
    fn new(analysis: &'a Analysis) -> Self {
        let mut cases = BTreeMap::<_, Vec<_>>::new();
        for table in analysis.program.jump_tables() {
            for (offset, &target) in (0..).zip(&table.entries) {
                cases
                    .entry(target)
                    .or_default()
                    .push(table.first_case.wrapping_add(offset));
            }
        }
        Self { analysis, cases }
    }

    fn operand(&self, at: InstructionIndex) -> Option<String> {
        let Analysis {
            program,
            symbols,
            strings,
            layout,
            ..
        } = self.analysis;
        let node = program.nodes()[at.index()];
        if let Meaning::Table(table) = node.meaning {
            let table = &program.jump_tables()[table as usize];
            return Some(format!(
                "switch: {} cases at {}",
                table.entries.len(),
                table.address
            ));
        }
        let next = program
            .nodes()
            .get(at.index() + 1)
            .filter(|_| node.opcode == Opcode::Const)?;
        let address = Address(node.operand.cast_unsigned());
        match next.opcode {
            Opcode::Jump => None,
            Opcode::Call => {
                let number = TrapNumber::from_call_target(node.operand)?;
                let name = self.analysis.trap(number).map(|trap| trap.name);
                name.or(symbols.trap(number)).map(str::to_owned)
            }
            _ if symbols.sources().map(|it| it.referent(at)) == Some(Referent::Number) => None,
            _ => match strings.referred_to(program, address, at) {
                Some(text) => Some(quoted(text, SHOWN_BYTES)),
                None => symbols
                    .variable(layout, address)
                    .map(|name| format!("&{name}?")),
            },
        }
    }
}

impl Annotations for Notes<'_> {
    fn name(&self, at: InstructionIndex) -> Option<String> {
        let symbol = self.analysis.symbols.functions().get(&at).cloned();
        symbol.or_else(|| self.cases.contains_key(&at).then(|| format!("L{at}")))
    }

    fn comment(&self, at: InstructionIndex) -> Option<String> {
        let cases = self.cases.get(&at).map(|cases| {
            let shown = Vec::from_iter(cases.iter().take(SHOWN_CASES).map(i32::to_string));
            let more = if cases.len() > SHOWN_CASES {
                ", ..."
            } else {
                ""
            };
            format!("case {}{more}", shown.join(", "))
        });
        let line_of = |at| self.analysis.symbols.line(at);
        let line_before = at.0.checked_sub(1).map(InstructionIndex).and_then(line_of);
        let new_line = line_of(at).filter(|&line| Some(line) != line_before);
        new_line
            .map(|line| line.to_string())
            .into_iter()
            .chain(cases)
            .chain(self.operand(at))
            .reduce(|a, b| format!("{a}: {b}"))
    }
}

impl Analysis {
    /// The module as text that assembles to the same file, with names and comments.
    pub fn disassembly(&self) -> impl Display + '_ {
        fmt::from_fn(|f| text::disassemble(&self.image, &Notes::new(self)).fmt(f))
    }

    /// The same for the function that holds an instruction. It is empty if there is none.
    pub fn function_disassembly(&self, at: InstructionIndex) -> impl Display + '_ {
        let function = self
            .program
            .function_containing(at)
            .map(|it| self.program.function(it));
        let range = function.map_or(at..at, |function| function.entry..function.end);
        fmt::from_fn(move |f| {
            text::disassemble_range(&self.image, &Notes::new(self), range.clone()).fmt(f)
        })
    }

    /// The call graph in Graphviz's DOT language. Traps are boxes. Indirect calls are dashed, and
    /// pass through one node to every function whose address seems to be taken.
    pub fn call_graph(&self) -> impl Display + '_ {
        let label = |name: &str| {
            name.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
        };
        fmt::from_fn(move |f| {
            writeln!(f, "digraph calls {{\n  rankdir=LR;")?;
            for function in self.program.functions() {
                let name = label(&self.symbols.function_name(function.entry));
                writeln!(f, "  f{} [label=\"{name}\"];", function.entry)?;
            }
            let edges =
                BTreeSet::from_iter(self.calls.iter().map(|call| (call.caller, call.target)));
            for target in BTreeSet::from_iter(edges.iter().map(|edge| edge.1)) {
                match target {
                    Target::Function(_) => {}
                    Target::Trap(number) => {
                        let name = self
                            .trap(number)
                            .map(|trap| trap.name)
                            .or(self.symbols.trap(number));
                        let name = name.map_or(format!("trap {number}"), label);
                        writeln!(f, "  t{number} [label=\"{name}\", shape=box];")?;
                    }
                    Target::Computed => {
                        writeln!(
                            f,
                            "  indirect [label=\"indirect (candidates)\", shape=diamond];"
                        )?;
                        for taken in calls::address_taken(&self.image, &self.program, &self.symbols)
                        {
                            writeln!(f, "  indirect -> f{} [style=dashed];", taken.entry)?;
                        }
                    }
                }
            }
            for (caller, target) in edges {
                write!(f, "  f{} -> ", self.program.function(caller).entry)?;
                match target {
                    Target::Function(callee) => {
                        writeln!(f, "f{};", self.program.function(callee).entry)
                    }
                    Target::Trap(number) => writeln!(f, "t{number};"),
                    Target::Computed => writeln!(f, "indirect [style=dashed];"),
                }?;
            }
            writeln!(f, "}}")
        })
    }
}
