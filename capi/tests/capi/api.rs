#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each test calls the API as C would"
)]

use qvm_capi::*;
use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};

type Handler = dyn Fn(*mut QvmInstance, *mut isize) -> isize;

unsafe extern "C" fn callback(vm: *mut QvmInstance, user: *mut c_void, args: *mut isize) -> isize {
    unsafe { (*user.cast::<&Handler>())(vm, args) }
}

fn error() -> String {
    unsafe { CStr::from_ptr(qvm_last_error()) }
        .to_str()
        .unwrap()
        .into()
}

fn load(options: &[(&CStr, &CStr)]) -> Result<*mut QvmModule, QvmStatus> {
    load_file(&crate::game(), options)
}

fn load_file(file: &[u8], options: &[(&CStr, &CStr)]) -> Result<*mut QvmModule, QvmStatus> {
    let (mut config, mut module) = (null_mut(), null_mut());
    let status = unsafe {
        qvm_config_new(&raw mut config);
        let mut statuses = options
            .iter()
            .map(|(name, value)| qvm_config_set(config, name.as_ptr(), value.as_ptr()));
        statuses
            .find(|&status| status != QvmStatus::Ok)
            .unwrap_or_else(|| {
                qvm_module_load(file.as_ptr().cast(), file.len(), config, &raw mut module)
            })
    };
    unsafe { qvm_config_free(config) };
    if status == QvmStatus::Ok {
        Ok(module)
    } else {
        Err(status)
    }
}

fn instance(options: &[(&CStr, &CStr)], handler: &&Handler) -> *mut QvmInstance {
    instance_of(load(options).unwrap(), handler)
}

fn instance_of(module: *mut QvmModule, handler: &&Handler) -> *mut QvmInstance {
    let mut vm = null_mut();
    let user = std::ptr::from_ref(handler).cast_mut().cast();
    unsafe {
        assert_eq!(
            qvm_instance_new(module, Some(callback), user, &raw mut vm),
            QvmStatus::Ok
        );
        qvm_module_free(module);
    }
    vm
}

fn call(vm: *mut QvmInstance, command: i32) -> Result<i32, QvmStatus> {
    let mut result = 0;
    match unsafe { qvm_call(vm, command, null(), 0, &raw mut result) } {
        QvmStatus::Ok => Ok(result),
        status => Err(status),
    }
}

const IGNORE: &Handler = &|_, _| 0;
const LOCKSTEP: &[(&CStr, &CStr)] = &[(c"backend", c"lockstep")];

#[test]
fn the_jit_can_be_trusted_less() {
    let module = load(&[(c"optimise", c"none"), (c"relayout", c"false")]).unwrap();
    unsafe { qvm_module_free(module) };
    assert_eq!(load(&[(c"optimise", c"most")]), Err(QvmStatus::Misuse));
    assert!(error().ends_with("full, none"));
}

/// Trap 9 is no longer `G_ARGV`, but has its buffer in the same place.
const DIALECT: &str = r#"format = 1
name = "mine"
[qagame.traps]
9 = "G_MOTD(language: int, text: out text[size], size: int) -> void"
211 = { trap = "G_ROOT", as = "TRAP_SQRT" }
"#;

#[test]
fn a_dialects_file_gives_the_traps_and_built_ins() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.toml");
    std::fs::write(&path, DIALECT).unwrap();
    let path = CString::new(path.to_str().unwrap()).unwrap();
    let handler: &Handler = &|vm, args| unsafe {
        match (qvm_translate(vm, args, 0), *args) {
            (QvmStatus::Ok, 9) => (*args.add(2) as *mut [u8; 3]).write(*b"hi\0"),
            (QvmStatus::Ok, 0) => return CStr::from_ptr(*args.add(1) as _).count_bytes() as isize,
            _ => {}
        }
        -1
    };
    let vm = instance(&[(c"dialect", &path)], &handler);
    assert_eq!(call(vm, 1), Ok(2));
    assert_eq!(call(vm, 2), Ok(0), "the root of 0, with no callback");
    assert_eq!(call(vm, 3), Err(QvmStatus::Fault));
    unsafe { qvm_instance_free(vm) };
}

#[test]
fn a_dialects_text_is_checked() {
    let mut config = null_mut();
    unsafe { qvm_config_new(&raw mut config) };
    let describe = |text: &str| unsafe {
        qvm_config_describe_dialect(config, text.as_ptr().cast(), text.len())
    };
    assert_eq!(describe(DIALECT), QvmStatus::Ok);
    assert_eq!(
        describe(&DIALECT.replace("[size]", "[room]")),
        QvmStatus::Misuse
    );
    assert_eq!(error(), "dialect: line 4: no argument is called room");
    unsafe { qvm_config_free(config) };
}

#[test]
fn options_and_limits_are_checked() {
    assert_eq!(load(&[(c"speed", c"1")]), Err(QvmStatus::Misuse));
    assert_eq!(error(), "speed: there is no such option");
    assert_eq!(load(&[(c"module", c"game")]), Err(QvmStatus::Misuse));
    assert!(error().ends_with("qagame, cgame, ui, custom"));
    assert_eq!(
        load(&[(c"max-memory-bytes", c"65536")]),
        Err(QvmStatus::Refused)
    );
    assert_eq!(
        load(&[(c"max-function-branches", c"0")]),
        Err(QvmStatus::Refused)
    );
}

#[test]
fn null_and_surplus_arguments_are_misuse() {
    let vm = instance(&[], &IGNORE);
    unsafe {
        assert_eq!(
            qvm_module_load(null(), 4, null(), &mut null_mut()),
            QvmStatus::Misuse
        );
        assert_eq!(
            qvm_instance_new(null(), None, null_mut(), null_mut()),
            QvmStatus::Misuse
        );
        assert_eq!(call(null_mut(), 0), Err(QvmStatus::Misuse));
        assert_eq!(
            qvm_call(vm, 0, [0; 13].as_ptr(), 13, null_mut()),
            QvmStatus::Misuse
        );
        assert_eq!(qvm_abort(vm, null()), QvmStatus::Misuse);
        assert_eq!(qvm_set_fuel(vm, 1), QvmStatus::Misuse);
        assert!(qvm_readable(vm, 0, -1).is_null() && qvm_string(null_mut(), 0).is_null());
        assert_eq!(call(vm, 0), Ok(1));
        qvm_instance_free(vm);
        qvm_instance_free(null_mut());
    }
}

#[test]
fn fuel_and_timeouts_stop_a_call() {
    let vm = instance(&[(c"fuel", c"true"), (c"interruptible", c"true")], &IGNORE);
    unsafe { qvm_set_fuel(vm, 1000) };
    assert_eq!(call(vm, 4), Err(QvmStatus::Fault));
    assert!(error().starts_with("out of fuel"));
    unsafe { (qvm_set_fuel(vm, u64::MAX), qvm_set_timeout(vm, 20)) };
    assert_eq!(call(vm, 4), Err(QvmStatus::Fault));
    assert!(error().starts_with("interrupted"));
    unsafe { qvm_instance_free(vm) };
}

#[test]
fn a_bad_pointer_faults_the_call_whatever_the_callback_returns() {
    let handler: &Handler = &|vm, args| unsafe {
        assert!(qvm_writable(vm, *args.add(2), *args.add(3)).is_null());
        assert_eq!(qvm_reset(vm), QvmStatus::Misuse);
        assert_eq!(call(vm, 0), Err(QvmStatus::Fault));
        7
    };
    let vm = instance(&[], &handler);
    assert_eq!(call(vm, 3), Err(QvmStatus::Fault));
    assert!(error().contains("does not fit in guest memory"));
    assert_eq!(call(vm, 0), Ok(1));
    unsafe { qvm_instance_free(vm) };
}

#[test]
fn a_nested_callback_may_free_its_instance() {
    let handler: &Handler = &|vm, args| unsafe {
        match *args {
            211 => assert_eq!(call(vm, 7), Err(QvmStatus::Aborted)),
            _ => qvm_instance_free(vm),
        }
        0
    };
    assert_eq!(call(instance(&[], &handler), 2), Err(QvmStatus::Aborted));
    assert_eq!(error(), "the instance was freed");
}

#[test]
#[cfg(feature = "jit")]
fn lockstep_sees_only_declared_writes() {
    let vm = instance(LOCKSTEP, &IGNORE);
    unsafe {
        let calls = qvm_writable(vm, 0, 4).cast::<i32>();
        *calls = 10;
        assert_eq!(call(vm, 0), Ok(11));
        *calls = 20;
        assert_eq!(call(vm, 0), Err(QvmStatus::Mismatch));
        qvm_keep(
            vm,
            &QvmBuffer {
                address: 0,
                length: 4,
            },
            1,
        );
        for count in [30, 40] {
            *calls = count;
            assert_eq!(call(vm, 0), Ok(count + 1));
        }
        qvm_instance_free(vm);
    }
}

#[test]
fn translated_writes_are_recorded() {
    let handler: &Handler = &|vm, args| unsafe {
        assert_eq!(qvm_translate(vm, args, 0), QvmStatus::Ok);
        match *args {
            9 => (*args.add(2) as *mut [u8; 3]).write(*b"hi\0"),
            _ => return CStr::from_ptr(*args.add(1) as *const _).count_bytes() as isize,
        }
        0
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = CString::new(file.path().to_str().unwrap()).unwrap();
    let vm = instance(LOCKSTEP, &handler);
    unsafe {
        assert_eq!(qvm_record(vm, path.as_ptr()), QvmStatus::Ok);
        assert_eq!(call(vm, 1), Ok(2));
        assert_eq!(qvm_record(vm, null()), QvmStatus::Ok);
        qvm_instance_free(vm);
    }
    let replay = qvm_runtime::Replay::open(file, &qvm_runtime::Config::new()).unwrap();
    assert_eq!(replay.run().unwrap().calls, 1);
}

#[test]
fn a_recording_replaces_only_a_finished_recording() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = CString::new(file.path().to_str().unwrap()).unwrap();
    let (first, second) = (instance(LOCKSTEP, &IGNORE), instance(LOCKSTEP, &IGNORE));
    std::fs::write(&file, crate::game()).unwrap();
    unsafe {
        assert_eq!(qvm_record(first, path.as_ptr()), QvmStatus::System);
        assert!(error().ends_with("is not a recording"));
        assert_eq!(std::fs::read(&file).unwrap(), crate::game());

        std::fs::write(&file, "").unwrap();
        assert_eq!(qvm_record(first, path.as_ptr()), QvmStatus::Ok);
        assert_eq!(qvm_record(second, path.as_ptr()), QvmStatus::System);
        assert!(error().ends_with("another instance is recording to it"));
        assert_eq!(qvm_record(first, path.as_ptr()), QvmStatus::Ok);
        qvm_instance_free(first);
        assert_eq!(qvm_record(second, path.as_ptr()), QvmStatus::Ok);
        qvm_instance_free(second);
    }
    let replay = qvm_runtime::Replay::open(file, &qvm_runtime::Config::new()).unwrap();
    assert!(!replay.run().unwrap().cut_short);
}

#[test]
fn a_named_dialect_decides_the_rules_that_no_option_does() {
    let source = "ENTER 8\nCONST 2.75\nCVFI\nLEAVE 8";
    let file = qvm_runtime::text::assemble(source).unwrap().encode();
    let (old, truncate) = ((c"dialect", c"q3-1.16"), (c"float-to-int", c"truncate"));
    for (options, expected) in [(&[][..], 2), (&[old], 3), (&[truncate, old], 2)] {
        let vm = instance_of(load_file(&file, options).unwrap(), &IGNORE);
        assert_eq!(call(vm, 0), Ok(expected));
        unsafe { qvm_instance_free(vm) };
    }
}

#[test]
fn pointers_can_come_checked_or_translated() {
    for (pointers, is_translated) in [(c"checked", false), (c"host", true)] {
        let handler: &Handler = &move |vm, args| unsafe {
            let base = if is_translated {
                0
            } else {
                qvm_memory(vm, null_mut()) as isize
            };
            let pointer = |position| (base + *args.add(position)) as *mut [u8; 3];
            match *args {
                9 => pointer(2).write(*b"hi\0"),
                0 => return CStr::from_ptr(pointer(1).cast()).count_bytes() as isize,
                211 => return call(vm, 7).unwrap_or(0) as isize,
                _ => _ = qvm_abort(vm, pointer(1).cast()),
            }
            0
        };
        // By the handler, from generated code, and by the handler from there.
        for way in [
            (c"backend", c"interp"),
            (c"compilation", c"lazy"),
            LOCKSTEP[0],
        ] {
            let vm = instance(&[(c"pointers", pointers), way], &handler);
            assert_eq!(call(vm, 1), Ok(2));
            assert_eq!(call(vm, 3), Err(QvmStatus::Fault));
            assert!(error().contains("does not fit in guest memory"));
            assert_eq!(call(vm, 2), Err(QvmStatus::Aborted));
            assert_eq!(error(), "cannot think");
            unsafe { qvm_instance_free(vm) };
        }
    }
    let custom = [(c"module", c"custom"), (c"pointers", c"host")];
    assert_eq!(load(&custom), Err(QvmStatus::Misuse));
}

#[test]
fn a_kept_module_can_save_its_code() {
    let folder = tempfile::tempdir().unwrap();
    let path = CString::new(folder.path().to_str().unwrap()).unwrap();
    let module = load(&[(c"cache", &path), (c"compilation", c"eager")]).unwrap();
    let entries = || folder.path().read_dir().unwrap().count();
    assert_eq!(entries(), 0);
    assert_eq!(unsafe { qvm_module_save_code(module) }, QvmStatus::Ok);
    assert_eq!(entries(), 1);
    unsafe { qvm_module_free(module) };
}
