//! What can be read of a game.

use super::Game;
use crate::{Family, wire};
use qvm_syscalls::abi::{
    ClientNumber, EntityNumber, PlayerState, SNAPFLAG_SERVERCOUNT, SharedEntity, Snapshot,
};
use qvm_syscalls::bindings::{ClientSlot, Gamestate, ServerCommand, SnapshotChooser, Update, View};

impl Game {
    /// The state of a client that is connected, in Quake 3's layout.
    pub fn player(&self, client: ClientNumber) -> Option<PlayerState> {
        Some(self.dialect().decode(self.player_bytes(client)?))
    }

    /// The same in the dialect's own layout.
    pub fn player_bytes(&self, client: ClientNumber) -> Option<&[u8]> {
        self.slot_of(client)?;
        let data = self.services().world.game_data()?;
        data.player_bytes(self.instance.memory(), client)
    }

    /// The same, to change.
    pub fn player_bytes_mut(&mut self, client: ClientNumber) -> Option<&mut [u8]> {
        let length = self.player_bytes(client)?.len();
        let data = self.services().world.game_data()?;
        let address = data.player_address(self.instance.memory(), client)?;
        self.instance
            .memory_mut()
            .into_bytes_mut(address, length)
            .ok()
    }

    /// The entities that are linked into the world, with their numbers, in Quake 3's layout.
    pub fn entities(&self) -> impl Iterator<Item = (EntityNumber, SharedEntity)> {
        let (data, memory) = (self.services().world.game_data(), self.instance.memory());
        let count = data.map_or(0, |data| data.entity_count()) as i32;
        let numbered = move |number| Some((number, data?.entity(memory, number)?));
        let all = (0..count).map(EntityNumber).filter_map(numbered);
        all.filter(|(_, entity)| entity.r.linked != 0)
    }

    /// Chooses what clients can see of this frame. For many, that is quicker than
    /// [`snapshot`](Self::snapshot).
    pub fn chooser(&self) -> SnapshotChooser<'_> {
        SnapshotChooser::new(&self.services().world, self.instance.memory())
    }

    /// What a client that is connected is sent of this frame.
    pub fn snapshot(&self, client: ClientNumber) -> Option<Box<Snapshot>> {
        self.slot_of(client)?;
        let chooser = self.chooser();
        Some(self.snapshot_of(&chooser, &chooser.view(client)))
    }

    /// Takes the oldest command that waits for a client.
    pub fn next_command(&mut self, client: ClientNumber) -> Option<ServerCommand> {
        self.services_mut()
            .slots
            .slot_mut(client)
            .ok()?
            .next_command()
    }

    /// Takes what a client starts a level from. From then on its commands also tell of each change
    /// of a config string.
    pub fn take_gamestate(&mut self, client: ClientNumber) -> Option<Gamestate> {
        let services = self.services_mut();
        Some(Gamestate {
            client,
            map: services.level.map.clone(),
            config_strings: services.slots.take_gamestate(client).ok()?,
        })
    }

    /// Takes all that a client's cgame has yet to learn: a gamestate if it needs one, its commands
    /// and its snapshot. None if the client is not connected.
    pub fn take_update(&mut self, client: ClientNumber) -> Option<Update> {
        self.slot_of(client)?;
        let chooser = self.chooser();
        let view = chooser.view(client);
        let snapshot = self.snapshot_of(&chooser, &view);
        let raw_snapshot = chooser.raw_snapshot(client, &view);
        let needs_gamestate = self.slot_of(client)?.needs_gamestate();
        Some(Update {
            gamestate: needs_gamestate
                .then(|| self.take_gamestate(client))
                .flatten(),
            commands: std::iter::from_fn(|| self.next_command(client)).collect(),
            snapshot,
            raw_snapshot,
        })
    }

    /// The flags that every snapshot of this level has.
    pub(crate) fn snapshot_flags(&self) -> i32 {
        self.services().wire.server_id % 2 * SNAPFLAG_SERVERCOUNT
    }

    fn slot_of(&self, client: ClientNumber) -> Option<&ClientSlot> {
        let slot = self.services().slots.get(client);
        slot.filter(|slot| slot.is_occupied())
    }

    fn snapshot_of(&self, chooser: &SnapshotChooser<'_>, view: &View) -> Box<Snapshot> {
        let mut snapshot = chooser.snapshot(view);
        snapshot.server_time = self.time();
        snapshot.snap_flags = self.snapshot_flags();
        let (family, count) = (Family::of(self.dialect()), snapshot.num_entities as usize);
        for entity in &mut snapshot.entities[..count] {
            wire::as_sent(entity, family);
        }
        snapshot
    }
}
