//! Decides, at each instruction, whether the guest stops.

use super::condition::Condition;
use super::expression::Names;
use super::frame::Frame;
use super::goal::{Goal, Here, Stride, Unit};
use super::session::Session;
use super::stop::{Exception, Stop};
use super::subject::Subject;
use qvm_core::{InstructionIndex, Opcode};
use qvm_runtime::{Observer, Step};
use qvm_tools::printable;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{error::Error, mem};

/// A finding of the sanitizer's, at the instruction that the debugger is about to see.
pub(super) struct Pending {
    pub exception: Exception,
    /// Whether the call goes on afterwards.
    pub then: ControlFlow<()>,
}

pub(super) struct State {
    pub session: Session,
    pub finding: Option<Pending>,
}

/// What the debugger shares with the observers that it has given out.
#[derive(Clone)]
pub(super) struct Shared(Arc<Mutex<State>>);

impl Shared {
    pub fn new(session: Session) -> Self {
        let finding = None;
        Self(Arc::new(Mutex::new(State { session, finding })))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The debugger's observer of one instance.
#[derive(Clone)]
pub(super) struct Probe {
    shared: Shared,
    subject: Arc<Subject>,
    /// How many calls of `vmMain` are active.
    calls: usize,
    /// The instruction that has just run, unless an outermost call is starting.
    previous: Option<InstructionIndex>,
    /// Whether the last moment was a failure. Each trap that it passes through fails in turn.
    is_failing: bool,
}

impl Probe {
    pub fn new(shared: Shared, subject: Arc<Subject>) -> Self {
        Self {
            shared,
            subject,
            calls: 0,
            previous: None,
            is_failing: false,
        }
    }

    /// Passes the only moment that a recording has of a call that was interrupted.
    pub fn pass_interruption(&mut self, step: Step<'_>) {
        let interruption = Exception {
            kind: "fault".into(),
            message: "the recorded call was interrupted here".into(),
        };
        self.previous = None;
        // There is no call to stop.
        let _ = self.pass(step, Some(interruption));
    }

    /// Passes one moment: an instruction that is about to run or, with a `fault`, has failed.
    fn pass(&mut self, step: Step<'_>, fault: Option<Exception>) -> ControlFlow<()> {
        let mut state = self.shared.lock();
        let State { session, finding } = &mut *state;
        session.serve_waiting();
        let at = step.current().at;
        let previous = self.previous.replace(at);
        let is_fault = fault.is_some();
        let here = Here {
            moment: session.now,
            depth: step.depth(),
            starts_line: !is_fault && self.subject.starts_line(at, previous),
            is_enter: step.program().nodes()[at.index()].opcode == Opcode::Enter,
        };
        let change = session
            .watchpoints
            .check(&self.subject, step.memory(), previous);
        let holds = |condition: &Condition| {
            let names = Names {
                subject: &self.subject,
                frame: Frame::new(step.program(), step.current()),
                memory: step.memory(),
            };
            condition.holds(&names).unwrap_or_else(|cause| {
                session
                    .outbox
                    .note(&format!("the breakpoint's condition fails: {cause}"));
                true
            })
        };
        let breakpoint = session
            .breakpoints
            .hit(at, previous, here.starts_line, holds)
            .filter(|_| !is_fault);
        let (exception, then) = match finding.take() {
            Some(Pending { exception, then }) => (Some(exception), then),
            None => (fault, Continue(())),
        };
        let exception = exception.map(Stop::Exception);

        let stop = match &mut session.goal {
            Some(Goal::Run) => exception.or(change).or(breakpoint),
            Some(Goal::Stride(stride)) => {
                let arrival = stride.ends(here).then(|| stride.stop.clone());
                exception.or(change).or(breakpoint).or(arrival)
            }
            Some(Goal::Time(_)) => exception,
            Some(Goal::Reach(destination)) if destination.moment == here.moment => {
                exception.or(Some(destination.stop.clone()))
            }
            Some(Goal::Search(search)) if here.moment <= search.until => {
                search.visit(here, breakpoint, change);
                None
            }
            _ => None,
        };
        if let Some(stop) = stop {
            session.stop(&self.subject, step, stop);
        }
        session.now.step += 1;
        match &session.goal {
            Some(Goal::Back(..) | Goal::Rewind(_) | Goal::Quit) => Break(()),
            Some(Goal::Search(search)) if session.now > search.until => Break(()),
            _ => then,
        }
    }
}

impl Observer for Probe {
    fn call_started(&mut self, arguments: &[i32]) {
        if self.calls == 0 {
            self.previous = None;
            let goal = &mut self.shared.lock().session.goal;
            if matches!(goal, Some(Goal::Time(time)) if time.is_reached_by(arguments)) {
                *goal = Some(Goal::Stride(Stride::halting(Unit::Line, Stop::Time)));
            }
        }
        self.calls += 1;
    }

    fn call_ended(&mut self, _result: Result<i32, &dyn Error>) {
        self.calls -= 1;
        if self.calls == 0
            && let Some(Goal::Stride(stride)) = &mut self.shared.lock().session.goal
        {
            stride.leave_call();
        }
    }

    fn step(&mut self, step: Step<'_>) -> ControlFlow<()> {
        let flow = self.pass(step, None);
        self.is_failing = flow.is_break();
        flow
    }

    fn step_failed(&mut self, step: Step<'_>, error: &dyn Error) {
        if mem::replace(&mut self.is_failing, true) {
            return;
        }
        let fault = Exception {
            kind: "fault".into(),
            message: printable(error.to_string().as_bytes()).to_string(),
        };
        // The call is ending anyway.
        let _ = self.pass(step, Some(fault));
    }
}
