//! What the compiler makes of small inputs, so that a lost optimisation shows as a diff.
//!
//! Each pass has a folder in `tests/golden/`, where `NAME.asm` has its result in `NAME.ir` or
//! `NAME.clif`. Set `QVM_BLESS=1` to rewrite those. A profile must be too short to make code hot.

#![cfg(feature = "jit")]

use crate::support::{assemble, instance, lazy};
use qvm_runtime::{
    Backend, Compilation, Config, FrameModel, InstructionIndex, Listing, Optimisation,
};
use std::{fs, path::Path};

/// How a source says that it is to be run first, with each of these commands.
const PROFILED: &str = "; Profiled with:";

/// The first function under each frame model.
fn list(source: &str, config: &Config, listing: Listing) -> String {
    let file = assemble(source);
    let commands = source.lines().find_map(|line| line.strip_prefix(PROFILED));
    let config = match commands {
        Some(_) => config.clone().compilation(Compilation::Tiered),
        None => config.clone(),
    };
    let under = |model: FrameModel| {
        let mut instance = instance(&file, &config.clone().frame_model(model));
        for command in commands.unwrap_or_default().split_whitespace() {
            instance.call(command.parse().unwrap(), &[]).unwrap();
        }
        let module = instance.module();
        let text = module.listing(InstructionIndex(0), listing).unwrap();
        // The calling convention is named for the system.
        let text = text.replace("apple_aarch64", "system_v");
        format!("; {model} frames\n{text}")
    };
    [FrameModel::Private, FrameModel::Flat]
        .map(under)
        .join("\n")
}

fn compare(pass: &str, config: &Config, listing: Listing) {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let mut compared = 0;
    for entry in golden.join(pass).read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "asm") {
            continue;
        }
        let found = list(&fs::read_to_string(&path).unwrap(), config, listing);
        let result = path.with_extension(listing.to_string());
        if std::env::var_os("QVM_BLESS").is_some() {
            fs::write(&result, &found).unwrap();
        }
        let recorded = fs::read_to_string(&result).unwrap();
        assert!(found == recorded, "{} now gives:\n{found}", path.display());
        compared += 1;
    }
    assert!(compared > 0);
}

macro_rules! passes {
    ($($pass:ident)*) => {$(
        #[test]
        fn $pass() {
            compare(stringify!($pass), &lazy(Backend::Jit), Listing::Ir);
        }
    )*};
}

passes! {
    plan inlining switches flow threading inversion unrolling forward merge loops arithmetic
    addresses pointers locals memory temporaries bulk sinking cleanup evidence selects order
}

#[test]
fn frugal() {
    let config = lazy(Backend::Jit).optimise(Optimisation::None);
    compare("frugal", &config, Listing::Ir);
}

#[test]
fn emit() {
    compare("emit", &lazy(Backend::Jit), Listing::Clif);
}
