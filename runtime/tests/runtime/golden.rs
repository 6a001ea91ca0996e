//! What the optimiser makes of small inputs, so that a lost optimisation shows as a diff.
//!
//! Each `tests/golden/NAME.asm` has its IR in `NAME.ir`. Set `QVM_BLESS=1` to rewrite those.

#![cfg(feature = "jit")]

use crate::support::{assemble, lazy};
use qvm_runtime::{Backend, FrameModel, InstructionIndex, Listing, Module};
use std::{fs, path::Path};

#[test]
fn the_optimised_ir_is_as_recorded() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let sources = Vec::from_iter(
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "asm")),
    );
    assert!(!sources.is_empty());
    for path in sources {
        let file = assemble(&fs::read_to_string(&path).unwrap());
        let listing = |model: &FrameModel| {
            let module =
                Module::with_config(&file, &lazy(Backend::Jit).frame_model(*model)).unwrap();
            format!(
                "; {model} frames\n{}",
                module.listing(InstructionIndex(0), Listing::Ir).unwrap()
            )
        };
        let found = Vec::from_iter(FrameModel::ALL.iter().map(listing)).join("\n");
        if std::env::var_os("QVM_BLESS").is_some() {
            fs::write(path.with_extension("ir"), &found).unwrap();
        }
        let recorded = fs::read_to_string(path.with_extension("ir")).unwrap();
        assert!(found == recorded, "{} now gives:\n{found}", path.display());
    }
}
