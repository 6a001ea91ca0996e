//! The client slots and the config strings.

use super::cvars::Flags;
use super::{Engine, cut, refused, within};
use bstr::{BStr, BString};
use qvm_runtime::Memory;
use qvm_syscalls::abi::{ClientNumber, EntityNumber, PlayerState, Vec3};
use qvm_syscalls::services::{Clients, Served};
use qvm_syscalls::{Guest, Text, exports::qagame};
use qvm_usercmd::{Client, ClientState};
use std::collections::VecDeque;

pub(crate) const MAX_INFO_BYTES: usize = 1023;
const MAX_SYSTEM_INFO_BYTES: usize = 8191;

/// What a whole gamestate can hold.
const MAX_CONFIG_STRING_BYTES: usize = 16000;

/// The engines ignore a longer server command.
const MAX_COMMAND_BYTES: usize = 1022;

/// A client that reads none of its server commands loses the oldest.
const MAX_UNREAD_COMMANDS: usize = 64;

/// A player that is being watched loses any more server commands than this in one frame.
pub(crate) const MAX_WATCHED_COMMANDS: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct Slot {
    pub userinfo: BString,
    pub is_bot: bool,
    /// Why its last client was dropped.
    pub drop_reason: Option<BString>,
    /// The server commands that its bot or scripted player has yet to read.
    pub unread: VecDeque<BString>,
    /// The server commands of this frame, if a client is watching this player.
    pub watched: Option<Vec<BString>>,
}

impl Engine {
    pub(crate) fn is_occupied(&self, slot: usize) -> bool {
        self.channels[slot].state != ClientState::Dropped
    }

    /// Puts a new client in a slot.
    pub(crate) fn occupy(&mut self, slot: usize, state: ClientState, is_bot: bool) {
        self.channels[slot] = Client::new(self.dialect.into());
        self.channels[slot].state = state;
        self.slots[slot] = Slot {
            is_bot,
            ..Slot::default()
        };
    }

    pub(crate) fn find_slot(&self, client: ClientNumber) -> Option<usize> {
        usize::try_from(client.0)
            .ok()
            .filter(|&slot| slot < self.slots.len())
    }

    fn slot(&self, client: ClientNumber) -> Served<usize> {
        let missing = || {
            refused(format!(
                "there is no client {client} among {} slots",
                self.slots.len()
            ))
        };
        self.find_slot(client).ok_or_else(missing)
    }

    fn config_index(&self, index: i32) -> Served<usize> {
        let found = usize::try_from(index)
            .ok()
            .filter(|&index| index < self.config_strings.len());
        found.ok_or_else(|| refused(format!("there is no config string {index}")))
    }

    /// The first two are made of cvars, whatever the game has set.
    pub(crate) fn published_config_string(&self, index: usize) -> BString {
        let info = |flags, limit| self.cvars.info_string(flags, limit).into();
        match index {
            0 => info(Flags::SERVER_INFO, MAX_INFO_BYTES),
            1 => info(Flags::SYSTEM_INFO, MAX_SYSTEM_INFO_BYTES),
            _ => self.config_strings[index].clone(),
        }
    }

    fn send(&mut self, slot: usize, text: &[u8]) {
        if !self.is_occupied(slot) || text.len() > MAX_COMMAND_BYTES {
            return;
        }
        self.channels[slot].record_server_command(text);
        if let Some(watched) = &mut self.slots[slot].watched
            && watched.len() < MAX_WATCHED_COMMANDS
        {
            watched.push(text.into());
        }
        let unread = &mut self.slots[slot].unread;
        if unread.len() == MAX_UNREAD_COMMANDS {
            unread.pop_front();
        }
        unread.push_back(text.into());
    }
}

/// Does nothing if there is no such client, so a game may drop one from its own disconnect.
pub(crate) fn drop_client(
    guest: &mut dyn Guest<Engine>,
    client: ClientNumber,
    reason: &[u8],
) -> Served {
    let engine = guest.service();
    let Some(slot) = engine
        .find_slot(client)
        .filter(|&slot| engine.is_occupied(slot))
    else {
        return Ok(());
    };
    engine.channels[slot].state = ClientState::Dropped;
    engine.slots[slot].drop_reason = Some(cut(reason, MAX_INFO_BYTES).into());
    guest.call(qagame::client_disconnect(client))?;
    guest.service().slots[slot].userinfo.clear();
    Ok(())
}

pub(crate) fn eye(state: &PlayerState) -> Vec3 {
    let [x, y, z] = state.origin;
    [x, y, z + state.viewheight as f32]
}

impl Clients for Engine {
    fn drop_client(guest: &mut dyn Guest<Self>, client: ClientNumber, reason: &Text) -> Served {
        drop_client(guest, client, reason)
    }

    fn drop_unauthorised(
        guest: &mut dyn Guest<Self>,
        client: ClientNumber,
        reason: &Text,
        _message: &Text,
    ) -> Served {
        drop_client(guest, client, reason)
    }

    fn send_server_command(
        guest: &mut dyn Guest<Self>,
        client: ClientNumber,
        text: &Text,
    ) -> Served {
        let engine = guest.service();
        if client == ClientNumber::NONE {
            (0..engine.slots.len()).for_each(|slot| engine.send(slot, text));
        } else if let Some(slot) = engine.find_slot(client) {
            engine.send(slot, text);
        }
        Ok(())
    }

    fn set_config_string(guest: &mut dyn Guest<Self>, index: i32, value: Option<&Text>) -> Served {
        let engine = guest.service();
        let index = engine.config_index(index)?;
        let value = within(
            value.map(|text| &**text).unwrap_or_default(),
            MAX_CONFIG_STRING_BYTES,
            "a config string",
        )?;
        value.clone_into(&mut engine.config_strings[index]);
        Ok(())
    }

    fn config_string(&mut self, index: i32, value: &mut Text) -> Served {
        value.set(self.published_config_string(self.config_index(index)?));
        Ok(())
    }

    fn userinfo(&mut self, client: ClientNumber, info: &mut Text) -> Served {
        info.set(&self.slots[self.slot(client)?].userinfo);
        Ok(())
    }

    fn set_userinfo(&mut self, client: ClientNumber, info: Option<&BStr>) -> Served {
        let slot = self.slot(client)?;
        self.slots[slot].userinfo = cut(info.unwrap_or_default(), MAX_INFO_BYTES).into();
        Ok(())
    }

    fn serverinfo(&mut self, info: &mut Text) -> Served {
        info.set(self.cvars.info_string(Flags::SERVER_INFO, MAX_INFO_BYTES));
        Ok(())
    }

    fn allocate_bot(guest: &mut dyn Guest<Self>) -> Served<ClientNumber> {
        let engine = guest.service();
        let Some(slot) = (0..engine.slots.len()).find(|&slot| !engine.is_occupied(slot)) else {
            return Ok(ClientNumber::NONE);
        };
        engine.occupy(slot, ClientState::Active, true);
        Ok(ClientNumber(slot as i32))
    }

    fn free_bot(guest: &mut dyn Guest<Self>, client: ClientNumber) -> Served {
        let engine = guest.service();
        let slot = engine.slot(client)?;
        engine.channels[slot].state = ClientState::Dropped;
        Ok(())
    }

    /// No snapshots are kept, so this lists the entities that the client could see now.
    fn snapshot_entity(
        &mut self,
        memory: Memory<'_>,
        client: ClientNumber,
        index: i32,
    ) -> Served<EntityNumber> {
        self.slot(client)?;
        let index = usize::try_from(index).ok();
        let found = index.and_then(|index| self.visible_entities(memory, client)?.nth(index));
        Ok(found.map_or(EntityNumber(-1), |entity| entity.number))
    }

    fn next_server_command(&mut self, client: ClientNumber, text: &mut Text) -> Served<bool> {
        let slot = self.slot(client)?;
        Ok(self.slots[slot]
            .unread
            .pop_front()
            .map(|command| text.set(command))
            .is_some())
    }
}
