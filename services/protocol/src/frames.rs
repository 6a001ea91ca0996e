//! The recent states of a level's entities, which all its clients' snapshots are made from.

use crate::delta::{Delta, EntityDelta, differences, write_removal};
use crate::message::{self, GamestatePart};
use crate::state::{ENTITY_WORDS, EntitySet, EntityState, NO_ENTITY, PLAYER_WORDS, PlayerState};
use crate::{Error, Fields, Snapshot, text};
use qvm_usercmd::BitWriter;
use std::{collections::VecDeque, ops::Range};

/// A snapshot can be a delta from one of this many frames.
const KEPT_FRAMES: u64 = 60;
/// An entity that would take a message past this is left out of view. The rest of the message
/// has room to say so of every entity.
const ENTITY_LIMIT_BITS: usize = 14_000 * 8;

/// What one client sees of the present frame.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    /// Its player.
    pub player: &'a PlayerState,
    /// Up to 32 bytes, with a bit set for each area that is hidden.
    pub area_mask: &'a [u8],
    /// The entities in view. Any that the frame lacks is left out.
    pub entities: EntitySet,
}

/// What a client was sent in a snapshot.
#[derive(Clone, Debug)]
pub(crate) struct Sent {
    frame: u64,
    entities: EntitySet,
    pub player: PlayerState,
}

/// A level's baselines, and the recent states of its entities.
///
/// A state is stored once, when it changes, and a client remembers only which entities it saw in
/// which frame. A delta between two states is encoded once a frame, and its bits are copied for
/// each client that needs it.
#[derive(Clone, Debug)]
pub struct Frames {
    pub(crate) fields: &'static Fields,
    pub(crate) server_time: i32,
    pub(crate) flags: u8,
    frame: u64,
    with_baseline: EntitySet,
    present: EntitySet,
    /// For each kept frame, the entities that have changed after it.
    changed_since: Vec<EntitySet>,
    entities: Vec<Entity>,
    /// The deltas to the present frame that some client has needed.
    encoded: BitWriter,
}

#[derive(Clone, Debug)]
struct Entity {
    baseline: Version,
    /// The oldest first.
    versions: VecDeque<Version>,
}

#[derive(Clone, Debug)]
struct Version {
    since: u64,
    state: EntityState,
    /// The frame to which `bits` is the delta from this state.
    encoded_for: u64,
    bits: Range<usize>,
}

impl Version {
    fn new(since: u64, state: EntityState) -> Self {
        Self {
            since,
            state,
            encoded_for: 0,
            bits: 0..0,
        }
    }
}

impl Frames {
    /// A new level, with the states that its entities start in. Here and in
    /// [`begin`](Self::begin), an entity whose number is over 1,022 is ignored.
    pub fn new(fields: &'static Fields, baselines: impl IntoIterator<Item = EntityState>) -> Self {
        let unused = Entity {
            baseline: Version::new(0, [0; ENTITY_WORDS]),
            versions: VecDeque::new(),
        };
        let mut entities = vec![unused; NO_ENTITY];
        let mut with_baseline = EntitySet::default();
        for state in baselines {
            if let Some(entity) = entities.get_mut(state[0] as usize) {
                entity.baseline.state = state;
                with_baseline.insert(state[0] as usize);
            }
        }
        Self {
            fields,
            server_time: 0,
            flags: 0,
            frame: 0,
            with_baseline,
            present: EntitySet::default(),
            changed_since: vec![EntitySet::default(); KEPT_FRAMES as usize],
            entities,
            encoded: BitWriter::new(),
        }
    }

    /// Starts a frame, with every entity that any client may see in it.
    pub fn begin<'s>(
        &mut self,
        server_time: i32,
        states: impl IntoIterator<Item = &'s EntityState>,
    ) {
        self.frame += 1;
        self.server_time = server_time;
        self.present = EntitySet::default();
        self.encoded.clear();
        let mut changed = EntitySet::default();
        for state in states {
            let number = state[0] as usize;
            if number >= NO_ENTITY || self.present.contains(number) {
                continue;
            }
            self.present.insert(number);
            let versions = &mut self.entities[number].versions;
            if versions.back().is_none_or(|latest| latest.state != *state) {
                while versions
                    .get(1)
                    .is_some_and(|next| next.since + KEPT_FRAMES <= self.frame)
                {
                    versions.pop_front();
                }
                versions.push_back(Version::new(self.frame, *state));
                changed.insert(number);
            }
        }
        for earlier in &mut self.changed_since {
            *earlier = earlier.combined(&changed, |a, b| a | b);
        }
        self.changed_since[(self.frame % KEPT_FRAMES) as usize] = EntitySet::default();
    }

    /// Marks the snapshots from now on as those of a restarted map.
    pub fn restart(&mut self) {
        self.flags ^= Snapshot::SERVER_COUNT;
    }

    /// A gamestate with these baselines. Its other fields are for the caller to fill in.
    pub(crate) fn gamestate(
        &self,
        config_strings: impl IntoIterator<Item = (usize, impl AsRef<[u8]>)>,
    ) -> Result<GamestatePart, Error> {
        let baseline = |number: usize| {
            let words = self.entities[number].baseline.state;
            let changed = differences(&[0; ENTITY_WORDS], &words);
            let delta = Some(Delta { changed, words });
            EntityDelta { number, delta }
        };
        let strings = config_strings.into_iter();
        let strings =
            strings.map(|(index, value)| (index, text::terminated(value.as_ref()).to_vec()));
        let part = GamestatePart {
            config_strings: strings.filter(|(_, value)| !value.is_empty()).collect(),
            baselines: self.with_baseline.numbers().map(baseline).collect(),
            ..GamestatePart::default()
        };
        part.check().map(|()| part)
    }

    /// Writes a snapshot, as a delta from the one so many messages back if its frame is kept.
    pub(crate) fn write_snapshot(
        &mut self,
        writer: &mut BitWriter,
        view: &View,
        flags: u8,
        base: Option<(u8, &Sent)>,
    ) -> Sent {
        const NOTHING: &Sent = &Sent {
            frame: 0,
            entities: EntitySet([0; 16]),
            player: [0; PLAYER_WORDS],
        };
        let is_kept = |sent: &Sent| self.frame.wrapping_sub(sent.frame) < KEPT_FRAMES;
        let (age, old) = base
            .filter(|(_, sent)| is_kept(sent))
            .unwrap_or((0, NOTHING));
        message::start_snapshot(writer, self.server_time, age, flags, view.area_mask);
        let changed = differences(&old.player, view.player);
        self.fields.write_player(writer, changed, view.player);

        let mut visible = view.entities.combined(&self.present, |a, b| a & b);
        let changed = &self.changed_since[(old.frame % KEPT_FRAMES) as usize];
        let unchanged = old
            .entities
            .combined(changed, |seen, changed| seen & !changed);
        let gone = old
            .entities
            .combined(&visible, |seen, visible| seen & !visible);
        let stale = visible.combined(&unchanged, |visible, unchanged| visible & !unchanged);
        for number in stale.combined(&gone, |a, b| a | b).numbers() {
            let seen_in = old.entities.contains(number).then_some(old.frame);
            if visible.contains(number) {
                let bits = self.delta(number, seen_in);
                if writer.position() + bits.len() <= ENTITY_LIMIT_BITS {
                    writer.copy(&self.encoded, bits);
                    continue;
                }
                visible.remove(number);
            }
            if seen_in.is_some() {
                write_removal(writer, number);
            }
        }
        message::end_snapshot(writer);
        Sent {
            frame: self.frame,
            entities: visible,
            player: *view.player,
        }
    }

    /// Where `encoded` has the delta to a present entity's state from that in an earlier frame,
    /// or else from its baseline.
    fn delta(&mut self, number: usize, seen_in: Option<u64>) -> Range<usize> {
        let Entity { baseline, versions } = &mut self.entities[number];
        let place = seen_in.and_then(|frame| versions.iter().rposition(|old| old.since <= frame));
        let old = place.map_or(&*baseline, |place| &versions[place]);
        if old.encoded_for == self.frame {
            return old.bits.clone();
        }
        let new = &versions[versions.len() - 1].state;
        let changed = differences(&old.state, new);
        let start = self.encoded.position();
        if changed != 0 || place.is_none() {
            self.fields
                .write_entity(&mut self.encoded, number, changed, new);
        }
        let old = place.map_or(baseline, |place| &mut versions[place]);
        old.encoded_for = self.frame;
        old.bits = start..self.encoded.position();
        old.bits.clone()
    }
}
