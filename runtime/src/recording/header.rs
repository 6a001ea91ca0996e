//! The first frame of a recording or a snapshot: the module and the semantics that it was made with.

use crate::recording::stored::{Reader, StorageError};
use crate::{Config, Module};
use qvm_core::{
    Bounds, Builtin, FloatToInt, FrameModel, MemsetResult, NanBranches, TrapNumber, rules,
};
use serde::{Deserialize, Serialize};
use std::io::Read;

// A choice is stored as its position in one of these, so they may only grow at the end.
const FRAME_MODELS: &[FrameModel] = &[FrameModel::Private, FrameModel::Flat];
const NAN_BRANCHES: &[NanBranches] = &[
    NanBranches::Ieee,
    NanBranches::LegacyX86,
    NanBranches::Never,
    NanBranches::Ioquake3X86,
    NanBranches::Ioquake3Arm,
];
const BOUNDS: &[Bounds] = &[Bounds::Mask, Bounds::Fault];
const FLOAT_TO_INT: &[FloatToInt] = &[
    FloatToInt::Truncate,
    FloatToInt::Round,
    FloatToInt::Saturate,
    FloatToInt::RoundWide,
];
const MEMSET_RESULTS: &[MemsetResult] = &[MemsetResult::Zero, MemsetResult::Destination];

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Header {
    first: SinceVersion1,
    second: SinceVersion2,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SinceVersion1 {
    rules: u32,
    module_sha256: [u8; 32],
    frame_model: u8,
    nan_branches: u8,
    canonical_nans: bool,
    bounds: u8,
    fuel: bool,
    call_depth: u32,
    reentries: u32,
    builtins: Vec<(u32, u8)>,
}

/// The defaults are what every file of version 1 was made with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct SinceVersion2 {
    float_to_int: u8,
    memset_result: u8,
    builtin_fuel: bool,
}

fn position<T: PartialEq>(all: &[T], choice: T) -> u8 {
    let position = all.iter().position(|known| *known == choice);
    position.expect("every choice can be stored") as u8
}

fn choice<T: Copy>(all: &[T], position: u8) -> Result<T, StorageError> {
    let choice = all.get(usize::from(position));
    choice.copied().ok_or(StorageError::Damaged)
}

impl Header {
    pub fn of(module: &Module) -> Self {
        let config = module.program().config();
        let stored =
            |(number, builtin): (TrapNumber, _)| (number.0, position(Builtin::ALL, builtin));
        let first = SinceVersion1 {
            rules: rules::VERSION,
            module_sha256: module.sha256(),
            frame_model: position(FRAME_MODELS, config.frame_model),
            nan_branches: position(NAN_BRANCHES, config.nan_branches),
            canonical_nans: config.canonical_nans,
            bounds: position(BOUNDS, config.bounds),
            fuel: config.fuel,
            call_depth: config.limits.call_depth,
            reentries: config.limits.reentries,
            builtins: config.builtins.iter().map(stored).collect(),
        };
        let second = SinceVersion2 {
            float_to_int: position(FLOAT_TO_INT, config.float_to_int),
            memset_result: position(MEMSET_RESULTS, config.memset_result),
            builtin_fuel: config.builtin_fuel,
        };
        Self { first, second }
    }

    pub fn read(reader: &mut Reader<impl Read>) -> Result<Self, StorageError> {
        let (first, second) = reader.frame_with_note()?;
        let second = second.unwrap_or_default();
        Ok(Self { first, second })
    }

    pub fn is_of(&self, module: &Module) -> bool {
        self.first.module_sha256 == module.sha256()
    }

    /// Replaces the parts of `config` that change results.
    pub fn configure(&self, config: Config) -> Result<Config, StorageError> {
        let Self { first, second } = self;
        if first.rules > rules::VERSION {
            return Err(StorageError::TooNew(first.rules));
        }
        let mut limits = config.semantics.limits;
        limits.call_depth = first.call_depth;
        limits.reentries = first.reentries;
        let builtin = |&(number, builtin)| Ok((TrapNumber(number), choice(Builtin::ALL, builtin)?));
        let builtins: Result<_, StorageError> = first.builtins.iter().map(builtin).collect();
        Ok(config
            .frame_model(choice(FRAME_MODELS, first.frame_model)?)
            .nan_branches(choice(NAN_BRANCHES, first.nan_branches)?)
            .float_to_int(choice(FLOAT_TO_INT, second.float_to_int)?)
            .memset_result(choice(MEMSET_RESULTS, second.memset_result)?)
            .canonical_nans(first.canonical_nans)
            .bounds(choice(BOUNDS, first.bounds)?)
            .fuel(first.fuel)
            .builtin_fuel(second.builtin_fuel)
            .limits(limits)
            .builtins(builtins?))
    }
}
