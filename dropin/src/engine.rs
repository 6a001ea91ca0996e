//! The traps that the drop-in makes for itself.

use crate::bridge::{Command, Port, Turn};
use qvm_runtime::traps::abi::{ClientNumber, FileHandle};
use qvm_runtime::traps::{ModuleKind, Trap, exports::qagame};
use qvm_runtime::{CallError, TrapNumber};
use std::ffi::{CStr, CString};

/// The engine has shut the game down from inside a trap, which will never return.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the engine ended the game")]
pub(crate) struct Ended;

/// How `G_FS_FOPEN_FILE` opens a file.
#[derive(Clone, Copy)]
pub(crate) enum FileMode {
    Read = 0,
    Write = 1,
}

impl Command {
    #[inline]
    pub fn is_init(self) -> bool {
        self.number == qagame::init(0, 0, false).command()
    }

    #[inline]
    pub fn is_shutdown(self) -> bool {
        self.number == qagame::shutdown(false).command()
    }

    #[inline]
    pub fn is_from_player(self) -> bool {
        self.number == qagame::client_command(ClientNumber(0)).command()
    }

    #[inline]
    pub fn is_from_console(self) -> bool {
        self.number == qagame::console_command().command()
    }
}

pub(crate) fn is_ended(error: &CallError) -> bool {
    matches!(error, CallError::Host(error) if error.downcast_ref::<Ended>().is_some())
}

pub(crate) fn number_of(name: &str) -> TrapNumber {
    let trap = Trap::all().find(|trap| trap.module == ModuleKind::Qagame && trap.name == name);
    trap.expect("a qagame trap has this name").number
}

/// A pointer as a trap's argument.
#[inline]
pub(crate) fn word<T: ?Sized>(pointer: *const T) -> isize {
    pointer.expose_provenance().cast_signed()
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

#[derive(Clone, Copy)]
pub(crate) struct Engine(pub Port);

impl Engine {
    /// # Safety
    /// As for [`Port::trap`].
    unsafe fn send<const N: usize>(self, name: &str, arguments: &[isize; N]) -> Turn {
        if self.0.has_left() {
            return Turn::Left;
        }
        // SAFETY: The caller promises the same.
        unsafe { self.0.trap(number_of(name), arguments) }
    }

    /// # Safety
    /// As for [`Port::trap`].
    pub unsafe fn ask<const N: usize>(
        self,
        name: &str,
        arguments: &[isize; N],
    ) -> Result<i32, Ended> {
        // SAFETY: The caller promises the same.
        let mut turn = unsafe { self.send(name, arguments) };
        loop {
            match turn {
                Turn::Returns(result) => return Ok(result),
                Turn::Calls(command) if !command.is_shutdown() => turn = self.0.answer(0),
                Turn::Calls(_) | Turn::Left => return Err(Ended),
            }
        }
    }

    pub fn print(self, line: &str) -> Result<(), Ended> {
        let text = c_string(&format!("qvm: {line}\n"));
        // SAFETY: The trap takes one string.
        unsafe { self.ask("G_PRINT", &[word(text.as_ptr())]) }.map(drop)
    }

    pub fn warn(self, line: &str) -> Result<(), Ended> {
        self.print(&format!("warning: {line}"))
    }

    /// Raises an engine error. The engine's next turn is to shut the game down.
    pub fn raise(self, message: &str) -> Turn {
        let text = c_string(&format!("qvm: {message}"));
        // SAFETY: The trap takes one string.
        unsafe { self.send("G_ERROR", &[word(text.as_ptr())]) }
    }

    /// A cvar's value. It is empty if there is no such cvar.
    pub fn cvar(self, name: &CStr) -> Result<String, Ended> {
        let mut value = [0u8; 256];
        let arguments = [
            word(name.as_ptr()),
            word(value.as_mut_ptr()),
            value.len() as isize,
        ];
        // SAFETY: The trap takes a string, and a buffer with its size.
        unsafe { self.ask("G_CVAR_VARIABLE_STRING_BUFFER", &arguments) }?;
        Ok(CStr::from_bytes_until_nul(&value)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned())
    }

    /// Whether the command that is being run has this name.
    pub fn is_command(self, name: &CStr) -> Result<bool, Ended> {
        let mut word_0 = [0u8; 32];
        let arguments = [0, word(word_0.as_mut_ptr()), word_0.len() as isize];
        // SAFETY: The trap takes a position, and a buffer with its size.
        unsafe { self.ask("G_ARGV", &arguments) }?;
        let found = CStr::from_bytes_until_nul(&word_0).unwrap_or_default();
        Ok(found.to_bytes().eq_ignore_ascii_case(name.to_bytes()))
    }

    pub fn integer_cvar(self, name: &CStr) -> Result<i32, Ended> {
        // SAFETY: The trap takes one string.
        unsafe { self.ask("G_CVAR_VARIABLE_INTEGER_VALUE", &[word(name.as_ptr())]) }
    }

    /// Makes a cvar known to the console, with its default.
    pub fn register_cvar(self, name: &CStr, default: &str) -> Result<(), Ended> {
        let default = c_string(default);
        let arguments = [0, word(name.as_ptr()), word(default.as_ptr()), 0];
        // SAFETY: The trap takes a buffer that may be null, two strings and flags.
        unsafe { self.ask("G_CVAR_REGISTER", &arguments) }.map(drop)
    }

    /// Gives the handle and the file's length.
    pub fn open(self, path: &str, mode: FileMode) -> Result<Option<(FileHandle, usize)>, Ended> {
        let (path, mut handle) = (c_string(path), 0i32);
        let arguments = [word(path.as_ptr()), word(&raw mut handle), mode as isize];
        // SAFETY: The trap takes a string, room for an integer, and a mode.
        let length = unsafe { self.ask("G_FS_FOPEN_FILE", &arguments) }?;
        Ok((handle > 0).then_some((FileHandle(handle), length.max(0) as usize)))
    }

    pub fn read(self, file: FileHandle, bytes: &mut [u8]) -> Result<(), Ended> {
        let arguments = [
            word(bytes.as_mut_ptr()),
            bytes.len() as isize,
            file.0 as isize,
        ];
        // SAFETY: The trap takes a buffer with its size, and a handle from `open`.
        unsafe { self.ask("G_FS_READ", &arguments) }.map(drop)
    }

    pub fn write(self, file: FileHandle, bytes: &[u8]) -> Result<(), Ended> {
        let arguments = [word(bytes.as_ptr()), bytes.len() as isize, file.0 as isize];
        // SAFETY: As in `read`.
        unsafe { self.ask("G_FS_WRITE", &arguments) }.map(drop)
    }

    pub fn close(self, file: FileHandle) -> Result<(), Ended> {
        // SAFETY: The trap takes a handle from `open`.
        unsafe { self.ask("G_FS_FCLOSE_FILE", &[file.0 as isize]) }.map(drop)
    }
}

impl From<Ended> for CallError {
    fn from(ended: Ended) -> Self {
        Self::host(ended)
    }
}
