use crate::sample::{self, MODULE};
use qvm_runtime::{Config, InstructionIndex};
use qvm_tools::Sources;
use std::{fs, path::PathBuf};

/// A copy of the `.asm` files, with each changed by `edit`.
fn edited(edit: impl Fn(&str) -> String) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in ["errors.asm", "helpers.asm", "traps.asm"] {
        let text = fs::read_to_string(sample::folder().join(name)).unwrap();
        fs::write(folder.path().join(name), edit(&text)).unwrap();
    }
    folder
}

fn open(paths: &[PathBuf]) -> Result<Sources, String> {
    Sources::open(paths, MODULE).map_err(|error| error.to_string())
}

#[test]
fn sources_name_what_the_map_file_names() {
    let (names, sources) = (sample::names(), sample::sources());
    assert_eq!(sources.functions(), names.functions());
    let layout = qvm_core::Layout::read(MODULE).unwrap();
    let named = |symbols: &qvm_tools::Symbols| {
        let variables = symbols.variables(&layout).into_iter();
        Vec::from_iter(variables.filter_map(|it| Some((it.name?, it.address))))
    };
    assert_eq!(named(&sources), named(&names));
}

#[test]
fn a_backtrace_shows_lines() {
    let mut instance = sample::instance(MODULE, Config::new());
    let error = instance.call(5, &[]).unwrap_err();
    let symbols = sample::sources();
    let shown = symbols
        .backtrace(error.fault().unwrap().backtrace())
        .to_string();
    let start = format!(
        " in descend+0 at {}",
        sample::line_with("int descend(int depth) {")
    );
    assert!(shown.lines().next().unwrap().ends_with(&start), "{shown}");
    assert!(shown.ends_with(&sample::line_with("case 5:")), "{shown}");
}

#[test]
fn files_may_come_in_any_order_twice_over_or_only_in_part() {
    let [errors, helpers] = ["errors.asm", "helpers.asm"].map(|name| sample::folder().join(name));
    let whole = open(&[sample::folder()]).unwrap();
    assert!(whole.is_complete());
    assert_eq!(open(&[helpers.clone(), errors.clone()]).unwrap(), whole);
    assert_eq!(open(&[errors, sample::folder()]).unwrap(), whole);
    let part = open(&[helpers]).unwrap();
    assert!(!part.is_complete() && part.line(InstructionIndex(0)).is_none());
    assert_eq!(part.files().len(), 1);
}

#[test]
fn files_that_windows_saved_are_the_same() {
    let folder = edited(|text| format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")));
    let path = folder.path();
    fs::rename(path.join("helpers.asm"), path.join("HELPERS.ASM")).unwrap();
    let sources = open(&[path.into()]).unwrap();
    assert!(sources.is_complete());
    assert_eq!(
        sources.variables(),
        open(&[sample::folder()]).unwrap().variables()
    );
}

#[test]
fn another_modules_file_is_passed_over_only_in_a_folder() {
    let folder = edited(str::to_owned);
    let other = folder.path().join("other.asm");
    fs::write(&other, "code\nproc vmMain 400 0\nendproc vmMain 400 0\n").unwrap();
    assert!(open(&[folder.path().into()]).unwrap().is_complete());
    let error = open(&[folder.path().into(), other]).unwrap_err();
    assert!(error.contains("other.asm is stale, or belongs to another module"));
}

#[test]
fn stale_files_are_refused_with_what_differs() {
    let code = format!("its code differs from {} on", sample::line_with("case 12:"));
    for (from, to, file, cause) in [
        ("CNSTI4 44\n", "CNSTI4 40\n", "errors.asm", &*code),
        (
            "byte 4 20\n",
            "byte 4 21\n",
            "helpers.asm",
            "limits differs",
        ),
        (
            "byte 1 98\n",
            "byte 1 66\n",
            "errors.asm",
            "a string or static variable differs",
        ),
        (
            "LABELV scores\nskip 40",
            "LABELV scores\nskip 44",
            "helpers.asm",
            "scores differs",
        ),
        (
            "ADDRGP4 after_scores",
            "ADDRGP4 scores",
            "helpers.asm",
            "its code is not in the module",
        ),
        (
            "ASGNP4\n",
            "ASGNP4\nnonsense\n",
            "errors.asm",
            "nothing that q3lcc writes",
        ),
    ] {
        let folder = edited(|text| text.replace(from, to));
        let error = open(&[folder.path().into()]).unwrap_err();
        assert!(error.contains(file) && error.contains(cause), "{error}");
    }
}

#[test]
fn a_folder_with_no_assembly_is_named() {
    let empty = tempfile::tempdir().unwrap();
    assert!(
        open(&[empty.path().into()])
            .unwrap_err()
            .ends_with("holds no .asm file")
    );
}
