//! A verified module, with everything that the backends must agree on worked out.

use crate::{
    Address, Backtrace, Blocks, Builtin, Config, Frame, FunctionIndex, InstructionIndex, Opcode,
    TrapNumber,
};
use std::ops::Range;

/// A word of an activation that lives outside guest memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrivateSlot(pub u8);

/// What the analysis settled about an instruction, beyond its opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Meaning {
    /// Nothing. Such a CALL is indirect, and such a JUMP may reach any instruction of its
    /// function at its depth, but the ENTER.
    Plain,
    /// A load or store of a private word, starting at this byte of it. The address is ignored.
    Private(PrivateSlot, u8),
    /// An ARG that only its call sees: it does not write guest memory.
    PrivateArgument,
    /// A JUMP that always goes here.
    Goto(InstructionIndex),
    /// A JUMP that may reach the targets of this one of [`Program::jump_tables`].
    Table(u32),
    /// A CALL of this function.
    Call {
        /// The function called.
        callee: FunctionIndex,
        /// Whether the callee's first [`VALUE_ARGUMENTS`](crate::rules::VALUE_ARGUMENTS)
        /// parameters are the operands of the preceding ARGs, rather than read from memory.
        by_value: bool,
    },
    /// A CALL of a trap that the host serves.
    Trap(TrapNumber),
    /// A CALL of a built-in trap.
    Builtin {
        /// The operation.
        builtin: Builtin,
        /// Whether its arguments are the operands of the preceding ARGs.
        by_value: bool,
    },
    /// An EQF or NEF against a constant 0 that asks whether all bits but the sign are 0, and so
    /// follows IEEE whatever other branches do with a NaN.
    ZeroTest,
}

/// A verified instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// The operation.
    pub opcode: Opcode,
    /// The operand, or 0 if the opcode has none.
    pub operand: i32,
    /// How many operands are on the stack before it.
    pub depth: u8,
    /// Whether a branch or jump can land on it.
    pub landing: bool,
    /// What the analysis settled.
    pub meaning: Meaning,
}

/// A parameter that its function copies to a private slot at ENTER.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Which argument word it is.
    pub word: u8,
    /// Where the copy lives.
    pub slot: PrivateSlot,
    /// Whether the function assigns to it, and so copies it back to guest memory at LEAVE.
    pub written: bool,
}

/// A function: an ENTER and everything up to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Its ENTER.
    pub entry: InstructionIndex,
    /// The instruction after its last.
    pub end: InstructionIndex,
    /// Its frame's size in bytes.
    pub frame: u32,
    /// The most operands that it has on the stack at once.
    pub max_depth: u8,
    /// Whether it uses a frame address for anything but a load, store or block copy.
    pub escapes: bool,
    /// Whether it has a JUMP that is neither constant nor through a recovered table.
    pub has_open_jump: bool,
    /// How many argument words it addresses directly, counting up to the last.
    pub argument_words: u8,
    /// How many private slots it has. Those that are not parameters are zero at ENTER.
    pub private_slots: u16,
    /// Its private parameters.
    pub parameters: Vec<Parameter>,
}

impl Function {
    /// Its instructions' indices.
    pub fn range(&self) -> Range<usize> {
        self.entry.index()..self.end.index()
    }
}

/// A switch table recovered from initialised data.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JumpTable {
    /// The JUMP that uses it.
    pub jump: InstructionIndex,
    /// The address of its first entry.
    pub address: Address,
    /// The value that selects its first entry.
    pub first_case: i32,
    /// Its entries as the file has them.
    pub entries: Vec<InstructionIndex>,
    /// The entries that are allowed targets, sorted and without repeats.
    pub targets: Vec<InstructionIndex>,
}

/// A module that has passed every check, under one configuration.
#[derive(Debug)]
pub struct Program {
    pub(crate) config: Config,
    pub(crate) nodes: Vec<Node>,
    pub(crate) functions: Vec<Function>,
    pub(crate) jump_tables: Vec<JumpTable>,
    pub(crate) blocks: Blocks,
    pub(crate) initialised: Vec<u8>,
    pub(crate) memory_size: u32,
    pub(crate) stack_floor: u32,
}

impl Program {
    /// The configuration that it was analysed under.
    #[inline]
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Every instruction.
    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Every function, in file order.
    #[inline]
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// One function.
    #[inline]
    pub fn function(&self, index: FunctionIndex) -> &Function {
        &self.functions[index.index()]
    }

    /// The function whose ENTER is at `entry`.
    pub fn function_at(&self, entry: InstructionIndex) -> Option<FunctionIndex> {
        self.function_containing(entry)
            .filter(|&index| self.function(index).entry == entry)
    }

    /// The function that holds an instruction.
    pub fn function_containing(&self, instruction: InstructionIndex) -> Option<FunctionIndex> {
        let at = self
            .functions
            .partition_point(|function| function.end <= instruction);
        (at < self.functions.len()).then_some(FunctionIndex(at as u32))
    }

    /// Every recovered switch table, in file order.
    pub fn jump_tables(&self) -> &[JumpTable] {
        &self.jump_tables
    }

    /// Its blocks with their counts. There are none without [`Config::count_blocks`].
    pub fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    /// The data and literals, as they lie at address 0 of a new instance.
    pub fn initialised(&self) -> &[u8] {
        &self.initialised
    }

    /// The size of guest memory, a power of two, without its padding.
    #[inline]
    pub fn memory_size(&self) -> u32 {
        self.memory_size
    }

    /// The lowest address that the stack may use.
    #[inline]
    pub fn stack_floor(&self) -> Address {
        Address(self.stack_floor)
    }
}

impl Backtrace {
    /// Adds the frame outside all those so far: the one executing `instruction`.
    pub fn push(&mut self, program: &Program, instruction: InstructionIndex) {
        let function = program.function_containing(instruction);
        let function = function.map_or(instruction, |index| program.function(index).entry);
        self.0.push(Frame {
            function,
            instruction,
        });
    }
}
