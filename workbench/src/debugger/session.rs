//! The debugger's state, and how the editor's requests change it.

use super::breakpoints::{Breakpoints, Site, Wanted};
use super::conventions::Conventions;
use super::game_time::{FrameCommand, GameTime};
use super::goal::{Goal, Moment, Sought, Stride, Unit};
use super::inspect::Stopped;
use super::mail::{Inbox, Mail};
use super::stop::{BreakpointId, Stop};
use super::subject::{self, Subject};
use super::watchpoints::{self, Watchpoints};
use super::wire::{Answer, Outbox, Request, THREAD, body};
use emmy_dap_types::events::{BreakpointEventBody, ContinuedEventBody, Event};
use emmy_dap_types::requests::{
    EvaluateArguments, NextArguments, SetBreakpointsArguments, SetDataBreakpointsArguments,
    SetFunctionBreakpointsArguments, SetInstructionBreakpointsArguments,
};
use emmy_dap_types::responses::{
    ContinueResponse, EvaluateResponse, SetBreakpointsResponse, ThreadsResponse,
};
use emmy_dap_types::types::{
    Breakpoint, BreakpointEventReason, Capabilities, DataBreakpoint, DataBreakpointAccessType,
    EvaluateArgumentsContext, SteppingGranularity, Thread,
};
use qvm_runtime::Step;
use serde_json::Value;
use std::sync::Arc;

const NOT_STOPPED: &str = "the module is not stopped";

/// Where the launch request is.
pub(super) enum Launching {
    Awaited,
    /// It is answered once a module is loaded, or cannot be.
    Unanswered(Request),
    Answered,
}

pub(super) struct Session {
    inbox: Inbox,
    pub outbox: Outbox,
    pub launching: Launching,
    is_configured: bool,
    /// Whether the editor wants the command run with no stops.
    pub never_stops: bool,
    pub is_recording: bool,
    pub frame_command: Option<FrameCommand>,
    conventions: Conventions,
    subject: Option<Arc<Subject>>,
    last_id: BreakpointId,
    pub breakpoints: Breakpoints,
    pub watchpoints: Watchpoints,
    /// There is none while the guest is stopped.
    pub goal: Option<Goal>,
    /// The moment that the guest is at, or is about to reach.
    pub now: Moment,
    /// Where it last stopped.
    pub last_stop: Option<Moment>,
    /// Whether the editor wants a pause, while a search is on.
    pub is_search_cancelled: bool,
}

impl Session {
    pub fn new(inbox: Inbox, outbox: Outbox) -> Self {
        Self {
            inbox,
            outbox,
            launching: Launching::Awaited,
            is_configured: false,
            never_stops: false,
            is_recording: false,
            frame_command: None,
            conventions: Conventions::of(&Value::Null),
            subject: None,
            last_id: BreakpointId::default(),
            breakpoints: Breakpoints::default(),
            watchpoints: Watchpoints::default(),
            goal: Some(Goal::Run),
            now: Moment::default(),
            last_stop: None,
            is_search_cancelled: false,
        }
    }

    pub fn has_quit(&self) -> bool {
        matches!(self.goal, Some(Goal::Quit))
    }

    /// Serves requests until a condition holds, or the editor goes.
    pub fn serve_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !self.has_quit() && !is_done(self) {
            self.serve(self.inbox.wait(), None);
        }
    }

    /// Serves the requests that have come while the guest ran.
    pub fn serve_waiting(&mut self) {
        while let Some(mail) = self.inbox.poll() {
            self.serve(mail, None);
        }
    }

    /// Tells the editor of a stop, and serves it until it says how to go on.
    pub fn stop(&mut self, subject: &Subject, step: Step<'_>, stop: Stop) {
        self.last_stop = Some(self.now);
        if self.never_stops {
            self.goal = Some(Goal::Run);
            return;
        }
        self.goal = None;
        if let Some(description) = stop.description() {
            self.outbox.note(description);
        }
        self.outbox.event(Event::Stopped(stop.event()));
        let mut stopped = Stopped::new(subject, step, stop, self.conventions);
        while self.goal.is_none() {
            self.serve(self.inbox.wait(), Some(&mut stopped));
        }
        self.watchpoints.settle(step.memory());
    }

    /// Turns to another instance. Before the first, the editor has its turn to set breakpoints.
    pub fn load(&mut self, subject: Arc<Subject>) {
        let all = BreakpointId::default();
        for breakpoint in self
            .breakpoints
            .place(all, Some(&subject), self.conventions)
        {
            let reason = BreakpointEventReason::Changed;
            let changed = BreakpointEventBody { reason, breakpoint };
            self.outbox.event(Event::Breakpoint(changed));
        }
        self.subject = Some(subject);
        self.watchpoints.forget();
        if self.answer_launch(Ok(Value::Null)) {
            self.outbox.event(Event::Initialized);
            self.serve_until(|session| session.is_configured);
        }
    }

    /// Says whether the request was still unanswered.
    pub fn answer_launch(&mut self, answer: Answer) -> bool {
        let launching = std::mem::replace(&mut self.launching, Launching::Answered);
        let Launching::Unanswered(request) = launching else {
            return false;
        };
        self.outbox.respond(&request, answer);
        true
    }

    fn serve(&mut self, mail: Mail, stopped: Option<&mut Stopped<'_>>) {
        let Mail::Request(request) = mail else {
            self.goal = Some(Goal::Quit);
            return;
        };
        if request.command == "launch" && matches!(self.launching, Launching::Awaited) {
            self.launching = Launching::Unanswered(request);
            return;
        }
        let answer = self.answer(&request, stopped);
        self.outbox.respond(&request, answer);
    }

    fn answer(&mut self, request: &Request, stopped: Option<&mut Stopped<'_>>) -> Answer {
        match request.command.as_str() {
            "initialize" => return self.initialize(&request.arguments()?),
            "launch" => return Err("a command has been launched already".into()),
            "configurationDone" => self.is_configured = true,
            "disconnect" => self.goal = Some(Goal::Quit),
            "threads" => return threads(),
            "setBreakpoints" => return self.set_lines(request.arguments()?),
            "setFunctionBreakpoints" => return self.set_functions(request.arguments()?),
            "setInstructionBreakpoints" => return self.set_instructions(&request.arguments()?),
            "setDataBreakpoints" => return self.set_watchpoints(&request.arguments()?),
            // Every fault stops the guest.
            "setExceptionBreakpoints" => {}
            "pause" => self.pause(),
            "continue" | "next" | "stepIn" | "stepOut" | "stepBack" | "reverseContinue" => {
                return self.resume(request, stopped.ok_or(NOT_STOPPED)?.step.depth());
            }
            "evaluate" if let Some(time) = self.time_asked_for(request) => {
                stopped.ok_or(NOT_STOPPED)?;
                return self.go_to_time(time?);
            }
            command if Stopped::COMMANDS.contains(&command) => {
                return stopped.ok_or(NOT_STOPPED)?.answer(request);
            }
            command => return Err(format!("the request {command} is not supported")),
        }
        Ok(Value::Null)
    }

    fn initialize(&mut self, asked: &Value) -> Answer {
        self.conventions = Conventions::of(asked);
        body(Capabilities {
            supports_configuration_done_request: Some(true),
            supports_conditional_breakpoints: Some(true),
            supports_function_breakpoints: Some(true),
            supports_instruction_breakpoints: Some(true),
            supports_data_breakpoints: Some(true),
            supports_evaluate_for_hovers: Some(true),
            supports_step_back: Some(true),
            supports_stepping_granularity: Some(true),
            supports_exception_info_request: Some(true),
            supports_delayed_stack_trace_loading: Some(true),
            supports_read_memory_request: Some(true),
            supports_disassemble_request: Some(true),
            ..Capabilities::default()
        })
    }

    fn pause(&mut self) {
        match self.goal {
            Some(Goal::Run | Goal::Stride(_) | Goal::Time(_)) => {
                let stride = Stride::halting(Unit::Instruction, Stop::Pause);
                self.goal = Some(Goal::Stride(stride));
            }
            Some(Goal::Back(..) | Goal::Search(_)) => self.is_search_cancelled = true,
            _ => {}
        }
    }

    fn resume(&mut self, request: &Request, depth: usize) -> Answer {
        // These requests all have the same arguments, or fewer.
        let unit = match request.arguments::<NextArguments>()?.granularity {
            Some(SteppingGranularity::Instruction) => Unit::Instruction,
            _ => Unit::Line,
        };
        self.goal = Some(match (request.command.as_str(), unit) {
            ("continue", _) => Goal::Run,
            ("next", _) => Goal::Stride(Stride::over(unit, depth)),
            ("stepIn", _) => Goal::Stride(Stride::into(unit, depth)),
            ("stepOut", _) => Goal::Stride(Stride::out(unit, depth)),
            _ if !self.is_recording => {
                return Err("only a recording can go backwards: make one with --record".into());
            }
            ("stepBack", Unit::Line) => Goal::Back(Sought::Line, self.now),
            ("stepBack", Unit::Instruction) => Goal::Back(Sought::Instruction, self.now),
            _ => Goal::Back(Sought::Hit, self.now),
        });
        body(ContinueResponse {
            all_threads_continued: Some(true),
        })
    }

    /// A hover or a watch must not move the guest.
    fn time_asked_for(&self, request: &Request) -> Option<Result<GameTime, String>> {
        let asked: EvaluateArguments = request.arguments().ok()?;
        let is_typed = matches!(asked.context, None | Some(EvaluateArgumentsContext::Repl));
        GameTime::parse(&asked.expression, self.frame_command).filter(|_| is_typed)
    }

    fn go_to_time(&mut self, time: GameTime) -> Answer {
        self.goal = Some(match self.is_recording {
            true => Goal::Rewind(time),
            false => Goal::Time(time),
        });
        // If the time never comes, the end is a new stop.
        self.last_stop = None;
        self.outbox.event(Event::Continued(ContinuedEventBody {
            thread_id: THREAD,
            all_threads_continued: Some(true),
        }));
        body(EvaluateResponse::default())
    }

    fn set_lines(&mut self, asked: SetBreakpointsArguments) -> Answer {
        let path = asked.source.path.or(asked.source.name);
        let path = self.conventions.path(path.ok_or("the source has no path")?);
        let is_replaced =
            |site: &Site| matches!(site, Site::Line { path: own, .. } if *own == path);
        self.breakpoints.remove(is_replaced);
        let lines = asked.breakpoints.unwrap_or_default();
        let sites = lines.into_iter().map(|wanted| Wanted {
            site: Site::Line {
                path: path.clone(),
                line: self.conventions.line_for_compiler(wanted.line),
            },
            condition: wanted.condition,
        });
        self.add_breakpoints(sites.collect())
    }

    fn set_functions(&mut self, asked: SetFunctionBreakpointsArguments) -> Answer {
        self.breakpoints
            .remove(|site| matches!(site, Site::Function(_)));
        let sites = asked.breakpoints.into_iter().map(|wanted| Wanted {
            site: Site::Function(wanted.name),
            condition: wanted.condition,
        });
        self.add_breakpoints(sites.collect())
    }

    fn set_instructions(&mut self, asked: &SetInstructionBreakpointsArguments) -> Answer {
        let mut sites = Vec::new();
        for wanted in &asked.breakpoints {
            let base = i64::from(subject::number(&wanted.instruction_reference)?);
            let offset = wanted.offset.unwrap_or(0);
            sites.push(Wanted {
                site: Site::Instruction(base.saturating_add(offset)),
                condition: wanted.condition.clone(),
            });
        }
        self.breakpoints
            .remove(|site| matches!(site, Site::Instruction(_)));
        self.add_breakpoints(sites)
    }

    fn add_breakpoints(&mut self, sites: Vec<Wanted>) -> Answer {
        let last = self.last_id;
        for site in sites {
            self.breakpoints.add(self.last_id.advance(), site);
        }
        let subject = self.subject.as_deref();
        let breakpoints = self.breakpoints.place(last, subject, self.conventions);
        body(SetBreakpointsResponse { breakpoints })
    }

    fn set_watchpoints(&mut self, asked: &SetDataBreakpointsArguments) -> Answer {
        self.watchpoints = Watchpoints::default();
        let mut breakpoints = Vec::new();
        for wanted in &asked.breakpoints {
            let id = self.last_id.advance();
            let added = self.add_watchpoint(id, wanted);
            breakpoints.push(Breakpoint {
                id: Some(id.0),
                verified: added.is_ok(),
                message: added.err(),
                ..Breakpoint::default()
            });
        }
        body(SetBreakpointsResponse { breakpoints })
    }

    fn add_watchpoint(&mut self, id: BreakpointId, wanted: &DataBreakpoint) -> Result<(), String> {
        if !matches!(
            wanted.access_type,
            None | Some(DataBreakpointAccessType::Write)
        ) {
            return Err("only writes can be watched".into());
        }
        let region = watchpoints::region_of(&wanted.data_id)?;
        let end = u64::from(region.address.0) + u64::from(region.size);
        let subject = self.subject.as_ref();
        if subject.is_some_and(|subject| end > subject.program().memory_size().into()) {
            return Err("it is outside guest memory".into());
        }
        self.watchpoints.add(id, region);
        Ok(())
    }
}

fn threads() -> Answer {
    let thread = Thread {
        id: THREAD,
        name: "vmMain".into(),
    };
    body(ThreadsResponse {
        threads: vec![thread],
    })
}
