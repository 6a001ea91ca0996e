//! Standard output and standard error.

use crate::editor;
use crate::stop::{self, Reason};
use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use qvm_tools::printable;
use serde_json::Value;
use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A result cannot be written. Holds the message.
#[derive(Debug)]
pub struct WriteError(String);

impl WriteError {
    pub fn new(to: impl Display, cause: impl Display) -> Self {
        Self(format!("cannot write {to}: {cause}"))
    }
}

impl Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WriteError {}

/// A standard stream that ends the command quietly once its reader has gone, as `head` does.
/// A signal may take the reader or the terminal with it, which must not keep a game from saving.
/// Under the debugger, what is written goes to the editor instead.
pub struct Piped<W>(pub W);

fn unless_closed<T>(result: io::Result<T>) -> io::Result<T> {
    if result
        .as_ref()
        .is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        && !stop::request(Reason::ClosedPipe)
    {
        process::exit(0);
    }
    result
}

impl<W: Write> Write for Piped<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(debugger) = editor::debugger() {
            debugger.print(bytes);
            return Ok(bytes.len());
        }
        match self.0.write(bytes) {
            Err(_) if stop::lets_modules_save() => Ok(bytes.len()),
            written => unless_closed(written),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.0.flush() {
            Err(_) if stop::lets_modules_save() => Ok(()),
            flushed => unless_closed(flushed),
        }
    }
}

/// Prints a result.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = BufWriter::new(Piped(io::stdout()));
    let written = write!(out, "{text}").and_then(|()| out.flush());
    Ok(ignore_closed(written).map_err(|error| WriteError::new("to standard output", error))?)
}

/// For what is written after a run, when there is nothing left to stop.
pub fn ignore_closed(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

static IS_JSON_DONE: AtomicBool = AtomicBool::new(false);

/// Keeps even an error's JSON from standard output, which must not be written to.
pub fn withhold_json() {
    IS_JSON_DONE.store(true, Ordering::Relaxed);
}

/// The sanitizer's findings that are yet to go into a result.
fn findings() -> MutexGuard<'static, Vec<Value>> {
    static FINDINGS: Mutex<Vec<Value>> = Mutex::new(Vec::new());
    FINDINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn add_finding(finding: Value) {
    findings().push(finding);
}

pub fn take_findings() -> Vec<Value> {
    std::mem::take(&mut findings())
}

/// Prints the command's one JSON value, with any findings that have not been taken. A signal may race to print another, which is dropped.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    if IS_JSON_DONE.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let json = match take_findings() {
        none if none.is_empty() => serde_json::to_string_pretty(value)?,
        findings => {
            let mut result = serde_json::to_value(value)?;
            result["findings"] = findings.into();
            serde_json::to_string_pretty(&result)?
        }
    };
    // JSON allows DEL and the C1 controls raw, but terminals act on them.
    print(fmt::from_fn(|f| {
        for piece in json.split_inclusive(|c| ('\x7f'..='\u{9f}').contains(&c)) {
            match piece
                .char_indices()
                .next_back()
                .filter(|(_, c)| c.is_control())
            {
                Some((at, c)) => write!(f, "{}\\u{:04x}", &piece[..at], u32::from(c))?,
                None => f.write_str(piece)?,
            }
        }
        writeln!(f)
    }))
}

fn styled(colour: ColorChoice, style: Style, text: impl Display) -> impl Display {
    let style = if colour == ColorChoice::Never || editor::debugger().is_some() {
        Style::new()
    } else {
        style
    };
    fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}

/// A heading on standard output.
pub fn heading(text: impl Display) -> impl Display {
    styled(AutoStream::choice(&io::stdout()), Style::new().bold(), text)
}

/// Text that may come from a module or a file's name.
pub fn safe(text: impl Display) -> String {
    printable(text.to_string().as_bytes()).to_string()
}

/// Prints a message. There is nowhere to report a failure to do so.
pub fn note(text: impl Display) {
    write_message(&format!("{}\n", safe(text)));
}

fn write_message(text: &str) {
    match editor::debugger() {
        Some(debugger) => debugger.print_message(text.as_bytes()),
        None => drop(io::stderr().write_all(text.as_bytes())),
    }
}

fn labelled(label: &str, colour: AnsiColor, text: impl Display) {
    let label = styled(
        AutoStream::choice(&io::stderr()),
        colour.on_default().bold(),
        label,
    );
    write_message(&format!("{label} {}\n", safe(text)));
}

pub fn warn(text: impl Display) {
    labelled("warning:", AnsiColor::Yellow, text);
}

pub fn error(text: impl Display) {
    labelled("error:", AnsiColor::Red, text);
}

/// Passes a module's text to a stream: exactly, unless the stream is a terminal.
pub fn console<W: Write + IsTerminal>(stream: W) -> impl FnMut(&[u8]) -> io::Result<()> {
    let is_terminal = stream.is_terminal();
    let mut stream = Piped(stream);
    move |text| {
        if is_terminal {
            stream.write_all(printable(text).to_string().as_bytes())?;
        } else {
            stream.write_all(text)?;
        }
        stream.flush()
    }
}
