//! Standard output, standard error and output files.

use crate::editor;
use crate::stop::{self, Reason};
use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use qvm_tools::printable;
use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, process};

/// A result cannot be written. Holds the message.
#[derive(Debug)]
pub struct WriteError(String);

impl WriteError {
    fn new(to: impl Display, cause: impl Display) -> Self {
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
        unless_closed(self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush())
    }
}

/// Prints a result.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = BufWriter::new(Piped(io::stdout()));
    let written = write!(out, "{text}").and_then(|()| out.flush());
    Ok(ignore_closed(written).map_err(|error| WriteError::new("to standard output", error))?)
}

/// For what is written after a run, when there is nothing left to stop.
fn ignore_closed(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Prints the command's one JSON value. A signal may race to print another, which is dropped.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    static IS_PRINTED: AtomicBool = AtomicBool::new(false);
    if IS_PRINTED.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let json = serde_json::to_string_pretty(value)?;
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

/// A file that appears whole or not at all.
pub struct OutputFile(PathBuf);

impl OutputFile {
    /// Checks that the file can be written, so that a long run does not end in that error.
    pub fn new(path: &Path, input: &Path) -> Result<Self> {
        let file = Self(fs::canonicalize(path).unwrap_or_else(|_| path.into()));
        if file.0.is_dir() {
            return Err(WriteError::new(path.display(), "it is a folder").into());
        }
        if !file.is_stream() {
            if fs::canonicalize(input).is_ok_and(|input| input == file.0) {
                return Err(WriteError::new(path.display(), "it is the input").into());
            }
            file.temporary().map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => file.failed("its folder does not exist"),
                kind => file.failed(kind),
            })?;
        }
        Ok(file)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let written = if self.is_stream() {
            ignore_closed(fs::write(&self.0, bytes))
        } else {
            self.temporary().and_then(|mut file| {
                file.as_file_mut().write_all(bytes)?;
                Ok(file.persist(&self.0).map(drop)?)
            })
        };
        written.map_err(|error| self.failed(error))
    }

    /// Opens it to be written piece by piece, for a format that is useful when cut short.
    pub fn create(&self) -> Result<Streamed> {
        Ok(Streamed {
            file: fs::File::create(&self.0).map_err(|error| self.failed(error))?,
            path: self.0.clone(),
        })
    }

    pub fn failed(&self, cause: impl Display) -> anyhow::Error {
        WriteError::new(self.0.display(), cause).into()
    }

    /// A device or a pipe must be written to, not replaced.
    fn is_stream(&self) -> bool {
        fs::metadata(&self.0).is_ok_and(|metadata| !metadata.is_file())
    }

    fn temporary(&self) -> io::Result<tempfile::NamedTempFile> {
        let folder = self.0.parent().unwrap_or(Path::new("."));
        tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))
    }
}

/// A file that is written as a run goes. An error in writing it stops the run.
pub struct Streamed {
    file: fs::File,
    path: PathBuf,
}

impl Write for Streamed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect_err(|error| {
            if error.kind() != io::ErrorKind::Interrupted {
                let WriteError(message) = WriteError::new(self.path.display(), error);
                stop::request(Reason::Output(message));
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
