//! The flight recorder, and the limit on a recording's size.

use crate::storage::{counter, exercise, replay};
use crate::support::{assemble, configs, lazy};
use qvm_runtime::{
    Address, Backend, Caller, FaultKind, Instance, Module, ReplayReport, StorageError, TrapNumber,
    TrapTable,
};
use std::io::{Read, Seek};

fn saved<S>(instance: &mut Instance<S>) -> ReplayReport {
    let mut recording = Vec::new();
    instance.save_flight(&mut recording).unwrap();
    let report = replay(&recording, Backend::Interp).unwrap();
    assert_eq!(report.memory_hash, instance.memory_hash());
    assert!(!report.cut_short);
    report
}

#[test]
fn a_flight_that_fits_is_all_kept() {
    for config in configs() {
        let mut instance = counter(&config);
        instance.start_flight_recorder(1 << 20).unwrap();
        exercise(&mut instance);
        let report = saved(&mut instance);
        assert_eq!((report.calls, report.interrupted_calls), (605, 1));
    }
}

#[test]
fn only_the_latest_calls_are_kept_whenever_they_are_saved() {
    let mut instance = counter(&lazy(Backend::Interp));
    instance.start_flight_recorder(4000).unwrap();
    let mut kept = Vec::new();
    for call in 0..200_u8 {
        instance.call(0, &[]).unwrap();
        instance.memory_mut().write(Address(8), &[call]).unwrap();
        kept.push(saved(&mut instance).calls);
    }
    let (fewest, most) = (kept[100..].iter().min(), kept.iter().max());
    let (fewest, most) = (*fewest.unwrap(), *most.unwrap());
    assert!(fewest >= 10 && most <= 2 * fewest + 2, "{kept:?}");

    instance.call(1, &[0]).unwrap_err();
    let fault = saved(&mut instance).last_fault.unwrap();
    assert_eq!(*fault.kind(), FaultKind::DivisionByZero);
}

#[test]
fn a_call_that_is_too_long_to_keep_goes_on() {
    // It makes as many traps as its command says, and then divides by its argument.
    let source = "ENTER 8 | again: CONST 0 | CONST 0 | LOAD4 | CONST trap(0) | CALL | ADD | STORE4
        LOCAL 16 | LOCAL 16 | LOAD4 | CONST 1 | SUB | STORE4 | LOCAL 16 | LOAD4 | CONST 0 | GTI again
        CONST 8 | LOCAL 20 | LOAD4 | DIVI | LEAVE 8";
    let mut table = TrapTable::new();
    table.bind(TrapNumber(0), "one", |_: &mut Caller<()>| Ok(1));
    for config in configs() {
        let module = Module::with_config(&assemble(source), &config.canonical_nans(true)).unwrap();
        let mut instance = Instance::new(&module, &table, ()).unwrap();
        instance.start_flight_recorder(4000).unwrap();
        for traps in [3, 5000, 4] {
            assert_eq!(instance.call(traps, &[2]).unwrap(), 4);
        }
        let report = saved(&mut instance);
        assert_eq!((report.calls, report.traps, report.fault_count), (1, 4, 0));

        instance.call(5000, &[0]).unwrap_err();
        let fault = saved(&mut instance).last_fault.unwrap();
        assert_eq!(fault.backtrace().frames().len(), 1);
    }
}

#[test]
fn saving_needs_a_flight_recorder() {
    let mut instance = counter(&lazy(Backend::Interp));
    instance.start_flight_recorder(4000).unwrap();
    instance.record(Vec::new()).unwrap();
    let refusal = instance.save_flight(Vec::new());
    assert!(matches!(refusal, Err(StorageError::NoFlightRecorder)));
}

#[test]
fn a_recording_is_closed_whole_at_its_limit() {
    let (mut instance, mut file) = (
        counter(&lazy(Backend::Interp)),
        tempfile::tempfile().unwrap(),
    );
    instance
        .record_at_most(file.try_clone().unwrap(), 10_000)
        .unwrap();
    let mut calls = 0;
    while !instance.is_recording_full() {
        instance.call(0, &[]).unwrap();
        calls += 1;
    }
    let hash = instance.memory_hash();
    instance.call(0, &[]).unwrap();
    instance.finish_recording().unwrap();

    let mut recording = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut recording).unwrap();
    assert!((10_000..20_000).contains(&recording.len()));
    let report = replay(&recording, Backend::Interp).unwrap();
    assert_eq!((report.calls, report.memory_hash), (calls, hash));
    assert!(!report.cut_short);
}
