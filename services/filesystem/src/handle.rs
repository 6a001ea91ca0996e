//! The numbers of the file traps.

/// The number that a module knows an open file by. Open files have numbers from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(pub i32);

/// What a file is opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenMode {
    /// Reading, from anywhere on the search path.
    Read,
    /// Writing a new or emptied file in the home folder.
    Write,
    /// Adding to the end of a file in the home folder, which is made if need be.
    Append,
}

impl OpenMode {
    /// The mode that a module means by a number. No write is buffered, so the synchronous
    /// append (3) is the plain one.
    pub fn from_raw(mode: i32) -> Option<Self> {
        match mode {
            0 => Some(Self::Read),
            1 => Some(Self::Write),
            2 | 3 => Some(Self::Append),
            _ => None,
        }
    }
}

/// What a seek's offset counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeekOrigin {
    /// The present position.
    Current,
    /// The end of the file.
    End,
    /// The start of the file.
    Start,
}

impl SeekOrigin {
    /// The origin that a module means by a number.
    pub fn from_raw(origin: i32) -> Option<Self> {
        match origin {
            0 => Some(Self::Current),
            1 => Some(Self::End),
            2 => Some(Self::Start),
            _ => None,
        }
    }
}
