//! Sends a file in blocks, which a client takes only in order.

use crate::Time;
use crate::message::{self, Block};
use qvm_usercmd::BitWriter;
use std::{collections::VecDeque, io::Read};

const BLOCK_BYTES: u32 = 1024;
/// Each block earns a reliable command, and a client has room for 64 of those.
const WINDOW: usize = 48;
/// The silence after which the blocks are sent again.
const RETRY: Time = 250;
/// A stock client misreads a second copy of the first block or the last, and gives up. So each of
/// those goes alone, and is repeated only when it is surely lost.
const CAREFUL_RETRY: Time = 1000;

pub(super) enum Download {
    Sending(Transfer),
    Refused { reason: Vec<u8>, due: Time },
}

pub(super) struct Transfer {
    file: Box<dyn Read + Send + Sync>,
    size: u32,
    acknowledged: u32,
    /// The blocks after those.
    window: VecDeque<Block>,
    /// How many of the window have been sent in this round.
    sent: usize,
    retry_at: Time,
}

impl Download {
    pub fn refused(reason: &[u8]) -> Self {
        let reason = reason[..reason.len().min(qvm_usercmd::MAX_TEXT_BYTES)].to_vec();
        Self::Refused { reason, due: 0 }
    }

    /// When it next has something to write.
    pub fn due(&self) -> Time {
        match self {
            Self::Refused { due, .. } => *due,
            Self::Sending(transfer) if transfer.sent < transfer.width() => 0,
            Self::Sending(transfer) => transfer.retry_at,
        }
    }

    pub fn write(&mut self, now: Time, writer: &mut BitWriter) -> std::io::Result<()> {
        match self {
            Self::Sending(transfer) => transfer.next_block(now)?.write(writer),
            Self::Refused { reason, due } => {
                *due = now + CAREFUL_RETRY;
                message::write_refusal(writer, reason);
            }
        }
        Ok(())
    }
}

impl Transfer {
    pub fn new(file: Box<dyn Read + Send + Sync>, size: u32) -> Self {
        Self {
            file,
            size,
            acknowledged: 0,
            window: VecDeque::new(),
            sent: 0,
            retry_at: 0,
        }
    }

    /// The number of the empty block that ends the file.
    fn last(&self) -> u32 {
        self.size.div_ceil(BLOCK_BYTES)
    }

    fn goes_alone(&self) -> bool {
        self.acknowledged == 0 || self.acknowledged == self.last()
    }

    /// How many blocks may be on their way.
    fn width(&self) -> usize {
        match self.goes_alone() {
            true => 1,
            false => WINDOW.min((self.last() - self.acknowledged) as usize),
        }
    }

    fn next_block(&mut self, now: Time) -> std::io::Result<&Block> {
        if self.sent == self.width() {
            self.sent = 0;
        }
        if self.sent == self.window.len() {
            let number = self.acknowledged + self.sent as u32;
            let left = self.size.saturating_sub(number * BLOCK_BYTES);
            let mut bytes = vec![0; left.min(BLOCK_BYTES) as usize];
            self.file.read_exact(&mut bytes)?;
            let file_size = (number == 0).then_some(self.size);
            self.window.push_back(Block {
                number: number as u16,
                file_size,
                bytes,
            });
        }
        self.retry_at = now
            + if self.goes_alone() {
                CAREFUL_RETRY
            } else {
                RETRY
            };
        self.sent += 1;
        Ok(&self.window[self.sent - 1])
    }

    /// Takes the client's word that a block has come. If it is the one that was awaited, returns
    /// whether it is the last.
    pub fn acknowledge(&mut self, now: Time, block: u32) -> Option<bool> {
        if block != self.acknowledged {
            return None;
        }
        self.window.pop_front()?;
        self.acknowledged += 1;
        self.sent = self.sent.saturating_sub(1);
        self.retry_at = now + RETRY;
        Some(block == self.last())
    }
}
