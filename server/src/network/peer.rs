//! What a connected client sends.

use super::{NetServer, Sender, flush_connection};
use crate::Error;
use qvm_console::Command;
use qvm_filesystem::{PureCheck, Verdict, host};
use qvm_protocol::{Allowance, Offer, Pace, Purity, ServerConnection, ServerEvent, Time, qport};
use qvm_syscalls::abi::ClientNumber;
use qvm_syscalls::bindings::{ClientKind, ClientSlot};
use std::fs::File;
use std::net::{IpAddr, SocketAddr};

/// A client that has said nothing since it connected is given up this soon.
const FIRST_WORD_TIMEOUT: Time = 10_000;

/// A datagram and a usercmd are a unit of work each, and a client may cause two units in a
/// millisecond. One at 1,000 frames a second needs that many.
const WORK_PER_MILLISECOND: u64 = 2;
/// It may run so far ahead. Past that, its datagrams are lost.
const WORK_BURST: u64 = 2000;
const COMMAND_WORK: u64 = 10;
const GAMESTATE_WORK: u64 = 200;

/// With `sv_floodProtect`, a playing client's further commands are ignored.
const COMMANDS: Allowance = Allowance {
    burst: 10,
    interval: 500,
};

/// Each change of a userinfo goes out to every client. Past this, only the latest is kept.
const USERINFO_CHANGES: Allowance = Allowance {
    burst: 5,
    interval: 1000,
};

/// Bits of `sv_allowDownload`.
const DOWNLOADS_ON: i32 = 1;
const NO_UDP_DOWNLOADS: i32 = 4;

/// A client on the network.
#[derive(Debug)]
pub(super) struct Peer {
    pub address: SocketAddr,
    pub connection: ServerConnection,
    pub connected_at: Time,
    pub has_spoken: bool,
    /// Its work so far, counted from a start that follows the clock.
    work: u64,
    /// When its allowances will be whole again.
    commands_whole_at: Time,
    userinfo_whole_at: Time,
    /// A `userinfo` command that waits for its allowance.
    next_userinfo: Option<String>,
}

impl Peer {
    pub fn new(now: Time, address: SocketAddr, offer: Offer) -> Self {
        Self {
            address,
            connection: ServerConnection::new(now, offer),
            connected_at: now,
            has_spoken: false,
            work: 0,
            commands_whole_at: 0,
            userinfo_whole_at: 0,
            next_userinfo: None,
        }
    }

    /// Routers change ports, so a client is known by its host and its qport.
    pub fn is_at(&self, address: SocketAddr, qport: u16) -> bool {
        self.connection.offer().qport == qport && self.address.ip() == address.ip()
    }

    fn is_flooding(&mut self, now: Time) -> bool {
        let earned = now * WORK_PER_MILLISECOND;
        self.work = self.work.max(earned);
        self.work > earned + WORK_BURST
    }
}

impl NetServer {
    pub(super) fn find_peer(&self, is_wanted: impl Fn(&Peer) -> bool) -> Option<usize> {
        let mut peers = self.peers.iter();
        peers.position(|peer| peer.as_ref().is_some_and(&is_wanted))
    }

    /// A peer's slot, unless the game has dropped it.
    pub(super) fn slot_of(&self, slot: usize) -> Option<&ClientSlot> {
        let found = self.game.engine().slots().get(ClientNumber(slot as i32));
        found.filter(|found| found.is_occupied() && found.kind == ClientKind::Remote)
    }

    pub(super) fn receive_from_peer(
        &mut self,
        now: Time,
        from: SocketAddr,
        datagram: &[u8],
        send: &mut Sender<'_>,
    ) -> Result<(), Error> {
        let found = qport(datagram).and_then(|qport| self.find_peer(|it| it.is_at(from, qport)));
        let Some((slot, Some(peer))) = found.map(|slot| (slot, &mut self.peers[slot])) else {
            return Ok(());
        };
        if peer.is_flooding(now) || peer.connection.receive(now, &self.level, datagram).is_err() {
            return Ok(());
        }
        peer.work += 1;
        peer.has_spoken = true;
        peer.address = from;
        while let Some(event) = self.next_event(now, slot) {
            self.act_on(now, slot, event)?;
        }
        if let Some(peer) = &mut self.peers[slot] {
            let next_poll = flush_connection(now, from, &mut peer.connection, send);
            self.next_tick = self.next_tick.min(next_poll);
        }
        Ok(())
    }

    fn next_event(&mut self, now: Time, slot: usize) -> Option<ServerEvent> {
        self.dismiss_if_dropped(now, slot);
        let peer = self.peers[slot].as_mut()?;
        let event = peer.connection.next_event()?;
        peer.work += match event {
            ServerEvent::Think(_) => 1,
            ServerEvent::DownloadAcknowledged { .. } => 0,
            ServerEvent::NeedsGamestate | ServerEvent::Enter(_) => GAMESTATE_WORK,
            _ => COMMAND_WORK,
        };
        Some(event)
    }

    fn act_on(&mut self, now: Time, slot: usize, event: ServerEvent) -> Result<(), Error> {
        let client = ClientNumber(slot as i32);
        match event {
            ServerEvent::Think(usercmd) => _ = self.game.give_usercmd(client, usercmd)?,
            ServerEvent::Enter(usercmd) => self.game.enter(client, usercmd)?,
            ServerEvent::Command(text) => self.run_client_command(now, slot, &text)?,
            ServerEvent::NeedsGamestate => self.send_gamestate(slot)?,
            ServerEvent::Download(name) => self.offer_download(slot, &name)?,
            ServerEvent::DownloadAcknowledged { .. } => {}
            ServerEvent::Drop(reason) => self.game.drop_client(client, reason.to_string())?,
        }
        Ok(())
    }

    fn run_client_command(&mut self, now: Time, slot: usize, text: &str) -> Result<(), Error> {
        let Some(peer) = &mut self.peers[slot] else {
            return Ok(());
        };
        let (client, engine) = (ClientNumber(slot as i32), self.game.engine());
        let command = Command::parse(text);
        match &**command.word(0) {
            b"vdr" => peer.connection.set_purity(Purity::Unreported),
            b"cp" if !self.level.pure => {}
            b"cp" => {
                peer.work += GAMESTATE_WORK;
                let check = PureCheck::SinceServerId(self.level.first_server_id);
                match engine.files().check_pure_reply(text, check) {
                    Verdict::Accepted => peer.connection.set_purity(Purity::Verified),
                    Verdict::Ignored => {}
                    Verdict::Rejected(why) => {
                        self.game
                            .drop_client(client, format!("is not pure: {why}"))?;
                    }
                }
            }
            b"disconnect" => self.game.give_command(client, text)?,
            b"userinfo" => {
                peer.next_userinfo = Some(text.into());
                self.change_userinfo(now, slot)?;
            }
            _ => {
                let is_protected = engine.cvars().integer("sv_floodProtect") != 0;
                match COMMANDS.spend(now, peer.commands_whole_at) {
                    Some(whole_at) => peer.commands_whole_at = whole_at,
                    None if is_protected => return Ok(()),
                    None => {}
                }
                self.game.give_command(client, text)?;
            }
        }
        Ok(())
    }

    /// Gives the game a client's new userinfo, if it has one and it is time.
    pub(super) fn change_userinfo(&mut self, now: Time, slot: usize) -> Result<(), Error> {
        self.dismiss_if_dropped(now, slot);
        if let Some(peer) = &mut self.peers[slot]
            && let Some(whole_at) = USERINFO_CHANGES.spend(now, peer.userinfo_whole_at)
            && let Some(command) = peer.next_userinfo.take()
        {
            peer.userinfo_whole_at = whole_at;
            self.game.give_command(ClientNumber(slot as i32), command)?;
            self.set_pace(slot);
        }
        Ok(())
    }

    fn send_gamestate(&mut self, slot: usize) -> Result<(), Error> {
        let client = ClientNumber(slot as i32);
        let gamestate = self.game.take_gamestate(client);
        let Some((gamestate, peer)) = gamestate.zip(self.peers[slot].as_mut()) else {
            return Ok(());
        };
        let strings = gamestate.config_strings.iter();
        let connection = &mut peer.connection;
        match connection.send_gamestate(&self.level, &self.frames, client.0, strings) {
            Ok(()) => Ok(()),
            Err(error) => self.game.drop_client(client, error.to_string()),
        }
    }

    fn offer_download(&mut self, slot: usize, name: &str) -> Result<(), Error> {
        let opened = self.open_download(name);
        let remark = match (opened, &mut self.peers[slot]) {
            (_, None) => return Ok(()),
            (Ok((file, size)), Some(peer)) => {
                peer.connection.start_download(file, size);
                format!("Client {slot} downloads {name:?}\n")
            }
            (Err(why), Some(peer)) => {
                let reason = format!("Cannot download {name}: {why}.");
                peer.connection.refuse_download(reason.as_bytes());
                format!("Client {slot} cannot download {name:?}: {why}\n")
            }
        };
        self.game.print(remark.as_bytes())
    }

    /// The pak must be one that the clients were told of. That list is a cvar, which a mod can set,
    /// so the filesystem has the last word.
    fn open_download(&self, name: &str) -> Result<(File, u64), String> {
        let (cvars, files) = (self.game.engine().cvars(), self.game.engine().files());
        let setting = cvars.integer("sv_allowDownload");
        if setting & DOWNLOADS_ON == 0 || setting & NO_UDP_DOWNLOADS != 0 {
            return Err("the server has downloads turned off".into());
        }
        let published = cvars.text("sv_referencedPakNames").to_string();
        let pak = files
            .downloadable(name, &published)
            .map_err(|why| why.to_string())?;
        let unreadable = |_| "the server cannot read it".to_string();
        let file = host::open(pak.path()).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        Ok((file, size))
    }

    /// Follows a client's `rate` and `snaps`.
    pub(super) fn set_pace(&mut self, slot: usize) {
        let Some(userinfo) = self.slot_of(slot).map(ClientSlot::userinfo) else {
            return;
        };
        let cvars = self.game.engine().cvars();
        let mut pace = Pace::from_userinfo(userinfo);
        if let Ok(most @ 1..) = u32::try_from(cvars.integer("sv_maxRate")) {
            pace.rate = pace.rate.min(most.max(1000));
        }
        if let Some(peer) = &mut self.peers[slot] {
            if is_nearby(peer.address.ip()) && cvars.integer("sv_lanForceRate") != 0 {
                pace.rate = Pace::UNLIMITED.rate;
            }
            peer.connection.pace = pace;
        }
    }

    pub(super) fn drop_silent_peers(&mut self, now: Time) -> Result<(), Error> {
        let seconds = self
            .game
            .engine()
            .cvars()
            .integer("sv_timeout")
            .clamp(1, 3600);
        let timeout = 1000 * seconds as Time;
        for (slot, peer) in self.peers.iter().enumerate() {
            let Some(peer) = peer.as_ref().filter(|_| self.slot_of(slot).is_some()) else {
                continue;
            };
            let patience = if peer.has_spoken {
                timeout
            } else {
                timeout.min(FIRST_WORD_TIMEOUT)
            };
            if now > peer.connection.last_heard() + patience {
                self.game
                    .drop_client(ClientNumber(slot as i32), "timed out")?;
            }
        }
        Ok(())
    }

    pub(super) fn dismiss_dropped_peers(&mut self, now: Time) {
        for slot in 0..self.peers.len() {
            self.dismiss_if_dropped(now, slot);
        }
    }

    fn dismiss_if_dropped(&mut self, now: Time, slot: usize) {
        if self.peers[slot].is_none() || self.slot_of(slot).is_some() {
            return;
        }
        let left = self.game.engine().slots().get(ClientNumber(slot as i32));
        let reason = left.and_then(|left| left.drop_reason.clone());
        self.dismiss(now, slot, &reason.unwrap_or_else(|| "was dropped".into()));
    }
}

/// Whether an address is on this machine or a private network.
fn is_nearby(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_loopback() || address.is_private(),
        IpAddr::V6(address) => address.is_loopback() || address.is_unique_local(),
    }
}
