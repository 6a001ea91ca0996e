//! Times real host traps from a module's loop, in stock servers, on their own JIT and on the drop-in.
//!
//! `traps [ROUNDS]`

use qvm_benches::engine::{Engine, Home, MARK, Run, Start, Vm};
use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave};
use qvm_runtime::text;
use std::process::ExitCode;

/// A trap's number and its arguments, as assembly.
type Trap = (u32, &'static [&'static str]);

const CVAR_UPDATE: Trap = (4, &["cvar"]);
const CONFIG_STRING: Trap = (19, &["2", "buffer", "64"]);
const IN_PVS: Trap = (26, &["start", "end"]);
const AREAS_CONNECTED: Trap = (29, &["0", "0"]);
const USERCMD: Trap = (36, &["0", "buffer"]);
const POINT_CONTENTS: Trap = (25, &["start", "1023"]);
const TRACE: Trap = (24, &["buffer", "start", "mins", "maxs", "end", "1023", "1"]);
const LINK: Trap = (30, &["entities"]);

/// A loop that runs for one console command. Quake3e allows one call about a million traps.
struct Loop {
    name: &'static str,
    traps: &'static [Trap],
    turns: u32,
}

const LOOPS: [Loop; 6] = [
    Loop {
        name: "Cheap traps: a cvar, a config string, PVS and areas",
        traps: &[CVAR_UPDATE, CONFIG_STRING, IN_PVS, AREAS_CONNECTED],
        turns: 100_000,
    },
    Loop {
        name: "A cvar update",
        traps: &[CVAR_UPDATE],
        turns: 400_000,
    },
    Loop {
        name: "A usercmd",
        traps: &[USERCMD],
        turns: 400_000,
    },
    Loop {
        name: "Point contents",
        traps: &[POINT_CONTENTS],
        turns: 100_000,
    },
    Loop {
        name: "A trace",
        traps: &[TRACE],
        turns: 20_000,
    },
    Loop {
        name: "Linking",
        traps: &[LINK],
        turns: 40_000,
    },
];

/// How many times each loop is run.
const COMMANDS: u32 = 25;

fn call(&(number, arguments): &Trap) -> String {
    let mut code = String::new();
    for (argument, offset) in arguments.iter().zip((8..).step_by(4)) {
        code += &format!("CONST {argument}\nARG {offset}\n");
    }
    code + &format!("CONST trap({number})\nCALL\nPOP\n")
}

/// A game whose console command runs the loop that the cvar `bench_loop` picks.
fn game() -> Outcome<Vec<u8>> {
    let locate = call(&(15, &["entities", "64", "516", "clients", "468"]));
    let register = call(&(3, &["cvar", "name", "default", "0"]));
    let mut source = String::from(
        "ENTER 16\nLOCAL 24\nLOAD4\nCONST 9\nEQ command
         LOCAL 24\nLOAD4\nCONST 0\nNE done\nCONST init\nCALL\nPOP\ndone: CONST 0\nLEAVE 16
         command: LOCAL 12\nCONST name\nARG 8\nCONST trap(6)\nCALL\nSTORE4\n",
    );
    for index in 0..LOOPS.len() {
        source += &format!(
            "LOCAL 12\nLOAD4\nCONST {index}\nNE not{index}\nCONST loop{index}\nCALL\nPOP\nnot{index}:\n"
        );
    }
    source += &format!(
        "CONST 1\nLEAVE 16\nPUSH\nLEAVE 16\ninit: ENTER 32\n{locate}{register}PUSH\nLEAVE 32\n"
    );
    for (index, Loop { traps, turns, .. }) in LOOPS.iter().enumerate() {
        let calls = String::from_iter(traps.iter().map(call));
        source += &format!(
            "loop{index}: ENTER 40\nLOCAL 36\nCONST 0\nSTORE4\nagain{index}: {calls}
             LOCAL 36\nLOCAL 36\nLOAD4\nCONST 1\nADD\nSTORE4
             LOCAL 36\nLOAD4\nCONST {turns}\nLTI again{index}\nPUSH\nLEAVE 40\n"
        );
    }
    source += ".data\n.word 0\n";
    let vectors = [
        ("start", [0.0f32, 0.0, 64.0]),
        ("end", [120.0, 40.0, 32.0]),
        ("mins", [-15.0, -15.0, -24.0]),
        ("maxs", [15.0, 15.0, 32.0]),
    ];
    for (name, vector) in vectors {
        source += &format!("{name}:\n");
        source.extend(vector.map(|part| format!(".word {:#x}\n", part.to_bits())));
    }
    source += ".lit\nname: .string \"bench_loop\"\ndefault: .string \"0\"
        .bss\ncvar: .zero 272\nbuffer: .zero 256\nentities: .zero 528384\nclients: .zero 29952
        .zero 131072";
    Ok(text::assemble(&source)?.encode())
}

fn script() -> String {
    let mut script = format!("set bot_enable 0\nmap oa_dm3\nwait 20\necho {MARK}\nwait 2\n");
    for index in 0..LOOPS.len() {
        script += &format!("set bench_loop {index}\n");
        script += &"bench\n".repeat(COMMANDS as usize);
        // The server idles while its clock is read.
        script += &format!("echo {MARK}\nwait 2\n");
    }
    script + "quit\n"
}

fn main() -> ExitCode {
    finish(compare())
}

fn compare() -> Outcome<()> {
    let rounds = Arguments::read(None, 7)?.rounds;
    let (home, script) = (Home::new(&game()?)?, script());
    println!("The median of {rounds} rounds, with the lowest and the highest.");
    for engine in Engine::quake3e().into_iter().chain(Engine::ioquake3()) {
        let engine = engine.with_real_clock();
        let run = |&vm: &Vm| home.run(&engine, vm, &script, &[]);
        let runs = interleave(&[Vm::Compiler, Vm::DropIn(Start::Later)], rounds, run)?;
        println!();
        let heading = format!("Nanoseconds for each trap in {}", engine.name);
        print_heading(&heading, ["Its JIT", "The drop-in", "Ratio"]);
        for (index, Loop { name, traps, turns }) in LOOPS.iter().enumerate() {
            let count = f64::from(COMMANDS * turns) * traps.len() as f64;
            let each = |run: &Run| {
                let cpu = run.marks[index + 1].cpu - run.marks[index].cpu;
                1e9 * cpu.as_secs_f64() / count
            };
            let (theirs, ours) = (Samples::of(&runs[0], each), Samples::of(&runs[1], each));
            let ratio = ours.over(&theirs).to_string();
            print_row(name, [format!("{theirs:.1}"), format!("{ours:.1}"), ratio]);
        }
    }
    Ok(())
}
