//! What is tried of every message that has reached new code.

use crate::case::{self, Case, Line, MAX_LINES, MAX_TEXT_BYTES, Message};
use crate::jobs::Care;

/// Arguments that are easy to recognise in a comparison. A 1 is a player's slot.
const PROBES: [&str; 6] = ["qzx", "3", "1 3", "qzx wvk", "1 wvk", "1 3 5"];

pub(crate) const EXTREMES: [&str; 8] = [
    "-1",
    "0",
    "63",
    "1024",
    "99999",
    "-99999",
    "2147483647",
    "-2147483648",
];

/// The middle one still fits a userinfo.
const LENGTHS: [usize; 3] = [300, 700, MAX_TEXT_BYTES];
/// Only a message's last few words are changed.
const CHANGED_WORDS: usize = 2;

/// Cases with variants of the message in the line `at`, and how closely to watch each.
pub(crate) fn sweep(case: &[Line], at: usize, message: &Message) -> Vec<(Case, Care)> {
    let end = message.words.len();
    let mut variants = Vec::new();
    let mut add = |word: usize, text: String, care| {
        let changed = message.with_word(word, text);
        variants.push((case::with_message(case, at, &changed), care));
    };
    for probe in PROBES {
        add(end, probe.into(), Care::Study);
    }
    for length in LENGTHS {
        add(end, case::resized("a", length), Care::Sanitize);
    }
    add(end, "1 ".repeat(MAX_TEXT_BYTES / 2), Care::Sanitize);
    for word in end.saturating_sub(CHANGED_WORDS).max(1)..end {
        add(word, "3".into(), Care::Study);
        for number in EXTREMES {
            add(word, number.into(), Care::Sanitize);
        }
        for length in LENGTHS {
            add(
                word,
                case::resized(&message.words[word], length),
                Care::Sanitize,
            );
        }
    }
    let mut repeated = case.to_vec();
    let repeats = MAX_LINES.saturating_sub(case.len());
    repeated.splice(at..at, vec![Line::clone(&case[at]); repeats]);
    variants.push((repeated, Care::Sanitize));
    variants
}
