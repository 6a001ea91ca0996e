//! How errors are worded, as text and as JSON, and which exit status they give.

use crate::instruments;
use crate::output::{self, WriteError};
use crate::stop::{self, Reason};
use qvm_runtime::traps::ModuleKind;
use qvm_runtime::{CallError, Fault, FaultKind, Mismatch};
use qvm_tools::Symbols;
use serde_json::{Value, json};
use std::fmt::{self, Display};

const ABORTED: &str = "aborted";

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
/// As in the shells, a signal's number is added to this.
const SIGNALLED: u8 = 128;

/// Wrong usage that the argument parser cannot see.
#[derive(Debug)]
pub struct Usage(pub String);

impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Why a command ended early, with what `--json` says of that.
#[derive(Debug)]
pub struct CommandFailure {
    kind: &'static str,
    pub message: String,
    backtrace: Vec<Value>,
    /// Lines for people, after the message.
    details: String,
    status: u8,
    /// The fields of the command's JSON, as far as it came.
    result: Value,
}

impl CommandFailure {
    pub fn new(kind: &'static str, message: impl Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            backtrace: Vec::new(),
            details: String::new(),
            status: FAILED,
            result: json!({}),
        }
    }

    pub fn of(error: anyhow::Error) -> Self {
        match error.downcast() {
            Ok(failure) => failure,
            Err(error) if error.is::<WriteError>() => Self::new("output", error),
            // Anything else is about a file that was given.
            Err(error) => Self::new("input", error),
        }
    }

    pub fn of_stop(reason: &Reason) -> Self {
        match reason {
            Reason::Signal(number) => Self {
                status: SIGNALLED + number,
                ..Self::new("interrupted", format!("interrupted by signal {number}"))
            },
            Reason::Timeout(limit) => {
                Self::new("timeout", format!("timeout: interrupted after {limit:?}"))
            }
            Reason::ClosedPipe => Self {
                status: 0,
                ..Self::new("closed_pipe", "the reader of a pipe has gone")
            },
            Reason::Output(message) => Self::new("output", message),
        }
    }

    /// A call that failed just now.
    pub fn of_call(error: &CallError, symbols: &Symbols) -> Self {
        if let CallError::Host(error) = error
            && let Some(mismatch) = error.downcast_ref::<Mismatch>()
        {
            return Self::of_mismatch(mismatch, symbols);
        }
        if let Some((fault, finding)) = error.fault().zip(instruments::take_finding()) {
            return Self::new("sanitizer", instruments::headline(&finding)).at(fault, symbols);
        }
        match (error.fault(), stop::reason()) {
            (Some(fault), Some(reason)) if *fault.kind() == FaultKind::Interrupted => {
                Self::of_stop(reason).at(fault, symbols)
            }
            (Some(fault), _) => Self::of_fault(fault, symbols),
            (None, Some(reason @ Reason::ClosedPipe)) => Self::of_stop(reason),
            (None, _) => Self::new("host", error),
        }
    }

    pub fn of_fault(fault: &Fault, symbols: &Symbols) -> Self {
        Self::new(fault_name(fault.kind()), fault).at(fault, symbols)
    }

    pub fn of_mismatch(mismatch: &Mismatch, symbols: &Symbols) -> Self {
        let names = symbols.functions();
        match mismatch.function.and_then(|entry| names.get(&entry)) {
            Some(name) => Self::new("mismatch", format!("{mismatch}, which is {name}")),
            None => Self::new("mismatch", mismatch),
        }
    }

    pub fn with_result(self, result: Value) -> Self {
        Self { result, ..self }
    }

    /// Gives an error the command's JSON so far. Wrong usage has none.
    pub fn with_result_of(error: anyhow::Error, result: Value) -> anyhow::Error {
        if error.is::<Usage>() {
            return error;
        }
        Self::of(error).with_result(result).into()
    }

    /// Says which of several modules it is about.
    pub fn in_module(mut self, kind: ModuleKind) -> Self {
        self.message = format!("{kind}: {}", self.message);
        self
    }

    pub fn is_about_output(&self) -> bool {
        self.kind == "output"
    }

    /// If the module gave up by itself, adds the files that it had last missed, as its own message
    /// may not name them.
    pub fn with_missing_files<'n>(
        error: anyhow::Error,
        names: impl Iterator<Item = &'n str>,
    ) -> anyhow::Error {
        let names = Vec::from_iter(names);
        match error.downcast::<Self>() {
            Ok(failure) if failure.kind == ABORTED && !names.is_empty() => {
                let hint = format!("the last files that it did not find are {names:?}");
                failure.with_hint(Some(hint)).into()
            }
            Ok(failure) => failure.into(),
            Err(other) => other,
        }
    }

    /// Adds a line that may explain it.
    pub fn with_hint(mut self, hint: Option<String>) -> Self {
        if let Some(hint) = hint {
            self.message = format!("{}\n  hint: {hint}", self.message);
        }
        self
    }

    /// Adds lines for people, after the backtrace.
    pub fn add_details(&mut self, lines: impl Display) {
        if !self.details.is_empty() {
            self.details.push('\n');
        }
        self.details += &lines.to_string();
    }

    /// Its kind, message and backtrace.
    pub fn json(&self) -> Value {
        json!({
            "kind": self.kind,
            "message": self.message,
            "backtrace": self.backtrace,
        })
    }

    /// Prints it, and returns the exit status.
    pub fn report(mut self, as_json: bool) -> u8 {
        if self.status != 0 {
            output::error(&self);
        }
        if as_json {
            self.result["error"] = self.json();
            // If standard output is what failed, that has just been said.
            let _ = output::print_json(&self.result);
        }
        self.status
    }

    fn at(self, fault: &Fault, symbols: &Symbols) -> Self {
        let backtrace = fault.backtrace();
        let details = symbols.backtrace(backtrace);
        Self {
            backtrace: instruments::backtrace_json(backtrace, symbols),
            details: details.to_string(),
            ..self
        }
    }
}

impl Display for CommandFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.details
            .lines()
            .try_for_each(|line| write!(f, "\n{line}"))
    }
}

impl std::error::Error for CommandFailure {}

/// Prints an error, and returns the exit status.
pub fn report(error: anyhow::Error, as_json: bool) -> u8 {
    if error.is::<Usage>() {
        output::error(error);
        WRONG_USAGE
    } else {
        CommandFailure::of(error).report(as_json)
    }
}

fn fault_name(kind: &FaultKind) -> &'static str {
    match kind {
        FaultKind::DivisionByZero => "division_by_zero",
        FaultKind::StackOverflow => "stack_overflow",
        FaultKind::CallDepth => "call_depth",
        FaultKind::Reentry => "reentry",
        FaultKind::BadJump(_) => "bad_jump",
        FaultKind::BadCall(_) => "bad_call",
        FaultKind::UnboundTrap(..) => "unbound_trap",
        FaultKind::BadBuffer(..) => "bad_buffer",
        FaultKind::UnterminatedString(_) => "unterminated_string",
        FaultKind::OutOfBounds(_) => "out_of_bounds",
        FaultKind::BadTrapCall(_) => "bad_trap_call",
        FaultKind::Aborted(_) => ABORTED,
        FaultKind::OutOfFuel => "out_of_fuel",
        FaultKind::Interrupted => "interrupted",
        _ => "fault",
    }
}
