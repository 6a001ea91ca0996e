//! Makes up what hostile players do.

use crate::case::{self, Case, Channel, Line, MAX_LINES, MAX_TEXT_BYTES, Message};
use crate::dice::Dice;
use crate::sweep::EXTREMES;
use crate::vocabulary::Vocabulary;

const NEWCOMERS: [&str; 6] = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"];
const CONTROLS: [&str; 9] = [
    "attack", "attack", "forward", "back", "left", "right", "jump", "crouch", "use",
];
/// What parsers, formats and info strings give a meaning to.
const MARKS: [&str; 20] = [
    "^", "^1", "^^", "\"", "\"\"", ";", "\\", "/", "%s", "%n", "%999d", "$", "#", "*", ".", "-",
    ":", "../", " ", "é",
];
const ODD_NUMBERS: [&str; 6] = ["0.5", "-0.001", "1e38", "nan", "0x7fffffff", "4294967296"];

pub(crate) struct Mutator<'a> {
    pub dice: &'a mut Dice,
    pub vocabulary: &'a Vocabulary,
    /// Those who have connected in the case that is being changed. There is at least one.
    pub players: Vec<String>,
    /// Another case, to borrow lines from.
    pub donor: &'a [Line],
    pub map: &'a str,
    /// Whether to make long waits and changes of level.
    pub is_slow: bool,
}

/// Whoever connects in a case, or else the first who could.
pub(crate) fn players(case: &[Line]) -> Vec<String> {
    let connections = case.iter().filter_map(|line| line.strip_prefix("connect "));
    let names = connections.filter_map(|rest| rest.split(' ').next());
    names.chain([NEWCOMERS[0]]).map(String::from).collect()
}

impl Mutator<'_> {
    /// Changes a case from its line `from` on.
    pub fn mutate(&mut self, case: &[Line], from: usize) -> Case {
        let (head, mut tail) = (&case[..from], case[from..].to_vec());
        for _ in 0..=self.dice.below(3) {
            self.change(&mut tail);
        }
        if self.is_slow {
            let at = self.dice.below(tail.len() + 1);
            tail.splice(at..at, self.slow_steps());
        }
        head.iter().cloned().chain(tail).take(MAX_LINES).collect()
    }

    fn change(&mut self, lines: &mut Case) {
        let at = self.dice.below(lines.len() + 1);
        let message = lines.get(at).and_then(|line| Message::parse(line));
        match (self.dice.below(32), message) {
            (0..20, Some(message)) => lines[at] = self.changed(message).line(),
            (20, _) if at < lines.len() => drop(lines.remove(at)),
            (21, _) if at < lines.len() && self.is_slow => {
                let times = 1 << self.dice.below(6);
                let stretch = lines[at..].iter().filter(|line| is_quick(line)).take(3);
                let stretch = Vec::from_iter(stretch.cloned());
                lines.splice(at..at, vec![stretch; times].concat());
            }
            (22..26, _) => {
                let borrowed = &self.donor[self.dice.below(self.donor.len())..];
                let fitting = borrowed
                    .iter()
                    .filter(|line| self.is_slow || is_quick(line));
                lines.splice(at..at, fitting.take(4).cloned());
            }
            _ => lines.insert(at, self.step()),
        }
    }

    fn player(&mut self) -> String {
        self.dice.pick(&self.players).clone()
    }

    fn step(&mut self) -> Line {
        let player = self.player();
        let text = match self.dice.below(40) {
            0..24 => return self.message(Channel::Command, player).line(),
            24..28 => return self.message(Channel::Userinfo, player).line(),
            28 => {
                let newcomer = self.dice.pick(&NEWCOMERS).to_string();
                let line = self.message(Channel::Connect, newcomer).line();
                let end = self.dice.pick(&["", "", " ip=192.0.2.1:27960", " refused"]);
                format!("{line}{end}")
            }
            29 => format!("connect {}", self.dice.pick(&NEWCOMERS)),
            30 => format!("disconnect {player}"),
            31 => {
                // This replaces the whole userinfo, so keys go missing and backslashes get in.
                let (key, value) = (self.dice.pick(&self.vocabulary.keys), self.word(""));
                format!("command {player} userinfo \"\\{key}\\{value}\"")
            }
            32..35 => return self.input(&player),
            _ => case::ONE_FRAME.into(),
        };
        text.into()
    }

    /// A change to a player's usercmds.
    fn input(&mut self, player: &str) -> Line {
        let dice = &mut *self.dice;
        let text = match dice.below(10) {
            0..4 => format!(
                "hold {player} {} {}",
                dice.pick(&CONTROLS),
                dice.pick(&CONTROLS)
            ),
            4 => format!("hold {player} button{}", dice.below(16)),
            5 => format!("release {player}"),
            6 => format!("weapon {player} {}", dice.below(16)),
            7 => format!("weapon {player} {}", dice.below(256)),
            _ => format!(
                "aim {player} {} {}",
                dice.pick(&[0, 0, 20, 89, -89, 180]),
                dice.below(360)
            ),
        };
        text.into()
    }

    fn slow_steps(&mut self) -> Case {
        let player = self.player();
        // The longer a wait, the rarer it is.
        let rarity = self.dice.below(32).max(1).ilog2() as usize;
        let wait = Line::from(case::WAITS[case::WAITS.len() - 1 - rarity]);
        match self.dice.below(16) {
            0 => vec![case::RESTART.into()],
            1 => {
                let command = self.dice.pick(&["map", "devmap"]);
                vec![format!("console {command} {}", self.map).into()]
            }
            2 => {
                let gametype = self.dice.below(12).to_string();
                vec![case::setting("g_gametype", &gametype), case::RESTART.into()]
            }
            3 | 4 => {
                let cvar = self.dice.pick(&self.vocabulary.switches);
                let setting = case::setting(cvar, &self.dice.below(2).to_string());
                vec![
                    setting,
                    (*self.dice.pick(&[case::ONE_FRAME, case::RESTART])).into(),
                ]
            }
            5 | 6 => {
                let vote = |player| format!("command {player} vote yes").into();
                self.players.iter().map(vote).chain([wait]).collect()
            }
            7..12 => vec![self.input(&player), self.input(&player), wait],
            _ => vec![wait],
        }
    }

    fn message(&mut self, channel: Channel, player: String) -> Message {
        let (firsts, arguments) = match channel {
            _ if self.dice.one_in(8) => (&self.vocabulary.strings, self.dice.below(3)),
            Channel::Command => (&self.vocabulary.commands, self.dice.below(4)),
            _ => (&self.vocabulary.keys, 1),
        };
        let first = self.dice.pick(firsts);
        let mut words = vec![first.clone()];
        words.extend((0..arguments).map(|_| self.word(first)));
        Message {
            channel,
            player,
            words,
        }
    }

    fn changed(&mut self, mut message: Message) -> Message {
        let at = 1 + self.dice.below(message.words.len());
        let other = self.word(&message.words[0]);
        match (self.dice.below(10), message.words.get_mut(at)) {
            (0, _) => message.player = self.player(),
            (1, Some(_)) => drop(message.words.remove(at)),
            (2, Some(word)) => *word = case::resized(word, self.length()),
            (3 | 4, Some(word)) => {
                let within = word.floor_char_boundary(self.dice.below(word.len() + 1));
                let insertions = [*self.dice.pick(&MARKS), other.as_str()];
                word.insert_str(within, insertions[self.dice.below(2)]);
            }
            (5..9, Some(word)) => *word = other,
            _ => message.words.insert(at, other),
        }
        message
    }

    /// A word to follow this command or key.
    fn word(&mut self, first: &str) -> String {
        let known = self.vocabulary.arguments.get(first);
        match (self.dice.below(24), known) {
            (0..8, Some(known)) => self.dice.pick(known).clone(),
            (0..11, _) => self.dice.below(4).to_string(),
            (11..13, _) => self.dice.below(70).to_string(),
            (13..15, _) => {
                let limit = i64::from(*self.dice.pick(&self.vocabulary.numbers));
                (limit + self.dice.pick(&[-1, 0, 1])).to_string()
            }
            (15..17, _) => self.dice.pick(&EXTREMES).to_string(),
            (17, _) => self.dice.pick(&ODD_NUMBERS).to_string(),
            (18, _) => self.player(),
            (19, _) => self.dice.pick(&MARKS).to_string(),
            (20, _) => {
                let mark = self.dice.pick(&MARKS);
                let unit = self.dice.pick(&["a", "9", "a ", mark]).to_string();
                unit.repeat(self.length().div_ceil(unit.len()))
            }
            _ => self.dice.pick(&self.vocabulary.strings).clone(),
        }
    }

    /// Buffers tend to have a power of two of bytes.
    fn length(&mut self) -> usize {
        if self.dice.one_in(3) {
            return 1 + self.dice.below(MAX_TEXT_BYTES);
        }
        (8 << self.dice.below(8)) + self.dice.below(5) - 2
    }
}

/// Whether a line takes no more than a frame.
pub(crate) fn is_quick(line: &str) -> bool {
    line == case::ONE_FRAME || !(line.starts_with("wait ") || line.starts_with("console "))
}
