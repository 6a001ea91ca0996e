//! The output that expectations look at.

use super::error::shown;
use bstr::ByteSlice;

/// Far more than a game says between two expectations.
const MAX_BYTES: usize = 1 << 20;

const MAX_SHOWN_LINES: usize = 20;

/// Parts one server command from the next. No text from a module can hold it.
const END_OF_COMMAND: u8 = 0;

/// A stretch of the console, or of one player's server commands.
#[derive(Clone, Debug, Default)]
pub(super) struct Transcript {
    text: Vec<u8>,
    /// Whether some of it was lost, so that nothing can be said to be absent.
    pub is_incomplete: bool,
}

impl Transcript {
    pub fn print(&mut self, text: &[u8]) {
        if self.is_incomplete || self.text.len() + text.len() > MAX_BYTES {
            self.is_incomplete = true;
        } else {
            self.text.extend(text);
        }
    }

    pub fn add_command(&mut self, command: &[u8]) {
        self.print(command);
        self.print(&[END_OF_COMMAND]);
    }

    /// Whether it holds the text, or with none, anything at all.
    pub fn holds(&self, sought: Option<&str>) -> bool {
        sought.map_or(!self.text.is_empty(), |text| self.text.contains_str(text))
    }

    /// Its last lines or commands, indented, each after a line break. With `sought`, only those
    /// that hold that text.
    pub fn excerpt(&self, sought: Option<&str>) -> String {
        let has_commands = self.text.contains(&END_OF_COMMAND);
        let end = if has_commands { END_OF_COMMAND } else { b'\n' };
        let lines = self.text.split(|&byte| byte == end);
        let is_shown =
            |line: &&[u8]| !line.is_empty() && sought.is_none_or(|text| line.contains_str(text));
        let lines = Vec::from_iter(lines.filter(is_shown));
        let left_out = lines.len().saturating_sub(MAX_SHOWN_LINES);
        let mut excerpt = String::new();
        if left_out > 0 {
            excerpt += &format!("\n  ({left_out} earlier lines)");
        }
        for line in &lines[left_out..] {
            excerpt += &format!("\n  | {}", shown(line));
        }
        excerpt
    }
}
