//! Static analysis of a module.

mod calls;
mod commands;
mod evidence;
mod fit;
mod identify;
mod listing;
mod report;
mod signs;
mod strings;

pub use identify::Fingerprint;
pub use report::*;

use crate::Symbols;
use calls::{CallSite, Target};
use qvm_core::{
    Config, FunctionIndex, Image, InstructionIndex, Layout, LoadError, Opcode, Program, TrapNumber,
    rules,
};
use qvm_runtime::traps::{Catalog, Description, ModuleKind, Provider, Trap};
use std::collections::BTreeMap;

/// A verified module with its symbols, and the trap table that names its traps.
pub struct Analysis {
    layout: Layout,
    image: Image,
    program: Program,
    symbols: Symbols,
    calls: Vec<CallSite>,
    strings: strings::Strings,
    looks_like: Resemblance,
    named_game: Option<&'static str>,
    table: Option<Catalog>,
}

impl Analysis {
    /// Verifies a file, and chooses the standard table that it looks written for, if any.
    pub fn new(file: &[u8], symbols: Symbols) -> Result<Self, LoadError> {
        let config = Config::default();
        let image = Image::decode(file, &config.limits)?;
        let program = Program::new(&image, &config)?;
        let calls = calls::find(&program);
        let strings = strings::find(&image, &program);
        let fingerprint = Fingerprint::new(&image, &program, &calls);
        let looks_like = fingerprint.resemblance(None);
        let table = looks_like.standard.then(|| looks_like.interface.catalog());
        let layout = Layout::read(file)?;
        Ok(Self {
            layout,
            image,
            program,
            symbols,
            calls,
            strings,
            looks_like,
            named_game: fingerprint.named_game(),
            table,
        })
    }

    /// Names traps and commands by this table instead. What is `None` is guessed.
    pub fn choose_table(&mut self, kind: Option<ModuleKind>, dialect: Option<Description>) {
        if kind.is_some() || dialect.is_some() {
            let guess = self.looks_like.interface;
            let dialect = dialect.unwrap_or(guess.dialect.into());
            self.table = Some(dialect.catalog(kind.unwrap_or(guess.kind)));
        }
    }

    /// The chosen table, or else the one that fits best.
    pub fn catalog(&self) -> Catalog {
        let nearest = || self.looks_like.interface.catalog();
        self.table.unwrap_or_else(nearest)
    }

    /// The game that a module names, if its traps fit no standard table and that game is known.
    pub fn other_game(&self) -> Option<&'static str> {
        self.named_game.filter(|_| !self.looks_like.standard)
    }

    /// The verified program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The ENTER of the function with this name, or of the one that holds this instruction number.
    /// The name may be in another case, if that leaves no doubt.
    pub fn find_function(&self, name: &str) -> Option<InstructionIndex> {
        let entries = || self.program.functions().iter().map(|it| it.entry);
        let name_of = |entry| self.symbols.function_name(entry);
        let only_one_in_another_case = || {
            let mut alike = entries().filter(|&entry| name_of(entry).eq_ignore_ascii_case(name));
            alike.next().filter(|_| alike.next().is_none())
        };
        entries()
            .find(|&entry| name_of(entry) == name)
            .or_else(only_one_in_another_case)
            .or_else(|| {
                let at = InstructionIndex(name.strip_prefix("fn_").unwrap_or(name).parse().ok()?);
                Some(
                    self.program
                        .function(self.program.function_containing(at)?)
                        .entry,
                )
            })
    }

    /// Everything that is known about the module.
    pub fn report(&self) -> Report {
        let nodes = self.program.nodes();
        let count = |wanted: fn(&Target) -> bool| {
            self.calls
                .iter()
                .filter(|call| wanted(&call.target))
                .count()
        };
        let is_computed = |pair: &&[qvm_core::Node]| {
            pair[1].opcode == Opcode::Jump && pair[0].opcode != Opcode::Const
        };
        let trap_uses = self.trap_uses();
        let unbound = trap_uses
            .iter()
            .filter(|used| !used.bound)
            .map(|used| used.number);
        let commands = self.commands();
        let graph = calls::Graph::new(&self.program, &self.calls);
        Report {
            version: self.layout.version as u8,
            instructions: nodes.len(),
            functions: self.program.functions().len(),
            direct_calls: count(|target| matches!(target, Target::Function(_))),
            trap_calls: count(|target| matches!(target, Target::Trap(_))),
            indirect_calls: count(|target| matches!(target, Target::Computed)),
            computed_jumps: nodes.windows(2).filter(is_computed).count(),
            traps: trap_uses.iter().map(|used| used.number).collect(),
            sections: self.sections(),
            memory_bytes: self.program.memory_size(),
            looks_like: self.looks_like.clone(),
            table: self.table.as_ref().map(Interface::of),
            dialect: self.table.as_ref().map(|table| table.description().name()),
            unbound_traps: unbound.collect(),
            command_range: commands
                .first()
                .zip(commands.last())
                .map(|(a, b)| [a.number, b.number]),
            commands,
            trap_uses,
            stack: self.stack_use(&graph),
            function_list: self.functions(&graph),
            switch_tables: self
                .program
                .jump_tables()
                .iter()
                .map(SwitchTable::of)
                .collect(),
            indirect_call_sites: self.sites(|target| target == Target::Computed),
            address_taken_candidates: calls::address_taken(
                &self.image,
                &self.program,
                &self.symbols,
            ),
            strings: self.strings.describe(&self.program),
        }
    }

    fn trap(&self, number: TrapNumber) -> Option<&'static Trap> {
        self.table.as_ref()?.get(number)
    }

    fn function_name(&self, function: FunctionIndex) -> String {
        self.symbols
            .function_name(self.program.function(function).entry)
            .into_owned()
    }

    fn sites(&self, wanted: impl Fn(Target) -> bool) -> Vec<InstructionIndex> {
        self.calls
            .iter()
            .filter(|call| wanted(call.target))
            .map(|call| call.at)
            .collect()
    }

    fn sections(&self) -> Sections {
        let Layout {
            code,
            data,
            literals,
            jump_targets,
            bss,
            ..
        } = &self.layout;
        let section = |at: &std::ops::Range<usize>| Section {
            offset: at.start,
            bytes: at.len(),
        };
        Sections {
            code: section(code),
            data: section(data),
            literals: section(literals),
            jump_targets: section(jump_targets),
            bss_bytes: *bss,
            trailing_bytes: self.image.trailer.len(),
        }
    }

    fn trap_uses(&self) -> Vec<TrapUse> {
        let mut sites = BTreeMap::<_, Vec<_>>::new();
        for call in &self.calls {
            if let Target::Trap(number) = call.target {
                sites.entry(number).or_default().push(call.at);
            }
        }
        let describe = |(number, sites)| {
            let trap = self.trap(number);
            let bound = trap.is_some_and(|trap| trap.provider != Provider::Nothing);
            let symbol = self.symbols.trap(number).map(str::to_owned);
            TrapUse {
                number,
                name: trap.map(|trap| trap.name),
                symbol,
                bound,
                sites,
            }
        };
        sites.into_iter().map(describe).collect()
    }

    fn commands(&self) -> Vec<Command> {
        let describe = |(number, target): (i32, InstructionIndex)| {
            let export = self.table.as_ref().and_then(|table| table.export(number));
            let handler = commands::first_callee(&self.program, target);
            let first_call = handler.map(|function| self.function_name(function));
            Command {
                number,
                name: export.map(|export| export.name),
                target,
                first_call,
            }
        };
        commands::find(&self.program)
            .into_iter()
            .map(describe)
            .collect()
    }

    fn stack_use(&self, graph: &calls::Graph) -> StackUse {
        let main = FunctionIndex(0);
        let deepest = graph.deepest(main);
        StackUse {
            bytes: deepest.bytes + u64::from(rules::ENTRY_BYTES),
            available_bytes: self.program.memory_size() - self.program.stack_floor().0,
            path: graph
                .deepest_path(main)
                .map(|function| self.function_name(function))
                .collect(),
            has_recursion: deepest.has_recursion,
            has_indirect_calls: deepest.has_indirect_calls,
        }
    }

    fn functions(&self, graph: &calls::Graph) -> Vec<FunctionSummary> {
        let describe = |(index, function): (FunctionIndex, &qvm_core::Function)| FunctionSummary {
            name: self.function_name(index),
            entry: function.entry,
            end: function.end,
            frame_bytes: function.frame,
            stack_bytes: graph.deepest(index).bytes,
            max_operands: function.max_depth,
            frame_escapes: function.escapes,
            has_open_jump: function.has_open_jump,
        };
        (0..)
            .map(FunctionIndex)
            .zip(self.program.functions())
            .map(describe)
            .collect()
    }
}
