//! The blocks of Rust in `docs/`, each with what it needs to run.

use crate::files::{self, assemble, enter_folder};
use qvm_runtime::traps::{Value, bindings::GameWorld};
use qvm_runtime::{Backend, CallError, Caller, Config, Instance, Module, Replay, TrapTable};
use std::fs::{self, File};
use std::sync::{Arc, Mutex};

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Returns its command plus one.
const SUCCESSOR: &str = "ENTER 8\nLOCAL 16\nLOAD4\nCONST 1\nADD\nLEAVE 8";

/// Makes the trap that its command names, with its two arguments. Address 4 has a file's name.
const RELAY: &str = "ENTER 20\nLOCAL 32\nLOAD4\nARG 8\nLOCAL 36\nLOAD4\nARG 12\nCONST 0\nARG 16
    LOCAL 28\nLOAD4\nBCOM\nCALL\nLEAVE 20\n.data\n.word 0\n.lit\n.string \"oa_dm3.bsp\"";

struct Engine {
    filesystem: qvm_filesystem::Filesystem,
    world: GameWorld,
}

fn engine() -> Engine {
    enter_folder();
    let mut config = qvm_filesystem::Config::new(qvm_filesystem::Dialect::Q3);
    config.install = Some("usr/share/games/openarena/baseoa".into());
    config.base_game = "maps".into();
    let map = qvm_collision::Map::load(&files::map()).unwrap();
    Engine {
        filesystem: qvm_filesystem::Filesystem::mount(config).unwrap(),
        world: GameWorld::new(Arc::new(map), 1),
    }
}

#[test]
fn embedding() -> Outcome {
    static PRINTED: Mutex<String> = Mutex::new(String::new());
    macro_rules! print {
        ($format:literal) => { PRINTED.lock().unwrap().push_str(&format!($format)) };
    }
    enter_folder();
    // From docs/embedding-rust.md:
    use qvm_runtime::traps::{Dialect, ModuleKind, StandardTraps};
    use qvm_runtime::{Instance, Module};

    let module = Module::new(&std::fs::read("modules/conformance/calls.v2.qvm")?)?;
    let traps = StandardTraps::<()>::new(ModuleKind::Qagame, Dialect::Q3)
        .print_with(|_, text| print!("{text}"))
        .into_table();
    let mut game = Instance::new(&module, &traps, ())?;
    game.call(0, &[])?;
    // End of the documented lines.
    assert_eq!(*PRINTED.lock().unwrap(), files::CALLS_OUTPUT);
    Ok(())
}

#[test]
fn traps() -> Outcome {
    const G_FS_FOPEN_FILE: i32 = 10;
    const G_AREAS_CONNECTED: i32 = 29;
    // From docs/traps.md:
    use qvm_runtime::traps::{Dialect, ModuleKind, StandardTraps};

    let traps = StandardTraps::<Engine>::new(ModuleKind::Qagame, Dialect::Q3)
        .print_with(|_, text| print!("{text}"))
        .files(|engine| &mut engine.filesystem)
        .world(|engine| &mut engine.world)
        .into_table();
    // End of the documented lines.
    let mut game = Instance::new(&Module::new(&assemble(RELAY))?, &traps, engine())?;
    let length = game.call(G_FS_FOPEN_FILE, &[4, 64])?;
    assert_eq!(length as usize, files::map().len());
    assert_eq!(game.call(G_AREAS_CONNECTED, &[0, 0])?, 1);
    Ok(())
}

#[test]
#[expect(clippy::redundant_closure, reason = "it is documented so")]
fn dialects() -> Outcome {
    const G_MOTD: i32 = 20;
    const G_AREAS_CONNECTED: i32 = 30;
    fn serve_motd(_: &mut Caller<Engine>, values: &[Value]) -> Result<i32, CallError> {
        let [_, Value::Int(size)] = values else { panic!("{values:?}") };
        Ok(*size)
    }
    // From docs/dialects.md:
    use qvm_runtime::traps::{Description, ModuleKind, StandardTraps};

    let dialect = Description::from_toml(include_str!("mine.toml"))?;
    // Upgraded as the changelog says: the release has `described` for `new`.
    let traps = StandardTraps::<Engine>::new(ModuleKind::Qagame, dialect)
        .world(|engine| &mut engine.world)
        .bind_named("G_MOTD", |caller, values| serve_motd(caller, values))
        .into_table();
    let config = Config::new().builtins(traps.builtins());
    // End of the documented lines.
    let module = Module::with_config(&assemble(RELAY), &config)?;
    let mut game = Instance::new(&module, &traps, engine())?;
    assert_eq!(game.call(G_MOTD, &[64, 32])?, 32);
    assert_eq!(game.call(G_AREAS_CONNECTED, &[0, 0])?, 1);
    Ok(())
}

#[test]
fn lockstep() -> Outcome {
    let file = assemble(SUCCESSOR);
    // From docs/recording.md:
    let module = Module::with_config(&file, &Config::new().backend(Backend::Lockstep))?;
    // End of the documented lines.
    assert_eq!(Instance::new(&module, &TrapTable::new(), ())?.call(41, &[])?, 42);
    Ok(())
}

#[test]
fn recording() -> Outcome {
    enter_folder();
    let module = Module::with_config(&assemble(SUCCESSOR), &Config::new().canonical_nans(true))?;
    let mut instance = Instance::new(&module, &TrapTable::new(), ())?;
    // From docs/recording.md:
    instance.record(File::create("match.rec")?)?;
    // ... calls ...
    instance.call(0, &[])?; // Not documented.
    instance.finish_recording()?;

    let report = Replay::open(File::open("match.rec")?, &Config::new())?.run()?;
    println!("{} calls took {:?}", report.calls, report.vm_time);
    // End of the documented lines.
    assert_eq!(report.calls, 1);
    Ok(())
}

#[test]
fn collision() -> Outcome {
    enter_folder();
    // From docs/collision.md:
    use qvm_collision::{Bounds, Contents, Map, Shape, Sweep};

    let map = Map::load(&std::fs::read("oa_dm3.bsp")?)?;
    let player = Bounds::new([-15.0, -15.0, -24.0], [15.0, 15.0, 32.0]);
    let fall = Sweep::ray([224.0, -320.0, 96.0], [224.0, -320.0, -512.0], Contents::SOLID)
        .with_shape(Shape::Box, player);
    let trace = map.world_model().trace(&fall);
    println!("lands at {:?}", trace.end);
    // End of the documented lines.
    // The engines stop a trace an eighth of a unit short.
    assert!((trace.end[2] - 24.125).abs() < 0.001, "{:?}", trace.end);
    Ok(())
}

#[test]
fn filesystem() -> Outcome {
    use qvm_filesystem::{Config, Dialect};
    /// Mounts the documented path below the current folder, as the machine need not have it.
    struct Filesystem;
    impl Filesystem {
        fn mount(mut config: Config) -> Result<qvm_filesystem::Filesystem, qvm_filesystem::Error> {
            config.install = config.install.map(|path| path.strip_prefix("/").unwrap().into());
            qvm_filesystem::Filesystem::mount(config)
        }
    }
    enter_folder();
    // From docs/filesystem.md:
    let mut config = Config::new(Dialect::Q3);
    config.install = Some("/usr/share/games/openarena".into());
    config.base_game = "baseoa".into();
    let mut files = Filesystem::mount(config)?;
    let map = files.read_file("maps/oa_dm3.bsp")?;
    // End of the documented lines.
    assert_eq!(map, files::map());
    Ok(())
}

#[test]
fn usercmd() -> Outcome {
    use qvm_usercmd::{Client, ClientState, Dialect, Event, Level, Usercmd};
    struct Server {
        clients: [Client; 1],
        calls: Vec<(&'static str, usize)>,
    }
    impl Server {
        fn client_begin(&mut self, slot: usize) { self.calls.push(("begin", slot)) }
        fn client_think(&mut self, slot: usize) { self.calls.push(("think", slot)) }
    }
    let mut client = Client::new(Dialect::Q3);
    client.state = ClientState::Primed;
    let (level, slot) = (Level::default(), 0);
    let commands = [50, 100].map(|server_time| Usercmd { server_time, ..Usercmd::default() });
    let packet = client.compose(&level, &commands)?;
    let mut server = Server { clients: [client], calls: Vec::new() };
    // From docs/usercmd.md:
    let mut delivery = server.clients[slot].receive(&level, &packet)?;
    while let Some(event) = delivery.step(&mut server.clients[slot]) {
        match event {
            Event::Begin => server.client_begin(slot),
            Event::Think => server.client_think(slot),
            _ => { /* see the table */ }
        }
    }
    // End of the documented lines.
    assert_eq!(server.calls, [("begin", 0), ("think", 0)]);
    Ok(())
}

#[test]
fn server() -> Outcome {
    enter_folder();
    // From docs/server.md:
    use qvm_runtime::Config;
    use qvm_server::{GameFile, Match, Options, Script};

    let file = GameFile::open("qagame.qvm")?;
    let script = Script { players: 8, seconds: 60, seed: 1 };
    let mut game = Match::new(&file, &Options::default(), Config::new(), script, |_text| Ok(()))?;
    let report = game.play(|progress| eprint!("\r{} s", progress.second))?;
    std::fs::write("match.svg", game.plot()?)?;
    // End of the documented lines.
    assert_eq!((report.seconds, report.scoreboard.len()), (60, 8));
    assert!(report.thinks > 8 * 59 * 40, "{}", report.thinks);
    assert!(fs::read_to_string("match.svg")?.contains("<svg"));
    Ok(())
}

#[test]
fn client() -> Outcome {
    enter_folder();
    // From docs/client.md:
    use qvm_client::{Client, Menu};
    use qvm_runtime::Config;
    use qvm_server::{GameFile, Match, Options, Script};

    let (options, script) = (Options::default(), Script { players: 8, seconds: 10, seed: 1 });
    let mut game = Match::new(&GameFile::open("qagame.qvm")?, &options, Config::new(), script, |_| Ok(()))?;
    let mut client = Client::new(&GameFile::open("cgame.qvm")?, &options, Config::new(), |_| Ok(()))?;
    client.watch(&mut game, |_progress| {})?;
    println!("{} entities", client.report().entities);

    let mut menu = Menu::new(&GameFile::open("ui.qvm")?, &options, Config::new(), 1, |_| Ok(()))?;
    println!("{} draws", menu.run(10)?.draws);
    // End of the documented lines.
    assert_eq!(client.report().entities, 10 * 40);
    assert_eq!(menu.report().draws, 10 * 40);
    Ok(())
}
