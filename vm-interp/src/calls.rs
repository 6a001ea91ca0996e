//! What entering, leaving, calling and jumping do, and where fuel is charged.

use crate::execute::{Executor, note_writer};
use crate::steps::{Entrance, Register, Registers, WINDOW};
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
    registers[start..]
        .first_chunk_mut()
        .expect("ENTER makes room for a whole window")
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
        let mut next = self.enter(code, &code.entrances[0], 0)?;
        loop {
            let start = self.current().registers.0;
            let executor = Executor {
                config,
                polls,
                memory: self.memory.bytes_mut(),
                registers: window(&mut self.registers, start),
                writers: &mut self.writers,
            };
            let pause = executor.run(&code.steps, &mut next);
            let step = &code.steps[next];
            self.current().at = step.at;
            let registers = window(&mut self.registers, start);
            let (a, b) = (step.a.read(registers), step.b.read(registers));
            if let Some(fault) =
                pause.fault(|| Address(if step.opcode.pops() == 2 { a } else { b }))
            {
                return Err(fault.into());
            }
            self.offer_sample(code, host);
            next = match step.opcode {
                Opcode::Call => match code.entrances.get(step.operand as usize) {
                    Some(entrance) => self.enter(code, entrance, next)?,
                    None => self.call_step(code, host, next, b)?,
                },
                Opcode::Leave => {
                    let called_from = self.current().called_from;
                    self.activations.pop();
                    self.stack_pointer += step.operand;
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
        self.activations
            .last_mut()
            .expect("steps run only inside a function")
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
    #[inline(always)]
    fn enter(
        &mut self,
        code: &Code,
        entrance: &Entrance,
        called_from: usize,
    ) -> Result<usize, Fault> {
        let &Entrance {
            function,
            at,
            frame,
            first_step,
            locals,
            operands,
            end,
        } = entrance;
        let start = self
            .activations
            .last()
            .map_or(0, |caller| caller.registers.1);
        let registers = (start, start + end.index());
        self.activations.push(Activation {
            function,
            at,
            registers,
            called_from,
        });
        if self.activations.len() > code.program.config().limits.call_depth as usize {
            return Err(FaultKind::CallDepth.into());
        }
        self.push(code, frame)?;
        self.charge(code)?;

        if self.registers.len() < start + WINDOW {
            self.make_room(start + locals.index());
        }
        let registers = window(&mut self.registers, start);
        registers[Register::ZERO.index()] = 0;
        registers[Register::STACK_POINTER.index()] = self.stack_pointer;
        // Whole groups are quicker to clear, and the registers after the locals are unused.
        let mut group = locals.index();
        loop {
            registers[group..][..8].fill(0);
            group += 8;
            if group >= operands.index() {
                return Ok(first_step);
            }
        }
    }

    #[cold]
    fn make_room(&mut self, in_use: usize) {
        // A new allocation costs nothing until it is touched, unlike a resized one.
        let earlier = std::mem::replace(&mut self.registers, vec![0; 2 * in_use + WINDOW + 4096]);
        self.registers
            .iter_mut()
            .zip(earlier)
            .take(in_use)
            .for_each(|(to, from)| *to = from);
    }

    /// Gives a CALL step its result, and returns the step after it.
    #[inline]
    fn finish(&mut self, code: &Code, call: usize, result: u32) -> usize {
        let start = self.current().registers.0;
        self.registers[start + code.steps[call].to.index()] = result;
        call + 1
    }

    /// CALL of a trap or through a pointer. Returns the next step, of the callee or of this function.
    #[inline(never)]
    fn call_step(
        &mut self,
        code: &Code,
        host: &mut dyn Host,
        call: usize,
        target: u32,
    ) -> Result<usize, CallError> {
        let program = &code.program;
        let meaning = program.nodes()[code.steps[call].at.index()].meaning;
        let Some(number) = TrapNumber::from_call_target(target as i32) else {
            let callee = program.function_at(InstructionIndex(target));
            let callee = callee.ok_or(FaultKind::BadCall(target as i32))?;
            return Ok(self.enter(code, &code.entrances[Entrance::index(callee, false)], call)?);
        };
        let trap = TrapCall {
            number,
            arguments: Address(self.stack_pointer + rules::FIRST_ARGUMENT),
        };
        let Some(builtin) = program.config().builtins.get(number) else {
            let result = host.trap(self, trap)?;
            return Ok(self.finish(code, call, result as u32));
        };
        let Activation {
            function,
            registers: (start, _),
            ..
        } = *self.current();
        let arguments: [i32; 3] = std::array::from_fn(|word| {
            if matches!(meaning, Meaning::Builtin { by_value: true, .. }) {
                let register = Register::builtin_argument(program.function(function), word as u8);
                self.registers[start + register.index()] as i32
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
            let written = self
                .memory
                .view()
                .range(Address(arguments[0]), arguments[2].into())?;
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
            Meaning::Table(table) => code.program.jump_tables()[table as usize]
                .targets
                .binary_search(&target)
                .is_ok(),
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
