//! A server's client slots, and what it has to tell each client.

use super::{ConfigStrings, ServerCommand};
use crate::Description;
use crate::abi::{CS_SERVERINFO, CS_SYSTEMINFO, ClientNumber, Usercmd};
use crate::services::{Served, refused};
use bstr::{BStr, BString, ByteSlice};
use qvm_console::{CvarFlags, CvarTable, info};
use qvm_usercmd::ClientState;
use std::sync::Arc;

/// The engines ignore a longer server command.
const MAX_COMMAND_BYTES: usize = 1022;

const MAX_SENT_COMMANDS: usize = 4096;

/// Whom a command was sent to, and its text.
type SentCommand = (ClientNumber, Arc<[u8]>);

/// Who is in a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientKind {
    /// A player that is in each new map at once.
    Local,
    /// A player that has to load each new map first.
    Remote,
    /// One of the game's own.
    Bot,
}

/// One client's place on a server.
#[derive(Clone, Debug)]
pub struct ClientSlot {
    /// How far the client has come. A free slot's is `Dropped`.
    pub state: ClientState,
    /// Who it is, or last was.
    pub kind: ClientKind,
    /// Its latest input.
    pub usercmd: Usercmd,
    /// Why it was dropped, if it was.
    pub drop_reason: Option<BString>,
    userinfo: BString,
    /// Persistent, so that a clone costs nothing however far behind the client is.
    unread: rpds::QueueSync<ServerCommand>,
    needs_gamestate: bool,
}

impl ClientSlot {
    /// A client with more commands unread loses the oldest, and needs a gamestate again.
    pub const MAX_UNREAD_COMMANDS: usize = 1024;

    /// A client that has just connected.
    pub fn new(kind: ClientKind, state: ClientState) -> Self {
        Self {
            state,
            kind,
            usercmd: Usercmd::default(),
            drop_reason: None,
            userinfo: BString::default(),
            unread: rpds::Queue::new_sync(),
            needs_gamestate: true,
        }
    }

    fn vacant() -> Self {
        Self::new(ClientKind::Local, ClientState::Dropped)
    }

    /// Whether it has a client.
    pub fn is_occupied(&self) -> bool {
        self.state != ClientState::Dropped
    }

    /// What the client says of itself.
    pub fn userinfo(&self) -> &BStr {
        self.userinfo.as_ref()
    }

    /// Replaces that with the first 1,023 bytes of an info string.
    pub fn set_userinfo(&mut self, userinfo: &[u8]) {
        self.userinfo = userinfo[..userinfo.len().min(info::MAX_BYTES)].into();
    }

    /// The `name` in its userinfo.
    pub fn name(&self) -> &BStr {
        info::value(&self.userinfo, "name").unwrap_or_default()
    }

    /// How many commands wait for it.
    pub fn unread_commands(&self) -> usize {
        self.unread.len()
    }

    /// Takes the oldest of them.
    pub fn next_command(&mut self) -> Option<ServerCommand> {
        let command = self.unread.peek()?.clone();
        self.unread.dequeue_mut();
        Some(command)
    }

    /// Whether its commands alone cannot bring it up to date: it is new, the map is, or it has
    /// lost some.
    pub fn needs_gamestate(&self) -> bool {
        self.needs_gamestate
    }

    fn queue(&mut self, command: &ServerCommand) {
        if !matches!(self.state, ClientState::Primed | ClientState::Active) {
            return;
        }
        if self.unread.len() == Self::MAX_UNREAD_COMMANDS {
            self.unread.dequeue_mut();
            self.needs_gamestate = true;
        }
        self.unread.enqueue_mut(command.clone());
    }
}

/// A server's client slots and config strings.
#[derive(Clone, Debug)]
pub struct ClientSlots {
    slots: Vec<ClientSlot>,
    config_strings: ConfigStrings,
    last_broadcast: Option<Arc<[u8]>>,
    sent: Option<Vec<SentCommand>>,
}

impl ClientSlots {
    /// So many free slots, and no config string set.
    pub fn new(dialect: Description, count: usize) -> Self {
        Self {
            slots: vec![ClientSlot::vacant(); count],
            config_strings: ConfigStrings::new(dialect),
            last_broadcast: None,
            sent: None,
        }
    }

    /// How many slots there are.
    pub fn count(&self) -> usize {
        self.slots.len()
    }

    /// A slot, whether it is free or not.
    #[inline]
    pub fn get(&self, client: ClientNumber) -> Option<&ClientSlot> {
        self.slots.get(client.0.cast_unsigned() as usize)
    }

    /// A slot to change. To name one that there is not is the module's fault.
    #[inline]
    pub fn slot_mut(&mut self, client: ClientNumber) -> Served<&mut ClientSlot> {
        let count = self.count();
        let found = self.slots.get_mut(client.0.cast_unsigned() as usize);
        found.ok_or_else(|| refused(format!("there is no client {client} among {count} slots")))
    }

    /// Every slot, with its number.
    pub fn iter(&self) -> impl Iterator<Item = (ClientNumber, &ClientSlot)> {
        (0..).map(ClientNumber).zip(&self.slots)
    }

    /// The slots that have a client.
    pub fn occupied(&self) -> impl Iterator<Item = (ClientNumber, &ClientSlot)> {
        self.iter().filter(|(_, slot)| slot.is_occupied())
    }

    /// The client with this number, or else with this name in any case, with or without its colours.
    pub fn find(&self, who: &[u8]) -> Option<ClientNumber> {
        let number = who.to_str().ok().and_then(|text| text.parse().ok());
        let numbered = self.occupied().find(|(client, _)| Some(client.0) == number);
        let is_named = |name: &BStr| name.eq_ignore_ascii_case(who);
        let named = || {
            let mut occupied = self.occupied();
            occupied
                .find(|(_, slot)| is_named(slot.name()) || is_named(plain(slot.name()).as_ref()))
        };
        numbered.or_else(named).map(|(client, _)| client)
    }

    /// The slots that have none.
    pub fn free(&self) -> impl Iterator<Item = ClientNumber> {
        let free = self.iter().filter(|(_, slot)| !slot.is_occupied());
        free.map(|(client, _)| client)
    }

    /// The config strings.
    pub fn config_strings(&self) -> &ConfigStrings {
        &self.config_strings
    }

    /// Sets a config string and, if that is a change, tells every client.
    pub fn set_config_string(&mut self, index: usize, value: &[u8]) -> Served {
        if index < self.config_strings.count() && self.config_strings.get(index) == value {
            return Ok(());
        }
        let value = Arc::<[u8]>::from(value);
        self.config_strings.set(index, value.clone())?;
        let command = ServerCommand::ConfigString { index, value };
        // A gamestate that is yet to be sent will have the new value.
        for slot in self.slots.iter_mut().filter(|slot| !slot.needs_gamestate) {
            slot.queue(&command);
        }
        Ok(())
    }

    /// Brings the server info and the system info up to date with the cvars.
    pub fn publish(&mut self, cvars: &mut CvarTable) -> Served {
        for (index, flag, limit) in [
            (CS_SERVERINFO, CvarFlags::SERVER_INFO, info::MAX_BYTES),
            (CS_SYSTEMINFO, CvarFlags::SYSTEM_INFO, info::MAX_BIG_BYTES),
        ] {
            if cvars.take_touched(flag) || self.config_strings.get(index).is_empty() {
                self.set_config_string(index, &cvars.info_string(flag, limit))?;
            }
        }
        Ok(())
    }

    /// Queues a command for a client, or for all with [`ClientNumber::NONE`]. As in the engines,
    /// one of over 1,022 bytes is ignored.
    pub fn send(&mut self, client: ClientNumber, text: &[u8]) {
        if text.len() > MAX_COMMAND_BYTES {
            return;
        }
        let text = Arc::<[u8]>::from(text);
        if let Some(sent) = self.sent.as_mut().filter(|it| it.len() < MAX_SENT_COMMANDS) {
            sent.push((client, text.clone()));
        }
        let command = ServerCommand::Text(text.clone());
        if client == ClientNumber::NONE {
            self.last_broadcast = Some(text);
            self.slots.iter_mut().for_each(|slot| slot.queue(&command));
        } else if let Ok(slot) = self.slot_mut(client) {
            slot.queue(&command);
        }
    }

    /// Starts or stops keeping a copy of each command that is [sent](Self::send), as for a demo.
    pub fn keep_sent_commands(&mut self, keeps: bool) {
        self.sent = keeps.then(Vec::new);
    }

    /// Takes the first 4,096 of those copies, each with its recipient.
    pub fn take_sent_commands(&mut self) -> Vec<SentCommand> {
        self.sent.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Takes the last command that was sent to all, even if there was nobody to get it.
    pub fn take_last_broadcast(&mut self) -> Option<Arc<[u8]>> {
        self.last_broadcast.take()
    }

    /// Gives the config strings for a client's gamestate. From now on it is told of each change,
    /// and one that had only connected is primed.
    pub fn take_gamestate(&mut self, client: ClientNumber) -> Served<ConfigStrings> {
        let slot = self.slot_mut(client)?;
        let is_text = |command: &&ServerCommand| matches!(command, ServerCommand::Text(_));
        slot.unread = slot.unread.iter().filter(is_text).cloned().collect();
        slot.needs_gamestate = false;
        if slot.state == ClientState::Connected {
            slot.state = ClientState::Primed;
        }
        Ok(self.config_strings.clone())
    }

    /// Forgets the last map's config strings. There are then `count` slots, or as many more as
    /// let every client keep its own.
    pub fn begin_map(&mut self, count: usize) {
        self.config_strings.clear();
        let last_occupied = self.slots.iter().rposition(ClientSlot::is_occupied);
        let needed = last_occupied.map_or(0, |last| last + 1);
        self.slots.resize(count.max(needed), ClientSlot::vacant());
        for slot in &mut self.slots {
            slot.needs_gamestate = true;
        }
    }
}

/// A name without its colours, such as `^1`, and its unprintable bytes.
fn plain(mut name: &[u8]) -> BString {
    let mut kept = BString::default();
    loop {
        name = match name {
            [] => return kept,
            [b'^', colour, rest @ ..] if colour.is_ascii_alphanumeric() => rest,
            [byte @ b' '..=b'~', rest @ ..] => {
                kept.push(*byte);
                rest
            }
            [_, rest @ ..] => rest,
        };
    }
}
