//! Plays a demo in stock clients with drawing off, and times cgame on their own JIT and on ours.
//!
//! `client [--profile] [ROUNDS]`

#[path = "../../../dropin/tests/dropin/screen.rs"]
mod screen;
#[path = "../../../dropin/tests/dropin/seeded.rs"]
mod seeded;

use qvm_benches::engine::{Contender, Engine, Home, LAPS, Start, Vm};
use qvm_benches::profile::{self, Profile};
use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave, required_path, stopwatch};
use std::{fs, ops::Range, process::ExitCode, time::Duration};

const SETTINGS: &str = include_str!("../../../dropin/tests/data/client.cfg");
const RECORD_DEMO: &str = include_str!("../../../dropin/tests/data/demo.cfg");
const NO_DRAWING: &str = "set r_norefresh 1; set r_skipBackEnd 1\n";

/// The demo has a frame for each snapshot, so this is a minute of drawing at 120 frames a second.
const WARM_UP_PLAYS: usize = 6;
const WARM_PLAYS: usize = 4;
/// How many of a play's frames count. Those before them load the level and its players.
const FRAMES: usize = 1100;

type Lap = Range<Duration>;

/// The frames of one run.
struct Frames {
    first_play: Vec<Lap>,
    warm: Vec<Lap>,
}

fn main() -> ExitCode {
    finish(compare())
}

fn compare() -> Outcome<()> {
    let Arguments { flag, rounds } = Arguments::read(Some("--profile"), 5)?;
    let read = |variable| Outcome::Ok(fs::read(required_path(variable)?)?);
    let screen = screen::Screen::start().map_err(|error| format!("Xvfb: {error}"))?;
    println!("The median of {rounds} rounds, with the lowest and the highest.");
    for engine in Engine::clients(&screen.display) {
        let mut home = Home::new(&seeded::seeded(&read("QVM_QAGAME")?))?;
        home.install("cgame", &stopwatch::timed(&read("QVM_CGAME")?)?)?;
        home.install("ui", &read("QVM_UI")?)?;
        fs::write(home.file("autoexec.cfg"), format!("{SETTINGS}{NO_DRAWING}"))?;
        home.run(&engine, Vm::Compiler, RECORD_DEMO, &[])?;
        let has_native = home.install_native("cgame", "QVM_NATIVE_CGAME")?;
        let contenders = Contender::all(&engine, &Start::NAMED[..2], has_native);
        println!();
        if flag {
            print_vm_time(&home, &contenders, rounds)?;
        } else {
            print_frame_times(&home, &contenders, rounds)?;
        }
    }
    Ok(())
}

fn play(home: &Home, contender: &Contender, wrapper: &[&str]) -> Outcome<Frames> {
    let Contender { engine, vm, .. } = contender;
    let plays = WARM_UP_PLAYS + WARM_PLAYS;
    // The engine runs its commands twice a frame.
    let play = format!("demo match; wait {}; disconnect\n", 2 * FRAMES + 120);
    let script = format!("set timedemo 1\n{}quit\n", play.repeat(plays));
    home.run(engine, *vm, &script, wrapper)?;

    let laps = stopwatch::laps(&home.file(LAPS))?;
    let laps_a_play = laps.len() / plays;
    if laps_a_play < FRAMES {
        return Err(format!("{} drew only {} frames", engine.name, laps.len()).into());
    }
    // The engine's own look at the date, as it starts, is a lap before the first play.
    let last_first = laps.rchunks_exact(laps_a_play).take(plays);
    let in_order = last_first.rev().map(|play| &play[laps_a_play - FRAMES..]);
    let counted = Vec::from_iter(in_order);
    Ok(Frames {
        first_play: counted[0].to_vec(),
        warm: counted[WARM_UP_PLAYS..].concat(),
    })
}

fn microseconds(laps: &[Lap]) -> impl Iterator<Item = f64> {
    let length = |lap: &Lap| 1e6 * (lap.end - lap.start).as_secs_f64();
    laps.iter().map(length)
}

fn mean(laps: &[Lap]) -> f64 {
    microseconds(laps).sum::<f64>() / laps.len() as f64
}

fn longest(laps: &[Lap]) -> f64 {
    microseconds(laps).fold(0.0, f64::max)
}

fn print_frame_times(home: &Home, contenders: &[Contender], rounds: usize) -> Outcome<()> {
    let runs = interleave(contenders, rounds, |contender| play(home, contender, &[]))?;
    let columns = [
        "Warm, µs",
        "Against its JIT",
        "First play, against its JIT",
        "Longest of that play, µs",
    ];
    print_heading("A frame", columns);
    let warm = |runs| Samples::of(runs, |frames: &Frames| mean(&frames.warm));
    let first = |runs| Samples::of(runs, |frames: &Frames| mean(&frames.first_play));
    let reference = &runs[0];
    for (contender, runs) in contenders.iter().zip(&runs) {
        let longest = Samples::of(runs, |frames| longest(&frames.first_play));
        let cells = [
            format!("{:.0}", warm(runs)),
            warm(runs).over(&warm(reference)).to_string(),
            first(runs).over(&first(reference)).to_string(),
            format!("{longest:.0}"),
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
        let frames = play(home, contender, &wrapper)?;
        Ok(Profile::read(&file, contender.vm, &frames.warm)?.relative())
    })?;
    profile::print(contenders, &profiles);
    Ok(())
}
