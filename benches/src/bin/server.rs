//! Plays the fixed eight-bot match in stock servers, on their own JIT and on ours in turn.
//!
//! `server [--profile] [ROUNDS]`

#[path = "../../../dropin/tests/dropin/seeded.rs"]
mod seeded;

use qvm_benches::engine::{Engine, Home, MARK, Run, Vm};
use qvm_benches::profile::{self, Profile};
use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave, required_path};
use std::{fs, process::ExitCode};

const MATCH: &str = include_str!("../../../dropin/tests/data/bots.cfg");
const FRAMES_A_MINUTE: u32 = 1200;

/// Rarely used code is still getting hot in the fourth minute, so the profile waits for longer.
const PROFILE_WARM_UP: u32 = 12 * FRAMES_A_MINUTE;

struct Contender {
    name: String,
    engine: Engine,
    vm: Vm,
}

/// An engine on its own JIT, and then on ours.
fn contenders(engine: Engine, with_c_api: Option<Engine>) -> Vec<Contender> {
    let contender = |name: String, engine: &Engine, vm| Contender {
        name,
        engine: engine.clone(),
        vm,
    };
    let mut all = vec![
        contender(format!("{}'s JIT", engine.name), &engine, Vm::Compiler),
        contender(
            format!("The drop-in in {}", engine.name),
            &engine,
            Vm::DropIn,
        ),
    ];
    all.extend(with_c_api.map(|engine| contender(engine.name.into(), &engine, Vm::Compiler)));
    all
}

fn main() -> ExitCode {
    finish(compare())
}

fn compare() -> Outcome<()> {
    let Arguments { flag, rounds } = Arguments::read(Some("--profile"), 7)?;
    let home = Home::new(&seeded::seeded(&fs::read(required_path("QVM_QAGAME")?)?))?;
    let quake3e = Engine::quake3e().map(|engine| contenders(engine, Engine::quake3e_with_c_api()));
    println!("The median of {rounds} rounds, with the lowest and the highest.\n");
    if flag {
        return print_vm_time(&home, &quake3e.ok_or("--profile needs Quake3e")?, rounds);
    }
    let ioquake3 = Engine::ioquake3().map(|engine| contenders(engine, None));
    let columns = [
        "Start to exit, ms",
        "Against its JIT",
        "Warm, ms",
        "Against its JIT",
    ];
    print_heading("CPU time", columns);
    for contenders in quake3e.into_iter().chain(ioquake3) {
        print_cpu_time(&home, &contenders, rounds)?;
    }
    Ok(())
}

/// Plays the match for `warm_up` frames, and then for three minutes between two marks.
fn play(home: &Home, contender: &Contender, warm_up: u32, wrapper: &[&str]) -> Outcome<Run> {
    let measured = 3 * FRAMES_A_MINUTE;
    let marked = format!("wait {warm_up}\necho {MARK}\nwait {measured}\necho {MARK}\nwait 20\n");
    let script = MATCH.replace("wait 4800\n", &marked);
    let run = home.run(&contender.engine, contender.vm, &script, wrapper)?;
    if run.marks.len() != 2 || !run.console.contains("Kill:") {
        return Err(format!("{} played no match:\n{}", contender.name, run.console).into());
    }
    Ok(run)
}

fn print_cpu_time(home: &Home, contenders: &[Contender], rounds: usize) -> Outcome<()> {
    let runs = interleave(contenders, rounds, |contender| {
        play(home, contender, FRAMES_A_MINUTE, &[])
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
        let marks = play(home, contender, PROFILE_WARM_UP, &wrapper)?.marks;
        let warm = marks[0].monotonic..marks[1].monotonic;
        Ok(Profile::read(&file, &[warm])?.relative())
    })?;
    let names = Vec::from_iter(contenders.iter().map(|contender| contender.name.clone()));
    profile::print(&names, &profiles);
    Ok(())
}
