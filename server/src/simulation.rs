//! A server on simulated time: its levels, its frames and its clients' packets. A match and a
//! scenario each decide what the clients do.

use crate::engine::{self, Clock, Engine, LevelChange};
use crate::level::Level;
use crate::{Error, GameFile, Options, Server, family::Family, userinfo};
use bstr::{BString, ByteSlice};
use oorandom::Rand32;
use qvm_runtime::{Address, CallError, Config, Instance};
use qvm_syscalls::exports::{ExportCall, qagame};
use qvm_syscalls::{Guest, abi::ClientNumber};
use qvm_usercmd::{ClientState, Event, ReliableCommand};
use std::io;

pub(crate) const FRAMES_PER_SECOND: u32 = 20;
pub(crate) const FRAME_MILLISECONDS: i32 = 1000 / FRAMES_PER_SECOND as i32;

/// A level runs some long frames before anyone joins, so that its entities settle.
const SETTLING_FRAMES: [i32; 4] = [100; 4];

#[derive(Debug)]
pub(crate) struct Simulation {
    pub server: Server,
    random: Rand32,
    /// What the players' packets must agree with.
    pub wire: qvm_usercmd::Level,
    /// The level's time in milliseconds.
    pub time: i32,
    pub thinks: u64,
}

impl Simulation {
    /// Loads the module and the map, but calls nothing.
    pub fn new(
        file: &GameFile,
        options: &Options,
        config: Config,
        seed: u64,
        console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        let rules = options.dialect.engine_rules();
        let config = config.follow(rules).canonical_nans(true);
        let mut server = Server::new(file, options, config, console)?;
        server.instance.state_mut().clock = Clock::simulated();
        Ok(Self {
            server,
            random: Rand32::new(seed),
            wire: qvm_usercmd::Level::default(),
            time: 0,
            thinks: 0,
        })
    }

    pub fn instance(&self) -> &Instance<Engine> {
        &self.server.instance
    }

    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        &mut self.server.instance
    }

    pub fn engine(&mut self) -> &mut Engine {
        self.server.instance.state_mut()
    }

    /// Gives a command, unless the dialect lacks it.
    pub fn call(&mut self, call: ExportCall) -> Result<i32, Error> {
        Ok(Guest::call(self.instance_mut(), call)?)
    }

    pub fn start_level(&mut self, is_restart: bool) -> Result<(), Error> {
        self.wire.server_id += 1;
        if !is_restart {
            self.wire.first_server_id = self.wire.server_id;
            self.wire.checksum_feed = self.random.rand_i32();
        }
        let id = self.wire.server_id.to_string();
        self.engine().cvars.assign(b"sv_serverid", id.as_bytes())?;
        let seed = self.random.rand_i32() & i32::MAX;
        self.call(qagame::init(self.time, seed, is_restart))?;
        SETTLING_FRAMES
            .into_iter()
            .try_for_each(|length| self.advance(length))?;
        if !is_restart {
            self.engine().map_started()?;
        }
        Ok(())
    }

    pub fn advance(&mut self, milliseconds: i32) -> Result<(), Error> {
        self.time += milliseconds;
        let time = self.time;
        self.engine().clock.advance_to(time);
        if self.engine().cvars.number(b"bot_enable") != 0 {
            self.call(qagame::bot_start_frame(time))?;
        }
        self.call(qagame::run_frame(time)).map(drop)
    }

    /// Asks the game to admit a client, and gives its reason if it will not.
    fn connect(&mut self, slot: usize, first_time: bool) -> Result<Option<String>, Error> {
        let is_bot = self.engine().slots[slot].is_bot;
        let refusal = self.call(qagame::client_connect(client(slot), first_time, is_bot))?;
        if refusal == 0 {
            return Ok(None);
        }
        let memory = self.instance().memory();
        let reason = memory.string_range(Address(refusal.cast_unsigned()), 1023);
        Ok(Some(
            memory.all()[reason.map_err(CallError::from)?]
                .as_bstr()
                .to_string(),
        ))
    }

    /// What a client of this game in this slot would say of itself.
    pub fn usual_userinfo(&self, slot: usize) -> String {
        let family = Family::of(self.instance().state().dialect);
        let module_data = self.instance().module().program().initialised();
        userinfo::usual(slot, family, module_data)
    }

    /// Connects a player, whose first packet puts it in the world. If the game refuses it, this
    /// gives the reason, and the slot is free again.
    pub fn join(
        &mut self,
        slot: usize,
        userinfo: BString,
        is_watched: bool,
    ) -> Result<Option<String>, Error> {
        self.engine().occupy(slot, ClientState::Primed, false);
        self.engine().slots[slot].userinfo = userinfo;
        self.engine().slots[slot].watched = is_watched.then(Vec::new);
        if let Some(reason) = self.connect(slot, true)? {
            self.engine().channels[slot].state = ClientState::Dropped;
            self.engine().slots[slot].userinfo.clear();
            return Ok(Some(reason));
        }
        let first = qvm_usercmd::Usercmd {
            server_time: self.time,
            ..Default::default()
        };
        self.send(slot, None, &[first])?;
        Ok(None)
    }

    /// Encodes a player's packet, and delivers it as if it had come from the network.
    pub fn send(
        &mut self,
        slot: usize,
        text: Option<&str>,
        commands: &[qvm_usercmd::Usercmd],
    ) -> Result<(), Error> {
        let wire = self.wire;
        let channel = &self.engine().channels[slot];
        let sequence = channel.last_reliable_command + 1;
        let text = text.map(|text| ReliableCommand {
            sequence,
            text: text.into(),
        });
        let packet = channel.compose_with_text(&wire, text.as_slice(), commands);
        let mut delivery = packet
            .and_then(|packet| channel.receive(&wire, &packet))
            .map_err(CallError::host)?;
        while let Some(event) = delivery.step(&mut self.engine().channels[slot]) {
            let call = match event {
                Event::Command(text) => {
                    self.engine().commands.begin(text.as_bytes());
                    qagame::client_command(client(slot))
                }
                Event::Begin => qagame::client_begin(client(slot)),
                Event::Think => {
                    self.thinks += 1;
                    qagame::client_think(client(slot))
                }
                Event::Drop(_) => qagame::client_disconnect(client(slot)),
                _ => continue,
            };
            self.call(call)?;
        }
        Ok(())
    }

    /// The level that a change leads to. None if there is no such map: the engines then play on.
    pub fn level_after(&mut self, change: &LevelChange) -> Result<Option<Level>, Error> {
        let engine = self.engine();
        match change {
            LevelChange::Map { name, .. } if !name.eq_ignore_ascii_case(&engine.level.name) => {
                match Level::named(name, &mut engine.assets.files, engine.dialect) {
                    Err(
                        Error::NoMap { .. } | Error::Files(qvm_filesystem::Error::Refused { .. }),
                    ) => Ok(None),
                    found => found.map(Some),
                }
            }
            _ => Ok(Some(engine.level.clone())),
        }
    }

    /// Ends the level and starts this one, and says whether that was only a restart. The first
    /// `kept_slots` stay, whatever `sv_maxclients` has become.
    pub fn replace_level(
        &mut self,
        change: &LevelChange,
        level: Level,
        kept_slots: usize,
    ) -> Result<bool, Error> {
        let is_restart = self.engine().prepare_change(change)?;
        self.call(qagame::shutdown(is_restart))?;
        self.instance_mut().reset();
        self.engine().begin_level(level, is_restart, kept_slots)?;
        self.start_level(is_restart)?;
        Ok(is_restart)
    }

    /// Brings the clients into the level that has replaced theirs.
    pub fn readmit_clients(&mut self, change: &LevelChange) -> Result<(), Error> {
        for slot in 0..self.engine().slots.len() {
            if self.engine().is_occupied(slot) {
                match self.connect(slot, false)? {
                    None => drop(self.call(qagame::client_begin(client(slot)))?),
                    Some(reason) => {
                        engine::drop_client(self.instance_mut(), client(slot), reason.as_bytes())?
                    }
                }
            }
        }
        Ok(self.engine().finish_change(change)?)
    }

    pub fn shut_down(&mut self) -> Result<(), Error> {
        self.call(qagame::authserver_shutdown())?;
        self.call(qagame::shutdown(false)).map(drop)
    }
}

pub(crate) fn client(slot: usize) -> ClientNumber {
    ClientNumber(slot as i32)
}
