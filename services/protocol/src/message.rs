//! A server's message, just as it is on the wire.

use crate::delta::{Delta, EntityDelta, NUMBER_BITS, write_removal};
use crate::error::{Error, require, within};
use crate::state::{NO_ENTITY, PLAYER_WORDS};
use crate::{Fields, text};
use qvm_usercmd::{BitReader, BitWriter};

const NOTHING: u32 = 1;
const GAMESTATE: u32 = 2;
const CONFIG_STRING: u32 = 3;
const BASELINE: u32 = 4;
const COMMAND: u32 = 5;
const DOWNLOAD: u32 = 6;
const SNAPSHOT: u32 = 7;
const END: u32 = 8;
const VOICE: [u32; 2] = [9, 10];

pub(crate) const CONFIG_STRINGS: usize = 1024;
/// A client's room for config strings, with a NUL each and one more.
const CONFIG_BYTES: usize = 16_000;
const AREA_BYTES: usize = 32;

/// A server's message. Reading one needs no earlier message, as its deltas stay deltas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The number of the client's last reliable command that has arrived.
    pub acknowledge: i32,
    /// What it holds, in order. Voice is left out.
    pub parts: Vec<Part>,
}

/// One thing in a server's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// A reliable command, with its number.
    Command(i32, Vec<u8>),
    /// The start of a level.
    Gamestate(GamestatePart),
    /// What has changed in view.
    Snapshot(Box<SnapshotPart>),
    /// A piece of a download.
    Block(Block),
    /// Why there will be no download.
    Refusal(Vec<u8>),
}

/// A [`Gamestate`](crate::Gamestate) on the wire.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GamestatePart {
    /// The number of the last server command that it includes the effect of.
    pub last_command: i32,
    /// The config strings, with their numbers.
    pub config_strings: Vec<(usize, Vec<u8>)>,
    /// The baselines, as deltas from zeros.
    pub baselines: Vec<EntityDelta>,
    /// The client's slot.
    pub client: i32,
    /// The level's checksum feed.
    pub checksum_feed: i32,
}

/// A [`Snapshot`](crate::Snapshot) on the wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotPart {
    /// The server's time.
    pub server_time: i32,
    /// How many messages back the snapshot is that it changes, or 0 for none.
    pub age: u8,
    /// The `SNAPFLAG_*` bits.
    pub flags: u8,
    /// The hidden areas.
    pub area_mask: Vec<u8>,
    /// How the player has changed.
    pub player: Delta<PLAYER_WORDS>,
    /// The entities that have come, changed or gone, by rising number.
    pub entities: Vec<EntityDelta>,
}

/// A piece of a download.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its place, from 0. It wraps.
    pub number: u16,
    /// The size of the file, in the first block only.
    pub file_size: Option<u32>,
    /// The bytes. The last block has none.
    pub bytes: Vec<u8>,
}

impl Message {
    /// Reads a message. `is_download_long` says that a block 0 is one whose number has wrapped.
    pub fn decode(bytes: &[u8], fields: &Fields, is_download_long: bool) -> Result<Self, Error> {
        let reader = &mut BitReader::new(bytes);
        let acknowledge = read_integer(reader)?;
        let mut parts = Vec::new();
        let mut states = 0;
        loop {
            let opcode = reader.read(8)?;
            // Each can stand for far more memory than it takes here.
            states += usize::from(opcode == GAMESTATE || opcode == SNAPSHOT);
            within(states, 2, "gamestates and snapshots in a message")?;
            parts.push(match opcode {
                END => return Ok(Self { acknowledge, parts }),
                COMMAND => Part::Command(read_integer(reader)?, text::read(reader)?),
                GAMESTATE => Part::Gamestate(GamestatePart::read(reader, fields)?),
                SNAPSHOT => Part::Snapshot(SnapshotPart::read(reader, fields)?.into()),
                DOWNLOAD => read_download(reader, is_download_long)?,
                NOTHING => continue,
                _ if VOICE.contains(&opcode) => {
                    skip_voice(reader)?;
                    continue;
                }
                _ => return Err(Error::Invalid("it has an unknown opcode")),
            });
        }
    }

    /// The message's bytes.
    pub fn encode(&self, fields: &Fields) -> Vec<u8> {
        let mut writer = BitWriter::new();
        start(&mut writer, self.acknowledge);
        for part in &self.parts {
            match part {
                Part::Command(number, text) => write_command(&mut writer, *number, text),
                Part::Gamestate(gamestate) => gamestate.write(&mut writer, fields),
                Part::Snapshot(snapshot) => snapshot.write(&mut writer, fields),
                Part::Block(block) => block.write(&mut writer),
                Part::Refusal(reason) => write_refusal(&mut writer, reason),
            }
        }
        end(&mut writer);
        writer.finish()
    }
}

pub(crate) fn start(writer: &mut BitWriter, acknowledge: i32) {
    writer.clear();
    writer.write(acknowledge as u32, 32);
}

pub(crate) fn end(writer: &mut BitWriter) {
    writer.write(END, 8);
}

pub(crate) fn write_command(writer: &mut BitWriter, number: i32, command: &[u8]) {
    writer.write(COMMAND, 8);
    writer.write(number as u32, 32);
    text::write(writer, command);
}

impl GamestatePart {
    /// Whether a client has room for its config strings.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let mut total = 1;
        for (index, value) in &self.config_strings {
            within(index.saturating_add(1), CONFIG_STRINGS, "config strings")?;
            within(value.len(), text::MAX_LONG_TEXT, "bytes in a config string")?;
            total += value.len() + 1;
        }
        within(total, CONFIG_BYTES, "bytes of config strings")
    }

    pub(crate) fn write(&self, writer: &mut BitWriter, fields: &Fields) {
        writer.write(GAMESTATE, 8);
        writer.write(self.last_command as u32, 32);
        for (index, value) in &self.config_strings {
            writer.write(CONFIG_STRING, 8);
            writer.write(*index as u32, 16);
            text::write(writer, value);
        }
        for baseline in &self.baselines {
            writer.write(BASELINE, 8);
            write_entity(writer, fields, baseline);
        }
        writer.write(END, 8);
        writer.write(self.client as u32, 32);
        writer.write(self.checksum_feed as u32, 32);
    }

    fn read(reader: &mut BitReader, fields: &Fields) -> Result<Self, Error> {
        let mut part = Self {
            last_command: read_integer(reader)?,
            ..Self::default()
        };
        loop {
            match reader.read(8)? {
                CONFIG_STRING => {
                    let index = reader.read(16)? as usize;
                    part.config_strings.push((index, text::read(reader)?));
                }
                BASELINE => {
                    let is_entity = read_entity(reader, fields, &mut part.baselines)?;
                    require(is_entity, "a baseline is of no entity")?;
                }
                END => break,
                _ => return Err(Error::Invalid("a gamestate has an unknown opcode")),
            }
        }
        part.client = read_integer(reader)?;
        part.checksum_feed = read_integer(reader)?;
        part.check().map(|()| part)
    }
}

/// Writes what comes before a snapshot's player.
pub(crate) fn start_snapshot(writer: &mut BitWriter, time: i32, age: u8, flags: u8, areas: &[u8]) {
    let areas = &areas[..areas.len().min(AREA_BYTES)];
    writer.write(SNAPSHOT, 8);
    writer.write(time as u32, 32);
    write_bytes(writer, &[age, flags, areas.len() as u8]);
    write_bytes(writer, areas);
}

pub(crate) fn end_snapshot(writer: &mut BitWriter) {
    writer.write(NO_ENTITY as u32, NUMBER_BITS);
}

impl SnapshotPart {
    pub(crate) fn write(&self, writer: &mut BitWriter, fields: &Fields) {
        start_snapshot(
            writer,
            self.server_time,
            self.age,
            self.flags,
            &self.area_mask,
        );
        fields.write_player(writer, self.player.changed, &self.player.words);
        for entity in &self.entities {
            write_entity(writer, fields, entity);
        }
        end_snapshot(writer);
    }

    fn read(reader: &mut BitReader, fields: &Fields) -> Result<Self, Error> {
        let server_time = read_integer(reader)?;
        let (age, flags) = (reader.read(8)? as u8, reader.read(8)? as u8);
        let area_mask = read_counted_bytes(reader, 8)?;
        within(area_mask.len(), AREA_BYTES, "bytes of areas")?;
        let player = fields.read_player(reader)?;
        let mut entities = Vec::new();
        while read_entity(reader, fields, &mut entities)? {}
        Ok(Self {
            server_time,
            age,
            flags,
            area_mask,
            player,
            entities,
        })
    }
}

fn write_entity(writer: &mut BitWriter, fields: &Fields, entity: &EntityDelta) {
    match &entity.delta {
        Some(delta) => fields.write_entity(writer, entity.number, delta.changed, &delta.words),
        None => write_removal(writer, entity.number),
    }
}

/// Adds an entity to the list, or returns false at the list's end.
fn read_entity(
    reader: &mut BitReader,
    fields: &Fields,
    list: &mut Vec<EntityDelta>,
) -> Result<bool, Error> {
    let number = reader.read(NUMBER_BITS)? as usize;
    if number == NO_ENTITY {
        return Ok(false);
    }
    let lowest = list.last().map_or(0, |last| last.number + 1);
    require(
        (lowest..NO_ENTITY).contains(&number),
        "its entities are out of order",
    )?;
    list.push(fields.read_entity(reader, number)?);
    Ok(true)
}

impl Block {
    pub(crate) fn write(&self, writer: &mut BitWriter) {
        writer.write(DOWNLOAD, 8);
        writer.write(self.number.into(), 16);
        if let Some(size) = self.file_size {
            writer.write(size, 32);
        }
        writer.write(self.bytes.len() as u32, 16);
        write_bytes(writer, &self.bytes);
    }
}

pub(crate) fn write_refusal(writer: &mut BitWriter, reason: &[u8]) {
    writer.write(DOWNLOAD, 8);
    writer.write(0, 16);
    writer.write(u32::MAX, 32);
    text::write(writer, reason);
}

fn read_download(reader: &mut BitReader, is_long: bool) -> Result<Part, Error> {
    let number = reader.read(16)? as u16;
    let is_first = number == 0 && !is_long;
    let file_size = is_first.then(|| reader.read(32)).transpose()?;
    if file_size.is_some_and(|size| size.cast_signed() < 0) {
        return text::read(reader).map(Part::Refusal);
    }
    let bytes = read_counted_bytes(reader, 16)?;
    Ok(Part::Block(Block {
        number,
        file_size,
        bytes,
    }))
}

fn skip_voice(reader: &mut BitReader) -> Result<(), Error> {
    // The sender, generation, sequence and number of frames.
    for width in [16, 8, 32, 8] {
        reader.read(width)?;
    }
    let (size, _flags) = (reader.read(16)?, reader.read(2)?);
    Ok((0..size).try_for_each(|_| reader.read(8).map(drop))?)
}

fn read_integer(reader: &mut BitReader) -> Result<i32, Error> {
    Ok(reader.read(32)?.cast_signed())
}

fn write_bytes(writer: &mut BitWriter, bytes: &[u8]) {
    bytes.iter().for_each(|&byte| writer.write(byte.into(), 8));
}

fn read_counted_bytes(reader: &mut BitReader, count_width: u32) -> Result<Vec<u8>, Error> {
    let count = reader.read(count_width)?;
    (0..count).map(|_| Ok(reader.read(8)? as u8)).collect()
}
