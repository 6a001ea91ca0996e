//! The comparisons made on a program. The reference machine is the judge in all of them.

use crate::Settings;
use crate::contents::Contents;
use crate::host::{self, Seen};
use crate::rollback::History;
use crate::settings::AMPLE_FUEL;
use qvm_core::{Machine, rules::MAX_FUEL};
use qvm_reference::Reference;
use qvm_runtime::traps::{Dispatcher, entry_arguments};
use qvm_runtime::{Backend, CallError, CodeCache, Fault, FaultKind, FrameModel, Instance, Module};

/// Every instance gets these calls in turn, so that a call also follows a fault.
const CALLS: [(i32, [i32; 4]); 2] = [(0, [3, -7, 0x3fc0_0000, 5]), (6, [i32::MIN, 1, 260, -1])];

/// How often the default compilation repeats the calls, so that some code grows hot.
const TIERED_ROUNDS: usize = 12;

/// The same for tiers that change at random, so that code is compiled again from a longer profile.
const RANDOM_ROUNDS: usize = 3;

/// The third start has code that was compiled from a stored profile.
const CACHED_STARTS: usize = 3;

/// Lockstep reads all of memory after each call, which takes long above this size.
const MAX_LOCKSTEP_MEMORY: usize = 1 << 20;

/// All that can be seen after one of [`CALLS`].
pub(crate) struct Observation {
    /// A host's error is given as its message.
    result: Result<i32, Result<Fault, String>>,
    fuel: Option<u64>,
    pub seen: Seen,
    memory: Contents,
    memory_size: usize,
    stack_floor: usize,
    /// Whether arithmetic has made a NaN, in this call or an earlier one.
    follows_nan: bool,
}

fn comparable(result: Result<i32, CallError>) -> Result<i32, Result<Fault, String>> {
    result.map_err(|error| error.fault().cloned().ok_or_else(|| error.to_string()))
}

impl Observation {
    fn ran_dry(&self) -> bool {
        let is_exhausted = |fault: &Fault| *fault.kind() == FaultKind::OutOfFuel;
        // A trap may have swallowed the fault of a nested call.
        self.seen.ran_dry || matches!(&self.result, Err(Ok(fault)) if is_exhausted(fault))
    }

    /// What the same call gives if nothing consumes fuel. It must not have run dry.
    fn unmetered(mut self) -> Self {
        self.fuel = None;
        for (_, fuel) in &mut self.seen.traps {
            *fuel = MAX_FUEL;
        }
        self
    }

    /// Describes the first way in which an instance that has just given `result` differs.
    fn check(&self, result: Result<i32, CallError>, found: &Instance<Seen>) -> Result<(), String> {
        let (result, fuel) = (comparable(result), found.fuel());
        if (&self.result, self.fuel) != (&result, fuel) {
            return Err(format!(
                "expected {:?} with {:?} fuel, found {result:?} with {fuel:?}",
                self.result, self.fuel
            ));
        }
        if self.seen != *found.state() {
            return Err("the traps saw other words or fuel".into());
        }
        match self.memory.first_difference(&Contents::of(found.memory())) {
            Some(address) => Err(format!("memory differs at {address:#x}")),
            None => Ok(()),
        }
    }
}

impl Settings {
    /// Makes the standard calls on the reference machine. `None` if the loader refuses the file.
    fn judge(self, file: &[u8]) -> Option<Vec<Observation>> {
        let module = Module::with_config(file, &self.config(Backend::Reference)).ok()?;
        // Not through an `Instance`, which has no way to ask about NaNs.
        let mut machine = Reference::new(module.shared_program()).expect("an instance");
        let (table, mut seen) = (host::table(), Seen::default());
        let observe = |(command, arguments): &(i32, [i32; 4])| {
            if let Some(fuel) = self.allowance() {
                machine.set_fuel(fuel);
            }
            let arguments = entry_arguments(*command, arguments).expect("few arguments");
            let result = machine.call(&mut Dispatcher::new(&table, &mut seen), &arguments);
            Observation {
                result: comparable(result),
                fuel: self.allowance().map(|_| machine.fuel()),
                seen: seen.clone(),
                memory: Contents::of(machine.memory()),
                memory_size: machine.memory().size(),
                stack_floor: module.program().stack_floor().0 as usize,
                follows_nan: machine.has_made_nan(),
            }
        };
        Some(CALLS.iter().map(observe).collect())
    }

    /// The same settings, but metered if the program would otherwise run too long, and what the
    /// reference machine does under them.
    pub(crate) fn bounded(self, file: &[u8]) -> Option<(Self, Vec<Observation>)> {
        if self.fuel > 0 {
            return Some((self, self.judge(file)?));
        }
        let metered = Self {
            fuel: AMPLE_FUEL,
            ..self
        };
        let expected = metered.judge(file)?;
        if expected.iter().any(Observation::ran_dry) {
            Some((metered, expected))
        } else if self.builtin_fuel {
            Some((self, self.judge(file)?))
        } else {
            let unmetered = expected.into_iter().map(Observation::unmetered);
            Some((self, unmetered.collect()))
        }
    }

    /// Compares the interpreter and the JIT with the reference machine. A file that the loader
    /// refuses passes.
    pub fn compare_backends(self, file: &[u8]) -> Result<(), String> {
        self.compare_backends_if_loaded(file).unwrap_or(Ok(()))
    }

    /// The same, but `None` for a file that is refused.
    pub(crate) fn compare_backends_if_loaded(self, file: &[u8]) -> Option<Result<(), String>> {
        let (settings, expected) = self.bounded(file)?;
        Some(settings.check_backends(file, &expected))
    }

    fn check_backends(self, file: &[u8], expected: &[Observation]) -> Result<(), String> {
        // Lockstep runs both, and says more about a difference, but makes NaNs canonical.
        // Its checkpoints are of the interpreter's memory, so they say nothing of the JIT's marks.
        let is_large = expected[0].memory_size > MAX_LOCKSTEP_MEMORY;
        let backends: &[Backend] = match self.raw_nans || self.rollback || is_large {
            true => &[Backend::Interp, Backend::Jit],
            false => &[Backend::Lockstep],
        };
        let folder = self
            .is_cached()
            .then(|| tempfile::tempdir().expect("a folder"));
        let cache = folder.as_ref().map(CodeCache::at);
        for &backend in backends {
            let config = self.config(backend).cache(cache.clone());
            let starts = if cache.is_some() { CACHED_STARTS } else { 1 };
            for start in 1..=starts {
                let module = Module::with_config(file, &config).expect("it loads");
                let checked = self.check_rounds(&module, expected);
                checked.map_err(|difference| format!("{backend}, start {start}: {difference}"))?;
            }
        }
        Ok(())
    }

    fn check_rounds(self, module: &Module, expected: &[Observation]) -> Result<(), String> {
        let mut instance =
            Instance::new(module, &host::table(), Seen::default()).expect("an instance");
        for _ in 0..self.rounds(module.backend()) {
            let mut history = self.rollback.then(|| History::new(&mut instance));
            self.check_calls(&mut instance, expected, history.as_mut())?;
            match history {
                Some(history) => history.rewind(&mut instance)?,
                None => instance.reset(),
            }
            *instance.state_mut() = Seen::default();
        }
        Ok(())
    }

    /// Whether the module is loaded again from what it has left in a cache.
    fn is_cached(self) -> bool {
        self.tiered || self.tier_seed % 4 == 1
    }

    fn rounds(self, backend: Backend) -> usize {
        match backend {
            Backend::Interp => 1,
            _ if self.tiered => TIERED_ROUNDS,
            _ if self.tier_seed != 0 => RANDOM_ROUNDS,
            _ => 1,
        }
    }

    fn check_calls(
        self,
        instance: &mut Instance<Seen>,
        expected: &[Observation],
        mut history: Option<&mut History>,
    ) -> Result<(), String> {
        for ((command, arguments), expected) in CALLS.iter().zip(expected) {
            // The bits of a raw NaN may differ, and from then on so may anything. The call must
            // still do no harm, but only fuel makes sure that it ends.
            let is_decided = !(self.raw_nans && expected.follows_nan);
            if self.fuel == 0 && !is_decided {
                break;
            }
            if let Some(fuel) = self.allowance() {
                instance.set_fuel(fuel).expect("a metered module");
            }
            match instance.call(*command, arguments) {
                Err(CallError::Host(error)) if error.to_string() != host::REFUSAL => {
                    return Err(error.to_string());
                }
                result if is_decided => expected.check(result, instance)?,
                _ => {}
            }
            if let Some(history) = &mut history {
                history.add(instance)?;
            }
        }
        Ok(())
    }

    /// Compares results, traps and all memory below the stack under the two frame models.
    pub fn compare_frame_models(self, file: &[u8]) -> Result<(), String> {
        let judged = [FrameModel::Private, FrameModel::Flat].map(|frame_model| {
            let settings = Self {
                frame_model,
                fuel: AMPLE_FUEL,
                ..self
            };
            settings.judge(file)
        });
        let (private, flat) = match judged {
            [Some(private), Some(flat)] => (private, flat),
            [None, None] => return Ok(()),
            _ => return Err("it loads under only one frame model".into()),
        };
        for (private, flat) in private.iter().zip(&flat) {
            if (&private.result, private.fuel) != (&flat.result, flat.fuel) {
                return Err(format!(
                    "private frames give {:?} with {:?} fuel, flat ones {:?} with {:?}",
                    private.result, private.fuel, flat.result, flat.fuel
                ));
            }
            let difference = private.memory.first_difference(&flat.memory);
            let differs_below_stack = difference.is_some_and(|at| at < flat.stack_floor);
            if private.seen != flat.seen || differs_below_stack {
                return Err("the frame models differ in traps or memory".into());
            }
        }
        Ok(())
    }

    /// How many of the standard calls on a file have one right result, and so are compared.
    pub fn decided_calls(self, file: &[u8]) -> usize {
        let expected = self.bounded(file).map_or(Vec::new(), |(_, calls)| calls);
        let is_decided = |call: &&Observation| !(self.raw_nans && call.follows_nan);
        expected.iter().filter(is_decided).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_from_the_reference_machine_is_reported() {
        let program = |[stored, logged, result]: [i32; 3]| {
            let source = format!(
                "ENTER 20 | CONST 64 | CONST {stored} | STORE4 | CONST {logged} | ARG 8
                 CONST trap(0) | CALL | POP | CONST {result} | LEAVE 20"
            );
            let image = qvm_core::text::assemble(&source.replace('|', "\n"));
            image.unwrap().encode()
        };
        let settings = Settings::default();
        let expected = settings.judge(&program([1, 2, 3])).unwrap();
        for (constants, difference) in [
            ([0, 2, 3], "memory differs at 0x40"),
            ([1, 0, 3], "the traps saw other words"),
            ([1, 2, 0], "expected Ok(3)"),
        ] {
            let config = settings.config(Backend::Interp);
            let module = Module::with_config(&program(constants), &config).unwrap();
            let mut instance = Instance::new(&module, &host::table(), Seen::default()).unwrap();
            let found = settings
                .check_calls(&mut instance, &expected, None)
                .unwrap_err();
            assert!(found.starts_with(difference), "{found}");
        }
    }
}
