//! What a server tells browsers, and its remote console.

use super::{NetServer, Sender};
use crate::{Error, play};
use bstr::BString;
use qvm_console::{CvarFlags, info};
use qvm_protocol::{PlayerStatus, Reply, Time};
use qvm_syscalls::bindings::ClientKind;
use std::net::SocketAddr;

/// Browsers lose a longer reply, which would come in fragments.
const MAX_STATUS_BYTES: usize = 1400;
/// A score, a ping, quotes and spaces.
const STATUS_LINE_BYTES: usize = 16;
const MAX_NAME_BYTES: usize = 36;

const RCON_REPLY_BYTES: usize = 1000;

impl NetServer {
    pub(super) fn info(&self, tag: &[u8]) -> Reply {
        let (cvars, slots) = (self.game.engine().cvars(), self.game.engine().slots());
        let reserved = cvars
            .integer("sv_privateClients")
            .clamp(0, slots.count() as i32);
        let public = || slots.occupied().filter(|(client, _)| client.0 >= reserved);
        let humans = public().filter(|(_, slot)| slot.kind == ClientKind::Remote);
        let number = |number: usize| BString::from(number.to_string());
        let cvar = |name| BString::from(cvars.text(name));
        let pairs = [
            ("challenge", tag.into()),
            ("gamename", cvar("com_gamename")),
            ("protocol", cvar("protocol")),
            ("hostname", cvar("sv_hostname")),
            ("mapname", cvar("mapname")),
            ("clients", number(public().count())),
            ("g_humanplayers", number(humans.count())),
            ("sv_maxclients", number(slots.count() - reserved as usize)),
            ("gametype", cvar("g_gametype")),
            ("pure", cvar("sv_pure")),
            ("g_needpass", cvar("g_needpass")),
            ("game", cvar("fs_game")),
        ];
        Reply::Info(info::from_pairs(pairs, info::MAX_BYTES))
    }

    /// It lists as many players as fit in one datagram.
    pub(super) fn status(&self, tag: &[u8]) -> Reply {
        let engine = self.game.engine();
        let shown = engine
            .cvars()
            .info_string(CvarFlags::SERVER_INFO, info::MAX_BYTES);
        let info = info::with_value(&shown, "challenge", tag);
        let mut players = Vec::new();
        let mut bytes = info.len();
        for (client, slot) in engine.slots().occupied() {
            let name = &slot.name()[..slot.name().len().min(MAX_NAME_BYTES)];
            bytes += name.len() + STATUS_LINE_BYTES;
            if bytes > MAX_STATUS_BYTES {
                break;
            }
            let state = self.game.player(client).unwrap_or_default();
            players.push(PlayerStatus {
                score: play::score(&state),
                ping: state.ping,
                name: name.into(),
            });
        }
        Reply::Status { info, players }
    }

    /// Right guesses are limited too, or a guesser would know one by its being answered.
    pub(super) fn run_remote_command(
        &mut self,
        now: Time,
        from: SocketAddr,
        password: &[u8],
        command: &[u8],
        send: &mut Sender<'_>,
    ) -> Result<(), Error> {
        if !self.door.rcon_limit.allows(now, from.ip()) {
            return Ok(());
        }
        let expected = self.game.engine().cvars().text("rconPassword");
        let output = if expected.is_empty() {
            b"No rconpassword set on the server.\n".to_vec()
        } else if !constant_time_eq::constant_time_eq(expected, password) {
            b"Bad rconpassword.\n".to_vec()
        } else {
            self.game
                .print(&[format!("Rcon from {from}: ").as_bytes(), command, b"\n"].concat())?;
            self.game.instance_mut().state_mut().console.copy = Some(Vec::new());
            let executed = self.execute(command);
            let printed = self.game.instance_mut().state_mut().console.copy.take();
            executed?;
            printed.unwrap_or_default()
        };
        if output.is_empty() {
            send(from, &Reply::Print(BString::default()).encode());
        }
        for part in output.chunks(RCON_REPLY_BYTES) {
            send(from, &Reply::Print(part.into()).encode());
        }
        Ok(())
    }
}
