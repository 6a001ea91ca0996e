//! Snapshots, recordings and lockstep, with a host that writes guest memory.

use crate::support::{assemble, configs, lazy};
use qvm_runtime::{
    Address, Backend, CallError, Caller, Config, FrameModel, Instance, Module, Replay, ReplayError,
    ReplayReport, Snapshot, StorageError, TrapNumber, TrapTable,
};
use std::io::{Read, Seek};
use std::time::Duration;

/// Command 0 adds trap 0's result and the words at 4 and 8 to the word at 0. Command 1 divides by
/// its argument, and command 2 never ends.
const COUNTER: &str =
    "ENTER 12 | LOCAL 20 | LOAD4 | CONST 1 | EQ divide | spin: LOCAL 20 | LOAD4 | CONST 2 | EQ spin
    CONST 0 | CONST 4 | ARG 8 | CONST trap(0) | CALL | CONST 0 | LOAD4 | ADD | CONST 4 | LOAD4 | ADD
    CONST 8 | LOAD4 | ADD | STORE4 | CONST 0 | LOAD4 | LEAVE 12
    divide: CONST 100 | LOCAL 24 | LOAD4 | DIVI | LEAVE 12 | .data | .word 1, 0, 0";

/// The state counts trap calls. The trap writes through its argument, and calls the guest again.
pub fn counter(config: &Config) -> Instance<i32> {
    let mut table = TrapTable::new();
    table.bind(
        TrapNumber(0),
        "next",
        |caller: &mut Caller<i32>, to: Address| {
            *caller.state_mut() += 1;
            let (mut memory, count) = caller.parts();
            memory.write(to, &count.to_le_bytes())?;
            let swallowed = caller.call(1, &[0]).is_err();
            Ok(caller.call(1, &[10])? + i32::from(swallowed))
        },
    );
    let config = config
        .clone()
        .canonical_nans(true)
        .fuel(true)
        .interruptible(true);
    Instance::new(
        &Module::with_config(&assemble(COUNTER), &config).unwrap(),
        &table,
        0,
    )
    .unwrap()
}

/// A run with every kind of event. Returns the final hash.
pub fn exercise(instance: &mut Instance<i32>) -> u64 {
    assert_eq!(instance.call(0, &[]).unwrap(), 13);
    instance.memory_mut().write(Address(8), &[100]).unwrap();
    assert_eq!(instance.call(0, &[]).unwrap(), 126);
    assert!(instance.call(1, &[0]).unwrap_err().fault().is_some());
    let saved = instance.snapshot();
    instance.reset();
    assert_eq!(instance.call(0, &[]).unwrap(), 15);
    instance.restore(&saved).unwrap();
    instance
        .set_timeout(Some(Duration::from_millis(5)))
        .unwrap();
    assert!(matches!(instance.call(2, &[]), Err(CallError::Fault(_))));
    instance.set_timeout(None).unwrap();
    assert_eq!(instance.call(0, &[]).unwrap(), 241);
    (0..600).for_each(|_| _ = instance.call(0, &[]).unwrap());
    assert_eq!(
        *instance.state(),
        604,
        "the host's side effects happen once"
    );
    instance.memory_hash()
}

fn record(config: &Config) -> (Vec<u8>, u64) {
    let (mut instance, mut file) = (counter(config), tempfile::tempfile().unwrap());
    instance.record(file.try_clone().unwrap()).unwrap();
    let hash = exercise(&mut instance);
    instance.finish_recording().unwrap();
    let mut bytes = Vec::new();
    file.rewind()
        .and_then(|()| file.read_to_end(&mut bytes))
        .unwrap();
    (bytes, hash)
}

pub fn replay(recording: &[u8], backend: Backend) -> Result<ReplayReport, ReplayError> {
    Replay::open(recording, &lazy(backend))?.run()
}

#[test]
fn a_recording_from_any_backend_replays_on_every_other() {
    for config in configs() {
        let (recording, hash) = record(&config);
        for &backend in Backend::ALL {
            let report = replay(&recording, backend).unwrap();
            assert_eq!(
                (
                    report.calls,
                    report.traps,
                    report.memory_hash,
                    report.cut_short
                ),
                (605, 604, hash, false)
            );
        }
    }
}

#[test]
fn a_recording_cut_short_replays_up_to_the_cut() {
    let (recording, _) = record(&lazy(Backend::Interp));
    let mut calls = 0;
    for length in (0..recording.len())
        .step_by(37)
        .chain([recording.len() - 1])
    {
        match replay(&recording[..length], Backend::Interp) {
            Ok(report) => {
                assert!(report.cut_short && report.calls >= calls);
                calls = report.calls;
            }
            Err(error) => {
                assert!(
                    calls == 0 && matches!(error, ReplayError::Storage(_)),
                    "{error}"
                )
            }
        }
    }
    assert_eq!(calls, 605);
}

#[test]
fn a_replay_says_how_the_last_recorded_call_ended() {
    for config in configs() {
        for (command, interrupted_calls) in [(0, 0), (1, 0), (2, 1)] {
            let (mut instance, mut file) = (counter(&config), tempfile::tempfile().unwrap());
            instance.record(file.try_clone().unwrap()).unwrap();
            if command == 2 {
                instance.interrupt_handle().unwrap().interrupt();
            }
            let error = instance.call(command, &[]).err();
            // Restoring a snapshot looks much like an interruption, on the tape.
            instance.restore(&instance.snapshot()).unwrap();
            instance.finish_recording().unwrap();
            file.rewind().unwrap();
            let report = Replay::open(file, &config).unwrap().run().unwrap();
            assert_eq!(report.interrupted_calls, interrupted_calls);
            assert_eq!(
                report.last_fault.as_ref(),
                error.as_ref().and_then(CallError::fault)
            );
        }
    }
}

/// The recording with its uncompressed frames changed.
fn tampered(recording: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut frames = Vec::new();
    flate2::read::GzDecoder::new(&recording[12..])
        .read_to_end(&mut frames)
        .unwrap();
    let at = frames
        .windows(from.len())
        .position(|window| window == from)
        .unwrap();
    frames[at..at + to.len()].copy_from_slice(to);
    let mut tampered = recording[..12].to_vec();
    flate2::read::GzEncoder::new(&frames[..], flate2::Compression::fast())
        .read_to_end(&mut tampered)
        .unwrap();
    tampered
}

#[test]
fn a_replay_names_the_first_difference() {
    let (recording, _) = record(&lazy(Backend::Interp));
    // The first trap's result, 11, and then the call's, 13, as postcard writes them.
    let changed = tampered(&recording, &[3, 22, 5, 0, 26], &[3, 24]);
    let message = replay(&changed, Backend::Jit).unwrap_err().to_string();
    assert_eq!(
        message,
        "mismatch in call 1 (command 0): expected the result 13, found the result 14"
    );
    let other_module = tampered(&recording, &[8, 100, 0, 0, 0], &[8, 101]);
    assert!(matches!(
        replay(&other_module, Backend::Jit),
        Err(ReplayError::Storage(StorageError::OtherModule))
    ));
}

/// Writes as a C engine does, through a pointer that it has kept.
fn write_unannounced(instance: &mut Instance<i32>, address: usize, byte: u8) {
    instance.memory_mut().all_for_writing(&(0..0))[address] = byte;
}

#[test]
fn lockstep_sees_writes_to_kept_buffers_between_calls() {
    let mut instance = counter(&lazy(Backend::Lockstep));
    instance.memory_mut().keep(&[(Address(8), 4)]).unwrap();
    for (byte, total) in [(100, 113), (50, 176)] {
        write_unannounced(&mut instance, 8, byte);
        assert_eq!(instance.call(0, &[]).unwrap(), total);
    }
}

#[cfg(feature = "jit")]
#[test]
fn lockstep_names_a_differing_address_and_its_writer_and_then_goes_on() {
    let mut instance = counter(&lazy(Backend::Lockstep));
    instance.call(0, &[]).unwrap();
    write_unannounced(&mut instance, 1, 1);
    let message = instance.call(1, &[5]).unwrap_err().to_string();
    let expected = "mismatch in call 2 (command 1): expected 0x0000010d at address 0x0, \
                    found 0x0000000d (at instruction 23 in fn_0)";
    assert_eq!(message, expected);
    assert_eq!(instance.call(0, &[]).unwrap(), 0x10d + 13);
}

#[test]
fn other_files_and_later_versions_are_refused() {
    assert_eq!(
        replay(b"QVMSNAP\n", Backend::Jit).unwrap_err().to_string(),
        "not a qvm recording"
    );
    assert!(
        replay(b"QVMTAPE\n\x09\0\0\0", Backend::Jit)
            .unwrap_err()
            .to_string()
            .contains("version 9")
    );
    let mut plain = crate::support::instance(&assemble(COUNTER), &lazy(Backend::Jit));
    assert!(matches!(
        plain.record(Vec::new()),
        Err(StorageError::NeedsCanonicalNans)
    ));
}

#[test]
fn a_snapshot_restores_only_its_own_module_and_frame_model() {
    let mut first = counter(&lazy(Backend::Jit));
    first.call(0, &[]).unwrap();
    let mut bytes = Vec::new();
    first.snapshot().write_to(&mut bytes).unwrap();
    let snapshot = Snapshot::read_from(&bytes[..]).unwrap();
    let mut second = counter(&lazy(Backend::Interp));
    second.memory_mut().write(Address(9000), b"stale").unwrap();
    second.restore(&snapshot).unwrap();
    assert_eq!(
        (second.memory_hash(), second.fuel()),
        (first.memory_hash(), first.fuel())
    );

    let mut private = counter(&lazy(Backend::Jit).frame_model(FrameModel::Private));
    assert!(matches!(
        private.restore(&snapshot),
        Err(StorageError::OtherFrameModel)
    ));
    let mut other =
        crate::support::instance(&assemble("ENTER 8 | PUSH | LEAVE 8"), &lazy(Backend::Jit));
    assert!(matches!(
        other.restore(&snapshot),
        Err(StorageError::OtherModule)
    ));
    assert!(matches!(
        Snapshot::read_from(&bytes[..bytes.len() - 1]),
        Err(StorageError::Truncated)
    ));
}

/// Every release must open these, so they are never regenerated.
#[test]
fn the_samples_of_format_version_1_open_whole() {
    let hash = u64::from_str_radix(include_str!("../data/sample-v1.hash").trim(), 16).unwrap();
    for &backend in Backend::ALL {
        let report = replay(include_bytes!("../data/sample-v1.recording"), backend).unwrap();
        assert_eq!(
            (report.calls, report.memory_hash, report.cut_short),
            (605, hash, false)
        );
        assert_eq!((report.interrupted_calls, report.last_fault), (1, None));
        let module =
            Module::with_config(include_bytes!("../data/sample.qvm"), &lazy(backend)).unwrap();
        let mut instance = Instance::new(&module, &TrapTable::new(), ()).unwrap();
        instance
            .restore(
                &Snapshot::read_from(&include_bytes!("../data/sample-v1.snapshot")[..]).unwrap(),
            )
            .unwrap();
        assert_eq!(instance.memory_hash(), hash);
    }
}

/// Adds up 2.75 as an integer and the result of memset, and 100 if a NaN takes NEF.
const RULE_BOUND: &str = "ENTER 20 | CONST 64 | ARG 8 | CONST 0 | ARG 12 | CONST 4 | ARG 16
    CONST trap(100) | CALL | CONST 2.75 | CVFI | ADD | CONST 0x7fc00000 | CONST 1.0 | NEF unequal
    LEAVE 20 | CONST 0 | unequal: CONST 100 | ADD | LEAVE 20";

/// Every release must open these, so they are never regenerated. Both are of one call of
/// [`RULE_BOUND`], with `never`, `round`, `destination`, and 7 fuel for built-ins.
#[test]
fn the_samples_of_format_version_2_keep_their_rules() {
    let snapshot = &include_bytes!("../data/sample-v2.snapshot")[..];
    let snapshot = Snapshot::read_from(snapshot).unwrap();
    for &backend in Backend::ALL {
        let config = snapshot.configure(lazy(backend)).unwrap();
        let mut instance = crate::support::instance(&assemble(RULE_BOUND), &config);
        instance.restore(&snapshot).unwrap();
        let report = replay(include_bytes!("../data/sample-v2.recording"), backend).unwrap();
        assert_eq!(
            (report.calls, report.memory_hash),
            (1, instance.memory_hash())
        );
        assert_eq!(
            (instance.call(0, &[]).unwrap(), instance.fuel()),
            (67, Some(5))
        );
    }
}

#[test]
fn a_snapshot_of_version_1_gives_its_own_frame_model() {
    let snapshot = &include_bytes!("../data/sample-v1.snapshot")[..];
    let config = Snapshot::read_from(snapshot)
        .unwrap()
        .configure(Config::new());
    let module = Module::with_config(include_bytes!("../data/sample.qvm"), &config.unwrap());
    let frame_model = module.unwrap().program().config().frame_model;
    assert_eq!(frame_model, FrameModel::Private);
}
