//! What an analysis found. Serialised, these types are the JSON of `qvm inspect`.

use qvm_core::{Address, InstructionIndex, JumpTable, TrapNumber};
use qvm_runtime::traps::{Catalog, Dialect, ModuleKind};
use serde::{Serialize, Serializer};
use std::fmt::Display;

/// Declares a public record. A field's `=>` names the function that serialises it.
macro_rules! records {
    ($($(#[$about:meta])* $name:ident {
        $($(#[$doc:meta])* $field:ident: $type:ty $(=> $with:literal)?,)*
    })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* $(#[serde(serialize_with = $with)])? pub $field: $type,)*
        }
    )*};
}

records! {
    /// A description of a module. Whatever is not proven has "candidate" in its name, but for
    /// `looks_like`.
    Report {
        /// The header's version.
        version: u8,
        /// How many instructions it has.
        instructions: usize,
        /// How many functions it has.
        functions: usize,
        /// CALLs straight after a CONST that names a function.
        direct_calls: usize,
        /// CALLs straight after a CONST that names a trap.
        trap_calls: usize,
        /// All other CALLs.
        indirect_calls: usize,
        /// JUMPs that do not come straight after a CONST.
        computed_jumps: usize,
        /// The traps that it calls, sorted.
        traps: Vec<TrapNumber> => "numbers",
        /// The parts of the file.
        sections: Sections,
        /// The size of guest memory.
        memory_bytes: u32,
        /// The standard table that fits it best.
        looks_like: Resemblance,
        /// The table that names its traps and commands: none if none fits and none was chosen.
        table: Option<Interface>,
        /// The name of that table's dialect.
        dialect: Option<&'static str>,
        /// The traps that it calls and that table does not bind.
        unbound_traps: Vec<TrapNumber> => "numbers",
        /// The least and greatest of `commands`.
        command_range: Option<[i32; 2]>,
        /// The commands from -1 to 1,023 that `vmMain` tells apart from unknown ones.
        commands: Vec<Command>,
        /// Each of `traps`, with its call sites.
        trap_uses: Vec<TrapUse>,
        /// The deepest chain of direct calls from `vmMain`.
        stack: StackUse,
        /// Every function. The loader has proven its bounds, and that its operand stack balances.
        function_list: Vec<FunctionSummary>,
        /// The switch tables that the loader recovered.
        switch_tables: Vec<SwitchTable>,
        /// The CALLs that `indirect_calls` counts.
        indirect_call_sites: Vec<InstructionIndex> => "numbers",
        /// Functions that indirect calls may reach.
        address_taken_candidates: Vec<AddressTaken>,
        /// The text in the literals and the data.
        strings: Vec<Text>,
    }

    /// The parts of a file.
    Sections {
        /// The instructions.
        code: Section,
        /// Initialised words.
        data: Section,
        /// Initialised bytes.
        literals: Section,
        /// The version 2 list of jump targets.
        jump_targets: Section,
        /// Zeroed memory, the stack included.
        bss_bytes: u32,
        /// What follows the last section.
        trailing_bytes: usize,
    }

    /// A part of a file.
    Section {
        /// Where it starts.
        offset: usize,
        /// Its length.
        bytes: usize,
    }

    /// A standard trap table.
    #[derive(Copy)]
    Interface {
        /// The kind of module.
        kind: ModuleKind => "name",
        /// The built-in dialect, or the one that a dialect's file is based on.
        dialect: Dialect => "name",
    }

    /// A guess at what a module was written for.
    Resemblance {
        /// The table that fits best.
        #[serde(flatten)]
        interface: Interface,
        /// How many of the module's traps are in it, with the arguments that the module passes.
        fitting_traps: usize,
        /// Whether eight in ten fit, and at most one in ten has other arguments. If not, the
        /// module is probably another game's.
        standard: bool,
    }

    /// A command of `vmMain`.
    Command {
        /// Its number.
        number: i32,
        /// Its name in the table.
        name: Option<&'static str>,
        /// Where its code starts.
        target: InstructionIndex => "number",
        /// The first function that this code calls, if it does so before any branch.
        first_call: Option<String>,
    }

    /// A trap that a module calls.
    TrapUse {
        /// Its number.
        number: TrapNumber => "number",
        /// Its name in the table.
        name: Option<&'static str>,
        /// Its name in the symbols.
        symbol: Option<String>,
        /// Whether the table binds it.
        bound: bool,
        /// The CALLs.
        sites: Vec<InstructionIndex> => "numbers",
    }

    /// The stack that a chain of calls needs.
    StackUse {
        /// Its frames, with the arguments of `vmMain`.
        bytes: u64,
        /// The room that the stack has.
        available_bytes: u32,
        /// Its functions, the outermost first.
        path: Vec<String>,
        /// Whether recursion can be reached, which may need more.
        has_recursion: bool,
        /// Whether an indirect call can be reached, which may need more.
        has_indirect_calls: bool,
    }

    /// A function.
    FunctionSummary {
        /// Its symbol, or `fn_N`.
        name: String,
        /// Its ENTER.
        entry: InstructionIndex => "number",
        /// The instruction after its last.
        end: InstructionIndex => "number",
        /// The size of its frame.
        frame_bytes: u32,
        /// The stack that its deepest chain of direct calls needs, with its own frame.
        stack_bytes: u64,
        /// The most operands that it holds at once.
        max_operands: u8,
        /// Whether a frame address escapes it, which keeps its locals in guest memory.
        frame_escapes: bool,
        /// Whether it has a computed jump whose table was not recovered.
        has_open_jump: bool,
    }

    /// A switch table.
    SwitchTable {
        /// The JUMP that uses it.
        jump: InstructionIndex => "number",
        /// Where it lies.
        address: Address => "number",
        /// The value that selects its first entry.
        first_case: i32,
        /// Its entries.
        targets: Vec<InstructionIndex> => "numbers",
    }

    /// A function whose number appears as a value. An integer may equal it by chance.
    AddressTaken {
        /// Its name.
        name: String,
        /// Its ENTER.
        entry: InstructionIndex => "number",
        /// The CONSTs that store, pass or return it.
        instructions: Vec<InstructionIndex> => "numbers",
        /// The words of data that hold it.
        data: Vec<Address> => "numbers",
    }

    /// A NUL-terminated string.
    Text {
        /// Where it lies.
        address: Address => "number",
        /// Its bytes, as Latin-1.
        text: String,
        /// Whether it lies in the data, where numbers can look like text by chance.
        candidate: bool,
        /// The CONSTs that equal its address.
        candidate_references: Vec<InstructionIndex> => "numbers",
        /// The words of data that equal its address.
        candidate_pointers: Vec<Address> => "numbers",
    }
}

impl Interface {
    pub(super) fn of(catalog: &Catalog) -> Self {
        Self {
            kind: catalog.module(),
            dialect: catalog.description().family(),
        }
    }

    pub(super) fn catalog(self) -> Catalog {
        Catalog::new(self.kind, self.dialect)
    }
}

impl SwitchTable {
    pub(super) fn of(table: &JumpTable) -> Self {
        let JumpTable {
            jump,
            address,
            first_case,
            ..
        } = *table;
        Self {
            jump,
            address,
            first_case,
            targets: table.entries.clone(),
        }
    }
}

trait Number {
    fn get(&self) -> u32;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn get(&self) -> u32 {
                self.0
            }
        }
    )*};
}
numbers!(Address, InstructionIndex, TrapNumber);

fn number<S: Serializer>(value: &impl Number, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_u32(value.get())
}

fn numbers<S: Serializer>(values: &[impl Number], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(values.iter().map(Number::get))
}

fn name<S: Serializer>(value: &impl Display, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(value)
}
