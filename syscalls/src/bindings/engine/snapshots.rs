//! What a client is sent of the world.

use super::GameWorld;
use crate::GameData;
use crate::abi::{
    ClientNumber, EntityNumber, EntityState, PlayerState, SVF_BROADCAST, SVF_CLIENTMASK,
    SVF_NOCLIENT, SVF_NOTSINGLECLIENT, SVF_PORTAL, SVF_SINGLECLIENT, SharedEntity, Snapshot, Vec3,
};
use qvm_collision::{Cluster, EntityId, Leaf, Link, World};
use qvm_core::Memory;
use std::ops::Range;

/// A snapshot holds no more.
const MAX_ENTITIES: usize = 256;

const WORD_BITS: usize = u64::BITS as usize;

/// Chooses each client's entities as the engines do: by the clusters and areas that its eye can
/// see, by the entities' `SVF_*` flags, and through portals. Make one for each frame.
#[derive(Clone)]
pub struct SnapshotChooser<'g> {
    world: &'g World,
    data: Option<GameData>,
    memory: Memory<'g>,
    candidates: Vec<Candidate<'g>>,
}

/// An entity that some client may be sent.
#[derive(Clone)]
struct Candidate<'g> {
    number: EntityNumber,
    flags: i32,
    single_client: i32,
    link: &'g Link,
}

/// What one client can see.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// The state of its player, or of the one that it follows.
    pub player: PlayerState,
    /// A bit for each area, which is set if that area is hidden.
    pub area_mask: [u8; 32],
    /// A bit for each entity, which is set if that entity is sent.
    chosen: [u64; EntityNumber::COUNT / WORD_BITS],
    count: usize,
}

impl View {
    /// The entities, in order. There are at most 256, and the player's own is not among them.
    pub fn entities(&self) -> impl Iterator<Item = EntityNumber> + use<> {
        let words = self.chosen.into_iter().enumerate();
        words.flat_map(|(index, mut word)| {
            std::iter::from_fn(move || {
                let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
                word &= word - 1;
                Some(EntityNumber((index * WORD_BITS + bit) as i32))
            })
        })
    }

    /// The same as a set: bit `n % 64` of word `n / 64` stands for entity `n`.
    pub fn entity_bits(&self) -> [u64; EntityNumber::COUNT / WORD_BITS] {
        self.chosen
    }

    /// Adds an entity, and says whether it is new and there was room.
    fn add(&mut self, entity: EntityNumber) -> bool {
        let slot = entity.0 as usize;
        let (word, bit) = (&mut self.chosen[slot / WORD_BITS], 1 << (slot % WORD_BITS));
        let is_added = *word & bit == 0 && self.count < MAX_ENTITIES;
        if is_added {
            *word |= bit;
            self.count += 1;
        }
        is_added
    }
}

impl<'g> SnapshotChooser<'g> {
    /// Notes the linked entities, as they are now.
    pub fn new(game: &'g GameWorld, memory: Memory<'g>) -> Self {
        let (world, data) = (game.world(), game.game_data());
        let candidate = |number: EntityNumber| {
            let link = world.linked(EntityId(number.0))?;
            let shared = data?.entity(memory, number)?.r;
            let is_sent = shared.linked != 0 && shared.sv_flags & SVF_NOCLIENT == 0;
            is_sent.then_some(Candidate {
                number,
                flags: shared.sv_flags,
                single_client: shared.single_client,
                link,
            })
        };
        let count = data.map_or(0, |data| data.entity_count()) as i32;
        Self {
            world,
            data,
            memory,
            candidates: (0..count).map(EntityNumber).filter_map(candidate).collect(),
        }
    }

    /// Every entity that some client may be sent, in order.
    pub fn entities(&self) -> impl Iterator<Item = EntityState> {
        let numbers = self.candidates.iter().map(|candidate| candidate.number);
        numbers.filter_map(|number| self.entity(number))
    }

    /// An entity's state in Quake 3's layout, with the number of its slot whatever it says itself.
    pub fn entity(&self, number: EntityNumber) -> Option<EntityState> {
        let state = self.data?.entity(self.memory, number)?.s;
        Some(EntityState { number, ..state })
    }

    /// What a client can see. If the game has no state for it, that is all zeros.
    pub fn view(&self, client: ClientNumber) -> View {
        let player = self.data.and_then(|data| data.player(self.memory, client));
        let player = player.unwrap_or_default();
        let mut view = View {
            player,
            area_mask: [u8::MAX; 32],
            chosen: Default::default(),
            count: 0,
        };
        // Each portal is looked through once, so this ends.
        let mut further_eyes = Vec::new();
        self.look_from(player.eye(), &mut view, &mut further_eyes);
        while let Some(eye) = further_eyes.pop() {
            self.look_from(eye, &mut view, &mut further_eyes);
        }
        view
    }

    /// A view as a cgame gets it. The times and flags are left at 0.
    pub fn snapshot(&self, view: &View) -> Box<Snapshot> {
        let mut snapshot = Box::<Snapshot>::default();
        snapshot.ps = view.player;
        snapshot.areamask = view.area_mask;
        let states = view.entities().filter_map(|number| self.entity(number));
        for (place, state) in snapshot.entities.iter_mut().zip(states) {
            *place = state;
            snapshot.num_entities += 1;
        }
        snapshot
    }

    /// The states of a client's view as the game has them, each in its place in the dialect's
    /// `snapshot_t`. That keeps the fields that Quake 3 lacks. None if it has Quake 3's layout.
    pub fn raw_snapshot(&self, client: ClientNumber, view: &View) -> Option<Vec<u8>> {
        let data = self.data?;
        let dialect = data.description();
        let layout = dialect.layout_of::<Snapshot>();
        if layout.size() == size_of::<Snapshot>() {
            return None;
        }
        let mut raw = vec![0; layout.size()];
        let mut put = |place: Range<usize>, bytes: &[u8]| {
            let length = place.len().min(bytes.len());
            raw[place][..length].copy_from_slice(&bytes[..length]);
        };
        let player = data.player_bytes(self.memory, client)?;
        put(layout.field("ps")?.range(), player);

        let state = dialect.layout_of::<SharedEntity>().field("s")?.range();
        let places = layout.field("entities")?;
        for (index, number) in view.entities().enumerate() {
            let shared = data.entity_bytes(self.memory, number)?;
            put(places.element(index)?, &shared[state.clone()]);
        }
        Some(raw)
    }

    /// Adds what can be seen from one point, and the cameras of the portals among that.
    fn look_from(&self, eye: Vec3, view: &mut View, further_eyes: &mut Vec<Vec3>) {
        let leaf = self.world.map().leaf_at(eye);
        let connected = self.world.portals().area_bits(leaf.area);
        for (hidden, connected) in view.area_mask.iter_mut().zip(connected) {
            *hidden &= !connected;
        }
        let viewer = view.player.client_num;
        for candidate in &self.candidates {
            if candidate.number.0 == viewer || candidate.is_withheld_from(viewer) {
                continue;
            }
            if candidate.has(SVF_BROADCAST) {
                view.add(candidate.number);
            } else if self.is_in_sight(leaf, candidate.link)
                && view.add(candidate.number)
                && candidate.has(SVF_PORTAL)
            {
                further_eyes.extend(self.camera(candidate.number, eye));
            }
        }
    }

    fn is_in_sight(&self, viewer: Leaf, link: &Link) -> bool {
        let Some((cluster, area)) = viewer.cluster.zip(viewer.area) else {
            return false;
        };
        let is_connected = |&other| self.world.portals().connected(area, other);
        let is_seen = |&other: &Cluster| self.world.map().cluster_sees(cluster, other);
        // An entity in more clusters than its link can list may be seen from anywhere.
        let has_unlisted_clusters = link.last_cluster.is_some();
        (has_unlisted_clusters || link.clusters().iter().any(is_seen))
            && link.areas.iter().flatten().any(is_connected)
    }

    /// Where a portal looks from, unless it has a range and the eye is beyond that.
    fn camera(&self, portal: EntityNumber, eye: Vec3) -> Option<Vec3> {
        let state = self.entity(portal)?;
        let range = state.generic1 as f32;
        let [x, y, z] = std::array::from_fn(|axis| state.origin[axis] - eye[axis]);
        let is_too_far = range != 0.0 && x * x + y * y + z * z > range * range;
        (!is_too_far).then_some(state.origin2)
    }
}

impl Candidate<'_> {
    fn has(&self, flag: i32) -> bool {
        self.flags & flag != 0
    }

    /// Whether its flags keep it from a client, wherever that is.
    fn is_withheld_from(&self, client: i32) -> bool {
        if !self.has(SVF_SINGLECLIENT | SVF_NOTSINGLECLIENT | SVF_CLIENTMASK) {
            return false;
        }
        let is_the_one = self.single_client == client;
        let shifted_mask = self.single_client.checked_shr(client.cast_unsigned());
        let is_in_mask = shifted_mask.unwrap_or(0) & 1 != 0;
        (self.has(SVF_SINGLECLIENT) && !is_the_one)
            || (self.has(SVF_NOTSINGLECLIENT) && is_the_one)
            || (self.has(SVF_CLIENTMASK) && !is_in_mask)
    }
}

impl std::fmt::Debug for SnapshotChooser<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SnapshotChooser").finish_non_exhaustive()
    }
}
