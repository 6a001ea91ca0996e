//! Makes a case shorter and plainer, for as long as it keeps some property.

use crate::case::{self, Case, Line, Message};
use std::time::{Duration, Instant};

pub(crate) struct Shrinker<F> {
    pub case: Case,
    /// Gives the lines of a case that were taken, if it has the property.
    test: F,
    deadline: Instant,
}

impl<F: FnMut(&[Line]) -> Option<Case>> Shrinker<F> {
    pub fn new(case: Case, time: Duration, test: F) -> Self {
        Self {
            case,
            test,
            deadline: Instant::now() + time,
        }
    }

    fn attempt(&mut self, case: &[Line]) -> bool {
        if Instant::now() > self.deadline || !case::is_scenario(case) || case == self.case {
            return false;
        }
        let shrunk = (self.test)(case);
        shrunk.map(|shrunk| self.case = shrunk).is_some()
    }

    /// Drops runs of lines, but none of the first `kept`.
    pub fn drop_lines(&mut self, kept: usize) {
        let mut length = self.case.len().saturating_sub(kept);
        while length > 1 {
            length = length.div_ceil(2);
            let mut start = kept;
            while start < self.case.len() {
                let end = self.case.len().min(start + length);
                if !self.attempt(&[&self.case[..start], &self.case[end..]].concat()) {
                    start = end;
                }
            }
        }
    }

    /// Makes each wait the shortest that will do, in all lines but the first `kept`.
    pub fn shorten_waits(&mut self, kept: usize) {
        for at in kept..self.case.len() {
            let mut case = self.case.clone();
            let Some(wait) = case.get(at).filter(|it| it.starts_with("wait ")).cloned() else {
                continue;
            };
            for shorter in case::WAITS.into_iter().take_while(|&it| it != &*wait) {
                case[at] = shorter.into();
                if self.attempt(&case) {
                    break;
                }
            }
        }
    }

    /// Drops and shortens words, in all lines but the first `kept`.
    pub fn shorten_messages(&mut self, kept: usize) {
        for at in kept..self.case.len() {
            let words = |message: &Message| message.words.len();
            self.bisect(at, words, |message, count| message.words.truncate(count));
            for word in 1..self.message(at).map_or(0, |it| it.words.len()) {
                let length = |message: &Message| message.words.get(word).map_or(0, String::len);
                self.bisect(at, length, |message, length| {
                    let word = &mut message.words[word];
                    word.truncate(word.floor_char_boundary(length));
                });
            }
        }
    }

    fn message(&self, at: usize) -> Option<Message> {
        Message::parse(self.case.get(at)?)
    }

    /// Finds the least size, from 1 on, that a message can be cut to.
    fn bisect(
        &mut self,
        at: usize,
        size: impl Fn(&Message) -> usize,
        cut: impl Fn(&mut Message, usize),
    ) {
        let (mut too_small, mut enough) = (0, usize::MAX);
        while let Some(mut message) = self.message(at) {
            enough = enough.min(size(&message));
            if too_small + 1 >= enough {
                return;
            }
            let middle = too_small.midpoint(enough);
            cut(&mut message, middle);
            if self.attempt(&case::with_message(&self.case, at, &message)) {
                enough = middle;
            } else {
                too_small = middle;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_property_needs_is_left() {
        let long = format!("command Ann say {} more words", "x".repeat(500));
        let lines = ["connect Ann", "wait 5s", "connect Bob", &long, "wait 1s"];
        let test = |case: &[Line]| {
            let is_long = |line: &Line| line.contains(&"x".repeat(33));
            (&*case[0] == "connect Ann" && case.iter().any(is_long)).then(|| case.to_vec())
        };
        let mut shrinker = Shrinker::new(
            lines.map(Line::from).into(),
            Duration::from_secs(3600),
            test,
        );
        shrinker.drop_lines(0);
        shrinker.shorten_messages(0);
        let least = format!("command Ann say {}", "x".repeat(33));
        assert_eq!(shrinker.case, ["connect Ann", &least].map(Line::from));
    }
}
