//! Turns a server's messages into whole states and commands, for a client or a demo.

use crate::delta::EntityDelta;
use crate::error::{Error, within};
use crate::message::{CONFIG_STRINGS, GamestatePart, Part, SnapshotPart};
use crate::state::{ENTITY_WORDS, EntityState, Gamestate, PLAYER_WORDS, Snapshot};
use crate::{Fields, text};
use qvm_console::Command;
use std::sync::Arc;

/// How many messages back a delta can reach.
pub(crate) const KEPT_MESSAGES: usize = 32;

/// Something that a server has told a client. Each comes once, and in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Update {
    /// A level starts.
    Gamestate(Gamestate),
    /// A command for the cgame, such as `print "hello"`.
    Command(Vec<u8>),
    /// A config string has changed. A long one comes whole.
    ConfigString {
        /// Its number.
        index: usize,
        /// What it has become.
        value: Vec<u8>,
    },
    /// What the client sees.
    Snapshot(Arc<Snapshot>),
}

#[derive(Clone, Debug)]
pub(crate) struct Receiver {
    pub fields: &'static Fields,
    pub last_command: i32,
    pub last_command_text: Vec<u8>,
    /// By rising number.
    baselines: Vec<EntityState>,
    /// Each with the number of its message.
    snapshots: [Option<(i32, Arc<Snapshot>)>; KEPT_MESSAGES],
    /// The start of a config string that comes in pieces.
    pieces: Vec<u8>,
}

impl Receiver {
    pub fn new(fields: &'static Fields) -> Self {
        Self {
            fields,
            last_command: 0,
            last_command_text: Vec::new(),
            baselines: Vec::new(),
            snapshots: Default::default(),
            pieces: Vec::new(),
        }
    }

    pub fn snapshot(&self, message: i32) -> Option<&Arc<Snapshot>> {
        let (number, snapshot) = self.snapshots[message as usize % KEPT_MESSAGES].as_ref()?;
        (*number == message).then_some(snapshot)
    }

    /// Takes a part of the message of this number.
    pub fn take(&mut self, message: i32, part: Part) -> Result<Option<Update>, Error> {
        Ok(match part {
            Part::Command(number, text) if number > self.last_command => {
                self.last_command = number;
                self.last_command_text.clone_from(&text);
                self.take_command(text)?
            }
            Part::Gamestate(part) => Some(Update::Gamestate(self.take_gamestate(part))),
            Part::Snapshot(part) => self.take_snapshot(message, *part).map(Update::Snapshot),
            Part::Command(..) | Part::Block(_) | Part::Refusal(_) => None,
        })
    }

    fn take_command(&mut self, command: Vec<u8>) -> Result<Option<Update>, Error> {
        let words = Command::parse(&command);
        let value = match &**words.word(0) {
            b"cs" => words.text_from(2).into(),
            name @ (b"bcs0" | b"bcs1" | b"bcs2") => {
                if name == b"bcs0" {
                    self.pieces.clear();
                }
                let length = self.pieces.len() + words.word(2).len();
                within(length, text::MAX_LONG_TEXT, "bytes in a config string")?;
                self.pieces.extend_from_slice(words.word(2));
                if name != b"bcs2" {
                    return Ok(None);
                }
                std::mem::take(&mut self.pieces)
            }
            _ => return Ok(Some(Update::Command(command))),
        };
        let index = text::number(words.word(1)).filter(|&index| index < CONFIG_STRINGS);
        let index = index.ok_or(Error::Invalid("a command names no config string"))?;
        Ok(Some(Update::ConfigString { index, value }))
    }

    fn take_gamestate(&mut self, part: GamestatePart) -> Gamestate {
        let from_zeros = |entity| self.changed(entity, None);
        self.baselines = part.baselines.iter().filter_map(from_zeros).collect();
        self.last_command = part.last_command;
        self.snapshots = Default::default();
        Gamestate {
            client: part.client,
            checksum_feed: part.checksum_feed,
            config_strings: part.config_strings,
            baselines: self.baselines.clone(),
        }
    }

    /// Gives nothing for a delta from a snapshot that never came.
    fn take_snapshot(&mut self, message: i32, part: SnapshotPart) -> Option<Arc<Snapshot>> {
        let base = match part.age {
            0 => None,
            age => Some(self.snapshot(message.wrapping_sub(age.into()))?),
        };
        let mut player = base.map_or([0; PLAYER_WORDS], |base| base.player);
        part.player.apply(&self.fields.player, &mut player);

        let mut old = base.map_or(&[][..], |base| &base.entities);
        let mut entities = Vec::with_capacity(old.len().max(part.entities.len()));
        for entity in &part.entities {
            let number = entity.number as u32;
            let (unchanged, rest) = old.split_at(old.partition_point(|state| state[0] < number));
            entities.extend_from_slice(unchanged);
            let seen = rest.first().filter(|state| state[0] == number);
            old = &rest[usize::from(seen.is_some())..];
            entities.extend(self.changed(entity, seen.or_else(|| self.baseline(number))));
        }
        entities.extend_from_slice(old);

        let SnapshotPart {
            server_time,
            flags,
            area_mask,
            ..
        } = part;
        let snapshot = Arc::new(Snapshot {
            server_time,
            flags,
            area_mask,
            player,
            entities,
        });
        self.snapshots[message as usize % KEPT_MESSAGES] = Some((message, snapshot.clone()));
        Some(snapshot)
    }

    fn baseline(&self, number: u32) -> Option<&EntityState> {
        let place = self
            .baselines
            .binary_search_by_key(&number, |state| state[0]);
        Some(&self.baselines[place.ok()?])
    }

    fn changed(&self, entity: &EntityDelta, from: Option<&EntityState>) -> Option<EntityState> {
        let mut state = *from.unwrap_or(&[0; ENTITY_WORDS]);
        state[0] = entity.number as u32;
        entity
            .delta
            .as_ref()?
            .apply(&self.fields.entity, &mut state);
        Some(state)
    }
}
