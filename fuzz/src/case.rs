//! A program with the way to run it, and the comparisons made on it.

use crate::host::{self, Seen};
use arbitrary::Unstructured;
use qvm_runtime::{
    Backend, Bounds, CallError, Compilation, Config, FaultKind, FrameModel, Instance, Limits,
    Mismatch, Module, NanBranches, text,
};
use std::{error::Error, fmt, str::FromStr};

/// Every instance gets these calls in turn, so that a call also follows a fault.
pub(crate) const CALLS: [(i32, [i32; 4]); 2] =
    [(0, [3, -7, 0x3fc0_0000, 5]), (6, [i32::MIN, 1, 260, -1])];

/// Fuel that any case worth running stays within.
const AMPLE_FUEL: u64 = 4000;

/// What each of [`CALLS`] gave.
type Results = Vec<Result<i32, CallError>>;

/// The configuration that a case runs under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Where locals live.
    pub frame_model: FrameModel,
    /// Which branches a NaN takes.
    pub nan_branches: NanBranches,
    /// What a wild address does.
    pub bounds: Bounds,
    /// The fuel for each call, or 0 for no metering.
    pub fuel: u64,
    /// The call depth limit, or 0 for the default.
    pub call_depth: u32,
    /// Whether the code polls for interruption.
    pub interruptible: bool,
    /// Whether the code reports built-in traps.
    pub observable: bool,
}

impl Settings {
    /// Settings chosen by fuzzer input, mostly the defaults.
    pub fn choose(input: &mut Unstructured<'_>) -> Self {
        let mut one_in = |n: u8| input.int_in_range(1..=n).unwrap_or(1) == n;
        let mut settings = Self {
            frame_model: FrameModel::ALL[usize::from(one_in(3))],
            nan_branches: NanBranches::ALL[usize::from(one_in(4))],
            bounds: Bounds::ALL[usize::from(one_in(12))],
            fuel: if one_in(3) { AMPLE_FUEL } else { 0 },
            call_depth: 0,
            interruptible: one_in(4),
            observable: one_in(12),
        };
        let (scarce_fuel, shallow) = (one_in(10), one_in(8));
        if scarce_fuel {
            settings.fuel = input.int_in_range(1..=60).unwrap_or(1);
        }
        if shallow {
            settings.call_depth = input.int_in_range(1..=9).unwrap_or(1);
        }
        settings
    }

    pub(crate) fn config(self, backend: Backend) -> Config {
        let mut limits = Limits::default();
        limits.reentries = 3;
        limits.memory_bytes = 4 << 20;
        if self.call_depth > 0 {
            limits.call_depth = self.call_depth;
        }
        Config::new()
            .backend(backend)
            .compilation(Compilation::Lazy)
            .verify_code(true)
            .canonical_nans(true)
            .frame_model(self.frame_model)
            .nan_branches(self.nan_branches)
            .bounds(self.bounds)
            .fuel(self.fuel > 0)
            .interruptible(self.interruptible)
            .observable(self.observable)
            .limits(limits)
    }

    /// Makes the standard calls. `None` if the loader refuses the file.
    fn run(self, file: &[u8], backend: Backend) -> Option<(Results, Instance<Seen>)> {
        let module = Module::with_config(file, &self.config(backend)).ok()?;
        let mut instance =
            Instance::new(&module, &host::table(), Seen::default()).expect("an instance");
        let results = CALLS.iter().map(|(command, arguments)| {
            if self.fuel > 0 {
                instance.set_fuel(self.fuel).expect("a metered module");
            }
            instance.call(*command, arguments)
        });
        Some((results.collect(), instance))
    }

    /// The same settings, but metered if the program would otherwise run too long.
    fn bounded(self, file: &[u8]) -> Option<Self> {
        if self.fuel > 0 {
            return Some(self);
        }
        let metered = Self {
            fuel: AMPLE_FUEL,
            ..self
        };
        let (results, instance) = metered.run(file, Backend::Interp)?;
        let mut faults = results
            .iter()
            .filter_map(|result| result.as_ref().err()?.fault());
        let exhausted = faults.any(|fault| *fault.kind() == FaultKind::OutOfFuel);
        // A trap may have swallowed the fault of a nested call.
        Some(if exhausted || instance.state().ran_dry {
            metered
        } else {
            self
        })
    }

    /// Runs a file in lockstep. A file that the loader refuses passes.
    pub fn compare_backends(self, file: &[u8]) -> Result<(), String> {
        let Some((results, _)) = self
            .bounded(file)
            .and_then(|this| this.run(file, Backend::Lockstep))
        else {
            return Ok(());
        };
        for result in results {
            match result {
                Err(CallError::Host(error)) if error.downcast_ref::<Mismatch>().is_some() => {
                    Err(error.to_string())
                }
                Err(CallError::Host(error)) if error.to_string() != host::REFUSAL => {
                    Err(error.to_string())
                }
                _ => Ok(()),
            }?;
        }
        Ok(())
    }

    /// Compares results, traps and all memory below the stack under the two frame models.
    pub fn compare_frame_models(self, file: &[u8]) -> Result<(), String> {
        let observe = |frame_model| {
            let (results, instance) = Self {
                frame_model,
                fuel: AMPLE_FUEL,
                ..self
            }
            .run(file, Backend::Interp)?;
            let floor = instance.module().program().stack_floor().0 as usize;
            let results = format!("{results:?} with {:?} fuel", instance.fuel());
            Some((
                results,
                instance.state().clone(),
                instance.memory().all()[..floor].to_vec(),
            ))
        };
        match (observe(FrameModel::Private), observe(FrameModel::Flat)) {
            (Some(private), Some(flat)) if private.0 != flat.0 => Err(format!(
                "private frames give {}, flat ones {}",
                private.0, flat.0
            )),
            (private, flat) if private != flat => {
                Err("the frame models differ in traps or memory".into())
            }
            _ => Ok(()),
        }
    }
}

/// A program as assembly, with its settings. As text, it can be saved in `fuzz/regressions/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// How to run it.
    pub settings: Settings,
    /// Whether it stays within its own objects, so that both frame models must agree.
    pub tame: bool,
    /// The program.
    pub assembly: String,
}

impl Case {
    /// The program as a file.
    pub fn file(&self) -> Result<Vec<u8>, text::SyntaxError> {
        Ok(text::assemble(&self.assembly)?.encode())
    }

    /// Whether the loader accepts it.
    pub fn loads(&self) -> bool {
        let config = self.settings.config(Backend::Interp);
        self.file()
            .is_ok_and(|file| Module::with_config(&file, &config).is_ok())
    }

    /// Makes every comparison that applies, and describes the first difference.
    pub fn check(&self) -> Result<(), String> {
        let file = self.file().map_err(|error| error.to_string())?;
        self.settings.compare_backends(&file)?;
        if self.tame {
            self.settings.compare_frame_models(&file)
        } else {
            Ok(())
        }
    }

    /// How many instructions its calls execute, counted by a trap at the start of each block. A
    /// block that faults counts whole.
    pub fn executed_instructions(&self) -> u64 {
        let is_instruction = |line: &&str| line.starts_with(|c: char| c.is_ascii_uppercase());
        let ends_block = |line: &str| {
            let opcode = line
                .split(' ')
                .next()
                .and_then(qvm_core::Opcode::from_mnemonic);
            opcode.is_none_or(|op| {
                op.is_branch() || op.is_terminator() || op == qvm_core::Opcode::Enter
            })
        };
        let lines = Vec::from_iter(self.assembly.lines());
        let mut counting = String::new();
        for block in lines.split_inclusive(|line| ends_block(line)) {
            let length = block.iter().copied().filter(is_instruction).count() as u32;
            if length > 0 && !block[0].starts_with("ENTER") {
                counting += &format!(
                    "CONST trap({})\nCALL\nPOP\n",
                    host::COUNT + length.min(host::MAX_COUNTED)
                );
            }
            counting += &(block.join("\n") + "\n");
        }
        let file = text::assemble(&counting)
            .expect("the same program")
            .encode();
        let settings = Settings {
            frame_model: FrameModel::Flat,
            ..self.settings
        };
        let run = settings
            .bounded(&file)
            .and_then(|settings| settings.run(&file, Backend::Interp));
        run.map_or(0, |(_, instance)| instance.state().instructions)
    }
}

const HEADER: &str = "; case:";

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings {
            frame_model,
            nan_branches,
            bounds,
            fuel,
            call_depth,
            interruptible,
            observable,
        } = self.settings;
        write!(
            f,
            "{HEADER} frames={frame_model} nans={nan_branches} bounds={bounds} fuel={fuel} "
        )?;
        writeln!(
            f,
            "depth={call_depth} interruptible={interruptible} observable={observable} tame={}",
            self.tame
        )?;
        f.write_str(&self.assembly)
    }
}

impl FromStr for Case {
    type Err = Box<dyn Error>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let header = text
            .lines()
            .find_map(|line| line.strip_prefix(HEADER))
            .unwrap_or_default();
        let mut case = Self {
            settings: Settings::default(),
            tame: false,
            assembly: text.to_owned(),
        };
        let settings = &mut case.settings;
        for setting in header.split_whitespace() {
            match setting.split_once('=') {
                Some(("frames", value)) => settings.frame_model = value.parse()?,
                Some(("nans", value)) => settings.nan_branches = value.parse()?,
                Some(("bounds", value)) => settings.bounds = value.parse()?,
                Some(("fuel", value)) => settings.fuel = value.parse()?,
                Some(("depth", value)) => settings.call_depth = value.parse()?,
                Some(("interruptible", value)) => settings.interruptible = value.parse()?,
                Some(("observable", value)) => settings.observable = value.parse()?,
                Some(("tame", value)) => case.tame = value.parse()?,
                _ => return Err(format!("unknown setting {setting:?}").into()),
            }
        }
        Ok(case)
    }
}
