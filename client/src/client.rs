//! A cgame module that watches a match.

use crate::engine::{self, Engine, FRAME_MILLISECONDS, MONO, Phase};
use crate::{Error, Menu, Report};
use qvm_runtime::{Config, Instance};
use qvm_server::internal::{Delivery, Family};
use qvm_server::{GameFile, Match, Options, Progress};
use qvm_syscalls::exports::cgame;
use qvm_syscalls::services::Served;
use qvm_syscalls::{Guest, ModuleKind, abi::ClientNumber};
use std::{io, mem};

/// A client that sees a match through player 0. It sends nothing back, so the match is the same
/// with it as without.
#[derive(Debug)]
pub struct Client {
    instance: Instance<Engine>,
    menu: Option<Menu>,
    /// That of the level for which the module has been started.
    level_id: Option<i32>,
}

impl Client {
    /// Loads a cgame module, but calls nothing. NaNs are canonical whatever `config` says.
    /// `console` gets the text that the module prints, which may hold any bytes.
    pub fn new(
        file: &GameFile,
        options: &Options,
        config: Config,
        console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        let kind = ModuleKind::Cgame;
        let instance = engine::load(kind, file, options, config, Box::new(console));
        Ok(Self {
            instance: instance.map_err(Error::of(kind))?,
            menu: None,
            level_id: None,
        })
    }

    /// Adds a ui, whose in-game menu is driven over each frame. It shares the cgame's cvars.
    pub fn set_menu(&mut self, menu: Menu) {
        self.menu = Some(menu);
    }

    /// The ui that was added.
    pub fn menu(&self) -> Option<&Menu> {
        self.menu.as_ref()
    }

    /// The instance, to read its memory, fuel or [`Engine`].
    pub fn instance(&self) -> &Instance<Engine> {
        &self.instance
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        &mut self.instance
    }

    /// Plays a match as [`Match::play`] does, draws it, and shuts the modules down.
    pub fn watch(
        &mut self,
        game: &mut Match,
        progress: impl FnMut(&Progress),
    ) -> Result<qvm_server::Report, Error> {
        let report = game.play_for(Some(&mut |delivery| self.receive(delivery)), progress)?;
        self.shut_down()?;
        Ok(report)
    }

    /// Shuts down those of the cgame and the ui that are running, as after a match that was
    /// stopped early.
    pub fn shut_down(&mut self) -> Result<(), Error> {
        self.with_cgame(Self::end_level)?;
        self.with_menu(Menu::close)
    }

    /// What the cgame has done, even if the match could not be finished.
    pub fn report(&self) -> Report {
        Report::of(&self.instance)
    }

    fn receive(&mut self, delivery: Delivery) -> Result<(), Error> {
        if self.level_id != Some(delivery.level_id) {
            self.with_cgame(|client| client.connect(&delivery))?;
            self.with_menu(Menu::draw_connect_screen)?;
            self.with_cgame(|client| client.start_level(delivery.level_id))?;
        }
        let (usercmds, snapshot_time) = (delivery.usercmds, delivery.snapshot.server_time);
        let engine = self.instance.state_mut();
        let family = Family::of(engine.catalog.description());
        engine.connection.receive(delivery, family);

        // The first frame lies between two snapshots, and the second on the newer.
        let times = [snapshot_time - FRAME_MILLISECONDS, snapshot_time];
        for (time, usercmd) in times.into_iter().zip(usercmds) {
            self.instance.state_mut().connection.add_usercmd(usercmd);
            self.with_cgame(|client| client.draw(time))?;
            self.with_menu(|menu| menu.frame(time))?;
        }
        Ok(())
    }

    fn connect(&mut self, delivery: &Delivery) -> Served {
        if self.level_id.is_some() {
            self.end_level()?;
            self.instance.reset();
        }
        self.instance.state_mut().connect(delivery)
    }

    fn start_level(&mut self, level_id: i32) -> Served {
        // A connection numbers its snapshots and commands from 1.
        Guest::call(&mut self.instance, cgame::init(0, 0, ClientNumber(0)))?;
        self.instance.state_mut().phase = Phase::Playing;
        self.level_id = Some(level_id);
        Ok(())
    }

    fn end_level(&mut self) -> Served {
        if self.level_id.take().is_some() {
            Guest::call(&mut self.instance, cgame::shutdown())?;
            self.instance.state_mut().assets.close_all();
        }
        Ok(())
    }

    fn draw(&mut self, time: i32) -> Served {
        self.instance.state_mut().begin_frame(time);
        engine::run_queued_commands(&mut self.instance)?;
        Guest::call(
            &mut self.instance,
            cgame::draw_active_frame(time, MONO, false),
        )
        .map(drop)
    }

    fn with_cgame(&mut self, step: impl FnOnce(&mut Self) -> Served) -> Result<(), Error> {
        step(self).map_err(Error::of(ModuleKind::Cgame))
    }

    /// Each instance owns its engine, so the parts that they share are lent for the step.
    fn with_menu(&mut self, step: impl FnOnce(&mut Menu) -> Served) -> Result<(), Error> {
        let Some(menu) = &mut self.menu else {
            return Ok(());
        };
        let own = self.instance.state_mut();
        let mut exchange = |menu: &mut Menu| {
            let other = menu.instance_mut().state_mut();
            mem::swap(&mut own.cvars, &mut other.cvars);
            mem::swap(&mut own.connection, &mut other.connection);
            mem::swap(&mut own.phase, &mut other.phase);
        };
        exchange(menu);
        let outcome = step(menu);
        exchange(menu);
        outcome.map_err(Error::of(ModuleKind::Ui))
    }
}
