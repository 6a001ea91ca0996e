//! Reliable commands on their way out.

use crate::error::{Error, within};
use crate::{message, text};
use qvm_usercmd::MAX_TEXT_BYTES;
use std::{collections::VecDeque, sync::Arc};

/// The engines keep this many commands, of which one is the last that was acknowledged.
const RING: usize = 64;
/// The text of the commands in one message. It holds the longest config string, and leaves room
/// for a player even if each byte takes 11 bits.
const BYTES_IN_MESSAGE: usize = 9000;
const MAX_WAITING_BYTES: usize = 128 << 10;
/// What a command takes beside its text.
const OVERHEAD: usize = 32;
/// A longer config string goes in pieces of this size.
const PIECE_BYTES: usize = 999;

/// Commands wait here until the other end has room for them. Each then gets a number, and goes in
/// every message until it is acknowledged.
#[derive(Clone, Debug)]
pub(crate) struct Outbox {
    /// The number of the last command that has one.
    pub last: i32,
    numbered: [Arc<[u8]>; RING],
    waiting: VecDeque<Arc<[u8]>>,
    waiting_bytes: usize,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            last: 0,
            numbered: std::array::from_fn(|_| Arc::default()),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
        }
    }

    pub fn push(&mut self, command: Arc<[u8]>) -> Result<(), Error> {
        within(command.len(), MAX_TEXT_BYTES, "bytes in a command")?;
        let total = self.waiting_bytes + command.len() + OVERHEAD;
        within(
            total,
            MAX_WAITING_BYTES,
            "bytes of commands waiting to be sent",
        )?;
        self.waiting_bytes = total;
        self.waiting.push_back(command);
        Ok(())
    }

    pub fn push_config_string(&mut self, index: usize, value: &[u8]) -> Result<(), Error> {
        let value = text::terminated(value);
        within(
            index.saturating_add(1),
            message::CONFIG_STRINGS,
            "config strings",
        )?;
        within(value.len(), text::MAX_LONG_TEXT, "bytes in a config string")?;
        let mut push = |name: &str, piece: &[u8]| {
            let start = format!("{name} {index} \"");
            self.push([start.as_bytes(), piece, b"\"\n"].concat().into())
        };
        if value.len() <= PIECE_BYTES {
            return push("cs", value);
        }
        let last = value.len().div_ceil(PIECE_BYTES) - 1;
        value
            .chunks(PIECE_BYTES)
            .enumerate()
            .try_for_each(|(place, piece)| match place {
                0 => push("bcs0", piece),
                _ if place < last => push("bcs1", piece),
                _ => push("bcs2", piece),
            })
    }

    pub fn discard_waiting(&mut self) {
        self.waiting.clear();
        self.waiting_bytes = 0;
    }

    /// Numbers the next waiting command, if the other end has room for it.
    pub fn number_next(&mut self, acknowledged: i32) -> Option<&[u8]> {
        if self.last.wrapping_sub(acknowledged) >= RING as i32 - 1 {
            return None;
        }
        let command = self.waiting.pop_front()?;
        self.waiting_bytes -= command.len() + OVERHEAD;
        self.last = self.last.wrapping_add(1);
        self.numbered[self.last as usize % RING] = command;
        Some(self.text(self.last))
    }

    pub fn text(&self, number: i32) -> &[u8] {
        text::terminated(&self.numbered[number as usize % RING])
    }

    /// The commands after that one, as far as they fit in a message.
    pub fn after(&self, acknowledged: i32) -> impl Iterator<Item = (i32, &[u8])> {
        let numbers = (acknowledged..self.last).map(|before| before + 1);
        let mut total = 0;
        numbers
            .map(|number| (number, self.text(number)))
            .take_while(move |(_, text)| {
                total += text.len();
                total <= BYTES_IN_MESSAGE
            })
    }

    /// Writes those commands in a server's message, and returns the number that it reaches.
    pub fn write_after(&self, writer: &mut qvm_usercmd::BitWriter, acknowledged: i32) -> i32 {
        self.after(acknowledged)
            .fold(acknowledged, |_, (number, text)| {
                message::write_command(writer, number, text);
                number
            })
    }
}
