//! What a client is sent of the world.

use super::{Engine, eye};
use bstr::BString;
use qvm_collision::EntityId;
use qvm_runtime::Memory;
use qvm_syscalls::abi::{
    ClientNumber, EntityNumber, EntityShared, EntityState, SharedEntity, Snapshot,
};
use std::ops::Range;

/// Bits of an entity's `r.sv_flags`.
const NEVER_SENT: i32 = 0x1;
const SENT_BY_MASK: i32 = 0x2;
const ALWAYS_SENT: i32 = 0x20;
const SENT_TO_ONE: i32 = 0x100;
const SENT_TO_ALL_BUT_ONE: i32 = 0x800;

impl Engine {
    /// The entities that a client could see now, other than its own.
    pub(super) fn visible_entities(
        &self,
        memory: Memory<'_>,
        client: ClientNumber,
    ) -> Option<impl Iterator<Item = EntityState>> {
        let (world, data) = (self.world.world(), self.world.game_data()?);
        let viewer = world.map().leaf_at(eye(&data.player(memory, client)?));
        let if_sent = move |number: EntityNumber| {
            let link = world.linked(EntityId(number.0))?;
            let entity = data.entity(memory, number)?;
            let (cluster, area) = viewer.cluster.zip(viewer.area)?;
            let is_connected = |&other| world.portals().connected(area, other);
            let is_seen = |&other| world.map().cluster_sees(cluster, other);
            let in_view = link.areas.iter().flatten().any(is_connected)
                && link.clusters().iter().any(is_seen);
            let is_broadcast = entity.r.sv_flags & ALWAYS_SENT != 0;
            let is_sent = !is_withheld(&entity.r, client) && (is_broadcast || in_view);
            is_sent.then_some(EntityState { number, ..entity.s })
        };
        let others = (0..data.entity_count() as i32).filter(move |&number| number != client.0);
        Some(others.map(EntityNumber).filter_map(if_sent))
    }

    /// A client's state and as many of the entities around it as fit. The times are left at 0.
    pub(crate) fn snapshot(&self, memory: Memory<'_>, client: ClientNumber) -> Box<Snapshot> {
        let mut snapshot = Box::<Snapshot>::default();
        let player = self
            .world
            .game_data()
            .and_then(|data| data.player(memory, client));
        snapshot.ps = player.unwrap_or_default();

        let visible = self.visible_entities(memory, client).into_iter().flatten();
        for (place, entity) in snapshot.entities.iter_mut().zip(visible) {
            *place = entity;
            snapshot.num_entities += 1;
        }

        let world = self.world.world();
        let area = world.map().leaf_at(eye(&snapshot.ps)).area;
        for (hidden, connected) in snapshot
            .areamask
            .iter_mut()
            .zip(world.portals().area_bits(area))
        {
            *hidden = !connected;
        }
        snapshot
    }

    /// The player's and the entities' states of a snapshot, as the game has them, each in its
    /// place in the dialect's `snapshot_t`. That keeps the fields that Quake 3 lacks.
    pub(crate) fn raw_snapshot(
        &self,
        memory: Memory<'_>,
        client: ClientNumber,
        snapshot: &Snapshot,
    ) -> Option<Vec<u8>> {
        let (data, layout) = (
            self.world.game_data()?,
            self.dialect.layout_of::<Snapshot>(),
        );
        let mut raw = vec![0; layout.size()];
        let mut put = |place: Range<usize>, bytes: &[u8]| {
            let length = place.len().min(bytes.len());
            raw[place][..length].copy_from_slice(&bytes[..length]);
        };
        put(
            layout.field("ps")?.range(),
            data.player_bytes(memory, client)?,
        );

        let state = self.dialect.layout_of::<SharedEntity>().field("s")?.range();
        let places = layout.field("entities")?;
        let sent = &snapshot.entities[..snapshot.num_entities as usize];
        for (index, entity) in sent.iter().enumerate() {
            let shared = data.entity_bytes(memory, entity.number)?;
            put(places.element(index)?, &shared[state.clone()]);
        }
        Some(raw)
    }

    pub(crate) fn published_config_strings(&self) -> Vec<BString> {
        Vec::from_iter(
            (0..self.config_strings.len()).map(|index| self.published_config_string(index)),
        )
    }
}

/// Whether an entity's flags keep it from a client, wherever that is.
fn is_withheld(entity: &EntityShared, client: ClientNumber) -> bool {
    let has = |flag| entity.sv_flags & flag != 0;
    let is_the_one = entity.single_client == client.0;
    let mask_bit = entity.single_client.checked_shr(client.0.cast_unsigned());
    has(NEVER_SENT)
        || (has(SENT_TO_ONE) && !is_the_one)
        || (has(SENT_TO_ALL_BUT_ONE) && is_the_one)
        || (has(SENT_BY_MASK) && mask_bit.unwrap_or(0) & 1 == 0)
}
