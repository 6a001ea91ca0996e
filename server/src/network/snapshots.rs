//! What the clients are sent after each frame.

use super::NetServer;
use crate::{Error, wire};
use qvm_protocol::{ClientState, ServerConnection, Time, View};
use qvm_syscalls::abi::{ClientNumber, PlayerState};
use qvm_syscalls::bindings::{ClientSlot, ServerCommand};
use std::mem::offset_of;

impl NetServer {
    /// Moves each client's commands from its slot to its connection, and drops one that is too far
    /// behind.
    pub(super) fn pass_on_commands(&mut self, now: Time) -> Result<(), Error> {
        for slot in 0..self.peers.len() {
            let client = ClientNumber(slot as i32);
            let needs_gamestate = self.slot_of(slot).map(ClientSlot::needs_gamestate);
            let Some((peer, needs_gamestate)) = self.peers[slot].as_mut().zip(needs_gamestate)
            else {
                continue;
            };
            let connection = &mut peer.connection;
            let mut has_overflowed =
                needs_gamestate && connection.state() != ClientState::Connected;
            if connection.state() == ClientState::Dropped {
                self.game.drop_client(client, "lost its connection")?;
                continue;
            }
            while let Some(command) = self.game.next_command(client) {
                has_overflowed |= send_command(connection, command).is_err();
            }
            if has_overflowed {
                self.game.drop_client(client, "Server command overflow")?;
            }
        }
        self.dismiss_dropped_peers(now);
        Ok(())
    }

    pub(super) fn write_snapshots(&mut self, now: Time) {
        if self.peers.iter().all(Option::is_none) {
            return;
        }
        self.note_pings();
        let (chooser, time) = (self.game.chooser(), self.game.time());
        let states = Vec::from_iter(chooser.entities().map(wire::entity_words));
        self.frames.begin(time, &states);
        let mask_bytes = wire::area_mask_bytes(&self.game);
        for (client, peer) in (0..).map(ClientNumber).zip(&mut self.peers) {
            let Some(peer) = peer else { continue };
            if !peer.connection.wants_snapshot(now, time) {
                continue;
            }
            let seen = chooser.view(client);
            let view = View {
                player: &wire::player_words(seen.player),
                area_mask: &seen.area_mask[..mask_bytes],
                entities: qvm_protocol::EntitySet(seen.entity_bits()),
            };
            peer.connection.send_snapshot(now, &mut self.frames, &view);
        }
    }

    /// The game shows them on its scoreboard.
    fn note_pings(&mut self) {
        for (client, peer) in (0..).map(ClientNumber).zip(&self.peers) {
            if let Some(peer) = peer
                && let Some(state) = self.game.player_bytes_mut(client)
            {
                let ping = peer.connection.ping().to_le_bytes();
                state[offset_of!(PlayerState, ping)..][..ping.len()].copy_from_slice(&ping);
            }
        }
    }
}

fn send_command(
    connection: &mut ServerConnection,
    command: ServerCommand,
) -> Result<(), qvm_protocol::Error> {
    match command {
        ServerCommand::Text(text) => connection.send_command(text),
        ServerCommand::ConfigString { index, value } => {
            connection.send_config_string(index, &value)
        }
    }
}
