//! What a cgame learns from its server, and the traps through which it asks.

use super::{CommandHost, ConfigStrings, ServerCommand, Update};
use crate::abi::{CS_SYSTEMINFO, GameState, Snapshot, Usercmd};
use crate::services::{Served, Session, refused};
use crate::{Description, Text};
use bstr::{BStr, BString};
use qvm_console::{Command, CvarTable, info};
use std::collections::VecDeque;
use std::sync::Arc;

const KEPT_SNAPSHOTS: usize = 32;
const KEPT_USERCMDS: usize = 64;
/// Enough for two frames in which every config string changes.
const MAX_UNREAD_COMMANDS: usize = 4096;
const KEPT_READ_COMMANDS: usize = 64;
/// A server would drop a client with more on their way.
const MAX_CLIENT_COMMANDS: usize = 64;

/// The latest of a series of items, which are numbered from 1.
#[derive(Clone, Debug)]
struct History<T> {
    /// The newest first.
    items: VecDeque<T>,
    latest: i32,
}

impl<T> History<T> {
    fn new() -> Self {
        Self {
            items: VecDeque::new(),
            latest: 0,
        }
    }

    fn push(&mut self, item: T, kept: usize) {
        self.items.push_front(item);
        self.items.truncate(kept);
        self.latest = self.latest.saturating_add(1);
    }

    /// None for one that is too old. To ask for one that is yet to come is a fault.
    fn get(&self, number: i32, what: &str) -> Served<Option<&T>> {
        let latest = self.latest;
        if number > latest {
            return Err(refused(format!(
                "there is no {what} {number}; the latest is {latest}"
            )));
        }
        Ok(self.items.get(latest.abs_diff(number) as usize))
    }
}

#[derive(Debug)]
struct Received {
    snapshot: Box<Snapshot>,
    raw: Option<Vec<u8>>,
}

/// A cgame's side of one level's connection: the gamestate, and the latest snapshots, server
/// commands and usercmds.
#[derive(Clone, Debug)]
pub struct ClientFeed {
    /// As the module sees them: a change shows once it has read the command that tells of it.
    config_strings: ConfigStrings,
    commands: History<ServerCommand>,
    last_read_command: i32,
    snapshots: History<Arc<Received>>,
    usercmds: History<Usercmd>,
    client_commands: Vec<BString>,
    weapon: i32,
    sensitivity: f32,
}

impl ClientFeed {
    /// The start of a level. Its snapshots and commands are numbered from 1.
    pub fn new(config_strings: ConfigStrings) -> Self {
        Self {
            config_strings,
            commands: History::new(),
            last_read_command: 0,
            snapshots: History::new(),
            usercmds: History::new(),
            client_commands: Vec::new(),
            weapon: 0,
            sensitivity: 1.0,
        }
    }

    /// Adds an update's commands and its snapshot. One with a gamestate needs a new feed first.
    pub fn receive(&mut self, update: Update) {
        for command in update.commands {
            let unread = self.commands.latest.abs_diff(self.last_read_command) as usize;
            let kept = unread.min(MAX_UNREAD_COMMANDS) + KEPT_READ_COMMANDS;
            self.commands.push(command, kept);
        }
        let mut snapshot = update.snapshot;
        snapshot.server_command_sequence = self.commands.latest;
        let raw = update.raw_snapshot;
        let received = Arc::new(Received { snapshot, raw });
        self.snapshots.push(received, KEPT_SNAPSHOTS);
    }

    /// Adds the player's input, from which the module predicts.
    pub fn add_usercmd(&mut self, usercmd: Usercmd) {
        self.usercmds.push(usercmd, KEPT_USERCMDS);
    }

    /// Keeps a command for the server, unless 64 wait already.
    pub fn add_client_command(&mut self, text: &[u8]) {
        if self.client_commands.len() < MAX_CLIENT_COMMANDS {
            let kept = &text[..text.len().min(Command::MAX_BYTES)];
            self.client_commands.push(kept.into());
        }
    }

    /// Takes the commands that wait for the server.
    pub fn take_client_commands(&mut self) -> Vec<BString> {
        std::mem::take(&mut self.client_commands)
    }

    /// The weapon that the module wants in the next usercmd.
    pub fn weapon(&self) -> i32 {
        self.weapon
    }

    /// The factor that the module wants for the mouse, which is less in a zoom.
    pub fn sensitivity(&self) -> f32 {
        self.sensitivity
    }

    /// The config strings, as far as the module has read of their changes.
    pub fn config_strings(&self) -> &ConfigStrings {
        &self.config_strings
    }

    /// Copies the cvars that a server imposes, such as `pmove_fixed`.
    pub fn impose_system_info(&self, cvars: &mut CvarTable) -> Served {
        for (name, value) in info::pairs(self.config_strings.get(CS_SYSTEMINFO)) {
            cvars.assign(name, value).map_err(refused)?;
        }
        Ok(())
    }

    /// A snapshot in a dialect's own layout, unless it is too old.
    pub fn snapshot_bytes(&self, number: i32, dialect: Description) -> Served<Option<Vec<u8>>> {
        let Some(found) = self.snapshots.get(number, "snapshot")? else {
            return Ok(None);
        };
        // A server of another dialect has only Quake 3's fields in common with this module.
        let size = dialect.layout_of::<Snapshot>().size();
        let raw = found.raw.clone().filter(|raw| raw.len() == size);
        let mut bytes = raw.unwrap_or_else(|| vec![0; size]);
        dialect.encode(&*found.snapshot, &mut bytes);
        Ok(Some(bytes))
    }

    /// The gamestate in a dialect's own layout.
    pub fn gamestate_bytes(&self, dialect: Description) -> Served<Vec<u8>> {
        let layout = dialect.layout_of::<GameState>();
        let field = |name| {
            let missing = || refused(format!("the dialect's gameState_t has no {name}"));
            layout.field(name).ok_or_else(missing)
        };
        let (offsets_field, data_field) = (field("stringOffsets")?, field("stringData")?);
        let mut bytes = vec![0; layout.size()];
        let mut offsets = vec![0; offsets_field.count()];
        let data = &mut bytes[data_field.range()];
        let used = self.config_strings.pack(&mut offsets, data)?;
        for (index, offset) in offsets.into_iter().enumerate() {
            offsets_field.set_int(&mut bytes, index, offset);
        }
        field("dataCount")?.set_int(&mut bytes, 0, used);
        Ok(bytes)
    }
}

/// A client with a [`ClientFeed`]. That makes it a service for [`Session`].
pub trait FeedHost: CommandHost {
    /// Its connection.
    fn feed(&mut self) -> &mut ClientFeed;
}

impl<T: FeedHost> Session for T {
    fn arguments(&mut self, text: &mut Text) -> Served {
        text.set(self.shell().command.text_from(1));
        Ok(())
    }

    fn append_command(&mut self, text: &BStr) -> Served {
        self.shell().buffer.append(text);
        Ok(())
    }

    /// As in the engines, every unknown command is offered to the module, added or not.
    fn add_command(&mut self, _name: &BStr) -> Served {
        Ok(())
    }

    fn remove_command(&mut self, _name: &BStr) -> Served {
        Ok(())
    }

    fn send_client_command(&mut self, text: &BStr) -> Served {
        self.feed().add_client_command(text);
        Ok(())
    }

    /// The map came with the gamestate, and may have no file.
    fn load_map(&mut self, _name: &BStr) -> Served {
        Ok(())
    }

    fn game_state(&mut self, state: &mut GameState) -> Served {
        let (offsets, data) = (&mut state.string_offsets, &mut state.string_data);
        state.data_count = self.feed().config_strings.pack(offsets, data)?;
        Ok(())
    }

    fn current_snapshot_number(&mut self, number: &mut i32, server_time: &mut i32) -> Served {
        let snapshots = &self.feed().snapshots;
        let latest = snapshots.items.front();
        *number = snapshots.latest;
        *server_time = latest.map_or(0, |latest| latest.snapshot.server_time);
        Ok(())
    }

    fn snapshot(&mut self, number: i32, snapshot: &mut Snapshot) -> Served<bool> {
        let Some(found) = self.feed().snapshots.get(number, "snapshot")? else {
            return Ok(false);
        };
        *snapshot = *found.snapshot;
        Ok(true)
    }

    fn server_command(&mut self, number: i32) -> Served<bool> {
        let feed = self.feed();
        let Some(command) = feed.commands.get(number, "server command")?.cloned() else {
            return Ok(false);
        };
        feed.last_read_command = number;
        match command {
            ServerCommand::Text(text) => self.shell().command = Command::parse(text),
            ServerCommand::ConfigString { index, value } => {
                let words = vec!["cs".into(), index.to_string().into(), value[..].into()];
                feed.config_strings.set(index, value)?;
                self.shell().command = Command { words };
                if index == CS_SYSTEMINFO {
                    let mut cvars = self.shell().cvars.clone();
                    self.feed().impose_system_info(&mut cvars)?;
                    self.shell().cvars = cvars;
                }
            }
        }
        Ok(true)
    }

    fn current_usercmd_number(&mut self) -> Served<i32> {
        Ok(self.feed().usercmds.latest)
    }

    fn usercmd(&mut self, number: i32, command: &mut Usercmd) -> Served<bool> {
        let found = self.feed().usercmds.get(number, "usercmd")?;
        *command = found.copied().unwrap_or_default();
        Ok(found.is_some())
    }

    fn set_usercmd_value(&mut self, weapon: i32, sensitivity: f32) -> Served {
        let feed = self.feed();
        feed.weapon = weapon;
        feed.sensitivity = sensitivity;
        Ok(())
    }
}
