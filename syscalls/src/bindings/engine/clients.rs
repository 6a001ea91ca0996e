//! The traps of the client slots.

use super::{ClientKind, ClientSlot, ClientSlots, GameWorld, ServerCommand, SnapshotChooser};
use crate::abi::{ClientNumber, EntityNumber, Usercmd};
use crate::services::{Clients, Served, Usercmds};
use crate::{Guest, Text, exports::qagame};
use bstr::BStr;
use qvm_console::{CvarFlags, CvarTable, info};
use qvm_core::Memory;
use qvm_usercmd::ClientState;

const MAX_REASON_BYTES: usize = 1023;

/// A server with [`ClientSlots`]. That makes it a service for [`Clients`].
pub trait SlotHost {
    /// Its slots.
    fn slots(&mut self) -> &mut ClientSlots;

    /// Its cvars, of which the server info is made.
    fn cvars(&self) -> &CvarTable;

    /// Its level, for what a bot can see.
    fn world(&self) -> &GameWorld;
}

/// Frees a client's slot, and tells the other clients and the game. It does nothing if there is
/// no such client, so a game may drop one from its own disconnect.
pub fn drop_client<T: SlotHost>(
    guest: &mut dyn Guest<T>,
    client: ClientNumber,
    reason: &[u8],
) -> Served {
    let slots = guest.service().slots();
    let Some(slot) = slots.slot_mut(client).ok().filter(|it| it.is_occupied()) else {
        return Ok(());
    };
    let reason = &reason[..reason.len().min(MAX_REASON_BYTES)];
    slot.state = ClientState::Dropped;
    slot.drop_reason = Some(reason.into());
    let notice = [&b"print \""[..], slot.name(), b"^7 ", reason, b"\n\""].concat();
    slots.send(ClientNumber::NONE, &notice);

    guest.call(qagame::client_disconnect(client))?;
    let slot = guest.service().slots().slot_mut(client)?;
    // The game may have given the slot to a bot by now.
    if !slot.is_occupied() {
        slot.set_userinfo(b"");
    }
    Ok(())
}

impl<T: SlotHost> Clients for T {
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
        guest.service().slots().send(client, text);
        Ok(())
    }

    fn set_config_string(guest: &mut dyn Guest<Self>, index: i32, value: Option<&Text>) -> Served {
        let slots = guest.service().slots();
        let index = slots.config_strings().index(index)?;
        slots.set_config_string(index, value.map(|text| &**text).unwrap_or_default())
    }

    fn config_string(&mut self, index: i32, value: &mut Text) -> Served {
        let strings = self.slots().config_strings();
        value.set(strings.get(strings.index(index)?));
        Ok(())
    }

    fn userinfo(&mut self, client: ClientNumber, info: &mut Text) -> Served {
        info.set(self.slots().slot_mut(client)?.userinfo());
        Ok(())
    }

    fn set_userinfo(&mut self, client: ClientNumber, info: Option<&BStr>) -> Served {
        let slot = self.slots().slot_mut(client)?;
        slot.set_userinfo(info.unwrap_or_default());
        Ok(())
    }

    fn serverinfo(&mut self, info: &mut Text) -> Served {
        let cvars = self.cvars();
        info.set(cvars.info_string(CvarFlags::SERVER_INFO, info::MAX_BYTES));
        Ok(())
    }

    fn allocate_bot(guest: &mut dyn Guest<Self>) -> Served<ClientNumber> {
        let slots = guest.service().slots();
        let Some(client) = slots.free().next() else {
            return Ok(ClientNumber::NONE);
        };
        *slots.slot_mut(client)? = ClientSlot::new(ClientKind::Bot, ClientState::Active);
        Ok(client)
    }

    fn free_bot(guest: &mut dyn Guest<Self>, client: ClientNumber) -> Served {
        guest.service().slots().slot_mut(client)?.state = ClientState::Dropped;
        Ok(())
    }

    /// No snapshots are kept, so this lists the entities that the client could see now.
    fn snapshot_entity(
        &mut self,
        memory: Memory<'_>,
        client: ClientNumber,
        index: i32,
    ) -> Served<EntityNumber> {
        self.slots().slot_mut(client)?;
        let view = SnapshotChooser::new(self.world(), memory).view(client);
        let found = view.entities().nth(index.cast_unsigned() as usize);
        Ok(found.unwrap_or(EntityNumber(-1)))
    }

    fn next_server_command(&mut self, client: ClientNumber, text: &mut Text) -> Served<bool> {
        let slot = self.slots().slot_mut(client)?;
        while let Some(command) = slot.next_command() {
            if let ServerCommand::Text(command) = command {
                text.set(command);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Usercmds for ClientSlots {
    #[inline]
    fn usercmd(&mut self, client: ClientNumber, command: &mut Usercmd) -> Served {
        *command = self.slot_mut(client)?.usercmd;
        Ok(())
    }

    fn bot_usercmd(guest: &mut dyn Guest<Self>, client: ClientNumber, command: &Usercmd) -> Served {
        let slot = guest.service().slot_mut(client)?;
        slot.usercmd = *command;
        if slot.state == ClientState::Active {
            guest.call(qagame::client_think(client))?;
        }
        Ok(())
    }
}
