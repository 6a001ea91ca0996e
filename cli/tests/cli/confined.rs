//! Systems that forbid or ration what the JIT uses.

#![cfg(target_os = "linux")]

use crate::harness::{Folder, HELLO, assert_holds};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{fs, io};

/// Runs a command as systemd's `MemoryDenyWriteExecute` does. Gives its status and its messages.
fn without_executable_memory(mut command: Command) -> (Option<i32>, String) {
    let forbid = || {
        let flags = libc::c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN);
        // SAFETY: It takes only numbers.
        match unsafe { libc::prctl(libc::PR_SET_MDWE, flags, 0usize, 0usize, 0usize) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    // SAFETY: The closure makes one system call, and does not allocate.
    let output = unsafe { command.pre_exec(forbid) }.output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
#[ignore = "needs Linux 6.3"]
fn without_executable_memory_only_a_jit_that_is_named_is_an_error() {
    let folder = Folder::with_module(HELLO);
    folder.ok("run m.qvm --record m.rec");
    for line in ["run m.qvm", "run m.qvm --compilation eager", "replay m.rec"] {
        let (status, messages) = without_executable_memory(folder.command(line));
        assert_eq!(status, Some(0), "{messages}");
        assert_eq!(messages.matches("forbids executable memory").count(), 1);
    }
    for line in [
        "run m.qvm --backend jit",
        "diff m.qvm",
        "check m.qvm --compile",
    ] {
        let (status, messages) = without_executable_memory(folder.command(line));
        assert_eq!(status, Some(1), "{messages}");
        assert_holds(messages, "forbids executable memory");
    }
    let quiet = without_executable_memory(folder.command("run m.qvm --backend interp"));
    assert_eq!(quiet, (Some(0), String::new()));
}

fn shell(folder: &Folder, script: &str) -> String {
    let output = folder.shell(script).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_guards_shrink_under_a_cap_on_address_space() {
    let folder = Folder::with_module(HELLO);
    let script = r#"ulimit -v 400000; exec "$0" run m.qvm --backend jit --compilation lazy"#;
    assert_eq!(shell(&folder, script), folder.ok("run m.qvm").out);
}

#[test]
fn an_old_perf_map_is_replaced() {
    let folder = Folder::with_module(HELLO);
    let script = r#"echo $$; echo "1 1 stale" > /tmp/perf-$$.map
        exec "$0" run m.qvm --perf-map --compilation eager"#;
    let printed = shell(&folder, script);
    let path = format!("/tmp/perf-{}.map", printed.lines().next().unwrap());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    assert!(map.contains(" qvm:") && !map.contains("stale"), "{map}");
}

#[test]
fn the_default_runs_under_any_cap_that_the_interpreter_does() {
    // Its loop grows hot.
    let source = "ENTER 12\nagain: LOCAL 8\nLOCAL 8\nLOAD4\nCONST 1\nADD\nSTORE4
        LOCAL 8\nLOAD4\nCONST 200000\nLTI again\nPUSH\nLEAVE 12";
    let folder = Folder::with_module(source);
    let runs = |kind: &str, mebibytes: u32, options: &str| {
        let cap = format!("ulimit {kind} {}", mebibytes << 10);
        let script = format!(r#"({cap}; exec "$0" run m.qvm {options}) >&2; echo $?"#);
        shell(&folder, &script) == "0\n"
    };
    for kind in ["-v", "-d"] {
        let least = (1..400).find(|&cap| runs(kind, cap, "--backend interp"));
        for more in [1, 2, 4, 8, 12, 16, 32, 64, 128, 290, 320, 450] {
            let cap = least.unwrap() + more;
            assert!(runs(kind, cap, ""), "ulimit {kind} of {cap} MiB");
        }
    }
}
