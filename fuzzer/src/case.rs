//! Cases, and the lines in which a player sends text.

use std::sync::Arc;

/// A step of a scenario.
pub(crate) type Line = Arc<str>;
pub(crate) type Case = Vec<Line>;

/// With the longest wait in each, a case still fits the hour that a scenario may take.
pub(crate) const MAX_LINES: usize = 110;
/// What a scenario's line has room for, after its verb and its player.
pub(crate) const MAX_TEXT_BYTES: usize = 1000;

pub(crate) const ONE_FRAME: &str = "wait 1 frame";
/// Long enough for flood protection, for a vote to take effect, and for one to lapse.
pub(crate) const WAITS: [&str; 6] = [
    ONE_FRAME,
    "wait 400ms",
    "wait 1100ms",
    "wait 4s",
    "wait 10s",
    "wait 31s",
];
pub(crate) const RESTART: &str = "console map_restart";

/// How each case starts, unless it comes of a user's scenario.
const OPENING: [&str; 3] = ["connect Ann", "connect Bob", "wait 2 frames"];

pub(crate) fn opening() -> Case {
    OPENING.map(Line::from).into()
}

/// How many of a case's lines are the opening.
pub(crate) fn opening_length(case: &[Line]) -> usize {
    let first = case.iter().take(OPENING.len()).map(|line| &**line);
    if first.eq(OPENING) { OPENING.len() } else { 0 }
}

/// The opening, and then this.
pub(crate) fn after_opening(line: impl Into<Line>) -> Case {
    let mut case = opening();
    case.push(line.into());
    case
}

pub(crate) fn setting(cvar: &str, value: &str) -> Line {
    format!("set {cvar} {}", quoted(value)).into()
}

/// A scenario would take a `set` in its first line for one before the level starts.
pub(crate) fn is_scenario(case: &[Line]) -> bool {
    case.first().is_some_and(|line| !line.starts_with("set "))
}

/// Text as one word of a scenario.
pub(crate) fn quoted(text: &str) -> String {
    let is_plain = |it: char| !it.is_whitespace() && !"\"'#/".contains(it);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else if text.contains('"') {
        format!("'{text}'")
    } else {
        format!("\"{text}\"")
    }
}

/// The last line in which a player sends text, and its place.
pub(crate) fn last_message(case: &[Line]) -> Option<(usize, Message)> {
    let mut lines = case.iter().enumerate().rev();
    lines.find_map(|(at, line)| Some((at, Message::parse(line)?)))
}

/// The case with a message in place of one line.
pub(crate) fn with_message(case: &[Line], at: usize, message: &Message) -> Case {
    let mut case = case.to_vec();
    case[at] = message.line();
    case
}

/// How a player's text reaches the game.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Channel {
    Command,
    Userinfo,
    Connect,
}

/// A command with its arguments, or a key of the userinfo with the words of its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Message {
    pub channel: Channel,
    pub player: String,
    /// There is at least one.
    pub words: Vec<String>,
}

impl Message {
    pub fn parse(line: &str) -> Option<Self> {
        let (verb, rest) = line.split_once(' ')?;
        let (player, text) = rest.split_once(' ')?;
        let channel = match verb {
            "command" => Channel::Command,
            "userinfo" => Channel::Userinfo,
            "connect" => Channel::Connect,
            _ => return None,
        };
        let words = if channel == Channel::Command {
            text.split(' ').map(String::from).collect()
        } else {
            let (key, value) = text.split_once('=')?;
            let value = value.trim_matches(['"', '\'']).split(' ');
            [key].into_iter().chain(value).map(String::from).collect()
        };
        Some(Self {
            channel,
            player: player.into(),
            words,
        })
    }

    /// What is too long for a line is cut off.
    pub fn line(&self) -> Line {
        let (player, mut text) = (&self.player, self.words.join(" "));
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        let verb = match self.channel {
            Channel::Command => return format!("command {player} {}", text.trim()).into(),
            Channel::Userinfo => "userinfo",
            Channel::Connect => "connect",
        };
        let (key, value) = text.split_once(' ').unwrap_or((&text, ""));
        // The engine says what a player's address is.
        let key = if key.eq_ignore_ascii_case("ip") {
            "name"
        } else {
            key
        };
        format!("{verb} {player} {key}={}", quoted(value)).into()
    }

    /// With another word in one place, or after the last.
    pub fn with_word(&self, at: usize, word: impl Into<String>) -> Self {
        let mut changed = self.clone();
        match changed.words.get_mut(at) {
            Some(place) => *place = word.into(),
            None => changed.words.push(word.into()),
        }
        changed
    }
}

/// A word of this many characters that starts as `word` does, and is still a number if that is.
pub(crate) fn resized(word: &str, length: usize) -> String {
    let filler = word.chars().last().unwrap_or('a');
    let endless = word.chars().chain(std::iter::repeat(filler));
    endless.take(length).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_written_as_it_was_read() {
        let lines = [
            "command Ann say \"a  b\"",
            "userinfo Bob name=\"a b\"",
            "connect Cy model='a\"b'",
        ];
        for line in lines {
            assert_eq!(&*Message::parse(line).unwrap().line(), line);
        }
        assert_eq!(Message::parse("connect Ann"), None);
    }

    #[test]
    fn a_long_message_fits_a_line() {
        let message = Message::parse("userinfo Bob name=x").unwrap();
        assert!(message.with_word(1, "é ".repeat(900)).line().len() <= 1023);
    }
}
