//! The services behind the qagame traps.

mod clients;
pub(crate) mod clock;
pub(crate) mod commands;
mod console;
pub(crate) mod cvars;
mod levels;
pub(crate) mod scripts;
mod snapshots;

pub(crate) use clients::{MAX_INFO_BYTES, MAX_WATCHED_COMMANDS, Slot, drop_client, eye};
pub(crate) use clock::Clock;
pub(crate) use commands::run_queued_commands;
pub(crate) use console::Obituary;
pub(crate) use levels::LevelChange;

use crate::level::Level;
use crate::{Description, Error, GameFile, Options, family::Family, stand_ins};
use bstr::BString;
use cvars::{CvarTable, Flags};
use qvm_runtime::{Address, CallError, FaultKind, Instance, Memory, TrapTable};
use qvm_syscalls::abi::GameState;
use qvm_syscalls::services::{Network, NoBots, NoNetwork};
use qvm_syscalls::{
    Catalog, Guest, ModuleKind, StandardTraps, bindings::GameWorld, exports::ExportCall,
};
use qvm_usercmd::{Client, ClientState};
use std::fmt;

/// No dialect has more.
const MAX_CLIENTS: u16 = 64;
/// The slots of a server whose `sv_maxclients` is not set.
pub(crate) const DEFAULT_SLOTS: u16 = 8;

const PUBLISHED: Flags = Flags::SYSTEM_INFO.and(Flags::READ_ONLY);

/// The cvars that games expect an engine to have. A copy that was never registered has handle 0,
/// and so follows the first.
const CVARS: &[(&str, &str, Flags)] = &[
    ("sv_cheats", "0", PUBLISHED),
    ("dedicated", "1", Flags::READ_ONLY),
    ("sv_running", "1", Flags::READ_ONLY),
    (
        "version",
        concat!("qvm ", env!("CARGO_PKG_VERSION")),
        Flags::SERVER_INFO,
    ),
    ("protocol", "68", Flags::SERVER_INFO),
    ("sv_hostname", "qvm", Flags::SERVER_INFO),
    ("sv_maxclients", "", Flags::SERVER_INFO.and(Flags::LATCHED)),
    ("sv_privateClients", "0", Flags::SERVER_INFO),
    ("mapname", "", Flags::SERVER_INFO.and(Flags::READ_ONLY)),
    ("g_gametype", "0", Flags::SERVER_INFO.and(Flags::LATCHED)),
    ("fs_game", "", Flags::SYSTEM_INFO),
    ("sv_pure", "0", Flags::SYSTEM_INFO),
    ("timescale", "1", Flags::SYSTEM_INFO),
    ("sv_fps", "20", Flags::NONE),
    ("bot_enable", "0", Flags::NONE),
    ("nextmap", levels::NEXT_MAP, Flags::NONE),
    ("sv_mapChecksum", "", Flags::READ_ONLY),
    ("sv_serverid", "0", PUBLISHED),
    ("sv_paks", "", PUBLISHED),
    ("sv_pakNames", "", PUBLISHED),
    ("sv_referencedPaks", "", PUBLISHED),
    ("sv_referencedPakNames", "", PUBLISHED),
];

/// Everything that the server keeps outside guest memory.
pub struct Engine {
    pub(crate) dialect: Description,
    catalog: Catalog,
    pub(crate) clock: Clock,
    pub(crate) console: console::Console,
    pub(crate) cvars: CvarTable,
    pub(crate) commands: commands::CommandBuffer,
    pub(crate) level_change: Option<LevelChange>,
    pub(crate) assets: scripts::Assets,
    pub(crate) network: Box<dyn Network + Send>,
    pub(crate) level: Level,
    pub(crate) world: GameWorld,
    /// The usercmd path of each of the `slots`.
    pub(crate) channels: Vec<Client>,
    pub(crate) slots: Vec<Slot>,
    config_strings: Vec<BString>,
    /// The values of the cvars whose change makes a restart load the map again, as the level began.
    settings: levels::Settings,
    bots: NoBots,
}

impl Engine {
    pub(crate) fn new(
        file: &GameFile,
        options: &Options,
        clock: Clock,
        sink: console::Sink,
    ) -> Result<Self, Error> {
        let dialect = options.dialect;
        let most = max_clients(dialect);
        let max_clients =
            options
                .cvar("sv_maxclients")
                .map_or(Ok(DEFAULT_SLOTS.min(most)), |text| {
                    let count = text.trim().parse().ok().filter(|n| (1..=most).contains(n));
                    count.ok_or_else(|| {
                        Error::BadOption(format!(
                            "sv_maxclients must be from 1 to {most}, not {text:?}"
                        ))
                    })
                })?;
        let mut files = options.mount(file)?;
        files.set_stand_ins(stand_ins::for_game(Family::of(dialect)));
        let level = Level::chosen(options.map.as_deref(), &mut files, dialect)?;
        let mut engine = Self {
            dialect,
            catalog: dialect.catalog(ModuleKind::Qagame),
            clock,
            console: console::Console::new(sink),
            cvars: CvarTable::default(),
            commands: commands::CommandBuffer::default(),
            level_change: None,
            assets: scripts::Assets::new(files),
            network: Box::new(NoNetwork),
            world: GameWorld::new(level.map.clone(), max_clients),
            level,
            channels: vec![vacant_channel(dialect); max_clients.into()],
            slots: vec![Slot::default(); max_clients.into()],
            config_strings: vec![BString::default(); config_string_count(dialect)],
            settings: levels::Settings::default(),
            bots: NoBots,
        };
        engine
            .first_cvars(options)
            .map_err(|refusal| Error::BadOption(refusal.to_string()))?;
        Ok(engine)
    }

    /// A cvar's value.
    pub fn cvar(&self, name: &str) -> Option<&[u8]> {
        self.cvars.value(name.as_bytes())
    }

    /// What is wrong with each pak or folder that was left off the search path.
    pub fn skipped_paks(&self) -> &[qvm_filesystem::Error] {
        self.assets.files.skipped()
    }

    /// The missing files for which the game has read generated stand-ins.
    pub fn stand_ins(&self) -> impl Iterator<Item = &str> {
        self.assets.files.stand_ins_read()
    }

    /// The last few files that were asked for in vain, the newest first.
    pub fn missing_files(&self) -> impl Iterator<Item = &str> {
        self.assets.files.last_missing()
    }

    fn first_cvars(&mut self, options: &Options) -> Result<(), CallError> {
        for (name, default, flags) in CVARS {
            self.cvars
                .declare(name.as_bytes(), default.as_bytes(), *flags)?;
        }
        for (name, value) in &options.cvars {
            self.cvars.assign(name.as_bytes(), value.as_bytes())?;
        }
        let game = self.assets.files.game().unwrap_or_default();
        self.cvars.assign(b"fs_game", game.as_bytes())?;
        self.describe_level()
    }
}

/// How many slots a dialect's games have.
pub(crate) fn max_clients(dialect: Description) -> u16 {
    let own = dialect.constant("MAX_CLIENTS");
    own.map_or(MAX_CLIENTS, |own| own.clamp(1, MAX_CLIENTS.into()) as u16)
}

/// As many as a client's gamestate has room for.
pub(crate) fn config_string_count(dialect: Description) -> usize {
    let offsets = dialect.layout_of::<GameState>().field("stringOffsets");
    offsets.map_or(0, |offsets| offsets.count())
}

fn vacant_channel(dialect: Description) -> Client {
    let mut vacant = Client::new(dialect.into());
    vacant.state = ClientState::Dropped;
    vacant
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut engine = f.debug_struct("Engine");
        engine
            .field("dialect", &self.dialect)
            .field("level", &self.level)
            .finish_non_exhaustive()
    }
}

/// Lets the code that traps use to call the game work between calls too.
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

pub(crate) fn traps(dialect: Description) -> TrapTable<Engine> {
    StandardTraps::<Engine>::new(ModuleKind::Qagame, dialect)
        .console(|engine| &mut engine.console)
        .clock(|engine| &mut engine.clock)
        .cvars(|engine| &mut engine.cvars)
        .commands(|engine| engine)
        .files(|engine| &mut engine.assets.files)
        .clients(|engine| engine)
        .usercmds(|engine| &mut engine.channels[..])
        .world(|engine| &mut engine.world)
        .network(|engine| &mut *engine.network)
        .bot_library(|engine| &mut engine.bots)
        .scripts(|engine| &mut engine.assets)
        .debug_polygons(|engine| &mut engine.bots)
        .into_table()
}

/// Blames the module for a request that cannot be met.
#[cold]
pub fn refused(cause: String) -> CallError {
    FaultKind::BadTrapCall(cause).into()
}

/// Refuses a text that is over its limit.
fn within<'t>(text: &'t [u8], limit: usize, what: &str) -> Result<&'t [u8], CallError> {
    match text.len() {
        length if length <= limit => Ok(text),
        length => Err(refused(format!(
            "{what} has {length} bytes; the limit is {limit}"
        ))),
    }
}

/// As much of a text as the engines keep.
fn cut(text: &[u8], limit: usize) -> &[u8] {
    &text[..text.len().min(limit)]
}
