//! A game that stock clients play over a network. It opens no socket and reads no clock.

mod admission;
mod peer;
mod queries;
mod snapshots;

use crate::play::Opponents;
use crate::{Error, FRAME_MILLISECONDS, Game, wire};
use admission::Door;
use peer::Peer;
use qvm_console::CvarFlags;
use qvm_protocol::{Fields, Frames, Level, Request, ServerConnection, Time, is_connectionless};
use qvm_syscalls::services::refused;
use std::net::SocketAddr;

/// A server that has fallen further behind than so many frames skips the rest.
const MAX_LATE_FRAMES: Time = 5;
/// How long a client that has been dropped is told so, in case it misses that.
const FAREWELL: Time = 2000;
const MAX_LEAVERS: usize = 64;

/// The cvars of a server with a network.
const CVARS: &[(&str, &str, CvarFlags)] = &[
    ("com_gamename", "Quake3Arena", CvarFlags::SERVER_INFO),
    ("sv_allowDownload", "1", CvarFlags::SERVER_INFO),
    ("sv_floodProtect", "1", CvarFlags::SERVER_INFO),
    ("sv_maxRate", "0", CvarFlags::SERVER_INFO),
    ("sv_maxclientsPerIP", "8", CvarFlags::empty()),
    ("sv_lanForceRate", "1", CvarFlags::empty()),
    ("sv_privatePassword", "", CvarFlags::empty()),
    ("sv_timeout", "120", CvarFlags::empty()),
    ("rconPassword", "", CvarFlags::empty()),
];

/// Sends a datagram, or loses it.
pub type Sender<'a> = dyn FnMut(SocketAddr, &[u8]) + 'a;

/// A client that has been dropped, and may not know it yet.
#[derive(Debug)]
struct Leaver {
    address: SocketAddr,
    connection: ServerConnection,
    until: Time,
}

/// A [`Game`] with protocols 68 and 71.
///
/// Give it each datagram with [`receive`](Self::receive), and call [`tick`](Self::tick) by the
/// time that the last call named. It sends only to those who have written to it. An error is the
/// game's, such as a fault, and never a client's: after one, call [`shut_down`](Self::shut_down).
#[derive(Debug)]
pub struct NetServer {
    game: Game,
    door: Door,
    /// By slot.
    peers: Vec<Option<Peer>>,
    leavers: Vec<Leaver>,
    opponents: Option<Opponents>,
    /// When the scripted players next act, in the game's time.
    opponents_due: i32,
    /// The level that `frames` and the peers are at.
    level: Level,
    frames: Frames,
    next_frame: Time,
    /// Nothing is due before this.
    next_tick: Time,
    connections: u64,
}

impl NetServer {
    /// Takes a game that has not been started. `secret` must be random: it keeps strangers from
    /// connecting under the address of another. Only Quake 3's dialect can be served.
    pub fn new(mut game: Game, secret: [u8; 32]) -> Result<Self, Error> {
        wire::require_quake_3(game.dialect(), "be served")?;
        for (name, default, flags) in CVARS {
            game.cvars_mut()
                .declare(name, default, *flags)
                .map_err(refused)?;
        }
        Ok(Self {
            game,
            door: Door::new(secret),
            peers: Vec::new(),
            leavers: Vec::new(),
            opponents: None,
            opponents_due: 0,
            level: Level::default(),
            frames: Frames::new(Fields::Q3, []),
            next_frame: 0,
            next_tick: 0,
            connections: 0,
        })
    }

    /// Starts the game, with so many scripted players.
    pub fn start(&mut self, seed: u64, players: usize) -> Result<(), Error> {
        self.game.start(seed)?;
        self.follow_level();
        if players > 0 {
            let opponents = Opponents::new(&self.game, players, seed)?;
            opponents.join(&mut self.game)?;
            self.opponents = Some(opponents);
        }
        Ok(())
    }

    /// The game.
    pub fn game(&self) -> &Game {
        &self.game
    }

    /// The game, to run commands in or to set up. Do not [restore](Game::restore) it.
    pub fn game_mut(&mut self) -> &mut Game {
        &mut self.game
    }

    /// How many times a client has connected.
    pub fn connections(&self) -> u64 {
        self.connections
    }

    /// Acts on a datagram, whatever it holds and whoever it is from.
    pub fn receive(
        &mut self,
        now: Time,
        from: SocketAddr,
        datagram: &[u8],
        send: &mut Sender<'_>,
    ) -> Result<(), Error> {
        self.follow_level();
        if !is_connectionless(datagram) {
            return self.receive_from_peer(now, from, datagram, send);
        }
        match Request::decode(datagram) {
            Ok(request) => self.answer(now, from, request, send),
            Err(_) => Ok(()),
        }
    }

    /// Runs the frames that are due and sends what is due. Returns when more will be.
    pub fn tick(&mut self, now: Time, send: &mut Sender<'_>) -> Result<Time, Error> {
        if now < self.next_tick {
            return Ok(self.next_tick);
        }
        if now >= self.next_frame {
            self.run_frames(now)?;
            self.drop_silent_peers(now)?;
            for slot in 0..self.peers.len() {
                self.change_userinfo(now, slot)?;
            }
            self.pass_on_commands(now)?;
            self.write_snapshots(now);
        }
        self.flush(now, send);
        Ok(self.next_tick)
    }

    /// Shuts the game down, and tells every client why, whether or not the game fails in that.
    pub fn shut_down(
        &mut self,
        now: Time,
        reason: &str,
        send: &mut Sender<'_>,
    ) -> Result<(), Error> {
        for slot in 0..self.peers.len() {
            self.dismiss(now, slot, reason.as_bytes());
        }
        // There is no later, so they are told twice at once.
        self.flush(now, send);
        self.flush(now + FAREWELL / 2, send);
        self.game.shut_down()
    }

    fn run_frames(&mut self, now: Time) -> Result<(), Error> {
        let frames_per_second = self.game.engine().cvars().integer("sv_fps").clamp(10, 1000);
        let length = (1000 / frames_per_second) as u16;
        if now - self.next_frame > MAX_LATE_FRAMES * Time::from(length) {
            self.next_frame = now;
        }
        while self.next_frame <= now {
            self.next_frame += Time::from(length);
            self.move_opponents()?;
            let advanced = self.game.advance(length);
            self.survive(advanced)?;
        }
        self.follow_level();
        Ok(())
    }

    fn move_opponents(&mut self) -> Result<(), Error> {
        let time = self.game.time();
        // The game's clock may have been rewound.
        let is_early = (1..=FRAME_MILLISECONDS).contains(&(self.opponents_due - time));
        if let Some(opponents) = self.opponents.as_mut().filter(|_| !is_early) {
            self.opponents_due = time + FRAME_MILLISECONDS;
            let states = opponents.states(&self.game);
            opponents.act(&mut self.game, &states)?;
        }
        Ok(())
    }

    /// Runs an operator's commands. One that fails has said so on the console.
    pub fn execute(&mut self, commands: &[u8]) -> Result<(), Error> {
        let executed = self.game.execute(commands);
        self.survive(executed)
    }

    /// A command that fails, or a map that cannot be loaded, leaves the level running.
    fn survive(&mut self, outcome: Result<(), Error>) -> Result<(), Error> {
        let is_running = self.game.services().is_running;
        match outcome {
            Err(Error::Command(_)) => Ok(()),
            Err(error @ (Error::BadMap { .. } | Error::NoMap { .. } | Error::Files(_)))
                if is_running =>
            {
                self.game.print(format!("{error}\n").as_bytes())
            }
            other => other,
        }
    }

    /// Catches up with a restart or a new map.
    fn follow_level(&mut self) {
        let level = self.game.services().wire;
        if level.first_server_id != self.level.first_server_id {
            let baselines = Vec::from_iter(self.game.chooser().entities().map(wire::entity_words));
            self.frames = Frames::new(Fields::Q3, baselines);
            for peer in self.peers.iter_mut().flatten() {
                peer.connection.leave_level();
            }
        } else if level.server_id != self.level.server_id {
            self.frames.restart();
        }
        self.level = level;
    }

    /// Ends a peer's connection. The game knows already, or need not.
    fn dismiss(&mut self, now: Time, slot: usize, reason: &[u8]) {
        let Some(mut peer) = self.peers[slot].take() else {
            return;
        };
        peer.connection.disconnect(reason);
        if self.leavers.len() == MAX_LEAVERS {
            self.leavers.remove(0);
        }
        self.leavers.push(Leaver {
            address: peer.address,
            connection: peer.connection,
            until: now + FAREWELL,
        });
        self.next_tick = now;
    }

    fn flush(&mut self, now: Time, send: &mut Sender<'_>) {
        self.next_tick = self.next_frame;
        self.leavers.retain(|leaver| leaver.until > now);
        let peers = self.peers.iter_mut().flatten();
        let peers = peers.map(|peer| (peer.address, &mut peer.connection));
        let leavers = self.leavers.iter_mut();
        let leavers = leavers.map(|leaver| (leaver.address, &mut leaver.connection));
        for (address, connection) in peers.chain(leavers) {
            let next_poll = flush_connection(now, address, connection, send);
            self.next_tick = self.next_tick.min(next_poll);
        }
    }
}

/// Sends what is due, and returns when more will be.
fn flush_connection(
    now: Time,
    address: SocketAddr,
    connection: &mut ServerConnection,
    send: &mut Sender<'_>,
) -> Time {
    while let Some(datagram) = connection.poll(now) {
        send(address, datagram);
    }
    connection.next_poll().unwrap_or(Time::MAX)
}
