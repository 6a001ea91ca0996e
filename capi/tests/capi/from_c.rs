use std::{env, fs, process::Command};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs gcc and pkg-config"]
fn the_example_runs_on_both_installed_libraries_and_under_address_sanitizer() {
    let prefix = tempfile::tempdir().unwrap();
    let built = env::current_exe().unwrap().with_file_name("");
    output(
        Command::new(format!("{CRATE}/install.sh"))
            .arg(prefix.path())
            .arg(built),
    );
    fs::write(prefix.path().join("game.qvm"), crate::game()).unwrap();
    let shell = |script: &str| {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script])
            .current_dir(&prefix)
            .env("CRATE", CRATE);
        output(shell.env("PKG_CONFIG_PATH", "lib/pkgconfig"))
    };
    assert_eq!(
        shell("pkg-config --modversion qvm").trim(),
        env!("CARGO_PKG_VERSION")
    );
    let shared = "$(pkg-config --cflags --libs qvm) -Wl,-rpath,lib";
    for flags in [
        format!("-O2 -D_FORTIFY_SOURCE=2 {shared}"),
        format!("-g -fsanitize=address,undefined -fno-sanitize-recover=all {shared}"),
        "-s lib/libqvm_capi.a -Wl,--as-needed $(pkg-config --static --cflags --libs qvm)".into(),
    ] {
        shell(&format!(
            "gcc -std=c11 -Wall -Wextra -Werror \"$CRATE/examples/engine.c\" {flags}"
        ));
        let printed = shell("./a.out game.qvm 0 0 1 2 0 3");
        let (before, fault) = printed.split_once("ERROR: a buffer of ").unwrap();
        let expected = "result 1\nresult 2\nargument 5\nresult 0\nERROR: cannot think\nresult 1\n";
        assert_eq!(before, expected);
        assert!(fault.contains("#0 instruction"), "{fault}");
    }
}

#[test]
#[ignore = "needs cbindgen 0.29"]
fn the_header_is_up_to_date() {
    let arguments = ["-c", "cbindgen.toml", "src/lib.rs"];
    let generated = output(Command::new("cbindgen").args(arguments).current_dir(CRATE));
    assert_eq!(generated, include_str!("../../include/qvm.h"));
}
