//! Numbered messages in datagrams: fragments, 71's checksum and 68's scrambling.

use crate::error::{Error, require, within};
use crate::text;
use qvm_console::info;
use qvm_usercmd::{BitReader, printable};

/// What starts a datagram that belongs to no connection.
pub(crate) const CONNECTIONLESS: [u8; 4] = [0xff; 4];
/// The engines' buffer, less the sequence number that they keep in it.
pub(crate) const MAX_MESSAGE_BYTES: usize = 16_380;
const FRAGMENT_BYTES: usize = 1300;
const FRAGMENT_FLAG: u32 = 1 << 31;

/// Whether a datagram is a [`Request`](crate::Request) or a [`Reply`](crate::Reply).
pub fn is_connectionless(datagram: &[u8]) -> bool {
    datagram.starts_with(&CONNECTIONLESS)
}

/// The number by which a client's datagram names its connection, among those of its IP address.
/// It is there because routers change ports.
pub fn qport(datagram: &[u8]) -> Option<u16> {
    Some(u16::from_le_bytes(*datagram.get(4..)?.first_chunk()?))
}

/// A version of the protocol. The messages are the same in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Quake 3 1.32's, which scrambles each message.
    V68 = 68,
    /// ioquake3's, which puts a checksum of the challenge in each datagram.
    V71 = 71,
}

/// The terms of a connection, which a client puts in its userinfo.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The version.
    pub protocol: Protocol,
    /// What the server gave for the client's address.
    pub challenge: i32,
    /// See [`qport`].
    pub qport: u16,
}

impl Offer {
    /// Reads the terms from a [`Request::Connect`](crate::Request::Connect).
    pub fn from_userinfo(userinfo: &[u8]) -> Result<Self, Error> {
        let number = |key| info::value(userinfo, key).and_then(|value| text::number::<i32>(value));
        let protocol = match number("protocol").unwrap_or(0) {
            68 => Protocol::V68,
            71 => Protocol::V71,
            other => return Err(Error::Protocol(other)),
        };
        Ok(Self {
            protocol,
            challenge: number("challenge").ok_or(Error::Invalid("it has no challenge"))?,
            qport: number("qport").ok_or(Error::Invalid("it has no qport"))? as u16,
        })
    }

    pub(crate) fn added_to(&self, userinfo: &[u8]) -> Vec<u8> {
        let userinfo = info::with_value(userinfo, "protocol", (self.protocol as i32).to_string());
        let userinfo = info::with_value(&userinfo, "qport", self.qport.to_string());
        info::with_value(&userinfo, "challenge", self.challenge.to_string()).into()
    }

    fn checksum(&self, sequence: i32) -> Option<[u8; 4]> {
        let checksum = self.challenge ^ sequence.wrapping_mul(self.challenge);
        (self.protocol == Protocol::V71).then_some(checksum.to_le_bytes())
    }

    /// Scrambles or restores a message in protocol 68. The key comes from the start of the
    /// message, which stays clear, and from the text of the command that it acknowledges.
    fn scramble<'t>(
        &self,
        message: &mut [u8],
        sender: Side,
        sequence: i32,
        command: impl FnOnce(i32) -> &'t [u8],
    ) {
        if self.protocol != Protocol::V68 {
            return;
        }
        let mut reader = BitReader::new(message);
        let mut word = || reader.read(32).unwrap_or(0).cast_signed();
        let (clear, seed, acknowledged) = match sender {
            Side::Server => (4, sequence, word()),
            Side::Client => (12, word() ^ word(), word()),
        };
        let mut key = (self.challenge ^ seed) as u8;
        let mut letters = command(acknowledged).iter().cycle();
        for (place, byte) in message.iter_mut().enumerate().skip(clear) {
            key ^= letters
                .next()
                .map_or(0, |&letter| printable(letter) << (place % 2));
            *byte ^= key;
        }
    }
}

/// An end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The server's.
    Server,
    /// The client's.
    Client,
}

/// One end of a stream of messages, of which any may be lost but none is repeated or late.
#[derive(Clone, Debug)]
pub struct Channel {
    offer: Offer,
    side: Side,
    last_sent: i32,
    outgoing: Vec<u8>,
    /// Where the next datagram starts in `outgoing`, if there is one.
    unsent: Option<usize>,
    datagram: Vec<u8>,
    last_received: i32,
    /// The message that `incoming` is the start of.
    assembling: i32,
    incoming: Vec<u8>,
}

impl Channel {
    /// A new connection's end.
    pub fn new(side: Side, offer: Offer) -> Self {
        Self {
            offer,
            side,
            last_sent: 0,
            outgoing: Vec::new(),
            unsent: None,
            datagram: Vec::new(),
            last_received: 0,
            assembling: 0,
            incoming: Vec::new(),
        }
    }

    /// The connection's terms.
    pub fn offer(&self) -> Offer {
        self.offer
    }

    /// The number of the last message given to [`send`](Self::send). They count from 1.
    pub fn last_sent(&self) -> i32 {
        self.last_sent
    }

    /// The number of the last message that has arrived whole.
    pub fn last_received(&self) -> i32 {
        self.last_received
    }

    /// Whether there is a datagram to take.
    pub fn is_sending(&self) -> bool {
        self.unsent.is_some()
    }

    /// Starts to send what `write` puts in an empty buffer, in place of any message that has not
    /// gone. `acknowledged` is the text of the other end's command that the message acknowledges.
    pub fn send(&mut self, acknowledged: &[u8], write: impl FnOnce(&mut Vec<u8>)) {
        self.outgoing.clear();
        write(&mut self.outgoing);
        self.last_sent = self.last_sent.wrapping_add(1) & i32::MAX;
        self.offer
            .scramble(&mut self.outgoing, self.side, self.last_sent, |_| {
                acknowledged
            });
        self.unsent = Some(0);
    }

    /// Takes the message's next datagram.
    pub fn next_datagram(&mut self) -> Option<&[u8]> {
        let start = self.unsent.take()?;
        let end = self.outgoing.len().min(start + FRAGMENT_BYTES);
        let is_fragment = self.outgoing.len() >= FRAGMENT_BYTES;
        let flag = if is_fragment { FRAGMENT_FLAG } else { 0 };

        let datagram = &mut self.datagram;
        datagram.clear();
        datagram.extend((self.last_sent as u32 | flag).to_le_bytes());
        if self.side == Side::Client {
            datagram.extend(self.offer.qport.to_le_bytes());
        }
        datagram.extend(self.offer.checksum(self.last_sent).iter().flatten());
        if is_fragment {
            datagram.extend((start as u16).to_le_bytes());
            datagram.extend(((end - start) as u16).to_le_bytes());
        }
        datagram.extend(&self.outgoing[start..end]);
        // Only a short fragment ends a message, so the last may be empty.
        self.unsent = (end - start == FRAGMENT_BYTES).then_some(end);
        Some(datagram)
    }

    /// Takes a datagram, and gives the message if that completes one. `command` gives the text
    /// of one of this end's recent commands, by its number.
    pub fn receive<'t>(
        &mut self,
        mut datagram: &[u8],
        command: impl FnOnce(i32) -> &'t [u8],
    ) -> Result<Option<&[u8]>, Error> {
        require(!is_connectionless(datagram), "it belongs to no connection")?;
        let rest = &mut datagram;
        let first = u32::from_le_bytes(take(rest)?);
        let sequence = (first & !FRAGMENT_FLAG) as i32;
        let sender = match self.side {
            Side::Server => Side::Client,
            Side::Client => Side::Server,
        };
        if sender == Side::Client {
            require(
                take(rest)? == self.offer.qport.to_le_bytes(),
                "its qport is wrong",
            )?;
        }
        if let Some(checksum) = self.offer.checksum(sequence) {
            require(take(rest)? == checksum, "its checksum is wrong")?;
        }
        let is_fragment = first & FRAGMENT_FLAG != 0;
        let (mut start, mut length) = (0, rest.len());
        if is_fragment {
            start = u16::from_le_bytes(take(rest)?).into();
            length = u16::from_le_bytes(take(rest)?).into();
        }
        require(length <= rest.len(), "a fragment is cut short")?;
        within(
            start + length,
            qvm_usercmd::MAX_PACKET_BYTES,
            "bytes in a message",
        )?;

        let assembled = if sequence == self.assembling {
            self.incoming.len()
        } else {
            0
        };
        if sequence <= self.last_received || start != assembled {
            return Err(Error::OutOfOrder);
        }
        self.assembling = sequence;
        self.incoming.truncate(start);
        self.incoming.extend(&rest[..length]);
        if is_fragment && length == FRAGMENT_BYTES {
            return Ok(None);
        }
        self.last_received = sequence;
        self.offer
            .scramble(&mut self.incoming, sender, sequence, command);
        Ok(Some(&self.incoming))
    }
}

fn take<const COUNT: usize>(bytes: &mut &[u8]) -> Result<[u8; COUNT], Error> {
    let (first, rest) = bytes
        .split_first_chunk()
        .ok_or(Error::Invalid("its header is cut short"))?;
    *bytes = rest;
    Ok(*first)
}
