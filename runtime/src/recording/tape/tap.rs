//! Sits between a machine and its host, writing the tape and telling observers.

use super::{Event, Outcome, Tape};
use crate::exclusive::Exclusive;
use crate::{Guest, Observer};
use qvm_core::{
    Arguments, Backtrace, CallError, Fault, FaultKind, Host, Journal, Machine, Memory, MemoryMut,
    Signal, Step, TrapCall, TrapNumber,
};
use qvm_syscalls::MAX_TRAP_WORDS;
use std::{any::Any, ops::ControlFlow};

/// The most that one outermost call may add to the tape.
const MAX_CALL_BYTES: usize = 512 << 20;

pub(crate) struct Tap {
    pub observers: Vec<Exclusive<Box<dyn Observer>>>,
    /// Whether anything reads the tape.
    pub taping: bool,
    pub tape: Tape,
    /// Whether a call on the tape was interrupted, and so cannot be repeated.
    pub interrupted: bool,
    /// The most that one call may add to the tape, if it is to go on without a tape past that.
    pub patience: Option<usize>,
    /// Whether one has.
    pub has_gap: bool,
    journal: Journal,
    signal: Signal,
    size_limit: usize,
}

impl Tap {
    pub fn new(signal: Signal, taping: bool) -> Self {
        let (observers, tape, journal) = Default::default();
        Self {
            observers,
            taping,
            tape,
            interrupted: false,
            patience: None,
            has_gap: false,
            journal,
            signal,
            size_limit: 0,
        }
    }

    /// Call before each outermost call.
    pub fn begin(&mut self, memory: Memory<'_>) {
        self.collect_writes(memory);
        self.size_limit = self.tape.size() + self.patience.unwrap_or(MAX_CALL_BYTES);
        self.signal.take_sample();
    }

    /// Puts on the tape whatever the host has written since the guest last ran.
    #[inline]
    pub fn collect_writes(&mut self, memory: Memory<'_>) {
        self.journal
            .drain(memory.all(), |offset, bytes| self.tape.write(offset, bytes));
    }

    /// The same, while the host may yet write more of the buffers that it has been given.
    pub fn collect_writes_so_far(&mut self, memory: Memory<'_>) {
        self.journal
            .report(memory.all(), |offset, bytes| self.tape.write(offset, bytes));
        self.journal.settle(memory.all());
    }

    /// The host is about to have its turn.
    pub fn watch(&mut self, memory: Memory<'_>) {
        self.journal.guest_paused(memory.all());
    }

    pub fn journalled<'a>(&'a mut self, memory: MemoryMut<'a>) -> MemoryMut<'a> {
        if self.taping {
            memory.journalled(&mut self.journal)
        } else {
            memory
        }
    }

    /// Fails if the present call has put too much on the tape, unless the tape may be given up.
    #[inline]
    fn make_room(&mut self) -> Result<(), CallError> {
        if self.tape.size() <= self.size_limit {
            return Ok(());
        }
        if self.patience.is_none() {
            let limit = MAX_CALL_BYTES >> 20;
            let complaint = format!("one call made more than {limit} MiB of traps to record");
            return Err(CallError::host(complaint));
        }
        self.tape.clear();
        self.has_gap = true;
        Ok(())
    }

    #[inline]
    fn note(&mut self, event: Event, words: &[i32]) {
        if self.taping {
            self.tape.push(event);
            self.tape.words.extend_from_slice(words);
        }
    }

    fn tell(&mut self, mut news: impl FnMut(&mut dyn Observer)) {
        self.observers
            .iter_mut()
            .for_each(|observer| news(&mut **observer.get()));
    }
}

/// A machine with a tap on it.
pub(crate) struct Tapped<'a> {
    pub machine: &'a mut dyn Machine,
    pub tap: &'a mut Tap,
}

impl Machine for Tapped<'_> {
    fn call(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError> {
        let Self { machine, tap } = self;
        let given = arguments
            .iter()
            .rposition(|&word| word != 0)
            .map_or(0, |last| last + 1);
        tap.collect_writes(machine.memory());
        tap.note(
            Event::Call {
                words: given as u8,
                fuel: machine.fuel(),
            },
            &arguments[..given],
        );
        tap.tell(|observer| observer.call_started(arguments));

        let result = machine.call(&mut TappedHost { host, tap }, arguments);

        let fault = result.as_ref().err().and_then(CallError::fault);
        tap.interrupted |= fault.is_some_and(|fault| *fault.kind() == FaultKind::Interrupted);
        tap.note(
            Event::Finish {
                outcome: Outcome::of(&result),
                fuel: machine.fuel(),
            },
            &[],
        );
        tap.tell(|observer| {
            observer.call_ended(result.as_ref().copied().map_err(|error| error as _))
        });
        tap.watch(machine.memory());
        result
    }

    fn memory(&self) -> Memory<'_> {
        self.machine.memory()
    }

    fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.tap.journalled(self.machine.memory_mut())
    }

    fn fuel(&self) -> u64 {
        self.machine.fuel()
    }

    fn set_fuel(&mut self, fuel: u64) {
        self.machine.set_fuel(fuel);
    }

    fn backtrace(&self) -> Backtrace {
        self.machine.backtrace()
    }
}

struct TappedHost<'a> {
    host: &'a mut dyn Host,
    tap: &'a mut Tap,
}

impl Host for TappedHost<'_> {
    fn trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError> {
        let Self { host, tap } = self;
        let memory = machine.memory();
        let words: [i32; MAX_TRAP_WORDS] = memory.words(call.arguments);
        let words = &words[..host.arity(call.number).min(MAX_TRAP_WORDS)];
        let (number, count) = (call.number, words.len() as u8);
        tap.note(
            Event::Trap {
                number: number.0,
                words: count,
                fuel: machine.fuel(),
            },
            words,
        );
        if tap.signal.take_sample() {
            tap.tell(|observer| observer.sample(Guest(machine), None));
        }
        tap.tell(|observer| observer.trap_started(Guest(machine), number, words));
        tap.watch(memory);

        let room = tap.make_room();
        let result = room.and_then(|()| host.trap(&mut Tapped { machine, tap }, call));

        if tap.signal.take_sample() {
            tap.tell(|observer| observer.sample(Guest(machine), Some(number)));
        }
        tap.collect_writes(machine.memory());
        tap.note(
            result
                .as_ref()
                .map_or(Event::Refuse, |&result| Event::Resume { result }),
            &[],
        );
        tap.tell(|observer| {
            let result = result.as_ref().copied().map_err(|error| error as _);
            observer.trap_ended(Guest(machine), number, words, result);
        });
        result
    }

    fn arity(&self, number: TrapNumber) -> usize {
        self.host.arity(number)
    }

    fn builtin(
        &mut self,
        machine: &dyn Machine,
        number: TrapNumber,
        arguments: &[i32],
        result: Result<i32, &Fault>,
    ) {
        let sampled = self.tap.signal.take_sample();
        self.tap.tell(|observer| {
            if sampled {
                observer.sample(Guest(machine), Some(number));
            }
            observer.trap_started(Guest(machine), number, arguments);
            observer.trap_ended(
                Guest(machine),
                number,
                arguments,
                result.map_err(|fault| fault as _),
            );
        });
    }

    fn lead(&mut self, machine: &mut dyn Any) -> Result<(), CallError> {
        match (&mut self.tap.observers[..], machine.downcast_mut()) {
            ([only], Some(reference)) => only.get().lead(reference),
            _ => Ok(()),
        }
    }

    fn step(&mut self, step: Step<'_>) -> ControlFlow<()> {
        let mut observers = self.tap.observers.iter_mut();
        observers.try_for_each(|observer| observer.get().step(step))
    }

    fn step_failed(&mut self, step: Step<'_>, error: &CallError) {
        self.tap.tell(|observer| observer.step_failed(step, error));
    }

    fn sample(&mut self, machine: &dyn Machine) {
        self.tap
            .tell(|observer| observer.sample(Guest(machine), None));
    }
}
