//! The traps that the drop-in makes for itself.

use crate::bridge::{Port, Turn, word};
use crate::kind;
use qvm_runtime::traps::abi::{FileHandle, VmCvar};
use qvm_runtime::traps::{Catalog, Description, Dialect, ModuleKind, Trap};
use qvm_runtime::{CallError, TrapNumber};
use std::ffi::{CStr, CString};

/// The engine has shut the game down from inside a trap, which will never return.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the engine ended the game")]
pub(crate) struct Ended;

/// The largest file that is read.
const MAX_FILE_BYTES: usize = 256 << 20;

/// Room for a cvar that holds a path.
const MAX_CVAR_BYTES: usize = 4096;

/// How a file is opened.
#[derive(Clone, Copy)]
pub(crate) enum FileMode {
    Read = 0,
    Write = 1,
}

pub(crate) fn is_ended(error: &CallError) -> bool {
    matches!(error, CallError::Host(error) if error.downcast_ref::<Ended>().is_some())
}

/// One service, by the name of its trap in each module that has it.
#[derive(Clone, Copy)]
pub(crate) struct Request(&'static [&'static str]);

impl Request {
    pub const ERROR: Self = Self(&["G_ERROR", "CG_ERROR", "UI_ERROR"]);
    pub const LOCATE_GAME_DATA: Self = Self(&["G_LOCATE_GAME_DATA"]);
    /// These two are made only where the dialect has them as Quake 3 does.
    pub const RUN_COMMAND: Self = Self(&["G_SEND_CONSOLE_COMMAND"]);
    pub const MEMSET: Self = Self(&["TRAP_MEMSET", "CG_MEMSET", "UI_MEMSET"]);
    const PRINT: Self = Self(&["G_PRINT", "CG_PRINT", "UI_PRINT"]);
    const COMMAND_WORD: Self = Self(&["G_ARGV", "CG_ARGV", "UI_ARGV"]);
    const REGISTER_CVAR: Self = Self(&["G_CVAR_REGISTER", "CG_CVAR_REGISTER", "UI_CVAR_REGISTER"]);
    const CVAR_INTEGER: Self = Self(&["G_CVAR_VARIABLE_INTEGER_VALUE"]);
    const CVAR_TEXT: Self = Self(&[
        "G_CVAR_VARIABLE_STRING_BUFFER",
        "CG_CVAR_VARIABLESTRINGBUFFER",
        "UI_CVAR_VARIABLESTRINGBUFFER",
    ]);
    const OPEN: Self = Self(&["G_FS_FOPEN_FILE", "CG_FS_FOPENFILE", "UI_FS_FOPENFILE"]);
    const READ: Self = Self(&["G_FS_READ", "CG_FS_READ", "UI_FS_READ"]);
    const WRITE: Self = Self(&["G_FS_WRITE", "CG_FS_WRITE", "UI_FS_WRITE"]);
    const CLOSE: Self = Self(&["G_FS_FCLOSE_FILE", "CG_FS_FCLOSEFILE", "UI_FS_FCLOSEFILE"]);

    /// Those that may be made before the dialect is known, and so by Quake 3's numbers.
    pub const EARLY: &[Self] = &[Self::ERROR, Self::PRINT, Self::CVAR_TEXT];
    /// The others that every dialect must have.
    pub const LATE: &[Self] = &[
        Self::OPEN,
        Self::READ,
        Self::CLOSE,
        Self::LOCATE_GAME_DATA,
        Self::COMMAND_WORD,
        Self::REGISTER_CVAR,
        Self::CVAR_INTEGER,
        Self::WRITE,
    ];

    /// The trap that serves it, if there is one.
    pub fn trap(self, catalog: &Catalog) -> Option<&'static Trap> {
        let serves = |trap: &&Trap| trap.standard.is_some_and(|name| self.0.contains(&name));
        catalog.iter().find(serves)
    }

    /// Whether a trap serves it with Quake 3's words. Structs may differ.
    pub fn is_as_in_quake3(self, catalog: &Catalog) -> bool {
        let words = |trap: &Trap| {
            let arguments = trap.arguments.iter();
            Vec::from_iter(arguments.map(|it| (it.name, std::mem::discriminant(&it.kind))))
        };
        let quake3 = Catalog::new(catalog.module(), Dialect::Q3);
        let own = self.trap(catalog).map(words);
        own.is_some() && own == self.trap(&quake3).map(words)
    }

    pub fn number(self, catalog: &Catalog) -> TrapNumber {
        self.trap(catalog)
            .expect("the dialect has been checked")
            .number
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

fn text_in(buffer: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(buffer).unwrap_or_default();
    text.to_string_lossy().into_owned()
}

/// The engine, as one kind of module sees it.
#[derive(Clone, Copy)]
pub(crate) struct Engine {
    pub port: Port,
    pub kind: ModuleKind,
    /// Quake 3, until `qvm_dialect` has been read.
    pub dialect: Description,
}

impl Engine {
    /// Greets an engine that is making its first call.
    pub fn meet(port: Port) -> Self {
        let kind = kind::probe(|number, arguments| {
            // SAFETY: The probe's arguments are valid. Its traps neither fail nor call the module.
            unsafe { port.trap(number, &arguments) };
        });
        Self {
            port,
            kind,
            dialect: Description::default(),
        }
    }

    pub fn catalog(self) -> Catalog {
        self.dialect.catalog(self.kind)
    }

    /// # Safety
    /// As for [`Port::trap`].
    unsafe fn send<const N: usize>(self, request: Request, arguments: &[isize; N]) -> Turn {
        if self.port.has_left() {
            return Turn::Left;
        }
        // SAFETY: The caller promises the same.
        unsafe { self.port.trap(request.number(&self.catalog()), arguments) }
    }

    /// # Safety
    /// As for [`Port::trap`].
    pub unsafe fn ask<const N: usize>(
        self,
        request: Request,
        arguments: &[isize; N],
    ) -> Result<i32, Ended> {
        // SAFETY: The caller promises the same.
        let mut turn = unsafe { self.send(request, arguments) };
        loop {
            match turn {
                Turn::Returns(result) => return Ok(result),
                Turn::Calls(command) if !command.is_shutdown(self.kind) => {
                    turn = self.port.answer(0)
                }
                Turn::Calls(_) | Turn::Left => return Err(Ended),
            }
        }
    }

    pub fn print(self, line: &str) -> Result<(), Ended> {
        let text = c_string(&format!("qvm: {line}\n"));
        // SAFETY: The trap takes one string.
        unsafe { self.ask(Request::PRINT, &[word(text.as_ptr())]) }.map(drop)
    }

    pub fn warn(self, line: &str) -> Result<(), Ended> {
        self.print(&format!("warning: {line}"))
    }

    /// Raises an engine error. The engine's next turn is to shut the game down.
    pub fn raise(self, message: &str) -> Turn {
        let text = c_string(&format!("qvm: {message}"));
        // SAFETY: The trap takes one string.
        unsafe { self.send(Request::ERROR, &[word(text.as_ptr())]) }
    }

    /// A cvar's value. It is empty if there is no such cvar.
    pub fn cvar(self, name: &CStr) -> Result<String, Ended> {
        let mut value = [0u8; MAX_CVAR_BYTES];
        let arguments = [
            word(name.as_ptr()),
            word(value.as_mut_ptr()),
            value.len() as isize,
        ];
        // SAFETY: The trap takes a string, and a buffer with its size.
        unsafe { self.ask(Request::CVAR_TEXT, &arguments) }?;
        Ok(text_in(&value))
    }

    /// The start of a word of the command that is being run. Word 0 is its name.
    pub fn command_word(self, position: isize) -> Result<String, Ended> {
        let mut text = [0u8; 32];
        let arguments = [position, word(text.as_mut_ptr()), text.len() as isize];
        // SAFETY: The trap takes a position, and a buffer with its size.
        unsafe { self.ask(Request::COMMAND_WORD, &arguments) }?;
        Ok(text_in(&text))
    }

    /// Only qagame has this.
    pub fn integer_cvar(self, name: &CStr) -> Result<i32, Ended> {
        // SAFETY: The trap takes one string.
        unsafe { self.ask(Request::CVAR_INTEGER, &[word(name.as_ptr())]) }
    }

    /// The handle by which a module's copy names a cvar.
    pub fn cvar_handle(self, name: &CStr) -> Result<i32, Ended> {
        let mut copy = VmCvar::default();
        let default = word(c"".as_ptr());
        let arguments = [word(&raw mut copy), word(name.as_ptr()), default, 0];
        // SAFETY: The trap takes a copy to fill, two strings and flags.
        unsafe { self.ask(Request::REGISTER_CVAR, &arguments) }?;
        Ok(copy.handle)
    }

    /// Whether the engine's memset trap returns its first argument.
    pub fn memset_returns_destination(self) -> Result<bool, Ended> {
        let mut bytes = [0_u16; 2];
        // An odd address is not 0 in its low half either.
        let destination = word(bytes.as_mut_ptr()) + 1;
        // SAFETY: The trap takes a buffer, a byte and the buffer's size.
        let result = unsafe { self.ask(Request::MEMSET, &[destination, 0, 1]) }?;
        Ok(result == destination as i32)
    }

    /// Puts a line at the front of the command buffer. Only qagame has this.
    pub fn insert_command(self, line: Vec<u8>) -> Result<(), Ended> {
        const INSERT: isize = 1;
        let text = CString::new(line).unwrap_or_default();
        // SAFETY: The trap takes a time and a string.
        unsafe { self.ask(Request::RUN_COMMAND, &[INSERT, word(text.as_ptr())]) }.map(drop)
    }

    /// It is 0 if there is no such file. Unlike opening it, this marks no pak as used.
    pub fn file_length(self, path: &str) -> Result<u64, Ended> {
        let path = c_string(path);
        let arguments = [word(path.as_ptr()), 0, FileMode::Read as isize];
        // SAFETY: The trap takes a string, and needs no room for a handle in this mode.
        unsafe { self.ask(Request::OPEN, &arguments) }.map(|length| length.try_into().unwrap_or(0))
    }

    /// Gives the handle and the file's length.
    pub fn open(self, path: &str, mode: FileMode) -> Result<Option<(FileHandle, usize)>, Ended> {
        let (path, mut handle) = (c_string(path), 0i32);
        let arguments = [word(path.as_ptr()), word(&raw mut handle), mode as isize];
        // SAFETY: The trap takes a string, room for an integer, and a mode.
        let length = unsafe { self.ask(Request::OPEN, &arguments) }?;
        Ok((handle > 0).then_some((FileHandle(handle), length.max(0) as usize)))
    }

    /// All of a file, if the engine finds it.
    pub fn read_file(self, path: &str) -> Result<Option<Vec<u8>>, CallError> {
        let Some((file, length)) = self.open(path, FileMode::Read)? else {
            return Ok(None);
        };
        if length > MAX_FILE_BYTES {
            self.close(file)?;
            return Err(CallError::host(format!(
                "{path} is over {MAX_FILE_BYTES} bytes"
            )));
        }
        let mut bytes = vec![0; length];
        self.read(file, &mut bytes)?;
        self.close(file)?;
        Ok(Some(bytes))
    }

    fn read(self, file: FileHandle, bytes: &mut [u8]) -> Result<(), Ended> {
        let arguments = [
            word(bytes.as_mut_ptr()),
            bytes.len() as isize,
            file.0 as isize,
        ];
        // SAFETY: The trap takes a buffer with its size, and a handle from `open`.
        unsafe { self.ask(Request::READ, &arguments) }.map(drop)
    }

    pub fn write(self, file: FileHandle, bytes: &[u8]) -> Result<(), Ended> {
        let arguments = [word(bytes.as_ptr()), bytes.len() as isize, file.0 as isize];
        // SAFETY: As in `read`.
        unsafe { self.ask(Request::WRITE, &arguments) }.map(drop)
    }

    pub fn close(self, file: FileHandle) -> Result<(), Ended> {
        // SAFETY: The trap takes a handle from `open`.
        unsafe { self.ask(Request::CLOSE, &[file.0 as isize]) }.map(drop)
    }
}

impl From<Ended> for CallError {
    fn from(ended: Ended) -> Self {
        Self::host(ended)
    }
}
