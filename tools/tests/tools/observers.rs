use crate::module;
use qvm_runtime::traps::{Catalog, Dialect, ModuleKind};
use qvm_runtime::{Address, Caller, Config, Instance, Module, TrapNumber, TrapTable};
use qvm_tools::{Profiler, Symbols, Tracer, TrapFilter};
use std::io::{self, Read};
use std::{thread, time::Duration};

fn catalog() -> Catalog {
    Catalog::new(ModuleKind::Qagame, Dialect::Q3)
}

fn instance(source: &str, traps: &TrapTable<()>) -> Instance<()> {
    let module = Module::with_config(&module(source), &Config::new().observable(true)).unwrap();
    Instance::new(&module, traps, ()).unwrap()
}

fn trace(filter: &str) -> String {
    let mut traps = TrapTable::new();
    traps.bind(
        TrapNumber(9),
        "argv",
        |caller: &mut Caller<()>, _: i32, to: Address, _: i32| {
            Ok(caller.parts().0.write(to, b"it's\x1b\0")?)
        },
    );
    traps.bind(
        TrapNumber(25),
        "contents",
        |_: &mut Caller<()>, _: Address, _: i32| Ok(32),
    );
    let mut instance = instance(
        "ENTER 20 | CONST 1 | ARG 8 | CONST 16 | ARG 12 | CONST 8 | ARG 16 | CONST trap(9) | CALL | POP
         CONST 4 | ARG 8 | CONST -1 | ARG 12 | CONST trap(25) | CALL | POP
         CONST 6.25 | ARG 8 | CONST trap(106) | CALL | POP | CONST trap(999) | CALL | LEAVE 20
         .data | .word 0, 1.0, -2.5, 0",
        &traps,
    );
    let (mut reader, writer) = io::pipe().unwrap();
    let filter = TrapFilter::parse(filter, &catalog()).unwrap();
    instance.observe(Tracer::new(
        writer,
        catalog(),
        Symbols::parse(b"0 0 Main").unwrap(),
        filter,
    ));
    instance.call(8, &[50]).unwrap_err();
    drop(instance);
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_trace_decodes_strings_vectors_and_results() {
    let trace = trace("");
    let lines = Vec::from_iter(trace.lines());
    assert_eq!(lines[0], "vmMain(GAME_RUN_FRAME, 50)");
    assert_eq!(lines[1], r#"  Main+8: G_ARGV(1, 0x10 <- "it's\x1b", 8)"#);
    assert_eq!(
        lines[2],
        "  Main+15: G_POINT_CONTENTS([1.0, -2.5, 0.0], -1) = 32"
    );
    assert!(lines[3].ends_with("SQRT(6.25) = 2.5"), "{trace}");
    assert!(
        lines[4].starts_with("  Main+23: trap_999() failed: "),
        "{trace}"
    );
}

#[test]
fn a_filter_takes_names_patterns_numbers_and_exclusions() {
    for (filter, lines) in [
        ("argv", 1),
        ("G_ARG*,G_POINT*,!25", 1),
        ("9, *sqrt", 2),
        ("!vmMain", 4),
        ("vmmain", 2),
    ] {
        assert_eq!(trace(filter).lines().count(), lines, "{filter}");
    }
    assert!(TrapFilter::parse("G_NOTHING", &catalog()).is_err());
}

#[test]
fn a_profile_charges_a_slow_trap_to_its_callers() {
    let mut traps = TrapTable::new();
    traps.bind(TrapNumber(2), "slow", |_: &mut Caller<()>| {
        thread::sleep(Duration::from_millis(300));
        Ok(())
    });
    let source = "ENTER 8 | CONST 4 | CALL | LEAVE 8 | ENTER 8 | CONST trap(2) | CALL | LEAVE 8";
    let mut instance = instance(source, &traps);
    instance.call(0, &[]).unwrap();
    let (profiler, observer) = Profiler::start(instance.sampler()).unwrap();
    instance.observe(observer);
    instance.call(0, &[]).unwrap();
    let profile = profiler.finish(&Symbols::parse(b"0 4 <a;b>").unwrap(), &catalog());
    let rows = profile.rows();
    assert_eq!((rows[0].name, rows[0].is_trap), ("G_MILLISECONDS", true));
    assert_eq!(
        rows.iter().find(|row| row.name == "vmMain").unwrap().total,
        profile.samples()
    );
    let mut svg = Vec::new();
    profile.write_flame_graph("<title", &mut svg).unwrap();
    let svg = String::from_utf8(svg).unwrap();
    assert!(svg.contains(r"&lt;a\x3bb&gt;") && svg.contains("&lt;title"));
}
