//! Applies a decoded packet to a client, one call of the game at a time.

use std::{fmt, mem, vec};

use crate::packet::{self, Decoded, Tail};
use crate::{
    Client, ClientState, Dialect, Error, Header, IgnoreReason, Level, Purity, ReliableCommand,
    Usercmd,
};

/// What the server must do next. The client has already been updated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Run a text command: the server's own, such as `cp`, or the game's (`vmMain` 6).
    Command(String),
    /// The client has entered the world: call `vmMain` 3.
    Begin,
    /// The client has a new usercmd: call `vmMain` 7.
    Think,
    /// Send the gamestate again and set [`Client::gamestate_message`]. The client is primed.
    ResendGamestate,
    /// The client has been dropped: call `vmMain` 5.
    Drop(DropReason),
    /// The rest of the packet was discarded. There is nothing to do.
    Ignored(IgnoreReason),
}

/// Why a client was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DropReason {
    /// It moved on a pure server after failing the pure check.
    Impure,
    /// It skipped a reliable command.
    LostReliableCommands,
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Impure => "failed the pure check",
            Self::LostReliableCommands => "skipped a reliable command",
        })
    }
}

/// A checked packet on its way to the game. It borrows nothing, and each step looks at the
/// client afresh, so the game may do anything to the client in between.
#[derive(Debug)]
#[must_use = "a packet has no effect until it is stepped through"]
pub struct Delivery {
    level: Level,
    header: Header,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    Header(Vec<ReliableCommand>, Tail),
    Text(vec::IntoIter<ReliableCommand>, Tail),
    /// The client has entered the world, if it was going to.
    Entered(Vec<Usercmd>),
    Moves {
        commands: vec::IntoIter<Usercmd>,
        final_time: i32,
    },
    Done,
}

impl Client {
    /// Reads and checks a whole packet. Nothing changes until the delivery is stepped.
    pub fn receive(&self, level: &Level, packet: &[u8]) -> Result<Delivery, Error> {
        let decoded = packet::decode(packet, self.dialect, |header| self.key(level, header))?;
        Ok(Delivery::new(*level, decoded))
    }
}

impl Delivery {
    fn new(level: Level, packet: Decoded) -> Self {
        Self {
            level,
            header: packet.header,
            stage: Stage::Header(packet.reliable_commands, packet.tail),
        }
    }

    /// The packet's level and acknowledgements.
    pub fn header(&self) -> Header {
        self.header
    }

    /// Takes the packet as one of this level, whichever it names.
    pub fn accept_any_level(&mut self) {
        self.level.server_id = self.header.server_id;
    }

    /// Leaves out the packet's usercmds. Call it before the first step.
    pub fn discard_moves(&mut self) {
        if let Stage::Header(_, tail) = &mut self.stage {
            *tail = Tail::End;
        }
    }

    /// Updates `client` up to the next event, or returns `None` when the packet is used up.
    pub fn step(&mut self, client: &mut Client) -> Option<Event> {
        loop {
            // A stage that sets no successor ends the delivery.
            let event = match mem::replace(&mut self.stage, Stage::Done) {
                Stage::Header(texts, tail) => self.check_header(client).or_else(|| {
                    self.stage = Stage::Text(texts.into_iter(), tail);
                    None
                }),
                Stage::Text(texts, tail) => self.next_text(client, texts, tail),
                Stage::Entered(commands) => self.admit_moves(client, commands),
                Stage::Moves {
                    commands,
                    final_time,
                } => self.next_move(client, commands, final_time),
                Stage::Done => return None,
            };
            if event.is_some() {
                return event;
            }
        }
    }

    /// The event that ends the packet at its header, if any.
    fn check_header(&self, client: &mut Client) -> Option<Event> {
        let (header, level) = (self.header, self.level);
        if client.state == ClientState::Dropped {
            return Some(Event::Ignored(IgnoreReason::NotPlaying));
        }
        if header.message_acknowledge < 0 {
            return Some(Event::Ignored(IgnoreReason::MessageAcknowledge));
        }

        let behind = i64::from(client.reliable_sequence) - i64::from(header.reliable_acknowledge);
        let (in_window, may_lack_gamestate) = match client.dialect {
            Dialect::Q3 => (
                (0..64).contains(&behind),
                client.state != ClientState::Active,
            ),
            Dialect::Urt => (behind <= 128, true),
        };
        if !in_window {
            client.reliable_acknowledge = client.reliable_sequence;
            return Some(Event::Ignored(IgnoreReason::ReliableAcknowledge));
        }
        client.reliable_acknowledge = header.reliable_acknowledge;

        if header.server_id == level.server_id {
            return None;
        }
        let same_map = (level.first_server_id..level.server_id).contains(&header.server_id);
        let gamestate_was_due = header.message_acknowledge > client.gamestate_message;
        Some(if !same_map && may_lack_gamestate && gamestate_was_due {
            resend_gamestate(client)
        } else {
            Event::Ignored(IgnoreReason::ServerId)
        })
    }

    fn next_text(
        &mut self,
        client: &mut Client,
        mut texts: vec::IntoIter<ReliableCommand>,
        tail: Tail,
    ) -> Option<Event> {
        if client.state == ClientState::Dropped {
            return None;
        }
        let Some(command) = texts.find(|text| text.sequence > client.last_reliable_command) else {
            return self.start_moves(client, tail);
        };
        if command.sequence - 1 != client.last_reliable_command {
            return drop_client(client, DropReason::LostReliableCommands);
        }
        client.last_reliable_command = command.sequence;
        self.stage = Stage::Text(texts, tail);
        Some(Event::Command(command.text))
    }

    fn start_moves(&mut self, client: &mut Client, tail: Tail) -> Option<Event> {
        let bundle = match tail {
            Tail::End => return None,
            Tail::UnknownOpcode(opcode) => Err(IgnoreReason::Opcode(opcode)),
            Tail::Move {
                accepts_delta,
                bundle,
            } => {
                client.delta_message = accepts_delta.then_some(self.header.message_acknowledge);
                bundle
            }
        };
        let commands = match bundle {
            Ok(commands) => commands,
            Err(reason) => return Some(Event::Ignored(reason)),
        };
        if self.level.pure && client.purity == Purity::Unreported {
            return Some(match client.state {
                ClientState::Active => resend_gamestate(client),
                _ => Event::Ignored(IgnoreReason::AwaitingPureCheck),
            });
        }

        let first = *commands.first()?;
        self.stage = Stage::Entered(commands);
        (client.state == ClientState::Primed).then(|| {
            client.state = ClientState::Active;
            client.delta_message = None;
            client.last_command = first;
            Event::Begin
        })
    }

    fn admit_moves(&mut self, client: &mut Client, commands: Vec<Usercmd>) -> Option<Event> {
        if self.level.pure && client.purity != Purity::Verified {
            return drop_client(client, DropReason::Impure);
        }
        if client.state != ClientState::Active {
            client.delta_message = None;
            return Some(Event::Ignored(IgnoreReason::NotPlaying));
        }
        self.stage = Stage::Moves {
            final_time: commands.last()?.server_time,
            commands: commands.into_iter(),
        };
        None
    }

    /// Takes the next command that is newer than the client's and no newer than the packet's last.
    fn next_move(
        &mut self,
        client: &mut Client,
        mut commands: vec::IntoIter<Usercmd>,
        final_time: i32,
    ) -> Option<Event> {
        let stored_time = client.last_command.server_time;
        let command =
            commands.find(|c| stored_time < c.server_time && c.server_time <= final_time)?;
        self.stage = Stage::Moves {
            commands,
            final_time,
        };
        client.store_command(command).then_some(Event::Think)
    }
}

fn resend_gamestate(client: &mut Client) -> Event {
    client.state = ClientState::Primed;
    client.purity = Purity::Unreported;
    Event::ResendGamestate
}

/// The game hears of a drop once, even if it dropped the client itself a step ago.
fn drop_client(client: &mut Client, reason: DropReason) -> Option<Event> {
    let before = mem::replace(&mut client.state, ClientState::Dropped);
    (before != ClientState::Dropped).then_some(Event::Drop(reason))
}
