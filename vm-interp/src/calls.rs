//! What entering, leaving, calling and jumping do, and where fuel is charged.

use crate::execute::{Executor, note_writer};
use crate::steps::{Register, Registers, Step, WINDOW};
use crate::{Code, Interpreter};
use qvm_core::{
    Address, Arguments, Builtin, CallError, Fault, FaultKind, FunctionIndex, Host,
    InstructionIndex, Meaning, Opcode, TrapCall, TrapNumber, rules,
};

/// One active function.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    function: FunctionIndex,
    /// The instruction that it is executing, whenever anyone can ask.
    pub at: InstructionIndex,
    /// Where its registers start and end.
    registers: (usize, usize),
    /// Its caller's CALL step.
    called_from: usize,
}

fn window(registers: &mut [u32], start: usize) -> &mut Registers {
    registers[start..].first_chunk_mut().expect("ENTER makes room for a whole window")
}

fn argument_address(stack_pointer: u32, word: usize) -> Address {
    Address(stack_pointer + rules::FIRST_ARGUMENT + 4 * word as u32)
}

impl Interpreter {
    pub(crate) fn run(
        &mut self,
        code: &Code,
        host: &mut dyn Host,
        arguments: &Arguments,
    ) -> Result<i32, CallError> {
        self.push(code, rules::ENTRY_BYTES)?;
        let words = [0, 0].iter().chain(arguments);
        let pushed = &mut self.memory.bytes_mut()[self.stack_pointer as usize..];
        for (to, word) in pushed.as_chunks_mut().0.iter_mut().zip(words) {
            *to = word.to_le_bytes();
        }
        let (outer, config) = (self.activations.len(), code.program.config());
        let polls = config.fuel || config.interruptible || config.observable;
        let mut next = self.enter(code, FunctionIndex(0), false, 0)?;
        loop {
            let start = self.current().registers.0;
            let executor = Executor {
                config,
                polls,
                memory: self.memory.bytes_mut(),
                registers: window(&mut self.registers, start),
                passed: &mut self.passed,
                writers: &mut self.writers,
            };
            let pause = executor.run(&code.steps, &mut next);
            let step = &code.steps[next];
            self.current().at = step.at;
            let registers = window(&mut self.registers, start);
            let (a, b) = (step.a.read(registers), step.b.read(registers));
            if let Some(fault) = pause.fault(Address(if step.opcode.pops() == 2 { a } else { b })) {
                return Err(fault.into());
            }
            self.offer_sample(code, host);
            next = match step.opcode {
                Opcode::Call => self.call_step(code, host, next, b)?,
                Opcode::Leave => {
                    let called_from = self.leave(code, step);
                    if self.activations.len() == outer {
                        return Ok(b as i32);
                    }
                    self.finish(code, called_from, b)
                }
                Opcode::Jump => self.computed_jump(code, step.at, InstructionIndex(b))?,
                Opcode::BlockCopy => {
                    self.builtin(code, Builtin::Memcpy, [a, b, step.operand])?;
                    next + 1
                }
                _ => {
                    self.charge(code)?;
                    step.operand as usize
                }
            };
        }
    }

    fn current(&mut self) -> &mut Activation {
        self.activations.last_mut().expect("steps run only inside a function")
    }

    /// A unit of fuel is due, and interruption is polled, at function entry, at a branch taken
    /// backwards and at a computed jump.
    #[inline]
    fn charge(&mut self, code: &Code) -> Result<(), Fault> {
        let config = code.program.config();
        if config.fuel {
            self.fuel = self.fuel.checked_sub(1).ok_or(FaultKind::OutOfFuel)?;
        }
        self.poll(code)
    }

    #[inline]
    fn poll(&self, code: &Code) -> Result<(), Fault> {
        if code.program.config().interruptible && self.memory.signal().is_interrupted() {
            return Err(FaultKind::Interrupted.into());
        }
        Ok(())
    }

    #[inline]
    fn offer_sample(&self, code: &Code, host: &mut dyn Host) {
        if code.program.config().observable && self.memory.signal().take_sample() {
            host.sample(self);
        }
    }

    #[inline]
    fn push(&mut self, code: &Code, bytes: u32) -> Result<(), Fault> {
        let lowered = self.stack_pointer.checked_sub(bytes);
        let lowered = lowered.filter(|&top| top >= code.program.stack_floor().0);
        self.stack_pointer = lowered.ok_or_else(|| Fault::from(FaultKind::StackOverflow))?;
        Ok(())
    }

    /// ENTER. Returns the function's next step.
    #[inline]
    fn enter(
        &mut self,
        code: &Code,
        index: FunctionIndex,
        by_value: bool,
        called_from: usize,
    ) -> Result<usize, Fault> {
        let function = code.program.function(index);
        let start = self.activations.last().map_or(0, |caller| caller.registers.1);
        let registers = (start, start + Register::operand(function, function.max_depth).index());
        self.activations.push(Activation {
            function: index,
            at: function.entry,
            registers,
            called_from,
        });
        if self.activations.len() > code.program.config().limits.call_depth as usize {
            return Err(FaultKind::CallDepth.into());
        }
        let caller_stack = self.stack_pointer;
        self.push(code, function.frame)?;
        self.charge(code)?;

        if self.registers.len() < start + WINDOW {
            // A new allocation costs nothing until it is touched, unlike a resized one.
            let earlier =
                std::mem::replace(&mut self.registers, vec![0; 2 * start + WINDOW + 4096]);
            self.registers[..start].copy_from_slice(&earlier[..start]);
        }
        let registers = window(&mut self.registers, start);
        // Whole groups are quicker to clear, and the registers after the private ones are unused.
        let groups = Register::operand(function, 0).index().div_ceil(8);
        registers.as_chunks_mut::<8>().0.iter_mut().take(groups).for_each(|group| *group = [0; 8]);
        registers[Register::STACK_POINTER.index()] = self.stack_pointer;
        for parameter in &function.parameters {
            let word = usize::from(parameter.word);
            registers[Register::private(parameter.slot).index()] = match self.passed.get(word) {
                Some(&value) if by_value => value,
                _ => self.memory.view().word(argument_address(caller_stack, word)) as u32,
            };
        }
        Ok(code.step_of(function.entry) + 1)
    }

    /// LEAVE. Returns the caller's CALL step.
    #[inline]
    fn leave(&mut self, code: &Code, step: &Step) -> usize {
        let Activation { function, registers: (start, _), called_from, .. } = *self.current();
        let function = code.program.function(function);
        self.activations.pop();
        self.stack_pointer += function.frame;
        for parameter in function.parameters.iter().filter(|parameter| parameter.written) {
            let value = self.registers[start + Register::private(parameter.slot).index()];
            let at = argument_address(self.stack_pointer, parameter.word.into()).0 as usize;
            self.memory.bytes_mut()[at..at + 4].copy_from_slice(&value.to_le_bytes());
            note_writer(&mut self.writers, at..at + 4, step.at);
        }
        called_from
    }

    /// Gives a CALL step its result, and returns the step after it.
    #[inline]
    fn finish(&mut self, code: &Code, call: usize, result: u32) -> usize {
        let start = self.current().registers.0;
        self.registers[start + code.steps[call].to.index()] = result;
        call + 1
    }

    /// CALL. Returns the next step, of the callee or of this function.
    #[inline]
    fn call_step(
        &mut self,
        code: &Code,
        host: &mut dyn Host,
        call: usize,
        target: u32,
    ) -> Result<usize, CallError> {
        let program = &code.program;
        let by_value = match program.nodes()[code.steps[call].at.index()].meaning {
            Meaning::Call { callee, by_value } => {
                return Ok(self.enter(code, callee, by_value, call)?);
            }
            Meaning::Builtin { by_value, .. } => by_value,
            _ => false,
        };
        let Some(number) = TrapNumber::from_call_target(target as i32) else {
            let callee = program.function_at(InstructionIndex(target));
            let callee = callee.ok_or(FaultKind::BadCall(target as i32))?;
            return Ok(self.enter(code, callee, false, call)?);
        };
        let trap = TrapCall { number, arguments: argument_address(self.stack_pointer, 0) };
        let Some(builtin) = program.config().builtins.get(number) else {
            let result = host.trap(self, trap)?;
            return Ok(self.finish(code, call, result as u32));
        };
        let arguments: [i32; 3] = std::array::from_fn(|word| {
            if by_value {
                self.passed[word] as i32
            } else {
                trap.argument(self.memory.view(), word)
            }
        });
        let result = self.builtin(code, builtin, arguments.map(i32::cast_unsigned));
        if program.config().observable {
            let heard = result.as_ref().map(|&bits| bits as i32);
            host.builtin(self, number, &arguments[..builtin.arity()], heard);
        }
        Ok(self.finish(code, call, result?))
    }

    fn builtin(
        &mut self,
        code: &Code,
        builtin: Builtin,
        arguments: [u32; 3],
    ) -> Result<u32, Fault> {
        let fuel = code.program.config().fuel.then_some(&mut self.fuel);
        let result = builtin.run(&mut self.memory.view_mut(), arguments, fuel)?;
        if builtin.arity() == 3 {
            let written = self.memory.view().range(Address(arguments[0]), arguments[2].into())?;
            let at = self.current().at;
            note_writer(&mut self.writers, written, at);
            self.poll(code)?;
        }
        Ok(result)
    }

    fn computed_jump(
        &mut self,
        code: &Code,
        from: InstructionIndex,
        target: InstructionIndex,
    ) -> Result<usize, Fault> {
        self.charge(code)?;
        let nodes = code.program.nodes();
        let jump = nodes[from.index()];
        let function = code.program.function(self.current().function);
        let allowed = match jump.meaning {
            Meaning::Table(table) => {
                code.program.jump_tables()[table as usize].targets.binary_search(&target).is_ok()
            }
            _ => {
                let inside = function.entry < target && target < function.end;
                inside && nodes[target.index()].depth == jump.depth - 1
            }
        };
        if allowed {
            Ok(code.step_of(target))
        } else {
            Err(FaultKind::BadJump(target.0 as i32).into())
        }
    }
}
