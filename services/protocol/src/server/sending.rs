//! What a client is sent, and when.

use super::download::{Download, Transfer};
use super::history::History;
use super::{Joining, ServerConnection};
use crate::channel::MAX_MESSAGE_BYTES;
use crate::delta::differences;
use crate::error::{Error, within};
use crate::{Frames, PLAYER_WORDS, Snapshot, Time, View, message};
use qvm_usercmd::{ClientState, Level, Purity};
use std::{io::Read, sync::Arc};

/// The longest that a client is left without a message.
const KEEP_ALIVE: Time = 1000;
/// The time between the messages to a client that has been dropped.
const FAREWELL_INTERVAL: Time = 50;
const MAX_REASON_BYTES: usize = 1000;

impl ServerConnection {
    /// Queues a reliable command. One for a client without a gamestate is ignored, and one for a
    /// client that is loading waits until it is in the world.
    ///
    /// It is an error if it has over 1,023 bytes, or if 128 KiB are waiting. Drop such a client.
    pub fn send_command(&mut self, text: impl Into<Arc<[u8]>>) -> Result<(), Error> {
        match self.gate.state {
            ClientState::Primed | ClientState::Active => self.commands.push(text.into()),
            ClientState::Connected | ClientState::Dropped => Ok(()),
        }
    }

    /// Queues the commands that change a config string, in the same way.
    pub fn send_config_string(&mut self, index: usize, value: &[u8]) -> Result<(), Error> {
        match self.gate.state {
            ClientState::Primed | ClientState::Active => {
                self.commands.push_config_string(index, value)
            }
            ClientState::Connected | ClientState::Dropped => Ok(()),
        }
    }

    /// Starts to send a gamestate to the client in this slot. Config string 1 must have the level's
    /// id as `sv_serverid`. It is an error if they and the baselines do not fit in a message.
    pub fn send_gamestate(
        &mut self,
        level: &Level,
        frames: &Frames,
        client: i32,
        config_strings: impl IntoIterator<Item = (usize, impl AsRef<[u8]>)>,
    ) -> Result<(), Error> {
        if self.gate.state == ClientState::Dropped {
            return Ok(());
        }
        self.leave_level();
        let mut part = frames.gamestate(config_strings)?;
        part.client = client;
        part.checksum_feed = level.checksum_feed;
        part.last_command = self.start_message();
        part.write(&mut self.writer, frames.fields);

        // A few bytes end the message.
        let fits = within(
            self.writer.position() / 8 + 3,
            MAX_MESSAGE_BYTES,
            "bytes in a gamestate",
        );
        let has_commands = self.gate.reliable_acknowledge != self.commands.last;
        if part.last_command != self.commands.last || (fits.is_err() && has_commands) {
            // The last level's commands go first. The client will ask again.
            self.start_message();
            self.end_message();
            return Ok(());
        }
        fits?;
        self.end_message();

        self.gate.state = ClientState::Primed;
        self.gate.purity = Purity::Unreported;
        self.gate.gamestate_message = self.channel.last_sent();
        self.joining = Joining::AwaitingGamestate;
        self.download = None;
        self.history = History::default();
        self.fields = frames.fields;
        self.snapshot_time = None;
        Ok(())
    }

    /// Whether the client is in the world, is due a snapshot at this server time, and has room in
    /// its rate. If it only lacks the room, its next snapshot will say so.
    pub fn wants_snapshot(&mut self, now: Time, server_time: i32) -> bool {
        let waited = self
            .snapshot_time
            .map_or(u32::MAX, |last| server_time.abs_diff(last));
        let is_due =
            self.gate.state == ClientState::Active && waited >= self.pace.snapshot_interval;
        self.is_rate_delayed |= is_due && !self.is_clear(now);
        is_due && self.is_clear(now)
    }

    /// Starts to send the present frame, with the commands so far, if the client is in the world.
    /// `frames` must be those of its gamestate.
    pub fn send_snapshot(&mut self, now: Time, frames: &mut Frames, view: &View) {
        if self.gate.state != ClientState::Active {
            return;
        }
        self.number_commands();
        self.start_message();
        let mut flags = frames.flags;
        if std::mem::take(&mut self.is_rate_delayed) {
            flags |= Snapshot::RATE_DELAYED;
        }
        let number = self.channel.last_sent().wrapping_add(1);
        let base = self
            .gate
            .delta_message
            .and_then(|old| self.history.base(old, number));
        let sent = frames.write_snapshot(&mut self.writer, view, flags, base);
        self.end_message();
        self.history.record(now, number, sent);
        self.snapshot_time = Some(frames.server_time);
        self.snapshot_flags = frames.flags;
    }

    /// Answers [`ServerEvent::Download`](crate::ServerEvent::Download) with a file of this size.
    /// [`poll`](Self::poll) reads it as it goes, and drops the client if it cannot.
    pub fn start_download(&mut self, file: impl Read + Send + Sync + 'static, size: u64) {
        self.download = Some(match i32::try_from(size) {
            Ok(size) => Download::Sending(Transfer::new(Box::new(file), size as u32)),
            Err(_) => Download::refused(b"The file is too large to download."),
        });
    }

    /// Answers that event with a reason, which the client shows as it leaves.
    pub fn refuse_download(&mut self, reason: &[u8]) {
        self.download = Some(Download::refused(reason));
    }

    /// Drops the client. [`poll`](Self::poll) tells it why, at once and then for as long as it is
    /// called: the engines go on for two seconds.
    pub fn disconnect(&mut self, reason: &[u8]) {
        let shown = reason
            .iter()
            .filter(|&&byte| byte != b'"')
            .take(MAX_REASON_BYTES);
        let command = b"disconnect \"".iter().chain(shown).chain(b"\"");
        self.commands.discard_waiting();
        self.commands
            .push(command.copied().collect())
            .expect("it is short, and nothing waits");
        self.gate.state = ClientState::Dropped;
        self.joining = Joining::Settled;
        self.download = None;
        self.meter = Default::default();
        self.start_farewell();
    }

    /// When [`poll`](Self::poll) will next have a datagram, if nothing else happens.
    pub fn next_poll(&self) -> Option<Time> {
        let wanted = match &self.download {
            _ if self.channel.is_sending() => 0,
            _ if self.gate.state == ClientState::Dropped => self.last_sent + FAREWELL_INTERVAL,
            _ if self.joining == Joining::AwaitingGamestate => return None,
            Some(download) => download.due(),
            None => self.last_sent + KEEP_ALIVE,
        };
        Some(wanted.max(self.meter.clear_at()))
    }

    /// The next datagram to send, if it is time for one. Call it until there is none.
    pub fn poll(&mut self, now: Time) -> Option<&[u8]> {
        if now < self.next_poll()? {
            return None;
        }
        if !self.channel.is_sending() {
            self.start_unasked(now);
        }
        let rate = match self.download {
            Some(_) => self.pace.download_rate,
            None => self.pace.rate,
        };
        let datagram = self.channel.next_datagram()?;
        self.meter.count(now, datagram.len(), rate);
        self.last_sent = now;
        Some(datagram)
    }

    /// Whether a new message could go at once.
    pub(super) fn is_clear(&self, now: Time) -> bool {
        !self.channel.is_sending() && now >= self.meter.clear_at()
    }

    /// Starts a message that is neither a gamestate nor a frame's.
    fn start_unasked(&mut self, now: Time) {
        if self.gate.state == ClientState::Dropped {
            return self.start_farewell();
        }
        self.start_message();
        if let Some(download) = &mut self.download
            && let Err(error) = download.write(now, &mut self.writer)
        {
            return self.disconnect(format!("The download failed: {error}").as_bytes());
        }
        self.end_message();
    }

    /// A client runs commands only as it reaches a later snapshot, so this has an empty one.
    fn start_farewell(&mut self) {
        self.number_commands();
        self.start_message();
        let time = self
            .snapshot_time
            .unwrap_or(0)
            .wrapping_add(FAREWELL_INTERVAL as i32);
        self.snapshot_time = Some(time);
        let zeros = &[0; PLAYER_WORDS];
        let player = self.history.latest().map_or(zeros, |sent| &sent.player);
        message::start_snapshot(&mut self.writer, time, 0, self.snapshot_flags, &[]);
        self.fields
            .write_player(&mut self.writer, differences(zeros, player), player);
        message::end_snapshot(&mut self.writer);
        self.end_message();
    }

    fn number_commands(&mut self) {
        while let Some(text) = self.commands.number_next(self.gate.reliable_acknowledge) {
            self.gate.record_server_command(text);
        }
    }

    /// Writes the acknowledgement and the commands, and returns the number that those reach.
    fn start_message(&mut self) -> i32 {
        message::start(&mut self.writer, self.gate.last_reliable_command);
        self.commands
            .write_after(&mut self.writer, self.gate.reliable_acknowledge)
    }

    fn end_message(&mut self) {
        message::end(&mut self.writer);
        let write = |bytes: &mut Vec<u8>| self.writer.append_to(bytes);
        self.channel.send(self.client_command.as_bytes(), write);
    }
}
