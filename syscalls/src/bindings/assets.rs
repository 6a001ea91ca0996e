//! The script traps, with the file traps that they read through.

use super::refused;
use crate::abi::{FileHandle, ScriptToken};
use crate::services::{Console, Files, Scripts, Served};
use crate::{Description, Dialect, List, Text};
use bstr::BStr;
use qvm_filesystem::Filesystem;
use qvm_scripts::Handle;
use zerocopy::FromZeros;

/// A module's files, and the scripts that it has opened among them. A clone is cheap.
#[derive(Clone, Debug)]
pub struct Assets {
    /// The search path, and the open files.
    pub files: Filesystem,
    /// The open scripts.
    pub scripts: qvm_scripts::Scripts,
}

impl Assets {
    /// These files, with no script open.
    pub fn new(files: Filesystem, dialect: impl Into<Description>) -> Self {
        let scripts = qvm_scripts::Scripts::new(dialect.into().into());
        Self { files, scripts }
    }

    /// Prints the mistakes that the module has met in its scripts since the last call.
    pub fn print_messages(&mut self, console: &mut impl Console) -> Served {
        for message in self.scripts.take_messages() {
            console.print(format!("{message}\n").as_str().into())?;
        }
        Ok(())
    }

    /// Closes every file and script, as when a module is unloaded.
    pub fn close_all(&mut self) {
        self.files.close_all();
        self.scripts.close_all();
    }
}

/// A script that cannot be read fails to load, and one that expands too far is a fault.
impl Scripts for Assets {
    fn add_global_define(&mut self, definition: &BStr) -> Served<bool> {
        Ok(self.scripts.add_global_define(definition))
    }

    fn load_source(&mut self, name: &BStr) -> Served<i32> {
        let read = |name: &[u8]| self.files.read_file(name).ok();
        let loaded = self.scripts.load(name, read);
        Ok(loaded.map_err(refused)?.map_or(0, |handle| handle.0))
    }

    fn free_source(&mut self, source: i32) -> Served<bool> {
        Ok(self.scripts.free(Handle(source)))
    }

    fn read_token(&mut self, source: i32, token: &mut ScriptToken) -> Served<bool> {
        token.zero();
        let Some(next) = self.scripts.read_token(Handle(source)) else {
            return Ok(false);
        };
        token.r#type = next.kind() as i32;
        token.subtype = next.subtype();
        token.intvalue = next.integer();
        token.floatvalue = next.float();
        token.string[..next.text().len()].copy_from_slice(next.text());
        Ok(true)
    }

    fn source_file_and_line(
        &mut self,
        source: i32,
        name: &mut Text,
        line: &mut i32,
    ) -> Served<bool> {
        let Some((file, reached)) = self.scripts.file_and_line(Handle(source)) else {
            return Ok(false);
        };
        name.set(file);
        *line = reached;
        Ok(true)
    }
}

impl Files for Assets {
    fn open(&mut self, name: &BStr, file: Option<&mut FileHandle>, mode: i32) -> Served<i32> {
        Files::open(&mut self.files, name, file, mode)
    }

    fn read(&mut self, buffer: &mut List<u8>, file: FileHandle) -> Served {
        Files::read(&mut self.files, buffer, file)
    }

    fn write(&mut self, bytes: &[u8], file: FileHandle) -> Served {
        Files::write(&mut self.files, bytes, file)
    }

    fn close(&mut self, file: FileHandle) -> Served {
        Files::close(&mut self.files, file)
    }

    fn list(
        &mut self,
        folder: &BStr,
        extension: Option<&BStr>,
        names: &mut List<u8>,
    ) -> Served<i32> {
        Files::list(&mut self.files, folder, extension, names)
    }

    fn seek(&mut self, file: FileHandle, offset: i32, origin: i32) -> Served<i32> {
        Files::seek(&mut self.files, file, offset, origin)
    }
}

impl From<Description> for qvm_scripts::Dialect {
    fn from(description: Description) -> Self {
        match description.family() {
            Dialect::TremulousGpp => Self::TremulousGpp,
            _ => Self::Q3,
        }
    }
}
