//! A ui module, and someone who fiddles with it.

use crate::engine::{self, Phase, keys};
use crate::{Engine, Error, FRAME_MILLISECONDS, Report, headless};
use oorandom::Rand32;
use qvm_runtime::{CallError, Config, Instance};
use qvm_server::{GameFile, Options, Script};
use qvm_syscalls::ModuleKind;
use qvm_syscalls::bindings::{ConsoleSink, run_queued_commands};
use qvm_syscalls::exports::{ExportCall, ui};
use qvm_syscalls::services::Served;
use std::{io, mem};

/// The constants that say which versions of the interface an engine accepts, with Quake 3's.
const API_VERSIONS: [(&str, i32); 2] = [("UI_OLD_API_VERSION", 4), ("UI_API_VERSION", 6)];

const MAX_SECONDS: u32 = Script::MAX_SECONDS;

const MAIN_MENU: i32 = 1;
const IN_GAME_MENU: i32 = 2;

/// The mouse moves by up to this much along each axis in a frame.
const MAX_MOUSE_STEP: u32 = 40;
/// A key is pressed in one of so many frames.
const FRAMES_PER_KEY: u32 = 5;

/// A key that is listed twice is pressed twice as often.
const KEYS: &[i32] = &[
    keys::CLICK,
    keys::CLICK,
    keys::CLICK,
    keys::ENTER,
    keys::ENTER,
    keys::DOWN,
    keys::DOWN,
    keys::UP,
    keys::LEFT,
    keys::RIGHT,
    keys::TAB,
    keys::ESCAPE,
    keys::BACKSPACE,
    b'a' as i32,
    b'y' as i32,
    b'1' as i32,
];

/// A ui module that gets seeded keys and mouse moves, on simulated time.
#[derive(Debug)]
pub struct Menu {
    instance: Instance<Engine>,
    random: Rand32,
    is_started: bool,
}

impl Menu {
    /// Loads a ui module, as [`Client::new`](crate::Client::new) does a cgame. `seed` decides the
    /// input.
    pub fn new(
        file: &GameFile,
        options: &Options,
        config: Config,
        seed: u64,
        console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        let kind = ModuleKind::Ui;
        let instance = headless::load(kind, file, options, config, ConsoleSink::new(console));
        Ok(Self {
            instance: instance.map_err(Error::of(kind))?,
            random: Rand32::new(seed),
            is_started: false,
        })
    }

    /// The instance, to read its memory, fuel or [`Engine`].
    pub fn instance(&self) -> &Instance<Engine> {
        &self.instance
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        &mut self.instance
    }

    /// Starts the module, drives its main menu for up to 200,000 seconds, and shuts it down.
    pub fn run(&mut self, seconds: u32) -> Result<Report, Error> {
        if seconds > MAX_SECONDS {
            let cause = format!("a menu runs for at most {MAX_SECONDS} seconds, not {seconds}");
            return Err(Error::of(ModuleKind::Ui)(qvm_server::Error::BadOption(
                cause,
            )));
        }
        self.drive(seconds).map_err(Error::of(ModuleKind::Ui))?;
        Ok(self.report())
    }

    /// What the module has done, even if it could not finish.
    pub fn report(&self) -> Report {
        Report::of(&self.instance)
    }

    fn drive(&mut self, seconds: u32) -> Served {
        self.start()?;
        let frames = seconds as i32 * (1000 / FRAME_MILLISECONDS);
        for frame in 1..=frames {
            self.frame(frame * FRAME_MILLISECONDS)?;
        }
        self.close()
    }

    pub(crate) fn draw_connect_screen(&mut self) -> Served {
        self.start()?;
        self.call(ui::draw_connect_screen(false)).map(drop)
    }

    pub(crate) fn frame(&mut self, time: i32) -> Served {
        self.engine().begin_frame(time);
        run_queued_commands(&mut engine::guest(&mut self.instance))?;
        if mem::take(&mut self.engine().wants_to_quit) {
            self.close()?;
            self.instance.reset();
            self.start()?;
        }
        if !self.engine().keyboard.is_in_menu() {
            let is_connected = self.engine().phase != Phase::Disconnected;
            let menu = if is_connected {
                IN_GAME_MENU
            } else {
                MAIN_MENU
            };
            self.call(ui::set_active_menu(menu))?;
        }
        self.fiddle()?;
        self.call(ui::refresh(time)).map(drop)
    }

    pub(crate) fn close(&mut self) -> Served {
        if mem::take(&mut self.is_started) {
            self.call(ui::shutdown())?;
            self.engine().assets.close_all();
            self.engine().keyboard.leave_menu();
        }
        Ok(())
    }

    fn start(&mut self) -> Served {
        if mem::replace(&mut self.is_started, true) {
            return Ok(());
        }
        let version = self.call(ui::api_version())?;
        let dialect = self.engine().catalog.description();
        let [old, new] = API_VERSIONS.map(|(name, usual)| dialect.constant(name).unwrap_or(usual));
        if version != old && version != new {
            let cause =
                format!("the ui's interface has version {version}; engines accept {old} and {new}");
            return Err(CallError::host(cause));
        }
        let is_connected = self.engine().phase != Phase::Disconnected;
        self.call(ui::init(is_connected)).map(drop)
    }

    fn fiddle(&mut self) -> Served {
        let mut step = || self.random.rand_range(0..2 * MAX_MOUSE_STEP + 1) as i32;
        let [dx, dy] = [step(), step()].map(|step| step - MAX_MOUSE_STEP as i32);
        self.call(ui::mouse_event(dx, dy))?;
        if self.random.rand_range(0..FRAMES_PER_KEY) != 0 {
            return Ok(());
        }
        let key = KEYS[self.random.rand_range(0..KEYS.len() as u32) as usize];
        self.engine().keyboard.held = Some(key);
        self.call(ui::key_event(key, true))?;
        if let Some(character) = keys::character_event(key) {
            self.call(ui::key_event(character, true))?;
        }
        self.engine().keyboard.held = None;
        self.call(ui::key_event(key, false)).map(drop)
    }

    fn engine(&mut self) -> &mut Engine {
        self.instance.state_mut()
    }

    fn call(&mut self, call: ExportCall) -> Served<i32> {
        engine::call(&mut self.instance, call)
    }
}
