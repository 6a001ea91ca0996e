//! The services behind the cgame and ui traps. [`traps`] shows which part serves which trait.

mod commands;
mod jedi;
pub(crate) mod keys;
mod layouts;
mod menus;
mod named;
mod screen;

pub(crate) use named::bind_for_both;

use crate::stand_ins;
use qvm_collision::{Map, MapBuilder};
use qvm_console::{CvarFlags, CvarTable, Shell};
use qvm_filesystem::Filesystem;
use qvm_runtime::{Config, Instance, Module};
use qvm_server::{Description, Error, Family, GameFile, Options};
use qvm_syscalls::bindings::{
    Assets, ClientFeed, ClientMap, ConfigStrings, ConsoleSink, FeedHost, GameClock, Gamestate,
};
use qvm_syscalls::services::{Cinematics, NoNetwork, Renderer, Served, ServerBrowser, Sound};
use qvm_syscalls::{Catalog, Guest, ModuleKind, StandardTraps, exports::ExportCall};
use std::{fmt, sync::Arc};

/// The value of `stereo` for a picture that both eyes see.
pub(crate) const MONO: i32 = 0;

/// The cvars that modules expect a client to have. A copy that was never registered has handle 0,
/// and so follows the first.
const CVARS: &[(&str, &str, CvarFlags)] = &[
    ("sv_cheats", "0", CvarFlags::ROM),
    (
        "version",
        concat!("qvm ", env!("CARGO_PKG_VERSION")),
        CvarFlags::ROM,
    ),
    ("protocol", "68", CvarFlags::ROM),
    ("cl_running", "1", CvarFlags::ROM),
    ("sv_running", "0", CvarFlags::ROM),
    ("timescale", "1", CvarFlags::empty()),
    ("com_maxfps", "40", CvarFlags::empty()),
    ("cl_maxpackets", "30", CvarFlags::empty()),
    ("sensitivity", "5", CvarFlags::empty()),
    ("name", "Player0", CvarFlags::USER_INFO),
    ("rate", "25000", CvarFlags::USER_INFO),
    ("snaps", "20", CvarFlags::USER_INFO),
    ("handicap", "100", CvarFlags::USER_INFO),
    ("model", "sarge", CvarFlags::USER_INFO),
    ("headmodel", "sarge", CvarFlags::USER_INFO),
    ("team_model", "sarge", CvarFlags::USER_INFO),
    ("team_headmodel", "sarge", CvarFlags::USER_INFO),
    ("color1", "4", CvarFlags::USER_INFO),
    ("color2", "5", CvarFlags::USER_INFO),
];

/// How far a client has come with a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Disconnected,
    Loading,
    Playing,
}

/// Everything that a client keeps outside a module's memory, with its renderer `R` and its sound
/// system `S`.
pub struct ClientEngine<R, S> {
    /// What the module draws with.
    pub renderer: R,
    /// What it plays sounds with.
    pub sound: S,
    /// The width and the height that it is told of as it starts.
    pub screen_size: [u16; 2],
    pub(crate) catalog: Catalog,
    console: ConsoleSink,
    clock: GameClock,
    /// That of the frame being drawn, in milliseconds.
    time: i32,
    collision: ClientMap,
    is_updating_screen: bool,
    absent: Absent,
    network: NoNetwork,
    pub(crate) phase: Phase,
    pub(crate) shell: Shell,
    pub(crate) assets: Assets,
    pub(crate) feed: ClientFeed,
    pub(crate) keyboard: keys::Keyboard,
    pub(crate) frames: u64,
    pub(crate) wants_to_quit: bool,
}

/// There are no videos and no other servers, which is what those traits do by default.
struct Absent;

impl Cinematics for Absent {}
impl ServerBrowser for Absent {}

/// A module that is about to be loaded, with its search path.
pub(crate) struct Setup<'a> {
    kind: ModuleKind,
    file: &'a GameFile,
    options: &'a Options,
    pub files: Filesystem,
}

impl<'a> Setup<'a> {
    pub fn new(kind: ModuleKind, file: &'a GameFile, options: &'a Options) -> Result<Self, Error> {
        let mut files = options.mount(file)?;
        files.set_stand_ins(stand_ins::for_client(Family::of(options.dialect)));
        Ok(Self {
            kind,
            file,
            options,
            files,
        })
    }

    pub fn load<R: 'static, S: 'static>(
        self,
        traps: StandardTraps<ClientEngine<R, S>>,
        config: Config,
        renderer: R,
        sound: S,
        console: ConsoleSink,
    ) -> Result<Instance<ClientEngine<R, S>>, Error> {
        let (table, dialect) = (traps.into_table(), self.options.dialect);
        let config = config.follow(dialect.engine_rules());
        let config = config.canonical_nans(true).builtins(table.builtins());
        let module = Module::with_config(self.file.bytes(), &config)?;
        let game = self.files.game().unwrap_or_default();
        let shell = Shell {
            cvars: self.options.first_cvars(CVARS, game)?,
            ..Shell::default()
        };
        let engine = ClientEngine {
            renderer,
            sound,
            screen_size: [640, 480],
            catalog: dialect.catalog(self.kind),
            console,
            clock: GameClock::simulated(),
            time: 0,
            collision: ClientMap::new(empty_map()),
            is_updating_screen: false,
            absent: Absent,
            network: NoNetwork,
            phase: Phase::Disconnected,
            shell,
            assets: Assets::new(self.files, dialect),
            feed: ClientFeed::new(ConfigStrings::new(dialect)),
            keyboard: keys::Keyboard::default(),
            frames: 0,
            wants_to_quit: false,
        };
        Ok(Instance::new(&module, &table, engine)?)
    }
}

/// Each method binds only those of its service's traps that this kind of module has.
pub(crate) fn traps<R: Renderer + 'static, S: Sound + 'static>(
    kind: ModuleKind,
    dialect: Description,
) -> StandardTraps<ClientEngine<R, S>> {
    let standard = StandardTraps::<ClientEngine<R, S>>::new(kind, dialect)
        .console(|engine| &mut engine.console)
        .clock(|engine| &mut engine.clock)
        .cvars(|engine| &mut engine.shell.cvars)
        .commands(|engine| engine)
        .files(|engine| &mut engine.assets.files)
        .scripts(|engine| &mut engine.assets)
        .keys(|engine| &mut engine.keyboard)
        .display(|engine| engine)
        .renderer(|engine| &mut engine.renderer)
        .sound(|engine| &mut engine.sound)
        .cinematics(|engine| &mut engine.absent)
        .session(|engine| engine)
        .map_models(|engine| &mut engine.collision)
        .menu_cvars(|engine| &mut engine.shell.cvars)
        .menus(|engine| engine)
        .server_browser(|engine| &mut engine.absent)
        .network(|engine| &mut engine.network);
    jedi::bind(layouts::bind(standard, dialect))
}

/// An instance between its calls.
pub(crate) fn guest<R, S>(
    instance: &mut Instance<ClientEngine<R, S>>,
) -> impl Guest<ClientEngine<R, S>> {
    let catalog = instance.state().catalog;
    instance.as_guest(catalog)
}

/// Gives a command, unless the dialect lacks it.
pub(crate) fn call<R, S>(
    instance: &mut Instance<ClientEngine<R, S>>,
    call: ExportCall,
) -> Served<i32> {
    let outcome = guest(instance).call(call);
    let engine = instance.state_mut();
    engine.assets.print_messages(&mut engine.console)?;
    outcome
}

/// The map of a client that has no server.
pub(crate) fn empty_map() -> Arc<Map> {
    let built = MapBuilder::new().build();
    Arc::new(built.expect("an empty map is within every limit"))
}

impl<R, S> ClientEngine<R, S> {
    /// Its cvars.
    pub fn cvars(&self) -> &CvarTable {
        &self.shell.cvars
    }

    /// Its search path.
    pub fn files(&self) -> &Filesystem {
        &self.assets.files
    }

    /// The missing files for which the module has read generated stand-ins.
    pub fn stand_ins(&self) -> impl Iterator<Item = &str> {
        self.files().stand_ins_read()
    }

    /// The last few files that were asked for in vain, the newest first.
    pub fn missing_files(&self) -> impl Iterator<Item = &str> {
        self.files().last_missing()
    }

    /// Forgets the last level, and takes the map and the config strings of a new one.
    pub(crate) fn connect(&mut self, gamestate: Gamestate, time: i32) -> Served {
        self.phase = Phase::Loading;
        self.set_time(time);
        self.collision = ClientMap::new(gamestate.map);
        self.feed = ClientFeed::new(gamestate.config_strings);
        self.feed.impose_system_info(&mut self.shell.cvars)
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

impl<R, S> FeedHost for ClientEngine<R, S> {
    fn feed(&mut self) -> &mut ClientFeed {
        &mut self.feed
    }
}

impl<R, S> fmt::Debug for ClientEngine<R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientEngine")
            .field("kind", &self.catalog.module())
            .field("phase", &self.phase)
            .finish_non_exhaustive()
    }
}
