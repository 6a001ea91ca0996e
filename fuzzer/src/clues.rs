//! Learns from what a game compares a player's words with.
//!
//! Nothing is tracked through memory. If one side of a comparison equals a word of the message, its
//! value, its length or one of its characters, the other side is tried in its place.

use crate::case::{self, Channel, MAX_TEXT_BYTES, Message};
use crate::vocabulary::{as_word, is_float};
use qvm_core::{Address, InstructionIndex, Node, Opcode, Step, rules};
use std::collections::HashMap;
use std::ops::Range;

/// Only so many of a message's words are looked for.
const MAX_WORDS: usize = 6;
/// A loop gives this many clues at one branch, and a table of names this many at one call.
const MAX_AT_BRANCH: usize = 8;
const MAX_AT_CALL: usize = 512;
/// Shorter words are as long as too many other things.
const MIN_TELLING_LENGTH: usize = 3;

/// A message that may take a comparison the other way.
pub(crate) struct Clue {
    pub site: InstructionIndex,
    pub kind: ClueKind,
    pub message: Message,
    /// Which of its words is new.
    pub word: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClueKind {
    /// A string that the word was compared with.
    Word,
    /// A key that was looked up in an info string.
    Key,
    Character,
    /// A number or length at a limit. A mistake there may reach no new code.
    Limit,
}

/// Watches the step in which one message is sent.
pub(crate) struct Listener {
    message: Message,
    /// The value of each word that is a number.
    numbers: Vec<Option<i32>>,
    literals: Range<usize>,
    /// The first two arguments of the coming call.
    arguments: [u32; 2],
    counts: HashMap<InstructionIndex, usize>,
    pub clues: Vec<Clue>,
}

impl Listener {
    pub fn new(message: Message, literals: Range<usize>) -> Self {
        let words = message.words.iter().take(MAX_WORDS);
        Self {
            numbers: words.map(|word| word.parse().ok()).collect(),
            message,
            literals,
            arguments: [0; 2],
            counts: HashMap::new(),
            clues: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn step(&mut self, step: Step<'_>, node: Node) {
        if matches!(node.opcode, Opcode::Arg | Opcode::Call) || node.opcode.is_branch() {
            self.listen(step, node);
        }
    }

    fn listen(&mut self, step: Step<'_>, node: Node) {
        let (at, operands) = (step.current().at, step.current().operands);
        let nodes = step.program().nodes();
        match (node.opcode, operands) {
            (Opcode::Arg, &[.., value]) => {
                let word = (node.operand as u32).wrapping_sub(rules::FIRST_ARGUMENT) / 4;
                if let Some(argument) = self.arguments.get_mut(word as usize) {
                    *argument = value;
                }
            }
            (Opcode::Call, &[.., target]) => {
                let [a, b] = std::mem::take(&mut self.arguments);
                if target.cast_signed() >= 0 {
                    self.compare_strings(step, a, b);
                    self.compare_strings(step, b, a);
                }
            }
            (opcode, &[.., a, b]) if opcode.is_branch() => {
                if self.counts.get(&at).is_some_and(|&it| it >= MAX_AT_BRANCH) {
                    return;
                }
                let value = |bits: u32| match is_float(opcode) {
                    true => f32::from_bits(bits) as i32,
                    false => bits.cast_signed(),
                };
                let (a, b) = (value(a), value(b));
                self.compare_numbers(at, a, b);
                self.compare_numbers(at, b, a);
                if nodes[at.index() - 1].opcode == Opcode::Const && !is_float(opcode) {
                    match opcode {
                        Opcode::Eq | Opcode::Ne => self.compare_characters(at, a, b),
                        _ => self.compare_lengths(at, a, b),
                    }
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, site: InstructionIndex, kind: ClueKind, word: usize, text: String) {
        let message = self.message.with_word(word, text);
        self.add_message(site, kind, word, message);
    }

    fn add_message(
        &mut self,
        site: InstructionIndex,
        kind: ClueKind,
        word: usize,
        message: Message,
    ) {
        let count = self.counts.entry(site).or_default();
        *count += 1;
        if *count <= MAX_AT_CALL {
            self.clues.push(Clue {
                site,
                kind,
                message,
                word,
            });
        }
    }

    /// The words that may have been compared. A key is only looked up.
    fn places(&self) -> Range<usize> {
        usize::from(self.message.channel != Channel::Command)..self.numbers.len()
    }

    /// Any call with a literal and a word of the message is taken for a comparison.
    fn compare_strings(&mut self, step: Step<'_>, literal: u32, other: u32) {
        if !self.literals.contains(&(literal as usize)) {
            return;
        }
        let string = |address| step.memory().string(Address(address)).unwrap_or_default();
        let (Some(wanted), found) = (as_word(string(literal)), string(other)) else {
            return;
        };
        let site = step.current().at;
        if found.starts_with(b"\\") {
            let message = Message {
                channel: Channel::Userinfo,
                player: self.message.player.clone(),
                words: vec![wanted.into()],
            };
            return self.add_message(site, ClueKind::Key, 0, message);
        }
        for at in self.places().filter(|_| !found.is_empty()) {
            let word = &self.message.words[at];
            // The game may have passed over the word's start.
            let start = word.len().saturating_sub(found.len());
            if let Some((kept, compared)) = word.split_at_checked(start)
                && compared.as_bytes().eq_ignore_ascii_case(found)
            {
                self.add(site, ClueKind::Word, at, format!("{kept}{wanted}"));
            }
        }
    }

    fn compare_numbers(&mut self, site: InstructionIndex, found: i32, wanted: i32) {
        for at in self.places() {
            // Far too many other things are 0 or 1.
            if self.numbers[at] == Some(found) && !(0..=1).contains(&found) {
                for near in [wanted, wanted.wrapping_sub(1), wanted.wrapping_add(1)] {
                    self.add(site, ClueKind::Limit, at, near.to_string());
                }
            }
        }
    }

    fn compare_lengths(&mut self, site: InstructionIndex, found: i32, wanted: i32) {
        let (found, wanted) = (found as usize, wanted as usize);
        if found < MIN_TELLING_LENGTH || !(found..MAX_TEXT_BYTES).contains(&wanted) {
            return;
        }
        for at in 1..self.places().end {
            if self.message.words[at].len() == found {
                for length in wanted - 1..=wanted + 1 {
                    let word = case::resized(&self.message.words[at], length);
                    self.add(site, ClueKind::Limit, at, word);
                }
            }
        }
    }

    fn compare_characters(&mut self, site: InstructionIndex, found: i32, wanted: i32) {
        let (Ok(found), Ok(wanted @ b'!'..=b'~')) = (u8::try_from(found), u8::try_from(wanted))
        else {
            return;
        };
        let (found, wanted) = (char::from(found), char::from(wanted).to_string());
        for at in self.places() {
            let word = &self.message.words[at];
            let changed = match word.rfind(found) {
                Some(start) => {
                    [&word[..start], &wanted, &word[start + found.len_utf8()..]].concat()
                }
                None if found == '\0' && at + 1 == self.message.words.len() => {
                    word.clone() + &wanted
                }
                None => continue,
            };
            self.add(site, ClueKind::Character, at, changed);
        }
    }
}
