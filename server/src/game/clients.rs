//! The players' ways in and out, and their input.

use super::Game;
use crate::{Error, Family, userinfo};
use bstr::{BString, ByteSlice};
use qvm_console::{Command, info};
use qvm_runtime::{Address, CallError};
use qvm_syscalls::abi::{ClientNumber, Usercmd};
use qvm_syscalls::bindings::{self, ClientKind, ClientSlot};
use qvm_syscalls::exports::qagame;
use qvm_usercmd::ClientState;

const MAX_REASON_BYTES: usize = 1023;

impl Game {
    /// Puts a player in the first free slot and in the world. Its userinfo is the
    /// [usual one](Self::usual_userinfo), with the pairs of this info string in place of its own.
    pub fn connect(&mut self, userinfo: impl AsRef<[u8]>) -> Result<ClientNumber, Error> {
        let client = self.free_slot()?;
        let mut whole = self.usual_userinfo(client);
        for (key, value) in info::pairs(userinfo.as_ref()) {
            whole = info::with_value(&whole, key, value);
        }
        self.join(client, &whole)?;
        Ok(client)
    }

    /// Asks the game to let a player into a slot, with exactly this userinfo. It is not in the
    /// world until [`enter`](Self::enter). Whoever has the slot is dropped.
    pub fn admit(
        &mut self,
        client: ClientNumber,
        kind: ClientKind,
        userinfo: &[u8],
    ) -> Result<(), Error> {
        self.require_running()?;
        check_userinfo(userinfo)?;
        self.drop_client(client, "made room for a player")?;
        let state = match kind {
            ClientKind::Remote => ClientState::Connected,
            _ => ClientState::Primed,
        };
        let slot = self.services_mut().slots.slot_mut(client);
        let slot = slot.map_err(|_| Error::NoClient(client))?;
        *slot = ClientSlot::new(kind, state);
        slot.set_userinfo(userinfo);
        let Some(reason) = self.ask_to_admit(client, true)? else {
            return Ok(());
        };
        let slot = self.services_mut().slots.slot_mut(client)?;
        slot.state = ClientState::Dropped;
        slot.set_userinfo(b"");
        Err(Error::Refused {
            player: client.0 as usize,
            reason: reason.to_string(),
        })
    }

    /// Puts a player that has been admitted, or has loaded a new map, in the world.
    pub fn enter(&mut self, client: ClientNumber, first: impl Into<Usercmd>) -> Result<(), Error> {
        let Some(slot) = self.occupied_slot(client)? else {
            return Ok(());
        };
        slot.state = ClientState::Active;
        slot.usercmd = first.into();
        self.call(qagame::client_begin(client)).map(drop)
    }

    /// Frees a client's slot, if it still has one, and tells the game and the others.
    pub fn drop_client(
        &mut self,
        client: ClientNumber,
        reason: impl AsRef<[u8]>,
    ) -> Result<(), Error> {
        Ok(bindings::drop_client(
            &mut self.guest(),
            client,
            reason.as_ref(),
        )?)
    }

    /// Has a player act on its input, and says whether it did. As in the engines, input is passed
    /// over unless it is later than the last and the player is in the world.
    pub fn give_usercmd(
        &mut self,
        client: ClientNumber,
        usercmd: impl Into<Usercmd>,
    ) -> Result<bool, Error> {
        let usercmd = usercmd.into();
        let Some(slot) = self.occupied_slot(client)? else {
            return Ok(false);
        };
        if slot.state != ClientState::Active || usercmd.server_time <= slot.usercmd.server_time {
            return Ok(false);
        }
        slot.usercmd = usercmd;
        self.call(qagame::client_think(client))?;
        Ok(true)
    }

    /// Runs a player's command, such as `team red`, unless the player has been dropped. As on the
    /// wire, each `%` and each byte outside ASCII becomes a dot.
    pub fn give_command(
        &mut self,
        client: ClientNumber,
        text: impl AsRef<[u8]>,
    ) -> Result<(), Error> {
        let Some(slot) = self.occupied_slot(client)? else {
            return Ok(());
        };
        let sent = text.as_ref().iter().copied().take_while(|&byte| byte != 0);
        let arrived = sent.take(Command::MAX_BYTES).map(qvm_usercmd::printable);
        let mut command = Command::parse(Vec::from_iter(arrived));
        match &**command.word(0) {
            b"disconnect" => self.drop_client(client, "disconnected"),
            b"userinfo" => {
                // Bans go by the address, so a player does not get to choose it.
                let address = info::value(slot.userinfo(), "ip").unwrap_or_default();
                let userinfo = info::with_value(command.word(1), "ip", address);
                match check_userinfo(&userinfo) {
                    Ok(()) => self.set_userinfo(client, userinfo),
                    Err(_) => self.drop_client(client, "userinfo string length exceeded"),
                }
            }
            _ if slot.state == ClientState::Connected => Ok(()),
            _ => {
                command.defuse();
                self.services_mut().shell.command = command;
                self.call(qagame::client_command(client)).map(drop)
            }
        }
    }

    /// Replaces a player's userinfo, and tells the game.
    pub fn set_userinfo(
        &mut self,
        client: ClientNumber,
        userinfo: impl AsRef<[u8]>,
    ) -> Result<(), Error> {
        check_userinfo(userinfo.as_ref())?;
        if let Some(slot) = self.occupied_slot(client)? {
            slot.set_userinfo(userinfo.as_ref());
            self.call(qagame::client_userinfo_changed(client))?;
        }
        Ok(())
    }

    /// What a client of this game in this slot would say of itself.
    pub fn usual_userinfo(&self, client: ClientNumber) -> BString {
        let module_data = self.instance.module().program().initialised();
        let slot = client.0.cast_unsigned() as usize;
        userinfo::usual(slot, Family::of(self.dialect()), module_data).into()
    }

    /// How far a client has come. It is `Dropped` if it has left, or there is no such slot.
    pub fn state_of(&self, client: ClientNumber) -> ClientState {
        let slot = self.services().slots.get(client);
        slot.map_or(ClientState::Dropped, |slot| slot.state)
    }

    pub(crate) fn free_slot(&self) -> Result<ClientNumber, Error> {
        let slots = &self.services().slots;
        slots.free().next().ok_or(Error::Full(slots.count()))
    }

    /// Admits a local player, and puts it in the world.
    pub(crate) fn join(&mut self, client: ClientNumber, userinfo: &[u8]) -> Result<(), Error> {
        self.admit(client, ClientKind::Local, userinfo)?;
        let first = Usercmd {
            server_time: self.time(),
            ..Usercmd::default()
        };
        self.enter(client, first)
    }

    /// Gives the game's reason if it will not have a client.
    pub(super) fn ask_to_admit(
        &mut self,
        client: ClientNumber,
        is_first_time: bool,
    ) -> Result<Option<BString>, Error> {
        let is_bot = self.services_mut().slots.slot_mut(client)?.kind == ClientKind::Bot;
        let refusal = self.call(qagame::client_connect(client, is_first_time, is_bot))?;
        if refusal == 0 {
            return Ok(None);
        }
        let memory = self.instance.memory();
        let reason = memory.string_range(Address(refusal.cast_unsigned()), MAX_REASON_BYTES);
        let reason = reason.map_err(CallError::from)?;
        Ok(Some(memory.all()[reason].as_bstr().into()))
    }

    /// None if its client has gone, which the game may bring about in any call.
    fn occupied_slot(&mut self, client: ClientNumber) -> Result<Option<&mut ClientSlot>, Error> {
        self.require_running()?;
        let slot = self.services_mut().slots.slot_mut(client).ok();
        Ok(slot.filter(|slot| slot.is_occupied()))
    }
}

fn check_userinfo(userinfo: &[u8]) -> Result<(), Error> {
    let (length, limit) = (userinfo.len(), info::MAX_BYTES);
    if length > limit {
        return Err(Error::BadOption(format!(
            "the userinfo would have {length} bytes; the limit is {limit}"
        )));
    }
    Ok(())
}
