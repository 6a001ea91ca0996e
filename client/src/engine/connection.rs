//! What a cgame learns from its server.

use super::{Engine, wire};
use bstr::{BStr, BString, ByteSlice};
use qvm_server::internal::{Delivery, Family, refused};
use qvm_syscalls::Text;
use qvm_syscalls::abi::{GameState, Snapshot, Usercmd};
use qvm_syscalls::services::{Served, Session};
use std::collections::VecDeque;

const SYSTEM_INFO: usize = 1;

/// The latest `KEPT` of a series of items, which are numbered from 1.
struct History<T, const KEPT: usize> {
    items: VecDeque<T>,
    latest: i32,
}

impl<T, const KEPT: usize> Default for History<T, KEPT> {
    fn default() -> Self {
        Self {
            items: VecDeque::new(),
            latest: 0,
        }
    }
}

impl<T, const KEPT: usize> History<T, KEPT> {
    fn push(&mut self, item: T) {
        self.items.push_front(item);
        self.items.truncate(KEPT);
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

enum ServerCommand {
    Text(BString),
    ConfigString { index: usize, value: BString },
}

pub(super) struct Received {
    pub snapshot: Box<Snapshot>,
    /// As [`Delivery::raw_snapshot`].
    pub raw: Option<Vec<u8>>,
}

#[derive(Default)]
pub(crate) struct Connection {
    /// As the module sees them: a change shows once it has read the command that tells of it.
    config_strings: Vec<BString>,
    /// As the server has them.
    newest_config_strings: Vec<BString>,
    /// Enough are kept for two frames in which every config string changes.
    commands: History<ServerCommand, 4096>,
    snapshots: History<Received, 32>,
    usercmds: History<Usercmd, 64>,
}

impl Connection {
    pub fn new(config_strings: &[BString]) -> Self {
        Self {
            config_strings: config_strings.into(),
            newest_config_strings: config_strings.into(),
            ..Self::default()
        }
    }

    pub fn receive(&mut self, delivery: Delivery, family: Family) {
        for (index, value) in delivery.config_strings.into_iter().enumerate() {
            if self.newest_config_strings[index] != value {
                self.newest_config_strings[index].clone_from(&value);
                self.commands
                    .push(ServerCommand::ConfigString { index, value });
            }
        }
        for text in delivery.commands {
            self.commands.push(ServerCommand::Text(text));
        }
        let mut snapshot = delivery.snapshot;
        snapshot.server_command_sequence = self.commands.latest;
        for entity in &mut snapshot.entities {
            wire::as_sent(entity, family);
        }
        let raw = delivery.raw_snapshot;
        self.snapshots.push(Received { snapshot, raw });
    }

    pub fn add_usercmd(&mut self, usercmd: Usercmd) {
        self.usercmds.push(usercmd);
    }

    pub fn config_string(&self, index: usize) -> &[u8] {
        self.config_strings.get(index).map_or(&[], |value| value)
    }

    pub(super) fn snapshot(&self, number: i32) -> Served<Option<&Received>> {
        self.snapshots.get(number, "snapshot")
    }

    /// Packs the config strings into a zeroed gamestate, and returns the bytes that they use.
    pub(super) fn pack_config_strings(&self, offsets: &mut [i32], data: &mut [u8]) -> Served<i32> {
        // Every empty string is the NUL at offset 0.
        let mut used = 1;
        let limit = data.len();
        let strings = self.config_strings.iter().zip(offsets);
        for (value, offset) in strings.filter(|(value, _)| !value.is_empty()) {
            let end = used + value.len();
            if end >= limit {
                return Err(refused(format!(
                    "the config strings are over {limit} bytes in all"
                )));
            }
            data[used..end].copy_from_slice(value);
            *offset = used as i32;
            used = end + 1;
        }
        Ok(used as i32)
    }
}

impl Engine {
    /// Copies the cvars that a server imposes, such as `pmove_fixed`.
    pub(super) fn obey_system_info(&mut self) -> Served {
        let mut fields = self
            .connection
            .config_string(SYSTEM_INFO)
            .split_str("\\")
            .skip(1);
        while let Some((name, value)) = fields.next().zip(fields.next()) {
            self.cvars.assign(name, value)?;
        }
        Ok(())
    }
}

impl Session for Engine {
    fn arguments(&mut self, text: &mut Text) -> Served {
        text.set(bstr::join(" ", self.commands.words.iter().skip(1)));
        Ok(())
    }

    fn append_command(&mut self, text: &BStr) -> Served {
        self.commands.append(text);
        Ok(())
    }

    /// As in the engines, every unknown command is offered to the module, added or not.
    fn add_command(&mut self, _name: &BStr) -> Served {
        Ok(())
    }

    fn remove_command(&mut self, _name: &BStr) -> Served {
        Ok(())
    }

    /// The script alone speaks for the player.
    fn send_client_command(&mut self, _text: &BStr) -> Served {
        Ok(())
    }

    /// The server's map is already loaded, and may have no file.
    fn load_map(&mut self, _name: &BStr) -> Served {
        Ok(())
    }

    fn game_state(&mut self, state: &mut GameState) -> Served {
        let (offsets, data) = (&mut state.string_offsets, &mut state.string_data);
        state.data_count = self.connection.pack_config_strings(offsets, data)?;
        Ok(())
    }

    fn current_snapshot_number(&mut self, number: &mut i32, server_time: &mut i32) -> Served {
        let snapshots = &self.connection.snapshots;
        *number = snapshots.latest;
        *server_time = snapshots
            .items
            .front()
            .map_or(0, |latest| latest.snapshot.server_time);
        Ok(())
    }

    fn snapshot(&mut self, number: i32, snapshot: &mut Snapshot) -> Served<bool> {
        let Some(found) = self.connection.snapshot(number)? else {
            return Ok(false);
        };
        *snapshot = *found.snapshot;
        Ok(true)
    }

    fn server_command(&mut self, number: i32) -> Served<bool> {
        match self.connection.commands.get(number, "server command")? {
            None => return Ok(false),
            Some(ServerCommand::Text(text)) => self.commands.begin(text),
            Some(&ServerCommand::ConfigString { index, ref value }) => {
                self.commands.words = vec!["cs".into(), index.to_string().into(), value.clone()];
                self.connection.config_strings[index].clone_from(value);
                if index == SYSTEM_INFO {
                    self.obey_system_info()?;
                }
            }
        }
        Ok(true)
    }

    fn current_usercmd_number(&mut self) -> Served<i32> {
        Ok(self.connection.usercmds.latest)
    }

    fn usercmd(&mut self, number: i32, command: &mut Usercmd) -> Served<bool> {
        let found = self.connection.usercmds.get(number, "usercmd")?;
        *command = found.copied().unwrap_or_default();
        Ok(found.is_some())
    }

    /// The script chooses the weapon.
    fn set_usercmd_value(&mut self, _weapon: i32, _sensitivity: f32) -> Served {
        Ok(())
    }
}
