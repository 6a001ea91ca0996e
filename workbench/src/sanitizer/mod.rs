//! Finds the memory errors that the engines let pass.
//!
//! Every operand and word of memory has a shadow, which says what it points into and which of its
//! bits were never written. This file repeats each instruction on the shadows, before the machine
//! executes it.

mod access;
mod checks;
mod finding;
mod globals;
mod memory;
mod traps;
mod value;

pub use finding::{Finding, FindingKind};

use access::{Access, Means};
use checks::{Checks, Site};
use globals::Globals;
use memory::ShadowMemory;
use qvm_core::{Address, FunctionIndex, InstructionIndex, Node, Opcode, TrapNumber, rules};
use qvm_runtime::traps::Catalog;
use qvm_runtime::{CallError, Module, Observer, Reference, Step};
use qvm_tools::Symbols;
use std::ops::ControlFlow::{self, Continue};
use traps::Outgoing;
use value::{Origin, Shadow, Value};

/// The shadow of an active function.
struct Active {
    /// Where its operands start among all.
    first_operand: usize,
    /// Whether the host called it, so that its result is no operand.
    is_entry: bool,
}

/// An observer that checks every access, branch and trap of one instance.
pub struct Sanitizer {
    checks: Checks,
    catalog: Catalog,
    /// By instruction, the origin of each CONST.
    constants: Vec<Origin>,
    memory: ShadowMemory,
    operands: Vec<Shadow>,
    active: Vec<Active>,
    /// Whether the next ENTER is that of a call by the host.
    is_entering: bool,
}

impl Sanitizer {
    /// `report` hears of each site once, and can stop the call, which then fails as interrupted.
    /// The better the symbols, the more is found.
    pub fn new(
        module: &Module,
        symbols: Symbols,
        catalog: Catalog,
        report: impl FnMut(&Finding) -> ControlFlow<()> + Send + 'static,
    ) -> Self {
        let program = module.program();
        let globals = Globals::new(module, symbols);
        let mut memory = ShadowMemory::new(program.memory_size());
        for (address, origin) in globals.initial_pointers() {
            let word = program.initialised()[address.0 as usize..].first_chunk();
            let bits = word.copied().map_or(0, u32::from_le_bytes);
            let shadow = Shadow::of(origin);
            memory.store(address.0, 4, Value { bits, shadow });
        }
        Self {
            constants: globals.origins_of_constants(),
            checks: Checks::new(globals, program.nodes().len(), Box::new(report)),
            catalog,
            memory,
            operands: Vec::new(),
            active: Vec::new(),
            is_entering: false,
        }
    }

    /// Has each site be reported again.
    pub fn forget_reports(&mut self) {
        self.checks.reported.clear();
    }

    /// Forgets the functions beyond this depth, which have returned or been ended by a fault.
    #[inline(always)]
    fn unwind_to(&mut self, depth: usize) {
        if let Some(ended) = self.active.get(depth) {
            self.operands.truncate(ended.first_operand);
            self.active.truncate(depth);
        }
    }

    /// The operand that is this far below the top, if the instruction takes it.
    #[inline(always)]
    fn pop(&mut self, node: Node, bits: &[u32], distance: u8) -> Value {
        if usize::from(distance) >= usize::from(node.opcode.pops()) {
            return Value::default();
        }
        Value {
            bits: bits[bits.len() - 1 - usize::from(distance)],
            shadow: self.operands.pop().unwrap_or_default(),
        }
    }

    fn enter(&mut self, site: Site<'_>, size: u32) -> ControlFlow<()> {
        self.unwind_to(site.step.depth() - 1);
        let is_entry = std::mem::take(&mut self.is_entering);
        self.active.push(Active {
            first_operand: self.operands.len(),
            is_entry,
        });
        let top = site.stack_pointer.0;
        if is_entry {
            self.memory
                .fill(top..top + rules::ENTRY_BYTES, Shadow::default());
        }
        self.checks.frame_fits(site, size)?;
        let bottom = top
            .saturating_sub(size)
            .max(site.step.program().stack_floor().0);
        self.memory.fill(bottom..top, Shadow::UNWRITTEN);
        Continue(())
    }

    /// The CALL has already pushed a shadow, which this replaces.
    fn leave(&mut self, result: Shadow) {
        let is_entry = self.active.last().is_none_or(|active| active.is_entry);
        self.unwind_to(self.active.len().saturating_sub(1));
        if !is_entry && let Some(pushed) = self.operands.last_mut() {
            *pushed = result;
        }
    }

    #[inline(always)]
    fn load(&mut self, site: Site<'_>, pointer: Value, length: u32) -> ControlFlow<(), Shadow> {
        self.checks
            .access(site, by_instruction(pointer, length, false))?;
        let mut shadow = self.memory.load(pointer.bits, length);
        if shadow.is_undefined() {
            shadow.first_read.get_or_insert(site.at);
        }
        // The host writes globals unseen: the game's entities, or all of them at a restart.
        let address = Address(pointer.bits);
        if length == 4 && address < site.step.program().stack_floor() {
            let stored = self.memory.word(address.0).bits;
            if stored != site.step.memory().word(address).cast_unsigned() {
                shadow = Shadow::default();
            }
        }
        Continue(shadow)
    }

    #[inline(always)]
    fn store(
        &mut self,
        site: Site<'_>,
        pointer: Value,
        length: u32,
        value: Value,
    ) -> ControlFlow<()> {
        let mut access = by_instruction(pointer, length, true);
        // Nobody writes `"text"[0] = 0`, so a constant address is that of a variable.
        if pointer.shadow.origin == Origin::GuessedLiteral && has_constant_address(site) {
            access.pointer.shadow.origin = Origin::Unknown;
        }
        self.checks.access(site, access)?;
        self.memory.store(pointer.bits, length, value);
        Continue(())
    }

    fn outgoing<'a>(&'a mut self, site: Site<'a>) -> Outgoing<'a> {
        Outgoing {
            site,
            checks: &mut self.checks,
            memory: &mut self.memory,
        }
    }

    fn call(&mut self, site: Site<'_>, target: Value) -> ControlFlow<(), Shadow> {
        self.checks
            .defined(site, target.shadow, "the target of a call")?;
        let Some(number) = TrapNumber::from_call_target(target.bits.cast_signed()) else {
            return Continue(Shadow::default());
        };
        if let Some(builtin) = site.step.program().config().builtins.get(number) {
            return self.outgoing(site).builtin(builtin);
        }
        if let Some(trap) = self.catalog.get(number) {
            self.outgoing(site).trap(trap)?;
        }
        Continue(Shadow::default())
    }

    #[inline(always)]
    fn add(&self, site: Site<'_>, a: Value, mut b: Value) -> Shadow {
        let globals = &self.checks.globals;
        let before = InstructionIndex(site.at.0 - 1);
        let is_constant = site.step.program().nodes()[before.index()].opcode == Opcode::Const;
        if is_constant && globals.is_offset(before, b, a) {
            b.shadow.origin = Origin::Number;
        }
        let mut sum = value::compute(Opcode::Add, a, b);
        // Where every pointer is known, a small sum of two words that are none is null's.
        let is_small = a.bits.saturating_add(b.bits) < globals::LIKELY_OFFSETS;
        let has_null = a.may_be_null() || b.may_be_null();
        if sum.origin == Origin::Unknown && has_null && is_small && globals.is_exact() {
            sum.origin = Origin::Null;
        }
        sum
    }

    /// Gives the shadow of the instruction's result, if it has one.
    #[inline(always)]
    fn execute(
        &mut self,
        site: Site<'_>,
        node: Node,
        [a, b]: [Value; 2],
        function: FunctionIndex,
    ) -> ControlFlow<(), Option<Shadow>> {
        use Opcode::*;
        let result = match node.opcode {
            Push => Shadow::default(),
            Const => Shadow::of(self.constants[site.at.index()]),
            Local => Shadow::of(origin_of_local(site, function, node.operand)),
            Load1 | Load2 | Load4 => self.load(site, b, width(node))?,
            Call => self.call(site, b)?,
            Add => self.add(site, a, b),
            opcode if opcode.pushes() > 0 => value::compute(opcode, a, b),
            _ => {
                self.perform(site, node, [a, b])?;
                return Continue(None);
            }
        };
        Continue(Some(result))
    }

    /// The instructions that have no result.
    #[inline(always)]
    fn perform(&mut self, site: Site<'_>, node: Node, [a, b]: [Value; 2]) -> ControlFlow<()> {
        use Opcode::*;
        let operand = node.operand.cast_unsigned();
        match node.opcode {
            Leave => self.leave(b.shadow),
            Arg => self
                .memory
                .store(site.stack_pointer.offset(operand).0, 4, b),
            Store1 | Store2 | Store4 => self.store(site, a, width(node), b)?,
            BlockCopy => self.outgoing(site).copy(a, b, operand, Means::BlockCopy)?,
            Jump => self.checks.defined(site, b.shadow, "a jump")?,
            opcode if opcode.is_branch() && value::is_branch_undefined(opcode, a, b) => {
                self.checks
                    .defined(site, value::culprit(a.shadow, b.shadow), "a branch")?;
            }
            _ => {}
        }
        Continue(())
    }
}

impl Observer for Sanitizer {
    fn call_started(&mut self, _arguments: &[i32]) {
        self.is_entering = true;
    }

    fn step(&mut self, step: Step<'_>) -> ControlFlow<()> {
        self.check(step, step.program().nodes()[step.current().at.index()])
    }

    fn lead(&mut self, machine: &mut Reference) -> Result<(), CallError> {
        machine.lead(
            #[inline(always)]
            |step, node| self.check(step, node),
        )
    }
}

impl Sanitizer {
    /// What it does as an observer, for one that compiles this into its own lead.
    #[doc(hidden)]
    #[inline(always)]
    pub fn check(&mut self, step: Step<'_>, node: Node) -> ControlFlow<()> {
        let (current, program) = (step.current(), step.program());
        let frame_size = program.function(current.function).frame;
        let mut site = Site {
            step,
            at: current.at,
            stack_pointer: current.callers_frame,
        };
        if node.opcode == Opcode::Enter {
            return self.enter(site, frame_size);
        }
        site.stack_pointer.0 -= frame_size;
        self.unwind_to(step.depth());
        let b = self.pop(node, current.operands, 0);
        let a = self.pop(node, current.operands, 1);
        let result = self.execute(site, node, [a, b], current.function)?;
        if let Some(result) = result {
            self.operands.push(result);
        }
        Continue(())
    }
}

#[inline(always)]
fn width(access: Node) -> u32 {
    access.opcode.access_width().unwrap_or_default().into()
}

#[inline(always)]
fn by_instruction(pointer: Value, length: u32, is_write: bool) -> Access<'static> {
    Access {
        pointer,
        length,
        is_write,
        means: Means::Instruction,
    }
}

/// A pointer to a parameter may go on through the caller's frame, as `va_arg` does.
#[inline(always)]
fn origin_of_local(site: Site<'_>, function: FunctionIndex, offset: i32) -> Origin {
    let first_parameter = site.step.program().function(function).frame + rules::FIRST_ARGUMENT;
    if i64::from(offset) < first_parameter.into() {
        return Origin::Frame(function, site.stack_pointer);
    }
    Origin::Unknown
}

/// Whether the store at this site has a CONST for its address.
fn has_constant_address(site: Site<'_>) -> bool {
    let nodes = &site.step.program().nodes()[..=site.at.index()];
    let address_depth = nodes[site.at.index()].depth - 1;
    // The value's code starts with the last instruction that finds only the address on the stack.
    // Those that work on the value find more.
    let value_start = nodes.iter().rposition(|node| node.depth == address_depth);
    value_start.is_some_and(|start| nodes[start - 1].opcode == Opcode::Const)
}
