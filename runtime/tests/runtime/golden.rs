//! What the compiler makes of small inputs, so that a lost optimisation shows as a diff.
//!
//! Each pass has a folder in `tests/golden/`, where `NAME.asm` has its result in `NAME.ir` or
//! `NAME.clif`. Set `QVM_BLESS=1` to rewrite those.

#![cfg(feature = "jit")]

use crate::support::{assemble, lazy};
use qvm_runtime::{Backend, Config, FrameModel, InstructionIndex, Listing, Module, Optimisation};
use std::{fs, path::Path};

/// The first function under each frame model.
fn list(source: &str, config: &Config, listing: Listing) -> String {
    let file = assemble(source);
    let under = |&model: &FrameModel| {
        let module = Module::with_config(&file, &config.clone().frame_model(model)).unwrap();
        let text = module.listing(InstructionIndex(0), listing).unwrap();
        // The calling convention is named for the system.
        let text = text.replace("apple_aarch64", "system_v");
        format!("; {model} frames\n{text}")
    };
    Vec::from_iter(FrameModel::ALL.iter().map(under)).join("\n")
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
    inlining flow threading unrolling forward merge loops arithmetic addresses memory bulk cleanup
    evidence selects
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
