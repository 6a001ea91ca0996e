//! The client that `--cgame` adds to a match.

use crate::failure::CommandFailure;
use crate::idle::Idleness;
use crate::input::Input;
use crate::options::Execution;
use crate::session::{Role, Session};
use anyhow::Result;
use qvm_client::{Client, Menu, Report};
use qvm_runtime::{
    Backend,
    traps::{Description, ModuleKind},
};
use qvm_server::{Demo, Match, Progress};
use serde_json::json;
use std::{fmt, io::Read, path::Path};

/// The client's modules, read but not yet loaded.
pub struct ClientSessions<'a> {
    cgame: Session<'a>,
    ui: Option<Session<'a>>,
}

impl<'a> ClientSessions<'a> {
    /// Reads the client's modules.
    pub fn open(
        cgame: &'a Path,
        ui: Option<&'a Path>,
        game_dialect: Option<Description>,
        backend: Option<Backend>,
        execution: &'a Execution,
    ) -> Result<Self> {
        let open = |path, kind| {
            let role = Role {
                is_subject: kind == ModuleKind::Cgame,
                game_dialect,
                ..Role::subject(kind)
            };
            let input = Input::open(path, Some(kind))?;
            Session::new(input, role, execution, backend)
        };
        let cgame = open(cgame, ModuleKind::Cgame)?;
        let ui = ui.map(|ui| open(ui, ModuleKind::Ui));
        let ui = ui.transpose()?;
        Ok(Self { cgame, ui })
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Session<'a>> {
        [&mut self.cgame].into_iter().chain(&mut self.ui)
    }
}

pub struct Viewer<'a> {
    client: Client,
    cgame: Session<'a>,
    ui: Option<Session<'a>>,
}

impl<'a> Viewer<'a> {
    /// Loads the client's modules.
    pub fn start(sessions: ClientSessions<'a>, seed: u64, has_result: bool) -> Result<Self> {
        let ClientSessions { mut cgame, mut ui } = sessions;
        let client = Client::new(
            &cgame.input.file,
            &cgame.game_options(),
            cgame.config(has_result),
            cgame.console(),
        );
        let mut client = client.map_err(|error| cgame.explain(error.cause))?;
        if let Some(ui) = &mut ui {
            let menu = Menu::new(
                &ui.input.file,
                &ui.game_options(),
                ui.config(has_result),
                seed,
                ui.console(),
            );
            let mut menu = menu.map_err(|error| ui.explain(error.cause))?;
            ui.start(menu.instance_mut())?;
            client.set_menu(menu);
        }
        cgame.start(client.instance_mut())?;
        Ok(Self { client, cgame, ui })
    }

    pub fn watch(
        &mut self,
        game: &mut Match,
        qagame: &Session<'_>,
        progress: impl FnMut(&Progress),
    ) -> Result<qvm_server::Report> {
        let outcome = self.client.watch(game, progress);
        outcome.map_err(|error| match error.module {
            ModuleKind::Qagame => blame(qagame, error, game.instance().state().missing_files()),
            _ => self.explain(error),
        })
    }

    pub fn open_demo<R: Read>(&self, input: R) -> Result<Demo<R>> {
        let files = self.client.instance().state().files().clone();
        let demo = Demo::new(input, &self.cgame.game_options(), files);
        demo.map_err(|error| self.cgame.explain(error))
    }

    /// Returns the milliseconds that were shown.
    pub fn watch_demo(&mut self, demo: &mut Demo<impl Read>, seconds: Option<u32>) -> Result<u64> {
        let outcome = self.client.watch_demo(demo, seconds);
        outcome.map_err(|error| match error.module {
            ModuleKind::Qagame => self.cgame.explain(error.cause),
            _ => self.explain(error),
        })
    }

    pub fn dialect(&self) -> Description {
        self.cgame.dialect
    }

    fn explain(&self, error: qvm_client::Error) -> anyhow::Error {
        let (session, instance) = match self.ui.as_ref().zip(self.client.menu()) {
            Some((ui, menu)) if error.module == ModuleKind::Ui => (ui, menu.instance()),
            _ => (&self.cgame, self.client.instance()),
        };
        blame(session, error, instance.state().missing_files())
    }

    /// As [`Session::save_if_stopped`]. The client makes the calls, as its modules share cvars.
    pub fn save_if_stopped(&mut self) {
        if self.cgame.must_save()
            && let Err(error) = self.client.shut_down()
        {
            let ui = self.ui.as_ref().filter(|_| error.module == ModuleKind::Ui);
            ui.unwrap_or(&self.cgame)
                .report_failed_shutdown(error.cause);
        }
    }

    /// As [`Session::finish`].
    pub fn finish<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.cgame.finish(self.client.instance_mut(), outcome)
    }

    /// For each of its modules that has drawn nothing.
    pub fn idleness(&self) -> impl Iterator<Item = Idleness> {
        let missing = self.client.instance().state().missing_files();
        let cgame = Idleness::of_picture(&self.cgame, &self.client.report(), missing);
        let ui = self.ui.as_ref().zip(self.client.menu());
        let ui = ui.and_then(|(session, menu)| {
            let missing = menu.instance().state().missing_files();
            Idleness::of_picture(session, &menu.report(), missing)
        });
        cgame.into_iter().chain(ui)
    }

    pub fn stand_ins(&self) -> impl Iterator<Item = &str> {
        let menu = self.client.menu().map(Menu::instance);
        let instances = [self.client.instance()].into_iter().chain(menu);
        instances.flat_map(|instance| instance.state().stand_ins())
    }

    pub fn seen(&self) -> impl Iterator<Item = Seen> {
        let cgame = Seen::new(ModuleKind::Cgame, self.client.report());
        let ui = self
            .client
            .menu()
            .map(|menu| Seen::new(ModuleKind::Ui, menu.report()));
        [cgame].into_iter().chain(ui)
    }
}

/// Explains an error, and says which module's it is.
fn blame<'n>(
    session: &Session<'_>,
    error: qvm_client::Error,
    missing_files: impl Iterator<Item = &'n str>,
) -> anyhow::Error {
    let explained = session.explain(error.cause);
    match CommandFailure::with_missing_files(explained, missing_files).downcast::<CommandFailure>()
    {
        Ok(failure) => failure.in_module(error.module).into(),
        Err(other) => other,
    }
}

/// What a cgame or a ui has drawn.
pub struct Seen {
    pub kind: ModuleKind,
    report: Report,
}

impl Seen {
    pub fn new(kind: ModuleKind, report: Report) -> Self {
        Self { kind, report }
    }

    pub fn json(&self) -> serde_json::Value {
        let report = &self.report;
        json!({
            "state": format!("{:016x}", report.state),
            "frames": report.frames,
            "scene": format!("{:016x}", report.scene),
            "entities": report.entities,
            "draws": report.draws,
            "audio": format!("{:016x}", report.audio),
            "sounds": report.sounds,
        })
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report {
            state,
            frames,
            scene,
            entities,
            draws,
            sounds,
            ..
        } = self.report;
        write!(
            f,
            "{}: {frames} frames, {entities} entities, {draws} draws, {sounds} sounds; \
             scene {scene:016x}, state {state:016x}",
            self.kind
        )
    }
}
