//! What entering, leaving, calling and jumping do, and where fuel is charged.

use crate::Code;
use crate::execute::{Executor, Pause, note_writer};
use crate::registers::Register;
use crate::steps::Steps;
use crate::thread::{Activation, Call, Owner, Parts, Position, Thread, window};
use qvm_core::{
    Address, Builtin, CallError, Config, Fault, FaultKind, FunctionIndex, Host, InstructionIndex,
    Meaning, Program, TrapCall, TrapNumber, rules,
};

/// About how many steps take as long as a call, a return or a trap does.
const TRANSFER_STEPS: u64 = 6;

/// Interprets a call, whatever its meter says, and gives its result. A fault gets the frames that
/// it ends.
#[inline]
pub fn interpret<O: Owner>(
    mut owner: O,
    code: &Code,
    host: &mut dyn Host,
    call: Call,
) -> Result<u32, CallError> {
    let outer = owner.parts().thread.depth();
    Run::new(owner, code, host, outer).run(Some(call))
}

/// Interprets the rest of the functions that were [restored](Thread::restore) since the thread's
/// depth was `outer`, and gives the result of the first.
pub fn resume<O: Owner>(
    owner: O,
    code: &Code,
    host: &mut dyn Host,
    outer: usize,
) -> Result<u32, CallError> {
    Run::new(owner, code, host, outer).run(None)
}

/// The next step to run, which is in the innermost function.
#[derive(Clone, Copy)]
struct Next<'a> {
    function: &'a Steps,
    step: usize,
}

/// What follows a step that the executor leaves to this file.
enum Then<'a> {
    Go(Next<'a>),
    /// The innermost function has ended, with this result.
    Return(u32),
}

struct Run<'a, O> {
    owner: O,
    host: &'a mut dyn Host,
    code: &'a Code,
    program: &'a Program,
    config: &'a Config,
    /// How many functions were active before.
    outer: usize,
    /// What the executor asks of the configuration, worked out once.
    polls: bool,
    is_plain: bool,
}

impl<'a, O: Owner> Run<'a, O> {
    #[inline]
    fn new(mut owner: O, code: &'a Code, host: &'a mut dyn Host, outer: usize) -> Self {
        let config = code.program.config();
        let thread = owner.parts().thread;
        let notes_stores = !thread.writers.is_empty() || thread.tripwire.is_laid();
        Self {
            owner,
            host,
            code,
            program: &code.program,
            config,
            outer,
            polls: config.fuel || config.interruptible || config.observable,
            is_plain: !(config.rollback || config.canonical_nans || notes_stores),
        }
    }

    #[inline(always)]
    fn thread(&mut self) -> &mut Thread {
        self.owner.parts().thread
    }

    /// Makes a call, or else goes on with the innermost function.
    #[inline]
    fn run(mut self, call: Option<Call>) -> Result<u32, CallError> {
        let mut result = self.run_to_end(call);
        let Self { program, outer, .. } = self;
        let thread = self.thread();
        if let Err(CallError::Fault(fault)) = &mut result {
            let ended = outer..thread.depth();
            thread.add_frames(program, ended, fault.backtrace_mut());
        }
        thread.unwind_to(outer);
        result
    }

    /// The instruction that the innermost function is at.
    fn restart(&mut self) -> Next<'a> {
        let active = *self.thread().current();
        let function = self.code.steps(active.function);
        Next {
            function,
            step: function.step_of(active.at),
        }
    }

    #[inline(always)]
    fn start(&mut self, call: Call) -> Result<Next<'a>, Fault> {
        let next = self.enter(call.function, call.position, true)?;
        let parameters = &self.program.function(call.function).parameters;
        let thread = self.thread();
        let first_register = thread.current().first_register;
        let registers = window(&mut thread.registers, first_register);
        for parameter in parameters {
            if let Some(&argument) = call.arguments.get(usize::from(parameter.word)) {
                registers[Register::private(parameter.slot).index()] = argument;
            }
        }
        Ok(next)
    }

    fn run_to_end(&mut self, call: Option<Call>) -> Result<u32, CallError> {
        let mut next = match call {
            Some(call) => self.start(call)?,
            None => self.restart(),
        };
        loop {
            next = match self.advance(next)? {
                Then::Go(next) => next,
                Then::Return(result) if self.thread().depth() == self.outer => return Ok(result),
                Then::Return(result) => {
                    let caller = *self.thread().current();
                    let call = Next {
                        function: self.code.steps(caller.function),
                        step: caller.call_step as usize,
                    };
                    self.finish(call, result)
                }
            };
        }
    }

    /// Runs steps up to and including one that needs more than its function's registers.
    #[inline(always)]
    fn advance(&mut self, mut next: Next<'a>) -> Result<Then<'a>, CallError> {
        let pause = self.execute(&mut next);
        let step = &next.function.steps[next.step];
        self.thread().current().at = step.at;
        match pause {
            Pause::DivisionByZero => return Err(FaultKind::DivisionByZero.into()),
            Pause::OutOfBounds(address) => return Err(FaultKind::OutOfBounds(address).into()),
            _ => self.offer_sample(),
        }
        match pause {
            Pause::Call { target } => self.call_target(next, target).map(Then::Go),
            Pause::CallKnown { by_value } => {
                let callee = FunctionIndex(step.operand);
                self.call(next, callee, by_value).map(Then::Go)
            }
            Pause::Leave { result } => {
                self.thread().activations.pop();
                Ok(Then::Return(result))
            }
            Pause::BlockCopy { to, from } => {
                self.block_copy([to, from, step.operand])?;
                next.step += 1;
                Ok(Then::Go(next))
            }
            Pause::Jump(target) => {
                self.charge()?;
                self.check_jump(step.at, target)?;
                if O::TAKES_HOT_CODE {
                    next.function.note_arrival(target);
                }
                next.step = next.function.step_of(target);
                if target <= step.at && self.is_loop_offered() {
                    return self.offer_loop(target);
                }
                Ok(Then::Go(next))
            }
            _ => {
                self.charge()?;
                next.step = step.operand as usize;
                if self.is_loop_offered() {
                    return self.offer_loop(self.branch_target(step.at));
                }
                Ok(Then::Go(next))
            }
        }
    }

    #[inline(always)]
    fn execute(&mut self, next: &mut Next<'a>) -> Pause {
        let Self {
            program,
            polls,
            is_plain,
            ..
        } = *self;
        let Parts { thread, memory, .. } = self.owner.parts();
        let active = *thread.current();
        let (memory, cards) = memory.parts_mut();
        let executor = Executor {
            program,
            function: next.function,
            polls,
            memory,
            cards,
            registers: window(&mut thread.registers, active.first_register),
            writers: &mut thread.writers,
            tripwire: &mut thread.tripwire,
            stack_pointer: active.position.stack_pointer,
        };
        if !O::TAKES_HOT_CODE {
            return executor.run(&mut next.step, is_plain);
        }
        let meter = &mut thread.meters[active.function.index()];
        let allowance = meter.loop_allowance();
        let mut left = allowance;
        let pause = executor.run_counting(&mut next.step, &mut left);
        meter.steps += (allowance - left).cast_unsigned() + TRANSFER_STEPS;
        pause
    }

    /// A unit of fuel is due, and interruption is polled, at function entry, at a branch taken
    /// backwards and at a computed jump.
    #[inline]
    fn charge(&mut self) -> Result<(), Fault> {
        if !self.polls {
            return Ok(());
        }
        if self.config.fuel {
            let fuel = self.owner.parts().fuel;
            *fuel = fuel.checked_sub(1).ok_or(FaultKind::OutOfFuel)?;
        }
        self.poll()
    }

    #[inline]
    fn poll(&mut self) -> Result<(), Fault> {
        if self.config.interruptible && self.owner.parts().memory.signal().is_interrupted() {
            return Err(FaultKind::Interrupted.into());
        }
        Ok(())
    }

    #[inline]
    fn offer_sample(&mut self) {
        if self.config.observable && self.owner.parts().memory.signal().take_sample() {
            self.host.sample(self.owner.machine());
        }
    }

    /// ENTER.
    #[inline(always)]
    fn enter(
        &mut self,
        index: FunctionIndex,
        caller: Position,
        by_value: bool,
    ) -> Result<Next<'a>, Fault> {
        let function = self.code.steps(index);
        if O::TAKES_HOT_CODE {
            function.entries.increment();
        }
        if let Some(block) = function.entry_block {
            self.program.blocks().count(block);
        }
        let position = Position {
            stack_pointer: caller.stack_pointer.wrapping_sub(function.frame),
            calls_left: caller.calls_left.wrapping_sub(1),
        };
        let thread = self.thread();
        let first_register = thread.next_register();
        // It is active first, so that a fault in entering it has its frame.
        thread.activations.push(Activation {
            function: index,
            at: function.entry,
            position,
            first_register,
            end_register: first_register + function.end.index() as u32,
            call_step: 0,
            looped: 0,
        });
        if caller.calls_left == 0 {
            return Err(FaultKind::CallDepth.into());
        }
        caller.pushed(self.program, function.frame)?;
        self.charge()?;

        let thread = self.thread();
        let first_local = function.locals.index();
        thread.reserve_window(first_register, first_register as usize + first_local);
        let registers = window(&mut thread.registers, first_register);
        registers[Register::ZERO.index()] = 0;
        registers[Register::STACK_POINTER.index()] = position.stack_pointer;
        // Whole groups are quicker to clear, and the registers after the locals are unused.
        let mut group = first_local;
        while group < function.operands.index() {
            registers[group..][..8].fill(0);
            group += 8;
        }
        let step = if by_value { function.by_value_start } else { 0 };
        Ok(Next {
            function,
            step: step as usize,
        })
    }

    /// CALL of a function. Gives its first step or, if the owner ran it, the caller's next.
    #[inline(always)]
    fn call(
        &mut self,
        call: Next<'a>,
        callee: FunctionIndex,
        by_value: bool,
    ) -> Result<Next<'a>, CallError> {
        let thread = self.thread();
        let caller = thread.current();
        caller.call_step = call.step as u32;
        let position = caller.position;
        if O::TAKES_HOT_CODE {
            let caller = caller.function;
            thread.credit_caller(caller, callee);
        }
        if O::TAKES_HOT_CODE
            && thread.meter(callee).offers_calls()
            && let Some(result) = self.offer_call(callee, position, by_value)?
        {
            return Ok(self.finish(call, result));
        }
        Ok(self.enter(callee, position, by_value)?)
    }

    #[inline(never)]
    fn offer_call(
        &mut self,
        function: FunctionIndex,
        position: Position,
        by_value: bool,
    ) -> Result<Option<u32>, CallError> {
        let Parts { thread, memory, .. } = self.owner.parts();
        let mut arguments = [0; rules::VALUE_ARGUMENTS];
        if by_value {
            let registers = &thread.registers[thread.next_register() as usize..];
            for parameter in &self.program.function(function).parameters {
                if let Some(argument) = arguments.get_mut(usize::from(parameter.word)) {
                    *argument = registers[Register::private(parameter.slot).index()];
                }
            }
        } else {
            let first = Address(position.stack_pointer + rules::FIRST_ARGUMENT);
            arguments = memory.view().words(first).map(i32::cast_unsigned);
        }
        let call = Call {
            function,
            position,
            arguments,
        };
        self.owner.offer_call(self.host, call)
    }

    #[inline]
    fn is_loop_offered(&mut self) -> bool {
        if !O::TAKES_HOT_CODE {
            return false;
        }
        let thread = self.thread();
        let function = thread.current().function;
        thread.meter(function).loop_allowance() <= 0
    }

    fn branch_target(&self, branch: InstructionIndex) -> InstructionIndex {
        let node = self.program.nodes()[branch.index()];
        match node.meaning {
            Meaning::Goto(target) => target,
            _ => InstructionIndex(node.operand as u32),
        }
    }

    #[inline(never)]
    fn offer_loop(&mut self, head: InstructionIndex) -> Result<Then<'a>, CallError> {
        let active = self.thread().current();
        active.at = head;
        let function = active.function;
        Ok(match self.owner.offer_loop(self.host, function, head)? {
            Some(result) => Then::Return(result),
            None => Then::Go(self.restart()),
        })
    }

    /// Gives a CALL step its result, and returns the step after it.
    #[inline(always)]
    fn finish(&mut self, call: Next<'a>, result: u32) -> Next<'a> {
        let to = call.function.steps[call.step].to;
        let thread = self.thread();
        let first_register = thread.current().first_register as usize;
        thread.registers[first_register + usize::from(to)] = result;
        Next {
            step: call.step + 1,
            ..call
        }
    }

    /// CALL of a trap or through a pointer.
    #[inline(never)]
    fn call_target(&mut self, call: Next<'a>, target: i32) -> Result<Next<'a>, CallError> {
        let Some(number) = TrapNumber::from_call_target(target) else {
            let (program, entry) = (self.program, InstructionIndex(target as u32));
            let thread = self.thread();
            let Some(callee) = thread.callee_at(program, entry) else {
                return Err(FaultKind::BadCall(target).into());
            };
            return self.call(call, callee, false);
        };
        let caller = *self.thread().current();
        let trap = TrapCall {
            number,
            arguments: Address(caller.position.stack_pointer + rules::FIRST_ARGUMENT),
        };
        let meaning = self.program.nodes()[caller.at.index()].meaning;
        let builtin = match meaning {
            Meaning::Trap(_) => None,
            Meaning::Builtin { builtin, .. } => Some(builtin),
            _ => self.config.builtins.get(number),
        };
        let Some(builtin) = builtin else {
            let result = self.host.trap(self.owner.machine(), trap)?;
            self.look_at_tripwire();
            return Ok(self.finish(call, result as u32));
        };

        let Parts { thread, memory, .. } = self.owner.parts();
        let arguments: [i32; 3] = match meaning {
            Meaning::Builtin { by_value: true, .. } => {
                let function = self.program.function(caller.function);
                let registers = window(&mut thread.registers, caller.first_register);
                let register = |word| Register::builtin_argument(function, word as u8);
                std::array::from_fn(|word| registers[register(word).index()].cast_signed())
            }
            _ => memory.view().words(trap.arguments),
        };
        let result = self.builtin(builtin, arguments.map(i32::cast_unsigned));
        if self.config.observable {
            let heard = result.as_ref().map(|&bits| bits as i32);
            let arguments = &arguments[..builtin.arity()];
            self.host
                .builtin(self.owner.machine(), number, arguments, heard);
        }
        Ok(self.finish(call, result?))
    }

    fn builtin(&mut self, builtin: Builtin, arguments: [u32; 3]) -> Result<u32, Fault> {
        let Parts { memory, fuel, .. } = self.owner.parts();
        let result = builtin.call(self.config, &mut memory.view_mut(), arguments, fuel)?;
        if builtin.arity() == 3 {
            self.finish_bulk(arguments)?;
        }
        Ok(result)
    }

    fn block_copy(&mut self, arguments: [u32; 3]) -> Result<(), Fault> {
        let parts = self.owner.parts();
        let fuel = self.config.fuel.then_some(parts.fuel);
        Builtin::Memcpy.run(&mut parts.memory.view_mut(), arguments, fuel)?;
        self.finish_bulk(arguments)
    }

    fn finish_bulk(&mut self, [to, _, length]: [u32; 3]) -> Result<(), Fault> {
        let parts = self.owner.parts();
        let written = parts.memory.view().range(Address(to), length.into())?;
        let at = parts.thread.current().at;
        note_writer(&mut parts.thread.writers, written, at);
        self.look_at_tripwire();
        self.poll()
    }

    #[inline]
    fn look_at_tripwire(&mut self) {
        if !O::TAKES_HOT_CODE {
            let Parts { thread, memory, .. } = self.owner.parts();
            thread.tripwire.look(memory.view().all());
        }
    }

    fn check_jump(
        &mut self,
        from: InstructionIndex,
        target: InstructionIndex,
    ) -> Result<(), Fault> {
        let nodes = self.program.nodes();
        let jump = nodes[from.index()];
        let allowed = match jump.meaning {
            Meaning::Table(table) => {
                let targets = &self.program.jump_tables()[table as usize].targets;
                targets.binary_search(&target).is_ok()
            }
            _ => {
                let function = self.program.function(self.thread().current().function);
                let inside = function.entry < target && target < function.end;
                inside && nodes[target.index()].depth == jump.depth - 1
            }
        };
        if !allowed {
            return Err(FaultKind::BadJump(target.0 as i32).into());
        }
        Ok(())
    }
}
