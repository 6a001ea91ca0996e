//! The commands that wait to be run.

use crate::Command;
use bstr::BString;
use std::collections::VecDeque;

/// Console text that waits to be run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandBuffer {
    queued: VecDeque<u8>,
    frames_to_wait: u32,
}

/// The kind of comment that a byte is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Comment {
    None,
    ToLineEnd,
    Block,
}

impl CommandBuffer {
    /// The most that it holds. As in the engines, text that would not fit is dropped whole.
    pub const MAX_BYTES: usize = 128 << 10;

    /// Queues text last, and says whether it fitted. It needs a line end of its own.
    pub fn append(&mut self, text: impl AsRef<[u8]>) -> bool {
        let text = text.as_ref();
        let fits = self.queued.len() + text.len() <= Self::MAX_BYTES;
        if fits {
            self.queued.extend(text);
        }
        fits
    }

    /// Queues text first, with a line end, and says whether it fitted.
    pub fn insert(&mut self, text: impl AsRef<[u8]>) -> bool {
        let line = [text.as_ref(), b"\n"].concat();
        let fits = self.append(&line);
        if fits {
            self.queued.rotate_right(line.len());
        }
        fits
    }

    /// Holds up what is queued for so many frames.
    pub fn wait(&mut self, frames: u32) {
        self.frames_to_wait = frames;
    }

    /// Takes the next command's text, cut to 1,023 bytes. It ends with its line, at a semicolon
    /// outside quotes and comments, or with a `/* */` comment, which may have many lines.
    ///
    /// None ends a frame's commands: the buffer is empty, or has one frame less to wait.
    pub fn next_line(&mut self) -> Option<BString> {
        if self.frames_to_wait > 0 {
            self.frames_to_wait -= 1;
            return None;
        }
        self.queued.front()?;
        let mut line = Vec::new();
        let mut is_quoted = false;
        let mut comment = Comment::None;
        while let Some(byte) = self.queued.pop_front() {
            let next = self.queued.front().copied();
            match (byte, next, comment) {
                (b'\n' | b'\r', _, Comment::None | Comment::ToLineEnd) => break,
                (b'"', ..) => is_quoted = !is_quoted,
                _ if is_quoted => {}
                (b';', _, Comment::None) => break,
                (b'/', Some(b'/'), Comment::None) => comment = Comment::ToLineEnd,
                (b'/', Some(b'*'), Comment::None) => comment = Comment::Block,
                (b'*', Some(b'/'), Comment::Block) => {
                    self.queued.pop_front();
                    break;
                }
                _ => {}
            }
            line.push(byte);
        }
        line.truncate(Command::MAX_BYTES);
        Some(line.into())
    }
}
