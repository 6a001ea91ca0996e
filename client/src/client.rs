//! A cgame module that watches a match.

use crate::{Cgame, Engine, Error, FRAME_MILLISECONDS, Menu, Picture, Report, Speakers, headless};
use qvm_runtime::{Config, Instance};
use qvm_server::{Demo, GameFile, Match, Options, Progress};
use qvm_syscalls::bindings::{ConsoleSink, Update};
use qvm_syscalls::services::Served;
use qvm_syscalls::{ModuleKind, abi::Usercmd};
use std::{io, mem};

/// A demo that jumps further, in milliseconds, is not drawn in between.
const MAX_DEMO_GAP: u32 = 1000;

/// A client that sees a match through player 0. It sends nothing back, so the match is the same
/// with it as without.
#[derive(Debug)]
pub struct Client {
    cgame: Cgame<Picture, Speakers>,
    menu: Option<Menu>,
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
        let instance = headless::load(kind, file, options, config, ConsoleSink::new(console));
        Ok(Self {
            cgame: Cgame::of(instance.map_err(Error::of(kind))?),
            menu: None,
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
        self.cgame.instance()
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        self.cgame.instance_mut()
    }

    /// Plays a match as [`Match::play`] does, draws it, and shuts the modules down.
    pub fn watch(
        &mut self,
        game: &mut Match,
        progress: impl FnMut(&Progress),
    ) -> Result<qvm_server::Report, Error> {
        let mut watcher = |update, usercmds| self.show_frame(update, usercmds);
        let report = game.play_watched(Some(&mut watcher), progress)?;
        self.shut_down()?;
        Ok(report)
    }

    /// Plays a demo to its end or for so many seconds, with a frame for each 25 ms of it, and shuts
    /// the modules down. Returns the milliseconds that were shown.
    pub fn watch_demo(
        &mut self,
        demo: &mut Demo<impl io::Read>,
        seconds: Option<u32>,
    ) -> Result<u64, Error> {
        self.cgame.set_demo_playback(true);
        let limit = seconds.map_or(u64::MAX, |seconds| 1000 * u64::from(seconds));
        let mut shown = 0;
        let mut next_time = None;
        while shown < limit
            && let Some(update) = demo.next().transpose()?
        {
            let newest = update.snapshot.server_time;
            let is_near = |time: &i32| time.abs_diff(newest) <= MAX_DEMO_GAP;
            let goes_on = next_time
                .filter(is_near)
                .filter(|_| update.gamestate.is_none());
            let mut time = goes_on.unwrap_or(newest);
            self.receive(update)?;
            while time <= newest && time < i32::MAX && shown < limit {
                self.draw(time)?;
                time = time.saturating_add(FRAME_MILLISECONDS);
                shown += FRAME_MILLISECONDS as u64;
            }
            next_time = Some(time);
        }
        self.shut_down()?;
        Ok(shown)
    }

    /// Shuts down those of the cgame and the ui that are running, as after a match that was
    /// stopped early.
    pub fn shut_down(&mut self) -> Result<(), Error> {
        self.cgame.shut_down()?;
        self.with_menu(Menu::close)
    }

    /// What the cgame has done, even if the match could not be finished.
    pub fn report(&self) -> Report {
        Report::of(self.instance())
    }

    fn show_frame(&mut self, update: Update, usercmds: [Usercmd; 2]) -> Result<(), Error> {
        // The first frame lies between two snapshots, and the second on the newer.
        let snapshot_time = update.snapshot.server_time;
        let times = [snapshot_time - FRAME_MILLISECONDS, snapshot_time];
        self.receive(update)?;
        for (time, usercmd) in times.into_iter().zip(usercmds) {
            self.cgame.add_usercmd(usercmd);
            self.draw(time)?;
        }
        Ok(())
    }

    /// As [`Cgame::receive`], with the ui's screen while the level loads.
    fn receive(&mut self, mut update: Update) -> Result<(), Error> {
        if let Some(gamestate) = update.gamestate.take() {
            let (client, map) = (gamestate.client, gamestate.map.clone());
            let time = update
                .snapshot
                .server_time
                .saturating_sub(FRAME_MILLISECONDS);
            self.cgame.connect(gamestate, time)?;
            let engine = self.cgame.engine_mut();
            engine.renderer.begin_level(map);
            engine.sound.forget_handles();
            self.with_menu(Menu::draw_connect_screen)?;
            self.cgame.start(client)?;
        }
        self.cgame.receive(update)
    }

    fn draw(&mut self, time: i32) -> Result<(), Error> {
        self.cgame.draw(time)?;
        self.with_menu(|menu| menu.frame(time))
    }

    /// Each instance owns its engine, so the parts that they share are lent for the step.
    fn with_menu(&mut self, step: impl FnOnce(&mut Menu) -> Served) -> Result<(), Error> {
        let Some(menu) = &mut self.menu else {
            return Ok(());
        };
        let own = self.cgame.engine_mut();
        let mut exchange = |menu: &mut Menu| {
            let other = menu.instance_mut().state_mut();
            mem::swap(&mut own.shell.cvars, &mut other.shell.cvars);
            mem::swap(&mut own.feed, &mut other.feed);
            mem::swap(&mut own.phase, &mut other.phase);
        };
        exchange(menu);
        let outcome = step(menu);
        exchange(menu);
        outcome.map_err(Error::of(ModuleKind::Ui))
    }
}
