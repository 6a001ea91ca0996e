//! A program with the way to run it.

use crate::{Settings, host};
use qvm_core::{NanBranches, Version};
use qvm_runtime::{Backend, FrameModel, Module, text};
use std::{error::Error, fmt, str::FromStr};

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
        let mut image = text::assemble(&self.assembly)?;
        // In version 1 that rule is only `legacy-x86`.
        if self.settings.rules.nan_branches == NanBranches::Ioquake3X86 {
            image.version = Version::V2;
        }
        Ok(image.encode())
    }

    /// Whether the loader accepts it.
    pub fn loads(&self) -> bool {
        let config = self.settings.config(Backend::Interp);
        self.file()
            .is_ok_and(|file| Module::with_config(&file, &config).is_ok())
    }

    /// Makes every comparison that applies, and describes the first difference. A program that does
    /// not load fails too.
    pub fn check(&self) -> Result<(), String> {
        let file = self.file().map_err(|error| error.to_string())?;
        let compared = self.settings.compare_backends_if_loaded(&file);
        compared.ok_or("the program does not load")??;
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
        let last_call = settings
            .bounded(&file)
            .and_then(|(_, mut calls)| calls.pop());
        last_call.map_or(0, |call| call.seen.instructions)
    }
}

const HEADER: &str = "; case:";

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings {
            frame_model,
            rules,
            builtin_fuel,
            bounds,
            fuel,
            call_depth,
            interruptible,
            observable,
            raw_nans,
            tiered,
            optimise,
            tier_seed,
            rollback,
        } = self.settings;
        write!(
            f,
            "{HEADER} frames={frame_model} nans={} ",
            rules.nan_branches
        )?;
        write!(
            f,
            "cvfi={} memset={} ",
            rules.float_to_int, rules.memset_result
        )?;
        write!(
            f,
            "bounds={bounds} fuel={fuel} builtin-fuel={builtin_fuel} "
        )?;
        write!(
            f,
            "depth={call_depth} interruptible={interruptible} observable={observable} "
        )?;
        write!(f, "raw-nans={raw_nans} tiered={tiered} ")?;
        write!(f, "tier-seed={tier_seed} optimise={optimise} ")?;
        writeln!(f, "rollback={rollback} tame={}", self.tame)?;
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
                Some(("nans", value)) => settings.rules.nan_branches = value.parse()?,
                Some(("cvfi", value)) => settings.rules.float_to_int = value.parse()?,
                Some(("memset", value)) => settings.rules.memset_result = value.parse()?,
                Some(("builtin-fuel", value)) => settings.builtin_fuel = value.parse()?,
                Some(("bounds", value)) => settings.bounds = value.parse()?,
                Some(("fuel", value)) => settings.fuel = value.parse()?,
                Some(("depth", value)) => settings.call_depth = value.parse()?,
                Some(("interruptible", value)) => settings.interruptible = value.parse()?,
                Some(("observable", value)) => settings.observable = value.parse()?,
                Some(("raw-nans", value)) => settings.raw_nans = value.parse()?,
                Some(("tiered", value)) => settings.tiered = value.parse()?,
                Some(("optimise", value)) => settings.optimise = value.parse()?,
                Some(("tier-seed", value)) => settings.tier_seed = value.parse()?,
                Some(("rollback", value)) => settings.rollback = value.parse()?,
                Some(("tame", value)) => case.tame = value.parse()?,
                _ => return Err(format!("unknown setting {setting:?}").into()),
            }
        }
        Ok(case)
    }
}
