//! The words and numbers that a game is likely to care about.

use crate::case::{Channel, Message};
use qvm_core::{Layout, Opcode};
use qvm_server::Game;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

const MAX_WORD_BYTES: usize = 40;

/// Each of its lists has something in it.
#[derive(Clone)]
pub(crate) struct Vocabulary {
    /// The module's short strings.
    pub strings: Vec<String>,
    /// The constants that it compares with.
    pub numbers: Vec<i32>,
    /// Its cvars that are 0 or 1 at first, and so may be switches.
    pub switches: Vec<String>,
    /// What it has been seen to compare a command's name with.
    pub commands: Vec<String>,
    /// What it has been seen to look up in a userinfo.
    pub keys: Vec<String>,
    /// What it has been seen to compare the words after each command or key with.
    pub arguments: HashMap<String, Vec<String>>,
}

/// The addresses of a module's strings.
pub(crate) fn literals(game: &Game) -> Range<usize> {
    let layout = Layout::read(game.instance().module().file()).expect("it has been loaded");
    layout.data.len()..layout.data.len() + layout.literals.len()
}

/// A string, if a player might type it.
pub(crate) fn as_word(bytes: &[u8]) -> Option<&str> {
    let is_typed = |byte: &u8| (b' '..=b'~').contains(byte) && *byte != b'%';
    let is_word = (1..=MAX_WORD_BYTES).contains(&bytes.len()) && bytes.iter().all(is_typed);
    str::from_utf8(bytes).ok().filter(|_| is_word)
}

impl Vocabulary {
    /// The game must have been started, and so have registered its cvars.
    pub fn of(game: &Game) -> Self {
        let program = game.instance().module().program();
        let literals = program.initialised()[literals(game)].split(|&byte| byte == 0);
        let mut strings = BTreeSet::from_iter(literals.filter_map(as_word));
        strings.retain(|string| !string.contains(' '));
        strings.extend(["Ann", "Bob", game.map_name()]);

        let mut numbers = BTreeSet::from([0]);
        for pair in program.nodes().windows(2) {
            let compares_integers = pair[1].opcode.is_branch() && !is_float(pair[1].opcode);
            if pair[0].opcode == Opcode::Const && compares_integers {
                numbers.insert(pair[0].operand);
            }
        }

        let mut switches = vec!["g_gametype".to_string()];
        for cvar in game.engine().cvars().iter() {
            let name = cvar.name().to_string();
            let is_engines =
                ["sv_", "bot_", "com_", "fs_", "dedicated"].map(|it| name.starts_with(it));
            if ["0", "1"].iter().any(|it| cvar.value() == it) && !is_engines.contains(&true) {
                switches.push(name);
            }
        }
        Self {
            strings: strings.into_iter().map(String::from).collect(),
            numbers: numbers.into_iter().collect(),
            switches,
            commands: vec!["say".into()],
            keys: vec!["name".into()],
            arguments: HashMap::new(),
        }
    }

    /// Notes that the game has looked for this word of a message.
    pub fn learn(&mut self, message: &Message, at: usize) {
        let list = match (at, message.channel) {
            (0, Channel::Command) => &mut self.commands,
            (0, _) => &mut self.keys,
            _ => self.arguments.entry(message.words[0].clone()).or_default(),
        };
        if !list.contains(&message.words[at]) {
            list.push(message.words[at].clone());
        }
    }
}

/// Whether a branch compares floats.
pub(crate) fn is_float(branch: Opcode) -> bool {
    use Opcode::{EqF, GeF, GtF, LeF, LtF, NeF};
    matches!(branch, EqF | NeF | LtF | LeF | GtF | GeF)
}
