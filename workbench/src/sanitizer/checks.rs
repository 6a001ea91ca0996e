//! Makes the checks, and reports each site that fails one once.

use super::access::{Access, Judge, name_of};
use super::finding::{Finding, FindingKind};
use super::globals::Globals;
use super::value::Shadow;
use qvm_core::{Address, Backtrace, InstructionIndex};
use qvm_runtime::Step;
use std::collections::HashSet;
use std::fmt;
use std::ops::ControlFlow::{self, Continue};

pub(super) type Listener = Box<dyn FnMut(&Finding) -> ControlFlow<()> + Send>;

/// The instruction that is being checked.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub step: Step<'a>,
    pub at: InstructionIndex,
    pub stack_pointer: Address,
}

impl<'a> Site<'a> {
    #[inline(always)]
    fn judge(self, globals: &'a Globals) -> Judge<'a> {
        Judge {
            globals,
            program: self.step.program(),
            stack_pointer: self.stack_pointer,
        }
    }
}

pub(super) struct Checks {
    pub globals: Globals,
    listener: Listener,
    pub reported: HashSet<(FindingKind, InstructionIndex)>,
    /// Whether each instruction has ever stayed within a guessed global.
    has_been_inside: Vec<bool>,
}

impl Checks {
    pub fn new(globals: Globals, instructions: usize, listener: Listener) -> Self {
        Self {
            globals,
            listener,
            reported: HashSet::new(),
            has_been_inside: vec![false; instructions],
        }
    }

    #[cold]
    fn report(&mut self, site: Site<'_>, kind: FindingKind, message: String) -> ControlFlow<()> {
        (self.listener)(&Finding {
            kind,
            message,
            backtrace: site.step.backtrace(),
        })
    }

    /// `what` must not depend on anything that was never written.
    pub fn defined(
        &mut self,
        site: Site<'_>,
        shadow: Shadow,
        what: impl fmt::Display,
    ) -> ControlFlow<()> {
        if !shadow.is_undefined() {
            return Continue(());
        }
        // One bad read may decide many branches.
        let kind = FindingKind::Uninitialised;
        let first_read = shadow.first_read.unwrap_or(site.at);
        if !self.reported.insert((kind, first_read)) {
            return Continue(());
        }
        let mut reader = Backtrace::default();
        reader.push(site.step.program(), first_read);
        let place = self.globals.symbols().place(reader.frames()[0]);
        let message = format!("{what} depends on a local that was never written, read in {place}");
        self.report(site, kind, message)
    }

    #[inline(always)]
    pub fn access(&mut self, site: Site<'_>, access: Access<'_>) -> ControlFlow<()> {
        let has_been_inside = &mut self.has_been_inside[site.at.index()];
        let is_sound = !access.pointer.shadow.is_undefined()
            && (site.judge(&self.globals).problem(access, has_been_inside)).is_none();
        if is_sound {
            return Continue(());
        }
        self.report_access(site, access)
    }

    #[cold]
    #[inline(never)]
    fn report_access(&mut self, site: Site<'_>, access: Access<'_>) -> ControlFlow<()> {
        if access.pointer.shadow.is_undefined() {
            let what = format_args!("the address of {access}");
            return self.defined(site, access.pointer.shadow, what);
        }
        let judge = site.judge(&self.globals);
        let has_been_inside = &mut self.has_been_inside[site.at.index()];
        let Some(problem) = judge.problem(access, has_been_inside) else {
            return Continue(());
        };
        let kind = problem.kind();
        if !self.reported.insert((kind, site.at)) {
            return Continue(());
        }
        let message = judge.describe(access, problem);
        self.report(site, kind, message)
    }

    /// A new frame of this size must fit above the globals.
    pub fn frame_fits(&mut self, site: Site<'_>, size: u32) -> ControlFlow<()> {
        let floor = site.step.program().stack_floor().0;
        let room = site.stack_pointer.0.saturating_sub(floor);
        let kind = FindingKind::StackOverflow;
        if size <= room || !self.reported.insert((kind, site.at)) {
            return Continue(());
        }
        let last = self.globals.last_before(floor.saturating_sub(1));
        let last = last.map(|global| format!(", of which the last is {}", name_of(global)));
        let (excess, last) = (size - room, last.unwrap_or_default());
        let message = format!("the stack grows {excess} bytes into the globals{last}");
        self.report(site, kind, message)
    }
}
