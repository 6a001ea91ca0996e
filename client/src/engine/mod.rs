//! The services behind the cgame and ui traps. [`traps`] shows which part serves which trait.

mod commands;
mod connection;
mod jedi;
pub(crate) mod keys;
mod layouts;
mod log;
mod menus;
mod model;
mod named;
mod picture;
mod screen;
mod speakers;
mod wire;

pub(crate) use commands::run_queued_commands;

use crate::stand_ins;
use qvm_collision::{Map, MapBuilder, TokenCursor};
use qvm_runtime::{Address, CallError, Config, Instance, Memory, Module, TrapTable};
use qvm_server::internal::{Assets, Clock, CommandBuffer, CvarTable, Delivery, Family, Flags};
use qvm_server::{Description, Error, GameFile, Options};
use qvm_syscalls::services::{Cinematics, Console, NoNetwork, Served, ServerBrowser};
use qvm_syscalls::{BStr, Catalog, Guest, ModuleKind, StandardTraps};
use qvm_syscalls::{bindings::ClientMap, exports::ExportCall};
use std::{fmt, io, sync::Arc};

/// A frame is drawn for each of the player's usercmds.
pub(crate) const FRAME_MILLISECONDS: i32 = 25;

/// The value of `stereo` for a picture that both eyes see.
pub(crate) const MONO: i32 = 0;

/// The cvars that modules expect a client to have. A copy that was never registered has handle 0,
/// and so follows the first.
const CVARS: &[(&str, &str, Flags)] = &[
    ("sv_cheats", "0", Flags::READ_ONLY),
    (
        "version",
        concat!("qvm ", env!("CARGO_PKG_VERSION")),
        Flags::READ_ONLY,
    ),
    ("protocol", "68", Flags::READ_ONLY),
    ("cl_running", "1", Flags::READ_ONLY),
    ("sv_running", "0", Flags::READ_ONLY),
    ("timescale", "1", Flags::NONE),
    ("com_maxfps", "40", Flags::NONE),
    ("cl_maxpackets", "30", Flags::NONE),
    ("sensitivity", "5", Flags::NONE),
    ("name", "Player0", Flags::USER_INFO),
    ("rate", "25000", Flags::USER_INFO),
    ("snaps", "20", Flags::USER_INFO),
    ("handicap", "100", Flags::USER_INFO),
    ("model", "sarge", Flags::USER_INFO),
    ("headmodel", "sarge", Flags::USER_INFO),
    ("team_model", "sarge", Flags::USER_INFO),
    ("team_headmodel", "sarge", Flags::USER_INFO),
    ("color1", "4", Flags::USER_INFO),
    ("color2", "5", Flags::USER_INFO),
];

type Sink = Box<dyn FnMut(&[u8]) -> io::Result<()> + Send>;

/// How far a client has come with a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Disconnected,
    Loading,
    Playing,
}

/// Everything that a client keeps outside a module's memory.
pub struct Engine {
    pub(crate) catalog: Catalog,
    console: Sink,
    clock: Clock,
    /// That of the frame being drawn, in milliseconds.
    time: i32,
    commands: CommandBuffer,
    map: Arc<Map>,
    collision: ClientMap,
    entity_tokens: TokenCursor,
    is_updating_screen: bool,
    absent: Absent,
    network: NoNetwork,
    pub(crate) phase: Phase,
    pub(crate) cvars: CvarTable,
    pub(crate) assets: Assets,
    pub(crate) connection: connection::Connection,
    pub(crate) keyboard: keys::Keyboard,
    pub(crate) picture: picture::Picture,
    pub(crate) speakers: speakers::Speakers,
    pub(crate) frames: u64,
    pub(crate) wants_to_quit: bool,
}

/// There are no videos and no other servers, which is what those traits do by default.
struct Absent;

impl Cinematics for Absent {}
impl ServerBrowser for Absent {}

pub(crate) fn load(
    kind: ModuleKind,
    file: &GameFile,
    options: &Options,
    config: Config,
    console: Sink,
) -> Result<Instance<Engine>, Error> {
    let table = traps(kind, options.dialect);
    let config = config.follow(options.dialect.engine_rules());
    let config = config.canonical_nans(true).builtins(table.builtins());
    let module = Module::with_config(file.bytes(), &config)?;
    let engine = Engine::new(kind, file, options, console)?;
    Ok(Instance::new(&module, &table, engine)?)
}

/// Each method binds only those of its service's traps that this kind of module has.
fn traps(kind: ModuleKind, dialect: Description) -> TrapTable<Engine> {
    let standard = StandardTraps::<Engine>::new(kind, dialect)
        .console(|engine| engine)
        .clock(|engine| &mut engine.clock)
        .cvars(|engine| &mut engine.cvars)
        .commands(|engine| engine)
        .files(|engine| &mut engine.assets.files)
        .scripts(|engine| &mut engine.assets)
        .keys(|engine| &mut engine.keyboard)
        .display(|engine| engine)
        .renderer(|engine| engine)
        .sound(|engine| &mut engine.speakers)
        .cinematics(|engine| &mut engine.absent)
        .session(|engine| engine)
        .map_models(|engine| &mut engine.collision)
        .menu_cvars(|engine| engine)
        .menus(|engine| engine)
        .server_browser(|engine| &mut engine.absent)
        .network(|engine| &mut engine.network);
    jedi::bind(layouts::bind(standard, dialect)).into_table()
}

impl Engine {
    fn new(
        kind: ModuleKind,
        file: &GameFile,
        options: &Options,
        console: Sink,
    ) -> Result<Self, Error> {
        let mut files = options.mount(file)?;
        files.set_stand_ins(stand_ins::for_client(Family::of(options.dialect)));
        let cvars = first_cvars(options, files.game().unwrap_or_default());
        let map = Arc::new(
            MapBuilder::new()
                .build()
                .expect("an empty map is within every limit"),
        );
        Ok(Self {
            catalog: options.dialect.catalog(kind),
            console,
            clock: Clock::simulated(),
            time: 0,
            commands: CommandBuffer::default(),
            collision: ClientMap::new(map.clone()),
            map,
            entity_tokens: TokenCursor::default(),
            is_updating_screen: false,
            absent: Absent,
            network: NoNetwork,
            phase: Phase::Disconnected,
            cvars: cvars.map_err(|refusal| Error::BadOption(refusal.to_string()))?,
            assets: Assets::new(files),
            connection: connection::Connection::default(),
            keyboard: keys::Keyboard::default(),
            picture: picture::Picture::default(),
            speakers: speakers::Speakers::default(),
            frames: 0,
            wants_to_quit: false,
        })
    }

    /// The missing files for which the module has read generated stand-ins.
    pub fn stand_ins(&self) -> impl Iterator<Item = &str> {
        self.assets.files.stand_ins_read()
    }

    /// The last few files that were asked for in vain, the newest first.
    pub fn missing_files(&self) -> impl Iterator<Item = &str> {
        self.assets.files.last_missing()
    }

    /// Forgets the last level, and takes the map and the gamestate of a new one.
    pub(crate) fn connect(&mut self, delivery: &Delivery) -> Served {
        self.phase = Phase::Loading;
        self.set_time(delivery.snapshot.server_time - FRAME_MILLISECONDS);
        self.map = delivery.map.clone();
        self.collision = ClientMap::new(self.map.clone());
        self.entity_tokens = TokenCursor::default();
        self.picture.forget_handles();
        self.speakers.forget_handles();
        self.connection = connection::Connection::new(&delivery.config_strings);
        self.obey_system_info()
    }

    pub(crate) fn begin_frame(&mut self, time: i32) {
        self.set_time(time);
        self.frames += 1;
    }

    fn set_time(&mut self, time: i32) {
        self.time = time;
        self.clock.advance_to(time);
    }
}

fn first_cvars(options: &Options, game: &str) -> Served<CvarTable> {
    let mut cvars = CvarTable::default();
    for (name, default, flags) in CVARS {
        cvars.declare(name.as_bytes(), default.as_bytes(), *flags)?;
    }
    for (name, value) in &options.cvars {
        cvars.assign(name.as_bytes(), value.as_bytes())?;
    }
    cvars.assign(b"fs_game", game.as_bytes())?;
    Ok(cvars)
}

impl Console for Engine {
    fn print(&mut self, text: &BStr) -> Served {
        (self.console)(text).map_err(CallError::host)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("kind", &self.catalog.module())
            .field("phase", &self.phase)
            .finish_non_exhaustive()
    }
}

/// Lets the code that traps use to call the module work between calls too.
impl Guest<Engine> for Instance<Engine> {
    fn service(&mut self) -> &mut Engine {
        self.state_mut()
    }

    fn memory(&self) -> Memory<'_> {
        Instance::memory(self)
    }

    /// A command that the dialect lacks is not given.
    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), CallError> {
        Ok(self.memory_mut().write(address, bytes)?)
    }

    fn call(&mut self, call: ExportCall) -> Result<i32, CallError> {
        let Some(call) = self.state().catalog.call(call) else {
            return Ok(0);
        };
        Instance::call(self, call.command(), call.arguments())
    }
}
