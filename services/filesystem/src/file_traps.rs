//! The file traps: open, read, write, seek and close.

use std::io::{Seek, SeekFrom, Write};

use crate::config::game_folder;
use crate::error::check_limit;
use crate::handle_table::{Access, OpenFile, Output};
use crate::open_file::lock;
use crate::{Dialect, Error, Filesystem, Handle, OpenMode, SeekOrigin, folder};

impl Filesystem {
    /// Opens a file, giving its handle and the trap's result: the length when reading, else 0.
    /// For any error the trap gives handle 0 and the result -1.
    pub fn open(&mut self, name: impl AsRef<[u8]>, mode: OpenMode) -> Result<(Handle, i32), Error> {
        let (name, limits) = (name.as_ref(), self.config.limits);
        // A write that finds no free handle must not have emptied the file first.
        let index = self.handles.vacancy(limits.handles)?;
        let (length, access) = if mode == OpenMode::Read {
            let contents = self.open_contents(name)?;
            if contents.is_packed() {
                let total = self.handles.open_member_bytes() + contents.size();
                check_limit(total, limits.open_member_bytes, "bytes in open pak members")?;
            }
            (contents.size() as i32, Access::Read(contents.into()))
        } else {
            (
                0,
                Access::Write(self.open_output(name, mode == OpenMode::Append)?.into()),
            )
        };
        let position = match &access {
            Access::Read(_) => 0,
            Access::Write(output) => output.size()?,
        };
        self.handles.slots[index] = Some(OpenFile { position, access });
        Ok((Handle(index as i32 + 1), length))
    }

    /// Fills as much of `buffer` as the file has left, and returns how much.
    /// The rest of the buffer is untouched.
    pub fn read(&mut self, handle: Handle, buffer: &mut [u8]) -> Result<usize, Error> {
        let OpenFile {
            position,
            access: Access::Read(contents),
        } = self.handles.file(handle)?
        else {
            return Err(Error::WrongMode {
                handle,
                wanted: "reading",
            });
        };
        let count = contents.read_at(*position, buffer)?;
        *position += count as u64;
        Ok(count)
    }

    /// Writes all of `bytes`, or none of them if that would pass the limit.
    pub fn write(&mut self, handle: Handle, bytes: &[u8]) -> Result<(), Error> {
        let written = self.handles.written_bytes;
        let OpenFile {
            position,
            access: Access::Write(output),
        } = self.handles.file(handle)?
        else {
            return Err(Error::WrongMode {
                handle,
                wanted: "writing",
            });
        };
        if bytes.is_empty() {
            return Ok(());
        }
        let size = output.size()?;
        let start = if output.append { size } else { *position };
        let written = written.saturating_add(start.saturating_sub(size) + bytes.len() as u64);
        check_limit(written, self.config.limits.written_bytes, "bytes written")?;

        let mut file = lock(&output.file);
        let sought = file.seek(SeekFrom::Start(start));
        let result = sought
            .and_then(|_| file.write_all(bytes))
            .map_err(Error::io(&output.path));
        drop(file);
        if result.is_ok() {
            *position = start + bytes.len() as u64;
        }
        self.handles.written_bytes = written;
        result
    }

    /// Moves the position, alike in a member and in a loose file, and gives the trap's result:
    /// `offset` for a member, 0 for a loose file, and -1 if the position would be negative.
    ///
    /// In `urt`, a relative seek in a file open for reading moves twice.
    pub fn seek(&mut self, handle: Handle, offset: i32, origin: SeekOrigin) -> Result<i32, Error> {
        let OpenFile { position, access } = self.handles.file(handle)?;
        let (size, result, repeats) = match access {
            Access::Read(contents) => (
                contents.size(),
                if contents.is_packed() { offset } else { 0 },
                if self.config.dialect == Dialect::Urt {
                    2
                } else {
                    1
                },
            ),
            Access::Write(output) => (output.size()?, 0, 1),
        };
        for _ in 0..repeats {
            let base = match origin {
                SeekOrigin::Current => *position,
                SeekOrigin::End => size,
                SeekOrigin::Start => 0,
            };
            match u64::try_from(base.cast_signed().wrapping_add(offset.into())) {
                Ok(target) => *position = target,
                Err(_) => return Ok(-1),
            }
        }
        Ok(result)
    }

    /// Closes a file, so that its number can be used again.
    pub fn close(&mut self, handle: Handle) -> Result<(), Error> {
        let closed = self.handles.slot(handle).and_then(Option::take);
        closed.map(drop).ok_or(Error::BadHandle(handle))
    }

    /// Closes every file, as when a module is unloaded.
    pub fn close_all(&mut self) {
        self.handles.slots.clear();
    }

    fn open_output(&mut self, name: &[u8], append: bool) -> Result<Output, Error> {
        let Some(home) = &self.config.home else {
            return Err(Error::refused(name, "there is no home folder to write in"));
        };
        let (path, file) = folder::create(
            &game_folder(home, self.config.games()[0])?,
            name,
            append,
            &mut self.handles.created_files,
            self.config.limits.created_files,
        )?;
        let file = file.into();
        Ok(Output { path, file, append })
    }
}
