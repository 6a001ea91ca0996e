//! Plays the fixed eight-bot match in stock servers, on their own JIT and on ours in turn.
//!
//! `server [--profile] [ROUNDS]`

#[path = "../../../dropin/tests/dropin/seeded.rs"]
mod seeded;

use qvm_benches::engine::{Contender, Engine, Home, MARK, Run, Start, Vm};
use qvm_benches::profile::{self, Profile};
use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave, required_path};
use std::{fs, process::ExitCode};

const MATCH: &str = include_str!("../../../dropin/tests/data/bots.cfg");
const FRAMES_A_MINUTE: u32 = 1200;

/// The profile is of this many minutes, after the first four.
const PROFILED_MINUTES: u32 = 8;

fn contenders(engine: &Engine, starts: &[(Start, &str)], has_native: bool) -> Vec<Contender> {
    let mut all = Contender::all(engine, starts, has_native);
    if engine.name == "Quake3e"
        && let Some(engine) = Engine::quake3e_with_c_api()
    {
        let contender = |&(start, name): &(Start, &str)| Contender {
            name: format!("The C API, {name}"),
            engine: engine.clone(),
            vm: Vm::CApi(start),
        };
        all.extend(Start::NAMED[..2].iter().map(contender));
    }
    all
}

fn main() -> ExitCode {
    finish(compare())
}

fn compare() -> Outcome<()> {
    let Arguments { flag, rounds } = Arguments::read(Some("--profile"), 7)?;
    let mut home = Home::new(&seeded::seeded(&fs::read(required_path("QVM_QAGAME")?)?))?;
    let has_native = home.install_native("qagame", "QVM_NATIVE_QAGAME")?;
    println!("The median of {rounds} rounds, with the lowest and the highest.\n");
    if flag {
        let quake3e = Engine::quake3e().ok_or("--profile needs Quake3e")?;
        let contenders = contenders(&quake3e, &Start::NAMED[..2], has_native);
        return print_vm_time(&home, &contenders, rounds);
    }
    let columns = [
        "Start to exit, ms",
        "Against its JIT",
        "Warm, ms",
        "Against its JIT",
    ];
    print_heading("CPU time", columns);
    for engine in Engine::quake3e().into_iter().chain(Engine::ioquake3()) {
        let contenders = contenders(&engine, &Start::NAMED, has_native);
        print_cpu_time(&home, &contenders, rounds)?;
    }
    Ok(())
}

/// Plays the match for some minutes, and then for more between two marks.
fn play(home: &Home, contender: &Contender, minutes: [u32; 2], wrapper: &[&str]) -> Outcome<Run> {
    let [warm_up, measured] = minutes.map(|minutes| minutes * FRAMES_A_MINUTE);
    let marked = format!("wait {warm_up}\necho {MARK}\nwait {measured}\necho {MARK}\nwait 20\n");
    let script = MATCH.replace("wait 4800\n", &marked);
    let script = match std::env::var("QVM_MAP") {
        Ok(map) => script.replace("oa_dm3", &map),
        Err(_) => script,
    };
    let run = home.run(&contender.engine, contender.vm, &script, wrapper)?;
    if run.marks.len() != 2 || !run.console.contains("Kill:") {
        return Err(format!("{} played no match:\n{}", contender.name, run.console).into());
    }
    Ok(run)
}

fn print_cpu_time(home: &Home, contenders: &[Contender], rounds: usize) -> Outcome<()> {
    let runs = interleave(contenders, rounds, |contender| {
        play(home, contender, [1, 3], &[])
    })?;
    let whole = |runs| Samples::of(runs, |run: &Run| 1e3 * run.cpu.as_secs_f64());
    let warm = |runs| {
        Samples::of(runs, |run: &Run| {
            1e3 * (run.marks[1].cpu - run.marks[0].cpu).as_secs_f64()
        })
    };
    let reference = &runs[0];
    for (contender, runs) in contenders.iter().zip(&runs) {
        let cells = [
            format!("{:.0}", whole(runs)),
            whole(runs).over(&whole(reference)).to_string(),
            format!("{:.0}", warm(runs)),
            warm(runs).over(&warm(reference)).to_string(),
        ];
        print_row(&contender.name, cells);
    }
    Ok(())
}

fn print_vm_time(home: &Home, contenders: &[Contender], rounds: usize) -> Outcome<()> {
    let file = home.file("perf.data");
    let path = file.to_string_lossy();
    let wrapper = Vec::from_iter(profile::RECORD.split(' ').chain([&*path]));
    let profiles = interleave(contenders, rounds, |contender| {
        let marks = play(home, contender, [4, PROFILED_MINUTES], &wrapper)?.marks;
        let warm = marks[0].monotonic..marks[1].monotonic;
        Ok(Profile::read(&file, contender.vm, &[warm])?.relative())
    })?;
    profile::print(contenders, &profiles);
    Ok(())
}
