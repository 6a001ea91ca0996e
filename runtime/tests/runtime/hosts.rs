//! Hosts that fork, handle signals or cap their memory. An emulator does none of that faithfully.

#![cfg(all(feature = "jit", target_os = "linux", target_arch = "x86_64"))]

use crate::support::{assemble, into_fault, traps};
use qvm_runtime::{
    Backend, Caller, Compilation, Config, FaultKind, Instance, Module, TrapNumber, TrapTable,
};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, panic, thread};

/// Command 0 returns 7, and any other loops for ever, after trap 2.
const SOURCE: &str = "ENTER 8|LOCAL 16|LOAD4|PUSH|NE long|CONST 7|LEAVE 8
    long: CONST trap(2)|CALL|POP|again: CONST again|JUMP";

const TIMEOUT: Duration = Duration::from_millis(2);

/// Whether this process runs only that test. If not, one that does is run, and must pass.
fn is_alone(test: &str) -> bool {
    const MARK: &str = "QVM_TEST_IS_ALONE";
    if env::var_os(MARK).is_some() {
        return true;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &format!("hosts::{test}"), "--nocapture"]);
    let output = command.env(MARK, "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains(" 1 passed"), "{output:?}");
    false
}

fn module(config: Config) -> Module {
    Module::with_config(&assemble(SOURCE), &config.interruptible(true)).unwrap()
}

fn timed<S>(module: &Module, table: &TrapTable<S>, state: S) -> Instance<S> {
    let mut instance = Instance::new(module, table, state).unwrap();
    instance.set_timeout(Some(TIMEOUT)).unwrap();
    instance
}

fn assert_times_out<S>(instance: &mut Instance<S>) {
    let fault = into_fault(instance.call(1, &[]).unwrap_err());
    assert_eq!(*fault.kind(), FaultKind::Interrupted);
}

/// Gives 0 in the child, which is killed if it hangs.
fn fork() -> libc::pid_t {
    // SAFETY: No other test is running, and the runtime's threads are what is being tested.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
        }
        child
    }
}

fn finish_child(work: impl FnOnce()) -> ! {
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(work));
    // SAFETY: It takes only a number.
    unsafe { libc::_exit(outcome.is_err().into()) }
}

fn assert_succeeds(child: libc::pid_t) {
    let mut status = 0;
    // SAFETY: It writes only the status.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0);
}

#[test]
fn a_child_goes_on_whatever_our_threads_were_doing() {
    if !is_alone("a_child_goes_on_whatever_our_threads_were_doing") {
        return;
    }
    for (round, &when) in Compilation::ALL.iter().cycle().take(40).enumerate() {
        let module = module(Config::new().compilation(when));
        let mut instance = Instance::new(&module, &traps(), Vec::new()).unwrap();
        let mut other = timed(&module, &traps(), Vec::new());
        // The compiler is asked for code at some point in these calls.
        for _ in 0..20 * round {
            assert_eq!(instance.call(0, &[]).unwrap(), 7);
        }
        let child = fork();
        if child == 0 {
            finish_child(move || {
                while module.compiled_functions() == 0 {
                    assert_eq!(instance.call(0, &[]).unwrap(), 7);
                }
                assert_times_out(&mut other);
                assert_eq!(module.compile_all(), Ok(1));
            });
        }
        assert_succeeds(child);
        assert_times_out(&mut other);
    }
}

#[test]
fn a_call_that_forks_in_a_trap_times_out_in_both_processes() {
    if !is_alone("a_call_that_forks_in_a_trap_times_out_in_both_processes") {
        return;
    }
    let mut table = TrapTable::new();
    table.bind(TrapNumber(2), "fork", |caller: &mut Caller<libc::pid_t>| {
        *caller.state_mut() = fork();
        Ok(0)
    });
    let mut instance = timed(&module(Config::new()), &table, -1);
    instance.set_timeout(Some(50 * TIMEOUT)).unwrap();
    while *instance.state() < 0 {
        assert_times_out(&mut instance);
    }
    match *instance.state() {
        0 => finish_child(|| drop(instance)),
        child => assert_succeeds(child),
    }
}

/// The signals that the thread with this name blocks, once it has named itself.
fn blocked_by(name: &str) -> u64 {
    loop {
        for task in fs::read_dir("/proc/self/task").unwrap() {
            let status = fs::read_to_string(task.unwrap().path().join("status")).unwrap();
            if status.starts_with(&format!("Name:\t{name}\n")) {
                let mask = status
                    .lines()
                    .find_map(|line| line.strip_prefix("SigBlk:\t"));
                return u64::from_str_radix(mask.unwrap(), 16).unwrap();
            }
        }
        thread::yield_now();
    }
}

#[test]
fn our_threads_block_all_signals_but_faults() {
    if !is_alone("our_threads_block_all_signals_but_faults") {
        return;
    }
    let module = module(Config::new());
    let mut instance = timed(&module, &traps(), Vec::new());
    while module.compiled_functions() == 0 {
        assert_times_out(&mut instance);
    }
    for name in ["qvm-compile", "qvm-timeout"] {
        let is_blocked = |signal: i32| blocked_by(name) >> (signal - 1) & 1 == 1;
        let sent = [
            libc::SIGTERM,
            libc::SIGINT,
            libc::SIGHUP,
            libc::SIGALRM,
            libc::SIGRTMAX(),
        ];
        assert!(sent.into_iter().all(is_blocked), "{name}");
        let faults = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
        assert!(!faults.into_iter().any(is_blocked), "{name}");
    }
    let own = fs::read_to_string("/proc/thread-self/status").unwrap();
    assert!(own.contains("SigBlk:\t0000000000000000"), "{own}");
}

/// Caps the process's data at what it has now, and this much more.
fn leave_mebibytes(mebibytes: u64) {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let used = status.lines().find_map(|line| line.strip_prefix("VmData:"));
    let used: u64 = used.unwrap().trim_end_matches("kB").trim().parse().unwrap();
    let cap = libc::rlimit {
        rlim_cur: (used << 10) + (mebibytes << 20),
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: It only reads the cap.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &cap) }, 0);
}

#[test]
fn the_jit_does_without_whatever_a_cap_has_no_room_for() {
    if !is_alone("the_jit_does_without_whatever_a_cap_has_no_room_for") {
        return;
    }
    let compiled_by_running = |instance: &mut Instance<Vec<u8>>| {
        for _ in 0..5000 {
            assert_eq!(instance.call(0, &[]).unwrap(), 7);
        }
        instance.module().compiled_functions()
    };
    let instance = |module: &Module| Instance::new(module, &traps(), Vec::new()).unwrap();

    // This is enough for code, but not for a thread, so the calls do the compiling.
    leave_mebibytes(350);
    assert_eq!(
        compiled_by_running(&mut instance(&module(Config::new()))),
        1
    );
    let loaded_before = module(Config::new());
    let mut made_before = instance(&module(Config::new()));

    leave_mebibytes(2);
    assert_eq!(compiled_by_running(&mut made_before), 0);
    assert_eq!(compiled_by_running(&mut instance(&loaded_before)), 0);
    let loaded_after = module(Config::new());
    assert_eq!(loaded_after.backend(), Backend::Interp);
    assert!(loaded_after.jit_refusal().is_some());
    assert_eq!(compiled_by_running(&mut instance(&loaded_after)), 0);
}
