//! A server's loop over the three services: packets in, traces through a map, and a log file out.

use qvm_collision::{Bounds, MapBuilder, Material};
use qvm_filesystem::Filesystem;
use qvm_runtime::traps::exports::{ExportCall, qagame};
use qvm_runtime::traps::{Dialect, ModuleKind, StandardTraps};
use qvm_runtime::traps::{abi::ClientNumber, bindings::GameWorld};
use qvm_runtime::{CallError, Instance, Module, text};
use qvm_usercmd::{Client, ClientState, Event, Level, Usercmd};
use std::sync::Arc;

const PLAYER: ClientNumber = ClientNumber(0);
const FRAME_MILLISECONDS: i32 = 50;

struct Engine {
    clients: [Client; 1],
    world: GameWorld,
    files: Filesystem,
}

fn call(game: &mut Instance<Engine>, call: ExportCall) -> Result<i32, CallError> {
    game.call(call.command(), call.arguments())
}

#[test]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let mut search_path = qvm_filesystem::Config::new(qvm_filesystem::Dialect::Q3);
    search_path.home = Some(home.path().into());
    let wall = Bounds::new([500.0, -64.0, -64.0], [532.0, 64.0, 64.0]);
    let map = MapBuilder::new().add_box(wall, Material::SOLID).build()?;
    let mut client = Client::new(qvm_usercmd::Dialect::Q3);
    client.state = ClientState::Primed;
    let engine = Engine {
        clients: [client],
        world: GameWorld::new(Arc::new(map), 1),
        files: Filesystem::mount(search_path)?,
    };

    let traps = StandardTraps::<Engine>::new(ModuleKind::Qagame, Dialect::Q3)
        .usercmds(|engine| &mut engine.clients[..])
        .world(|engine| &mut engine.world)
        .files(|engine| &mut engine.files)
        .into_table();
    let module = Module::new(&text::assemble(include_str!("game_loop.s"))?.encode())?;
    let mut game = Instance::new(&module, &traps, engine)?;

    let level = Level {
        server_id: 1,
        ..Level::default()
    };
    let mut reached = 0;
    call(&mut game, qagame::init(0, 1, false))?;
    for server_time in (1..=8).map(|frame| frame * FRAME_MILLISECONDS) {
        // A real server gets this packet from the network.
        let client = &game.state().clients[0];
        let input = Usercmd {
            server_time,
            forward: 100,
            ..Usercmd::default()
        };
        let packet = client.compose(&level, &[input])?;

        let mut delivery = client.receive(&level, &packet)?;
        while let Some(event) = delivery.step(&mut game.state_mut().clients[0]) {
            match event {
                Event::Begin => _ = call(&mut game, qagame::client_begin(PLAYER))?,
                Event::Think => reached = call(&mut game, qagame::client_think(PLAYER))?,
                other => println!("{other:?}"),
            }
        }
        call(&mut game, qagame::run_frame(server_time))?;
        println!("at {server_time} ms, x is {reached}");
    }
    call(&mut game, qagame::shutdown(false))?;

    assert_eq!(reached, 499, "the wall stops the player");
    assert_eq!(
        game.state_mut().files.read_file("games.log")?,
        b"game over\n"
    );
    Ok(())
}
