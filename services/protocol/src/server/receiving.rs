//! From a client's datagrams to events.

use super::download::Download;
use super::{Joining, ServerConnection};
use crate::error::{Error, require};
use crate::{Time, text};
use qvm_console::Command;
use qvm_usercmd::{ClientState, DropReason, Event, Level, Usercmd};

/// A gamestate that is not acknowledged this long after its last fragment is lost.
const GAMESTATE_RETRY: Time = 1000;

/// What a server must do for a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServerEvent {
    /// Call [`ServerConnection::send_gamestate`].
    NeedsGamestate,
    /// Run a command: the server's own, such as `userinfo`, `cp` and `disconnect`, or the game's.
    Command(String),
    /// It has entered the world, with this usercmd, for which it does not think.
    Enter(Usercmd),
    /// It has new input.
    Think(Usercmd),
    /// It asks for a file, by a name that may be anything. Call
    /// [`ServerConnection::start_download`] or [`ServerConnection::refuse_download`].
    Download(String),
    /// It has another block of the file.
    DownloadAcknowledged {
        /// Whether it has the whole file.
        is_last: bool,
    },
    /// It has broken the protocol. Tell the game, and call [`ServerConnection::disconnect`].
    Drop(DropReason),
}

impl ServerConnection {
    /// Takes a datagram from the client's IP address and qport. An error needs no action. Only
    /// after a success may the sender's port be taken for the client's.
    ///
    /// The level's ids must be above 0, and rise with each map and each restart.
    pub fn receive(&mut self, now: Time, level: &Level, datagram: &[u8]) -> Result<(), Error> {
        self.delivery = None;
        let command = |number| self.commands.text(number);
        let Some(message) = self.channel.receive(datagram, command)? else {
            return Ok(());
        };
        let mut delivery = self.gate.receive(level, message)?;
        let header = delivery.header();
        let acknowledged = header.message_acknowledge;
        require(
            acknowledged <= self.channel.last_sent(),
            "it acknowledges what was not sent",
        )?;
        self.last_heard = now;
        self.history.acknowledge(now, acknowledged);

        if self.joining == Joining::AwaitingGamestate {
            if acknowledged >= self.gate.gamestate_message {
                self.joining = Joining::Settled;
            } else if !self.channel.is_sending() && now >= self.last_sent + GAMESTATE_RETRY {
                self.leave_level();
            }
        }
        // A client that loads or downloads cannot learn of a new id, as it runs no commands.
        let is_of_map = (level.first_server_id..level.server_id).contains(&header.server_id);
        let missed_restart = is_of_map && self.gate.state == ClientState::Primed;
        if missed_restart || self.joining == Joining::Fetching {
            delivery.accept_any_level();
        }
        if self.joining != Joining::Settled {
            delivery.discard_moves();
        }
        self.delivery = Some(delivery);
        Ok(())
    }

    /// The next thing to do for the last datagram. Anything may be done to the connection between
    /// two events.
    pub fn next_event(&mut self) -> Option<ServerEvent> {
        while let Some(event) = self.delivery.as_mut()?.step(&mut self.gate) {
            match event {
                Event::Command(text) => {
                    self.client_command.clone_from(&text);
                    if let Some(event) = self.take_command(text) {
                        return Some(event);
                    }
                }
                Event::Begin => return Some(ServerEvent::Enter(self.gate.last_command)),
                Event::Think => return Some(ServerEvent::Think(self.gate.last_command)),
                Event::Drop(reason) => return Some(ServerEvent::Drop(reason)),
                Event::ResendGamestate => self.leave_level(),
                _ => {}
            }
        }
        self.delivery = None;
        let lacks_level =
            self.gate.state == ClientState::Connected && self.joining == Joining::Settled;
        (lacks_level && self.is_clear(self.last_heard)).then_some(ServerEvent::NeedsGamestate)
    }

    /// Obeys the commands of a download, and passes on the others.
    fn take_command(&mut self, text: String) -> Option<ServerEvent> {
        let words = Command::parse(&text);
        match &**words.word(0) {
            b"download" | b"donedl" if self.gate.state == ClientState::Active => None,
            b"download" => {
                self.leave_level();
                self.joining = Joining::Fetching;
                self.download = None;
                Some(ServerEvent::Download(words.word(1).to_string()))
            }
            b"nextdl" => {
                let Some(Download::Sending(transfer)) = &mut self.download else {
                    return None;
                };
                let is_last =
                    transfer.acknowledge(self.last_heard, text::number(words.word(1))?)?;
                self.download.take_if(|_| is_last);
                Some(ServerEvent::DownloadAcknowledged { is_last })
            }
            b"stopdl" => {
                self.download = None;
                None
            }
            b"donedl" => {
                self.leave_level();
                self.joining = Joining::Settled;
                self.download = None;
                None
            }
            _ => Some(ServerEvent::Command(text)),
        }
    }
}
