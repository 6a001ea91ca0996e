//! A server's end of its connection to one client.

mod download;
mod history;
mod pace;
mod receiving;
mod sending;

use crate::channel::{Channel, Offer, Side};
use crate::commands::Outbox;
use crate::{Fields, Time};
use download::Download;
use history::History;
use pace::Meter;
use qvm_usercmd::{BitWriter, Client, ClientState, Delivery, Dialect, Purity};

pub use pace::Pace;
pub use receiving::ServerEvent;

/// What a client that is not in the world is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Joining {
    /// Nothing that needs watching.
    Settled,
    /// It has yet to acknowledge the gamestate. Nothing else is sent meanwhile, so that its
    /// acknowledgement is of that very message.
    AwaitingGamestate,
    /// It has asked for a file, and not yet said that it has all that it needs.
    Fetching,
}

/// A server's end of its connection to one client.
///
/// Give it each datagram with [`receive`](Self::receive), and act on each
/// [`next_event`](Self::next_event). After each frame, if it
/// [`wants_snapshot`](Self::wants_snapshot), give it one. Send whatever [`poll`](Self::poll) gives.
pub struct ServerConnection {
    /// How fast the client is sent things. It starts unlimited.
    pub pace: Pace,
    channel: Channel,
    gate: Client,
    joining: Joining,
    delivery: Option<Delivery>,
    last_heard: Time,
    /// The text of the client's last command, which protocol 68 scrambles with.
    client_command: String,
    commands: Outbox,
    download: Option<Download>,
    history: History,
    writer: BitWriter,
    meter: Meter,
    last_sent: Time,
    /// The tables of the last gamestate.
    fields: &'static Fields,
    snapshot_time: Option<i32>,
    snapshot_flags: u8,
    is_rate_delayed: bool,
}

impl ServerConnection {
    /// A client whose challenge is valid, and that the game has accepted. Answer it with
    /// [`Reply::Connected`](crate::Reply::Connected), and again if it repeats the same offer.
    pub fn new(now: Time, offer: Offer) -> Self {
        Self {
            pace: Pace::UNLIMITED,
            channel: Channel::new(Side::Server, offer),
            gate: Client::new(Dialect::Q3),
            joining: Joining::Settled,
            delivery: None,
            last_heard: now,
            client_command: String::new(),
            commands: Outbox::new(),
            download: None,
            history: History::default(),
            writer: BitWriter::new(),
            meter: Meter::default(),
            last_sent: now,
            fields: Fields::Q3,
            snapshot_time: None,
            snapshot_flags: 0,
            is_rate_delayed: false,
        }
    }

    /// The connection's terms.
    pub fn offer(&self) -> Offer {
        self.channel.offer()
    }

    /// How far the client has come. One that downloads is only connected.
    pub fn state(&self) -> ClientState {
        self.gate.state
    }

    /// When its last whole message came. Drop a client that is silent for long.
    pub fn last_heard(&self) -> Time {
        self.last_heard
    }

    /// The mean round trip of the last 32 snapshots in milliseconds, or 999 if that is less.
    pub fn ping(&self) -> i32 {
        self.history.ping()
    }

    /// Notes the verdict on its `cp` command, or `Unreported` for its `vdr`. On a pure level it
    /// cannot move until it is verified, and each gamestate undoes that.
    pub fn set_purity(&mut self, purity: Purity) {
        self.gate.purity = purity;
    }

    /// Takes the client out of the world, as the map has changed. Its next packet will ask for a
    /// gamestate. A restart of the map needs no call.
    pub fn leave_level(&mut self) {
        if self.gate.state != ClientState::Dropped {
            self.gate.state = ClientState::Connected;
        }
        if self.joining == Joining::AwaitingGamestate {
            self.joining = Joining::Settled;
        }
        self.commands.discard_waiting();
    }
}

impl std::fmt::Debug for ServerConnection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ServerConnection")
            .field("offer", &self.offer())
            .field("state", &self.state())
            .finish_non_exhaustive()
    }
}
