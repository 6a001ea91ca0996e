//! The module's globals, and which constants point at them.
//!
//! Sources say that exactly. Without them, `p->field` and `bytes[i]` are the same instructions, and
//! a constant is only taken for an address where that is by far the likelier reading.

use super::value::{GlobalIndex, Origin, Value};
use crate::literals;
use qvm_core::{Address, InstructionIndex, Layout, Node, Opcode};
use qvm_runtime::Module;
use qvm_tools::{Referent, Symbols, Variable};
use std::ops::Range;

/// Few structs are larger, so few offsets of fields are.
pub(super) const LIKELY_OFFSETS: u32 = 4096;

pub(super) struct Globals {
    module: Module,
    symbols: Symbols,
    /// By rising address. Without sources, each reaches as far as the next.
    variables: Vec<Variable>,
    literals: Range<u32>,
    /// Where the string literals seem to start, in order.
    strings: Vec<u32>,
}

impl Globals {
    pub fn new(module: &Module, symbols: Symbols) -> Self {
        let layout = Layout::read(module.file()).expect("the module has been loaded");
        let mut variables = symbols.variables(&layout);
        if variables.is_empty() {
            variables = qvm_tools::string_tables(module.program(), &layout);
        }
        let literals = literals::addresses(&layout);
        Self {
            module: module.clone(),
            variables,
            strings: literals::strings(module.program().initialised(), &literals),
            literals,
            symbols,
        }
    }

    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    pub fn get(&self, index: GlobalIndex) -> &Variable {
        &self.variables[index.0 as usize]
    }

    /// Whether every pointer's origin is known, unless the module has hidden it.
    pub fn is_exact(&self) -> bool {
        let sources = self.symbols.sources();
        sources.is_some_and(|sources| sources.is_complete())
    }

    /// The last one that starts at or before an address.
    fn index_before(&self, address: u32) -> Option<GlobalIndex> {
        let after = self.variables.partition_point(|it| it.address.0 <= address);
        after.checked_sub(1).map(|index| GlobalIndex(index as u32))
    }

    fn starting_at(&self, address: u32) -> Option<GlobalIndex> {
        let index = self.index_before(address)?;
        (self.get(index).address.0 == address).then_some(index)
    }

    pub fn last_before(&self, address: u32) -> Option<&Variable> {
        self.index_before(address).map(|index| self.get(index))
    }

    pub fn containing(&self, address: u32) -> Option<&Variable> {
        let variable = self.last_before(address)?;
        (address - variable.address.0 < variable.size).then_some(variable)
    }

    #[inline(always)]
    pub fn is_initialised(&self, address: u32) -> bool {
        address < self.literals.end
    }

    pub fn is_among_literals(&self, address: u32) -> bool {
        self.literals.contains(&address)
    }

    /// The pointers that memory starts with, and their addresses.
    pub fn initial_pointers(&self) -> Vec<(Address, Origin)> {
        if let Some(sources) = self.symbols.sources() {
            let with_origin = |&(address, target): &(Address, usize)| {
                (address, Origin::Global(GlobalIndex(target as u32)))
            };
            return sources.pointers().iter().map(with_origin).collect();
        }
        let data = &self.module.program().initialised()[..self.literals.start as usize];
        let words = data.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        let addresses = (0..).step_by(4).map(Address);
        addresses.zip(words.map(|word| self.guess(word))).collect()
    }

    #[inline(always)]
    fn referent(&self, at: InstructionIndex) -> Referent {
        let sources = self.symbols.sources();
        sources.map_or(Referent::Unknown, |sources| sources.referent(at))
    }

    /// By instruction. Only those of CONSTs mean anything.
    pub fn origins_of_constants(&self) -> Vec<Origin> {
        let origin = |(at, node): (u32, &Node)| match node.opcode {
            Opcode::Const => self.origin_of_constant(InstructionIndex(at), node.operand as u32),
            _ => Origin::Unknown,
        };
        (0..)
            .zip(self.module.program().nodes())
            .map(origin)
            .collect()
    }

    fn origin_of_constant(&self, at: InstructionIndex, value: u32) -> Origin {
        match self.referent(at) {
            Referent::Variable(index) => Origin::Global(GlobalIndex(index as u32)),
            // It may be a null pointer.
            Referent::Number if value == 0 => Origin::Unknown,
            Referent::Number => Origin::Number,
            _ => self.guess(value),
        }
    }

    fn guess(&self, value: u32) -> Origin {
        if let Some(index) = self.starting_at(value) {
            return Origin::Guess(index);
        }
        if self.strings.binary_search(&value).is_ok() {
            return Origin::GuessedLiteral;
        }
        Origin::Unknown
    }

    /// Whether the CONST at `at`, of which nothing is known, is an offset when it is added to `base`.
    #[inline(always)]
    pub fn is_offset(&self, at: InstructionIndex, constant: Value, base: Value) -> bool {
        if self.referent(at) != Referent::Unknown || base.shadow.origin == Origin::Number {
            return false;
        }
        let names_global = matches!(constant.shadow.origin, Origin::Guess(_));
        if names_global && base.shadow.origin == Origin::Null {
            return false;
        }
        // An array of words is indexed by a product, and no array of bytes lies before the literals.
        let is_before_bytes = constant.bits < self.literals.start;
        constant.bits < LIKELY_OFFSETS && (is_before_bytes || !names_global)
    }
}
