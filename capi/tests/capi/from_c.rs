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
#[ignore = "needs gcc and CMake"]
fn cmake_finds_both_libraries_in_a_prefix_that_has_moved() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("game.qvm"), crate::game()).unwrap();
    let script = r#""$CRATE/install.sh" first "$BUILT"
        mv first 'second one'
        cmake -S "$CRATE/examples" -B build -DCMAKE_PREFIX_PATH="$PWD/second one" >&2
        cmake --build build >&2
        rm 'second one/lib/libqvm_capi.so'
        build/engine game.qvm 0
        rm -r 'second one'
        build/engine-static game.qvm 0"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(&folder);
    // Cargo's search path has the library too.
    shell.env("CRATE", CRATE).env_remove("LD_LIBRARY_PATH");
    shell.env("BUILT", env::current_exe().unwrap().with_file_name(""));
    assert_eq!(output(&mut shell), "result 1\nresult 1\n");
}

#[test]
#[ignore = "needs gcc and g++"]
fn the_engine_glue_carries_errors_out_of_nested_modules_and_keeps_code() {
    let source = "ENTER 16\nLOCAL 28\nLOAD4\nARG 8\nLOCAL 32\nLOAD4\nARG 12
        LOCAL 24\nLOAD4\nBCOM\nCALL\nLEAVE 16\n.data\n.word 0\n.lit\n.string \"hello\"";
    let folder = tempfile::tempdir().unwrap();
    let module = qvm_runtime::text::assemble(source).unwrap().encode();
    fs::write(folder.path().join("m.qvm"), module).unwrap();
    let script = r#"$COMPILER -Wall -Wextra -Werror -I"$CRATE/include" "$CRATE/tests/capi/glued.c" \
            -L"$BUILT" -Wl,-rpath,"$BUILT" -lqvm_capi
        sh -c 'echo $$ > id; PROCESS=$$ exec $QVM_TEST_RUNNER ./a.out < m.qvm'
        rm "/tmp/perf-$(cat id).map""#;
    let compilers = match env::var("QVM_TEST_CC") {
        Ok(cross_compiler) => vec![format!("{cross_compiler} -std=c99 -O2")],
        Err(_) => vec![
            "gcc -std=c99 -O2 -D_FORTIFY_SOURCE=2".into(),
            "gcc -g -fsanitize=undefined -fno-sanitize-recover=all".into(),
            "g++ -x c++".into(),
        ],
    };
    for compiler in compilers {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&folder);
        shell.env("COMPILER", compiler).env("CRATE", CRATE);
        shell.env("BUILT", env::current_exe().unwrap().with_file_name(""));
        let expected = "hello\nresult 1\nerror 2: hello 100%\n\
            error 1: a buffer of -1 bytes at 0x4 does not fit in guest memory (at instruction 10)\n\
            hello\nresult 1\njello\nresult 1\n";
        assert_eq!(output(&mut shell), expected);
    }
}

#[test]
#[ignore = "needs cbindgen 0.29"]
fn the_header_is_up_to_date() {
    let arguments = ["-c", "cbindgen.toml", "src/lib.rs"];
    let generated = output(Command::new("cbindgen").args(arguments).current_dir(CRATE));
    assert_eq!(generated, include_str!("../../include/qvm.h"));
}
