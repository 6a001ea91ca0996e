//! Tables, errors, panics, threads and observers.

use crate::support::{assemble, configs, instance, lazy, modules, traps};
use qvm_runtime::{
    Backend, Builtin, CallError, Caller, Compilation, Guest, Instance, InstanceError, Module,
    Observer, TrapNumber, TrapTable,
};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};

const CALLS_TRAP_9: &str = "ENTER 12 | LOCAL 20 | LOAD4 | ARG 8 | CONST trap(9) | CALL | LEAVE 12";

#[test]
fn vm_main_gets_thirteen_words_and_no_more() {
    let file = assemble("ENTER 8 | LOCAL 64 | LOAD4 | LEAVE 8");
    for config in configs() {
        let mut instance = instance(&file, &config);
        assert_eq!(instance.call(0, &[7; 12]).unwrap(), 7);
        assert_eq!(instance.call(0, &[7; 11]).unwrap(), 0);
        assert!(
            instance
                .call(0, &[7; 13])
                .unwrap_err()
                .to_string()
                .contains("at most 12")
        );
    }
}

#[test]
fn the_hosts_errors_and_panics_come_back_as_they_were() {
    let mut table = TrapTable::new();
    table.bind(
        TrapNumber(9),
        "moody",
        |caller: &mut Caller<()>, mood: i32| match mood {
            0 => Ok(5),
            1 => Err(CallError::host(std::fmt::Error)),
            2 => std::panic::resume_unwind(Box::new("the host's panic")),
            _ => caller.call(mood - 2, &[]),
        },
    );
    for config in configs() {
        let module = Module::with_config(&assemble(CALLS_TRAP_9), &config).unwrap();
        let mut instance = Instance::new(&module, &table, ()).unwrap();
        for nested in [0, 2] {
            let Err(CallError::Host(error)) = instance.call(1 + nested, &[]) else {
                panic!("not the host's")
            };
            assert!(error.downcast_ref::<std::fmt::Error>().is_some());
            let panic =
                catch_unwind(AssertUnwindSafe(|| instance.call(2 + nested, &[]))).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&"the host's panic"));
            assert_eq!(instance.call(0, &[]).unwrap(), 5);
        }
    }
}

#[test]
fn a_table_that_disagrees_about_a_builtin_is_refused() {
    let file = assemble(&CALLS_TRAP_9.replace("trap(9)", "trap(106)"));
    let module = Module::new(&file).unwrap();
    let mut table = TrapTable::<()>::new();
    table.bind_builtin(TrapNumber(106), "floor", Builtin::Floor);
    assert!(matches!(
        Instance::new(&module, &table, ()),
        Err(InstanceError::BuiltinMismatch(TrapNumber(106)))
    ));
    for config in configs() {
        let module = Module::with_config(&file, &config.builtins(table.builtins())).unwrap();
        let result = Instance::new(&module, &table, ())
            .unwrap()
            .call(4.5f32.to_bits() as i32, &[]);
        assert_eq!(result.unwrap(), 4f32.to_bits() as i32);
    }
}

#[test]
fn instances_on_many_threads_share_one_module() {
    let file = std::fs::read(modules().join("conformance/calls.v2.qvm")).unwrap();
    let expected = std::fs::read(modules().join("conformance/calls.expected")).unwrap();
    for &compilation in Compilation::ALL {
        let module =
            Module::with_config(&file, &lazy(Backend::Jit).compilation(compilation)).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    let mut instance = Instance::new(&module, &traps(), Vec::new()).unwrap();
                    instance.call(0, &[]).unwrap();
                    assert!(*instance.state() == expected);
                });
            }
        });
    }
}

#[cfg(feature = "jit")]
#[test]
fn functions_are_compiled_once_and_only_when_asked() {
    let file = std::fs::read(modules().join("conformance/calls.v2.qvm")).unwrap();
    let module = Module::with_config(&file, &lazy(Backend::Jit)).unwrap();
    let compiled_after_call = |command| {
        Instance::new(&module, &traps(), Vec::new())
            .unwrap()
            .call(command, &[])
            .unwrap();
        module.compiled_functions()
    };
    assert_eq!(module.compiled_functions(), 0);
    assert_eq!(compiled_after_call(1), 1);
    assert_eq!(compiled_after_call(0), compiled_after_call(0));
    let eager =
        Module::with_config(&file, &lazy(Backend::Jit).compilation(Compilation::Eager)).unwrap();
    assert_eq!(
        eager.compiled_functions(),
        module.program().functions().len()
    );
}

#[cfg(all(feature = "jit", target_os = "linux"))]
#[test]
fn code_is_never_writable_and_executable() {
    let mut table = TrapTable::new();
    table.bind(TrapNumber(9), "look", |_: &mut Caller<()>| {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        Ok(maps.lines().filter(|line| line.contains(" rwx")).count() as u32)
    });
    let module = Module::with_config(&assemble(CALLS_TRAP_9), &lazy(Backend::Jit)).unwrap();
    assert_eq!(
        Instance::new(&module, &table, ())
            .unwrap()
            .call(0, &[])
            .unwrap(),
        0
    );
}

struct Reporter(Sender<String>);

impl Observer for Reporter {
    fn trap_ended(
        &mut self,
        guest: Guest<'_>,
        trap: TrapNumber,
        arguments: &[i32],
        result: Result<i32, &dyn std::error::Error>,
    ) {
        let depth = guest.backtrace().frames().len();
        self.0
            .send(format!(
                "{trap}{arguments:?} = {} at depth {depth}",
                result.unwrap()
            ))
            .unwrap();
    }

    fn sample(&mut self, guest: Guest<'_>, _trap: Option<TrapNumber>) {
        self.0
            .send(format!("in {}", guest.backtrace().frames()[0].function))
            .unwrap();
    }
}

#[test]
fn an_observer_sees_nested_and_builtin_traps() {
    let source = "ENTER 12 | LOCAL 20 | LOAD4 | PUSH | NE inner | CONST 1 | ARG 8 | CONST trap(3) | CALL | LEAVE 12
                  inner: CONST 4.0 | ARG 8 | CONST trap(106) | CALL | CVFI | LEAVE 12";
    for config in configs() {
        let (sender, heard) = channel();
        let mut instance = instance(&assemble(source), &config.observable(true));
        instance.observe(Reporter(sender));
        assert_eq!(instance.call(0, &[]).unwrap(), 2);
        assert_eq!(
            Vec::from_iter(heard.try_iter()),
            [
                "106[1082130432] = 1073741824 at depth 2",
                "3[1] = 2 at depth 1"
            ]
        );
    }
}

#[test]
fn a_sample_finds_the_running_function() {
    let source = "ENTER 8 | CONST spin | CALL | LEAVE 8 | spin: ENTER 8 | a: CONST a | JUMP";
    for config in configs() {
        let (sender, heard) = channel();
        let mut instance = instance(
            &assemble(source),
            &config.observable(true).interruptible(true),
        );
        instance.observe(Reporter(sender));
        let (sampler, handle) = (instance.sampler(), instance.interrupt_handle().unwrap());
        let runner = std::thread::spawn(move || instance.call(0, &[]).unwrap_err());
        while heard
            .recv_timeout(std::time::Duration::from_millis(1))
            .as_deref()
            != Ok("in 4")
        {
            assert!(!runner.is_finished());
            sampler.request();
        }
        handle.interrupt();
        runner.join().unwrap();
    }
}

#[cfg(all(feature = "jit", target_os = "linux"))]
#[test]
fn guest_memory_lies_between_inaccessible_moats() {
    let file = crate::support::assemble("ENTER 8|PUSH|LEAVE 8");
    let instance = crate::support::instance(&file, &lazy(Backend::Jit));
    let memory = instance.memory().all().as_ptr_range();
    let (start, end) = (memory.start.addr(), memory.end.addr());
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let is_inaccessible = |first: usize, last: usize| {
        maps.lines().any(|line| {
            let mut fields = line.split(['-', ' ']);
            let mut address = || usize::from_str_radix(fields.next().unwrap(), 16).unwrap();
            address() <= first && last < address() && line.contains(" ---p ")
        })
    };
    assert!(is_inaccessible(start - (64 << 10), start - 1));
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap();
    let cap = limits.lines().find(|line| line.contains("address space"));
    let is_capped = cap.unwrap().contains(char::is_numeric);
    let moat = if is_capped { 1 << 20 } else { 6 << 30 };
    assert!(is_inaccessible(end + (64 << 10), end + moat));
}

#[test]
fn a_prefix_that_overflows_is_an_error() {
    let file = crate::support::assemble("ENTER 8|PUSH|LEAVE 8");
    let module = Module::new(&file).unwrap();
    for prefix in [usize::MAX, usize::MAX - (1 << 16), usize::MAX - (1 << 18)] {
        assert!(qvm_core::GuestMemory::new(module.program(), prefix).is_err());
    }
}
