//! From one level to the next.

use super::Game;
use crate::Error;
use crate::engine::{self, LevelChange};
use crate::level::Level;
use qvm_syscalls::abi::{ClientNumber, Usercmd};
use qvm_syscalls::bindings::ClientKind;
use qvm_syscalls::exports::qagame;
use qvm_usercmd::ClientState;

/// A level runs some long frames before anyone joins, so that its entities settle.
const SETTLING_FRAMES: [u16; 4] = [100; 4];

impl Game {
    /// Goes to a map of the search path, as the command `map` does. The clients come along. If the
    /// map is missing or damaged, the present level goes on.
    pub fn change_level(&mut self, map: &str) -> Result<(), Error> {
        self.require_running()?;
        self.make_change(&LevelChange::Map {
            name: map.into(),
            cheats: false,
            single_player: false,
        })
    }

    /// Starts the level again at once, as `map_restart 0` does. The clients come along.
    pub fn restart(&mut self) -> Result<(), Error> {
        self.require_running()?;
        self.make_change(&LevelChange::Restart)
    }

    pub(super) fn make_change(&mut self, change: &LevelChange) -> Result<(), Error> {
        let level = self.level_after(change)?;
        let is_restart = self.services().is_mere_restart(change);
        self.services_mut().prepare_change(change)?;
        self.replace_level(level, is_restart, self.time())?;
        Ok(self.services_mut().finish_change(change)?)
    }

    /// Loads the level again, with its clock at 0.
    pub(super) fn rewind_time(&mut self) -> Result<(), Error> {
        self.replace_level(self.services().level.clone(), false, 0)
    }

    pub(super) fn start_level(&mut self, is_restart: bool) -> Result<(), Error> {
        let services = self.services_mut();
        services.wire.server_id += 1;
        services.assign("sv_serverid", services.wire.server_id)?;
        if !is_restart {
            services.wire.first_server_id = services.wire.server_id;
            services.key_files()?;
        }
        services.publish()?;
        services.is_running = true;
        let seed = services.random.rand_i32() & i32::MAX;
        self.call(qagame::init(self.time(), seed, is_restart))?;
        for milliseconds in SETTLING_FRAMES {
            self.run_unseen_frame(milliseconds)?;
        }
        if !is_restart {
            self.services_mut().map_started()?;
        }
        Ok(self.services_mut().publish()?)
    }

    fn level_after(&mut self, change: &LevelChange) -> Result<Level, Error> {
        let dialect = self.dialect();
        let services = self.services_mut();
        match change {
            LevelChange::Map { name, .. } if !services.level.is_named(name) => {
                Level::named(name, &mut services.assets.files, dialect)
            }
            _ => Ok(services.level.clone()),
        }
    }

    fn replace_level(&mut self, level: Level, is_restart: bool, time: i32) -> Result<(), Error> {
        if std::mem::take(&mut self.services_mut().is_running) {
            self.call(qagame::shutdown(is_restart))?;
        }
        self.instance.reset();
        let max_clients = engine::max_clients(self.dialect());
        let services = self.services_mut();
        let is_time_rewound = time < services.time;
        services.time = time;
        services.restart_time = None;
        services.assets.close_all();
        let clients = Vec::from_iter(services.slots.occupied().map(|(client, _)| client));
        if !is_restart {
            services.begin_map(level, max_clients)?;
            for &client in &clients {
                let slot = services.slots.slot_mut(client)?;
                if slot.kind == ClientKind::Remote {
                    slot.state = ClientState::Connected;
                }
                if is_time_rewound {
                    slot.usercmd = Usercmd::default();
                }
            }
        }
        self.start_level(is_restart)?;
        clients
            .into_iter()
            .try_for_each(|client| self.readmit(client, is_restart))
    }

    /// Brings a client into the level that has replaced its own.
    fn readmit(&mut self, client: ClientNumber, is_restart: bool) -> Result<(), Error> {
        if self.state_of(client) == ClientState::Dropped {
            return Ok(());
        }
        if is_restart {
            self.services_mut().slots.send(client, b"map_restart\n");
        }
        if let Some(reason) = self.ask_to_admit(client, false)? {
            return self.drop_client(client, reason);
        }
        if self.state_of(client) == ClientState::Active {
            self.call(qagame::client_begin(client))?;
        }
        Ok(())
    }
}
