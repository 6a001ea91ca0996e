//! The command buffer, and the console commands that games rely on an engine for.

use super::cvars::{CvarTable, Flags, leading_integer};
use super::{Engine, LevelChange, cut, drop_client, refused};
use bstr::{BString, ByteSlice};
use qvm_collision::TokenCursor;
use qvm_filesystem::{Filesystem, OpenMode};
use qvm_syscalls::services::{Commands, Served};
use qvm_syscalls::{Guest, Text, abi::ClientNumber, exports::qagame};
use std::collections::VecDeque;

/// Text that would overfill the buffer is dropped, as in the engines.
const MAX_QUEUED_BYTES: usize = 128 << 10;
const MAX_LINE_BYTES: usize = 1023;

/// Commands can queue commands, so each frame runs only this many.
pub const MAX_COMMANDS_PER_FRAME: usize = 1024;

/// The console commands that wait to be run.
#[derive(Debug, Default)]
pub struct CommandBuffer {
    queued: VecDeque<u8>,
    frames_to_wait: u32,
    /// The words of the command being run.
    pub words: Vec<BString>,
}

impl CommandBuffer {
    /// Queues text last, if it fits.
    pub fn append(&mut self, text: &[u8]) {
        if self.queued.len() + text.len() <= MAX_QUEUED_BYTES {
            self.queued.extend(text);
        }
    }

    /// Queues a line first, if it fits.
    pub fn insert(&mut self, text: &[u8]) {
        if self.queued.len() + text.len() < MAX_QUEUED_BYTES {
            self.queued.extend(text.iter().chain(b"\n"));
            self.queued.rotate_right(text.len() + 1);
        }
    }

    /// Makes a line the command that the argc and argv traps read.
    pub fn begin(&mut self, line: &[u8]) {
        let (line, mut cursor) = (cut(line, MAX_LINE_BYTES), TokenCursor::default());
        self.words = std::iter::from_fn(|| cursor.next_token(line).map(BString::from)).collect();
    }

    /// One word of the command being run, or nothing if there is no such word.
    pub fn word(&self, index: i32) -> &[u8] {
        let found = usize::try_from(index)
            .ok()
            .and_then(|index| self.words.get(index));
        found.map_or(&[], |found| found)
    }

    /// Runs the present command if servers and clients both have it, and says whether it did.
    pub fn run_common(&mut self, cvars: &mut CvarTable, files: &mut Filesystem) -> Served<bool> {
        let words = self.words.clone();
        let Some((name, arguments)) = words.split_first() else {
            return Ok(true);
        };
        match (&name.to_ascii_lowercase()[..], arguments) {
            (set @ (b"set" | b"seta" | b"sets"), [cvar, value @ ..]) if !value.is_empty() => {
                let flags = if set == b"sets" {
                    Flags::SERVER_INFO
                } else {
                    Flags::NONE
                };
                cvars.request(cvar, &bstr::join(" ", value), flags)?;
            }
            (b"vstr", [cvar]) => self.insert(cvars.value(cvar).unwrap_or_default()),
            (b"exec", [script]) => self.insert(&read_script(files, script).unwrap_or_default()),
            (b"wait", frames) => {
                let frames = frames.first().map_or(1, |frames| leading_integer(frames));
                self.frames_to_wait = frames.try_into().unwrap_or(1);
            }
            (cvar, value) if cvars.value(cvar).is_some() => {
                if !value.is_empty() {
                    cvars.request(cvar, &bstr::join(" ", value), Flags::NONE)?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Whether a `wait` holds up the queue, which then has one frame less to wait.
    pub fn sits_out_frame(&mut self) -> bool {
        let is_waiting = self.frames_to_wait > 0;
        self.frames_to_wait = self.frames_to_wait.saturating_sub(1);
        is_waiting
    }

    /// A command ends with its line, or at a semicolon outside quotes and comments.
    pub fn next_line(&mut self) -> Option<Vec<u8>> {
        self.queued.front()?;
        let (mut line, mut quoted, mut comment) = (Vec::new(), false, false);
        while let Some(byte) = self.queued.pop_front() {
            match byte {
                b'\n' | b'\r' => break,
                b';' if !quoted && !comment => break,
                b'"' => quoted = !quoted,
                b'/' if !quoted && line.last() == Some(&b'/') => comment = true,
                _ => {}
            }
            line.push(byte);
        }
        Some(line)
    }
}

/// Runs one frame's share of the queue.
pub(crate) fn run_queued_commands(guest: &mut dyn Guest<Engine>) -> Served {
    for _ in 0..MAX_COMMANDS_PER_FRAME {
        let engine = guest.service();
        if engine.commands.sits_out_frame() || engine.level_change.is_some() {
            break;
        }
        let Some(line) = engine.commands.next_line() else {
            break;
        };
        run_command(guest, &line)?;
    }
    Ok(())
}

fn run_command(guest: &mut dyn Guest<Engine>, line: &[u8]) -> Served {
    let engine = guest.service();
    engine.commands.begin(line);
    let words = engine.commands.words.clone();
    let Some((name, arguments)) = words.split_first() else {
        return Ok(());
    };
    match (&name.to_ascii_lowercase()[..], arguments) {
        (b"map_restart", _) => engine.level_change = Some(LevelChange::Restart),
        (command @ (b"map" | b"devmap" | b"spmap" | b"spdevmap"), [map, ..]) => {
            engine.level_change = Some(LevelChange::Map {
                name: map.to_string(),
                cheats: command.ends_with(b"devmap"),
                single_player: command.starts_with(b"sp"),
            });
        }
        (b"clientkick" | b"kicknum", [number]) => {
            let client = number.to_str().ok().and_then(|number| number.parse().ok());
            drop_client(
                guest,
                client.map_or(ClientNumber::NONE, ClientNumber),
                b"was kicked",
            )?;
        }
        _ => {
            let files = &mut engine.assets.files;
            if !engine.commands.run_common(&mut engine.cvars, files)? {
                guest.call(qagame::console_command())?;
            }
        }
    }
    Ok(())
}

/// A script that is missing, or too long for the buffer, does nothing.
fn read_script(files: &mut Filesystem, name: &[u8]) -> Option<Vec<u8>> {
    let has_extension = name.rsplit_str("/").next()?.contains(&b'.');
    let name = [name, if has_extension { b"" } else { b".cfg" }].concat();
    let stored = files.stored_name(&name.to_str_lossy());
    let name = stored.map_or(name, String::into_bytes);
    let (handle, length) = files.open(name, OpenMode::Read).ok()?;
    let text = usize::try_from(length)
        .ok()
        .filter(|&n| n < MAX_QUEUED_BYTES)
        .and_then(|length| {
            let mut text = vec![0; length];
            files.read(handle, &mut text).ok().map(|_| text)
        });
    files.close(handle).ok()?;
    text
}

impl Commands for Engine {
    fn argument_count(&mut self) -> Served<i32> {
        Ok(self.commands.words.len() as i32)
    }

    fn argument(&mut self, index: i32, word: &mut Text) -> Served {
        word.set(self.commands.word(index));
        Ok(())
    }

    fn execute(guest: &mut dyn Guest<Self>, when: i32, text: &Text) -> Served {
        match when {
            0 if text.is_empty() => run_queued_commands(guest)?,
            0 => run_command(guest, text)?,
            1 => guest.service().commands.insert(text),
            2 => guest.service().commands.append(text),
            _ => return Err(refused(format!("a command cannot be run at time {when}"))),
        }
        Ok(())
    }
}
