//! The file traps.

use super::refused;
use crate::description::Rule;
use crate::services::{Files, Served};
use crate::{Description, List, abi::FileHandle};
use bstr::BStr;
use qvm_filesystem::{Error, Filesystem, Handle, OpenMode, SeekOrigin};

const CHUNK_BYTES: usize = 4096;

/// A file that is missing or forbidden fails to open, and passing a limit is a fault. Handle 0,
/// which a failed open gives, reads and writes nothing.
impl Files for Filesystem {
    fn open(&mut self, name: &BStr, file: Option<&mut FileHandle>, mode: i32) -> Served<i32> {
        let mode =
            OpenMode::from_raw(mode).ok_or_else(|| refused(format!("no file mode is {mode}")))?;
        let Some(file) = file else {
            return Ok(if mode == OpenMode::Read {
                self.probe(name)
            } else {
                -1
            });
        };
        let (handle, length) = match Filesystem::open(self, name, mode) {
            Ok(opened) => opened,
            Err(error @ (Error::Limit { .. } | Error::TooLarge { .. })) => {
                return Err(refused(error));
            }
            Err(_) => (Handle(0), -1),
        };
        *file = FileHandle(handle.0);
        Ok(length)
    }

    fn read(&mut self, buffer: &mut List<u8>, file: FileHandle) -> Served {
        let mut chunk = [0; CHUNK_BYTES];
        while buffer.room() > 0 {
            let wanted = &mut chunk[..buffer.room().min(CHUNK_BYTES)];
            let count = Filesystem::read(self, Handle(file.0), wanted).map_err(refused)?;
            if buffer.extend_from_slice(&wanted[..count]) < wanted.len() {
                break;
            }
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8], file: FileHandle) -> Served {
        if file.0 == 0 {
            Ok(())
        } else {
            Filesystem::write(self, Handle(file.0), bytes).map_err(refused)
        }
    }

    fn close(&mut self, file: FileHandle) -> Served {
        // The engines let a module close a file twice.
        Filesystem::close(self, Handle(file.0)).ok();
        Ok(())
    }

    fn list(
        &mut self,
        folder: &BStr,
        extension: Option<&BStr>,
        names: &mut List<u8>,
    ) -> Served<i32> {
        let listing = Filesystem::list(self, folder, extension.unwrap_or_default());
        let whole = listing.names().map(|name| name.len() + 1).sum::<usize>() + 2;
        let mut bytes = vec![0; whole.min(names.room())];
        let count = listing.write_to(&mut bytes);
        let used: usize = listing.names().take(count).map(|name| name.len() + 1).sum();
        names.extend_from_slice(&bytes[..used.max(1).min(bytes.len())]);
        Ok(count as i32)
    }

    fn seek(&mut self, file: FileHandle, offset: i32, origin: i32) -> Served<i32> {
        let origin = SeekOrigin::from_raw(origin)
            .ok_or_else(|| refused(format!("no seek origin is {origin}")))?;
        if file.0 == 0 {
            Ok(-1)
        } else {
            Filesystem::seek(self, Handle(file.0), offset, origin).map_err(refused)
        }
    }
}

impl From<Description> for qvm_filesystem::Dialect {
    fn from(description: Description) -> Self {
        match description.rules().files {
            Rule::Q3 => Self::Q3,
            Rule::Urt => Self::Urt,
        }
    }
}
