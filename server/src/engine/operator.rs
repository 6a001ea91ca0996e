//! The console commands that only a server has.

use super::{Engine, LevelChange, Services};
use bstr::{BString, ByteSlice};
use qvm_console::{Command, CvarFlags, Reply, info, numbers::leading_integer};
use qvm_syscalls::Guest;
use qvm_syscalls::abi::{CS_WARMUP, ClientNumber};
use qvm_syscalls::bindings::{ClientKind, ClientSlot, drop_client};
use qvm_syscalls::services::Served;

/// How long a `map_restart` that names no delay counts down.
const RESTART_SECONDS: i32 = 5;

/// Runs a command, if it is one of these.
pub(super) fn run(guest: &mut dyn Guest<Engine>, command: &Command) -> Served<Reply> {
    let engine = guest.service();
    let services = &mut engine.services;
    let name = command.name();
    let usage = |form: &str| Reply::failed(&[b"usage: ", &name, b" ", form.as_bytes()]);
    Ok(match (&name[..], command.arguments()) {
        (b"map_restart", _) if !engine.delays_restarts => restart(services, 0)?,
        (b"map_restart", []) => restart(services, RESTART_SECONDS)?,
        (b"map_restart", [seconds, ..]) => restart(services, leading_integer(seconds))?,
        (b"map" | b"devmap" | b"spmap" | b"spdevmap", []) => usage("MAP"),
        (b"map" | b"devmap" | b"spmap" | b"spdevmap", [map, ..]) => load_map(services, &name, map),
        (b"kick", [who]) if who.eq_ignore_ascii_case(b"all") => kick(guest, |_| true)?,
        (b"kick", [who]) if who.eq_ignore_ascii_case(b"allbots") => kick(guest, is_bot)?,
        (b"kickall", _) => kick(guest, |_| true)?,
        (b"kickbots", _) => kick(guest, is_bot)?,
        (b"kick" | b"clientkick" | b"kicknum", [who]) => {
            let Some(client) = services.slots.find(who) else {
                return Ok(absent(who));
            };
            drop_client(guest, client, KICKED)?;
            Reply::SILENT
        }
        (b"dumpuser", [who]) => {
            let slot = services
                .slots
                .find(who)
                .and_then(|it| services.slots.get(it));
            slot.map_or_else(|| absent(who), |slot| listed(slot.userinfo()))
        }
        (b"kick" | b"clientkick" | b"kicknum" | b"dumpuser", _) => usage("PLAYER"),
        (b"say", [_, ..]) => chat(
            services,
            ClientNumber::NONE,
            "console",
            command.text_from(1),
        ),
        (b"say", []) => usage("TEXT"),
        (b"tell", [who, _, ..]) => match services.slots.find(who) {
            Some(client) => chat(services, client, "console_tell", command.text_from(2)),
            None => absent(who),
        },
        (b"tell", _) => usage("PLAYER TEXT"),
        (b"status", _) => status(services),
        (b"serverinfo", _) => listed_cvars(services, CvarFlags::SERVER_INFO),
        (b"systeminfo", _) => listed_cvars(services, CvarFlags::SYSTEM_INFO),
        // There is no master server to tell.
        (b"heartbeat", _) => Reply::SILENT,
        (b"quit" | b"killserver", _) => {
            services.wants_to_quit = true;
            Reply::SILENT
        }
        _ => Reply::Unknown,
    })
}

/// A game with a warm-up counts down by itself.
fn restart(services: &mut Services, seconds: i32) -> Served<Reply> {
    if services.restart_time.is_some() {
        return Ok(Reply::SILENT);
    }
    if seconds == 0 || services.shell.cvars.float("g_doWarmup") != 0.0 {
        services.level_change = Some(LevelChange::Restart);
        return Ok(Reply::SILENT);
    }
    let time = services.time.saturating_add(seconds.saturating_mul(1000));
    services.restart_time = Some(time);
    let announced = time.to_string();
    services
        .slots
        .set_config_string(CS_WARMUP, announced.as_bytes())?;
    Ok(Reply::SILENT)
}

fn load_map(services: &mut Services, command: &[u8], map: &[u8]) -> Reply {
    let name = map.to_str_lossy();
    if !services.level.can_change_to(&name, &services.assets.files) {
        return Reply::failed(&[b"Can't find map maps/", map, b".bsp"]);
    }
    services.level_change = Some(LevelChange::Map {
        name: name.into(),
        cheats: command.ends_with(b"devmap"),
        single_player: command.starts_with(b"sp"),
    });
    Reply::SILENT
}

const KICKED: &[u8] = b"was kicked";

fn is_bot(slot: &ClientSlot) -> bool {
    slot.kind == ClientKind::Bot
}

fn kick(guest: &mut dyn Guest<Engine>, is_chosen: fn(&ClientSlot) -> bool) -> Served<Reply> {
    let occupied = guest.service().services.slots.occupied();
    let chosen = occupied.filter(|(_, slot)| is_chosen(slot));
    for client in Vec::from_iter(chosen.map(|(client, _)| client)) {
        drop_client(guest, client, KICKED)?;
    }
    Ok(Reply::SILENT)
}

fn absent(who: &[u8]) -> Reply {
    Reply::line(&[b"Player ", who, b" is not on the server"])
}

fn chat(services: &mut Services, to: ClientNumber, speaker: &str, text: BString) -> Reply {
    let line = [speaker.as_bytes(), b": ", &text].concat();
    services
        .slots
        .send(to, &[b"chat \"", &line[..], b"\""].concat());
    Reply::line(&[&line])
}

fn status(services: &Services) -> Reply {
    let mut table = format!(
        "map: {}\nnum state     address               name\n",
        services.level.name
    );
    for (client, slot) in services.slots.occupied() {
        let state = format!("{:?}", slot.state).to_lowercase();
        let address = info::value(slot.userinfo(), "ip").unwrap_or(b"bot".as_bstr());
        table += &format!("{client:3} {state:9} {address:21} {}\n", slot.name());
    }
    Reply::Done(table.into())
}

fn listed_cvars(services: &Services, flag: CvarFlags) -> Reply {
    listed(&services.shell.cvars.info_string(flag, info::MAX_BIG_BYTES))
}

fn listed(info: &[u8]) -> Reply {
    let lines = info::pairs(info).map(|(key, value)| format!("{key:19} {value}\n"));
    Reply::Done(String::from_iter(lines).into())
}
