//! Demo files: a server's messages, each after its number and its length.

use crate::channel::MAX_MESSAGE_BYTES;
use crate::commands::Outbox;
use crate::error::{Error, within};
use crate::frames::{Frames, Sent, View};
use crate::message::{self, Message};
use crate::receiver::{Receiver, Update};
use crate::{Fields, Gamestate, Snapshot};
use qvm_usercmd::{BitWriter, MAX_PACKET_BYTES};
use std::io::{Read, Write};

/// In place of a number and a length.
const END: [u8; 8] = [0xff; 8];

/// Writes a `.dm_68` file. Give it a gamestate first, and one for each later level.
#[derive(Debug)]
pub struct DemoWriter<W> {
    output: W,
    messages: i32,
    writer: BitWriter,
    frames: Frames,
    previous: Option<Sent>,
    commands: Outbox,
    written_commands: i32,
}

impl<W: Write> DemoWriter<W> {
    /// An empty demo. It makes small writes, so give it a buffer.
    pub fn new(output: W, fields: &'static Fields) -> Self {
        Self {
            output,
            messages: 0,
            writer: BitWriter::new(),
            frames: Frames::new(fields, []),
            previous: None,
            commands: Outbox::new(),
            written_commands: 0,
        }
    }

    /// Starts a level. Commands since the last snapshot are dropped.
    pub fn gamestate(&mut self, gamestate: &Gamestate) -> Result<(), Error> {
        let frames = Frames::new(self.frames.fields, gamestate.baselines.iter().copied());
        let strings = gamestate.config_strings.iter();
        let mut part = frames.gamestate(strings.map(|(index, value)| (*index, value)))?;
        part.client = gamestate.client;
        part.checksum_feed = gamestate.checksum_feed;
        part.last_command = self.commands.last;
        message::start(&mut self.writer, 0);
        part.write(&mut self.writer, frames.fields);
        self.write_message()?;

        self.frames = frames;
        self.previous = None;
        self.commands.discard_waiting();
        self.written_commands = self.commands.last;
        Ok(())
    }

    /// Adds a command of up to 1,023 bytes. Up to 63 go with each snapshot, and the rest wait.
    pub fn command(&mut self, text: &[u8]) -> Result<(), Error> {
        self.commands.push(text.into())
    }

    /// Adds the commands that change a config string.
    pub fn config_string(&mut self, index: usize, value: &[u8]) -> Result<(), Error> {
        self.commands.push_config_string(index, value)
    }

    /// Adds a snapshot, after the commands so far. Its entities may be in any order.
    pub fn snapshot(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        message::start(&mut self.writer, 0);
        while self.commands.number_next(self.written_commands).is_some() {}
        self.written_commands = self
            .commands
            .write_after(&mut self.writer, self.written_commands);

        self.frames.begin(snapshot.server_time, &snapshot.entities);
        let view = View {
            player: &snapshot.player,
            area_mask: &snapshot.area_mask,
            entities: snapshot
                .entities
                .iter()
                .map(|state| state[0] as usize)
                .collect(),
        };
        let base = self.previous.as_ref().map(|sent| (1, sent));
        let sent = self
            .frames
            .write_snapshot(&mut self.writer, &view, snapshot.flags, base);
        self.previous = Some(sent);
        self.write_message()
    }

    /// Adds what a client was told, or what another demo holds.
    pub fn update(&mut self, update: &Update) -> Result<(), Error> {
        match update {
            Update::Gamestate(gamestate) => self.gamestate(gamestate),
            Update::Command(text) => self.command(text),
            Update::ConfigString { index, value } => self.config_string(*index, value),
            Update::Snapshot(snapshot) => self.snapshot(snapshot),
        }
    }

    /// Ends the demo, and flushes it. Commands after the last snapshot are dropped, as no client
    /// would run them.
    pub fn finish(mut self) -> Result<W, Error> {
        self.output.write_all(&END)?;
        self.output.flush()?;
        Ok(self.output)
    }

    fn write_message(&mut self) -> Result<(), Error> {
        message::end(&mut self.writer);
        let mut bytes = Vec::new();
        self.writer.append_to(&mut bytes);
        within(bytes.len(), MAX_MESSAGE_BYTES, "bytes in a message")?;
        self.messages = self.messages.wrapping_add(1);
        let header = [self.messages, bytes.len() as i32].map(i32::to_le_bytes);
        self.output.write_all(header.as_flattened())?;
        Ok(self.output.write_all(&bytes)?)
    }
}

/// Reads a `.dm_66`, `.dm_67`, `.dm_68` or `.dm_71` file, as an iterator that ends after an error.
/// As in the engines, a file that is cut short ends at its last whole message.
#[derive(Debug)]
pub struct DemoReader<R> {
    input: R,
    receiver: Receiver,
    updates: std::vec::IntoIter<Update>,
    has_ended: bool,
    is_cut_short: bool,
}

impl<R: Read> DemoReader<R> {
    /// Starts at a demo's first byte. It makes small reads, so give it a buffer.
    pub fn new(input: R, fields: &'static Fields) -> Self {
        Self {
            input,
            receiver: Receiver::new(fields),
            updates: Default::default(),
            has_ended: false,
            is_cut_short: false,
        }
    }

    /// Whether the file has ended without the mark for its end.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<bool, Error> {
        match self.input.read_exact(buffer) {
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                self.is_cut_short = true
            }
            other => other?,
        }
        Ok(!self.is_cut_short)
    }

    fn read_message(&mut self) -> Result<Option<Vec<Update>>, Error> {
        let mut header = [[0; 4]; 2];
        if !self.fill(header.as_flattened_mut())? {
            return Ok(None);
        }
        let [number, length] = header.map(i32::from_le_bytes);
        if length == -1 {
            return Ok(None);
        }
        within(
            length as usize,
            MAX_PACKET_BYTES,
            "bytes in a demo's message",
        )?;
        let mut bytes = vec![0; length as usize];
        if !self.fill(&mut bytes)? {
            return Ok(None);
        }
        let parts = Message::decode(&bytes, self.receiver.fields, false)?
            .parts
            .into_iter();
        let updates = parts.filter_map(|part| self.receiver.take(number, part).transpose());
        updates.collect::<Result<_, _>>().map(Some)
    }
}

impl<R: Read> Iterator for DemoReader<R> {
    type Item = Result<Update, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.updates.len() == 0 && !self.has_ended {
            let outcome = self.read_message();
            self.has_ended = !matches!(outcome, Ok(Some(_)));
            match outcome {
                Ok(updates) => self.updates = updates?.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        self.updates.next().map(Ok)
    }
}
