//! The committed inputs.

use qvm_fuzz::{Case, targets};
use std::{fs, panic, path::Path, path::PathBuf};

fn files(folder: &str) -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(folder)
        .read_dir()
        .expect(folder);
    let files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    assert!(!files.is_empty(), "{folder} is empty");
    files
}

#[test]
fn every_target_passes_its_corpus() {
    for (name, target) in targets::ALL {
        target(&[]);
        for file in files(&format!("corpus/{name}")) {
            let input = fs::read(&file).unwrap();
            assert!(
                panic::catch_unwind(|| target(&input)).is_ok(),
                "{}",
                file.display()
            );
        }
    }
}

#[test]
fn saved_programs_pass() {
    for file in files("regressions") {
        let case: Case = fs::read_to_string(&file).unwrap().parse().unwrap();
        assert!(case.loads(), "{} does not load", file.display());
        assert_eq!(case.check(), Ok(()), "{}", file.display());
    }
}
