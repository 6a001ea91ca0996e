//! A module with its memory and its host.

use crate::engine::Engine;
use crate::recording::tape;
use crate::runner::Runner;
use crate::{Checkpoint, InstanceError, InterruptHandle, Module, Observer, Sampler};
#[cfg(feature = "storage")]
use crate::{Snapshot, StorageError, recording::header::Header, recording::tape::Player};
use qvm_core::{CallError, Machine, Memory, MemoryMut, TrapNumber};
use qvm_syscalls::{Dispatcher, TrapTable, entry_arguments};
#[cfg(feature = "storage")]
use std::io;
use std::{fmt, time::Duration};

/// A module with its own guest memory, a trap table, and the embedder's state `S`.
///
/// It is `Send` and `Sync` when `S` is.
pub struct Instance<S> {
    runner: Runner,
    table: TrapTable<S>,
    state: S,
}

impl<S> Instance<S> {
    /// A new instance. It compiles nothing, and its memory costs nothing until it is touched.
    ///
    /// The table may leave out the module's built-in traps, but may not give them another meaning.
    pub fn new(module: &Module, table: &TrapTable<S>, state: S) -> Result<Self, InstanceError> {
        let (loaded, bound) = (&module.program().config().builtins, table.builtins());
        let mut numbers = loaded.iter().chain(bound.iter()).map(|(number, _)| number);
        let clashes = |&number: &TrapNumber| {
            table.name(number).is_some() && loaded.get(number) != bound.get(number)
        };
        if let Some(number) = numbers.find(clashes) {
            return Err(InstanceError::BuiltinMismatch(number));
        }
        Ok(Self {
            runner: Runner::new(module)?,
            table: table.clone(),
            state,
        })
    }

    /// Calls `vmMain` with a command and up to twelve arguments.
    #[inline]
    pub fn call(&mut self, command: i32, arguments: &[i32]) -> Result<i32, CallError> {
        let arguments = entry_arguments(command, arguments)?;
        self.runner.call(
            &mut Dispatcher::new(&self.table, &mut self.state),
            &arguments,
        )
    }

    /// Its module.
    pub fn module(&self) -> &Module {
        &self.runner.module
    }

    /// The embedder's state.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The embedder's state, for changing.
    pub fn state_mut(&mut self) -> &mut S {
        &mut self.state
    }

    /// Ends the instance and gives back the embedder's state.
    pub fn into_state(self) -> S {
        self.state
    }

    /// Guest memory. It stays at one host address for as long as the instance lives.
    pub fn memory(&self) -> Memory<'_> {
        self.runner.memory()
    }

    /// Guest memory, for writing.
    pub fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.runner.memory_mut()
    }

    /// Guest memory and the embedder's state at once.
    pub fn parts(&mut self) -> (MemoryMut<'_>, &mut S) {
        (self.runner.memory_mut(), &mut self.state)
    }

    /// A hash of all guest memory (XXH3, 64 bits), for comparing runs.
    pub fn memory_hash(&self) -> u64 {
        tape::hash(self.memory())
    }

    /// Puts guest memory back as it was when new, as a map restart needs. The level of a
    /// [`World`](crate::traps::services::World) service starts again too. The rest of the
    /// embedder's state and the fuel stay as they are.
    pub fn reset(&mut self) {
        self.runner.reset();
        self.table.reset(&mut self.state);
    }

    /// Saves guest memory and fuel, to [go back to](Self::roll_back) in this process.
    ///
    /// With [`Config::rollback`](crate::Config::rollback) it costs in proportion to what has been
    /// written since the last checkpoint or rollback. Without, it compares all of memory.
    pub fn checkpoint(&mut self) -> Checkpoint {
        self.runner.checkpoint()
    }

    /// Goes to a checkpoint of any instance of the same [`Module`], as often as you like and in any
    /// order. The embedder's state stays as it is. On an error nothing changes.
    pub fn roll_back(&mut self, checkpoint: &Checkpoint) -> Result<(), InstanceError> {
        self.runner.roll_back(checkpoint)
    }

    /// Saves guest memory and fuel, in a form that can be stored.
    #[cfg(feature = "storage")]
    pub fn snapshot(&self) -> Snapshot {
        let (header, fuel) = (Header::of(self.module()), self.runner.fuel());
        Snapshot {
            header,
            fuel,
            memory: self.runner.restoring_tape(),
        }
    }

    /// Goes back to a snapshot of any instance of the same module, on any backend. On an error
    /// nothing changes. [`Snapshot::configure`] gives the semantics that it was made under.
    #[cfg(feature = "storage")]
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), StorageError> {
        snapshot.check(self.module(), self.memory().all().len())?;
        Player::new(&snapshot.memory, 0, 0)
            .play(&mut self.runner)
            .map_err(|_| StorageError::Damaged)?;
        self.runner.set_fuel(snapshot.fuel);
        Ok(())
    }

    /// The fuel left, if the module consumes any. A new instance has as much as it can hold.
    pub fn fuel(&self) -> Option<u64> {
        self.is_metered().then(|| self.runner.fuel())
    }

    #[inline]
    fn is_metered(&self) -> bool {
        let config = self.module().program().config();
        config.fuel || config.builtin_fuel
    }

    /// Sets the fuel left, up to `i64::MAX`. One unit is used by each function entry, backward
    /// branch and computed jump, and by each whole 64 bytes of a bulk operation.
    #[inline]
    pub fn set_fuel(&mut self, fuel: u64) -> Result<(), InstanceError> {
        if !self.is_metered() {
            return Err(InstanceError::NotMetered);
        }
        self.runner.set_fuel(fuel);
        Ok(())
    }

    /// A way for another thread to stop a call.
    pub fn interrupt_handle(&self) -> Result<InterruptHandle, InstanceError> {
        self.runner.interrupt_handle()
    }

    /// Interrupts each outermost call that lasts longer than `timeout`. This takes one thread,
    /// which ends with the instance or with `None`.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) -> Result<(), InstanceError> {
        self.runner.set_timeout(timeout)
    }

    /// Adds an observer, for as long as the instance lives.
    pub fn observe(&mut self, observer: impl Observer + 'static) {
        self.runner.observe(Box::new(observer));
    }

    /// A way for another thread to have the observers take a sample.
    pub fn sampler(&self) -> Sampler {
        self.runner.sampler()
    }

    /// Starts recording every call, trap result and host write, for [`Replay`](crate::Replay). The
    /// recording holds a copy of the module, which must have canonical NaNs.
    ///
    /// A host that uses [`MemoryMut::keep`] must start recording before it calls that.
    #[cfg(feature = "storage")]
    pub fn record(&mut self, to: impl io::Write + Send + 'static) -> Result<(), StorageError> {
        self.record_at_most(to, u64::MAX)
    }

    /// The same, but the recording is closed, whole, after the call that takes it to `max_bytes`.
    #[cfg(feature = "storage")]
    pub fn record_at_most(
        &mut self,
        to: impl io::Write + Send + 'static,
        max_bytes: u64,
    ) -> Result<(), StorageError> {
        self.runner.record(Box::new(to), max_bytes)
    }

    /// Whether that has happened, and the recording is yet to be [finished](Self::finish_recording).
    #[cfg(feature = "storage")]
    pub fn is_recording_full(&mut self) -> bool {
        self.runner.is_recording_full()
    }

    /// Starts recording in memory, in place of any other recording and on the same terms. The
    /// latest calls are kept: between half of `max_bytes` and all, and two copies of guest memory.
    #[cfg(feature = "storage")]
    pub fn start_flight_recorder(&mut self, max_bytes: usize) -> Result<(), StorageError> {
        self.runner.start_flight_recorder(max_bytes)
    }

    /// Writes those calls as a recording that replays by itself. The flight recorder goes on.
    #[cfg(feature = "storage")]
    pub fn save_flight(&mut self, mut to: impl io::Write) -> Result<(), StorageError> {
        self.runner.save_flight(&mut to)
    }

    /// Ends the recording, if there is one, and reports any error in writing it. Dropping the
    /// instance ends it too, but silently.
    #[cfg(feature = "storage")]
    pub fn finish_recording(&mut self) -> io::Result<()> {
        self.runner.finish_recording()
    }
}

impl<S> fmt::Debug for Instance<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance")
            .field("module", self.module())
            .finish_non_exhaustive()
    }
}
