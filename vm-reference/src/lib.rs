//! The meaning of QVM bytecode, as a plain stack machine. It is written to be read, not to be fast.
//!
//! It runs the instructions as they are in the file, with one arm of `execute` for
//! each opcode. The loader has already checked the code, so operands never run out, and has marked
//! each instruction whose [`Meaning`] depends on the frame model or on a switch table.
//!
//! This file has what instructions do. `machine.rs` has only what a host asks and hears between them,
//! and `lead.rs` a quicker way for an observer to hear.

#![forbid(unsafe_code)]

mod lead;
mod machine;

use qvm_core::{
    Address, Arguments, Bounds, Builtin, CallError, Config, Fault, FaultKind, Function,
    FunctionIndex, GuestMemory, Host, InstructionIndex, Meaning, Node, Opcode, Parameter, Program,
    TrapCall, TrapNumber, rules,
};
use std::{ops::Range, sync::Arc};

const SIGN_BIT: u32 = 0x8000_0000;

/// An instance of a program.
pub struct Reference {
    program: Arc<Program>,
    memory: GuestMemory,
    fuel: u64,
    stack_pointer: u32,
    /// The active functions, the innermost last, through every nested call of `vmMain`.
    activations: Vec<Activation>,
    /// How many calls of `vmMain` are active.
    entries: u32,
    has_made_nan: bool,
}

/// The leading arguments of a call, which the private frame model may keep out of guest memory.
type ValueArguments = [u32; rules::VALUE_ARGUMENTS];

/// What an active function holds outside guest memory.
#[derive(Default)]
struct Activation {
    function: FunctionIndex,
    /// The instruction that it is executing.
    at: InstructionIndex,
    /// The stack pointer before its ENTER.
    callers_frame: Address,
    operands: Vec<u32>,
    /// The bytes of its private words.
    private: Vec<u8>,
    /// What its caller passed by value, if it did.
    received: Option<ValueArguments>,
    /// What its latest ARGs gave.
    outgoing: ValueArguments,
}

/// What happens after an instruction.
enum Then {
    Next,
    /// Push this, and go on to the next.
    Push(u32),
    Goto(InstructionIndex),
    Call(FunctionIndex, Option<ValueArguments>),
    Return(u32),
}

impl Reference {
    /// Calls `vmMain`, and executes instructions until that returns.
    fn run(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError> {
        self.grow_stack(rules::ENTRY_BYTES)?;
        for (offset, word) in (0..).step_by(4).zip([0, 0].iter().chain(arguments)) {
            self.store_word(self.stack_pointer + offset, *word as u32)?;
        }
        let outer_activations = self.activations.len();
        self.activate(FunctionIndex(0), None);
        loop {
            match self.execute_observed(host)? {
                Then::Return(result) if self.activations.len() == outer_activations + 1 => {
                    return Ok(result as i32);
                }
                then => self.proceed(then),
            }
        }
    }

    #[inline(always)]
    fn proceed(&mut self, then: Then) {
        match then {
            Then::Next => self.current().at.0 += 1,
            Then::Push(value) => self.push_and_advance(value),
            Then::Goto(target) => self.current().at = target,
            Then::Call(callee, received) => self.activate(callee, received),
            Then::Return(result) => {
                self.activations.pop();
                self.push_and_advance(result);
            }
        }
    }

    /// One instruction. `b` is its top operand and `a` the one below, if it takes them.
    #[inline(always)]
    fn execute(&mut self, node: Node, host: &mut dyn Host) -> Result<Then, CallError> {
        use {Opcode::*, Then::Next};
        let b = self.pop_if(node.opcode.pops() >= 1);
        let a = self.pop_if(node.opcode.pops() >= 2);
        let (signed_a, signed_b) = (a as i32, b as i32);
        let (x, y) = (f32::from_bits(a), f32::from_bits(b));
        let operand = node.operand as u32;
        let is_unordered = (x.is_nan() || y.is_nan()) && node.meaning != Meaning::ZeroTest;
        let push = Then::Push;

        Ok(match node.opcode {
            Undef | Ignore | Break | Pop => Next,
            Push => push(0),
            Const => push(operand),
            Local => push(self.stack_pointer.wrapping_add(operand)),

            Enter => self.enter(operand, host)?,
            Leave => self.leave(operand, b)?,
            Arg => self.pass_argument(node, b)?,
            Call => self.call_target(node, signed_b, host)?,
            Jump => self.jump(node, InstructionIndex(b), host)?,

            Eq => self.branch(a == b, operand, host)?,
            Ne => self.branch(a != b, operand, host)?,
            LtI => self.branch(signed_a < signed_b, operand, host)?,
            LeI => self.branch(signed_a <= signed_b, operand, host)?,
            GtI => self.branch(signed_a > signed_b, operand, host)?,
            GeI => self.branch(signed_a >= signed_b, operand, host)?,
            LtU => self.branch(a < b, operand, host)?,
            LeU => self.branch(a <= b, operand, host)?,
            GtU => self.branch(a > b, operand, host)?,
            GeU => self.branch(a >= b, operand, host)?,
            EqF | NeF | LtF | LeF | GtF | GeF if is_unordered => {
                let is_taken = self.config().nan_branches.takes(node.opcode);
                self.branch(is_taken, operand, host)?
            }
            EqF => self.branch(x == y, operand, host)?,
            NeF => self.branch(x != y, operand, host)?,
            LtF => self.branch(x < y, operand, host)?,
            LeF => self.branch(x <= y, operand, host)?,
            GtF => self.branch(x > y, operand, host)?,
            GeF => self.branch(x >= y, operand, host)?,

            Load1 => push(read(self.place(node, b, 1)?)),
            Load2 => push(read(self.place(node, b, 2)?)),
            Load4 => push(read(self.place(node, b, 4)?)),
            Store1 => write(self.place(node, a, 1)?, b),
            Store2 => write(self.place(node, a, 2)?, b),
            Store4 => write(self.place(node, a, 4)?, b),
            BlockCopy => self.block_copy([a, b, operand])?,

            Sex8 => push(b as i8 as u32),
            Sex16 => push(b as i16 as u32),
            NegI => push(b.wrapping_neg()),
            Add => push(a.wrapping_add(b)),
            Sub => push(a.wrapping_sub(b)),
            MulI | MulU => push(a.wrapping_mul(b)),
            DivI | DivU | ModI | ModU if b == 0 => return Err(FaultKind::DivisionByZero.into()),
            DivI => push(signed_a.wrapping_div(signed_b) as u32),
            DivU => push(a / b),
            ModI => push(signed_a.wrapping_rem(signed_b) as u32),
            ModU => push(a % b),
            BAnd => push(a & b),
            BOr => push(a | b),
            BXor => push(a ^ b),
            BCom => push(!b),
            Lsh => push(a << (b % 32)),
            RshI => push((signed_a >> (b % 32)) as u32),
            RshU => push(a >> (b % 32)),

            NegF => push(b ^ SIGN_BIT),
            AddF => push(self.float_bits(x + y)),
            SubF => push(self.float_bits(x - y)),
            MulF => push(self.float_bits(x * y)),
            DivF => push(self.float_bits(x / y)),
            CvIF => push((signed_b as f32).to_bits()),
            CvFI => push(self.config().float_to_int.convert(y) as u32),
        })
    }

    fn float_bits(&mut self, result: f32) -> u32 {
        self.has_made_nan |= result.is_nan();
        if self.config().canonical_nans {
            rules::canonical_bits(result)
        } else {
            result.to_bits()
        }
    }

    // Memory

    /// The bytes that a load or store reaches: of a private word, or else of guest memory.
    #[inline(always)]
    fn place(&mut self, node: Node, address: u32, width: usize) -> Result<&mut [u8], Fault> {
        if let Meaning::Private(slot, byte) = node.meaning {
            let start = 4 * usize::from(slot.0) + usize::from(byte);
            return Ok(&mut self.current().private[start..start + width]);
        }
        self.guest_bytes(address, width)
    }

    /// An address is masked but never aligned, so an access at the very end reaches the padding.
    #[inline(always)]
    fn guest_bytes(&mut self, address: u32, width: usize) -> Result<&mut [u8], Fault> {
        let size = self.program.memory_size();
        let is_inside = u64::from(address) + width as u64 <= u64::from(size);
        if !is_inside && self.config().bounds == Bounds::Fault {
            return Err(FaultKind::OutOfBounds(Address(address)).into());
        }
        let start = (address & (size - 1)) as usize;
        let (bytes, mut cards) = self.memory.parts_mut();
        // A load leaves a mark too, which costs rollback only a comparison.
        cards.mark(start);
        Ok(&mut bytes[start..start + width])
    }

    fn load_word(&mut self, address: u32) -> Result<u32, Fault> {
        Ok(read(self.guest_bytes(address, 4)?))
    }

    #[inline(always)]
    fn store_word(&mut self, address: u32, value: u32) -> Result<(), Fault> {
        write(self.guest_bytes(address, 4)?, value);
        Ok(())
    }

    fn grow_stack(&mut self, bytes: u32) -> Result<(), Fault> {
        match self.stack_pointer.checked_sub(bytes) {
            Some(top) if top >= self.program.stack_floor().0 => self.stack_pointer = top,
            _ => return Err(FaultKind::StackOverflow.into()),
        }
        Ok(())
    }

    // Functions

    fn enter(&mut self, frame: u32, host: &mut dyn Host) -> Result<Then, Fault> {
        if self.activations.len() > self.config().limits.call_depth as usize {
            return Err(FaultKind::CallDepth.into());
        }
        let callers_frame = self.stack_pointer;
        self.grow_stack(frame)?;
        self.charge(host)?;

        let private_words = usize::from(self.function().private_slots);
        self.current().private = vec![0; 4 * private_words];
        for parameter in self.function().parameters.clone() {
            let word = usize::from(parameter.word);
            let value = match self.current().received {
                Some(values) if word < values.len() => values[word],
                _ => self.load_word(argument_address(callers_frame, word))?,
            };
            write(&mut self.current().private[bytes_of(parameter)], value);
        }
        Ok(Then::Next)
    }

    fn leave(&mut self, frame: u32, result: u32) -> Result<Then, Fault> {
        self.stack_pointer += frame;
        for parameter in self.function().parameters.clone() {
            if parameter.written {
                let value = read(&self.current().private[bytes_of(parameter)]);
                let address = argument_address(self.stack_pointer, parameter.word.into());
                self.store_word(address, value)?;
            }
        }
        Ok(Then::Return(result))
    }

    #[inline(always)]
    fn pass_argument(&mut self, node: Node, value: u32) -> Result<Then, Fault> {
        let offset = node.operand as u32;
        if node.meaning != Meaning::PrivateArgument {
            self.store_word(self.stack_pointer + offset, value)?;
        }
        if let Some(past_first) = offset.checked_sub(rules::FIRST_ARGUMENT)
            && let Some(outgoing) = self.current().outgoing.get_mut(past_first as usize / 4)
        {
            *outgoing = value;
        }
        Ok(Then::Next)
    }

    /// A negative target is a trap, and any other must be a function's ENTER.
    fn call_target(
        &mut self,
        node: Node,
        target: i32,
        host: &mut dyn Host,
    ) -> Result<Then, CallError> {
        let by_value = match node.meaning {
            Meaning::Call { by_value, .. } | Meaning::Builtin { by_value, .. } => by_value,
            _ => false,
        };
        let values = by_value.then_some(self.current().outgoing);
        let Some(number) = TrapNumber::from_call_target(target) else {
            let callee = self.program.function_at(InstructionIndex(target as u32));
            let callee = callee.ok_or(FaultKind::BadCall(target))?;
            return Ok(Then::Call(callee, values));
        };
        let trap = TrapCall {
            number,
            arguments: Address(argument_address(self.stack_pointer, 0)),
        };
        let Some(builtin) = self.config().builtins.get(number) else {
            return Ok(Then::Push(host.trap(self, trap)? as u32));
        };
        let arguments = [0, 1, 2].map(|word| match values {
            Some(values) => values[word] as i32,
            None => trap.argument(self.memory.view(), word),
        });
        let result = self.run_builtin(builtin, arguments.map(|word| word as u32));
        if self.config().observable {
            let heard = result.as_ref().map(|&bits| bits as i32);
            host.builtin(self, number, &arguments[..builtin.arity()], heard);
        }
        Ok(Then::Push(result?))
    }

    fn block_copy(&mut self, arguments: [u32; 3]) -> Result<Then, Fault> {
        let fuel = self.config().fuel.then_some(&mut self.fuel);
        Builtin::Memcpy.run(&mut self.memory.view_mut(), arguments, fuel)?;
        self.check_interruption()?;
        Ok(Then::Next)
    }

    fn run_builtin(&mut self, builtin: Builtin, arguments: [u32; 3]) -> Result<u32, Fault> {
        let (config, mut memory) = (self.program.config(), self.memory.view_mut());
        let result = builtin.call(config, &mut memory, arguments, &mut self.fuel)?;
        if matches!(
            builtin,
            Builtin::Memset | Builtin::Memcpy | Builtin::Strncpy
        ) {
            self.check_interruption()?;
        } else {
            self.has_made_nan |= f32::from_bits(result).is_nan();
        }
        Ok(result)
    }

    // Jumps and fuel

    #[inline(always)]
    fn branch(&mut self, is_taken: bool, target: u32, host: &mut dyn Host) -> Result<Then, Fault> {
        if !is_taken {
            return Ok(Then::Next);
        }
        if target <= self.current().at.0 {
            self.charge(host)?;
        }
        Ok(Then::Goto(InstructionIndex(target)))
    }

    fn jump(
        &mut self,
        node: Node,
        target: InstructionIndex,
        host: &mut dyn Host,
    ) -> Result<Then, Fault> {
        if let Meaning::Goto(_) = node.meaning {
            return self.branch(true, target.0, host);
        }
        self.charge(host)?;
        let operands = self.current().operands.len();
        let is_allowed = if let Meaning::Table(table) = node.meaning {
            let table = &self.program.jump_tables()[table as usize];
            table.targets.binary_search(&target).is_ok()
        } else {
            let is_inside = self.function().entry < target && target < self.function().end;
            is_inside && usize::from(self.program.nodes()[target.index()].depth) == operands
        };
        if !is_allowed {
            return Err(FaultKind::BadJump(target.0 as i32).into());
        }
        Ok(Then::Goto(target))
    }

    /// Takes a unit of fuel. Every loop and recursion passes here, so requests are heard here too.
    fn charge(&mut self, host: &mut dyn Host) -> Result<(), Fault> {
        if self.config().fuel {
            self.fuel = self.fuel.checked_sub(1).ok_or(FaultKind::OutOfFuel)?;
        }
        if self.config().observable && self.memory.signal().take_sample() {
            host.sample(self);
        }
        self.check_interruption()
    }

    fn check_interruption(&self) -> Result<(), Fault> {
        if self.config().interruptible && self.memory.signal().is_interrupted() {
            return Err(FaultKind::Interrupted.into());
        }
        Ok(())
    }

    // Activations

    fn activate(&mut self, function: FunctionIndex, received: Option<ValueArguments>) {
        self.activations.push(Activation {
            function,
            at: self.program.function(function).entry,
            callers_frame: Address(self.stack_pointer),
            received,
            ..Activation::default()
        });
    }

    #[inline(always)]
    fn current(&mut self) -> &mut Activation {
        self.activations.last_mut().expect("a function is active")
    }

    #[inline(always)]
    fn next_instruction(&mut self) -> Node {
        let at = self.current().at;
        self.program.nodes()[at.index()]
    }

    fn function(&self) -> &Function {
        let current = self.activations.last().expect("a function is active");
        self.program.function(current.function)
    }

    #[inline(always)]
    fn config(&self) -> &Config {
        self.program.config()
    }

    #[inline(always)]
    fn pop_if(&mut self, is_wanted: bool) -> u32 {
        if !is_wanted {
            return 0;
        }
        let top = self.current().operands.pop();
        top.expect("the loader refuses an underflow")
    }

    #[inline(always)]
    fn push_and_advance(&mut self, value: u32) {
        self.current().operands.push(value);
        self.current().at.0 += 1;
    }
}

/// Where the function with this frame puts an argument word for its callee.
fn argument_address(frame: u32, word: usize) -> u32 {
    frame + rules::FIRST_ARGUMENT + 4 * word as u32
}

/// Where a parameter lies among the private bytes.
fn bytes_of(parameter: Parameter) -> Range<usize> {
    let start = 4 * usize::from(parameter.slot.0);
    start..start + 4
}

/// Little-endian, and zero-extended.
#[inline(always)]
fn read(place: &[u8]) -> u32 {
    let mut word = [0; 4];
    word[..place.len()].copy_from_slice(place);
    u32::from_le_bytes(word)
}

/// Writes as many of the low bytes as there is room for.
#[inline(always)]
fn write(place: &mut [u8], value: u32) -> Then {
    place.copy_from_slice(&value.to_le_bytes()[..place.len()]);
    Then::Next
}
