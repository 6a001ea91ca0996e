//! An instance without its host: the backend, and whatever watches its outermost calls.

#[cfg(feature = "storage")]
use crate::StorageError;
use crate::engine::Engine;
use crate::exclusive::Exclusive;
use crate::recording::tape::{Event, Interruption, Player, Recorder, Stop, Tap, Tape, Tapped};
#[cfg(feature = "storage")]
use crate::recording::tape::{file::Recording, flight::Flight};
use crate::rollback::{Checkpoint, Contents};
use crate::watchdog::Watchdog;
use crate::{Difference, InstanceError, InterruptHandle, Mismatch, Module, Observer, Sampler};
use qvm_core::{
    Address, Arguments, Backtrace, CallError, FaultKind, Host, Machine, Memory, MemoryMut, Signal,
};
use qvm_interp::Interpreter;
use qvm_reference::Reference;
#[cfg(feature = "storage")]
use std::any::Any;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{mem, sync::Arc, time::Duration};

pub(crate) struct Runner {
    pub module: Module,
    engine: Box<dyn Engine>,
    /// In lockstep, the JIT, which repeats what `engine` did.
    shadow: Option<Box<dyn Engine>>,
    tap: Tap,
    recording: Option<Exclusive<Box<dyn Recorder>>>,
    watchdog: Option<Watchdog>,
    interrupt: InterruptHandle,
    calls: u64,
    /// What memory held before its latest writes.
    baseline: Contents,
}

impl Runner {
    pub fn new(module: &Module) -> Result<Self, InstanceError> {
        if let Some(refusal) = module.jit_refusal().filter(|_| module.0.needs_jit) {
            return Err(InstanceError::JitRefused(refusal.clone()));
        }
        let compiled = match &module.0.compiled {
            Some(code) if module.0.needs_jit => Some(code.instantiate()?),
            Some(code) => Some(code.instantiate_or_interpret()?),
            None => None,
        };
        let (engine, shadow) = match (&module.0.interpreted, compiled) {
            (Some(code), shadow) => {
                let mut interpreter = Interpreter::new(Arc::clone(code))?;
                if shadow.is_some() {
                    interpreter.track_writers();
                }
                (Box::new(interpreter) as Box<dyn Engine>, shadow)
            }
            (None, Some(compiled)) => (compiled, None),
            (None, None) => {
                let reference = Reference::new(Arc::clone(&module.0.program))?;
                (Box::new(reference) as Box<dyn Engine>, None)
            }
        };
        let signals = [&engine]
            .into_iter()
            .chain(&shadow)
            .map(|engine| engine.signal().clone());
        Ok(Self {
            module: module.clone(),
            interrupt: InterruptHandle(signals.collect()),
            tap: Tap::new(engine.signal().clone(), shadow.is_some()),
            engine,
            shadow,
            recording: None,
            watchdog: None,
            calls: 0,
            baseline: Contents::new(&module.0.program),
        })
    }

    pub fn observe(&mut self, observer: Box<dyn Observer>) {
        self.tap.observers.push(Exclusive::new(observer));
    }

    pub fn sampler(&self) -> Sampler {
        Sampler(self.engine.signal().clone())
    }

    pub fn interrupt_handle(&self) -> Result<InterruptHandle, InstanceError> {
        let interruptible = self.module.program().config().interruptible;
        interruptible
            .then(|| self.interrupt.clone())
            .ok_or(InstanceError::NotInterruptible)
    }

    pub fn set_timeout(&mut self, timeout: Option<Duration>) -> Result<(), InstanceError> {
        self.watchdog = match timeout {
            Some(timeout) => Some(Watchdog::new(timeout, self.interrupt_handle()?)?),
            None => None,
        };
        Ok(())
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        self.baseline.catch_up(self.engine.memory_mut());
        Checkpoint {
            memory: self.baseline.clone(),
            fuel: self.fuel(),
        }
    }

    /// Lockstep and recordings take this for writes by the host.
    pub fn roll_back(&mut self, checkpoint: &Checkpoint) -> Result<(), InstanceError> {
        if !checkpoint.memory.is_of(&self.module.0.program) {
            return Err(InstanceError::OtherModule);
        }
        self.go_to(checkpoint);
        Ok(())
    }

    /// The same for a checkpoint that is known to be of the same file, however that was loaded.
    pub fn go_to(&mut self, checkpoint: &Checkpoint) {
        let memory = self.tap.journalled(self.engine.memory_mut());
        self.baseline.go_to(&checkpoint.memory, memory);
        self.set_fuel(checkpoint.fuel);
    }

    pub fn restoring_tape(&self) -> Tape {
        Tape::restoring(self.memory(), self.module.program().initialised().len())
    }

    /// Ends any recording, and starts one with the recorder that `start` makes.
    #[cfg(feature = "storage")]
    fn record_with(
        &mut self,
        start: impl FnOnce(&mut Self) -> io::Result<Box<dyn Recorder>>,
    ) -> Result<(), StorageError> {
        if !self.module.program().config().canonical_nans {
            return Err(StorageError::NeedsCanonicalNans);
        }
        self.finish_recording()?;
        self.resynchronise();
        self.recording = Some(Exclusive::new(start(self)?));
        self.tap.taping = true;
        Ok(())
    }

    #[cfg(feature = "storage")]
    pub fn record(
        &mut self,
        to: Box<dyn io::Write + Send>,
        max_bytes: u64,
    ) -> Result<(), StorageError> {
        self.record_with(|this| {
            let recording = Recording::new(&this.module, to, &this.restoring_tape(), max_bytes)?;
            Ok(Box::new(recording))
        })
    }

    #[cfg(feature = "storage")]
    pub fn start_flight_recorder(&mut self, max_bytes: usize) -> Result<(), StorageError> {
        self.record_with(|this| {
            this.tap.patience = Some(max_bytes);
            Ok(Box::new(Flight::new(
                &this.module,
                this.memory(),
                max_bytes,
            )))
        })
    }

    #[cfg(feature = "storage")]
    pub fn save_flight(&mut self, to: &mut dyn io::Write) -> Result<(), StorageError> {
        let recorder = self.recording.as_mut().map(Exclusive::get);
        let flight = recorder.and_then(|it| (&**it as &dyn Any).downcast_ref::<Flight>());
        let flight = flight.ok_or(StorageError::NoFlightRecorder)?;
        let memory = self.engine.memory();
        self.tap.collect_writes_so_far(memory);
        Ok(flight.save(to, &self.tap.tape, memory)?)
    }

    pub fn is_recording_full(&mut self) -> bool {
        self.recording.as_mut().is_some_and(|it| it.get().is_full())
    }

    pub fn finish_recording(&mut self) -> io::Result<()> {
        let Some(mut recording) = self.recording.take().map(Exclusive::into_inner) else {
            return Ok(());
        };
        let memory = self.engine.memory();
        self.tap.collect_writes(memory);
        self.tap.watch(memory);
        recording.append(&self.tap.tape, None, memory);
        self.tap.patience = None;
        self.tap.taping = self.shadow.is_some();
        if !self.tap.taping {
            self.tap.tape.clear();
        }
        recording.finish(memory)
    }

    /// Replaces the tape by one that just sets memory, after something that cannot be repeated.
    fn resynchronise(&mut self) {
        self.tap.interrupted = false;
        self.tap.collect_writes(self.engine.memory());
        self.tap.watch(self.engine.memory());
        self.tap.tape = if self.tap.taping {
            self.restoring_tape()
        } else {
            Tape::default()
        };
    }

    #[inline(never)]
    fn watched_call(
        &mut self,
        host: &mut dyn Host,
        arguments: &Arguments,
    ) -> Result<i32, CallError> {
        self.tap.begin(self.engine.memory());
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.timed(|this| {
                if this.tap.taping || !this.tap.observers.is_empty() {
                    Tapped {
                        machine: &mut *this.engine,
                        tap: &mut this.tap,
                    }
                    .call(host, arguments)
                } else {
                    this.engine.call(host, arguments)
                }
            })
        }));
        let has_gap = mem::take(&mut self.tap.has_gap);
        let has_failed = matches!(outcome, Ok(Err(_)));
        let is_unrepeatable = self.tap.interrupted || has_gap && has_failed;
        if is_unrepeatable || has_gap || outcome.is_err() {
            self.resynchronise();
        }
        let result = outcome.unwrap_or_else(|panic| resume_unwind(panic));
        if let Some(recording) = self.recording.as_mut().map(Exclusive::get) {
            let memory = self.engine.memory();
            let note = is_unrepeatable.then(|| Interruption::of(&result));
            match note {
                None if has_gap => recording.skip(memory),
                note => recording.append(&self.tap.tape, note, memory),
            }
        }
        let repeated = self.repeat_on_shadow(arguments[0]);
        self.tap.tape.clear();
        if repeated.is_err() {
            self.resynchronise();
        }
        repeated.and(result)
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let _armed = self.watchdog.as_ref().map(Watchdog::arm);
        work(self)
    }

    fn repeat_on_shadow(&mut self, command: i32) -> Result<(), CallError> {
        let Some(mut shadow) = self.shadow.take() else {
            return Ok(());
        };
        let played = self
            .timed(|this| Player::new(&this.tap.tape, this.calls - 1, command).play(&mut *shadow));
        let compared = played.and_then(|()| self.compare_memory(shadow.memory(), command));
        self.shadow = Some(shadow);
        compared.map_err(|stop| match stop {
            Stop::Mismatch(mismatch) => CallError::host(mismatch),
            Stop::Damaged => CallError::host("lockstep lost track of the host's calls"),
            Stop::Failed(error) => error,
        })
    }

    fn compare_memory(&self, shadow: Memory<'_>, command: i32) -> Result<(), Stop> {
        let (expected, found) = (self.memory().all(), shadow.all());
        if expected == found {
            return Ok(());
        }
        let words = expected.as_chunks().0.iter().zip(found.as_chunks().0);
        let first = (0..)
            .step_by(4)
            .map(Address)
            .zip(words)
            .find(|(_, (a, b))| a != b);
        let Some((address, (expected, found))) = first else {
            return Ok(());
        };
        let (expected, found) = (u32::from_le_bytes(*expected), u32::from_le_bytes(*found));
        let mut writer = Backtrace::default();
        if let Some(at) = self.engine.last_writer(address) {
            writer.push(self.module.program(), at);
        }
        let difference = Difference::Memory {
            address,
            expected,
            found,
        };
        Err(Stop::Mismatch(Mismatch::new(
            self.calls,
            command,
            difference,
            writer.frames().first(),
        )))
    }
}

impl Machine for Runner {
    #[inline]
    fn call(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError> {
        self.calls += 1;
        let watched = self.tap.taping || !self.tap.observers.is_empty() || self.watchdog.is_some();
        let result = if watched {
            self.watched_call(host, arguments)
        } else {
            self.engine.call(host, arguments)
        };
        if matches!(&result, Err(CallError::Fault(fault)) if *fault.kind() == FaultKind::Interrupted)
        {
            self.interrupt.clear();
        }
        result
    }

    #[inline]
    fn memory(&self) -> Memory<'_> {
        self.engine.memory()
    }

    #[inline]
    fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.tap.journalled(self.engine.memory_mut())
    }

    fn fuel(&self) -> u64 {
        self.engine.fuel()
    }

    #[inline]
    fn set_fuel(&mut self, fuel: u64) {
        self.engine.set_fuel(fuel);
    }

    fn backtrace(&self) -> Backtrace {
        self.engine.backtrace()
    }
}

impl Engine for Runner {
    fn reset(&mut self) {
        self.tap.collect_writes(self.engine.memory());
        self.engine.reset();
        self.baseline = Contents::new(&self.module.0.program);
        if self.tap.taping {
            self.tap.tape.clear();
            self.tap.tape.push(Event::Reset);
            self.tap.watch(self.engine.memory());
        }
    }

    fn signal(&self) -> &Signal {
        self.engine.signal()
    }

    fn as_interpreter(&mut self) -> Option<&mut Interpreter> {
        self.engine.as_interpreter()
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // Whoever cares about the error calls `finish_recording` first.
        let _ = self.finish_recording();
    }
}
