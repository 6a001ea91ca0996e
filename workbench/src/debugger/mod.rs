//! A debugger that speaks the Debug Adapter Protocol.
//!
//! The guest runs on the caller's thread, and a stop is an [`Observer`] that does not return until
//! the editor says so. So anything that runs an instance can be debugged:
//!
//! 1. [`Debugger::launch`] waits to hear what the editor wants run.
//! 2. [`Debugger::attach`] gives the observer for an instance, or [`Debugger::replay`] plays a
//!    recording in either direction.
//! 3. [`Debugger::finish`] says how the run ended.

mod breakpoints;
mod condition;
mod conventions;
mod expression;
mod frame;
mod game_time;
mod goal;
mod history;
mod inspect;
mod mail;
mod probe;
mod session;
mod stop;
mod subject;
mod values;
mod variables;
mod watchpoints;
mod wire;

use crate::Finding;
use emmy_dap_types::events::{Event, ExitedEventBody};
use emmy_dap_types::types::OutputEventCategory;
use game_time::FrameCommand;
use goal::{Goal, Stride, Unit};
use history::History;
use mail::{Inbox, Mail, Postbox};
use probe::{Pending, Probe, Shared};
use qvm_runtime::{Module, Observer, ReplayError, timeline::Timeline, traps::Catalog};
use qvm_tools::{Symbols, printable};
use serde::Deserialize;
use serde_json::Value;
use session::{Launching, Session};
use std::io::{self, Read, Write};
use std::{ops::ControlFlow, path::PathBuf, sync::Arc};
use stop::{Exception, Stop};
use subject::Subject;
use wire::Outbox;

/// What the editor wants run.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Launch {
    /// A module, a recording or a scenario.
    pub program: Option<PathBuf>,
    /// Words for the command line.
    pub args: Vec<String>,
    /// The folder to run in.
    pub cwd: Option<PathBuf>,
    /// The module's `.asm` files, or their folders.
    pub sources: Vec<PathBuf>,
    stop_on_entry: bool,
    no_debug: bool,
}

/// One editor's session. Its clones are handles to the same.
#[derive(Clone)]
pub struct Debugger {
    shared: Shared,
    outbox: Outbox,
    postbox: Postbox,
}

impl Debugger {
    /// Starts a thread that reads `input`, and calls `hung_up` when the editor disconnects or the
    /// input ends. The debugger then stops the guests that it watches; that is for any others.
    pub fn new(
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
        hung_up: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        let outbox = Outbox::new(output);
        let (inbox, postbox) = Inbox::new();
        postbox.clone().listen(input, outbox.clone(), hung_up)?;
        Ok(Self {
            shared: Shared::new(Session::new(inbox, outbox.clone())),
            outbox,
            postbox,
        })
    }

    /// Serves the editor until it asks for a launch. Gives `None` if it goes first.
    pub fn launch(&self) -> Option<Launch> {
        let session = &mut self.shared.lock().session;
        loop {
            session.serve_until(|session| !matches!(session.launching, Launching::Awaited));
            let Launching::Unanswered(request) = &session.launching else {
                return None;
            };
            match request.arguments::<Launch>() {
                Ok(launch) => {
                    session.never_stops = launch.no_debug;
                    if launch.stop_on_entry {
                        session.goal = Some(Goal::Stride(Stride::halting(Unit::Line, Stop::Entry)));
                    }
                    return Some(launch);
                }
                Err(cause) => {
                    session.answer_launch(Err(cause));
                    session.launching = Launching::Awaited;
                }
            }
        }
    }

    /// Gives the observer for an instance of a module that was loaded with
    /// [`stepping`](crate::stepping). Only the instance that was attached last may run.
    ///
    /// The first time, this waits for the editor to set its breakpoints.
    pub fn attach(&self, module: &Module, symbols: Symbols) -> impl Observer + use<> {
        self.probe(module, symbols)
    }

    /// Says what kind of module is run, so that the editor can go to a game time.
    pub fn set_catalog(&self, catalog: &Catalog) {
        self.shared.lock().session.frame_command = FrameCommand::of(catalog);
    }

    fn probe(&self, module: &Module, symbols: Symbols) -> Probe {
        let subject = Arc::new(Subject::new(module, symbols));
        self.shared.lock().session.load(Arc::clone(&subject));
        Probe::new(self.shared.clone(), subject)
    }

    /// Plays a recording until the editor goes, or goes on from its end.
    #[doc(hidden)]
    pub fn replay(&self, timeline: &mut Timeline, symbols: Symbols) -> Result<(), ReplayError> {
        self.shared.lock().session.is_recording = true;
        let probe = self.probe(timeline.module(), symbols);
        timeline.observe(probe.clone());
        let shared = &self.shared;
        History {
            shared,
            timeline,
            probe,
        }
        .play()
    }

    /// Stops at a finding of a [`Sanitizer`](crate::Sanitizer) that observes before the debugger
    /// does, and has let the call go on. `then` says whether it goes on after the stop.
    pub fn stop_at(&self, finding: &Finding, then: ControlFlow<()>) {
        let exception = Exception {
            kind: finding.kind.to_string(),
            message: finding.message.clone(),
        };
        let pending = Pending { exception, then };
        self.shared.lock().finding.get_or_insert(pending);
    }

    /// Shows the editor what would have gone to standard output.
    pub fn print(&self, text: &[u8]) {
        let text = printable(text).to_string();
        self.outbox.output(OutputEventCategory::Stdout, text);
    }

    /// Shows the editor what would have gone to standard error.
    pub fn print_message(&self, text: &[u8]) {
        let text = printable(text).to_string();
        self.outbox.output(OutputEventCategory::Stderr, text);
    }

    /// Ends the session from any thread, as if the editor had gone.
    pub fn hang_up(&self) {
        self.postbox.post(Mail::End);
    }

    /// Tells the editor how the run ended, and waits for it to go. If no module was ever attached,
    /// an `error` is the answer to its launch request.
    pub fn finish(&self, status: u8, error: Option<&str>) {
        let session = &mut self.shared.lock().session;
        let error = error.map(|error| printable(error.as_bytes()).to_string());
        session.answer_launch(error.map_or(Ok(Value::Null), Err));
        if !session.has_quit() {
            let exit_code = status.into();
            self.outbox
                .event(Event::Exited(ExitedEventBody { exit_code }));
        }
        self.outbox.event(Event::Terminated(None));
        session.serve_until(|_| false);
    }
}
