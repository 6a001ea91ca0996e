//! The usercmd traps.

use super::refused;
use crate::abi::{ClientNumber, Usercmd};
use crate::description::Rule;
use crate::services::{Served, Usercmds};
use crate::{Description, Guest, exports::qagame};
use qvm_usercmd::Client;
use zerocopy::transmute;

impl Usercmds for [Client] {
    #[inline]
    fn usercmd(&mut self, client: ClientNumber, command: &mut Usercmd) -> Served {
        *command = slot(self, client)?.last_command.into();
        Ok(())
    }

    fn bot_usercmd(guest: &mut dyn Guest<Self>, client: ClientNumber, command: &Usercmd) -> Served {
        if slot(guest.service(), client)?.store_command((*command).into()) {
            guest.call(qagame::client_think(client))?;
        }
        Ok(())
    }
}

#[inline]
fn slot(clients: &mut [Client], client: ClientNumber) -> Served<&mut Client> {
    let count = clients.len();
    let found = usize::try_from(client.0)
        .ok()
        .and_then(|index| clients.get_mut(index));
    found.ok_or_else(|| refused(format!("there is no client {client} among {count} slots")))
}

impl From<Description> for qvm_usercmd::Dialect {
    fn from(description: Description) -> Self {
        match description.rules().usercmds {
            Rule::Q3 => Self::Q3,
            Rule::Urt => Self::Urt,
        }
    }
}

impl From<qvm_usercmd::Usercmd> for Usercmd {
    #[inline]
    fn from(command: qvm_usercmd::Usercmd) -> Self {
        transmute!(command.to_bytes())
    }
}

impl From<Usercmd> for qvm_usercmd::Usercmd {
    #[inline]
    fn from(command: Usercmd) -> Self {
        Self::from_bytes(&transmute!(command))
    }
}
