//! The debugger, on a game that fails long after its mistake.

use crate::editor::Editor;
use qvm_runtime::timeline::{Lookout, Played, TapeIndex, Timeline, Watch};
use qvm_runtime::traps::{Catalog, Dialect, ModuleKind};
use qvm_runtime::{
    Address, Caller, Config, FaultKind, FrameModel, Instance, InstructionIndex, Module, Observer,
    Step, TrapNumber, TrapTable,
};
use qvm_tools::{Sources, Symbols};
use qvm_workbench::{Sanitizer, stepping};
use serde_json::{Value, json};
use std::fs::File;
use std::io::Seek;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};

const MODULE: &[u8] = include_bytes!("../data/laps/laps.qvm");
const SOURCE: &str = include_str!("../data/laps/laps.c");

const INIT: i32 = 0;
const RUN_FRAME: i32 = 8;
const GIVE_UP: i32 = 100;
const SPIN: i32 = 101;
/// Has the host call back with `GIVE_UP`, from a trap of `INIT`.
const NESTED: i32 = -1;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/laps")
}

fn sources() -> Symbols {
    Symbols::default().with_sources(Sources::open(&[folder()], MODULE).unwrap())
}

fn line(mark: &str) -> usize {
    let mark = format!("/* {mark} */");
    SOURCE.lines().position(|it| it.ends_with(&mark)).unwrap() + 1
}

fn race() -> Vec<i32> {
    [vec![INIT], vec![RUN_FRAME; 400]].concat()
}

/// Its state is whether `print` calls back.
fn instance(config: Config) -> Instance<bool> {
    let mut table = TrapTable::new();
    table.bind(
        TrapNumber(0),
        "print",
        |caller: &mut Caller<bool>| match *caller.state() {
            true => caller.call(GIVE_UP, &[]),
            false => Ok(0),
        },
    );
    table.bind(TrapNumber(1), "error", |_: &mut Caller<bool>| {
        Err::<i32, _>(FaultKind::Aborted("gave up".into()).into())
    });
    let word = |caller: &mut Caller<bool>, _: i32, to: Address| {
        Ok(caller.parts().0.write(to, b"race\0")?)
    };
    table.bind(TrapNumber(9), "word", word);
    table.bind(TrapNumber(15), "locate", |_: &mut Caller<bool>| Ok(0));
    let module = Module::with_config(MODULE, &config).unwrap();
    Instance::new(&module, &table, false).unwrap()
}

fn call_each(instance: &mut Instance<bool>, commands: &[i32]) {
    for &command in commands {
        *instance.state_mut() = command == NESTED;
        if instance.call(command.max(INIT), &[]).is_err() {
            return;
        }
    }
}

fn record(commands: &[i32]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    let mut instance = instance(Config::new().canonical_nans(true));
    instance.record(file.try_clone().unwrap()).unwrap();
    call_each(&mut instance, commands);
    instance.finish_recording().unwrap();
    file.rewind().unwrap();
    file
}

/// Launches, and stops at the first line.
fn entered(mut editor: Editor) -> Editor {
    editor.ask("initialize", json!({"adapterID": "qvm"}));
    editor.ask("launch", json!({"stopOnEntry": true}));
    editor.ask("configurationDone", Value::Null);
    assert_eq!(editor.halt()["reason"], "entry");
    editor
}

fn live_with(config: Config, symbols: Symbols, commands: Vec<i32>) -> Editor {
    entered(Editor::new(move |debugger| {
        let mut instance = instance(stepping(config));
        instance.observe(debugger.attach(instance.module(), symbols));
        call_each(&mut instance, &commands);
    }))
}

fn live(commands: &[i32]) -> Editor {
    live_with(Config::new(), sources(), commands.into())
}

fn replayed(recording: File) -> Editor {
    entered(Editor::new(move |debugger| {
        let mut timeline = Timeline::open(recording, &Config::new(), 1 << 20).unwrap();
        debugger.replay(&mut timeline, sources()).unwrap();
    }))
}

fn break_at(editor: &mut Editor, marks: &[&str]) {
    let lines = Vec::from_iter(marks.iter().map(|mark| json!({"line": line(mark)})));
    let source = json!({"path": folder().join("laps.c")});
    editor.ask(
        "setBreakpoints",
        json!({"source": source, "breakpoints": lines}),
    );
}

/// Makes each request, and checks the line that it leads to.
#[track_caller]
fn walk(editor: &mut Editor, steps: &[(&str, &str)]) {
    for (command, mark) in steps {
        editor.go(command);
        assert_eq!(editor.stack()[0]["line"], line(mark), "{command} to {mark}");
    }
}

fn functions(editor: &mut Editor) -> Vec<Value> {
    Vec::from_iter(editor.stack().iter().map(|frame| frame["name"].clone()))
}

#[test]
fn steps_go_into_over_and_out_of_calls() {
    let mut editor = live(&[INIT, RUN_FRAME]);
    let steps = [
        ("stepIn", "first"),
        ("next", "call"),
        ("stepIn", "multiply"),
        ("stepOut", "call"),
        ("next", "memcpy"),
        ("stepIn", "assign"),
        ("stepOut", "entry"),
        ("stepOut", "entry"),
        ("next", "frame"),
        ("next", "error"),
        ("next", "spin"),
        ("next", "leave"),
    ];
    walk(&mut editor, &steps);
    assert_eq!(editor.evaluate("frames"), "1");
    assert!(
        editor
            .refusal("stepBack", json!({"threadId": 1}))
            .contains("--record")
    );
    assert_eq!(editor.go("continue")["reason"], "terminated");
    editor.close();
}

#[test]
fn a_breakpoint_moves_to_the_next_line_with_code_however_its_file_is_named() {
    let mut editor = live(&[INIT]);
    let mut set = |path: &str, line: usize| {
        let wanted = json!({"source": {"path": path}, "breakpoints": [{"line": line}]});
        editor.ask("setBreakpoints", wanted)["breakpoints"][0].take()
    };
    for path in ["laps.c", r"C:\mod\LAPS.C", "/elsewhere/laps/laps.c"] {
        assert_eq!(set(path, line("multiply") - 3)["line"], line("multiply"));
    }
    assert_eq!(
        set("other.c", 1)["message"],
        "the module has no code from other.c"
    );
    assert_eq!(set("./laps.c", 1000)["verified"], false);
    assert_eq!(editor.go("continue")["reason"], "breakpoint");
    assert_eq!(functions(&mut editor), ["scaled", "init", "vmMain"]);
    editor.close();
}

#[test]
fn a_frame_shows_the_same_in_private_slots_as_in_memory() {
    for model in [FrameModel::Private, FrameModel::Flat] {
        let mut editor = live_with(Config::new().frame_model(model), sources(), vec![INIT]);
        let wanted = json!({"breakpoints": [{"name": "scaled"}, {"name": "absent"}]});
        let set = editor.ask("setFunctionBreakpoints", wanted);
        assert_eq!(set["breakpoints"][1]["verified"], false);
        assert_eq!(editor.go("continue")["reason"], "function breakpoint");
        assert_eq!(editor.scope(0, "Arguments"), ["arg0 = 21", "arg1 = 2"]);
        assert_eq!(editor.scope(2, "Arguments"), ["arg0 = 0"]);
        editor.go("next");
        assert_eq!(editor.scope(0, "Locals"), ["local8 = 42"]);
        editor.go_one_instruction("next");
        editor.go_one_instruction("next");
        assert_eq!(editor.scope(0, "Operands"), ["operand0 = 42"]);
        let info = editor.ask("dataBreakpointInfo", json!({"name": "local8"}));
        assert_eq!(info["dataId"].is_string(), model == FrameModel::Flat);
        editor.close();
    }
}

#[test]
fn globals_are_shown_evaluated_and_read() {
    let mut editor = live(&[INIT]);
    let globals = editor.scope(0, "Globals");
    assert!(
        globals.contains(&"speed = 1069547520 (1.5f)".into()),
        "{globals:?}"
    );
    assert!(globals.contains(&"start = {3, 4}".into()), "{globals:?}");
    assert!(editor.evaluate("title").ends_with(r#" "laps""#));
    let address = editor.evaluate("&start");
    for expression in ["start[1]", "start + 4", &format!("{address}+4")] {
        assert_eq!(editor.evaluate(expression), "4");
    }
    assert_eq!(editor.evaluate(&format!("*{address}")), "3");
    assert_eq!(editor.evaluate("*title"), editor.evaluate("title->0"));
    for wrong in [
        "",
        "nothing",
        "start[",
        "start+x",
        "0xffffffff",
        "start[4294967295]",
        "é",
    ] {
        editor.refusal("evaluate", json!({"expression": wrong}));
    }
    let read = json!({"memoryReference": address, "offset": 4, "count": 3});
    assert_eq!(editor.ask("readMemory", read)["data"], "BAAA");
    let outside = json!({"memoryReference": "0x7fffffff", "count": 8});
    assert_eq!(editor.ask("readMemory", outside)["unreadableBytes"], 8);

    let array = editor.ask("evaluate", json!({"expression": "entities"}));
    assert_eq!(array["indexedVariables"], 256 * 64);
    let reference = &array["variablesReference"];
    let page = editor.list(json!({"variablesReference": reference, "start": 16383, "count": 5}));
    assert_eq!(page, ["[16383] = 0"]);
    let unpaged = editor.list(json!({"variablesReference": reference}));
    assert_eq!(unpaged[999..], ["[999] = 0", "more = ..."]);
    editor.close();
}

#[test]
fn code_without_sources_is_stepped_by_instruction() {
    let mut editor = live_with(Config::new(), Symbols::default(), vec![INIT]);
    editor.go("next");
    assert_eq!(functions(&mut editor), ["vmMain+2"]);
    let around = json!({"memoryReference": "0x2", "instructionOffset": -3, "instructionCount": 4});
    let listed = editor.ask("disassemble", around);
    let listed = listed["instructions"].as_array().unwrap().iter();
    let listed = Vec::from_iter(listed.map(|it| it["instruction"].as_str().unwrap()));
    assert_eq!(listed, ["(no code)", "ENTER 16", "LOCAL 24", "LOAD4"]);
    let wanted = json!({"breakpoints": [{"instructionReference": "0x4"}]});
    editor.ask("setInstructionBreakpoints", wanted);
    assert_eq!(editor.go("continue")["reason"], "instruction breakpoint");
    assert_eq!(functions(&mut editor), ["vmMain+4"]);
    editor.close();
}

#[test]
fn watchpoints_see_stores_copies_and_traps_in_both_directions() {
    let writes = [
        ("race+32 is changed from 0 to 2", "first"),
        ("copied is changed from 0 to 3", "memcpy"),
        ("assigned+4 is changed from 0 to 4", "assign"),
        ("word is changed from 0 to", "trap"),
    ];
    let tells_of = |stop: Value, (change, mark): (&str, &str)| {
        let description = stop["description"].as_str().unwrap();
        assert_eq!(stop["reason"], "data breakpoint");
        assert!(description.starts_with(change), "{description}");
        assert!(description.ends_with(&format!("laps.c:{}", line(mark))));
    };
    let mut editor = replayed(record(&[INIT]));
    editor.watch(&["race", "copied", "assigned[1]", "word"]);
    for write in writes {
        tells_of(editor.go("continue"), write);
    }
    assert_eq!(editor.evaluate("word"), r#""race""#);
    for write in writes.into_iter().rev() {
        tells_of(editor.go("reverseContinue"), write);
        assert_eq!(editor.stack()[0]["line"], line(write.1));
    }
    assert_eq!(editor.go("reverseContinue")["reason"], "entry");
    editor.close();
}

#[test]
fn a_fault_in_a_nested_call_stops_once_with_the_whole_stack() {
    for mut editor in [live(&[NESTED]), replayed(record(&[NESTED]))] {
        assert_eq!(editor.go("continue")["reason"], "exception");
        assert_eq!(functions(&mut editor), ["vmMain", "init", "vmMain"]);
        assert_eq!(editor.stack()[0]["line"], line("error"));
        let info = editor.ask("exceptionInfo", json!({"threadId": 1}));
        assert_eq!(info["description"], "the module reported an error: gave up");
        assert_eq!(editor.go("continue")["reason"], "terminated");
        editor.close();
    }
}

#[test]
fn a_finding_of_the_sanitizer_stops_the_guest() {
    let mut editor = entered(Editor::new(|debugger| {
        let symbols = crate::sample::sources();
        let mut instance = crate::sample::instance(crate::sample::MODULE, Config::new());
        let (module, handle) = (instance.module().clone(), debugger.clone());
        let catalog = crate::sample::catalog();
        instance.observe(Sanitizer::new(
            &module,
            symbols.clone(),
            catalog,
            move |found| {
                handle.stop_at(found, ControlFlow::Break(()));
                ControlFlow::Continue(())
            },
        ));
        instance.observe(debugger.attach(&module, symbols));
        instance.call(9, &[]).unwrap_err();
    }));
    assert_eq!(editor.go("continue")["reason"], "exception");
    assert_eq!(functions(&mut editor), ["sum", "vmMain"]);
    let info = editor.ask("exceptionInfo", json!({"threadId": 1}));
    assert_eq!(info["exceptionId"], "global-overrun");
    assert_eq!(editor.go("continue")["reason"], "terminated");
    editor.close();
}

#[test]
fn an_endless_loop_can_be_paused_and_left() {
    let mut editor = live(&[SPIN]);
    break_at(&mut editor, &["spin"]);
    editor.go("continue");
    break_at(&mut editor, &[]);
    editor.ask("continue", json!({"threadId": 1}));
    editor.refusal("stackTrace", json!({"threadId": 1}));
    assert_eq!(editor.go("pause")["reason"], "pause");
    assert_eq!(editor.stack()[0]["line"], line("spin"));
    editor.ask("continue", json!({"threadId": 1}));
    editor.close();
}

/// Interrupts a call after so many instructions, as a timeout would.
struct Patience(u32);

impl Observer for Patience {
    fn step(&mut self, _: Step<'_>) -> ControlFlow<()> {
        self.0 -= 1;
        match self.0 {
            0 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    }
}

#[test]
fn a_recording_of_a_hang_stops_in_the_loop() {
    let mut file = tempfile::tempfile().unwrap();
    let config = Config::new().frame_model(FrameModel::Flat);
    let mut instance = instance(stepping(config.canonical_nans(true)));
    instance.observe(Patience(5000));
    instance.record(file.try_clone().unwrap()).unwrap();
    call_each(&mut instance, &[INIT, SPIN]);
    drop(instance);
    file.rewind().unwrap();

    let mut editor = replayed(file);
    assert_eq!(editor.go("continue")["reason"], "exception");
    assert_eq!(editor.stack()[0]["line"], line("spin"));
    assert_eq!(editor.evaluate("arg0"), SPIN.to_string());
    assert_ne!(editor.evaluate("frames"), "0");
    walk(&mut editor, &[("stepBack", "leave")]);
    assert_eq!(editor.go("continue")["reason"], "exception");
    editor.close();
}

#[test]
fn a_recording_is_walked_back_from_its_fault_to_the_write() {
    let mut editor = replayed(record(&race()));
    assert_eq!(editor.go("continue")["description"], "division by zero");
    editor.go_one_instruction("stepBack");
    assert_eq!(
        editor.scope(0, "Operands"),
        ["operand0 = 320", "operand1 = 0"]
    );
    editor.watch(&["race[8]"]);
    walk(&mut editor, &[("reverseContinue", "mistake")]);
    assert_eq!(editor.evaluate("frames"), "360");
    assert_eq!(editor.evaluate("arg0"), "8");
    walk(&mut editor, &[("reverseContinue", "first")]);

    editor.watch(&[]);
    walk(&mut editor, &[("continue", "divide")]);
    break_at(&mut editor, &["mistake"]);
    for frames in ["360", "320", "280"] {
        walk(&mut editor, &[("reverseContinue", "mistake")]);
        assert_eq!(editor.evaluate("frames"), frames);
    }
    editor.close();
}

#[test]
fn steps_back_pass_over_calls_and_into_the_call_before() {
    let mut editor = replayed(record(&race()));
    editor.go("continue");
    let marks = [
        "divide", "last", "lap", "test", "count", "frame", "entry", "leave", "spin", "error",
        "frame",
    ];
    walk(&mut editor, &marks.map(|mark| ("stepBack", mark)));
    assert_eq!(editor.evaluate("frames"), "398");
    editor.close();
}

#[test]
fn stepping_back_by_instruction_retraces_every_step() {
    let state = |editor: &mut Editor| (editor.stack(), editor.scope(0, "Operands"));
    let mut editor = replayed(record(&[INIT, RUN_FRAME]));
    let mut states = vec![state(&mut editor)];
    while editor.evaluate("frames") == "0" {
        editor.go_one_instruction("stepIn");
        states.push(state(&mut editor));
    }
    assert!(states.len() > 100);
    for expected in states.iter().rev().skip(1) {
        editor.go_one_instruction("stepBack");
        assert_eq!(&state(&mut editor), expected);
    }
    editor.close();
}

#[test]
fn a_recording_stops_at_its_end_even_if_it_is_cut_short() {
    let recording = record(&race()[..300]);
    let length = recording.metadata().unwrap().len();
    recording.set_len(length - 30).unwrap();
    for recording in [recording, record(&race()[..300])] {
        let mut editor = replayed(recording);
        assert_eq!(editor.go("continue")["reason"], "end");
        walk(&mut editor, &[("stepBack", "leave"), ("continue", "leave")]);
        assert_eq!(editor.go("continue")["reason"], "terminated");
        editor.close();
    }
}

#[test]
fn checkpoints_keep_to_their_budget_and_lead_to_the_same_memory() {
    const BUDGET: usize = 200_000;
    let commands = [vec![INIT], vec![RUN_FRAME; 399], vec![INIT; 2000]].concat();
    let mut timeline = Timeline::open(record(&commands), &Config::new(), BUDGET).unwrap();
    let mut seen = Vec::new();
    while timeline.play(Watch::Never).unwrap() != Played::End {
        assert!((1..=BUDGET).contains(&timeline.checkpoint_bytes()));
        if timeline.position().0.is_multiple_of(97) {
            seen.push((timeline.position(), timeline.memory().all().to_vec()));
        }
    }
    assert!(timeline.position() > TapeIndex(2400));
    for (tape, memory) in seen.into_iter().rev() {
        timeline.seek(tape).unwrap();
        assert!(timeline.memory().all() == memory, "{tape:?}");
    }
}

/// Tells of the first argument of each call that it sees.
struct Calls(Sender<i32>);

impl Observer for Calls {
    fn call_started(&mut self, arguments: &[i32]) {
        self.0.send(arguments[1]).unwrap();
    }
}

#[test]
fn only_calls_that_could_stop_are_watched() {
    // Command 0 stores what the word holds, 1 changes it and back, 2 has a trap do so by copying,
    // and 3 only runs a marked instruction.
    let source = "ENTER 20|CONST 64|CONST 0|STORE4|CONST 68|LOCAL 32|LOAD4|STORE4
        LOCAL 28|LOAD4|CONST 1|NE two|CONST 66|CONST 5|STORE1|CONST 64|CONST 0|STORE4
        two: LOCAL 28|LOAD4|CONST 2|NE three|CONST trap(0)|CALL|POP|CONST 64|CONST 128|BLOCK_COPY 4
        three: LOCAL 28|LOAD4|CONST 3|NE end|BREAK
        end: PUSH|LEAVE 20";
    let image = qvm_runtime::text::assemble(&source.replace('|', "\n")).unwrap();
    let module = Module::with_config(&image.encode(), &Config::new().canonical_nans(true)).unwrap();
    let mut table = TrapTable::new();
    table.bind(TrapNumber(0), "write", |caller: &mut Caller<()>| {
        Ok(caller.memory_mut().write(Address(64), &[9])?)
    });
    let mut file = tempfile::tempfile().unwrap();
    let mut instance = Instance::new(&module, &table, ()).unwrap();
    instance.record(file.try_clone().unwrap()).unwrap();
    for call in 0..600 {
        let command = if call % 200 == 150 { 1 + call / 200 } else { 0 };
        if call == 400 {
            instance.memory_mut().write(Address(67), &[1]).unwrap();
        }
        instance.call(command, &[call]).unwrap();
    }
    let last = instance.memory().all().to_vec();
    drop(instance);

    let marked = InstructionIndex(module.program().nodes().len() as u32 - 3);
    let word = 64..68;
    for (instructions, bytes, expected) in [
        (vec![], vec![], &[][..]),
        (vec![marked], vec![], &[550]),
        (vec![], vec![word.clone()], &[150, 350, 400]),
        (vec![marked], vec![0..4, word], &[150, 350, 400, 550]),
    ] {
        file.rewind().unwrap();
        let recording = file.try_clone().unwrap();
        let mut timeline = Timeline::open(recording, &Config::new(), 1 << 20).unwrap();
        let (sender, seen) = channel();
        timeline.observe(Calls(sender));
        let lookout = Lookout {
            instructions,
            bytes,
        };
        while timeline.play(Watch::For(&lookout)).unwrap() != Played::End {}
        assert_eq!(Vec::from_iter(seen.try_iter()), expected);
        assert!(timeline.memory().all() == last);
    }
}

#[test]
fn the_console_goes_to_a_game_time() {
    let play = |instance: &mut Instance<bool>| {
        instance.call(INIT, &[5000]).unwrap();
        for frame in 1..300 {
            instance.call(RUN_FRAME, &[50 * frame]).unwrap();
        }
    };
    let mut file = tempfile::tempfile().unwrap();
    let mut recorded = instance(Config::new().canonical_nans(true));
    recorded.record(file.try_clone().unwrap()).unwrap();
    play(&mut recorded);
    drop(recorded);
    file.rewind().unwrap();
    let catalog = Catalog::new(ModuleKind::Qagame, Dialect::Q3);
    let live = entered(Editor::new(move |debugger| {
        let mut instance = instance(stepping(Config::new()));
        debugger.set_catalog(&catalog);
        instance.observe(debugger.attach(instance.module(), sources()));
        play(&mut instance);
    }));
    let replayed = entered(Editor::new(move |debugger| {
        let mut timeline = Timeline::open(file, &Config::new(), 1 << 20).unwrap();
        debugger.set_catalog(&catalog);
        debugger.replay(&mut timeline, sources()).unwrap();
    }));

    for (mut editor, going_back, ending) in [(live, "200", "terminated"), (replayed, "19", "end")] {
        break_at(&mut editor, &["mistake"]);
        for (line, frames) in [
            ("time 1990", "39"),
            (" TIME  10000", "199"),
            ("time 1000", going_back),
        ] {
            editor.evaluate(line);
            assert_eq!(editor.halt()["reason"], "goto");
            assert_eq!(editor.evaluate("frames"), frames, "{line}");
        }
        editor.refusal(
            "evaluate",
            json!({"expression": "time 1", "context": "hover"}),
        );
        let refusal = editor.refusal("evaluate", json!({"expression": "time 1:30"}));
        assert_eq!(refusal, "`1:30` is not a number of milliseconds");
        editor.evaluate("time 99999");
        assert_eq!(editor.halt()["reason"], ending);
        editor.close();
    }
}

#[test]
fn malformed_messages_get_an_error() {
    let mut editor = live(&[INIT]);
    for message in ["", "{", "[]", r#"{"seq": "one", "command": "next"}"#] {
        editor.write_framed(message);
        assert_eq!(editor.response()["success"], false);
    }
    let wrong = [
        ("nonsense", json!({})),
        ("launch", json!({})),
        ("next", json!(7)),
        ("scopes", json!({"frameId": -1})),
        ("variables", json!({"variablesReference": 0})),
        ("variables", json!({"variablesReference": i64::MAX})),
        ("readMemory", json!({"memoryReference": "0", "count": -1})),
        (
            "readMemory",
            json!({"memoryReference": "0", "count": 1, "offset": i64::MIN}),
        ),
        (
            "disassemble",
            json!({"memoryReference": "0", "instructionCount": i64::MAX}),
        ),
        ("setBreakpoints", json!({"source": {}})),
        ("exceptionInfo", json!({"threadId": 1})),
    ];
    for (command, arguments) in wrong {
        editor.refusal(command, arguments);
    }
    walk(&mut editor, &[("next", "frame")]);
    editor.close();

    let long = "x: y\r\n".repeat(1000);
    let huge = "Content-Length: 99999999999\r\n\r\n";
    for header in [
        "hello\n",
        "Content-Length: -1\r\n\r\n",
        "a: b\r\n\r\n",
        huge,
        &long,
    ] {
        let mut editor = live(&[INIT]);
        editor.write(header.as_bytes());
        assert_eq!(editor.response()["success"], false);
        assert_eq!(editor.halt()["reason"], "terminated");
        editor.close();
    }
}

#[test]
fn an_editor_may_count_from_0_and_name_files_by_uri() {
    let mut editor = Editor::new(|debugger| {
        let mut instance = instance(stepping(Config::new()));
        instance.observe(debugger.attach(instance.module(), sources()));
        call_each(&mut instance, &[0]);
    });
    let conventions =
        json!({"linesStartAt1": false, "columnsStartAt1": false, "pathFormat": "uri"});
    editor.ask("initialize", conventions);
    editor.ask("launch", json!({"stopOnEntry": true}));
    editor.ask("configurationDone", Value::Null);
    editor.halt();
    let frame = editor.ask("stackTrace", json!({"threadId": 1}))["stackFrames"][0].take();
    let uri = frame["source"]["path"].as_str().unwrap();
    assert!(
        uri.starts_with("file:///") && uri.ends_with("/laps.c"),
        "{uri}"
    );
    assert_eq!(frame["column"], 0);

    let source = json!({"path": uri.replace("laps.c", "%6Caps.c")});
    let wanted = json!({"source": source, "breakpoints": [{"line": frame["line"]}]});
    let placed = editor.ask("setBreakpoints", wanted)["breakpoints"][0].take();
    assert_eq!(
        (&placed["verified"], &placed["line"]),
        (&json!(true), &frame["line"])
    );
}

#[test]
fn a_breakpoint_stops_only_where_its_condition_holds() {
    for (condition, frames) in [
        ("arg0 == 3", "160"),
        ("arg0", "80"),
        ("frames>=0x100", "280"),
        ("speed > 1.25", "40"),
        ("title->0 != -1", "40"),
        ("nosuch == 1", "40"),
    ] {
        let mut editor = live(&race());
        let source = json!({"path": folder().join("laps.c")});
        let wanted =
            [condition, "arg0 == x"].map(|it| json!({"line": line("mistake"), "condition": it}));
        let placed = editor.ask(
            "setBreakpoints",
            json!({"source": source, "breakpoints": wanted}),
        );
        assert_eq!(placed["breakpoints"][1]["verified"], false);
        walk(&mut editor, &[("continue", "mistake")]);
        assert_eq!(editor.evaluate("frames"), frames, "{condition}");
        editor.close();
    }
}
