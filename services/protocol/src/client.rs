//! A client's end of a connection.

use crate::channel::{Channel, Offer, Protocol, Side, is_connectionless};
use crate::commands::Outbox;
use crate::message::{Block, Message, Part};
use crate::receiver::{Receiver, Update};
use crate::{Error, Fields, Reply, Request, Time, text};
use bstr::BString;
use qvm_console::{Command, info};
use qvm_usercmd::{
    Dialect, Header, Key, MAX_COMMANDS, Packet, ReliableCommand, Usercmd, printable,
};

/// The wait for a reply, before asking again.
const RETRY: Time = 1000;
/// The longest time between packets.
const IDLE: Time = 50;
const SYSTEM_INFO: usize = 1;

/// Who is connecting.
#[derive(Clone, Debug)]
pub struct ClientSettings {
    /// Its name, rate and the like.
    pub userinfo: BString,
    /// The newest protocol that it may use.
    pub protocol: Protocol,
    /// The game's name, which ioquake3 checks.
    pub game: BString,
    /// Random, so that a stranger cannot answer for the server.
    pub nonce: i32,
    /// Different for each client at one IP address.
    pub qport: u16,
    /// The dialect's tables.
    pub fields: &'static Fields,
}

impl ClientSettings {
    /// A client of Quake 3, whose nonce and qport come from `random`.
    pub fn new(userinfo: &[u8], random: u64) -> Self {
        Self {
            userinfo: userinfo.into(),
            protocol: Protocol::V71,
            game: "Quake3Arena".into(),
            nonce: (random >> 16) as i32,
            qport: random as u16,
            fields: Fields::Q3,
        }
    }
}

/// What a datagram has brought a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientEvent {
    /// It has a slot.
    Connected,
    /// The server says this outside the connection, such as why it refuses one.
    Print(BString),
    /// News of the game.
    Update(Update),
    /// The next bytes of the download. There are none at its end.
    Downloaded(Vec<u8>),
    /// Why there will be no download.
    DownloadRefused(BString),
    /// The server has dropped it, for this reason.
    Disconnected(BString),
}

#[derive(Clone, Debug)]
enum Stage {
    Challenging,
    Offering(Offer),
    Connected(Channel),
}

/// A client's end of a connection. Give it only datagrams from the server's address.
#[derive(Clone, Debug)]
pub struct ClientConnection {
    settings: ClientSettings,
    stage: Stage,
    /// When to send, if there is nothing new.
    due: Time,
    request: Vec<u8>,
    receiver: Receiver,
    server_id: i32,
    /// The level's, once there is a gamestate.
    checksum_feed: Option<i32>,
    commands: Outbox,
    acknowledged: i32,
    /// Each goes in two packets, in case one is lost.
    usercmds: Vec<Usercmd>,
    sent_usercmds: usize,
    next_block: Option<u32>,
}

impl ClientConnection {
    /// A client whose first [`poll`](Self::poll) asks for a challenge.
    pub fn new(settings: ClientSettings) -> Self {
        Self {
            receiver: Receiver::new(settings.fields),
            settings,
            stage: Stage::Challenging,
            due: 0,
            request: Vec::new(),
            server_id: 0,
            checksum_feed: None,
            commands: Outbox::new(),
            acknowledged: 0,
            usercmds: Vec::new(),
            sent_usercmds: 0,
            next_block: None,
        }
    }

    /// The id of the level, as the system info last gave it. A `cp` command starts with it.
    pub fn server_id(&self) -> i32 {
        self.server_id
    }

    /// Queues a reliable command of up to 1,023 bytes, such as `say hello` or `disconnect`.
    pub fn send_command(&mut self, text: &[u8]) -> Result<(), Error> {
        self.due = 0;
        self.commands.push(text.into())
    }

    /// Queues input. The first after a gamestate enters the world, and any before is ignored.
    pub fn send_usercmd(&mut self, usercmd: Usercmd) {
        if self.checksum_feed.is_none() {
            return;
        }
        if self.usercmds.len() == MAX_COMMANDS {
            self.usercmds.remove(0);
            self.sent_usercmds = self.sent_usercmds.saturating_sub(1);
        }
        self.usercmds.push(usercmd);
        self.due = 0;
    }

    /// Asks for a file, after a gamestate and before any usercmd. After the last file, send the
    /// command `donedl`, which brings the gamestate again.
    pub fn download(&mut self, name: &str) -> Result<(), Error> {
        self.next_block = Some(0);
        self.checksum_feed = None;
        self.send_command(format!("download {name}").as_bytes())
    }

    /// Takes a datagram from the server.
    pub fn receive(&mut self, datagram: &[u8]) -> Result<Vec<ClientEvent>, Error> {
        if is_connectionless(datagram) {
            return Ok(Vec::from_iter(self.take_reply(Reply::decode(datagram)?)));
        }
        let Stage::Connected(channel) = &mut self.stage else {
            return Err(Error::OutOfOrder);
        };
        let Some(bytes) = channel.receive(datagram, |number| self.commands.text(number))? else {
            return Ok(Vec::new());
        };
        let is_download_long = self.next_block > Some(u32::from(u16::MAX / 2));
        let message = Message::decode(bytes, self.receiver.fields, is_download_long)?;
        let number = channel.last_received();
        if (self.acknowledged..=self.commands.last).contains(&message.acknowledge) {
            self.acknowledged = message.acknowledge;
        }
        let parts = message.parts.into_iter();
        parts
            .filter_map(|part| self.take_part(number, part).transpose())
            .collect()
    }

    /// The next datagram to send, if it is time for one. Call it until there is none.
    pub fn poll(&mut self, now: Time) -> Option<&[u8]> {
        let is_due = now >= self.due;
        let request = match &self.stage {
            Stage::Connected(channel) => {
                if is_due && !channel.is_sending() {
                    self.due = now + IDLE;
                    self.start_packet();
                }
                return self.channel()?.next_datagram();
            }
            _ if !is_due => return None,
            Stage::Challenging => Request::GetChallenge {
                nonce: Some(self.settings.nonce),
                game: self.settings.game.clone(),
            },
            Stage::Offering(offer) => Request::Connect {
                userinfo: offer.added_to(&self.settings.userinfo).into(),
            },
        };
        self.due = now + RETRY;
        self.request = request.encode();
        Some(&self.request)
    }

    fn channel(&mut self) -> Option<&mut Channel> {
        match &mut self.stage {
            Stage::Connected(channel) => Some(channel),
            _ => None,
        }
    }

    fn take_reply(&mut self, reply: Reply) -> Option<ClientEvent> {
        match (&self.stage, reply) {
            (_, Reply::Print(text)) => Some(ClientEvent::Print(text)),
            (
                Stage::Challenging,
                Reply::Challenge {
                    challenge,
                    nonce,
                    protocol,
                },
            ) if nonce.is_none_or(|nonce| nonce == self.settings.nonce) => {
                let protocol = match protocol {
                    Some(71) => self.settings.protocol,
                    _ => Protocol::V68,
                };
                let qport = self.settings.qport;
                self.stage = Stage::Offering(Offer {
                    protocol,
                    challenge,
                    qport,
                });
                self.due = 0;
                None
            }
            (Stage::Offering(offer), Reply::Connected { challenge })
                if challenge == Some(offer.challenge) || offer.protocol == Protocol::V68 =>
            {
                self.stage = Stage::Connected(Channel::new(Side::Client, *offer));
                self.due = 0;
                Some(ClientEvent::Connected)
            }
            _ => None,
        }
    }

    fn take_part(&mut self, message: i32, part: Part) -> Result<Option<ClientEvent>, Error> {
        let update = match part {
            Part::Block(block) => return self.take_block(block),
            Part::Refusal(reason) => {
                let was_waiting = self.next_block.take().is_some();
                return Ok(was_waiting.then(|| ClientEvent::DownloadRefused(reason.into())));
            }
            other => self.receiver.take(message, other)?,
        };
        match &update {
            Some(Update::Gamestate(gamestate)) => {
                self.checksum_feed = Some(gamestate.checksum_feed);
                self.usercmds.clear();
                (self.sent_usercmds, self.due) = (0, 0);
                for (index, value) in &gamestate.config_strings {
                    self.note_config_string(*index, value);
                }
            }
            Some(Update::ConfigString { index, value }) => self.note_config_string(*index, value),
            Some(Update::Command(text)) if text.starts_with(b"disconnect") => {
                let words = Command::parse(text);
                if words.word(0) == "disconnect" {
                    return Ok(Some(ClientEvent::Disconnected(words.text_from(1))));
                }
            }
            _ => {}
        }
        Ok(update.map(ClientEvent::Update))
    }

    fn note_config_string(&mut self, index: usize, value: &[u8]) {
        if index == SYSTEM_INFO {
            let id = info::value(value, "sv_serverid");
            self.server_id = id.and_then(|id| text::number(id)).unwrap_or(0);
        }
    }

    fn take_block(&mut self, block: Block) -> Result<Option<ClientEvent>, Error> {
        let Some(number) = self.next_block.filter(|&next| next as u16 == block.number) else {
            return Ok(None);
        };
        self.send_command(format!("nextdl {number}").as_bytes())?;
        self.next_block = number.checked_add(1).filter(|_| !block.bytes.is_empty());
        Ok(Some(ClientEvent::Downloaded(block.bytes)))
    }

    fn start_packet(&mut self) {
        let Stage::Connected(channel) = &mut self.stage else {
            return;
        };
        while self.commands.number_next(self.acknowledged).is_some() {}
        let reliable = |(sequence, text): (i32, &[u8])| ReliableCommand {
            sequence,
            text: text
                .iter()
                .map(|&byte| char::from(printable(byte)))
                .collect(),
        };
        let last_message = channel.last_received();
        let packet = Packet {
            header: Header {
                server_id: self.server_id,
                message_acknowledge: last_message,
                reliable_acknowledge: self.receiver.last_command,
            },
            reliable_commands: &Vec::from_iter(
                self.commands.after(self.acknowledged).map(reliable),
            ),
            accepts_delta: self.receiver.snapshot(last_message).is_some(),
            commands: &self.usercmds,
        };
        let (feed, command) = (
            self.checksum_feed.unwrap_or(0),
            &self.receiver.last_command_text,
        );
        let encoded = packet.encode(Key::derive(Dialect::Q3, feed, last_message, command));
        let encoded = encoded.expect("the commands and usercmds are within their limits");
        channel.send(command, |bytes| *bytes = encoded);
        self.usercmds.drain(..self.sent_usercmds);
        self.sent_usercmds = self.usercmds.len();
    }
}
