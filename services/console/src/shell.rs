//! The commands that servers and clients both have.

use crate::numbers::leading_integer;
use crate::{Command, CommandBuffer, Cvar, CvarFlags, CvarTable, Request};
use bstr::{BString, ByteSlice};

/// What came of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// It was run. Holds what it has to print, which is mostly nothing.
    Done(BString),
    /// It could not be run. Holds why, with no line end.
    Failed(BString),
    /// It is for the engine or the module to run.
    Unknown,
}

impl Reply {
    /// It was run, and prints nothing.
    pub const SILENT: Self = Self::Done(BString::new(Vec::new()));

    /// It was run, and prints these pieces as one line.
    pub fn line(pieces: &[&[u8]]) -> Self {
        Self::Done([&pieces.concat(), &b"\n"[..]].concat().into())
    }

    /// It failed, for the reason that these pieces make.
    pub fn failed(pieces: &[&[u8]]) -> Self {
        Self::Failed(pieces.concat().into())
    }
}

/// An engine's cvars and commands.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    /// The console variables.
    pub cvars: CvarTable,
    /// The commands that wait.
    pub buffer: CommandBuffer,
    /// The command being run, whether it is the console's, a player's or a server's.
    pub command: Command,
}

impl Shell {
    /// Makes the next line of the buffer the command. False ends a frame's commands.
    pub fn take_command(&mut self) -> bool {
        let line = self.buffer.next_line();
        line.map(|line| self.command = Command::parse(line))
            .is_some()
    }

    /// Runs the command if it is `set`, `seta`, `sets`, `setu`, `reset`, `unset`, `toggle`,
    /// `print`, `vstr`, `exec`, `execq`, `echo`, `wait` or a cvar's name.
    ///
    /// `read_script` gives the contents of a file, if there is one.
    pub fn run(&mut self, read_script: impl FnOnce(&[u8]) -> Option<Vec<u8>>) -> Reply {
        let command = self.command.clone();
        let name = command.name();
        let usage = |form: &str| Reply::failed(&[b"usage: ", &name, b" ", form.as_bytes()]);
        match (&name[..], command.arguments()) {
            _ if command.words.is_empty() => Reply::SILENT,
            (b"set" | b"seta" | b"sets" | b"setu" | b"print", [cvar]) => self.show(cvar),
            (b"set" | b"seta" | b"sets" | b"setu", [cvar, ..]) => {
                let reply = self.set(cvar, &command.text_from(2));
                self.cvars.add_flags(cvar, flag_of_set(&name));
                reply
            }
            (b"set" | b"seta" | b"sets" | b"setu", []) => usage("CVAR VALUE"),
            (b"reset", [cvar]) => match self.cvars.get(cvar).cloned() {
                Some(found) => self.set(cvar, found.default_value()),
                None => Reply::SILENT,
            },
            (b"unset", [cvar]) if self.cvars.unset(cvar) => Reply::SILENT,
            (b"unset", [cvar]) => Reply::line(&[cvar, b" is not a cvar that the user has made."]),
            (b"toggle", [cvar]) if self.cvars.float(cvar) == 0.0 => self.set(cvar, b"1"),
            (b"toggle", [cvar]) => self.set(cvar, b"0"),
            (b"toggle", [cvar, values @ ..]) if values.len() > 1 => {
                let present = values.iter().position(|it| it == self.cvars.text(cvar));
                let next = present.map_or(0, |present| (present + 1) % values.len());
                self.set(cvar, &values[next])
            }
            (b"toggle", _) => usage("CVAR [VALUE VALUE...]"),
            (b"vstr", [cvar]) => {
                let text = self.cvars.text(cvar).to_owned();
                queue_script(cvar, &text, |text| self.buffer.insert(text))
            }
            (b"print" | b"reset" | b"unset" | b"vstr", _) => usage("CVAR"),
            (b"exec" | b"execq", [script]) => self.exec(script, read_script),
            (b"exec" | b"execq", _) => usage("FILE"),
            (b"echo", _) => Reply::line(&[&command.text_from(1)]),
            (b"wait", arguments) => {
                let frames = match arguments {
                    [frames] => leading_integer(frames).try_into().unwrap_or(1),
                    _ => 1,
                };
                self.buffer.wait(frames);
                Reply::SILENT
            }
            (cvar, _) if self.cvars.get(cvar).is_none() => Reply::Unknown,
            (cvar, []) => self.show(cvar),
            (_, _) => self.set(command.word(0), &command.text_from(1)),
        }
    }

    /// Sets a cvar as the console does, with its reply.
    pub fn set(&mut self, cvar: &[u8], value: &[u8]) -> Reply {
        let remark = match self.cvars.request(cvar, value) {
            Ok(Request::Granted) => return Reply::SILENT,
            Ok(Request::Latched) => " will be changed upon restarting.",
            Ok(Request::ReadOnly) => " is read only.",
            Ok(Request::WriteProtected) => " is write protected.",
            Ok(Request::CheatProtected) => " is cheat protected.",
            Err(error) => return Reply::Failed(error.to_string().into()),
        };
        Reply::line(&[cvar, remark.as_bytes()])
    }

    /// Queues a script's text last. `name` is for the reply if it cannot be.
    pub fn append_script(&mut self, name: &[u8], text: &[u8]) -> Reply {
        queue_script(name, text, |text| {
            self.buffer.append([text, b"\n"].concat())
        })
    }

    fn show(&self, name: &[u8]) -> Reply {
        match self.cvars.get(name) {
            Some(cvar) => Reply::line(&[&description(cvar)]),
            None => Reply::line(&[b"Cvar ", name, b" does not exist."]),
        }
    }

    fn exec(&mut self, name: &[u8], read: impl FnOnce(&[u8]) -> Option<Vec<u8>>) -> Reply {
        let name = config_name(name);
        match read(&name) {
            Some(text) => queue_script(&name, &text, |text| self.buffer.insert(text)),
            None => Reply::failed(&[b"couldn't exec ", &name]),
        }
    }
}

/// The file that `exec` reads for a name: with `.cfg`, unless it has an extension.
pub fn config_name(name: &[u8]) -> Vec<u8> {
    let last_part = name.rsplit_str("/").next().unwrap_or_default();
    let extension = if last_part.contains(&b'.') {
        ""
    } else {
        ".cfg"
    };
    [name, extension.as_bytes()].concat()
}

/// `queue` says whether the text fitted.
fn queue_script(name: &[u8], text: &[u8], queue: impl FnOnce(&[u8]) -> bool) -> Reply {
    if matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Reply::failed(&[name, b" is in UTF-16: save it as UTF-8"]);
    }
    // The engines take a file for a C string.
    let end = text.find_byte(0).unwrap_or(text.len());
    if queue(&text[..end]) {
        return Reply::SILENT;
    }
    let limit = format!("{} KiB", CommandBuffer::MAX_BYTES >> 10);
    Reply::failed(&[name, b" overfills the command buffer's ", limit.as_bytes()])
}

fn flag_of_set(command: &[u8]) -> CvarFlags {
    match command {
        b"seta" => CvarFlags::ARCHIVE,
        b"sets" => CvarFlags::SERVER_INFO,
        b"setu" => CvarFlags::USER_INFO,
        _ => CvarFlags::empty(),
    }
}

/// Tools that speak to a server's console read this form.
fn description(cvar: &Cvar) -> Vec<u8> {
    let mut pieces: Vec<&[u8]> = vec![b"\"", cvar.name(), b"\" is:\"", cvar.value(), b"^7\""];
    if cvar.value() == cvar.default_value() {
        pieces.push(b", the default");
    } else {
        pieces.extend([&b" default:\""[..], cvar.default_value(), b"^7\""]);
    }
    if cvar.next_value() != cvar.value() {
        pieces.extend([&b"\nlatched: \""[..], cvar.next_value(), b"\""]);
    }
    pieces.concat()
}
