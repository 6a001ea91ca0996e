//! A C host that forks, and unloads the library.

use std::{env, fs, process::Command};

#[test]
#[ignore = "needs gcc"]
fn a_host_may_fork_and_unload_the_library_while_the_compiler_works() {
    let work = "CONST 4|CONST 4|LOAD4|LOAD4|CONST 3|MULI|STORE4|".repeat(5000);
    let source = format!("ENTER 8|spin: LOCAL 16|LOAD4|PUSH|NE spin|{work}PUSH|LEAVE 8");
    let image = qvm_runtime::text::assemble(&source.replace('|', "\n")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("m.qvm"), image.encode()).unwrap();
    let script = r#"gcc -Wall -Wextra -Werror -I"$CRATE/include" "$CRATE/tests/capi/hosts.c" -ldl
        ./a.out "$BUILT/libqvm_capi.so" < m.qvm"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(&folder);
    shell.env("CRATE", env!("CARGO_MANIFEST_DIR"));
    shell.env("BUILT", env::current_exe().unwrap().with_file_name(""));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
