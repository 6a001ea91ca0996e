//! How a stranger becomes a client.

use super::peer::Peer;
use super::{NetServer, Sender};
use crate::Error;
use bstr::BString;
use qvm_console::info;
use qvm_protocol::{Allowance, Challenges, Offer, Protocol, RateLimiter, Reply, Request, Time};
use qvm_syscalls::abi::ClientNumber;
use qvm_syscalls::bindings::ClientKind;
use std::net::SocketAddr;

/// A full server's players can all come back from behind one router. The replies are about as
/// short as the requests.
const ENTRIES_OF_ADDRESS: Allowance = Allowance {
    burst: 64,
    interval: 100,
};
const ALL_ENTRIES: Allowance = Allowance {
    burst: 256,
    interval: 5,
};

/// A request to connect that comes this soon after the last is a copy of that one.
const RECONNECT_WAIT: Time = 3000;

/// The guards of the connectionless requests. Each kind has its own allowance, so that a flood of
/// one does not shut out another.
pub(super) struct Door {
    challenges: Challenges,
    challenge_limit: RateLimiter,
    connect_limit: RateLimiter,
    query_limit: RateLimiter,
    pub rcon_limit: RateLimiter,
}

impl Door {
    pub fn new(secret: [u8; 32]) -> Self {
        let seed = u64::from_le_bytes(secret.as_chunks().0[0]);
        let entries = RateLimiter::new(seed, ENTRIES_OF_ADDRESS, ALL_ENTRIES);
        let queries = RateLimiter::new(seed, Allowance::ADDRESS, Allowance::TOTAL);
        Self {
            challenges: Challenges::new(secret),
            challenge_limit: entries.clone(),
            connect_limit: entries,
            query_limit: queries.clone(),
            rcon_limit: queries,
        }
    }
}

impl std::fmt::Debug for Door {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Door")
    }
}

fn refusal(reason: impl std::fmt::Display) -> Reply {
    Reply::Print(format!("{reason}\n").into())
}

impl NetServer {
    pub(super) fn answer(
        &mut self,
        now: Time,
        from: SocketAddr,
        request: Request,
        send: &mut Sender<'_>,
    ) -> Result<(), Error> {
        let door = &mut self.door;
        let reply = match request {
            Request::GetChallenge { nonce, .. } => {
                let is_allowed = door.challenge_limit.allows(now, from.ip());
                is_allowed.then(|| Reply::Challenge {
                    challenge: door.challenges.issue(now, from),
                    nonce,
                    protocol: Some(Protocol::V71 as i32),
                })
            }
            Request::Connect { userinfo } => self.connect(now, from, &userinfo)?,
            Request::GetInfo { tag } => {
                let is_allowed = door.query_limit.allows(now, from.ip());
                is_allowed.then(|| self.info(&tag))
            }
            Request::GetStatus { tag } => {
                let is_allowed = door.query_limit.allows(now, from.ip());
                is_allowed.then(|| self.status(&tag))
            }
            Request::Rcon { password, command } => {
                return self.run_remote_command(now, from, &password, &command, send);
            }
        };
        if let Some(reply) = reply {
            send(from, &reply.encode());
        }
        Ok(())
    }

    fn connect(
        &mut self,
        now: Time,
        from: SocketAddr,
        userinfo: &[u8],
    ) -> Result<Option<Reply>, Error> {
        let door = &mut self.door;
        let offer = match Offer::from_userinfo(userinfo) {
            Ok(offer) if door.challenges.is_valid(now, from, offer.challenge) => offer,
            _ if !door.query_limit.allows(now, from.ip()) => return Ok(None),
            Ok(_) => return Ok(Some(refusal("No or bad challenge for your address."))),
            Err(error) => return Ok(Some(refusal(error))),
        };
        if !door.connect_limit.allows(now, from.ip()) {
            return Ok(None);
        }
        // The game may have freed slots since the last frame.
        self.dismiss_dropped_peers(now);
        let is_same = |peer: &Peer| peer.is_at(from, offer.qport) || peer.address == from;
        let accepted = Reply::Connected {
            challenge: Some(offer.challenge),
        };
        if let Some(slot) = self.find_peer(is_same) {
            let peer = self.peers[slot].as_ref();
            if let Some(peer) = peer.filter(|peer| now < peer.connected_at + RECONNECT_WAIT) {
                let is_repeat = peer.connection.offer() == offer && !peer.has_spoken;
                return Ok(is_repeat.then_some(accepted));
            }
            self.game
                .drop_client(ClientNumber(slot as i32), "reconnected")?;
            self.peers[slot] = None;
        }
        self.leavers.retain(|leaver| leaver.address != from);

        let client = match self.slot_for(from, userinfo) {
            Ok(client) => client,
            Err(reason) => return Ok(Some(refusal(reason))),
        };
        let userinfo = as_the_game_sees(userinfo, from);
        match self.game.admit(client, ClientKind::Remote, &userinfo) {
            Ok(()) => {}
            Err(Error::Refused { reason, .. } | Error::BadOption(reason)) => {
                return Ok(Some(refusal(reason)));
            }
            Err(other) => return Err(other),
        }
        let slot = client.0 as usize;
        self.peers
            .resize_with(self.peers.len().max(slot + 1), || None);
        self.peers[slot] = Some(Peer::new(now, from, offer));
        self.set_pace(slot);
        self.connections += 1;
        Ok(Some(accepted))
    }

    fn slot_for(&self, from: SocketAddr, userinfo: &[u8]) -> Result<ClientNumber, &'static str> {
        let (cvars, slots) = (self.game.engine().cvars(), self.game.engine().slots());
        let peers = self.peers.iter().flatten();
        let neighbours = peers.filter(|peer| peer.address.ip() == from.ip()).count() as i32;
        let most = cvars.integer("sv_maxclientsPerIP");
        if (1..=neighbours).contains(&most) && !from.ip().to_canonical().is_loopback() {
            return Err("Too many connections from your address.");
        }
        let password = cvars.text("sv_privatePassword");
        let is_invited =
            !password.is_empty() && info::value(userinfo, "password") == Some(password);
        let reserved = if is_invited {
            0
        } else {
            cvars.integer("sv_privateClients")
        };
        let found = slots.free().find(|client| client.0 >= reserved);
        found.ok_or("Server is full.")
    }
}

/// A client's userinfo with its true address, and without the terms of its connection.
fn as_the_game_sees(userinfo: &[u8], address: SocketAddr) -> BString {
    let mut seen = BString::from(userinfo);
    for key in ["challenge", "qport", "protocol"] {
        seen = info::with_value(&seen, key, "");
    }
    let address = SocketAddr::new(address.ip().to_canonical(), address.port());
    info::with_value(&seen, "ip", address.to_string())
}
