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
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_qvm")]);
    let output = command.current_dir(folder.path()).output().unwrap();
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
