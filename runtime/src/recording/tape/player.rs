//! Plays the host's side of a tape, and checks the guest's side against it.

use super::{Difference, Event, Mismatch, Outcome, Tape, TapedFailure, hash};
use crate::engine::Engine;
use qvm_core::{
    Arguments, Backtrace, CallError, Fault, FaultKind, Host, Machine, TrapCall, TrapNumber,
};

/// Why a tape was not played to its end.
#[derive(Debug)]
pub(crate) enum Stop {
    Mismatch(Mismatch),
    /// The tape is not one that a tap could have written.
    Damaged,
    /// The guest was interrupted, or the backend itself failed.
    Failed(CallError),
}

/// A call that has failed again, as the tape says that it did.
pub(crate) struct FailedCall<'a> {
    recorded: &'a TapedFailure,
    pub kind: FaultKind,
    pub command: i32,
    /// Where each active function was, through any enclosing calls. It comes from the replay, as
    /// the tape has none for a host's error.
    pub backtrace: Vec<u32>,
    pub is_nested: bool,
}

pub(crate) struct Player<'a> {
    events: &'a [Event],
    words: &'a [i32],
    bytes: &'a [u8],
    /// Outermost calls started, those of earlier tapes included.
    pub calls: u64,
    pub command: i32,
    pub traps: u64,
    pub ended: bool,
    /// The latest call's fault, if the guest made one itself and not in a trap.
    pub fault: Option<FaultKind>,
    /// A failure that a trap passed on is here once, for the call in which it began.
    pub failed_calls: Vec<FailedCall<'a>>,
    /// Whether the latest trap failed because the tape said so.
    refused: bool,
    stop: Option<Stop>,
}

impl<'a> Player<'a> {
    pub fn new(tape: &'a Tape, calls: u64, command: i32) -> Self {
        let Tape {
            events,
            words,
            bytes,
        } = tape;
        Self {
            events,
            words,
            bytes,
            calls,
            command,
            traps: 0,
            ended: false,
            fault: None,
            failed_calls: Vec::new(),
            refused: false,
            stop: None,
        }
    }

    pub fn play(&mut self, engine: &mut dyn Engine) -> Result<(), Stop> {
        while let Some(event) = self.events.split_off_first() {
            match *event {
                Event::Write { offset, length } => self.write(engine, offset, length)?,
                Event::Call { words, fuel } => {
                    self.calls += 1;
                    self.command = self
                        .words
                        .first()
                        .copied()
                        .filter(|_| words > 0)
                        .unwrap_or(0);
                    engine.set_fuel(fuel);
                    self.call(engine, words, false)?;
                }
                Event::Reset => engine.reset(),
                Event::Checkpoint { hash: expected } if hash(engine.memory()) == expected => {}
                Event::Checkpoint { .. } => {
                    return Err(self.mismatch(Difference::MemoryHash, &Backtrace::default()));
                }
                Event::End => self.ended = true,
                _ => return Err(Stop::Damaged),
            }
        }
        Ok(())
    }

    #[inline]
    fn take_words(&mut self, count: u8) -> Result<&'a [i32], Stop> {
        self.words
            .split_off(..usize::from(count))
            .ok_or(Stop::Damaged)
    }

    #[inline]
    fn write(&mut self, machine: &mut dyn Machine, offset: u32, length: u32) -> Result<(), Stop> {
        let bytes = self
            .bytes
            .split_off(..length as usize)
            .ok_or(Stop::Damaged)?;
        let range = offset as usize..(offset as usize).saturating_add(bytes.len());
        let mut memory = machine.memory_mut();
        if range.end > memory.as_ref().all().len() {
            return Err(Stop::Damaged);
        }
        memory.all_for_writing(&range)[range].copy_from_slice(bytes);
        Ok(())
    }

    fn call(&mut self, machine: &mut dyn Machine, words: u8, is_nested: bool) -> Result<(), Stop> {
        let mut arguments = Arguments::default();
        let given = self.take_words(words)?;
        arguments
            .get_mut(..given.len())
            .ok_or(Stop::Damaged)?
            .copy_from_slice(given);

        let earlier_failures = self.failed_calls.len();
        let result = machine.call(self, &arguments);

        self.stop.take().map_or(Ok(()), Err)?;
        let refused = std::mem::take(&mut self.refused);
        let found = Outcome::of(&result);
        self.fault = None;
        let backtrace = match result {
            Ok(_) => Backtrace::default(),
            Err(CallError::Fault(fault)) if *fault.kind() != FaultKind::Interrupted => {
                self.fault = (!refused).then(|| fault.kind().clone());
                fault.backtrace().clone()
            }
            Err(error) => return Err(Stop::Failed(error)),
        };
        let event = self.events.split_off_first().ok_or(Stop::Damaged)?;
        match event {
            Event::Finish { outcome, fuel } if agree(outcome, &found, refused) => {
                self.check_fuel(*fuel, machine.fuel(), || backtrace.clone())?;
            }
            _ => return Err(self.unexpected(event, describe_outcome(&found), &backtrace)),
        }

        let Some(recorded) = event.failure() else {
            return Ok(());
        };
        let cause = recorded.as_trap_failure();
        let mut nested = self.failed_calls[earlier_failures..].iter();
        let is_passed_on = refused && nested.any(|call| call.recorded.as_trap_failure() == cause);
        if !is_passed_on {
            let enclosing = if is_nested {
                machine.backtrace()
            } else {
                Backtrace::default()
            };
            let frames = backtrace.frames().iter().chain(enclosing.frames());
            self.failed_calls.push(FailedCall {
                recorded,
                kind: self.fault.clone().unwrap_or(cause),
                command: arguments[0],
                backtrace: frames.map(|frame| frame.instruction.0).collect(),
                is_nested,
            });
        }
        Ok(())
    }

    /// The trap's result, or `None` if it is to fail.
    #[inline]
    fn serve(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<Option<i32>, Stop> {
        let (count, memory) = (self.arity(call.number), machine.memory());
        let found = (0..count).map(|index| call.argument(memory, index));
        let event = self.events.split_off_first().ok_or(Stop::Damaged)?;
        match *event {
            Event::Trap {
                number,
                words,
                fuel,
            } if number == call.number.0
                && self.words.iter().take(count).copied().eq(found.clone()) =>
            {
                self.take_words(words)?;
                self.check_fuel(fuel, machine.fuel(), || machine.backtrace())?;
            }
            _ => {
                let found = describe_trap(call.number.0, found);
                return Err(self.unexpected(event, found, &machine.backtrace()));
            }
        }
        self.traps += 1;
        loop {
            match *self.events.split_off_first().ok_or(Stop::Damaged)? {
                Event::Resume { result } => return Ok(Some(result)),
                Event::Refuse => return Ok(None),
                Event::Write { offset, length } => self.write(machine, offset, length)?,
                Event::Call { words, .. } => self.call(machine, words, true)?,
                _ => return Err(Stop::Damaged),
            }
        }
    }

    #[inline]
    fn check_fuel(
        &self,
        expected: u64,
        found: u64,
        at: impl FnOnce() -> Backtrace,
    ) -> Result<(), Stop> {
        if expected == found {
            Ok(())
        } else {
            Err(self.mismatch(Difference::Fuel { expected, found }, &at()))
        }
    }

    #[cold]
    fn unexpected(&self, event: &Event, found: String, at: &Backtrace) -> Stop {
        let expected = match event {
            Event::Finish { outcome, .. } => describe_outcome(outcome),
            Event::Trap { number, words, .. } => describe_trap(
                *number,
                self.words.iter().take(usize::from(*words)).copied(),
            ),
            _ => return Stop::Damaged,
        };
        self.mismatch(Difference::Action { expected, found }, at)
    }

    #[cold]
    fn mismatch(&self, difference: Difference, at: &Backtrace) -> Stop {
        Stop::Mismatch(Mismatch::new(
            self.calls,
            self.command,
            difference,
            at.frames().first(),
        ))
    }
}

impl Host for Player<'_> {
    fn trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError> {
        match self.serve(machine, call) {
            Ok(Some(result)) => return Ok(result),
            Ok(None) => self.refused = true,
            Err(stop) => self.stop = Some(stop),
        }
        // The end of the call comes next, and says why.
        let recorded = self.events.first().and_then(Event::failure);
        let kind = match recorded.filter(|_| self.refused) {
            Some(failure) => failure.as_trap_failure(),
            None => FaultKind::BadTrapCall("the replay has left the recording".into()),
        };
        Err(Fault::from(kind).into())
    }

    #[inline]
    fn arity(&self, _number: TrapNumber) -> usize {
        match self.events.first() {
            Some(Event::Trap { words, .. }) => usize::from(*words),
            _ => 0,
        }
    }
}

fn agree(expected: &Outcome, found: &Outcome, refused: bool) -> bool {
    match (expected, found) {
        // The tape does not hold the host's error, and a nested call's frames come before ours.
        (Outcome::Failed(expected), Outcome::Failed(found)) if refused => {
            expected.backtrace.is_empty() || expected.backtrace.ends_with(&found.backtrace)
        }
        (Outcome::Failed(expected), Outcome::Failed(found)) => {
            (expected.code, &expected.backtrace) == (found.code, &found.backtrace)
        }
        _ => expected == found,
    }
}

fn describe_trap(number: u32, words: impl Iterator<Item = i32>) -> String {
    format!(
        "trap {number}({})",
        Vec::from_iter(words.map(|word| word.to_string())).join(", ")
    )
}

fn describe_outcome(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Returned(result) => format!("the result {result}"),
        Outcome::Failed(failure) => {
            let innermost = &failure.backtrace[..failure.backtrace.len().min(8)];
            format!(
                "the failure {:?} with backtrace {innermost:?}",
                failure.message
            )
        }
    }
}
