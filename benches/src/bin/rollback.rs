//! Saves and restores a whole game in each frame, and sets the cost beside a frame's.
//!
//! `rollback [ROUNDS]`, for the module in `QVM_QAGAME`, whose dialect `QVM_DIALECT` may name

use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave, required_path};
use qvm_runtime::traps::abi::{ClientNumber, Usercmd};
use qvm_runtime::{Compilation, Config};
use qvm_server::{Dialect, Game, GameFile, Options};
use std::collections::VecDeque;
use std::process::ExitCode;
use std::time::{Duration, Instant};

const PLAYERS: i32 = 8;
const FRAMES: u32 = 1000;
const WARMING_FRAMES: u32 = 400;
/// As many saves as a client that predicts for 400 ms keeps.
const KEPT_SAVES: usize = 8;

#[derive(Default)]
struct Run {
    frame: Duration,
    save: Duration,
    restore: Duration,
}

fn started(config: &Config) -> Outcome<Game> {
    let file = GameFile::open(required_path("QVM_QAGAME")?)?;
    let mut options = Options::default();
    if let Ok(name) = std::env::var("QVM_DIALECT") {
        options.dialect = name.parse::<Dialect>()?.into();
    }
    let mut game = Game::new(&file, &options, config.clone(), |_| Ok(()))?;
    game.start(1)?;
    for _ in 0..PLAYERS {
        let client = game.connect("")?;
        game.give_command(client, "team free")?;
        game.advance(50)?;
    }
    (0..WARMING_FRAMES).try_for_each(|_| frame(&mut game))?;
    Ok(game)
}

/// Each player sends two usercmds, with which it runs in a circle, and shoots or respawns.
fn frame(game: &mut Game) -> Outcome<()> {
    for client in (0..PLAYERS).map(ClientNumber) {
        let weapon = game.player(client).ok_or("a player was dropped")?.weapon;
        for server_time in [game.time() + 25, game.time() + 50] {
            let usercmd = Usercmd {
                server_time,
                angles: [0, server_time * (5 + client.0), 0],
                buttons: server_time / 500 % 2,
                weapon: weapon as u8,
                forwardmove: 127,
                ..Usercmd::default()
            };
            game.give_usercmd(client, usercmd)?;
        }
    }
    Ok(game.advance(50)?)
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

/// Saves, plays a frame, goes back and plays it again. Freeing an old save counts as saving.
fn measure(config: &Config) -> Outcome<Run> {
    let mut game = started(config)?;
    let mut saves = VecDeque::from([game.save()]);
    let mut run = Run::default();
    for _ in 0..FRAMES {
        timed(&mut run.save, || {
            saves.push_front(game.save());
            saves.truncate(KEPT_SAVES);
        });
        frame(&mut game)?;
        timed(&mut run.restore, || game.restore(&saves[0]))?;
        timed(&mut run.frame, || frame(&mut game))?;
    }
    Ok(run)
}

fn main() -> ExitCode {
    finish(compare())
}

fn compare() -> Outcome<()> {
    let rounds = Arguments::read(None, 7)?.rounds;
    let eager = Config::new().compilation(Compilation::Eager);
    let contenders = [
        ("The default", eager.clone()),
        ("`rollback(false)`", eager.rollback(false)),
    ];
    let runs = interleave(&contenders, rounds, |(_, config)| measure(config))?;

    println!("The median of {rounds} rounds, with the lowest and the highest.\n");
    let columns = ["Frame, µs", "Save, µs", "Restore, µs", "Both, in frames"];
    print_heading("Config", columns);
    for ((name, _), runs) in contenders.iter().zip(&runs) {
        let each = |pick: fn(&Run) -> Duration| {
            Samples::of(runs, |run| {
                1e6 * pick(run).as_secs_f64() / f64::from(FRAMES)
            })
        };
        let frame = each(|run| run.frame);
        let cells = [
            format!("{frame:.0}"),
            format!("{:.0}", each(|run| run.save)),
            format!("{:.0}", each(|run| run.restore)),
            each(|run| run.save + run.restore).over(&frame).to_string(),
        ];
        print_row(name, cells);
    }
    Ok(())
}
