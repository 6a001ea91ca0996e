//! How errors are worded, and which exit status they give.

use crate::output;
use qvm_runtime::{CallError, FaultKind, Mismatch};
use qvm_tools::Symbols;
use std::{fmt, process::ExitCode, time::Duration};

/// Wrong usage that the argument parser cannot see.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

pub fn report(error: &anyhow::Error) -> ExitCode {
    output::error(error);
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

/// A failed call, with its backtrace.
pub fn describe_call(error: &CallError, symbols: &Symbols, timeout: Option<Duration>) -> String {
    if let CallError::Host(error) = error
        && let Some(mismatch) = error.downcast_ref::<Mismatch>()
    {
        return describe_mismatch(mismatch, symbols);
    }
    let Some(fault) = error.fault() else {
        return error.to_string();
    };
    let headline = match (fault.kind(), timeout) {
        (FaultKind::Interrupted, Some(timeout)) => {
            format!("timeout: interrupted after {timeout:?}")
        }
        _ => fault.to_string(),
    };
    let backtrace = fault
        .backtrace()
        .display_with(|entry| symbols.functions().get(&entry));
    format!("{headline}\n{backtrace}").trim_end().into()
}

pub fn describe_mismatch(mismatch: &Mismatch, symbols: &Symbols) -> String {
    match mismatch
        .function
        .and_then(|entry| symbols.functions().get(&entry))
    {
        Some(name) => format!("{mismatch}, which is {name}"),
        None => mismatch.to_string(),
    }
}
