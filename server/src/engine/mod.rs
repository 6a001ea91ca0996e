//! The services behind the qagame traps.

mod commands;
mod console;
mod levels;
mod operator;

pub(crate) use commands::FailedCommand;
pub(crate) use levels::LevelChange;

use crate::level::Level;
use crate::{Description, Error, Family, GameFile, Options};
use qvm_console::{CvarFlags, CvarTable, Shell};
use qvm_filesystem::Filesystem;
use qvm_runtime::TrapTable;
use qvm_syscalls::bindings::{Assets, ClientSlots, ConsoleSink, GameClock, GameWorld, SlotHost};
use qvm_syscalls::services::{Network, NoBots, NoNetwork};
use qvm_syscalls::{Catalog, ModuleKind, StandardTraps};
use std::fmt;
use sync_wrapper::SyncWrapper;

/// No dialect has more.
const MAX_CLIENTS: u16 = 64;
/// The slots of a server whose `sv_maxclients` is not set.
pub(crate) const DEFAULT_SLOTS: u16 = 8;

const PLAIN: CvarFlags = CvarFlags::empty();
const READ_ONLY: CvarFlags = CvarFlags::ROM;
const SHOWN: CvarFlags = CvarFlags::SERVER_INFO;
const IMPOSED: CvarFlags = CvarFlags::SYSTEM_INFO;
const PUBLISHED: CvarFlags = IMPOSED.union(READ_ONLY);
const SETTING: CvarFlags = SHOWN.union(CvarFlags::LATCH);

/// The cvars that games expect an engine to have. A copy that was never registered has handle 0,
/// and so follows the first.
const CVARS: &[(&str, &str, CvarFlags)] = &[
    ("sv_cheats", "0", PUBLISHED),
    ("dedicated", "1", READ_ONLY),
    ("sv_running", "1", READ_ONLY),
    ("version", concat!("qvm ", env!("CARGO_PKG_VERSION")), SHOWN),
    ("protocol", "68", SHOWN),
    ("sv_hostname", "qvm", SHOWN),
    ("sv_maxclients", "", SETTING),
    ("sv_privateClients", "0", SHOWN),
    ("mapname", "", SHOWN.union(READ_ONLY)),
    ("g_gametype", "0", SETTING),
    ("fs_game", "", IMPOSED.union(CvarFlags::INIT)),
    ("sv_pure", "0", IMPOSED.union(CvarFlags::LATCH)),
    ("timescale", "1", IMPOSED),
    ("sv_fps", "20", PLAIN),
    ("bot_enable", "0", PLAIN),
    ("nextmap", levels::NEXT_MAP, PLAIN),
    ("sv_mapChecksum", "", READ_ONLY),
    ("sv_serverid", "0", PUBLISHED),
    ("sv_paks", "", PUBLISHED),
    ("sv_pakNames", "", PUBLISHED),
    ("sv_referencedPaks", "", PUBLISHED),
    ("sv_referencedPakNames", "", PUBLISHED),
];

/// Everything that the server keeps outside guest memory.
pub struct Engine {
    pub(crate) dialect: Description,
    pub(crate) catalog: Catalog,
    pub(crate) console: console::Console,
    pub(crate) network: SyncWrapper<Box<dyn Network + Send>>,
    /// Whether `map_restart` counts down, as in the engines.
    pub(crate) delays_restarts: bool,
    /// Whether its user makes the calls, and so may not have started it.
    pub(crate) is_called_by_hand: bool,
    /// The first few since they were last looked at.
    pub(crate) failed_commands: Vec<FailedCommand>,
    pub(crate) services: Services,
    bots: NoBots,
}

/// The part of an engine that a rollback puts back.
#[derive(Clone, Debug)]
pub(crate) struct Services {
    pub clock: GameClock,
    pub shell: Shell,
    pub assets: Assets,
    pub world: GameWorld,
    pub slots: ClientSlots,
    pub level: Level,
    /// The level's time in milliseconds.
    pub time: i32,
    /// What the players' packets must agree with.
    pub wire: qvm_usercmd::Level,
    pub random: oorandom::Rand32,
    pub is_running: bool,
    pub wants_to_quit: bool,
    pub level_change: Option<LevelChange>,
    /// The time of a restart that is counting down.
    pub restart_time: Option<i32>,
    /// The cvars whose change makes a restart load the map again, as the level began.
    settings: levels::Settings,
}

impl Engine {
    pub(crate) fn new(
        file: &GameFile,
        options: &Options,
        console: ConsoleSink,
    ) -> Result<Self, Error> {
        let dialect = options.dialect;
        let slot_count = first_slot_count(options)?;
        let mut files = options.mount(file)?;
        files.set_stand_ins(Family::of(dialect).stand_ins());
        let level = Level::chosen(options.map.as_deref(), &mut files, dialect)?;
        let mut services = Services {
            clock: GameClock::simulated(),
            shell: Shell::default(),
            assets: Assets::new(files, dialect),
            world: GameWorld::new(level.map.clone(), slot_count),
            slots: ClientSlots::new(dialect, slot_count.into()),
            level,
            time: 0,
            wire: qvm_usercmd::Level::default(),
            random: oorandom::Rand32::new(0),
            is_running: false,
            wants_to_quit: false,
            level_change: None,
            restart_time: None,
            settings: levels::Settings::default(),
        };
        let game = services.assets.files.game().unwrap_or_default();
        services.shell.cvars = options.first_cvars(CVARS, game)?;
        services.describe_level()?;
        services.publish()?;
        Ok(Self {
            dialect,
            catalog: dialect.catalog(ModuleKind::Qagame),
            console: console::Console::new(console),
            network: SyncWrapper::new(Box::new(NoNetwork)),
            delays_restarts: true,
            is_called_by_hand: false,
            failed_commands: Vec::new(),
            services,
            bots: NoBots,
        })
    }

    /// Whether the module may be offered a command.
    pub(crate) fn takes_commands(&self) -> bool {
        self.services.is_running || self.is_called_by_hand
    }

    /// A cvar's value.
    pub fn cvar(&self, name: &str) -> Option<&[u8]> {
        self.cvars().get(name).map(|cvar| &**cvar.value())
    }

    /// Every cvar.
    pub fn cvars(&self) -> &CvarTable {
        &self.services.shell.cvars
    }

    /// The clients and the config strings.
    pub fn slots(&self) -> &ClientSlots {
        &self.services.slots
    }

    /// The map and the linked entities.
    pub fn world(&self) -> &GameWorld {
        &self.services.world
    }

    /// The search path.
    pub fn files(&self) -> &Filesystem {
        &self.services.assets.files
    }

    /// What is wrong with each pak or folder that was left off the search path.
    pub fn skipped_paks(&self) -> &[qvm_filesystem::Error] {
        self.files().skipped()
    }

    /// The missing files for which the game has read generated stand-ins.
    pub fn stand_ins(&self) -> impl Iterator<Item = &str> {
        self.files().stand_ins_read()
    }

    /// The last few files that were asked for in vain, the newest first.
    pub fn missing_files(&self) -> impl Iterator<Item = &str> {
        self.files().last_missing()
    }
}

impl SlotHost for Engine {
    fn slots(&mut self) -> &mut ClientSlots {
        &mut self.services.slots
    }

    fn cvars(&self) -> &CvarTable {
        Engine::cvars(self)
    }

    fn world(&self) -> &GameWorld {
        Engine::world(self)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("dialect", &self.dialect)
            .field("level", &self.services.level.name)
            .finish_non_exhaustive()
    }
}

/// How many slots a dialect's games have.
pub(crate) fn max_clients(dialect: Description) -> u16 {
    let own = dialect.constant("MAX_CLIENTS");
    own.map_or(MAX_CLIENTS, |own| own.clamp(1, MAX_CLIENTS.into()) as u16)
}

fn first_slot_count(options: &Options) -> Result<u16, Error> {
    let most = max_clients(options.dialect);
    let Some(text) = options.cvar("sv_maxclients") else {
        return Ok(DEFAULT_SLOTS.min(most));
    };
    match text.trim().parse() {
        Ok(count) if (1..=most).contains(&count) => Ok(count),
        _ => Err(Error::BadOption(format!(
            "sv_maxclients must be from 1 to {most}, not {text:?}"
        ))),
    }
}

pub(crate) fn traps(dialect: Description) -> TrapTable<Engine> {
    StandardTraps::<Engine>::new(ModuleKind::Qagame, dialect)
        .console(|engine| &mut engine.console)
        .clock(|engine| &mut engine.services.clock)
        .cvars(|engine| &mut engine.services.shell.cvars)
        .commands(|engine| engine)
        .files(|engine| &mut engine.services.assets.files)
        .clients(|engine| engine)
        .usercmds(|engine| &mut engine.services.slots)
        .world(|engine| &mut engine.services.world)
        .network(|engine| &mut **engine.network.get_mut())
        .bot_library(|engine| &mut engine.bots)
        .scripts(|engine| &mut engine.services.assets)
        .debug_polygons(|engine| &mut engine.bots)
        .into_table()
}
