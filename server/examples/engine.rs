//! A whole engine, but for its window: it plays a real game, and prints what it would draw.
//!
//! `cargo run -p qvm-server --example engine -- QAGAME [BASEPATH GAME MAP]`

use qvm_runtime::Config;
use qvm_runtime::traps::abi::{CS_MODELS, Usercmd};
use qvm_server::{Game, GameFile, Options};

const FRAME_MILLISECONDS: u16 = 50;
const ATTACK: i32 = 1;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let file = GameFile::open(arguments.next().ok_or("name a qagame.qvm")?)?;
    let mut options = Options::default();
    options.basepath = arguments.next().map(Into::into);
    options.game = arguments.next();
    options.map = arguments.next();

    let mut game = Game::new(&file, &options, Config::new(), |_printed| Ok(()))?;
    game.start(1)?;
    let me = game.connect(r"\name\Ann")?;

    for frame in 1..=100 {
        // Run in a circle, and shoot.
        let input = Usercmd {
            server_time: game.time() + i32::from(FRAME_MILLISECONDS),
            angles: [0, frame * 500, 0],
            buttons: ATTACK,
            weapon: 2,
            forwardmove: 127,
            ..Usercmd::default()
        };
        game.give_usercmd(me, input)?;
        game.advance(FRAME_MILLISECONDS)?;

        let snapshot = game.snapshot(me).ok_or("the player was dropped")?;
        let (eye, angles) = (snapshot.ps.eye(), snapshot.ps.viewangles);
        println!(
            "{} ms: camera at {eye:.0?}, facing {angles:.0?}",
            game.time()
        );
        let strings = game.engine().slots().config_strings();
        for entity in snapshot.sent_entities() {
            let (kind, at) = (entity.e_type, entity.pos.tr_base);
            print!("  entity {} of type {kind} at {at:.0?}", entity.number);
            // In Quake 3, types 0 and 4 name their model. The rest are the cgame's to choose.
            match kind {
                0 | 4 => println!(
                    ": {:?}",
                    strings.get(CS_MODELS + entity.modelindex as usize)
                ),
                _ => println!(),
            }
        }
    }
    Ok(game.shut_down()?)
}
